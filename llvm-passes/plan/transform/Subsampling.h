#ifndef CORTUNE_PLAN_TRANSFORM_SUBSAMPLING_H
#define CORTUNE_PLAN_TRANSFORM_SUBSAMPLING_H

#include "support/PassContext.h"

namespace cortune::plan {

/// Unrolls the loops in which some index advances only every second or fourth
/// iteration, as chroma does beside luma:
///
///   for (x = 0; x < width; x++)  rgb[x] = convert(y[x], u[x / 2], v[x / 2]);
///
/// Every access then moves in equal steps. This invalidates the analyses.
void unrollSubsampledLoops(const PassContext &Context);

} // namespace cortune::plan

#endif
