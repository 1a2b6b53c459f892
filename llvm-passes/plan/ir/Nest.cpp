#include "plan/ir/Nest.h"

#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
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

} // namespace

PHINode *phiUpdatedBy(const Value *V, const Loop &L) {
  for (PHINode &Phi : L.getHeader()->phis())
    if (Phi.getIncomingValueForBlock(L.getLoopLatch()) == V)
      return &Phi;
  return nullptr;
}

bool Nest::isAvailable(const SCEV *S) const {
  return Evolution.isLoopInvariant(S, &Root) && !dividesAtRunTime(S) &&
         SCEVExpander(Evolution, "")
             .isSafeToExpandAt(S, Root.getLoopPreheader()->getTerminator());
}

const SCEVAddRecExpr *Nest::recurrenceIf(Value *V, Predicates &Needed) {
  if (!Evolution.isSCEVable(V->getType()))
    return nullptr;
  const SCEV *Plain = Evolution.getSCEV(V);
  const auto *Recurrence =
      Root.isInnermost()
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

Verdict Nest::countTrips(const Loop &Counted) {
  if (Counted.getExitingBlock() != Counted.getLoopLatch() ||
      !Counted.getExitBlock())
    return refuse(Reason::EarlyExit,
                  "it can be left in the middle of an iteration");
  Predicates Needed;
  const SCEV *Count =
      Root.isInnermost()
          ? Evolution.getPredicatedBackedgeTakenCount(&Root, Needed)
          : Evolution.getBackedgeTakenCount(&Counted);
  Assumed.insert_range(Needed);
  if (isa<SCEVCouldNotCompute>(Count) || !isAvailable(Count))
    return &Counted == &Root
               ? refuse(Reason::UnknownTrips,
                        "its trip count is not known when it starts")
               : refuse(Reason::ControlFlow,
                        "the trip count of an inner loop varies");
  Type *Word = Type::getIntNTy(Root.getHeader()->getContext(), AddressBits);
  const SCEV *Short = Evolution.getTruncateOrZeroExtend(Count, Word);
  if (Evolution.getUnsignedRangeMax(Count).getActiveBits() > AddressBits)
    Assumed.insert(Evolution.getEqualPredicate(
        Count, Evolution.getZeroExtendExpr(Short, Count->getType())));
  Repeats[&Counted] = Short;
  return std::nullopt;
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

Verdict Nest::tracePaths() {
  MapVector<Value *, Paths> WhereTrue;
  Reaching[Root.getHeader()].set();
  for (const auto &[Position, Block] : enumerate(Blocks)) {
    const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch)
      return refuse(Reason::Switch,
                    "it contains a switch or another multi-way jump");
    const Paths Here = Reaching[Block];
    const Loop *Scope = Loops.getLoopFor(Block);
    if (Scope->getHeader() == Block && !Here.all())
      return refuse(Reason::ControlFlow,
                    "an inner loop runs only in some iterations");
    if (Scope->getLoopLatch() == Block) {
      Reaching[Scope->getExitBlock()] = Here;
      continue;
    }
    for (const BasicBlock *Next : successors(Block))
      if (is_contained(ArrayRef(Blocks).take_front(Position + 1), Next))
        return refuse(Reason::ControlFlow, "it contains a backward jump");
    if (Branch->isUnconditional()) {
      Reaching[Branch->getSuccessor(0)] |= Here;
      continue;
    }
    Paths Taken;
    const auto *Fixed = Preconditions.find(Branch->getCondition());
    if (Fixed != Preconditions.end())
      Taken = Fixed->second ? ~Paths() : Paths();
    else if (WhereTrue.size() == MaxConditions)
      return refuse(Reason::TooLarge,
                    "it has more than " + Twine(MaxConditions) + " branches");
    else
      Taken =
          WhereTrue
              .try_emplace(Branch->getCondition(), pathsWith(WhereTrue.size()))
              .first->second;
    Reaching[Branch->getSuccessor(0)] |= Here & Taken;
    Reaching[Branch->getSuccessor(1)] |= Here & ~Taken;
  }
  return std::nullopt;
}

Verdict Nest::analyse() {
  for (const Loop *Member : Root.getLoopsInPreorder()) {
    if (!Member->isLoopSimplifyForm())
      return refuse(Reason::ControlFlow, "it has several entries");
    if (Verdict Refused = countTrips(*Member))
      return Refused;
    if (Member != &Root)
      assumeEntered(*Member);
  }
  MaxTrips = Evolution.getSmallConstantMaxTripCount(&Root);
  LoopBlocksRPO Order(&Root);
  Order.perform(&Loops);
  Blocks.assign(Order.begin(), Order.end());
  return tracePaths();
}

} // namespace cortune::plan
