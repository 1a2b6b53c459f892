// Lays a pipeline out as blocks, without touching the function yet.
//
// With three stages, where 1b is stage b of iteration 1:
//
//   prologue   0a           leave -> 0b 0c
//   prologue   1a 0b        leave -> 1b 0c, 1c
//   kernel     2a 1b 0c     leave -> the same epilogue
//
// Every pass ends in the loop's own branch, for the newest iteration. So there
// is no trip count to work out and no test on entry, and nothing runs that the
// source would not have run.

#ifndef CORTUNE_MACHINE_MODULO_EXPANSION_H
#define CORTUNE_MACHINE_MODULO_EXPANSION_H

#include "machine/modulo/Search.h"

namespace cortune::machine {

/// The first piece is entered first, and once. Fails if no register is free for
/// moving values into or out of their new places.
std::optional<std::vector<Piece>> expand(const Target &T, const Body &Code,
                                         const Groups &Grouped,
                                         const Pipeline &Chosen);

} // namespace cortune::machine

#endif
