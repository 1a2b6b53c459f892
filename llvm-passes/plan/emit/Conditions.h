// Turns a plan's conditions into tests.

#ifndef CORTUNE_PLAN_EMIT_CONDITIONS_H
#define CORTUNE_PLAN_EMIT_CONDITIONS_H

#include "plan/emit/Invariants.h"

namespace cortune::plan {

struct Tests {
  /// Some condition does not hold.
  llvm::Value *Fail;
  /// The strips must take their snapshots.
  llvm::Value *MayOverwrite;
};

/// Emits them at the builder's place, which needs valid analyses.
Tests emitTests(Plan &P, const Invariants &ValueOf,
                llvm::SCEVExpander &Expander, llvm::IRBuilder<> &Builder);

} // namespace cortune::plan

#endif
