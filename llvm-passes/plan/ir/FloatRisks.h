// Where NEON's floating point can differ from the VFP's.
//
// NEON always rounds to nearest, and flushes denormal operands and results to
// zero. Anything else that it computes is bit-identical, but for a NaN's
// payload.

#ifndef CORTUNE_PLAN_IR_FLOATRISKS_H
#define CORTUNE_PLAN_IR_FLOATRISKS_H

#include "plan/ir/Kernel.h"

namespace cortune::plan {

struct FloatRisks {
  static FloatRisks of(const Kernel &K, const llvm::Function &F);

  bool needsGuard() const { return Flushes || NaNs || Doubts; }
  /// Those of FPSCR that make a strip fail.
  unsigned flags() const;

  /// A denormal may arise, and the user's flags do not allow flushing it.
  bool Flushes = false;
  /// A result may be inexact, so that the rounding mode matters.
  bool Rounds = false;
  /// A NaN may give a different result.
  bool NaNs = false;
  /// An overflow may give a different result.
  bool Overflows = false;
  /// The kernel has a doubt.
  bool Doubts = false;
};

} // namespace cortune::plan

#endif
