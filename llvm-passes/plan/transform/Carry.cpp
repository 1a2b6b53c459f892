// Carries in phis what a loop would load back from memory.

#include "plan/transform/Reshape.h"

#include "analysis/Loops.h"
#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// From four iterations on, lanes can load what was stored.
constexpr int64_t LongestDistance = 3;

bool alwaysRuns(const Instruction &I, const Nest &N) {
  return N.Tree.dominates(I.getParent(), N.Root.getLoopLatch());
}

/// Replaces \p Load by a phi that starts as a load from \p First.
PHINode *carried(LoadInst &Load, Value *First, Value *Next, const Loop &L) {
  Instruction *Start = Load.clone();
  Start->setOperand(0, First);
  Start->dropUBImplyingAttrsAndMetadata();
  Start->insertBefore(L.getLoopPreheader()->getTerminator()->getIterator());
  PHINode *Phi =
      PHINode::Create(Load.getType(), 2, "carried", L.getHeader()->begin());
  Phi->addIncoming(Start, L.getLoopPreheader());
  Phi->addIncoming(Next, L.getLoopLatch());
  return Phi;
}

/// The store whose value \p Load finds, and how many iterations before.
std::optional<std::pair<StoreInst *, int64_t>>
sourceOf(const Reference &Load, const Walk &W, const Nest &N) {
  const int64_t Stride = W.stride().value_or(0);
  const Reference *Nearest = nullptr;
  int64_t Distance = LongestDistance + 1;
  for (const Reference &Store : W.References) {
    if (!Store.Writes)
      continue;
    if (Store.Order < Load.Order && Store.overlaps(Load))
      return std::nullopt;
    // Of two stores in one iteration, the later one counts.
    if (const auto Apart = Store.iterationsUntil(Load, Stride);
        Apart && *Apart <= Distance)
      std::tie(Nearest, Distance) = std::pair(&Store, *Apart);
  }
  if (Distance > LongestDistance ||
      Nearest->Offset != Load.Offset + Distance * Stride ||
      getLoadStoreType(Nearest->Inst) != Load.Inst->getType() ||
      !alwaysRuns(*Nearest->Inst, N) || !alwaysRuns(*Load.Inst, N))
    return std::nullopt;
  return std::pair(cast<StoreInst>(Nearest->Inst), Distance);
}

/// `a[i] = a[i - 2] + ...`. The first values lie between what the first
/// iteration loads and what it stores.
bool carryStores(Nest &N, const Overlaps &Order, const Walk &W) {
  if (!W.writes() || !W.stride() ||
      any_of(Order.Suspects, [&](const Suspect &Pair) {
        return (Pair.Writer == &W && Pair.Other->writes()) || Pair.Other == &W;
      }))
    return false;
  SmallVector<std::pair<Instruction *, Value *>> Replaced;
  for (const Reference &Load : W.References) {
    const auto Source = Load.Writes ? std::nullopt : sourceOf(Load, W, N);
    if (!Source)
      continue;
    IRBuilder<> Builder(N.Root.getLoopPreheader()->getTerminator());
    Value *Start =
        SCEVExpander(N.Evolution, "carried")
            .expandCodeFor(W.Start, nullptr, Builder.GetInsertPoint());
    Value *Next = Source->first->getValueOperand();
    for (int64_t Ahead = Source->second; Ahead-- > 0;)
      Next =
          carried(cast<LoadInst>(*Load.Inst),
                  Builder.CreatePtrAdd(
                      Start, Builder.getInt32(Load.Offset +
                                              Ahead * W.stride().value_or(0))),
                  Next, N.Root);
    Replaced.emplace_back(Load.Inst, Next);
  }
  for (const auto &[Load, Phi] : Replaced) {
    Load->replaceAllUsesWith(Phi);
    Load->eraseFromParent();
  }
  return !Replaced.empty();
}

