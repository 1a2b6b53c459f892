#include "plan/transform/Cells.h"

#include "analysis/Counts.h"
#include "plan/ir/Footprint.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MustExecute.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// The loads and stores of one fixed address.
struct Cell {
  bool isWritten() const {
    return any_of(Accesses, [](const Access &Made) { return Made.Writes; });
  }
  bool isRead() const {
    return any_of(Accesses, [](const Access &Made) { return !Made.Writes; });
  }
  SmallVector<Access, 2> Accesses;
};

/// An access as it was before promotion, for the test.
struct Touch {
  MemoryLocation Where;
  std::optional<Extent> Range;
  bool Writes;
  /// Memory holds a stale value while the loop runs.
  bool Delayed = false;
};

std::optional<Extent> rangeOf(const Access &Made, Loop &L,
                              const PassContext &Context) {
  const std::optional<Extent> Plain = Extent::of(Made, L, Context);
  return Plain ? Plain : Extent::ofRing(Made, L, Context);
}

/// The one value besides itself that \p Phi may take on in \p L, or null. Adds
/// to \p Merges the phis on the way.
Value *updateOf(PHINode &Phi, const Loop &L,
                SmallSetVector<PHINode *, 4> &Merges) {
  SmallSetVector<Value *, 2> Updates;
  const auto Follow = [&](Value *V) {
    auto *Merge = dyn_cast<PHINode>(V);
    if (Merge && L.contains(Merge) && Merge->getParent() != L.getHeader())
      Merges.insert(Merge);
    else if (V != &Phi)
      Updates.insert(V);
  };
  Follow(Phi.getIncomingValueForBlock(L.getLoopLatch()));
  for (size_t Next = 0; Next < Merges.size(); ++Next)
    for_each(Merges[Next]->incoming_values(), Follow);
  return Updates.size() == 1 ? Updates.front() : nullptr;
}

/// True for a load, or for what an outer loop carries of loads.
bool wasLoaded(Value *V) {
  SmallSetVector<Value *, 8> Sources;
  Sources.insert(V);
  for (size_t Next = 0; Next < Sources.size(); ++Next)
    if (auto *Phi = dyn_cast<PHINode>(Sources[Next]))
      Sources.insert_range(Phi->incoming_values());
  return all_of(Sources, IsaPred<LoadInst, FreezeInst, PHINode>);
}

class Promoter {
public:
  Promoter(Loop &L, bool TakesConditional, const PassContext &Context)
      : L(L), TakesConditional(TakesConditional), Context(Context),
        Entry(*L.getLoopPreheader()), Fork(*Entry.getSinglePredecessor()),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()) {
    Safety.computeLoopSafetyInfo(&L);
  }

  Promotion run();

private:
  bool alwaysRuns(const Access &Made) const {
    if (L.isInnermost())
      return Safety.isGuaranteedToExecute(*Made.Inst, &Tree, &L);
    // LLVM does not count on the inner loops to end, as they do.
    return Tree.dominates(Made.Inst->getParent(), L.getExitingBlock()) &&
           Tree.dominates(Made.Inst->getParent(), L.getLoopLatch());
  }
  void hoistInvariants();
  bool isSurelyThere(const Cell &Place) const;
  Value *touchedNeighbour(Value *Address) const;
  bool canPromote(const Cell &Place) const;
  Value *readAhead(const Cell &Place, Align Alignment);
  void storeOnlyIfStored(ArrayRef<BasicBlock *> Storing,
                         ArrayRef<Instruction *> Moved);
  bool followsStore(const Instruction &Load) const;
  void promote(const Cell &Place);
  bool promoteCells();
  bool findConflicts(SmallVectorImpl<std::pair<Extent, Extent>> &Pairs);

  Loop &L;
  const bool TakesConditional;
  const PassContext &Context;
  BasicBlock &Entry;
  /// Runs before the test, so it takes all that is hoisted.
  BasicBlock &Fork;
  ScalarEvolution &Evolution;
  DominatorTree &Tree;
  SimpleLoopSafetyInfo Safety;
  SmallVector<Touch> Cells;
  /// Stores to promoted cells that are still in the loop.
  SmallPtrSet<const Instruction *, 8> Kept;
  /// Hoisted values that the first iteration might not see if the test fails.
  SmallPtrSet<const Value *, 8> Guesses;
  bool MovedStores = false;
  Promotion Planned{&Fork};
};

