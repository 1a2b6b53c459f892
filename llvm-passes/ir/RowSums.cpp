// cortune-row-sums: adds up the lanes of a sum once, not after every row.
//
//   for (y = 0; y < height; y++)
//     for (x = 0; x < 16; x++) sum += abs(a[y][x] - b[y][x]);
//
// Once a row is one vector, each iteration ends by adding up its lanes and
// moving the result to a core register, which stalls the Cortex-A8 for twenty
// cycles. The sum becomes a vector instead.

#include "support/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsARM.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

/// The vector whose lanes \p Total adds up, or null.
Value *lanesOf(Value *Total) {
  Value *Pair = nullptr;
  if (!match(Total,
             m_OneUse(m_ExtractElt(m_Intrinsic<Intrinsic::arm_neon_vpadd>(
                                       m_Value(Pair), m_Deferred(Pair)),
                                   m_Zero()))) ||
      cast<FixedVectorType>(Pair->getType())->getNumElements() != 2)
    return nullptr;
  constexpr int LowHalf[] = {0, 1};
  constexpr int HighHalf[] = {2, 3};
  Value *Quad = nullptr;
  const bool Halves = match(Pair, m_c_Add(m_Shuffle(m_Value(Quad), m_Value(),
                                                    m_SpecificMask(LowHalf)),
                                          m_Shuffle(m_Deferred(Quad), m_Value(),
                                                    m_SpecificMask(HighHalf))));
  return Halves && cast<FixedVectorType>(Quad->getType())->getNumElements() == 4
             ? Quad
             : Pair;
}

/// `Sum + Row`, with \p Sum in place of a zero from which \p Row starts.
Value *addRow(Value *Sum, Value *Row, IRBuilder<> &Builder) {
  auto *Step = dyn_cast<IntrinsicInst>(Row);
  if (Step && (Step->getIntrinsicID() == Intrinsic::arm_neon_vpadalu ||
               Step->getIntrinsicID() == Intrinsic::arm_neon_vpadals)) {
    Value *Before = addRow(Sum, Step->getArgOperand(0), Builder);
    Instruction *Copy = Builder.Insert(Step->clone());
    Copy->setOperand(0, Before);
    return Copy;
  }
  Value *Left = nullptr;
  Value *Right = nullptr;
  if (Row->hasOneUse() && match(Row, m_Add(m_Value(Left), m_Value(Right))))
    return addRow(addRow(Sum, Left, Builder), Right, Builder);
  return match(Row, m_Zero()) ? Sum : Builder.CreateAdd(Sum, Row);
}

Value *addUp(Value *Lanes, IRBuilder<> &Builder) {
  if (cast<FixedVectorType>(Lanes->getType())->getNumElements() == 4) {
    Value *Low = Builder.CreateShuffleVector(Lanes, {0, 1});
    Lanes = Builder.CreateAdd(Low, Builder.CreateShuffleVector(Lanes, {2, 3}));
  }
  return Builder.CreateExtractElement(
      Builder.CreateBinaryIntrinsic(Intrinsic::arm_neon_vpadd, Lanes, Lanes),
      uint64_t(0));
}

void sumInLanes(PHINode &Sum, Loop &L, const PassContext &Context) {
  auto *Next =
      dyn_cast<Instruction>(Sum.getIncomingValueForBlock(L.getLoopLatch()));
  Value *Total = nullptr;
  if (!Next || !match(Next, m_c_Add(m_Specific(&Sum), m_Value(Total))))
    return;
  Value *Row = lanesOf(Total);
  if (!Row)
    return;
  if (!Sum.hasOneUse() || L.getExitingBlock() != L.getLoopLatch() ||
      any_of(Next->users(), [&](User *Reader) {
        return Reader != &Sum && L.contains(cast<Instruction>(Reader));
      })) {
    Context.declined(L, "Needed", "the running sum is needed after each row");
    return;
  }
  if (!canonicalize(L, Context))
    return;

  Context.applied(L, "Lanes", "adds up the lanes once, after the last row");
  IRBuilder<> Builder(&Sum);
  PHINode *Lanes = Builder.CreatePHI(Row->getType(), 2, "lanes");
  Builder.SetInsertPoint(Next);
  Value *More = addRow(Lanes, Row, Builder);
  Lanes->addIncoming(Constant::getNullValue(Row->getType()),
                     L.getLoopPreheader());
  Lanes->addIncoming(More, L.getLoopLatch());
  for (User *Reader : make_early_inc_range(Next->users())) {
    if (Reader == &Sum)
      continue;
    auto *Result = cast<PHINode>(Reader);
    Builder.SetInsertPoint(Result->getParent()->getFirstInsertionPt());
    Result->replaceAllUsesWith(
        Builder.CreateAdd(Sum.getIncomingValueForBlock(L.getLoopPreheader()),
                          addUp(More, Builder)));
    Result->eraseFromParent();
  }
  RecursivelyDeleteDeadPHINode(&Sum);
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (none_of(instructions(F), [&](Instruction &I) {
        return match(&I, m_Intrinsic<Intrinsic::arm_neon_vpadd>()) &&
               Context.get<LoopAnalysis>().getLoopFor(I.getParent());
      }))
    return PreservedAnalyses::all();
  // The vectoriser leaves the tests that a known width decides for others to
  // fold.
  FunctionPassManager Cleanup;
  Cleanup.addPass(SimplifyCFGPass());
  Cleanup.addPass(InstSimplifyPass());
  Cleanup.run(F, Context.analyses());

  const auto Loops = Context.get<LoopAnalysis>().getLoopsInPreorder();
  for (Loop *L : reverse(Loops)) {
    SmallVector<WeakVH> Phis(make_pointer_range(L->getHeader()->phis()));
    for (Value *Sum : Phis)
      if (Sum && L->getLoopLatch() && Sum->getType()->isIntegerTy(32))
        sumInLanes(*cast<PHINode>(Sum), *L, Context);
  }
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-row-sums",
                    "Adds up the lanes of a sum once, not after every row", {},
                    run);

} // namespace
} // namespace cortune
