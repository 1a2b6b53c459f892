// cortune-unroll: unrolls small scalar loops whose length is known only at run
// time, which LLVM does not do for these cores.
//
// The counter and the branch of such a loop take a large share of its issue
// slots, and one iteration alone cannot fill the wait for a load. The unrolled
// copy goes in front and the loop itself finishes, so a short run pays for one
// test only. If a test shows that its stores leave its loads alone, the copy
// stores last, so that no load waits for the iteration before.

#ifndef CORTUNE_PLAN_TRANSFORM_UNROLL_H
#define CORTUNE_PLAN_TRANSFORM_UNROLL_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

namespace unrolling {
inline constexpr Parameter MaxFactor{"factor", 4, 1, 16,
                                     "Most iterations to put into one"};
inline constexpr Parameter MaxSize{"max-size", 40, 0, 1000,
                                   "Most instructions to unroll a loop to"};
inline constexpr Parameter MaxBlocks{"max-blocks", 3, 1, 16,
                                     "Most blocks in a loop to unroll"};
inline constexpr Parameter MaxCycles{
    "max-cycles", 12, 1, 1000,
    "Cycles of the slowest iteration worth unrolling"};
} // namespace unrolling

Verdict planUnrolling(StreamPlan &P, const PassContext &Context);

} // namespace cortune::plan

#endif
