// Run-time tests that accesses stay apart throughout a nest of loops.

#ifndef CORTUNE_ANALYSIS_SPANS_H
#define CORTUNE_ANALYSIS_SPANS_H

#include "support/PassContext.h"
#include "llvm/ADT/SetVector.h"

namespace llvm {
class SCEV;
class ScalarEvolution;
} // namespace llvm

namespace cortune {

/// The address and the bytes of a load, a store or a memset; otherwise null.
std::pair<llvm::Value *, const llvm::SCEV *>
placeOf(llvm::Instruction &Access, llvm::ScalarEvolution &Evolution);

/// False if no iteration of \p Writer, which may be a call, can change what a
/// later one of \p Load reads.
bool mayFeed(llvm::Instruction &Writer, llvm::Instruction &Load,
             const PassContext &Context);

class SpanTest {
public:
  /// \p Outer is canonical.
  SpanTest(llvm::Loop &Outer, const PassContext &Context)
      : Outer(Outer), Context(Context) {}

  /// False if no test can tell, or there would be too many.
  bool requireApart(llvm::Instruction &First, llvm::Instruction &Second);
  /// Computes in the preheader whether all holds.
  llvm::Value *emit() const;

private:
  /// A least and a greatest address, in 64 bits so that neither wraps.
  using Span = std::pair<const llvm::SCEV *, const llvm::SCEV *>;

  std::optional<Span> spanOf(const llvm::SCEV *Address) const;
  std::optional<Span> spanOf(llvm::Instruction &Access) const;

  llvm::Loop &Outer;
  const PassContext &Context;
  llvm::SmallSetVector<std::pair<Span, Span>, 4> Pairs;
};

} // namespace cortune

#endif
