// cortune-divide: makes fewer and cheaper calls of the division routines.
//
//  - A 64-bit division by a constant becomes a multiply.
//  - A quotient and its remainder come from one call.
//  - A 64-bit division uses the 32-bit routine when its operands fit.

#include "scalar/Reciprocal.h"
#include "support/PassContext.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BypassSlowDivision.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr unsigned WordBits = 32;

bool isLong(const Instruction &Division) {
  const unsigned Bits = Division.getType()->getIntegerBitWidth();
  return Bits > WordBits && Bits <= 2 * WordBits;
}

void multiplyInstead(BinaryOperator &Division, const APInt &Divisor,
                     const PassContext &Context) {
  const bool Signed = isSignedDivision(Division);
  // The code generator shifts for these, and has a short form for exact ones.
  if ((Signed ? Divisor.abs() : Divisor).isPowerOf2() ||
      match(&Division, m_Exact(m_Value())))
    return;
  if (Context.function().hasOptSize())
    return Context.declined(Division, Reason::OptimisedForSize,
                            "a long multiply takes more code than a call");
  Context.applied(Division, "Constant",
                  "multiplies by the reciprocal of the constant");
  Value *Constant = Division.getOperand(1);
  replaceDivision(Division, [&](IRBuilder<> &Builder, Value *Dividend) {
    return Reciprocal(Builder, Constant, Signed).divide(Builder, Dividend);
  });
}

/// LLVM rewrites `x % y` as `x - x / y * y`. Side by side, a division and a
/// remainder become one call of a routine that returns both.
void pairWithRemainder(BinaryOperator &Division, const PassContext &Context) {
  if (Division.getOpcode() != Instruction::UDiv &&
      Division.getOpcode() != Instruction::SDiv)
    return;
  Value *Dividend = Division.getOperand(0);
  Value *Divisor = Division.getOperand(1);
  for (User *Product : Division.users()) {
    if (!match(Product,
               m_OneUse(m_c_Mul(m_Specific(&Division), m_Specific(Divisor)))))
      continue;
    auto *Rest = cast<Instruction>(Product->user_back());
    if (!match(Rest, m_Sub(m_Specific(Dividend), m_Specific(Product))))
      continue;
    Context.applied(Division, "Pair", "one call gives quotient and remainder");
    Instruction *Remainder = BinaryOperator::Create(
        isSignedDivision(Division) ? Instruction::SRem : Instruction::URem,
        Dividend, Divisor, "", std::next(Division.getIterator()));
    Remainder->setDebugLoc(Division.getDebugLoc());
    Rest->replaceAllUsesWith(Remainder);
    Rest->eraseFromParent();
    cast<Instruction>(Product)->eraseFromParent();
    return;
  }
}

PreservedAnalyses run(PassContext &Context) {
  SmallVector<BinaryOperator *> Divisions;
  for (Instruction &I : instructions(Context.function()))
    if (I.isIntDivRem() && I.getType()->isIntegerTy())
      Divisions.push_back(cast<BinaryOperator>(&I));
  if (Divisions.empty())
    return PreservedAnalyses::all();

  SmallSetVector<BasicBlock *, 4> WithLongDivision;
  for (BinaryOperator *Division : Divisions) {
    if (const APInt *Divisor = nullptr;
        match(Division->getOperand(1), m_APInt(Divisor))) {
      if (isLong(*Division))
        multiplyInstead(*Division, *Divisor, Context);
      continue;
    }
    pairWithRemainder(*Division, Context);
    if (isLong(*Division) && !Context.function().hasOptSize() &&
        WithLongDivision.insert(Division->getParent()))
      Context.applied(*Division, "Narrow",
                      "divides in 32 bits if the operands fit");
  }
  for (BasicBlock *Block : WithLongDivision)
    bypassSlowDivision(Block, {{2 * WordBits, WordBits}});
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-divide",
                    "Avoids or shortens calls of the division routines", {},
                    run);

} // namespace
} // namespace cortune
