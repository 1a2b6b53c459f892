#include "plan/build/Translator.h"

#include "analysis/Library.h"
#include "plan/ir/Blame.h"
#include "plan/ir/graph/Spellings.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace cortune::plan {
namespace {

bool isNumber(const Type *T) {
  return T->isFloatTy() || T->isPointerTy() ||
         (T->isIntegerTy() && T->getIntegerBitWidth() <= WidestLane);
}

/// Casts and complements of an invariant show how two weights are related.
bool isWorthOpening(Value *V) {
  using namespace PatternMatch;
  return match(V, m_CombineOr(m_ZExtOrSExt(m_Value()),
                              m_CombineOr(m_Sub(m_ConstantInt(), m_Value()),
                                          m_Xor(m_Value(), m_ConstantInt()))));
}

/// \p Value, or if it fits no type of \p Bits bits, a congruent node that does.
Node *confined(Graph &G, Node *Value, unsigned Bits) {
  return Value->fits({Bits, true}) ? Value : G.wrap(Value, {Bits, false});
}

} // namespace

Node *Translator::fail(Reason Why, const Twine &Text) {
  if (!Failure)
    Failure = refuse(Why, Text + at(G.Location));
  return G.constant(0);
}

Node *Translator::number(Value *V, bool Signed) {
  if (!isNumber(V->getType()))
    return translate(V);
  return G.wrap(translate(V), {bitsOf(V), Signed});
}

Node *Translator::translate(Value *V) {
  if (Node *Known = Translated.lookup(V))
    return Known;
  if (V->getType()->isDoubleTy())
    return fail(
        Reason::DoublePrecision,
        "NEON has no double precision; use float, and constants such as 0.5f");
  if (!isNumber(V->getType()))
    return fail(Reason::NoInstruction,
                "it computes with vectors or very wide values");
  auto *I = dyn_cast<Instruction>(V);
  Node *Result = nullptr;
  if (Value *Outcome = N.Settled.lookup(V)) {
    Result = invariant(Outcome);
  } else if (!I || !N.Root.contains(I)) {
    Result = invariant(V);
  } else {
    const SaveAndRestore Place(G.Location, I->getDebugLoc());
    if (auto *Phi = dyn_cast<PHINode>(I))
      Result = phi(*Phi);
    else if (isa<GetElementPtrInst>(I) && N.counterOf(I))
      Result = leaf(Op::Induction, I, nullptr);
    else
      Result = isa<LoadInst>(I) ? load(*I) : operation(*I);
    Result = respell(G, Result, bitsOf(V));
    notePromise(*I, *Result);
  }
  return Translated[V] = Result;
}

void Translator::notePromise(const Instruction &I, Node &Result) const {
  if (bitsOf(&I) < WordBits || !(Result.is(Op::Add) || Result.is(Op::Sub)))
    return;
  const auto Has = [&](unsigned First) {
    return Translated.lookup(I.getOperand(0)) == Result[First] &&
           Translated.lookup(I.getOperand(1)) == Result[1 - First];
  };
  const bool Promises =
      bitsOf(&I) == WordBits &&
      I.getOpcode() ==
          (Result.is(Op::Add) ? Instruction::Add : Instruction::Sub) &&
      I.hasNoSignedWrap() && (Has(0) || (Result.is(Op::Add) && Has(1)));
  Result.NeverOverflows = Promises && Result.NeverOverflows != false;
}

/// A node for \p V as a whole, with what scalar evolution knows of its range.
Node *Translator::leaf(Op Kind, Value *V, const SCEV *Facts) {
  Node Draft{
      .Kind = Kind, .Bits = bitsOf(V), .Signed = bitsOf(V) == 1, .Source = V};
  Draft.Range = Interval::of({Draft.Bits, Draft.Signed});
  if (Facts && Draft.Bits > 1) {
    ScalarEvolution &SE = N.Evolution;
    const Interval AsSigned{SE.getSignedRangeMin(Facts).getSExtValue(),
                            SE.getSignedRangeMax(Facts).getSExtValue()};
    Draft.Range = {SE.getUnsignedRangeMin(Facts).getZExtValue(),
                   SE.getUnsignedRangeMax(Facts).getZExtValue()};
    if (AsSigned.Hi - AsSigned.Lo < Draft.Range.Hi - Draft.Range.Lo) {
      Draft.Range = AsSigned;
      Draft.Signed = true;
    }
  }
  if (Kind != Op::Invariant) {
    Draft.Scope = N.scopeOf(*cast<Instruction>(V));
    Draft.Varying = true;
    Draft.Recurrent = Kind == Op::Phi && Draft.Scope == &N.Root;
  }
  return G.make(std::move(Draft));
}

