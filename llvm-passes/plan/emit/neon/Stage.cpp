#include "plan/emit/neon/Stage.h"

#include "plan/emit/neon/Accumulate.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// If every walk runs backwards and nothing else tells the iterations apart,
/// lanes in the order of memory save all reversing.
bool runsBackwards(const Kernel &K) {
  const auto Descends = [](const Walk *W) {
    return W->stride().value_or(0) < 0;
  };
  return K.Histories.empty() && K.Recurrences.empty() && !K.SecondSum &&
         all_of(K.Stores, [&](const Store &S) { return Descends(S.To); }) &&
         all_of(K.Live, [&](const Node *N) {
           return !N->is(Op::Induction) &&
                  (!N->is(Op::Load) || !N->Varying || Descends(N->From));
         });
}

} // namespace

Stage::Stage(Nest &N, Kernel &K, unsigned Lanes, StageInputs In)
    : N(N), K(K), In(std::move(In)), Builder(N.Root.getHeader()->getContext()),
      Code(K.G, Neon(Builder, Lanes), *this), Ops(Code.Ops),
      Mirrored(runsBackwards(K)), Memory(Ops, Mirrored) {
  Builder.SetCurrentDebugLocation(N.Root.getStartLoc());
  Levels[nullptr].Current = newBlock(nullptr);
  open(&N.Root);
  emitBody();
  ReadsAhead = Memory.ReadsAhead;
  LackHints = Memory.LackHints;

  for (const Jump &Edge : Jumps) {
    Builder.SetInsertPoint(Edge.From);
    if (Edge.Condition)
      Builder.CreateCondBr(Edge.Condition, Edge.To, Edge.Otherwise);
    else
      Builder.CreateBr(Edge.To);
  }
  SmallPtrSet<Value *, 4> Results(llvm::from_range, make_second_range(Carries));
  for (const Region &Part : reverse(Regions))
    for (Instruction &I : make_early_inc_range(reverse(*Part.Block)))
      if (!Results.contains(&I) && isInstructionTriviallyDead(&I))
        I.eraseFromParent();
}

void Stage::discard() {
  for (const Region &Part : Regions)
    Part.Block->dropAllReferences();
  for (const Region &Part : Regions)
    Part.Block->eraseFromParent();
}

void Stage::fail(Reason Why, const Twine &Text) {
  if (!Failure)
    Failure = refuse(Why, Text);
}

const Loop *Stage::parentOf(const Loop *Scope) const {
  return Scope == &N.Root ? nullptr : Scope->getParentLoop();
}

BasicBlock *Stage::blockOf(const Loop *Scope) {
  return Levels.at(Scope).Current;
}

BasicBlock *Stage::newBlock(const Loop *Scope) {
  BasicBlock *Header = N.Root.getHeader();
  BasicBlock *Block = BasicBlock::Create(
      Header->getContext(), Scope ? "neon.loop" : "neon.edge",
      Header->getParent(), N.Root.getLoopPreheader());
  Regions.push_back({Block, Scope});
  return Block;
}

void Stage::moveTo(const Loop *Scope) {
  Code.Scope = Scope;
  Builder.SetInsertPoint(blockOf(Scope));
}

void Stage::open(const Loop *Scope) {
  Level &New = Levels[Scope];
  New.Header = New.Current = newBlock(Scope);
  moveTo(Scope);
}

PHINode *Stage::newPhi(const Loop *Scope, Value *First) {
  Level &Owner = Levels.at(Scope);
  PHINode *Phi = PHINode::Create(First->getType(), 2);
  Phi->insertInto(Owner.Header, Owner.Header->getFirstNonPHIIt());
  Owner.Phis.emplace_back(Phi, First, nullptr);
  return Phi;
}

void Stage::setNext(const Loop *Scope, Value *Phi, Value *Next) {
  for (auto &[Candidate, First, Later] : Levels.at(Scope).Phis)
    if (Candidate == Phi)
      Later = Next;
}

void Stage::close(const Loop *Scope, Value *Trips) {
  moveTo(Scope);
  PHINode *Left = newPhi(Scope, Trips);
  Value *Fewer = Builder.CreateAdd(Left, Builder.getInt32(-1));
  setNext(Scope, Left, Fewer);
  Value *Continues = PatternMatch::match(Trips, PatternMatch::m_One())
                         ? Builder.getFalse()
                         : Builder.CreateIsNotNull(Fewer);

  const Level &Own = Levels.at(Scope);
  Level &Parent = Levels.at(parentOf(Scope));
  for (const auto &[Phi, First, Next] : Own.Phis) {
    Phi->addIncoming(First, Parent.Current);
    Phi->addIncoming(Next, Own.Current);
  }
  BasicBlock *After = newBlock(parentOf(Scope));
  Jumps.append({{Parent.Current, Own.Header},
                {Own.Current, Own.Header, Continues, After}});
  Parent.Current = After;
  moveTo(parentOf(Scope));
}

