// Values that go round, and stand still in a loop that is unrolled by their
// period.

#ifndef CORTUNE_PLAN_TRANSFORM_CYCLES_H
#define CORTUNE_PLAN_TRANSFORM_CYCLES_H

#include "support/PassContext.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace cortune::plan {

constexpr unsigned MaxCycle = 8;

/// The period of `counter % constant`, if \p I is that and it is short; else 0.
unsigned cycleOf(llvm::Instruction &I, const llvm::Loop &L,
                 llvm::ScalarEvolution &Evolution);

/// Unrolls the canonical loop \p L, and fixes what goes round in \p Period
/// iterations.
void unrollByPeriod(llvm::Loop &L, unsigned Period, const PassContext &Context);

} // namespace cortune::plan

#endif
