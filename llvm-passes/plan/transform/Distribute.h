// Splits a loop of which only a share could fill lanes. Strip by strip, that
// share runs ahead and leaves its results in a buffer.
//
//   for (i = 0; i < n; i++)             for (k = 0; k < 64; k++)
//     bins[(int)(x[i] * scale)]++;        ahead[k] = (int)(x[i + k] * scale);
//                                       for (k = 0; k < 64; k++)
//                                         bins[ahead[k]]++;

#ifndef CORTUNE_PLAN_TRANSFORM_DISTRIBUTE_H
#define CORTUNE_PLAN_TRANSFORM_DISTRIBUTE_H

#include "support/PassContext.h"

namespace cortune::plan {

struct Distribution {
  /// Returns the test under which that is right, computed in the preheader of
  /// the canonical loop \p L, or null if it is not or cannot pay.
  static llvm::Value *test(llvm::Loop &L, const PassContext &Context);
  /// Leaves the analyses stale.
  static std::optional<Distribution> apply(llvm::Loop &L,
                                           const PassContext &Context);

  /// The headers of the two loops.
  llvm::BasicBlock *Ahead;
  llvm::BasicBlock *Rest;
  unsigned StripLength;
};

} // namespace cortune::plan

#endif
