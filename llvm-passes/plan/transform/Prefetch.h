// cortune-prefetch: fetches the data of a loop's streams ahead with `pld`.
//
// A prefetch only costs time while the data is in the cache, and the size of
// the data is rarely known. So a loop becomes two:
//
//   if (n is large)
//     for (; i < n - ahead; i += 8) { pld(a + i + ahead); eight iterations }
//   for (; i < n; i++) one iteration
//
// The first is unrolled until one `pld` serves one cache line. It stops short
// of the end, so it can also read ahead in the index array of `a[index[i]]`.
// A loop so slow that prefetches cost next to nothing just gets them added.

#ifndef CORTUNE_PLAN_TRANSFORM_PREFETCH_H
#define CORTUNE_PLAN_TRANSFORM_PREFETCH_H

#include "plan/ir/StreamPlan.h"

namespace cortune::plan {

namespace prefetching {
inline constexpr Parameter Latency{"latency", 0, 0, 2000,
                                   "Cycles to main memory; 0 takes the core's"};
inline constexpr Parameter Line{"line", 0, 0, 256,
                                "Bytes in a cache line; 0 takes the core's"};
inline constexpr Parameter MaxLines{
    "max-lines", 8, 1, 64, "Most cache lines to run ahead in a stream"};
inline constexpr Parameter Large{
    "large", 0, 0, 16384,
    "KiB that a loop must touch to be prefetched; 0 takes the core's"};
inline constexpr Parameter Tolerance{
    "tolerance", 8, 0, 100,
    "Percent that prefetches may cost a loop that is not tested for size"};
inline constexpr Parameter UnrolledSize{
    "unrolled-size", 32, 0, 1000, "Most instructions to unroll a loop to"};
inline constexpr Parameter MaxSize{"max-size", 64, 0, 1000,
                                   "Instructions in the largest loop to copy"};
inline constexpr Parameter Stores{
    "stores", 0, 0, 1, "Also prefetch streams that are only written"};
} // namespace prefetching

/// Comes after planUnrolling.
Verdict planPrefetches(StreamPlan &P, const PassContext &Context);

/// Serves the loops whose addresses are no streams, but follow a chain. They
/// need no copy, and so no plan.
void prefetchChains(const PassContext &Context);

} // namespace cortune::plan

#endif
