// Makes the bounds checks of a nest once, before it.
//
//   for x in 0..width {                   if (width - 1) + (taps - 1) * pitch <
//   len {
//     for y in 0..taps {                    the nest, without its check
//       sum += image[y * pitch + x];      }
//
// An index that moves in equal steps in each loop is least and greatest at the
// corners of the nest. Those are worked out in 64 bits, where nothing wraps.

#include "plan/transform/Reshape.h"

#include "analysis/Loops.h"
#include "plan/emit/Scalar.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MostChecks = 16;
/// With fewer iterations of each loop, no corner outgrows 64 bits.
constexpr uint64_t MostRepeats = 1 << 28;

/// The nest goes on if Start, plus up to Repeats steps along each axis, is
/// below Limit.
struct Check {
  struct Axis {
    const SCEV *Step;
    const SCEV *Repeats;
  };

  BranchInst *Branch;
  bool Stays;
  CmpInst::Predicate Relation;
  const SCEV *Start;
  const SCEV *Limit;
  SmallVector<Axis, 3> Axes = {};
};

std::optional<Check> checkIn(BasicBlock &Block, Loop &Nest,
                             const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  auto *Test = Branch && Branch->isConditional()
                   ? dyn_cast<ICmpInst>(Branch->getCondition())
                   : nullptr;
  if (!Test || !Test->getOperand(0)->getType()->isIntegerTy(WordBits) ||
      Context.get<LoopAnalysis>().getLoopFor(&Block)->isLoopLatch(&Block))
    return std::nullopt;
  const bool Stays = Nest.contains(Branch->getSuccessor(0));
  Check Found{Branch, Stays,
              Stays ? Test->getPredicate() : Test->getInversePredicate(),
              Evolution.getSCEV(Test->getOperand(0)),
              Evolution.getSCEV(Test->getOperand(1))};
  if (!isKnownBefore(Found.Limit, Nest, Context)) {
    std::swap(Found.Start, Found.Limit);
    Found.Relation = CmpInst::getSwappedPredicate(Found.Relation);
  }
  while (const auto *Moving = dyn_cast<SCEVAddRecExpr>(Found.Start)) {
    const Loop *Along = Moving->getLoop();
    if (!Nest.contains(Along))
      break;
    const SCEV *Repeats = Evolution.getExitCount(Along, Along->getLoopLatch());
    if (!Moving->isAffine() || !Along->contains(&Block) ||
        isa<SCEVCouldNotCompute>(Repeats) ||
        !Repeats->getType()->isIntegerTy(WordBits) ||
        !isKnownBefore(Repeats, Nest, Context) ||
        !isKnownBefore(Moving->getOperand(1), Nest, Context))
      return std::nullopt;
    Found.Axes.push_back({Moving->getOperand(1), Repeats});
    Found.Start = Moving->getStart();
  }
  return (ICmpInst::isLT(Found.Relation) || ICmpInst::isLE(Found.Relation) ||
          Found.Relation == CmpInst::ICMP_NE) &&
                 isKnownBefore(Found.Start, Nest, Context) &&
                 isKnownBefore(Found.Limit, Nest, Context)
             ? std::optional(Found)
             : std::nullopt;
}

/// None unless they are all the ways out of \p Nest but its latch.
SmallVector<Check> checksOf(Loop &Nest, const PassContext &Context) {
  SmallVector<BasicBlock *> Exiting;
  Nest.getExitingBlocks(Exiting);
  erase(Exiting, Nest.getLoopLatch());
  if (Nest.isInnermost() || Exiting.size() > MostChecks ||
      !all_of(Nest.getLoopsInPreorder(), std::mem_fn(&Loop::getLoopLatch)))
    return {};
  SmallVector<Check> All;
  for (BasicBlock *Block : Exiting) {
    const std::optional<Check> Found = checkIn(*Block, Nest, Context);
    if (!Found)
      return {};
    All.push_back(*Found);
  }
  return All;
}

Value *alwaysPasses(const Check &Each, IRBuilder<> &Builder,
                    ScalarEvolution &Evolution) {
  const auto Long = [&](const SCEV *S, bool Signed) {
    return Builder.CreateIntCast(
        Builder.CreateFreeze(
            SCEVExpander(Evolution, "bounds")
                .expandCodeFor(S, nullptr, Builder.GetInsertPoint())),
        Builder.getInt64Ty(), Signed);
  };
  Value *Zero = Builder.getInt64(0);
  Value *Least = Long(Each.Start, true);
  Value *Most = Least;
  Value *Holds = Builder.getTrue();
  for (const auto &[Step, Repeats] : Each.Axes) {
    Value *Count = Long(Repeats, false);
    Holds = Builder.CreateAnd(
        Builder.CreateICmpULT(Count, Builder.getInt64(MostRepeats)), Holds);
    Value *Way = Builder.CreateMul(Long(Step, true), Count);
    Least = Builder.CreateAdd(
        Least, Builder.CreateBinaryIntrinsic(Intrinsic::smin, Way, Zero));
    Most = Builder.CreateAdd(
        Most, Builder.CreateBinaryIntrinsic(Intrinsic::smax, Way, Zero));
  }
  Value *Limit = Long(Each.Limit, CmpInst::isSigned(Each.Relation));
  Holds = Builder.CreateAnd(Builder.CreateIsNotNeg(Least), Holds);
  return Builder.CreateAnd(ICmpInst::isLE(Each.Relation)
                               ? Builder.CreateICmpSLE(Most, Limit)
                               : Builder.CreateICmpSLT(Most, Limit),
                           Holds);
}

bool suits(Loop &Nest, const PassContext &Context) {
  return !checksOf(Nest, Context).empty();
}

Value *apply(Loop &Nest, Instruction &Place, const PassContext &Context) {
  IRBuilder<> Builder(&Place);
  Value *Holds = Builder.getTrue();
  const SmallVector<Check> Checks = checksOf(Nest, Context);
  for (const Check &Each : Checks)
    Holds = Builder.CreateAnd(
        alwaysPasses(Each, Builder, Context.get<ScalarEvolutionAnalysis>()),
        Holds);
  for (const Check &Each : Checks)
    Each.Branch->setCondition(Builder.getInt1(Each.Stays));
  simplifyBlocksOf(Nest);
  return Holds;
}

} // namespace

const Narrowing CheckAhead{"its bounds are checked before it", UncheckedMark,
                           suits, apply};

} // namespace cortune::plan
