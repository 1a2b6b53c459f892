// A stage's loops, their pointers, and the order of its body.

#include "plan/emit/neon/Stage.h"

#include "plan/ir/graph/Scalars.h"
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
         K.Scans.empty() && K.Winners.empty() &&
         all_of(K.Buffers, [](const Scratch &Buffer) { return !Buffer.For; }) &&
         all_of(K.Stores, [&](const Store &S) { return Descends(S.To); }) &&
         all_of(K.Live, [&](const Node *N) {
           return !N->is(Op::Induction) &&
                  (!N->is(Op::Load) || !N->Varying || Descends(N->From));
         });
}

} // namespace

Stage::Stage(Nest &N, const Footprint &Walks, Kernel &K, unsigned Lanes,
             StageInputs In)
    : N(N), Walks(Walks), K(K), In(std::move(In)),
      Builder(N.Root.getHeader()->getContext()),
      Code(K.G, Neon(Builder, Lanes), *this), Ops(Code.Ops),
      Mirrored(runsBackwards(K)), Memory(Ops, Mirrored) {
  Builder.SetCurrentDebugLocation(N.Location);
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
  Results.insert(Passed);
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
  if (W.Row && Scope == N.scopeOf(*W.Row)) {
    const auto [List, Place] = Walks.find(*W.Row);
    Value *Entry = cursor(List, Scope).Pointer;
    Value *Row = Builder.CreateAlignedLoad(
        Builder.getPtrTy(),
        Builder.CreatePtrAdd(Entry, Builder.getInt32(Place.Offset)),
        W.Row->getAlign());
    Pointer = Builder.CreatePtrAdd(Row, asInteger(Builder, Pointer));
  }
  return Levels.at(Scope).Pointers[&W] = Pointer;
}

Cursor Stage::cursor(const Walk &W, const Loop *Scope) {
  Value *Pointer = pointerInto(W, Scope);
  Builder.SetInsertPoint(blockOf(Scope));
  return {&W, Pointer, In.ValueOf(W.Step)};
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
    Scalar = asInteger(Builder, Fixed.Source);
  else if (Fixed.is(Op::Load))
    Scalar = Memory.loadScalar(Fixed, cursor(*Fixed.From, Fixed.Scope));
  else if (Fixed.is(Op::Wrap))
    Scalar = scalarOf(*Fixed[0], Fixed.Bits);
  else if (!Fixed.Scope && !Fixed.isConstant() && Bits <= WordBits &&
           followsFromCounters(Fixed, /*WithLoads=*/true))
    Scalar = wordOf(Builder, Fixed, [&](const Node &Load) {
      return Memory.loadScalar(Load, cursor(*Load.From, nullptr));
    });
  return Scalar ? Ops.extend(Scalar, Builder.getIntNTy(Bits), Fixed.Signed)
                : nullptr;
}

std::optional<Pack> Stage::supply(Node &Wanted, unsigned Bits) {
  if (Wanted.is(Op::LoopResult) && !Supplied.contains(&Wanted))
    emitInnerLoop(Wanted[0]->Scope);
  for (const Scan &Running : K.Scans) {
    if (&Wanted != Running.Self &&
        (&Wanted != Running.Next || Bits > Running.bits()))
      continue;
    emitScan(Running);
    return &Wanted == Running.Self ? Supplied[&Wanted] : Totals[Running.Self];
  }
  if (const auto Found = Supplied.find(&Wanted); Found != Supplied.end())
    return Found->second;
  // The core widens a byte as it loads it.
  const bool IsScalar =
      !Wanted.Scope || (!Wanted.Varying && Wanted.Bits == NarrowestLane &&
                        Bits == 2 * NarrowestLane);
  if (Value *Scalar = IsScalar ? scalarOf(Wanted, Bits) : nullptr)
    return Ops.splat(Scalar);

  switch (Wanted.Kind) {
  case Op::Load:
    if (std::optional<Pack> Loaded =
            Memory.load(Wanted, cursor(*Wanted.From, Wanted.Scope)))
      return Supplied[&Wanted] = *Loaded;
    fail(Reason::NoInstruction, "its elements are too few to fill a register");
    return Ops.splat(0, Bits);
  case Op::Lookup:
  case Op::Gather:
    if (Wanted.Bits >= Ops.narrowest() && !Wanted.Recurrent)
      return Wanted.is(Op::Lookup) ? lookUp(Wanted) : gather(Wanted);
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

void Stage::emitBody() {
  for (const auto &[Phi, Carry] : In.Carries)
    if (Carry->getType()->getScalarSizeInBits() < Ops.narrowest())
      return fail(Reason::NoInstruction,
                  "its elements are too few to fill a register");

  const auto IsShort = [&](unsigned Bits) {
    return Ops.Lanes * Bits < QuadBits;
  };
  if (any_of(K.Scans, [&](const Scan &S) { return IsShort(S.Type.Bits); }) ||
      any_of(K.Winners, [&](const Winner &W) { return IsShort(W.Bits); }) ||
      (K.hasMaskedStores() && Ops.narrowest() > NarrowestLane))
    return fail(Reason::NoInstruction,
                "its elements are too few to fill a register");

  openHistories();
  moveTo(&N.Root);
  forwardStore();
  if (!K.Recurrences.empty())
    emitRecurrences();
  for (const Scan &Running : K.Scans)
    emitScan(Running);
  for (const Winner &Best : K.Winners)
    emitWinner(Best);
  if (K.Doubt)
    emitDoubt();
  Value *Counts = K.Exit ? emitExit() : nullptr;
  for (const Reduction &Total : K.Reductions)
    emitReduction(Total);
  closeHistories();
  emitStores();
  close(&N.Root, In.Trips);
  if (Counts)
    Passed = countPassed(Counts);
  joinAccumulators();
}

} // namespace cortune::plan
