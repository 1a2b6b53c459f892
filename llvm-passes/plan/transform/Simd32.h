// The meaning of ARMv6's instructions on packed words, as plain IR. They come
// as ACLE's intrinsics, or as inline assembly of one instruction.

#ifndef CORTUNE_PLAN_TRANSFORM_SIMD32_H
#define CORTUNE_PLAN_TRANSFORM_SIMD32_H

#include "llvm/IR/Instructions.h"

namespace cortune::plan {

bool isSimd32(llvm::Instruction &I);
void replaceSimd32(llvm::CallInst &Call);

} // namespace cortune::plan

#endif