/// A pointer that advances by \p Step in each iteration of \p Scope.
Value *Stage::stepping(const Loop *Scope, Value *First, Value *Step) {
  PHINode *Pointer = newPhi(Scope, First);
  Builder.SetInsertPoint(blockOf(Scope));
  setNext(Scope, Pointer, Builder.CreatePtrAdd(Pointer, Step));
  return Pointer;
}

/// Where a value that counts from \p Start stands when this stage begins.
Value *Stage::atFirst(Value *Start, const SCEV *Step) {
  Builder.SetInsertPoint(blockOf(nullptr));
  return advanced(Builder, Start, In.ValueOf(Step), In.First);
}

Value *Stage::pointerInto(const Walk &W, const Loop *Scope) {
  if (!Scope)
    return atFirst(In.ValueOf(W.Start), W.Step);
  const auto *Inner = find_if(
      W.InnerSteps, [&](const Walk::InnerStep &S) { return S.In == Scope; });
  if (Scope != &N.Root && Inner == W.InnerSteps.end())
    return pointerInto(W, parentOf(Scope));
  if (Value *Known = Levels.at(Scope).Pointers.lookup(&W))
    return Known;

  Value *Pointer = pointerInto(W, parentOf(Scope));
  if (Scope != &N.Root)
    Pointer = stepping(Scope, Pointer, In.ValueOf(Inner->Step));
  else if (!W.Step->isZero())
    Pointer = stepping(
        Scope, Pointer,
        Builder.CreateMul(In.ValueOf(W.Step), Builder.getInt32(Ops.Lanes)));
  return Levels.at(Scope).Pointers[&W] = Pointer;
}

Cursor Stage::cursor(const Walk &W, const Loop *Scope) {
  Value *Pointer = pointerInto(W, Scope);
  Builder.SetInsertPoint(blockOf(Scope));
  return {&W, Pointer, In.ValueOf(W.Step)};
}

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
        Count, Builder.CreateTrunc(Scalar, Part->getElementType()));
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

void Stage::emitInnerLoop(const Loop *Scope) {
  const Loop *Caller = Code.Scope;
  const InnerLoop &Inner = K.InnerLoops[Scope];
  const auto Lowered = [&](const Carried &Phi, Node *Value) {
    return Code.lower(K.G.wrap(Value, {Phi.bits(), Phi.Self->Signed}),
                      std::max(laneWith(Phi.bits()), Ops.narrowest()));
  };
  open(Scope);
  for (const Carried &Phi : Inner.Phis) {
    Pack State = Lowered(Phi, Phi.Start);
    for (Value *&Part : State.Parts)
      Part = newPhi(Scope, Part);
    Supplied[Phi.Self] = State;
  }
  for (const Carried &Phi : Inner.Phis) {
    const Pack Next = Lowered(Phi, Phi.Next);
    for (const auto &[Part, Value] : zip(Supplied[Phi.Self].Parts, Next.Parts))
      setNext(Scope, Part, Value);
  }
  for (Node *Result : Inner.Results) {
    const Pack Final =
        Code.lower((*Result)[0], Code.typeFor(Result->Range).Bits);
    Supplied[Result] = Final;
  }
  close(Scope, In.ValueOf(N.Evolution.getAddExpr(
                   N.Repeats.lookup(Scope),
                   N.Evolution.getOne(Builder.getInt32Ty()))));
  moveTo(Caller);
}

/// \p Fixed modulo 2^Bits in a core register, if it is that simple. Such a
/// value is plainly the same in all lanes, so that cortune-lanes can pack it.
Value *Stage::scalarOf(Node &Fixed, unsigned Bits) {
  Value *Scalar = nullptr;
  if (Fixed.is(Op::Invariant))
    Scalar = Builder.CreateBitCast(Fixed.Source,
                                   Builder.getIntNTy(bitsIn(Fixed.Source)));
  else if (Fixed.is(Op::Load))
    Scalar = Memory.loadScalar(Fixed, cursor(*Fixed.From, nullptr));
  else if (Fixed.is(Op::Wrap))
    Scalar = scalarOf(*Fixed[0], Fixed.Bits);
  return Scalar ? Ops.extend(Scalar, Builder.getIntNTy(Bits), Fixed.Signed)
                : nullptr;
}