Node *Translator::invariant(Value *V) {
  if (const auto *Integer = dyn_cast<ConstantInt>(V))
    return G.constant(Integer->getSExtValue());
  if (const auto *Float = dyn_cast<ConstantFP>(V))
    return G.constant(Float->getValue().bitcastToAPInt().getZExtValue());
  if (isa<UndefValue, ConstantPointerNull>(V))
    return G.constant(0);
  if (const auto *Fixed = N.Preconditions.find(V);
      Fixed != N.Preconditions.end())
    return G.constant(Fixed->second ? -1 : 0);
  if (!V->getType()->isIntegerTy())
    return leaf(Op::Invariant, V, nullptr);

  if (const auto *Guessed = dyn_cast<SCEVConstant>(N.evolutionOf(V));
      Guessed && !N.Guesses.empty())
    return G.constant(Guessed->getAPInt().getSExtValue());
  Node *Whole =
      leaf(Op::Invariant, V,
           N.Evolution.applyLoopGuards(N.Evolution.getSCEV(V), &N.Root));
  if (!isWorthOpening(V) || !isa<Instruction>(V) ||
      !isNumber(cast<Instruction>(V)->getOperand(0)->getType()))
    return Whole;
  Node *Opened = operation(*cast<Instruction>(V));
  Opened = G.wrap(Opened, {bitsOf(V), Whole->Range.isSigned()});
  return Opened->Range.within(Whole->Range) ? Opened : Whole;
}

/// True where \p From, if it is reached, goes on to \p To.
Node *Translator::branches(BasicBlock *From, BasicBlock *To) {
  if (const auto *Branch = dyn_cast<BranchInst>(From->getTerminator())) {
    Node *Taken = mask(Branch->getCondition());
    return Branch->getSuccessor(0) == To ? Taken : G.bitNot(Taken);
  }
  auto *Switch = cast<SwitchInst>(From->getTerminator());
  const bool IsDefault = Switch->getDefaultDest() == To;
  SmallVector<Wide> Cases;
  for (const auto &Case : Switch->cases())
    if ((Case.getCaseSuccessor() == To) != IsDefault)
      Cases.push_back(Case.getCaseValue()->getValue().getLimitedValue());
  sort(Cases);
  Node *Listed = isAmong(G, number(Switch->getCondition(), false), Cases);
  return IsDefault ? G.bitNot(Listed) : Listed;
}

Node *Translator::maskOf(BasicBlock *From, BasicBlock *To) {
  const SmallVector<BasicBlock *, 2> Onward = N.onwardFrom(From);
  if (!is_contained(Onward, To) || N.Reaching.lookup(From).none())
    return G.constant(0);
  return Onward.size() == 1 ? maskOf(From)
                            : G.bitAnd(maskOf(From), branches(From, To));
}

Node *Translator::maskOf(BasicBlock *Block) {
  const Paths Here = N.Reaching.lookup(Block);
  if (Here.all() || Here.none())
    return G.constant(Here.all() ? -1 : 0);
  if (Node *Known = Masks.lookup(Block))
    return Known;
  BasicBlock *Above = N.Tree[Block]->getIDom()->getBlock();
  if (N.Reaching.lookup(Above) == Here)
    return maskOf(Above);
  Node *Mask = G.constant(0);
  for (BasicBlock *From : predecessors(Block))
    Mask = G.bitOr(Mask, maskOf(From, Block));
  return Masks[Block] = Mask;
}

/// \p Value as it is once control is back in the loop \p To.
Node *Translator::leaving(Node *Value, unsigned Bits, const Loop *To) {
  while (Value->Scope && !Value->Scope->contains(To)) {
    const Loop *Inner = Value->Scope;
    Value = confined(G, Value, Bits);
    if (Value->Scope != Inner)
      continue;
    Value = G.make({.Kind = Op::LoopResult,
                    .Operands = {Value},
                    .Bits = Bits,
                    .Range = Value->Range,
                    .Scope = Inner->getParentLoop()});
    K.InnerLoops[Inner].Results.insert(Value);
  }
  return Value;
}

