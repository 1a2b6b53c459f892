#include "plan/ir/Nest.h"

#include "analysis/Counts.h"
#include "analysis/Loops.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned AddressBits = 32;

/// The paths on which the condition numbered \p Index is true.
Paths pathsWith(unsigned Index) {
  Paths Result;
  for (unsigned Path = 0; Path < Result.size(); ++Path)
    Result[Path] = Path >> Index & 1;
  return Result;
}

bool dividesAtRunTime(const SCEV *S) {
  return SCEVExprContains(S, [](const SCEV *Part) {
    const auto *Division = dyn_cast<SCEVUDivExpr>(Part);
    return Division && !isa<SCEVConstant>(Division->getRHS());
  });
}

bool isUnlikely(const BranchInst &Branch, unsigned Side) {
  constexpr uint64_t LeastOdds = 1000;
  SmallVector<uint32_t, 2> Weights;
  return extractBranchWeights(Branch, Weights) &&
         Weights[Side] * LeastOdds <= Weights[1 - Side];
}

bool onlyComputes(const Instruction &I) {
  return !I.mayReadOrWriteMemory() && !I.mayHaveSideEffects();
}

} // namespace

PHINode *phiUpdatedBy(const Value *V, const Loop &L) {
  for (PHINode &Phi : L.getHeader()->phis())
    if (Phi.getIncomingValueForBlock(L.getLoopLatch()) == V)
      return &Phi;
  return nullptr;
}

void markAsPart(Instruction &BackEdge, const Nest &N) {
  constexpr unsigned LongRun = 2048;
  if (N.Root.isInnermost() && (N.MaxTrips == 0 || N.MaxTrips >= LongRun))
    annotate(BackEdge, PartMark);
}

bool Nest::isAvailable(const SCEV *S) const {
  return Evolution.isLoopInvariant(S, &Root) && !dividesAtRunTime(S) &&
         SCEVExpander(Evolution, "")
             .isSafeToExpandAt(S, Root.getLoopPreheader()->getTerminator());
}

const SCEV *Nest::withGuesses(const SCEV *S) const {
  ValueToSCEVMapTy Given;
  for (const auto &[Invariant, Guess] : Guesses)
    Given[Invariant] = Evolution.getConstant(Guess);
  return Given.empty() ? S
                       : SCEVParameterRewriter::rewrite(S, Evolution, Given);
}

const SCEV *Nest::evolutionOf(Value *V) const {
  return withGuesses(Evolution.getSCEV(V));
}

const SCEVAddRecExpr *Nest::recurrenceIf(Value *V, Predicates &Needed) {
  if (!Evolution.isSCEVable(V->getType()))
    return nullptr;
  const SCEV *Plain = evolutionOf(V);
  const auto *Recurrence =
      !leavesEarly()
          ? Evolution.convertSCEVToAddRecWithPredicates(Plain, &Root, Needed)
          : dyn_cast<SCEVAddRecExpr>(Plain);
  return Recurrence && Recurrence->isAffine() &&
                 Root.contains(Recurrence->getLoop())
             ? Recurrence
             : nullptr;
}

const SCEVAddRecExpr *Nest::recurrenceOf(Value *V) {
  Predicates Needed;
  const SCEVAddRecExpr *Recurrence = recurrenceIf(V, Needed);
  if (Recurrence)
    Assumed.insert_range(Needed);
  return Recurrence;
}

std::optional<Counter> Nest::counterOf(Value *V) {
  Predicates Needed;
  const SCEVAddRecExpr *Linear = recurrenceIf(V, Needed);
  if (!Linear || Linear->getLoop() != &Root ||
      !all_of(Needed,
              [&](const auto *Each) { return Assumed.contains(Each); }) ||
      !isAvailable(Linear->getStart()) || !isAvailable(Linear->getOperand(1)))
    return std::nullopt;
  return Counter{Linear->getStart(), Linear->getOperand(1)};
}

SmallVector<BasicBlock *, 2> Nest::onwardFrom(BasicBlock *Block) const {
  SmallSetVector<BasicBlock *, 2> Onward(from_range, successors(Block));
  if (const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
      Branch && Branch->isConditional() &&
      isa<ConstantInt>(Branch->getCondition()) && !Root.isLoopExiting(Block))
    return {Branch->getSuccessor(
        cast<ConstantInt>(Branch->getCondition())->isZero())};
  for (const Departure &Edge : Departures)
    if (Edge.From == Block)
      Onward.remove(Edge.To);
  return Onward.takeVector();
}

bool Nest::has(Departure::Kind How) const {
  return any_of(Departures,
                [&](const Departure &Edge) { return Edge.How == How; });
}

