#include "plan/emit/neon/Winners.h"

#include "plan/ir/graph/Floats.h"
#include "plan/ir/graph/Scalars.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {

Contest::Contest(const Winner &Best, IRBuilder<> &Builder)
    : Best(Best), Builder(Builder),
      Register(FixedVectorType::get(Builder.getIntNTy(Best.Bits),
                                    QuadBits / Best.Bits)),
      Where(static_cast<const void *>(&Best.Condition)), Now(&Best.Bits) {}

unsigned Contest::mostIterations(const Winner &Best) {
  return Best.Bits == WordBits
             ? 0
             : alignDown(maxUIntN(Best.Bits) * (QuadBits / Best.Bits),
                         MostLanes);
}

bool Contest::hasSignedLanes() const {
  return Best.startsNeutral() ? Best.By->Term->Range.isSigned()
                              : Best.By && Best.By->Signed;
}

SmallVector<const void *> Contest::carries() const {
  SmallVector<const void *> Keys{Where, Now};
  if (Best.By)
    Keys.push_back(Best.By->Phi);
  for (const Winner::Prize &Kept : Best.Prizes)
    if (Kept.InLanes)
      Keys.push_back(Kept.Phi);
  return Keys;
}

void Contest::enter(const PhiValues &Starts, PhiValues &Carries) {
  for (const void *Key : carries())
    Carries[Key] = Constant::getNullValue(Register);
  Carries[Now] = ConstantInt::get(Register, 1);
  if (!Best.By)
    return;
  const IntType Lane{Best.Bits, hasSignedLanes()};
  Value *Start = asInteger(Builder, Starts.lookup(Best.By->Phi));
  if (Best.startsNeutral()) {
    // A lane that never improves has that key in its first iteration too.
    Carries[Where] = Carries[Now];
    Start = Builder.getInt64(Best.By->Greatest ? Lane.min() : Lane.max());
  }
  Carries[Best.By->Phi] = Builder.CreateVectorSplat(
      Register->getElementCount(),
      Builder.CreateIntCast(Start, Register->getElementType(), Lane.Signed));
}

Value *Contest::beats(Value *Term, Value *Key, bool Signed) {
  const Winner::Key &By = *Best.By;
  if (!By.Greatest)
    std::swap(Term, Key);
  CmpInst::Predicate Test = Signed ? CmpInst::ICMP_SGT : CmpInst::ICMP_UGT;
  if (By.IsFloat) {
    Test = CmpInst::FCMP_OGT;
    Type *Float = Register->getWithNewType(Builder.getFloatTy());
    Term = Builder.CreateBitCast(Term, Float);
    Key = Builder.CreateBitCast(Key, Float);
  }
  return Builder.CreateCmp(
      By.LastOfEquals ? CmpInst::getNonStrictPredicate(Test) : Test, Term, Key);
}

void Contest::advance(Lowering &Code, PhiValues &State) {
  const bool Always = Best.Condition->equals(-1);
  const Registers Allowed = Code.lower(Best.Condition, Best.Bits).Parts;
  const Registers Terms =
      Best.By ? Code.lower(Best.By->Term, Best.Bits).Parts : Registers();
  for (unsigned Part = 0; Part < Allowed.size(); ++Part) {
    Value *Wins = Allowed[Part];
    if (Best.By) {
      Value *Better = Builder.CreateSExt(
          beats(Terms[Part], State[Best.By->Phi], hasSignedLanes()), Register);
      Wins = Always ? Better : Builder.CreateAnd(Wins, Better);
    }
    const auto Keep = [&](const void *Key, Value *New) {
      State[Key] = Builder.CreateIntrinsic(Register, Intrinsic::arm_neon_vbsl,
                                           {Wins, New, State[Key]});
    };
    if (Best.By && Always && !Best.By->IsFloat)
      State[Best.By->Phi] =
          combine(Builder, Best.By->Greatest ? Op::Max : Op::Min,
                  hasSignedLanes(), State[Best.By->Phi], Terms[Part]);
    else if (Best.By)
      Keep(Best.By->Phi, Terms[Part]);
    for (const Winner::Prize &Kept : Best.Prizes)
      if (Kept.InLanes)
        Keep(Kept.Phi, Code.lower(Kept.Value, Best.Bits).Parts[Part]);
    Keep(Where, State[Now]);
    State[Now] = Builder.CreateAdd(State[Now], ConstantInt::get(Register, 1));
  }
}

