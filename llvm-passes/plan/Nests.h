// The parts of cortune-jam. Each builds forms of some loops on copies, and
// keeps the one that will be cheapest once the vectoriser has taken it.

#ifndef CORTUNE_PLAN_NESTS_H
#define CORTUNE_PLAN_NESTS_H

#include "support/PassContext.h"

namespace cortune::plan::nests {

inline constexpr Parameter BlockRows{
    "rows", 0, 0, 8,
    "Rows of a nest that run side by side; 0 lets the cost model choose"};
inline constexpr Parameter TileKiB{
    "tile-kib", 64, 0, 4096,
    "KiB of an array that a tile spans; 0 leaves nests whole"};

/// A further copy must be this much faster in the first-level cache. It gains
/// more beyond that.
constexpr double WorthCopying = 1.06;
/// What an inner loop weighs in a plan, and how long a loop is taken to be.
constexpr double UsualTrips = 16;
constexpr double LikelyTrips = 64;

/// These take canonical loops. They return whether they made a copy, if only to
/// try, and no analysis is valid then.
bool block(llvm::Loop &Rows, const PassContext &Context);
bool fuse(llvm::Loop &First, const PassContext &Context);
bool mayBeBlocked(const llvm::Loop &Rows, const PassContext &Context);
bool mayBeFused(const llvm::Loop &L, const PassContext &Context);

/// False if a pragma, or an earlier turn that left \p Mark, has settled \p L.
bool isOpen(const llvm::Loop *L, const char *Mark);

double tripsOf(const llvm::Loop &L, double Otherwise,
               const PassContext &Context);
/// For an iteration of \p L, if the vectoriser will take it.
std::optional<double> vectorCycles(llvm::Loop &L, const PassContext &Context);
/// For all iterations of \p L, once the vectoriser has taken what it will.
double cyclesOfRun(llvm::Loop &L, const PassContext &Context);

} // namespace cortune::plan::nests

#endif
