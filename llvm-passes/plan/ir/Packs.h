// The plan for straight-line code on words: which statements share a register.

#ifndef CORTUNE_PLAN_IR_PACKS_H
#define CORTUNE_PLAN_IR_PACKS_H

#include "llvm/IR/Instruction.h"

namespace cortune::words {

/// A scalar for each lane.
using Column = llvm::SmallVector<llvm::Value *, 4>;

/// One operation on a register.
struct Pack {
  /// False if \p Lane only passes a word on, beside operands that are neutral.
  bool computes(unsigned Lane) const {
    return !Model->isAssociative() ||
           llvm::none_of(Operands, [&](const Column &In) {
             return In[Lane] == Lanes[Lane];
           });
  }
  void forEachColumn(llvm::function_ref<void(Column &)> Change) {
    Change(Lanes);
    llvm::for_each(Operands, Change);
  }

  /// The last of its statements. The operation is of that kind, and goes there.
  llvm::Instruction *Model;
  /// What it computes, loads or stores. Accesses ascend in memory.
  Column Lanes;
  /// An associative operation may have more than two, which it takes in this
  /// order. A phi has one for each edge of its model.
  llvm::SmallVector<Column, 2> Operands;
};

/// In the order of their models, which is one of dominance.
using Packs = std::vector<Pack>;

} // namespace cortune::words

#endif