/// Signed integers in the order of \p Floats. The guard passes a denormal only
/// where the VFP takes it for zero too.
Value *Contest::ordered(Value *Floats) {
  constexpr uint64_t SmallestNormal = 1 << 23;
  Value *Size = Builder.CreateAnd(Floats, uint64_t(FloatSign - 1));
  Size = Builder.CreateSelect(
      Builder.CreateICmpULT(Size, ConstantInt::get(Register, SmallestNormal)),
      Constant::getNullValue(Register), Size);
  Value *Negative = Builder.CreateAShr(Floats, FloatBits - 1);
  return Builder.CreateSub(Builder.CreateXor(Size, Negative), Negative);
}

Value *Contest::everywhere(Op Kind, bool Signed, Value *Lanes) {
  Value *Half = folded(Builder, Kind, Signed, Lanes);
  return Neon(Builder, lanesOf(Lanes)).concatenate(Half, Half);
}

Value *Contest::first(Value *Lanes, const PHINode &Like) {
  return Builder.CreateIntCast(Builder.CreateExtractElement(Lanes, uint64_t(0)),
                               Builder.getIntNTy(bitsOf(&Like)),
                               hasSignedLanes());
}

void Contest::leave(const PhiValues &Starts, const PhiValues &Carries,
                    CounterAt Counted, PhiValues &Scalars) {
  const unsigned Count = QuadBits / Best.Bits;
  Neon Ops(Builder, Count);
  Value *Numbers = Carries.lookup(Where);
  Value *Top = nullptr;
  if (const auto &By = Best.By) {
    Value *Keys = Carries.lookup(By->Phi);
    Keys = By->IsFloat ? ordered(Keys) : Keys;
    Top = everywhere(By->Greatest ? Op::Max : Op::Min,
                     By->IsFloat || hasSignedLanes(), Keys);
    Numbers = Builder.CreateAnd(
        Numbers, Builder.CreateSExt(Builder.CreateICmpEQ(Keys, Top), Register));
  }

  // The winner has the greatest rank. Lanes that lose by their key have none.
  const bool IsLast = !Best.By || Best.By->LastOfEquals;
  Pack Words{{Numbers}, Best.Bits};
  if (Best.Bits < WordBits)
    Words = Ops.widen(Words, /*Signed=*/false);
  const Pack After =
      Ops.binary(Instruction::Sub, Ops.shiftLeft(Words, Log2_32(Count)),
                 Ops.countdown(WordBits));
  const Pack Zero = Ops.splat(0, WordBits);
  const Pack Ranks =
      Ops.select(Ops.equal(Words, Zero), Zero,
                 IsLast ? After : Ops.binary(Instruction::Sub, Zero, After));
  Value *Highest = everywhere(Op::Max, false,
                              combine(Builder, Op::Max, false,
                                      Ranks.Parts.front(), Ranks.Parts.back()));
  Value *Rank = Builder.CreateExtractElement(Highest, uint64_t(0));
  Value *Iteration = IsLast ? Builder.CreateSub(Rank, Builder.getInt32(1))
                            : Builder.CreateNot(Rank);

  const auto Theirs = [&](const PHINode &Phi) {
    const Pack Wins =
        Ops.equal(Ranks, {Registers(Ranks.Parts.size(), Highest), WordBits});
    Value *Mask = (Best.Bits < WordBits ? Ops.narrow(Wins) : Wins).Parts[0];
    return first(folded(Builder, Op::Max, false,
                        Builder.CreateAnd(Carries.lookup(&Phi), Mask)),
                 Phi);
  };
  SmallVector<std::pair<const PHINode *, Value *>> Won;
  Value *Found = Builder.CreateIsNotNull(Rank);
  if (const auto &By = Best.By) {
    Won.emplace_back(By->Phi,
                     By->IsFloat ? Theirs(*By->Phi) : first(Top, *By->Phi));
    if (Best.startsNeutral())
      Found = beats(Won[0].second, asInteger(Builder, Starts.lookup(By->Phi)),
                    By->Signed);
  }
  for (const auto &[Phi, Prize, InLanes] : Best.Prizes)
    Won.emplace_back(Phi, InLanes ? Theirs(*Phi)
                                  : Builder.CreateTrunc(
                                        wordOf(Builder, *Prize,
                                               [&](const Node &Counter) {
                                                 return Counted(Counter.Source,
                                                                Iteration);
                                               }),
                                        Builder.getIntNTy(bitsOf(Phi))));
  for (const auto &[Phi, New] : Won)
    Scalars[Phi] = Builder.CreateSelect(
        Found, Builder.CreateBitOrPointerCast(New, Phi->getType()),
        Starts.lookup(Phi));
}

} // namespace cortune::plan
