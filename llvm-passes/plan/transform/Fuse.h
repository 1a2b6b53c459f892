#ifndef CORTUNE_PLAN_TRANSFORM_FUSE_H
#define CORTUNE_PLAN_TRANSFORM_FUSE_H

#include "analysis/Extent.h"

namespace cortune::plan {

/// Loops that follow one another, and could be one.
class Fusion {
public:
  /// The longest run from the canonical loop \p First on, of at most \p Most
  /// loops. It may move instructions from between them into the preheader.
  static std::optional<Fusion> from(llvm::Loop &First, unsigned Most,
                                    const PassContext &Context);

  /// Adds the one loop beside the others, and returns its header and the test
  /// that is to admit it. The former preheader ends in a choice between them,
  /// which is left open. It leaves the analyses stale.
  std::pair<llvm::BasicBlock *, llvm::Value *>
  addLoop(const PassContext &Context) const;

  llvm::SmallVector<llvm::Loop *, 4> Loops;

private:
  bool add(llvm::Loop &Next, const PassContext &Context);

  /// What must be tested to lie apart.
  llvm::SmallVector<std::pair<Extent, Extent>, 4> Suspects;
  /// The phis through which results leave the loops.
  llvm::SmallVector<llvm::PHINode *, 2> Results;
};

} // namespace cortune::plan

#endif