void Promoter::hoistInvariants() {
  for (PHINode &Phi : make_early_inc_range(L.getHeader()->phis())) {
    Value *First = Phi.getIncomingValueForBlock(&Entry);
    SmallSetVector<PHINode *, 4> Merges;
    Value *Later = updateOf(Phi, L, Merges);
    if (!Guesses.contains(Later) || !wasLoaded(First) ||
        !Phi.getType()->isIntOrPtrTy())
      continue;
    Planned.Equal.emplace_back(First, Later);
    Merges.insert(&Phi);
    for (PHINode *Same : Merges) {
      Same->replaceAllUsesWith(First);
      Same->eraseFromParent();
    }
  }
  for (BasicBlock *Block : L.blocks()) {
    for (Instruction &I : make_early_inc_range(*Block)) {
      if (isa<PHINode>(I) || I.mayReadOrWriteMemory() ||
          !L.hasLoopInvariantOperands(&I) || !isSafeToSpeculativelyExecute(&I))
        continue;
      I.dropUBImplyingAttrsAndMetadata();
      I.moveBefore(Fork.getTerminator()->getIterator());
      I.updateLocationAfterHoist();
      if (any_of(I.operand_values(),
                 [&](const Value *V) { return Guesses.contains(V); }))
        Guesses.insert(&I);
    }
  }
}

bool Promoter::isSurelyThere(const Cell &Place) const {
  const Access &First = Place.Accesses.front();
  return any_of(Place.Accesses,
                [&](const Access &A) { return alwaysRuns(A); }) ||
         (Place.isRead() &&
          isSafeToLoadUnconditionally(
              First.pointer(), getLoadStoreType(First.Inst), First.alignment(),
              Fork.getDataLayout(), Fork.getTerminator()));
}

/// An address near \p Address that is accessed on the way to the loop, with no
/// call since.
Value *Promoter::touchedNeighbour(Value *Address) const {
  constexpr int64_t Near = 256;
  constexpr unsigned MostBlocks = 12;
  const Function &F = *Fork.getParent();
  const auto Earlier = [&](BasicBlock *Block) {
    const DomTreeNode *Above = Tree[Block]->getIDom();
    return Above && F.doesNotFreeMemory() && F.hasNoSync()
               ? Above->getBlock()
               : Block->getSinglePredecessor();
  };
  BasicBlock *Block = &Fork;
  for (unsigned Seen = 0; Block && Seen < MostBlocks;
       ++Seen, Block = Earlier(Block))
    for (Instruction &I : reverse(*Block)) {
      // After a release, another thread may free the object.
      if (I.isAtomic() || I.isVolatile() ||
          (isa<CallBase>(I) && I.mayWriteToMemory()))
        return nullptr;
      Value *Touched = getLoadStorePointerOperand(&I);
      if (!Touched)
        continue;
      if (const auto Distance =
              constantDistance(Evolution.getSCEV(Touched),
                               Evolution.getSCEV(Address), Evolution);
          Distance && std::abs(*Distance) < Near)
        return Touched;
    }
  return nullptr;
}

bool Promoter::canPromote(const Cell &Place) const {
  const Access &First = Place.Accesses.front();
  Type *Held = getLoadStoreType(First.Inst);
  if (Guesses.contains(First.pointer()) ||
      (!L.isInnermost() && Place.isWritten()) || !Held->isSingleValueType() ||
      any_of(Place.Accesses, [&](const Access &Made) {
        return getLoadStoreType(Made.Inst) != Held;
      }))
    return false;
  return isSurelyThere(Place) ||
         (TakesConditional &&
          (!Place.isRead() || touchedNeighbour(First.pointer())));
}

Value *Promoter::readAhead(const Cell &Place, Align Alignment) {
  const Access &First = Place.Accesses.front();
  Type *Held = getLoadStoreType(First.Inst);
  IRBuilder<> Builder(Fork.getTerminator());
  if (isSurelyThere(Place))
    return Builder.CreateAlignedLoad(Held, First.pointer(), Alignment);
  if (!Place.isRead())
    return Constant::getNullValue(Held);
  Type *Word = Builder.getInt32Ty();
  Value *Page = Builder.CreateAnd(
      Builder.CreatePtrToInt(touchedNeighbour(First.pointer()), Word),
      -SmallestPage);
  Value *Address =
      Builder.CreateFreeze(Builder.CreatePtrToInt(First.pointer(), Word));
  Value *InPage =
      Builder.CreateICmpULE(Builder.CreateSub(Address, Page),
                            Builder.getInt32(SmallestPage - First.Bytes));
  // The source may never use the address, so nothing is known of its alignment.
  InPage = Builder.CreateAnd(InPage, Builder.CreateIsNull(Builder.CreateAnd(
                                         Address, Alignment.value() - 1)));
  Planned.InPage.push_back(InPage);
  Value *Safe = Builder.CreateIntToPtr(
      Builder.CreateSelect(InPage, Address, Page), Builder.getPtrTy());
  return Builder.CreateFreeze(Builder.CreateAlignedLoad(Held, Safe, Alignment));
}

