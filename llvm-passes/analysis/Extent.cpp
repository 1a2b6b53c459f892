#include "analysis/Extent.h"

#include "analysis/Loops.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

/// Keeps the sum of two sizes, and all of our own arithmetic, from wrapping.
constexpr int64_t MaxBytes = 1 << 29;

/// The least and the most by which something can have moved.
struct Movement {
  int64_t Least;
  int64_t Most;
};

/// How far \p V is from \p Origin, if only additions of bounded amounts and
/// choices within one iteration of \p L lie between them.
std::optional<Movement> movementFrom(const PHINode &Origin, Value *V,
                                     const Loop &L, ScalarEvolution &Evolution,
                                     unsigned &Budget) {
  if (V == &Origin)
    return Movement{0, 0};
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I) || Budget == 0 ||
      (isa<PHINode>(I) && I->getParent() == L.getHeader()))
    return std::nullopt;
  --Budget;
  if (isa<PHINode, SelectInst>(I)) {
    Movement Either{MaxBytes, -MaxBytes};
    for (Value *Choice :
         drop_begin(I->operands(), isa<SelectInst>(I) ? 1 : 0)) {
      const auto One = movementFrom(Origin, Choice, L, Evolution, Budget);
      if (!One)
        return std::nullopt;
      Either = {std::min(Either.Least, One->Least),
                std::max(Either.Most, One->Most)};
    }
    return Either;
  }
  if (!isa<GetElementPtrInst>(I) && I->getOpcode() != Instruction::Add)
    return std::nullopt;
  const auto Before =
      movementFrom(Origin, I->getOperand(0), L, Evolution, Budget);
  if (!Before)
    return std::nullopt;
  const ConstantRange Added = Evolution.getSignedRange(Evolution.getMinusSCEV(
      Evolution.getSCEV(I), Evolution.getSCEV(I->getOperand(0))));
  return Movement{Before->Least + Added.getSignedMin().getSExtValue(),
                  Before->Most + Added.getSignedMax().getSExtValue()};
}

/// Adds to \p Range a position that only some iterations advance, as in
/// `if (keep) out[length++] = byte`. \p Scale is the size of an element.
bool addCursor(Extent &Range, PHINode &Cursor, int64_t Scale, const Loop &L,
               ScalarEvolution &Evolution) {
  unsigned Budget = 64;
  if (Cursor.getParent() != L.getHeader() || Scale <= 0 ||
      Scale > MaxStreamSpan)
    return false;
  const auto Move =
      movementFrom(Cursor, Cursor.getIncomingValueForBlock(L.getLoopLatch()), L,
                   Evolution, Budget);
  if (!Move || Move->Least < 0 || Range.Step < 0 || Range.VariableStep)
    return false;
  Range.Step += Move->Most * Scale;
  const SCEV *Start =
      Evolution.getSCEV(Cursor.getIncomingValueForBlock(L.getLoopPreheader()));
  if (Scale != 1)
    Start = Evolution.getMulExpr(
        Start, Evolution.getConstant(Start->getType(), Scale));
  Range.Base = Evolution.getAddExpr(Range.Base, Start);
  return true;
}

/// Adds one term of an address to \p Range.
bool addTerm(Extent &Range, const SCEV *Term, const Loop &L,
             ScalarEvolution &Evolution) {
  if (Evolution.isLoopInvariant(Term, &L)) {
    Range.Base = Evolution.getAddExpr(Range.Base, Term);
    return true;
  }
  if (isa<SCEVAddExpr>(Term))
    return all_of(Term->operands(), [&](const SCEV *Part) {
      return addTerm(Range, Part, L, Evolution);
    });
  if (const auto *Moving = dyn_cast<SCEVAddRecExpr>(Term)) {
    const SCEV *Step = Moving->getStepRecurrence(Evolution);
    if (!Moving->isAffine() || Moving->getLoop() != &L || Range.moves())
      return false;
    if (const auto *Fixed = dyn_cast<SCEVConstant>(Step))
      Range.Step = Fixed->getAPInt().getSExtValue();
    else
      Range.VariableStep = Step;
    return addTerm(Range, Moving->getStart(), L, Evolution);
  }

  int64_t Scale = 1;
  const SCEV *Index = Term;
  if (isa<SCEVMulExpr>(Term) && Term->operands().size() == 2 &&
      isa<SCEVConstant>(Term->operands()[0])) {
    Scale = cast<SCEVConstant>(Term->operands()[0])->getAPInt().getSExtValue();
    Index = Term->operands()[1];
  }
  if (const auto *Unknown = dyn_cast<SCEVUnknown>(Index))
    if (auto *Cursor = dyn_cast<PHINode>(Unknown->getValue()))
      if (addCursor(Range, *Cursor, Scale, L, Evolution))
        return true;

  // Anything else is an index into a table.
  if (Term->getType()->isPointerTy())
    return false;
  const ConstantRange Possible = Evolution.getSignedRange(Term);
  Range.Low += Possible.getSignedMin().getSExtValue();
  Range.High += Possible.getSignedMax().getSExtValue();
  return true;
}

