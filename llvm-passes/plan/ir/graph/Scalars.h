// The nodes that core registers can compute for one iteration.

#ifndef CORTUNE_PLAN_IR_GRAPH_SCALARS_H
#define CORTUNE_PLAN_IR_GRAPH_SCALARS_H

#include "plan/ir/graph/Node.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune::plan {

/// True if a few instructions give the low word of \p N from counters and
/// invariants, and \p WithLoads from loads too.
bool followsFromCounters(const Node &N, bool WithLoads = false);

/// That word. \p Leaf gives a counter or a load in its own type.
llvm::Value *wordOf(llvm::IRBuilder<> &Builder, const Node &N,
                    llvm::function_ref<llvm::Value *(const Node &)> Leaf);

/// \p Scalar as an integer of its own size.
llvm::Value *asInteger(llvm::IRBuilder<> &Builder, llvm::Value *Scalar);

} // namespace cortune::plan

#endif
