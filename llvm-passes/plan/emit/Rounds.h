// Lets the vector code and the scalar loop take turns.
//
//   front -> again -> vector code -> scalar loop -> exits
//              ^                          | budget spent
//              +--------------------------+
//
// A round of vector code stays within the pages that the source has shown to be
// there. The scalar loop then crosses into the next page, makes the iteration
// that leaves, or redoes a strip.

#ifndef CORTUNE_PLAN_EMIT_ROUNDS_H
#define CORTUNE_PLAN_EMIT_ROUNDS_H

#include "plan/emit/Invariants.h"
#include "plan/emit/neon/Carries.h"

namespace cortune::plan {

class Rounds {
public:
  /// \p Again lies between \p Entry and the preheader \p ScalarEntry, and gets
  /// the phis with which each round starts. No analysis stays valid.
  Rounds(Plan &P, llvm::BasicBlock *Entry, llvm::BasicBlock *Again,
         llvm::BasicBlock *ScalarEntry, llvm::Value *Total,
         llvm::IRBuilder<> &Builder);

  /// How many of \p Left iterations this round may take.
  llvm::Value *room(const Invariants &ValueOf, llvm::Value *Left);

  /// Budgets for the scalar loop: after a round, and where none was possible.
  llvm::Value *pause() const;
  llvm::Value *longerPause(unsigned Doublings, unsigned Most,
                           llvm::Value *Least = nullptr);
  llvm::Value *forEver() const { return Builder.getInt32(0); }
  /// Records an edge from the builder's block to the scalar loop, after \p
  /// Iterations of this round.
  void resume(llvm::Value *Iterations, llvm::Value *Budget);

  /// The iterations of earlier rounds, and the values of the phis after them.
  llvm::PHINode *Done;
  PhiValues Starts;
  /// The new back edge of the scalar loop.
  llvm::Instruction *BackEdge;
  /// The caller promotes these.
  llvm::MapVector<const Walk *, llvm::AllocaInst *> Witnessed;

private:
  void recordWitnesses(llvm::BasicBlock *Entry);
  llvm::Value *roomOf(const Walk &W, const Invariants &ValueOf);

  Plan &P;
  llvm::IRBuilder<> &Builder;
  llvm::PHINode *LastBudget;
  /// In the scalar loop's preheader.
  llvm::PHINode *Reached;
  llvm::PHINode *Budget;
};

} // namespace cortune::plan

#endif