/// The greatest value, unsigned, that \p Index takes in \p L; null if that is
/// not known. It is right only if it turns out to be below MaxBytes.
const SCEV *ceilingOf(Value *Index, const Loop &L, ScalarEvolution &Evolution) {
  using namespace PatternMatch;
  Value *Size = nullptr;
  const auto IsFixed = [&] { return L.isLoopInvariant(Size); };
  const auto Last = [&] {
    return Evolution.getMinusSCEV(Evolution.getSCEV(Size),
                                  Evolution.getOne(Size->getType()));
  };
  if ((match(Index, m_And(m_Value(), m_Value(Size))) && IsFixed()) ||
      (match(Index, m_And(m_Value(Size), m_Value())) && IsFixed()))
    return Evolution.getSCEV(Size);
  if (match(Index, m_URem(m_Value(), m_Value(Size))) && IsFixed())
    return Last();
  auto *Phi = dyn_cast<PHINode>(Index);
  if (!Phi || Phi->getParent() != L.getHeader())
    return nullptr;

  const SCEV *First =
      Evolution.getSCEV(Phi->getIncomingValueForBlock(L.getLoopPreheader()));
  Value *Next = Phi->getIncomingValueForBlock(L.getLoopLatch());
  const auto Stepped = m_Add(m_Specific(Phi), m_One());
  CmpPredicate Relation;
  const auto Test = m_ICmp(Relation, Stepped, m_Value(Size));
  const SCEV *Later = nullptr;
  if (match(Next, m_SRem(Stepped, m_Value(Size))) && IsFixed())
    Later = Last();
  else if (match(Next, m_Select(Test, Stepped, m_Zero())) && IsFixed())
    Later = ICmpInst::isLT(Relation) ? Last() : nullptr;
  else if (match(Next, m_Select(Test, m_Zero(), Stepped)) && IsFixed() &&
           Relation == CmpInst::ICMP_EQ)
    // If it starts beyond the end, the difference wraps around.
    Later =
        Evolution.getUMaxExpr(Last(), Evolution.getMinusSCEV(Last(), First));
  else if (!isa<PHINode>(Next))
    Later = ceilingOf(Next, L, Evolution);
  return Later ? Evolution.getUMaxExpr(First, Later) : nullptr;
}

} // namespace

bool mayEverOverlap(const Access &Load, const Access &Store, Order Which,
                    const PassContext &Context) {
  // Scopes may hold within one iteration only, so they do not count.
  const auto Anywhere = [Which](const Access &Made) {
    AAMDNodes Types;
    if (Which == Order::StoreFirst)
      Types.TBAA = Made.Inst->getMetadata(LLVMContext::MD_tbaa);
    return MemoryLocation::getBeforeOrAfter(Made.pointer(), Types);
  };
  BatchAAResults Aliases(Context.get<AAManager>());
  Aliases.enableCrossIterationMode();
  return !Aliases.isNoAlias(Anywhere(Load), Anywhere(Store));
}

std::optional<Extent> Extent::of(const Access &Made, Loop &L,
                                 const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Address = Evolution.getSCEV(Made.pointer());
  Extent Range{
      Evolution.getZero(Evolution.getEffectiveSCEVType(Address->getType())), 0,
      Made.Bytes, 0};
  if (!addTerm(Range, Address, L, Evolution) ||
      Range.High - Range.Low > MaxBytes || std::abs(Range.Step) > MaxBytes ||
      !isCheapBefore(Range.Base, L, Context) ||
      (Range.VariableStep && !isCheapBefore(Range.VariableStep, L, Context)))
    return std::nullopt;
  return Range;
}

std::optional<Extent> Extent::ofRing(const Access &Made, Loop &L,
                                     const PassContext &Context) {
  constexpr unsigned AddressBits = 32;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto *Element = dyn_cast<GetElementPtrInst>(Made.pointer());
  SmallMapVector<Value *, APInt, 4> Terms;
  APInt Offset(AddressBits, 0);
  if (!Element || !L.isLoopInvariant(Element->getOperand(0)) ||
      !Element->collectOffset(Element->getDataLayout(), AddressBits, Terms,
                              Offset) ||
      Terms.size() != 1 || Offset.abs().ugt(MaxBytes))
    return std::nullopt;
  const auto &[Index, Scale] = Terms.front();
  const SCEV *Ceiling = Index->getType()->isIntegerTy(AddressBits)
                            ? ceilingOf(Index, L, Evolution)
                            : nullptr;
  if (!Ceiling || Scale.isZero() || Scale.ugt(MaxStreamSpan) ||
      !isCheapBefore(Ceiling, L, Context))
    return std::nullopt;
  return Extent{.Base = Evolution.getSCEV(Element->getOperand(0)),
                .Low = Offset.getSExtValue(),
                .High = Offset.getSExtValue() + Made.Bytes,
                .Step = Scale.getSExtValue(),
                .MostSteps = Ceiling};
}