/// False unless \p Counted ends at its latch, after a known number of
/// iterations.
bool Nest::countTrips(const Loop &Counted) {
  if (Counted.getExitingBlock() != Counted.getLoopLatch() ||
      !Counted.getExitBlock() ||
      !isa<BranchInst>(Counted.getLoopLatch()->getTerminator()))
    return false;
  Predicates Needed;
  const SCEV *Count =
      Root.isInnermost()
          ? Evolution.getPredicatedBackedgeTakenCount(&Root, Needed)
          : Evolution.getBackedgeTakenCount(&Counted);
  if (isa<SCEVCouldNotCompute>(Count))
    return false;
  Count = withGuesses(Count);
  if (!isAvailable(Count))
    return false;
  Assumed.insert_range(Needed);
  Type *Word = Type::getIntNTy(Root.getHeader()->getContext(), AddressBits);
  const SCEV *Short = Evolution.getTruncateOrZeroExtend(Count, Word);
  if (Evolution.getUnsignedRangeMax(Count).getActiveBits() > AddressBits)
    Assumed.insert(Evolution.getEqualPredicate(
        Count, Evolution.getZeroExtendExpr(Short, Count->getType())));
  Repeats[&Counted] = Short;
  return true;
}

/// Bounds the iterations for which the parts of \p Condition keep it at the
/// value \p Stays. False if some part depends on data.
bool Nest::settle(Value *Condition, bool Stays) {
  using namespace PatternMatch;
  if (const auto *Fixed = dyn_cast<ConstantInt>(Condition))
    return Fixed->isOne() == Stays;
  if (Root.isLoopInvariant(Condition))
    return Preconditions.try_emplace(Condition, Stays).first->second == Stays;
  Value *A = nullptr;
  Value *B = nullptr;
  if (Condition->hasOneUse() &&
      (Stays ? match(Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
             : match(Condition, m_LogicalOr(m_Value(A), m_Value(B))))) {
    const bool First = settle(A, Stays);
    return settle(B, Stays) && First;
  }
  const auto Test = CounterTest::of(Condition, Stays, Root, Evolution);
  if (!Test || !Test->expires() || !isAvailable(Test->lifetime(Evolution)))
    return false;
  Bounds.insert(Test->lifetime(Evolution));
  Settled[Condition] = ConstantInt::getBool(Condition->getContext(), Stays);
  return true;
}

Verdict Nest::findExits() {
  SmallVector<Loop::Edge> Exits;
  Root.getExitEdges(Exits);
  for (const auto &[From, To] : Exits) {
    const auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    const bool IsCounted = isa<UnreachableInst>(To->getFirstNonPHIIt()) ||
                           (Branch && settle(Branch->getCondition(),
                                             Branch->getSuccessor(1) == To));
    if (Loops.getLoopFor(From) != &Root || (!IsCounted && !Root.isInnermost()))
      return refuse(Reason::EarlyExit,
                    "it has inner loops, and data decides when it ends");
    Departures.push_back(
        {From, To,
         IsCounted ? Departure::Kind::Counted : Departure::Kind::Searched});
  }
  if (Bounds.empty() && !has(Departure::Kind::Searched))
    return refuse(Reason::UnknownTrips,
                  "its trip count is not known when it starts");
  const SCEV *Least = Evolution.getMinusOne(
      Type::getIntNTy(Root.getHeader()->getContext(), AddressBits));
  for (const SCEV *Bound : Bounds)
    Least = Evolution.getUMinExpr(Least, Bound);
  Repeats[&Root] = Least;
  return std::nullopt;
}

/// `if (unlikely) x = call(x);`, as for the NaNs of a complex product.
void Nest::findDetours() {
  for (BasicBlock *From : Root.blocks()) {
    const auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    if (!Branch || Branch->isUnconditional() || Root.isLoopExiting(From))
      continue;
    const unsigned Side = isUnlikely(*Branch, 0) ? 0 : 1;
    BasicBlock *To = Branch->getSuccessor(Side);
    if (!isUnlikely(*Branch, Side) || !To->getSinglePredecessor())
      continue;
    SmallVector<BasicBlock *> Detour;
    Tree.getDescendants(To, Detour);
    const auto Rejoins = [&](const BasicBlock *Next) {
      return Next == Branch->getSuccessor(1 - Side) ||
             (Root.contains(Next) && is_contained(Detour, Next));
    };
    const auto IsHarmless = [&](BasicBlock *Block) {
      return all_of(*Block, onlyComputes) && all_of(successors(Block), Rejoins);
    };
    const auto Calls = [](const BasicBlock *Block) {
      return any_of(*Block, IsaPred<CallInst>);
    };
    if (all_of(Detour, IsHarmless) && any_of(Detour, Calls))
      Departures.push_back({From, To, Departure::Kind::Doubted});
  }
}

void Nest::assumeEntered(const Loop &Inner) {
  for (const auto *Above = Tree[Inner.getLoopPreheader()];
       Root.contains(Above->getBlock()); Above = Above->getIDom()) {
    const auto *Branch =
        dyn_cast<BranchInst>(Above->getBlock()->getTerminator());
    if (!Branch || !Branch->isConditional() ||
        !Root.isLoopInvariant(Branch->getCondition()))
      continue;
    for (const unsigned Side : {0, 1})
      if (Tree.dominates({Above->getBlock(), Branch->getSuccessor(Side)},
                         Inner.getHeader()))
        Preconditions.try_emplace(Branch->getCondition(), Side == 0);
  }
}

/// Lanes cannot make a load that an invariant keeps all iterations from, such
/// as that of the row above an image. So the vector loop is for where it is
/// made.
void Nest::assumeLoaded() {
  const auto MayFault = [&](const BasicBlock *Block) {
    return !Tree.dominates(Block, Root.getLoopLatch()) &&
           any_of(*Block, [](const Instruction &I) {
             return isa<LoadInst>(I) &&
                    !isa<AllocaInst, GlobalVariable>(
                        getUnderlyingObject(I.getOperand(0)));
           });
  };
  for (BasicBlock *Block : Root.blocks()) {
    const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional() ||
        isa<Constant>(Branch->getCondition()) ||
        !Root.isLoopInvariant(Branch->getCondition()))
      continue;
    BasicBlock *IfTrue = Branch->getSuccessor(0);
    BasicBlock *IfFalse = Branch->getSuccessor(1);
    const auto Weight = [&](BasicBlock *Way, BasicBlock *Other) {
      return MayFault(Way) ? 1 + int(is_contained(successors(Way), Other)) : 0;
    };
    if (Weight(IfTrue, IfFalse) != Weight(IfFalse, IfTrue))
      Preconditions.try_emplace(Branch->getCondition(),
                                Weight(IfTrue, IfFalse) >
                                    Weight(IfFalse, IfTrue));
  }
}

