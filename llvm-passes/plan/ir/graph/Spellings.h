#ifndef CORTUNE_PLAN_IR_GRAPH_SPELLINGS_H
#define CORTUNE_PLAN_IR_GRAPH_SPELLINGS_H

#include "plan/ir/graph/Graph.h"

namespace cortune::plan {

/// A node congruent to \p N modulo 2^Bits. Where \p N spells out a clamp, a
/// minimum, an absolute difference or a mean, it is that operation.
Node *respell(Graph &G, Node *N, unsigned Bits);

/// True where \p N is one of \p Values, which rise.
Node *isAmong(Graph &G, Node *N, llvm::ArrayRef<Wide> Values);

/// The low \p Bits of \p N in the opposite order. They are 8, 16 or 32.
Node *reverseBits(Graph &G, Node *N, unsigned Bits);

} // namespace cortune::plan

#endif