bool Extent::absorb(const Extent &Other, ScalarEvolution &Evolution) {
  const auto Distance = constantDistance(Base, Other.Base, Evolution);
  if (Step != Other.Step || VariableStep != Other.VariableStep ||
      MostSteps != Other.MostSteps || !Distance ||
      std::abs(*Distance) > MaxStreamSpan)
    return false;
  Low = std::min(Low, Other.Low + *Distance);
  High = std::max(High, Other.High + *Distance);
  return true;
}

bool absorb(std::pair<Extent, Extent> &Pair,
            const std::pair<Extent, Extent> &Other,
            ScalarEvolution &Evolution) {
  auto Grown = Pair;
  if (!Grown.first.absorb(Other.first, Evolution) ||
      !Grown.second.absorb(Other.second, Evolution))
    return false;
  Pair = Grown;
  return true;
}

ApartTest::ApartTest(BasicBlock &Block, const SCEV *Repeats,
                     SCEVExpander &Expander)
    : Builder(Block.getTerminator()), Repeats(Repeats), Expander(Expander) {}

void ApartTest::require(Value *Condition) {
  Holds = Holds ? Builder.CreateAnd(Holds, Condition) : Condition;
}

/// An access that never runs may have a poison address.
Value *ApartTest::valueOf(const SCEV *Expression) {
  Value *Result =
      Expander.expandCodeFor(Expression, nullptr, Builder.GetInsertPoint());
  if (!isGuaranteedNotToBeUndefOrPoison(Result))
    Result = Builder.CreateFreeze(Result);
  return Builder.CreateBitOrPointerCast(Result, Builder.getInt32Ty());
}

std::pair<Value *, Value *> ApartTest::boundsOf(const Extent &Range) {
  const auto Number = [&](int64_t N) { return Builder.getInt32(Lo_32(N)); };
  Value *First = Builder.CreateAdd(valueOf(Range.Base), Number(Range.Low));
  Value *Size = Number(Range.High - Range.Low);
  if (!Range.moves())
    return {First, Size};
  Value *Count = valueOf(Range.MostSteps ? Range.MostSteps : Repeats);
  if (Range.VariableStep) {
    Value *Step = valueOf(Range.VariableStep);
    Value *Pace =
        Builder.CreateBinaryIntrinsic(Intrinsic::abs, Step, Builder.getFalse());
    Type *Wide = Builder.getInt64Ty();
    Value *Far = Builder.CreateMul(Builder.CreateZExt(Count, Wide),
                                   Builder.CreateZExt(Pace, Wide));
    require(Builder.CreateICmpULT(Far, Builder.getInt64(MaxBytes)));
    Value *Way = Builder.CreateTrunc(Far, Builder.getInt32Ty());
    return {Builder.CreateSelect(Builder.CreateIsNeg(Step),
                                 Builder.CreateSub(First, Way), First),
            Builder.CreateAdd(Size, Way)};
  }
  const int64_t Pace = std::abs(Range.Step);
  require(Builder.CreateICmpULT(Count, Number(MaxBytes / Pace)));
  Value *Way = Builder.CreateMul(Count, Number(Pace));
  return {Range.Step < 0 ? Builder.CreateSub(First, Way) : First,
          Builder.CreateAdd(Size, Way)};
}

void ApartTest::require(const Extent &First, const Extent &Second,
                        bool OrSame) {
  const auto [FirstStart, FirstSize] = boundsOf(First);
  const auto [SecondStart, SecondSize] = boundsOf(Second);
  // They overlap just if the end of one lies less than both sizes past the
  // start of the other.
  Value *Reach =
      Builder.CreateSub(Builder.CreateAdd(FirstStart, FirstSize), SecondStart);
  Value *One = Builder.getInt32(1);
  Value *Apart = Builder.CreateICmpUGE(
      Builder.CreateSub(Reach, One),
      Builder.CreateSub(Builder.CreateAdd(FirstSize, SecondSize), One));
  require(OrSame ? Builder.CreateOr(
                       Apart, Builder.CreateICmpEQ(FirstStart, SecondStart))
                 : Apart);
}

} // namespace cortune