/// Makes the stores that have \p Moved to the exits depend on a pass through
/// one of the blocks \p Storing.
void Promoter::storeOnlyIfStored(ArrayRef<BasicBlock *> Storing,
                                 ArrayRef<Instruction *> Moved) {
  LLVMContext &Types = Fork.getContext();
  SSAUpdater Stored;
  Stored.Initialize(Type::getInt1Ty(Types), "stored");
  Stored.AddAvailableValue(&Entry, ConstantInt::getFalse(Types));
  for (BasicBlock *Block : Storing)
    Stored.AddAvailableValue(Block, ConstantInt::getTrue(Types));
  const SmallVector<Value *> Flags =
      map_to_vector(Moved, [&](Instruction *Store) {
        return Stored.GetValueInMiddleOfBlock(Store->getParent());
      });
  DomTreeUpdater Updater(Tree, DomTreeUpdater::UpdateStrategy::Eager);
  for (const auto [Store, Flag] : zip_equal(Moved, Flags))
    Store->moveBefore(SplitBlockAndInsertIfThen(Flag, Store, false, nullptr,
                                                &Updater,
                                                &Context.get<LoopAnalysis>())
                          ->getIterator());
}

bool Promoter::followsStore(const Instruction &Load) const {
  return Load.getParent() != L.getHeader() ||
         any_of(make_range(Load.getParent()->begin(), Load.getIterator()),
                [](const Instruction &I) { return I.mayWriteToMemory(); });
}

/// Replaces loads by the last value stored, and may move the stores out.
class CellRewriter : public LoadAndStorePromoter {
public:
  CellRewriter(ArrayRef<const Instruction *> Accesses, SSAUpdater &Values,
               ArrayRef<BasicBlock *> Exits, const StoreInst *Model)
      : LoadAndStorePromoter(Accesses, Values), Exits(Exits), Model(Model) {}

  bool shouldDelete(Instruction *I) const override {
    return Model || isa<LoadInst>(I);
  }

  void doExtraRewritesBeforeFinalDeletion() override {
    if (!Model)
      return;
    for (BasicBlock *Exit : Exits) {
      Instruction *Store = Model->clone();
      Store->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      Store->setOperand(0, SSA.GetValueInMiddleOfBlock(Exit));
      Store->insertBefore(Exit->getFirstInsertionPt());
      Moved.push_back(Store);
    }
  }

  SmallVector<Instruction *> Moved;

private:
  ArrayRef<BasicBlock *> Exits;
  /// The store to repeat at each exit, or null if the stores stay.
  const StoreInst *Model;
};

void Promoter::promote(const Cell &Place) {
  SmallVector<Instruction *> Accesses;
  SmallVector<BasicBlock *> Storing;
  StoreInst *Model = nullptr;
  bool IsCertain = false;
  const Access &First = Place.Accesses.front();
  Align Alignment = First.alignment();
  AAMDNodes Types = First.Inst->getAAMetadata();
  for (const Access &Made : Place.Accesses) {
    Accesses.push_back(Made.Inst);
    Alignment = std::min(Alignment, Made.alignment());
    Types = Types.merge(Made.Inst->getAAMetadata());
    if (!Made.Writes)
      continue;
    Storing.push_back(Made.Inst->getParent());
    IsCertain |= alwaysRuns(Made);
    if (alwaysRuns(Made) || (TakesConditional && !Model))
      Model = cast<StoreInst>(Made.Inst);
  }
  if (Model && !IsCertain) {
    Model->setAlignment(Alignment);
    Model->setAAMetadata(Types);
  }
  Cells.push_back(
      {MemoryLocation(First.pointer(), LocationSize::precise(First.Bytes),
                      Types),
       Extent{Evolution.getSCEV(First.pointer()), 0, First.Bytes, 0},
       Place.isWritten(), Model != nullptr});
  if (!Model)
    for (const Access &Made : Place.Accesses)
      if (Made.Writes)
        Kept.insert(Made.Inst);

  MovedStores |= Place.isWritten();
  const bool IsGuess = !isSurelyThere(Place);
  Value *Initial = readAhead(Place, Alignment);
  if (!isa<Constant>(Initial) &&
      (IsGuess || MovedStores ||
       any_of(Place.Accesses,
              [&](const Access &Made) { return followsStore(*Made.Inst); })))
    Guesses.insert(Initial);
  if (!Place.isWritten()) {
    for (Instruction *Load : Accesses) {
      Load->replaceAllUsesWith(Initial);
      Load->eraseFromParent();
    }
    return;
  }
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  SSAUpdater Values;
  CellRewriter Rewriter(
      SmallVector<const Instruction *>(Accesses.begin(), Accesses.end()),
      Values, Exits, Model);
  Values.AddAvailableValue(&Entry, Initial);
  Rewriter.run(Accesses);
  if (!IsCertain)
    storeOnlyIfStored(Storing, Rewriter.Moved);
}

