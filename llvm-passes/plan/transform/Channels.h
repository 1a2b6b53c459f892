// A version of a nest for a likely number of channels.
//
//   for (i = 0; i < frames; i++)           if (n == 2)
//     for (c = 0; c < n; c++)                for (i = 0; i < frames; i++) {
//       x[i * n + c] *= gain[c];               x[2 * i] *= gain[0];
//                                              x[2 * i + 1] *= gain[1];
//                                            }
//
// So short an inner loop fills no lanes. Written out, it leaves a loop over
// interleaved data.

#ifndef CORTUNE_PLAN_TRANSFORM_CHANNELS_H
#define CORTUNE_PLAN_TRANSFORM_CHANNELS_H

#include "support/PassContext.h"

namespace cortune::plan {

struct Channels {
  /// If the one inner loop of the canonical loop \p L stores a record whose
  /// length is its count, or if \p L has none and goes round the channels.
  static std::optional<Channels> of(llvm::Loop &L, const PassContext &Context);

  /// Makes \p Copy, a copy of that loop, serve only \p Number of them. Returns
  /// its header, or null if it gave up. It leaves the analyses stale.
  llvm::BasicBlock *specialise(llvm::Loop &Copy, unsigned Number,
                               const PassContext &Context) const;

  llvm::Value *Count;
  /// Pixels of bytes have 4 or 3, and frames of sound 2 or 1.
  std::array<unsigned, 2> Likely;
};

} // namespace cortune::plan

#endif
