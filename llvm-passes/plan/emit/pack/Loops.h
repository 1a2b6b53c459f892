// Emits the plan of a loop of scalar floats.
//
//   do {
//     checkpoint; a strip of iterations on NEON, filling the journal;
//     if (FPSCR shows a flush) {
//       take the strip back; finish on the VFP; break;
//     }
//   } while (iterations are left);

#ifndef CORTUNE_PLAN_EMIT_PACK_LOOPS_H
#define CORTUNE_PLAN_EMIT_PACK_LOOPS_H

#include "plan/ir/FloatPlan.h"
#include "support/PassContext.h"
#include "llvm/IR/IRBuilder.h"

#include <deque>

namespace cortune::neon_float {

/// Wraps a loop in strips, with a copy of it to fall back on.
class GuardedLoop {
public:
  /// Does all that needs the function's analyses, and keeps them right.
  GuardedLoop(LoopPlan Chosen, const PassContext &Context);

  /// Takes each further step for \p All loops of a function, so that it is
  /// analysed only twice.
  static void finish(std::deque<GuardedLoop> &All, const PassContext &Context);

private:
  llvm::Value *oldValue(const Journal::Entry &Saved,
                        const PassContext &Context);
  void record(const PassContext &Context);
  void undo(llvm::Value *First, llvm::Value *Count);
  void resumeOnVfp(llvm::BasicBlock &Undone,
                   llvm::ArrayRef<llvm::Value *> Checkpoint);
  void addStrips();

  LoopPlan Plan;
  llvm::Loop &L = *Plan.Source;
  const std::vector<Journal::Entry> &Entries = Plan.Saved.Entries;
  llvm::IRBuilder<> Builder;
  llvm::Loop *Slow = nullptr;
  llvm::Value *Trips = nullptr;
  /// The source's phis.
  llvm::SmallVector<llvm::PHINode *> Carried;
  /// The start and the step of each stream in the journal.
  llvm::SmallVector<llvm::Value *> Starts, Steps;
  llvm::Value *Buffer = nullptr;
  /// The part of the buffer that an iteration fills.
  llvm::PHINode *Page = nullptr;
};

} // namespace cortune::neon_float

#endif
