// Which instructions of IR the code generator makes part of another.

#ifndef CORTUNE_TARGET_FOLDING_H
#define CORTUNE_TARGET_FOLDING_H

#include "target/Access.h"

namespace cortune {

unsigned bitsIn(const llvm::Value *V);

/// True for a product, also a long one of NEON's.
bool isProduct(const llvm::Value *V);

/// True for a `mul` whose factors are extended on the way in.
bool isLongProduct(const llvm::Value *V);

/// The operand that \p I computes on the way, as `mla`, `vsra` and `vshrn` do.
/// Null if there is none.
const llvm::Instruction *absorbedBy(const llvm::Instruction &I);

/// True if \p I needs no instruction of its own.
bool isFree(const llvm::Instruction &I);

/// True if \p Operand is a factor that the multiply could take from one lane of
/// a D register, were it the same in all lanes.
bool takesLane(const llvm::Use &Operand);

/// True for a shift by a constant, or such a rotation of a core register.
bool shiftsByConstant(const llvm::Value *V);

} // namespace cortune

#endif
