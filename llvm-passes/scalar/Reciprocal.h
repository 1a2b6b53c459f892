// Division as multiplication, for 32-bit and 64-bit integers.

#ifndef CORTUNE_SCALAR_RECIPROCAL_H
#define CORTUNE_SCALAR_RECIPROCAL_H

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune {

bool isSignedDivision(const llvm::Instruction &Division);

/// True for a remainder such as `(i + 1) % n`, whose quotient seems to be 0
/// or 1.
bool seemsToWrapOnce(llvm::BinaryOperator &Division,
                     llvm::ScalarEvolution &Evolution);

/// Replaces a division or remainder, given how to get its quotient. The
/// callback receives operands of at least 32 bits.
void replaceDivision(llvm::BinaryOperator &Division,
                     llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &,
                                                      llvm::Value *Dividend)>
                         Quotient);

/// A divisor, prepared so that each division takes one high product.
class Reciprocal {
public:
  /// Emits the preparation, which is harmless for a divisor of zero, costs
  /// little more than one division, and folds away for a constant.
  Reciprocal(llvm::IRBuilder<> &Builder, llvm::Value *Divisor, bool Signed);

  llvm::Value *divide(llvm::IRBuilder<> &Builder, llvm::Value *Dividend) const;

private:
  llvm::Value *Multiplier;
  llvm::Value *Shift;
  /// Unsigned: added to the product before its high half is taken.
  llvm::Value *Bias = nullptr;
  /// Signed: all ones for a negative divisor.
  llvm::Value *Sign = nullptr;
};

} // namespace cortune

#endif
