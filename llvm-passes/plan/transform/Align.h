// cortune-align: gives NEON loads and stores their alignment hints.
//
// An access with a hint, such as `vld1.8 {d0, d1}, [r0:128]`, takes a cycle
// less, and faults if the address does not keep the promise. A hint is added
//
//  1. where the address is proved to be aligned,
//  2. where raising the alignment of a global or a stack slot makes it so,
//  3. in a copy of the loop that runs only after a test of the real addresses.

#ifndef CORTUNE_PLAN_TRANSFORM_ALIGN_H
#define CORTUNE_PLAN_TRANSFORM_ALIGN_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

namespace aligning {
inline constexpr Parameter MinGain{
    "min-gain", 6, 0, 100,
    "Percent of a loop's time that hints must save for it to be copied"};
inline constexpr Parameter MinTrips{
    "min-trips", 8, 1, 1024,
    "Iterations that a loop must be able to run for it to be copied"};
inline constexpr Parameter MaxSize{"max-size", 100, 0, 1000,
                                   "Instructions in the largest loop to copy"};
} // namespace aligning

/// Adds the hints of ways 1 and 2 to the whole function, before any plan.
void hintWhereProved(const PassContext &Context);

Verdict planAlignment(StreamPlan &P, const PassContext &Context);

/// After all plans, makes sure that the code generator keeps the hints.
void keepHints(const PassContext &Context);

} // namespace cortune::plan

#endif