Node *Translator::headerPhi(PHINode &Phi) {
  const Loop *Scope = N.scopeOf(Phi);
  if (Scope == &N.Root && N.counterOf(&Phi))
    return leaf(Op::Induction, &Phi, N.Evolution.getSCEV(&Phi));

  const bool Counts = Scope != &N.Root && N.recurrenceOf(&Phi);
  Node *Self = Translated[&Phi] =
      leaf(Op::Phi, &Phi, Counts ? N.Evolution.getSCEV(&Phi) : nullptr);
  if (Self->isConstant())
    return Self;
  // The start may be the phi of a loop around, which asks for the last sum.
  Node *Next =
      K.Way.MultipliesOut && Scope != &N.Root ? multipliedOut(Phi) : nullptr;
  Node *Start =
      translate(Phi.getIncomingValueForBlock(Scope->getLoopPreheader()));
  if (!Next)
    Next = translate(Phi.getIncomingValueForBlock(Scope->getLoopLatch()));
  Carried Found{&Phi, Self, Start, Next};
  if (Scope != &N.Root) {
    if (Start->Recurrent || Next->Recurrent)
      return fail(Reason::ControlFlow,
                  "an inner loop works on a value carried by the outer one");
    K.InnerLoops[Scope].Phis.push_back(Found);
    return Self;
  }
  if (Next->Recurrent) {
    K.Recurrences.push_back(Found);
    return Self;
  }

  const IntType Common{Found.bits(), Next->Range.isSigned()};
  Found.Start = G.wrap(Start, Common);
  Found.Next = G.wrap(Next, Common);
  Found.Self = G.make({.Kind = Op::Previous,
                       .Operands = {Found.Next, Found.Start},
                       .Source = &Phi,
                       .Range = Found.Next->Range.join(Found.Start->Range),
                       .Scope = &N.Root,
                       .Varying = true});
  K.Histories.push_back(Found);
  return Found.Self;
}

Node *Translator::phi(PHINode &Phi) {
  BasicBlock *Block = Phi.getParent();
  if (N.Loops.isLoopHeader(Block))
    return headerPhi(Phi);
  if (Phi.getNumIncomingValues() == 1) {
    Node *Last = translate(Phi.getIncomingValue(0));
    Node *Total = expandedTotal(Phi);
    return Total ? Total : leaving(Last, bitsOf(&Phi), N.scopeOf(Phi));
  }

  // Follows the branches from the block where the paths part, so that the
  // selects nest as the source's conditions do.
  DenseMap<BasicBlock *, Node *> ValueVia;
  BasicBlock *Fork = N.Tree[Block]->getIDom()->getBlock();
  for (BasicBlock *From : reverse(N.Blocks)) {
    const auto Via = [&](BasicBlock *To) {
      return To == Block ? translate(Phi.getIncomingValueForBlock(From))
                         : ValueVia.lookup(To);
    };
    Node *Value = nullptr;
    const SmallVector<BasicBlock *, 2> Onward = N.onwardFrom(From);
    for (BasicBlock *To : reverse(Onward)) {
      Node *Other = Via(To);
      if (Value && Other && Other != Value)
        Other = respell(G, G.select(branches(From, To), Other, Value),
                        bitsOf(&Phi));
      Value = Other ? Other : Value;
    }
    if (From == Fork && Value)
      return Value;
    if (From != Block)
      ValueVia[From] = Value;
  }
  return G.constant(0); // The block is never reached.
}

Node *Translator::initialContents(const Walk &W, const Reference &Place) {
  const unsigned Bits = Place.Bytes * 8;
  const bool Splits = K.Way.FieldBits != 0 && !W.Step->isZero() &&
                      !getLoadStoreType(Place.Inst)->isFloatTy();
  const unsigned FieldBits = Splits ? std::min(Bits, K.Way.FieldBits) : Bits;
  const Loop *Scope = W.Step->isZero() ? nullptr : &N.Root;
  if (!W.InnerSteps.empty())
    Scope = W.InnerSteps.front().In;
  Node *Whole = G.constant(0);
  for (unsigned Shift = 0; Shift < Bits; Shift += FieldBits) {
    Node *Field = G.make({.Kind = Op::Load,
                          .Bits = FieldBits,
                          .From = &W,
                          .Offset = Place.Offset + Shift / 8,
                          .Range = Interval::of({FieldBits, false}),
                          .Scope = Scope,
                          .Varying = !W.Step->isZero()});
    Whole = G.add(Whole, G.shl(Field, Shift));
  }
  return Whole;
}

/// What \p Place holds after the stores that come before position \p Before.
Node *Translator::contents(const Walk &W, const Reference &Place,
                           unsigned Before, bool OnlyIfStored) {
  SmallVector<StoreInst *, 4> LatestFirst;
  Paths Written;
  for (const Reference &Made : reverse(W.References)) {
    if (Made.Writes && Made.Order < Before && Made.coincides(Place) &&
        !Written.all()) {
      LatestFirst.push_back(cast<StoreInst>(Made.Inst));
      Written |= N.Reaching.lookup(Made.Inst->getParent());
    }
  }
  const unsigned Bits = Place.Bytes * 8;
  Node *Value =
      Written.all() || OnlyIfStored ? nullptr : initialContents(W, Place);
  for (StoreInst *Made : reverse(LatestFirst)) {
    Node *Stored = translate(Made->getValueOperand());
    if (Value)
      Stored = G.select(maskOf(Made->getParent()), Stored, Value);
    Value = leaving(respell(G, Stored, Bits), Bits, &N.Root);
  }
  return Value;
}