/// Returns whether there were any. A promoted pointer can reveal more.
bool Promoter::promoteCells() {
  hoistInvariants();
  MapVector<Value *, Cell> Places;
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>()))
    if (isa<LoadInst, StoreInst>(Made.Inst) &&
        L.isLoopInvariant(Made.pointer()) && !Kept.contains(Made.Inst))
      Places[Made.pointer()].Accesses.push_back(Made);
  // Loads first, while the stores that they follow are still there to see.
  const size_t Before = Cells.size();
  for (const bool Written : {false, true})
    for (auto &[Address, Place] : Places)
      if (!Place.Accesses.empty() && Place.isWritten() == Written &&
          canPromote(Place)) {
        promote(Place);
        Place.Accesses.clear();
      }
  return Cells.size() > Before;
}

/// Lists the ranges that must be apart; false if one is unknown or overlaps.
bool Promoter::findConflicts(
    SmallVectorImpl<std::pair<Extent, Extent>> &Pairs) {
  SmallVector<Touch> Touches = Cells;
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>()))
    if (Made.Via != Access::Unit::Preload && !Kept.contains(Made.Inst))
      Touches.push_back(
          {locationOf(Made), rangeOf(Made, L, Context), Made.Writes});

  AAResults &Aliases = Context.get<AAManager>();
  for (const auto [Index, Place] : enumerate(Cells)) {
    for (const Touch &Other : drop_begin(Touches, Index + 1)) {
      const bool Matters =
          Other.Writes || Place.Delayed ||
          (Place.Writes && &Other < &Touches[0] + Cells.size());
      if (!Matters || Aliases.isNoAlias(Place.Where, Other.Where))
        continue;
      if (!Other.Range)
        return false;
      const auto Distance =
          constantDistance(Place.Range->Base, Other.Range->Base, Evolution);
      if (Distance && !Other.Range->moves()) {
        if (*Distance + Other.Range->Low < Place.Range->High &&
            *Distance + Other.Range->High > 0)
          return false;
        continue;
      }
      const auto Absorbs = [&](std::pair<Extent, Extent> &Pair) {
        return !Distance &&
               absorb(Pair, {*Place.Range, *Other.Range}, Evolution);
      };
      if (none_of(Pairs, Absorbs))
        Pairs.emplace_back(*Place.Range, *Other.Range);
    }
  }
  return true;
}

Promotion Promoter::run() {
  while (promoteCells())
    ;
  Evolution.forgetTopmostLoop(&L);
  Evolution.forgetBlockAndLoopDispositions();
  canonicalize(L, Context);

  Planned.Repeats = mostRepeatsOf(L, Evolution);
  const bool HasCount = isCheapBefore(Planned.Repeats, L, Context) &&
                        Planned.Repeats->getType()->isIntegerTy(32);
  const auto Moves = [](const auto &Pair) {
    return Pair.second.moves() && !Pair.second.MostSteps;
  };
  if (Cells.empty())
    Planned.Obstacle =
        refuse(Reason::Obstacle, "its state is not certain to be read");
  else if (!findConflicts(Planned.Apart) ||
           (!HasCount && any_of(Planned.Apart, Moves)))
    Planned.Obstacle =
        refuse(Reason::Overlap,
               "an access that may touch its state has no known range");
  return Planned;
}

} // namespace

MemoryLocation locationOf(const Access &Made) {
  return MemoryLocation::getBeforeOrAfter(Made.pointer(),
                                          Made.Inst->getAAMetadata());
}

bool reloadsItsLimit(const Loop &L) {
  const ICmpInst *Test = L.getLatchCmpInst();
  return Test && any_of(L.getHeader()->phis(), [&](PHINode &Phi) {
           SmallSetVector<PHINode *, 4> Merges;
           const auto *Load =
               dyn_cast_or_null<LoadInst>(updateOf(Phi, L, Merges));
           return Load && L.isLoopInvariant(Load->getPointerOperand()) &&
                  is_contained(Test->operand_values(),
                               Phi.getIncomingValueForBlock(L.getLoopLatch()));
         });
}

Promotion promoteCells(Loop &Copy, bool TakesConditional,
                       const PassContext &Context) {
  return Promoter(Copy, TakesConditional, Context).run();
}

} // namespace cortune::plan
