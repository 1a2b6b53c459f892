// cortune-tested: passes on a variable that has just been tested, not the
// constant that it was found to equal.
//
//   %none = icmp eq i32 %trap, 0
//   br i1 %none, label %next, label %slow
//   next: phi i32 [0, %test], ...   ->   next: phi i32 [%trap, %test], ...
//
// The constant would need an instruction, and a second register while the test
// still reads the first.

#include "support/PassContext.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

bool passOnTested(BasicBlock &Block, const PassContext &Context) {
  CmpPredicate Predicate;
  Value *Tested = nullptr;
  Constant *Known = nullptr;
  BasicBlock *Equal = nullptr;
  BasicBlock *Unequal = nullptr;
  if (!match(Block.getTerminator(),
             m_Br(m_ICmp(Predicate, m_Value(Tested), m_Constant(Known)), Equal,
                  Unequal)) ||
      !ICmpInst::isEquality(Predicate) || Equal == Unequal ||
      !isa<ConstantInt, ConstantPointerNull>(Known))
    return false;
  if (Predicate == ICmpInst::ICMP_NE)
    std::swap(Equal, Unequal);
  // A bit test sets the flags without a register for its result.
  if (isa<BinaryOperator, CastInst>(Tested) && Tested->hasOneUse())
    return false;

  BasicBlock *From = &Block;
  if (Equal->getSinglePredecessor() && Equal->getSingleSuccessor() &&
      Equal->sizeWithoutDebug() == 1)
    From = std::exchange(Equal, Equal->getSingleSuccessor());
  bool Changed = false;
  for (PHINode &Merge : Equal->phis()) {
    if (Merge.getIncomingValueForBlock(From) != Known)
      continue;
    Merge.setIncomingValueForBlock(From, Tested);
    Context.applied(*Block.getTerminator(), "Reused",
                    "the tested variable stands in for the constant");
    Changed = true;
  }
  return Changed;
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = false;
  for (BasicBlock &Block : Context.function())
    Changed |= passOnTested(Block, Context);
  if (!Changed)
    return PreservedAnalyses::all();
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info("cortune-tested",
                    "Passes on a tested variable, not the constant it equals",
                    {}, run);

} // namespace
} // namespace cortune
