// The state of a loop's phis between its vector loops.
//
// Each phi travels in one NEON register. It moves to a core register only once,
// at the very end, because that takes the Cortex-A8 twenty cycles.

#ifndef CORTUNE_PLAN_EMIT_NEON_CARRIES_H
#define CORTUNE_PLAN_EMIT_NEON_CARRIES_H

#include "plan/emit/neon/Neon.h"
#include "plan/ir/Kernel.h"

namespace cortune::plan {

/// By phi. What only the lanes carry goes by its own address in the kernel.
using PhiValues = llvm::MapVector<const void *, llvm::Value *>;
/// The value of a counter in an iteration.
using CounterAt = llvm::function_ref<llvm::Value *(llvm::Value *Counter,
                                                   llvm::Value *Iteration)>;

/// A reduction starts at its identity, a history holds its value in the last
/// lane, and a scan or a recurrence in all lanes.
PhiValues enterLanes(const Kernel &K, const PhiValues &Starts,
                     llvm::IRBuilder<> &Builder);
/// The scalars that follow from \p Starts, given the \p Carries after
/// \p Iterations.
PhiValues leaveLanes(const Kernel &K, const PhiValues &Starts,
                     const PhiValues &Carries, llvm::Value *Iterations,
                     CounterAt Counted, llvm::IRBuilder<> &Builder);

llvm::Value *scaled(llvm::IRBuilder<> &Builder, llvm::Value *V, Wide Factor);

/// Combines two scalars, or two vectors lane by lane.
llvm::Value *combine(llvm::IRBuilder<> &Builder, Op Kind, bool Signed,
                     llvm::Value *A, llvm::Value *B);
/// A register of \p Bits that adds nothing to \p Total.
llvm::Constant *identityOf(const Reduction &Total, unsigned Bits);
/// A D register with all lanes of the Q register \p Carry combined in each.
llvm::Value *folded(llvm::IRBuilder<> &Builder, Op Kind, bool Signed,
                    llvm::Value *Carry);
/// The scalar \p Start combined with all lanes of \p Carry.
llvm::Value *finish(llvm::IRBuilder<> &Builder, const Reduction &Total,
                    llvm::Value *Start, llvm::Value *Carry);

/// \p Start, an integer or a pointer, after \p Count steps.
llvm::Value *advanced(llvm::IRBuilder<> &Builder, llvm::Value *Start,
                      llvm::Value *Step, llvm::Value *Count);

/// The lanes that hold the history \p Earlier.
IntType typeOf(const Carried &Earlier);

} // namespace cortune::plan

#endif
