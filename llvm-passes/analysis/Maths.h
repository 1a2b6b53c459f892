// The C library's functions on floats that the passes know.

#ifndef CORTUNE_ANALYSIS_MATHS_H
#define CORTUNE_ANALYSIS_MATHS_H

#include "llvm/IR/Instruction.h"
#include "llvm/IR/Intrinsics.h"

namespace cortune {

/// The intrinsic that computes what the call \p I of `sqrtf`, `lrintf` or
/// `lroundf` does, or of their `double` forms; otherwise 0. Clang leaves these
/// as calls because they may set `errno`, which only the first does.
llvm::Intrinsic::ID mathsFunctionOf(const llvm::Instruction &I);

} // namespace cortune

#endif
