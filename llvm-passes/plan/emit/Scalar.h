// Copies and cuts the scalar loop. No analysis stays valid.

#ifndef CORTUNE_PLAN_EMIT_SCALAR_H
#define CORTUNE_PLAN_EMIT_SCALAR_H

#include "plan/emit/neon/Carries.h"

namespace cortune::plan {

/// Appends one iteration of \p L to the builder's block, and leaves the builder
/// where the next would begin. \p State holds the values of the phis. The copy
/// has the loop's exits, but that of the latch only if it \p EndsAtLatch. Each
/// of \p Wanted becomes its copy.
void emitIteration(const llvm::Loop &L, PhiValues &State, bool EndsAtLatch,
                   llvm::IRBuilder<> &Builder,
                   const llvm::DenseMap<llvm::Value *, llvm::Value *> &StandIns,
                   llvm::MutableArrayRef<llvm::Value *> Wanted = {});

/// Turns each of \p State into a phi of the builder's block, which is entered
/// from \p Before, and returns those.
PhiValues carry(PhiValues &State, llvm::BasicBlock *Before,
                llvm::IRBuilder<> &Builder);
/// Gives \p Phis their \p Values for an edge from the builder's block.
void addIncoming(const PhiValues &Phis, const PhiValues &Values,
                 llvm::IRBuilder<> &Builder);

/// Makes \p L go to \p Pause once it has run \p Budget iterations, or 2^32 for
/// 0. Returns its new back edge.
llvm::Instruction *pauseAfter(llvm::Loop &L, llvm::Value *Budget,
                              llvm::BasicBlock *Pause, llvm::LoopInfo &Loops);

/// Folds what has become constant in \p L, and drops the blocks that this cuts
/// off.
void simplifyBlocksOf(const llvm::Loop &L);

/// Sends runs of a \p Count below \p Least to a plain copy of \p L, which
/// neither counts a budget nor shares its registers with the vector code.
void leaveShortRuns(const llvm::Loop &L, llvm::Value *Count, unsigned Least,
                    PhiValues State, llvm::IRBuilder<> &Builder);

} // namespace cortune::plan

#endif
