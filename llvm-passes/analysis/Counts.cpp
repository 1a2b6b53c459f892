#include "analysis/Counts.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr unsigned CountBits = 32;
constexpr unsigned MaxStepBits = 24;

} // namespace

std::optional<CounterTest> CounterTest::of(CmpInst::Predicate Relation,
                                           Value *Left, Value *Right,
                                           const Loop &L,
                                           ScalarEvolution &Evolution) {
  if (!Evolution.isSCEVable(Left->getType()))
    return std::nullopt;
  const auto AsInteger = [&](Value *V) {
    const SCEV *S = Evolution.getSCEV(V);
    return V->getType()->isPointerTy()
               ? Evolution.getPtrToIntExpr(
                     S, Evolution.getEffectiveSCEVType(V->getType()))
               : S;
  };
  const SCEV *Moving = AsInteger(Left);
  const SCEV *Limit = AsInteger(Right);
  if (isa<SCEVCouldNotCompute>(Moving) || isa<SCEVCouldNotCompute>(Limit))
    return std::nullopt;
  if (Evolution.isLoopInvariant(Moving, &L)) {
    std::swap(Moving, Limit);
    Relation = CmpInst::getSwappedPredicate(Relation);
  }
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(Moving);
  if (!Counter || Counter->getLoop() != &L || !Counter->isAffine() ||
      !Evolution.isLoopInvariant(Limit, &L))
    return std::nullopt;
  const auto *Step = dyn_cast<SCEVConstant>(Counter->getOperand(1));
  if (!Step || Step->getAPInt().getSignificantBits() > MaxStepBits ||
      Step->getAPInt().isMinSignedValue())
    return std::nullopt;
  return CounterTest{Relation, Counter->getStart(), Limit,
                     Step->getAPInt().getSExtValue()};
}

std::optional<CounterTest> CounterTest::of(Value *Condition, bool Outcome,
                                           const Loop &L,
                                           ScalarEvolution &Evolution) {
  const auto *Compare = dyn_cast<ICmpInst>(Condition);
  if (!Compare)
    return std::nullopt;
  return of(Outcome ? Compare->getPredicate() : Compare->getInversePredicate(),
            Compare->getOperand(0), Compare->getOperand(1), L, Evolution);
}

CounterTest CounterTest::inverse() const {
  return {CmpInst::getInversePredicate(Relation), Start, Limit, Step};
}

bool CounterTest::expires() const {
  if (ICmpInst::isEquality(Relation))
    return Relation == CmpInst::ICMP_NE;
  return (ICmpInst::isLT(Relation) || ICmpInst::isLE(Relation)) == (Step > 0);
}

const SCEV *CounterTest::lifetime(ScalarEvolution &SE) const {
  assert(expires());
  const auto Larger = [&](const SCEV *A, const SCEV *B) {
    return CmpInst::isSigned(Relation) ? SE.getSMaxExpr(A, B)
                                       : SE.getUMaxExpr(A, B);
  };
  const SCEV *Low = Step > 0 ? Start : Limit;
  const SCEV *High = Step > 0 ? Limit : Start;
  const SCEV *Distance = SE.getMinusSCEV(
      Relation == CmpInst::ICMP_NE ? High : Larger(High, Low), Low);
  const SCEV *Steps = SE.getUDivExpr(
      Distance, SE.getConstant(Start->getType(), std::abs(Step)));
  if (Steps->getType()->getIntegerBitWidth() > CountBits)
    Steps = SE.getUMinExpr(
        Steps, SE.getConstant(Steps->getType(), maxUIntN(CountBits)));
  return SE.getTruncateOrZeroExtend(
      Steps, Type::getIntNTy(SE.getContext(), CountBits));
}

Value *CounterTest::emitLifetime(IRBuilder<> &Builder, Value *Now,
                                 Value *End) const {
  // The last value, in the counter's direction, for which the test holds.
  Value *Last = Now;
  if (expires())
    Last = CmpInst::isNonStrictPredicate(Relation)
               ? End
               : Builder.CreateSub(End, Builder.getInt32(Step > 0 ? 1 : -1));
  else if (CmpInst::isSigned(Relation))
    Last = Builder.getInt32(Step > 0 ? INT32_MAX : INT32_MIN);
  else if (CmpInst::isUnsigned(Relation))
    Last = Builder.getInt32(Step > 0 ? UINT32_MAX : 0);
  Value *Further = Builder.CreateUDiv(Step > 0 ? Builder.CreateSub(Last, Now)
                                               : Builder.CreateSub(Now, Last),
                                      Builder.getInt32(std::abs(Step)));
  // A strict test leaves out one value, so that the sum cannot wrap.
  Value *Count =
      CmpInst::isStrictPredicate(Relation) || Relation == CmpInst::ICMP_NE
          ? Builder.CreateAdd(Further, Builder.getInt32(1))
          : Builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, Further,
                                          Builder.getInt32(1));
  return Builder.CreateSelect(Builder.CreateICmp(Relation, Now, End), Count,
                              Builder.getInt32(0));
}

SmallVector<Value *> partsOf(Value *Condition, bool Outcome) {
  using namespace PatternMatch;
  SmallSetVector<Value *, 8> All;
  All.insert(Condition);
  SmallVector<Value *> Parts;
  for (size_t Next = 0; Next < All.size(); ++Next) {
    Value *A = nullptr;
    Value *B = nullptr;
    if (Outcome ? match(All[Next], m_LogicalAnd(m_Value(A), m_Value(B)))
                : match(All[Next], m_LogicalOr(m_Value(A), m_Value(B))))
      All.insert_range(std::array{A, B});
    else
      Parts.push_back(All[Next]);
  }
  return Parts;
}

// LLVM has no count for `i + 4 <= n` without a sign.
const SCEV *mostRepeatsOf(const Loop &L, ScalarEvolution &SE) {
  const SCEV *Known = SE.getSymbolicMaxBackedgeTakenCount(&L);
  ICmpInst *Compare = L.getLatchCmpInst();
  if (!isa<SCEVCouldNotCompute>(Known) || !Compare ||
      !L.isLoopExiting(L.getLoopLatch()))
    return Known;
  const auto Test = CounterTest::of(
      Compare, L.contains(L.getLoopLatch()->getTerminator()->getSuccessor(0)),
      L, SE);
  if (!Test || !Test->expires() || !CmpInst::isUnsigned(Test->Relation) ||
      Test->Step < 0 || !Test->Limit->getType()->isIntegerTy(CountBits))
    return Known;
  const auto Number = [&](uint32_t N) {
    return SE.getConstant(Test->Limit->getType(), N);
  };
  const SCEV *MayWrap = SE.getUDivExpr(Test->Limit, Number(-Test->Step));
  return SE.getUMaxExpr(SE.getAddExpr(Test->lifetime(SE), Number(1)),
                        SE.getMulExpr(MayWrap, Number(1U << (CountBits - 1))));
}

} // namespace cortune
