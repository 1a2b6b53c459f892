// Plans the packs of a web of words.
//
//   a0 += b0; d0 = rotate(d0 ^ a0, 8);         vadd.i32 q0, q0, q1
//   a1 += b1; d1 = rotate(d1 ^ a1, 8);    ->   veor     q4, q3, q0
//   a2 += b2; d2 = rotate(d2 ^ a2, 8);         vshl.i32 q3, q4, #8
//   a3 += b3; d3 = rotate(d3 ^ a3, 8);         vsri.32  q3, q4, #24
//
// Like rotations at one depth seed the packs, which grow towards their operands
// and their readers. Statements share a pack if:
//
//  1. They lie in one block, and have the same operation and count of bits. In
//     an associative operation, a lane may have fewer operands, or none.
//  2. If they are accesses, they lie side by side, and each can move down to
//     the last.
//
// Each pack takes the order of lanes from its latest operand, so the shuffles
// between column and diagonal rounds fall on words that can wait.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_WORDS_H
#define CORTUNE_PLAN_TRANSFORM_PACK_WORDS_H

#include "plan/ir/Packs.h"
#include "support/PassContext.h"
#include "llvm/ADT/SetVector.h"

namespace cortune::words {

/// Steps on words of one size that NEON has, which feed each other or rotate
/// alike. Definitions come before their uses, but for phis.
using Web = llvm::SmallSetVector<llvm::Instruction *, 32>;

/// The webs of \p F that have at least \p Fewest steps.
llvm::SmallVector<Web, 0> websOf(llvm::Function &F, unsigned Fewest);

/// Packs \p Lanes like statements at a time; nothing if most rotations find no
/// partners. A 64-bit word without partners gets a D register to itself.
Packs packWords(const Web &Words, unsigned Lanes, const PassContext &Context);

} // namespace cortune::words

#endif