std::optional<Pack> Stage::supply(Node &Wanted, unsigned Bits) {
  if (Wanted.is(Op::LoopResult) && !Supplied.contains(&Wanted))
    emitInnerLoop(Wanted[0]->Scope);
  if (const auto Found = Supplied.find(&Wanted); Found != Supplied.end())
    return Found->second;
  if (Value *Scalar = Wanted.Scope ? nullptr : scalarOf(Wanted, Bits))
    return Ops.splat(Scalar);

  switch (Wanted.Kind) {
  case Op::Load:
    if (std::optional<Pack> Loaded =
            Memory.load(Wanted, cursor(*Wanted.From, Wanted.Scope)))
      return Supplied[&Wanted] = *Loaded;
    fail(Reason::NoInstruction, "its elements are too few to fill a register");
    return Ops.splat(0, Bits);
  case Op::Induction:
    return induction(Wanted, Bits);
  case Op::LanesLeft:
    return Ops.countdown(Bits);
  case Op::Previous:
    return previous(Wanted);
  default:
    return Serial ? Serial->collect(Wanted, Bits) : std::nullopt;
  }
}

void Stage::emitReduction(const Reduction &Total) {
  Value *Carry = In.Carries.lookup(Total.Phi);
  moveTo(nullptr);
  const Registers Halves = Ops.split(Carry);
  moveTo(&N.Root);
  Registers Phis;
  const Registers Sums =
      accumulate(Code, Total, K.Reductions.size(), [&](Type *Lanes) {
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

void Stage::emitStores() {
  const ArrayRef<Store> Stores = K.Stores;
  SmallVector<Pack> Values;
  for (const Store &Made : Stores)
    Values.push_back(
        Code.lower(Made.Value, std::max(Made.Bits, Ops.narrowest())));

  for (const Backup &Copy : In.Backups) {
    Value *Start = atFirst(Copy.Start, Copy.Of->Step);
    Value *Step = Builder.CreateMul(In.ValueOf(Copy.Of->Step),
                                    Builder.getInt32(Ops.Lanes));
    Value *Pointer = stepping(&N.Root, Start, Step);
    Memory.backUp(cursor(*Copy.Of, &N.Root), Pointer, Copy.Alignment);
  }
  for (unsigned Begin = 0, End = 0; Begin < Stores.size(); Begin = End) {
    const Store &First = Stores[Begin];
    const auto Continues = [&](const Store &Next) {
      return Next.To == First.To && Next.Bits == First.Bits &&
             Next.Offset == First.Offset + (End - Begin) * First.Bits / 8;
    };
    while (End < Stores.size() && Continues(Stores[End]))
      ++End;
    Builder.SetCurrentDebugLocation(First.Location);
    if (!Memory.store(ArrayRef(Values).slice(Begin, End - Begin), First.Bits,
                      First.Offset, cursor(*First.To, &N.Root),
                      First.To->fillsScratch(N, Ops.Lanes)))
      fail(Reason::NoInstruction,
           "its elements are too few to fill a register");
  }
  Builder.SetCurrentDebugLocation(N.Root.getStartLoc());
}

void Stage::emitBody() {
  for (const auto &[Phi, Carry] : In.Carries)
    if (Carry->getType()->getScalarSizeInBits() < Ops.narrowest())
      return fail(Reason::NoInstruction,
                  "its elements are too few to fill a register");

  for (const Carried &Earlier : K.Histories) {
    Value *Carry = In.Carries.lookup(Earlier.Phi);
    moveTo(nullptr);
    if (Ops.partType(typeOf(Earlier).Bits) != Carry->getType())
      Carry = Ops.concatenate(Carry, Carry);
    LastParts[Earlier.Phi] = newPhi(&N.Root, Carry);
  }
  moveTo(&N.Root);
  if (!K.Recurrences.empty()) {
    PhiValues State;
    for (const Carried &Phi : K.Recurrences)
      State[Phi.Phi] = newPhi(&N.Root, In.Carries.lookup(Phi.Phi));
    Surroundings &Self = *this;
    Carries = Serial.emplace(K, Code, Self, State).emit();
    for (const auto &[Phi, Next] : Carries)
      setNext(&N.Root, State[Phi], Next);
  }
  for (const Reduction &Total : K.Reductions)
    emitReduction(Total);
  for (const Carried &Earlier : K.Histories) {
    Value *Last = Code.lower(Earlier.Next, typeOf(Earlier).Bits).Parts.back();
    setNext(&N.Root, LastParts[Earlier.Phi], Last);
    Carries[Earlier.Phi] = Ops.halves(Last).back();
  }
  emitStores();
  close(&N.Root, In.Trips);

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
