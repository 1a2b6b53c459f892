#ifndef CORTUNE_EXACT_UNFUSE_H
#define CORTUNE_EXACT_UNFUSE_H

#include "llvm/IR/Instruction.h"

namespace cortune {

/// If \p I is an llvm.fmuladd, replaces it with a multiply and an add.
void splitMultiplyAdd(llvm::Instruction &I);

} // namespace cortune

#endif
