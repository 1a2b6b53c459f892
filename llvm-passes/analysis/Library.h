// The C library's functions that the passes know.

#ifndef CORTUNE_ANALYSIS_LIBRARY_H
#define CORTUNE_ANALYSIS_LIBRARY_H

#include "llvm/IR/Instruction.h"
#include "llvm/IR/Intrinsics.h"

namespace cortune {

/// The intrinsic that computes what the call \p I of `sqrtf`, `lrintf` or
/// `lroundf` does, or of their `double` forms; otherwise 0. Clang leaves these
/// as calls because they may set `errno`, which only the first does.
llvm::Intrinsic::ID mathsFunctionOf(const llvm::Instruction &I);

/// True for a call of the run-time library's complex product or quotient, which
/// touch no memory, yet are declared like any other function.
bool isComplexRoutine(const llvm::Instruction &I);

/// True for a call of `memcmp` or `bcmp` whose result is only compared with 0.
bool testsEqualBytes(const llvm::Instruction &I);

} // namespace cortune

#endif
