#ifndef CORTUNE_VECTORIZE_SPELLINGS_H
#define CORTUNE_VECTORIZE_SPELLINGS_H

#include "ir/vectorize/graph/Graph.h"

namespace cortune::vectorize {

/// A node congruent to \p N modulo 2^Bits. Where \p N spells out a clamp, a
/// minimum, an absolute difference or a mean, it is that operation.
Node *respell(Graph &G, Node *N, unsigned Bits);

} // namespace cortune::vectorize

#endif
