// The range of addresses that an access can touch during one run of a loop,
// and run-time tests that two such ranges are apart.

#ifndef CORTUNE_ANALYSIS_EXTENT_H
#define CORTUNE_ANALYSIS_EXTENT_H

#include "analysis/Streams.h"
#include "support/PassContext.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune {

/// Which access of a pair comes first. Types rule out only that a load reads an
/// earlier store: a store may reuse memory that was read as another type.
enum class Order : uint8_t { StoreFirst, Either };

/// False if no iteration of \p Load can touch what any iteration of \p Store
/// does.
bool mayEverOverlap(const Access &Load, const Access &Store, Order Which,
                    const PassContext &Context);

/// From `Base + Low` up to `Base + High`, and `Step` further in each iteration
/// at most.
struct Extent {
  /// Nothing if no bound is known before the canonical loop \p L starts.
  static std::optional<Extent> of(const Access &Made, llvm::Loop &L,
                                  const PassContext &Context);

  /// The same for an index that wraps around, as in `ring[at & mask]`.
  static std::optional<Extent> ofRing(const Access &Made, llvm::Loop &L,
                                      const PassContext &Context);

  bool moves() const { return Step != 0 || VariableStep; }

  /// Grows to cover \p Other as well, if the two move together.
  bool absorb(const Extent &Other, llvm::ScalarEvolution &Evolution);

  const llvm::SCEV *Base;
  int64_t Low;
  int64_t High;
  int64_t Step;
  /// If set, it takes the place of Step.
  const llvm::SCEV *VariableStep = nullptr;
  /// If set, it makes this many steps at most, however long the loop runs.
  const llvm::SCEV *MostSteps = nullptr;
};

/// Grows both of \p Pair to cover those of \p Other, or neither.
bool absorb(std::pair<Extent, Extent> &Pair,
            const std::pair<Extent, Extent> &Other,
            llvm::ScalarEvolution &Evolution);

/// Builds, at the end of a block, the condition that pairs of extents are
/// apart.
class ApartTest {
public:
  /// \p Repeats bounds how often the loop takes its back edge. It is needed
  /// only for extents that move.
  ApartTest(llvm::BasicBlock &Block, const llvm::SCEV *Repeats,
            llvm::SCEVExpander &Expander);

  /// With \p OrSame, extents that start at one address pass too.
  void require(const Extent &First, const Extent &Second, bool OrSame = false);
  void require(llvm::Value *Condition);
  llvm::Value *result() const { return Holds; }

private:
  llvm::Value *valueOf(const llvm::SCEV *Expression);
  /// The first address and the number of bytes.
  std::pair<llvm::Value *, llvm::Value *> boundsOf(const Extent &Range);

  llvm::IRBuilder<> Builder;
  const llvm::SCEV *Repeats;
  llvm::SCEVExpander &Expander;
  llvm::Value *Holds = nullptr;
};

} // namespace cortune

#endif
