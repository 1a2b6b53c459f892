// cortune-shifts: multiplies 32-bit lanes by a constant with a shift.
//
//   x * 65535   ->   (x << 16) - x
//
// Both cores' NEON units multiply one such lane a cycle, but shift or add four.

#include "support/PassContext.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr unsigned LaneBits = 32;
constexpr unsigned QuadLanes = 4;

/// Null unless \p Product takes one shift and one addition or subtraction.
Value *withShift(Instruction &Product) {
  const auto *Shape = dyn_cast<FixedVectorType>(Product.getType());
  Value *Input = nullptr;
  const APInt *Factor = nullptr;
  if (!Shape || !Shape->isIntOrIntVectorTy(LaneBits) ||
      Shape->getNumElements() < QuadLanes ||
      !match(&Product, m_Mul(m_Value(Input), m_APInt(Factor))))
    return nullptr;
  // Narrower factors have a quick multiply of their own.
  if (isa<ZExtInst, SExtInst>(Input) && Factor->isSignedIntN(LaneBits / 2))
    return nullptr;
  IRBuilder<> Builder(&Product);
  const auto Times = [&](const APInt &Power) {
    return Builder.CreateShl(Input, Power.logBase2());
  };
  if ((*Factor - 1).isPowerOf2())
    return Builder.CreateAdd(Times(*Factor - 1), Input);
  if ((*Factor + 1).isPowerOf2())
    return Builder.CreateSub(Times(*Factor + 1), Input);
  if ((1 - *Factor).isPowerOf2())
    return Builder.CreateSub(Input, Times(1 - *Factor));
  return nullptr;
}

PreservedAnalyses run(PassContext &Context) {
  if (!Context.mayAddNeon() || Context.function().hasOptSize())
    return PreservedAnalyses::all();
  bool Changed = false;
  for (Instruction &I :
       make_early_inc_range(instructions(Context.function()))) {
    Value *Quicker = withShift(I);
    if (!Quicker)
      continue;
    Context.applied(I, "Shifted", "a shift takes the place of a multiply");
    I.replaceAllUsesWith(Quicker);
    I.eraseFromParent();
    Changed = true;
  }
  if (!Changed)
    return PreservedAnalyses::all();
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo
    Info("cortune-shifts",
         "Multiplies 32-bit lanes by 2^n + 1 or 2^n - 1 with a shift", {}, run);

} // namespace
} // namespace cortune