Node *Translator::load(Instruction &I) {
  if (const auto Entry = Memory.Tables.find(&I); Entry != Memory.Tables.end())
    return tableLoad(I, Entry->second);
  const auto [W, Place] = Memory.find(I);
  return contents(W, Place, Place.Order);
}

void Translator::addStores(const Walk &W) {
  const size_t First = K.Stores.size();
  for (const auto &[Index, Made] : enumerate(W.References)) {
    const auto Replaces = [&Made = Made](const Reference &Later) {
      return Later.Writes && Later.coincides(Made);
    };
    if (!Made.Writes || Made.IsDead ||
        any_of(drop_begin(W.References, Index + 1), Replaces))
      continue;
    const SaveAndRestore Place(G.Location, Made.Inst->getDebugLoc());
    Node *Value = contents(W, Made, Made.Order + 1, Made.IsMasked);
    const unsigned Bits = Made.Bytes * 8;
    if (Made.IsMasked) {
      Node *Mask = G.constant(0);
      for (const Reference &Each : W.References)
        if (Replaces(Each))
          Mask = G.bitOr(Mask, maskOf(Each.Inst->getParent()));
      K.Stores.push_back({&W, Made.Offset, Bits, Value, G.Location, Mask});
      continue;
    }
    const bool Splits =
        K.Way.FieldBits != 0 && !Value->is(Op::Phi) &&
        !Value->isFloatOperation() &&
        (Value->unwrapped(Bits)->isBitwise() || W.References.size() > 1);
    const unsigned FieldBits = Splits ? std::min(Bits, K.Way.FieldBits) : Bits;
    for (unsigned Shift = 0; Shift < Bits; Shift += FieldBits) {
      Node *Field = G.withoutFieldsOutside(G.shr(Value->unwrapped(Bits), Shift),
                                           lowMask(FieldBits));
      K.Stores.push_back(
          {&W, Made.Offset + Shift / 8, FieldBits, Field, G.Location});
    }
  }
  std::sort(K.Stores.begin() + First, K.Stores.end(),
            [](const Store &A, const Store &B) { return A.Offset < B.Offset; });
}

/// True at least where the result of \p I matters, as `d != 0` is for the
/// quotient in `d != 0 ? n / d : 0`.
Node *Translator::relevanceOf(Instruction &I) {
  Node *Mask = maskOf(I.getParent());
  if (I.mayHaveSideEffects())
    return Mask;
  for (Instruction *Link = &I; Link->hasOneUse();) {
    const Use &Only = *Link->use_begin();
    Link = cast<Instruction>(Only.getUser());
    if (isa<PHINode>(Link) || Link->getParent() != I.getParent())
      break;
    if (isa<SelectInst>(Link) && Only.getOperandNo() != 0) {
      Node *Chosen = mask(Link->getOperand(0));
      return G.bitAnd(Mask,
                      Only.getOperandNo() == 1 ? Chosen : G.bitNot(Chosen));
    }
  }
  return Mask;
}

/// Null if there are none.
Node *Translator::allDoubts() {
  Node *Any = G.constant(0);
  for (const auto &[From, To, How] : N.Departures)
    if (How == Departure::Kind::Doubted && N.Reaching.lookup(From).any())
      Any = G.bitOr(Any, G.bitAnd(maskOf(From), branches(From, To)));
  // Translating a mask may add to the list.
  while (!Doubts.empty()) {
    const auto [I, Doubt] = Doubts.pop_back_val();
    Any = G.bitOr(Any, G.bitAnd(relevanceOf(*I), Doubt));
    if (N.scopeOf(*I) != &N.Root)
      fail(Reason::ControlFlow, "an inner loop needs a check of its own");
  }
  return Any->equals(0) ? nullptr : Any;
}

Verdict Translator::run() {
  // Phis come first, so that none is met halfway through its own update.
  for (PHINode &Phi : N.Root.getHeader()->phis())
    if (!N.counterOf(&Phi))
      translate(&Phi);
  for (const Walk &W : Memory.Walks)
    addStores(W);
  // The scalar code sets errno, whether or not the root is used.
  for (BasicBlock *Block : N.Blocks)
    for (Instruction &I : *Block)
      if (mathsFunctionOf(I) == Intrinsic::sqrt)
        translate(&I);
  K.Doubt = allDoubts();
  return Failure;
}

Verdict Translator::runSearch() {
  K.Exit = G.constant(0);
  for (const auto &[From, To, How] : N.Departures)
    if (How == Departure::Kind::Searched)
      K.Exit = G.bitOr(K.Exit, G.bitAnd(maskOf(From), branches(From, To)));
  if (Node *Doubt = allDoubts())
    K.Exit = G.bitOr(K.Exit, Doubt);
  return Failure;
}

} // namespace cortune::plan
