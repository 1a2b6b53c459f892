// The memory accesses of a loop, grouped by the pointer that could walk them.

#ifndef CORTUNE_ANALYSIS_STREAMS_H
#define CORTUNE_ANALYSIS_STREAMS_H

#include "target/Access.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/IRBuilder.h"

#include <optional>

namespace llvm {
class Loop;
class LoopInfo;
class SCEV;
class SCEVAddRecExpr;
class SCEVExpander;
class ScalarEvolution;
} // namespace llvm

namespace cortune {

/// Accesses at constant distances from each other that move by the same amount
/// in every iteration.
struct Stream {
  const llvm::SCEV *step() const;
  std::optional<int64_t> constantStep() const;
  bool uses(Access::Unit Via) const;

  /// Computes, in the preheader, where the first access starts.
  llvm::Value *start(llvm::SCEVExpander &Expander) const;

  /// The address of the first access.
  const llvm::SCEVAddRecExpr *Address;
  /// In program order.
  llvm::SmallVector<Access, 4> Accesses;
};

/// Accesses further apart than this belong to different streams.
constexpr int64_t MaxStreamSpan = 1024;

/// The accesses of the innermost loop \p L, in program order.
llvm::SmallVector<Access> accessesOf(llvm::Loop &L,
                                     const llvm::LoopInfo &Loops);

/// Groups those of \p Accesses whose address is linear in the iterations of
/// \p L, which must have a preheader, and can be computed there.
llvm::SmallVector<Stream> streamsOf(llvm::ArrayRef<Access> Accesses,
                                    const llvm::Loop &L,
                                    llvm::ScalarEvolution &Evolution);

/// True for a load whose address moves in equal steps through \p L.
bool isStreamed(llvm::Instruction &I, const llvm::Loop &L,
                llvm::ScalarEvolution &Evolution);

/// How an address follows, in a few cheap steps, from one value of a loop.
struct Derivation {
  static std::optional<Derivation> of(llvm::Value *Address,
                                      const llvm::Loop &L);

  /// Emits the same steps, starting from \p Other in place of the origin.
  llvm::Value *repeatFrom(llvm::Value *Other, llvm::IRBuilder<> &Builder) const;

  /// A load or a phi.
  llvm::Instruction *Origin = nullptr;
  llvm::SmallVector<llvm::Instruction *, 4> Steps;
};

/// The alignment that follows from the low bits of the address of \p Made.
llvm::Align provedAlignment(const Access &Made,
                            llvm::ScalarEvolution &Evolution);

llvm::Instruction *emitPreload(llvm::IRBuilder<> &Builder,
                               llvm::Value *Address);

/// \p To minus \p From, if that is a constant.
std::optional<int64_t> constantDistance(const llvm::SCEV *From,
                                        const llvm::SCEV *To,
                                        llvm::ScalarEvolution &Evolution);

} // namespace cortune

#endif
