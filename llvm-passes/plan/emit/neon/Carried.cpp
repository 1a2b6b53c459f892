// The values that a stage carries from one vector iteration to the next.

#include "plan/emit/neon/Stage.h"

#include "plan/emit/neon/Accumulate.h"
#include "plan/emit/neon/Masks.h"
#include "plan/emit/neon/Winners.h"
#include "plan/ir/graph/Scalars.h"
#include "llvm/Analysis/VectorUtils.h"

using namespace llvm;

namespace cortune::plan {

Pack Stage::induction(Node &Index, unsigned Bits) {
  const unsigned Work = std::min(Bits, Code.typeFor(Index.Range).Bits);
  const std::optional<Counter> Steps = N.counterOf(Index.Source);
  if (!Steps || Work > Index.Bits) {
    fail(Reason::NoInstruction, "a counter is narrower than the lanes");
    return Ops.splat(0, Bits);
  }
  VectorType *Part = Ops.partType(Work);
  const ElementCount Count = Part->getElementCount();
  const auto InLanes = [&](Value *Scalar) {
    return Builder.CreateVectorSplat(
        Count, Builder.CreateTrunc(asInteger(Builder, Scalar),
                                   Part->getElementType()));
  };
  Value *Start = InLanes(atFirst(In.ValueOf(Steps->Start), Steps->Step));
  Value *Step = InLanes(In.ValueOf(Steps->Step));
  Value *Stride =
      Builder.CreateMul(Step, ConstantInt::get(Part, Count.getFixedValue()));
  Value *Next = newPhi(
      &N.Root,
      Builder.CreateAdd(
          Start, Builder.CreateMul(Step, Builder.CreateStepVector(Part))));

  Builder.SetInsertPoint(blockOf(&N.Root));
  Registers Parts;
  while (Parts.size() < Ops.Lanes / Count.getFixedValue()) {
    Parts.push_back(Next);
    Next = Builder.CreateAdd(Next, Stride);
  }
  setNext(&N.Root, Parts.front(), Next);
  return {Parts, Work};
}

Pack Stage::previous(Node &Earlier) {
  Value *Before = LastParts.lookup(cast<PHINode>(Earlier.Source));
  const unsigned Count = lanesOf(Before);
  const Pack Now = Code.lower(Earlier[0], bitsIn(Before) / Count);
  Builder.SetInsertPoint(blockOf(&N.Root));
  return Ops.apply(Now.Bits, {Now}, [&](ArrayRef<Value *> Parts, Type *) {
    return Builder.CreateShuffleVector(
        std::exchange(Before, Parts[0]), Parts[0],
        createSequentialMask(Count - 1, Count, 0));
  });
}

/// `word |= condition << i`, if one vector iteration makes the whole word.
bool Stage::emitBitmap(const Reduction &Total) {
  Node *Term = Total.Term->unwrapped(Total.Type.Bits);
  Node *Mask = K.G.constant(-1);
  if (Term->is(Op::Select) && (*Term)[2]->equals(0))
    std::tie(Mask, Term) = std::pair((*Term)[0], (*Term)[1]);
  else if (Term->is(Op::Select) && (*Term)[1]->equals(0))
    std::tie(Mask, Term) = std::pair(K.G.bitNot((*Term)[0]), (*Term)[2]);
  if (Total.Kind != Op::Or || !Term->is(Op::ShlBy) ||
      !(*Term)[0]->Range.within({0, 1}) || !(*Term)[1]->is(Op::Induction) ||
      N.MaxTrips != Ops.Lanes || Total.Type.Bits != Ops.Lanes)
    return false;
  const std::optional<Counter> Steps = N.counterOf((*Term)[1]->Source);
  if (!Steps || !Steps->Start->isZero() || !Steps->Step->isOne())
    return false;
  Value *Bits = Builder.CreateBitCast(
      asBits(Ops, Code.lower(K.G.bitAnd(Mask, K.G.negate((*Term)[0])),
                             NarrowestLane)),
      Ops.type(Ops.Lanes, DoubleBits / Ops.Lanes));
  // With the other lanes empty, LLVM sees that they need no folding.
  Carries[Total.Phi] = Builder.CreateOr(
      Builder.CreateInsertElement(
          identityOf(Total, QuadBits),
          Builder.CreateExtractElement(Bits, uint64_t(0)), uint64_t(0)),
      In.Carries.lookup(Total.Phi));
  return true;
}

void Stage::emitReduction(const Reduction &Total) {
  if (emitBitmap(Total))
    return;
  Value *Carry = In.Carries.lookup(Total.Phi);
  moveTo(nullptr);
  const Registers Halves = Ops.split(Carry);
  moveTo(&N.Root);
  Registers Phis;
  const Registers Sums = accumulate(Code, Total, K, [&](Type *Lanes) {
    Value *First = identityOf(Total, Lanes->getPrimitiveSizeInBits());
    if (Phis.empty())
      First = Lanes == Carry->getType() ? Carry : Halves.front();
    return Phis.emplace_back(newPhi(&N.Root, First));
  });
  for (const auto &[Phi, Sum] : zip(Phis, Sums))
    setNext(&N.Root, Phi, Sum);
  if (K.SecondSum && K.SecondSum->Partial == Total.Phi) {
    if (bitsIn(Phis.front()) == DoubleBits)
      Phis = {Ops.concatenate(Phis.front(), Halves.back())};
    Value *Before = PartialSums = newPhi(&N.Root, identityOf(Total, QuadBits));
    for (Value *Part : Phis)
      PartialSums = Builder.CreateAdd(PartialSums, Part);
    setNext(&N.Root, Before, PartialSums);
  }
  Accumulators.push_back({&Total, Sums, Halves.back()});
}

/// Each lane takes in its neighbour, then a lane two away, and so on.
void Stage::emitScan(const Scan &Running) {
  if (Totals.contains(Running.Self))
    return;
  const unsigned Bits = Running.Type.Bits;
  // A register of narrow terms is summed up before it is widened.
  const Wide Many = 2 * QuadBits / Bits;
  const Interval Partial = Running.Term->Range * Interval{1, Many};
  const bool IsNarrow = Running.Kind == Op::Add && Ops.Lanes >= Many &&
                        Partial.laneType().Bits < Bits &&
                        Code.workBits(Running.Term, Bits) < Bits;
  const unsigned Work = IsNarrow ? Bits / 2 : Bits;
  const auto Behind = [&](Value *Earlier, Value *Now, unsigned By) {
    const unsigned Count = lanesOf(Now);
    return Builder.CreateShuffleVector(
        Earlier, Now, createSequentialMask(Count - By, Count, 0));
  };
  const auto Combined = [&](Value *A, Value *B) {
    return combine(Builder, Running.Kind, Running.Type.Signed, A, B);
  };
  Pack Terms = Code.lower(Running.Term, Work);
  Builder.SetInsertPoint(blockOf(nullptr));
  // Seeing zeros, LLVM would choose a table look-up for some of the shuffles.
  Value *Neutral =
      opaque(Builder,
             Ops.splat(identityOf(Running.Kind, Running.Type), Work).Parts[0]);
  Builder.SetInsertPoint(blockOf(&N.Root));
  PHINode *Phi = newPhi(&N.Root, In.Carries.lookup(Running.Phi));
  Value *Carry = Phi;
  Pack Before{{}, Bits};
  Pack After{{}, Bits};
  for (Value *&Part : Terms.Parts)
    for (unsigned By = 1; By < lanesOf(Part); By *= 2)
      Part = Combined(Part, Behind(Neutral, Part, By));
  const Pack Wider = Code.resize(Terms, Bits, Partial.isSigned());
  const int Count = int(QuadBits / Bits);
  for (Value *Part : Wider.Parts) {
    Value *Earlier = After.Parts.empty() ? Carry : After.Parts.back();
    After.Parts.push_back(Combined(Carry, Part));
    Before.Parts.push_back(Behind(Earlier, After.Parts.back(), 1));
    if (After.Parts.size() % (Bits / Work) == 0)
      Carry = Builder.CreateShuffleVector(After.Parts.back(),
                                          SmallVector<int>(Count, Count - 1));
  }
  setNext(&N.Root, Phi, Carry);
  Carries[Running.Phi] = Carry;
  Supplied[Running.Self] = Before;
  Totals[Running.Self] = After;
}

void Stage::emitWinner(const Winner &Best) {
  Contest Lanes(Best, Builder);
  PhiValues Phis;
  for (const void *Key : Lanes.carries())
    Phis[Key] = newPhi(&N.Root, In.Carries.lookup(Key));
  PhiValues State = Phis;
  Lanes.advance(Code, State);
  for (const auto &[Key, Next] : State)
    setNext(&N.Root, Phis[Key], Carries[Key] = Next);
}

void Stage::emitDoubt() {
  PHINode *Phi = newPhi(&N.Root, In.Carries.lookup(K.Doubt));
  Value *Any = merged(Ops, Code.lower(K.Doubt, Code.homeOf(K.Doubt)).Parts);
  setNext(&N.Root, Phi, Carries[K.Doubt] = Builder.CreateOr(Phi, Any));
}

/// Each lane counts the registers that pass before it sees an exit.
Value *Stage::emitExit() {
  const bool Inverted = K.Exit->is(Op::Sub) && (*K.Exit)[0]->equals(-1);
  Node *Mask = Inverted ? (*K.Exit)[1] : K.Exit;
  Registers Parts =
      Code.lower(Mask, std::min(Code.homeOf(Mask), WordBits)).Parts;
  if (Mirrored)
    std::reverse(Parts.begin(), Parts.end());
  Type *Part = Parts[0]->getType();
  PHINode *Clear = newPhi(&N.Root, Constant::getAllOnesValue(Part));
  PHINode *Count = newPhi(&N.Root, Constant::getNullValue(Part));
  Value *StillClear = Clear;
  Value *Counts = Count;
  for (Value *Each : Parts) {
    // LLVM would move the negation into each comparison.
    Each = opaque(Builder, Each);
    StillClear = Builder.CreateAnd(StillClear,
                                   Inverted ? Each : Builder.CreateNot(Each));
    Counts = Builder.CreateSub(Counts, StillClear);
  }
  setNext(&N.Root, Clear, StillClear);
  setNext(&N.Root, Count, Counts);
  return Counts;
}

Value *Stage::countPassed(Value *Counts) {
  const unsigned Lanes = lanesOf(Counts);
  Neon Register = Ops.withLanes(Lanes);
  Pack Places = Register.join(Counts);
  if (Places.Bits == NarrowestLane || bitsIn(Counts) == DoubleBits)
    Places = Register.widen(Places, /*Signed=*/false);
  Pack Within = Register.countdown(Places.Bits);
  if (!Mirrored)
    Within = Register.binary(Instruction::Sub,
                             Register.splat(Lanes - 1, Places.Bits), Within);
  Places = Register.binary(Instruction::Add,
                           Register.shiftLeft(Places, Log2_32(Lanes)), Within);
  Value *Least = folded(Builder, Op::Min, false,
                        combine(Builder, Op::Min, false, Places.Parts.front(),
                                Places.Parts.back()));
  return Builder.CreateZExt(Builder.CreateExtractElement(Least, uint64_t(0)),
                            Builder.getInt32Ty());
}

void Stage::openHistories() {
  for (const Carried &Earlier : K.Histories) {
    Value *Carry = In.Carries.lookup(Earlier.Phi);
    moveTo(nullptr);
    if (Ops.partType(typeOf(Earlier).Bits) != Carry->getType())
      Carry = Ops.concatenate(Carry, Carry);
    LastParts[Earlier.Phi] = newPhi(&N.Root, Carry);
  }
}

void Stage::closeHistories() {
  for (const Carried &Earlier : K.Histories) {
    Value *Last = Code.lower(Earlier.Next, typeOf(Earlier).Bits).Parts.back();
    setNext(&N.Root, LastParts[Earlier.Phi], Last);
    Carries[Earlier.Phi] = Ops.halves(Last).back();
  }
}

void Stage::emitRecurrences() {
  PhiValues State;
  for (const Carried &Phi : K.Recurrences)
    State[Phi.Phi] = newPhi(&N.Root, In.Carries.lookup(Phi.Phi));
  Surroundings &Self = *this;
  for (const auto &[Phi, Next] : Serial.emplace(K, Code, Self, State).emit())
    setNext(&N.Root, State[Phi], Carries[Phi] = Next);
}

void Stage::joinAccumulators() {
  for (auto &[Total, Sums, UpperHalf] : Accumulators) {
    // A tree of additions, rather than a chain.
    for (unsigned Next = 0; Next + 1 < Sums.size(); Next += 2)
      Sums.push_back(combine(Builder, Total->Kind, Total->Type.Signed,
                             Sums[Next], Sums[Next + 1]));
    Carries[Total->Phi] = bitsIn(Sums.back()) == QuadBits
                              ? Sums.back()
                              : Ops.concatenate(Sums.back(), UpperHalf);
  }
  if (K.SecondSum) {
    Value *&Total = Carries[K.SecondSum->Total];
    Total = Builder.CreateAdd(
        Total, scaled(Builder, PartialSums, K.SecondSum->Factor * Ops.Lanes));
  }
}

} // namespace cortune::plan
