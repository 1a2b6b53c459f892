// cortune-keep-loops: stops a short loop from turning into a division call.
//
//   while (position >= size) position -= size;
//
// is written by people who expect it to run once or not at all. LLVM would
// replace it by a remainder, but only if the loop can then be deleted. A call
// of llvm.sideeffect, which costs no code, rules that out. A constant step
// needs no such care: dividing by it is a multiply.

#include "analysis/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

/// This runs before anything is hoisted, so a field counts as fixed too.
bool isFixed(const Value *V, const Loop &L, unsigned Depth = 4) {
  if (L.isLoopInvariant(V))
    return true;
  return Depth > 0 &&
         isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(V) &&
         all_of(cast<User>(V)->operand_values(), [&](const Value *Operand) {
           return isFixed(Operand, L, Depth - 1);
         });
}

/// True if \p L could shrink to a formula: it walks no memory and calls
/// nothing.
bool onlyCounts(const Loop &L) {
  const auto Counts = [&](const Instruction &I) {
    const Value *Address = getLoadStorePointerOperand(&I);
    return Address ? isFixed(Address, L) : !I.mayReadOrWriteMemory();
  };
  return all_of(L.blocks(), [&](const BasicBlock *Block) {
    return all_of(*Block, Counts);
  });
}

/// The value that the variable \p V, in a register or in memory, takes next.
const Value *nextValueOf(const Value *V, const Loop &L) {
  if (const auto *Phi = dyn_cast<PHINode>(V);
      Phi && Phi->getParent() == L.getHeader())
    return Phi->getIncomingValueForBlock(L.getLoopLatch());
  if (!isa<LoadInst>(V))
    return V;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (const auto *Store = dyn_cast<StoreInst>(&I))
        if (getLoadStorePointerOperand(Store) == getLoadStorePointerOperand(V))
          return Store->getValueOperand();
  return V;
}

bool movesByVariable(const Value *V, const Loop &L) {
  const auto *Step = dyn_cast<BinaryOperator>(nextValueOf(V, L));
  return Step && L.contains(Step) &&
         (Step->getOpcode() == Instruction::Add ||
          Step->getOpcode() == Instruction::Sub) &&
         none_of(Step->operand_values(), IsaPred<Constant>);
}

bool keepLoop(Loop &L, const PassContext &Context) {
  const BasicBlock *Exiting = L.getExitingBlock();
  Value *Left = nullptr;
  Value *Right = nullptr;
  if (!Exiting || !L.getLoopLatch() ||
      !match(Exiting->getTerminator(),
             m_Br(m_ICmp(m_Value(Left), m_Value(Right)), m_BasicBlock(),
                  m_BasicBlock())) ||
      !(movesByVariable(Left, L) || movesByVariable(Right, L)))
    return false;
  if (!onlyCounts(L)) {
    Context.declined(L, Reason::NoPattern,
                     "it does other work, so it stays anyway");
    return false;
  }
  Context.applied(L, "Kept", "stays a loop instead of calling for a division");
  IRBuilder<> Builder(L.getLoopLatch()->getTerminator());
  Builder.CreateIntrinsic(Intrinsic::sideeffect, {});
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(Context,
                              [&](Loop &L) { return keepLoop(L, Context); });
}

const PassInfo Info("cortune-keep-loops",
                    "Stops a short loop from turning into a division call", {},
                    run);

} // namespace
} // namespace cortune