Verdict Nest::tracePaths() {
  // A switch is a chain of conditions, one for each successor but the last.
  DenseMap<Value *, Paths> WhereTrue;
  unsigned Conditions = 0;
  Reaching[Root.getHeader()].set();
  for (const auto &[Position, Block] : enumerate(Blocks)) {
    Instruction *End = Block->getTerminator();
    if (!isa<BranchInst, SwitchInst>(End))
      return refuse(Reason::Switch, "it contains a computed jump");
    Paths Here = Reaching[Block];
    const Loop *Scope = Loops.getLoopFor(Block);
    if (Scope->getHeader() == Block && !Here.all())
      return refuse(Reason::ControlFlow,
                    "an inner loop runs only in some iterations");
    if (Scope->getLoopLatch() == Block) {
      if (Scope != &Root)
        Reaching[Scope->getExitBlock()] = Here;
      continue;
    }
    const SmallVector<BasicBlock *, 2> Onward = onwardFrom(Block);
    if (Here.none() || Onward.empty())
      continue;
    for (const BasicBlock *Next : Onward)
      if (is_contained(ArrayRef(Blocks).take_front(Position + 1), Next))
        return refuse(Reason::ControlFlow, "it contains a backward jump");
    for (const BasicBlock *Next : drop_end(Onward)) {
      auto *Branch = dyn_cast<BranchInst>(End);
      Paths Taken;
      const auto *Fixed =
          Preconditions.find(Branch ? Branch->getCondition() : End);
      if (Fixed != Preconditions.end())
        Taken = Fixed->second ? ~Paths() : Paths();
      else if (Conditions == MaxConditions)
        return refuse(Reason::TooLarge,
                      "it has more than " + Twine(MaxConditions) + " branches");
      else if (Branch && WhereTrue.contains(Branch->getCondition()))
        Taken = WhereTrue[Branch->getCondition()];
      else
        Taken = WhereTrue[Branch ? Branch->getCondition() : End] =
            pathsWith(Conditions++);
      Reaching[Next] |= Here & Taken;
      Here &= ~Taken;
    }
    Reaching[Onward.back()] |= Here;
  }
  erase_if(Blocks,
           [&](const BasicBlock *Block) { return Reaching[Block].none(); });
  return std::nullopt;
}

Verdict Nest::analyse() {
  for (const Loop *Member : Root.getLoopsInPreorder()) {
    if (!Member->isLoopSimplifyForm())
      return refuse(Reason::ControlFlow, "it has several entries");
    if (Member != &Root)
      assumeEntered(*Member);
    if (countTrips(*Member))
      continue;
    if (Member != &Root)
      return refuse(Reason::ControlFlow,
                    "the trip count of an inner loop varies");
    if (Verdict Refused = findExits())
      return Refused;
  }
  if (Root.isInnermost() && !leavesEarly())
    findDetours();
  if ((Root.isInnermost() || getIntLoopAttribute(&Root, TrimmedMark) != 0) &&
      !leavesEarly())
    assumeLoaded();
  MaxTrips = Evolution.getSmallConstantMaxTripCount(&Root);
  LoopBlocksRPO Order(&Root);
  Order.perform(&Loops);
  Blocks.assign(Order.begin(), Order.end());
  return tracePaths();
}

} // namespace cortune::plan
