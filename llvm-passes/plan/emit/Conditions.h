// Turns a plan's conditions into tests.

#ifndef CORTUNE_PLAN_EMIT_CONDITIONS_H
#define CORTUNE_PLAN_EMIT_CONDITIONS_H

#include "plan/emit/Invariants.h"

namespace cortune::plan {

/// A store reaches the row at some pointer P if Distance - P < Limit.
struct RowTest {
  /// The list of pointers.
  llvm::Value *First;
  llvm::Value *Step;
  llvm::Value *Repeats;
  llvm::Align Alignment;
  llvm::Value *Distance;
  llvm::Value *Limit;

  /// Emits a loop over the list, which only a nest that runs may read.
  void emit(llvm::IRBuilder<> &Builder,
            llvm::function_ref<void(llvm::Value *)> FailIf) const;
};

struct Tests {
  /// That is common, so it is tested first.
  llvm::Value *WrongGuess;
  /// Some condition does not hold.
  llvm::Value *Fail;
  /// The strips must take their snapshots.
  llvm::Value *MayOverwrite;
  /// These are for when all else holds.
  llvm::SmallVector<RowTest, 0> Rows = {};
};

/// Emits them at the builder's place, which needs valid analyses.
Tests emitTests(Plan &P, const Invariants &ValueOf,
                llvm::SCEVExpander &Expander, llvm::IRBuilder<> &Builder);

} // namespace cortune::plan

#endif