/// `if (a[i] > a[best]) best = i;` in a loop that stores nothing.
bool carryChosen(LoadInst &Load, Nest &N) {
  const Loop &L = N.Root;
  auto *Element = dyn_cast<GetElementPtrInst>(Load.getPointerOperand());
  if (!Load.isSimple() || Load.getParent() != L.getHeader() || !Element ||
      !L.contains(Element))
    return false;
  const auto Varies = [&](const Use &Operand) {
    return !L.isLoopInvariant(Operand);
  };
  const Use *Index = find_if(Element->operands(), Varies);
  auto *Best = count_if(Element->operands(), Varies) == 1
                   ? dyn_cast<PHINode>(Index->get())
                   : nullptr;
  auto *Next = Best && Best->getParent() == L.getHeader()
                   ? dyn_cast<SelectInst>(
                         Best->getIncomingValueForBlock(L.getLoopLatch()))
                   : nullptr;
  if (!Next || !L.contains(Next) ||
      (Next->getTrueValue() == Best) == (Next->getFalseValue() == Best))
    return false;
  const unsigned Kept = Next->getTrueValue() == Best ? 1 : 2;
  SmallVector<const SCEV *> Operands;
  for (Value *Operand : Element->operand_values())
    Operands.push_back(N.Evolution.getSCEV(
        Operand == Best ? Next->getOperand(3 - Kept) : Operand));
  const SCEV *Rival =
      N.Evolution.getGEPExpr(Operands[0], ArrayRef(Operands).drop_front(),
                             Element->getSourceElementType());
  for (Instruction &I : *L.getHeader()) {
    if (!isa<LoadInst>(I) || I.getType() != Load.getType() || I.isVolatile() ||
        I.isAtomic() || N.Evolution.getSCEV(I.getOperand(0)) != Rival ||
        !N.Tree.dominates(&I, Next))
      continue;
    Instruction *First = Element->clone();
    First->replaceUsesOfWith(
        Best, Best->getIncomingValueForBlock(L.getLoopPreheader()));
    First->insertBefore(L.getLoopPreheader()->getTerminator()->getIterator());
    auto *Chosen = SelectInst::Create(Next->getCondition(), &I, &I, "chosen",
                                      Next->getIterator());
    Chosen->setOperand(Kept, carried(Load, First, Chosen, L));
    Load.replaceAllUsesWith(Chosen->getOperand(Kept));
    Load.eraseFromParent();
    return true;
  }
  return false;
}

/// `if (n > 0) w = layer->weights;` before an inner loop. The first iteration
/// makes that load unless an invariant keeps all from it.
bool hoistGuarded(LoadInst &Load, Nest &N) {
  const Loop &L = N.Root;
  BasicBlock *Fork = Load.getParent()->getSinglePredecessor();
  auto *Guard = Fork ? dyn_cast<BranchInst>(Fork->getTerminator()) : nullptr;
  if (!Load.isSimple() || !L.hasLoopInvariantOperands(&Load) || !Guard ||
      Guard->isUnconditional() || !L.contains(Guard) ||
      !L.isLoopInvariant(Guard->getCondition()) || !alwaysRuns(*Guard, N))
    return false;
  // Scopes may hold within one iteration only.
  MemoryLocation Place = MemoryLocation::get(&Load);
  Place.AATags.Scope = Place.AATags.NoAlias = nullptr;
  for (BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (isModSet(N.Aliases.getModRefInfo(&I, Place)))
        return false;
  BasicBlock *Before = L.getLoopPreheader();
  IRBuilder<> Builder(Before->getTerminator());
  Value *Holds = Builder.CreateFreeze(Guard->getCondition());
  if (Guard->getSuccessor(1) == Load.getParent())
    Holds = Builder.CreateNot(Holds);
  DomTreeUpdater Updater(N.Tree, DomTreeUpdater::UpdateStrategy::Eager);
  Load.moveBefore(SplitBlockAndInsertIfThen(Holds, Before->getTerminator(),
                                            false, nullptr, &Updater, &N.Loops)
                      ->getIterator());
  Builder.SetInsertPoint(&L.getLoopPreheader()->front());
  PHINode *Loaded = Builder.CreatePHI(Load.getType(), 2);
  Load.replaceAllUsesWith(Loaded);
  Load.setAAMetadata(Place.AATags);
  Loaded->addIncoming(&Load, Load.getParent());
  Loaded->addIncoming(Constant::getNullValue(Load.getType()), Before);
  return true;
}

} // namespace

bool hoistGuardedLoads(Nest &N) {
  if (N.Root.isInnermost() ||
      N.Root.getExitingBlock() != N.Root.getLoopLatch() ||
      !alwaysGoesOn(N.Root, N.Loops, N.Evolution))
    return false;
  bool Changed = false;
  for (const Loop *Inner : N.Root)
    if (BasicBlock *Entry = Inner->getLoopPreheader())
      for (Instruction &I : make_early_inc_range(*Entry)) {
        if (isa<GetElementPtrInst>(I))
          N.Root.makeLoopInvariant(&I, Changed);
        Changed |= isa<LoadInst>(I) && hoistGuarded(cast<LoadInst>(I), N);
      }
  return Changed;
}

bool carryChosenLoads(Nest &N) {
  const auto IsQuiet = [](const BasicBlock *Block) {
    return none_of(*Block, std::mem_fn(&Instruction::mayHaveSideEffects));
  };
  bool Changed = false;
  if (N.Root.isInnermost() && all_of(N.Root.blocks(), IsQuiet))
    for (Instruction &I : make_early_inc_range(*N.Root.getHeader()))
      Changed |= isa<LoadInst>(I) && carryChosen(cast<LoadInst>(I), N);
  return Changed;
}

bool carryStoredLoads(Plan &P, const Overlaps &Order) {
  if (!P.loop().isInnermost() || P.Control.leavesEarly() ||
      !P.Control.Assumed.empty() || !P.Control.Preconditions.empty() ||
      Order.MaxLanes > LongestDistance)
    return false;
  return any_of(P.Memory.Walks, [&](const Walk &W) {
    return carryStores(P.Control, Order, W);
  });
}

} // namespace cortune::plan
