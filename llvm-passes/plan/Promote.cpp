// cortune-promote: keeps a loop's state in registers behind an alias check.
//
//   for (int i = 0; i < s->count; i++)
//     s->out[i] = in[i] * s->gain;
//
// A byte store may change any field, so all three are read again in every
// iteration, and the loop has no trip count that a vectoriser could use.
//
// The pass copies the loop and treats the copy as if nothing else touched these
// cells. The addresses of the other accesses then have known ranges, and the
// copy runs if a test finds those clear of the cells. That is not circular: the
// first access to break the assumption would itself lie within its range.
//
// A cell that only some iterations touch is read ahead if it shares its page
// with a field that has been touched, and is stored after the loop only if the
// loop has stored to it.

#include "analysis/Counts.h"
#include "analysis/Extent.h"
#include "analysis/Loops.h"
#include "plan/Vectorize.h"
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
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxTests{"max-tests", 4, 1, 32,
                             "Most pairs of address ranges to test; three "
                             "times as many for a very small major loop"};
constexpr Parameter MaxSize{"max-size", 250, 1, 2000,
                            "Instructions in the largest loop to copy"};

/// Fewer iterations do not win back the test.
constexpr unsigned MinTrips = 8;
/// State under conditions costs little, unless it is what stands between a
/// small loop and vectors.
constexpr unsigned SmallLoop = 56;
/// A loop of more instructions than this must become so much faster by itself.
constexpr unsigned LargeLoop = 100;
constexpr double WorthCopying = 1.1;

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

MemoryLocation locationOf(const Access &Made) {
  return MemoryLocation::getBeforeOrAfter(Made.pointer(),
                                          Made.Inst->getAAMetadata());
}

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

/// True if the limit of \p L is a field, loaded anew after a conditional store.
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

/// True for a load, or for what an outer loop carries of loads.
bool wasLoaded(Value *V) {
  SmallSetVector<Value *, 8> Sources;
  Sources.insert(V);
  for (size_t Next = 0; Next < Sources.size(); ++Next)
    if (auto *Phi = dyn_cast<PHINode>(Sources[Next]))
      Sources.insert_range(Phi->incoming_values());
  return all_of(Sources, IsaPred<LoadInst, FreezeInst, PHINode>);
}

size_t mostTestsFor(const Loop &L, const PassContext &Context) {
  constexpr size_t BoundToVectors = 3;
  return Context[MaxTests] * (isMajor(L) && sizeOf(L, Context) <= SmallLoop / 2
                                  ? BoundToVectors
                                  : 1);
}

/// Rewrites the copy of a loop, and builds the test under which that is right.
class Promoter {
public:
  Promoter(Loop &L, bool TakesConditional, const PassContext &Context)
      : L(L), TakesConditional(TakesConditional), Context(Context),
        Entry(*L.getLoopPreheader()), Fork(*Entry.getSinglePredecessor()),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()) {
    Safety.computeLoopSafetyInfo(&L);
  }

  /// The condition for the copy to run; false, with \p Obstacle, if it cannot.
  Value *run(Verdict &Obstacle);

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
  /// Each says that a cell which was read ahead lay in its neighbour's page.
  SmallVector<Value *> InPage;
  /// Loaded both before and in the loop; the test compares the two.
  SmallVector<std::pair<Value *, Value *>> Reloaded;
};

void Promoter::hoistInvariants() {
  for (PHINode &Phi : make_early_inc_range(L.getHeader()->phis())) {
    Value *First = Phi.getIncomingValueForBlock(&Entry);
    SmallSetVector<PHINode *, 4> Merges;
    Value *Later = updateOf(Phi, L, Merges);
    if (!Guesses.contains(Later) || !wasLoaded(First) ||
        !Phi.getType()->isIntOrPtrTy())
      continue;
    Reloaded.emplace_back(First, Later);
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
      -plan::SmallestPage);
  Value *Address =
      Builder.CreateFreeze(Builder.CreatePtrToInt(First.pointer(), Word));
  InPage.push_back(Builder.CreateICmpULE(
      Builder.CreateSub(Address, Page),
      Builder.getInt32(plan::SmallestPage - First.Bytes)));
  // The source may never use the address, so nothing is known of its alignment.
  InPage.back() = Builder.CreateAnd(
      InPage.back(),
      Builder.CreateIsNull(Builder.CreateAnd(Address, Alignment.value() - 1)));
  Value *Safe = Builder.CreateIntToPtr(
      Builder.CreateSelect(InPage.back(), Address, Page), Builder.getPtrTy());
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

Value *Promoter::run(Verdict &Obstacle) {
  while (promoteCells())
    ;
  Evolution.forgetTopmostLoop(&L);
  Evolution.forgetBlockAndLoopDispositions();
  canonicalize(L, Context);

  SmallVector<std::pair<Extent, Extent>> Pairs;
  const SCEV *Repeats = mostRepeatsOf(L, Evolution);
  const bool HasCount =
      isCheapBefore(Repeats, L, Context) && Repeats->getType()->isIntegerTy(32);
  const auto Moves = [](const auto &Pair) {
    return Pair.second.moves() && !Pair.second.MostSteps;
  };
  if (Cells.empty())
    Obstacle = refuse(Reason::Obstacle, "its state is not certain to be read");
  else if (!findConflicts(Pairs) || (!HasCount && any_of(Pairs, Moves)))
    Obstacle = refuse(Reason::Overlap,
                      "an access that may touch its state has no known range");
  else if (Pairs.size() > mostTestsFor(L, Context))
    Obstacle =
        refuse(Reason::Overlap, "too many ranges would have to be tested");
  if (Obstacle)
    return ConstantInt::getFalse(Fork.getContext());

  SCEVExpander Expander(Evolution, "promote");
  ApartTest Test(Fork, Repeats, Expander);
  IRBuilder<> Builder(Fork.getTerminator());
  Test.require(Builder.getTrue());
  for (Value *Holds : InPage)
    Test.require(Holds);
  for (const auto &[First, Later] : Reloaded)
    Test.require(Builder.CreateFreeze(Builder.CreateICmpEQ(First, Later)));
  for (const auto &[Place, Other] : Pairs)
    Test.require(Place, Other);
  return Test.result();
}

/// True if a load or store of a fixed address is held in \p L by aliasing, or
/// by a condition.
bool hasPinnedState(const Loop &L, ArrayRef<Access> Accesses,
                    bool TakesConditional, const PassContext &Context) {
  const auto &Tree = Context.get<DominatorTreeAnalysis>();
  const auto IsPinned = [&](const Access &Place) {
    if (!isa<LoadInst, StoreInst>(Place.Inst) ||
        !L.isLoopInvariant(Place.pointer()))
      return false;
    if (!Tree.dominates(Place.Inst->getParent(), L.getLoopLatch()))
      return TakesConditional;
    return any_of(Accesses, [&](const Access &Other) {
      return Other.pointer() != Place.pointer() &&
             (Place.Writes || Other.Writes) &&
             !Context.get<AAManager>().isNoAlias(
                 MemoryLocation::get(Place.Inst), locationOf(Other));
    });
  };
  return any_of(Accesses, IsPinned);
}

/// True for `c[j] += a[k] * b[k][j]` with \p L over k, if the loop over j has a
/// plan. A second version of \p L would keep the vectoriser from that.
bool sumsInOuterLanes(Loop &L, const PassContext &Context) {
  Loop *Outer = L.getParentLoop();
  return Outer && L.isInnermost() &&
         any_of(accessesOf(L, Context.get<LoopAnalysis>()),
                [&](const Access &Made) {
                  return Made.Writes && L.isLoopInvariant(Made.pointer());
                }) &&
         canonicalize(*Outer, Context) && plan::hasPlan(*Outer, Context);
}

/// Returns whether it made a copy, even one that cannot run.
bool promoteIn(Loop &L, const PassContext &Context) {
  if (isRemainder(L) || !L.getLoopLatch() || !isTransparent(L) ||
      sizeOf(L, Context) > static_cast<unsigned>(Context[MaxSize]))
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const bool IsNest = !L.isInnermost();
  const bool TakesConditional =
      IsNest || (isMajor(L) && sizeOf(L, Context) <= SmallLoop &&
                 (Evolution.hasLoopInvariantBackedgeTakenCount(&L) ||
                  reloadsItsLimit(L)));
  if (!hasPinnedState(L, accessesOf(L, Context.get<LoopAnalysis>()),
                      TakesConditional, Context))
    return false;
  const unsigned MaxTrips = likelyMostTrips(L, Evolution);
  if (mayGrow(L) && sumsInOuterLanes(L, Context)) {
    Context.declined(L, Reason::OtherPass,
                     "its sums can fill the lanes of the loop around it");
    return true;
  }
  if (!mayGrow(L) || isMinor(L) || (MaxTrips != 0 && MaxTrips < MinTrips)) {
    Context.declined(L, Reason::AlreadyBest,
                     "it is short, or is to stay small");
    return false;
  }
  if (!canonicalize(L, Context))
    return true;

  // Short runs go without the tests, and without reading ahead.
  Value *IsLong = nullptr;
  if (const SCEV *Repeats = repeatsOf(L, Context);
      Repeats && !isa<SCEVConstant>(Repeats) && !IsNest)
    IsLong =
        IRBuilder<>(L.getLoopPreheader()->getTerminator())
            .CreateICmpUGE(computeBefore(Repeats, L, Context),
                           ConstantInt::get(Repeats->getType(), MinTrips - 1));
  BasicBlock *Entry = L.getLoopPreheader();
  if (IsLong)
    SplitBlock(Entry, Entry->getTerminator(),
               &Context.get<DominatorTreeAnalysis>(),
               &Context.get<LoopAnalysis>());

  // Opaque for now: scalar evolution would take a constant at its word.
  Instruction *Fork = L.getLoopPreheader()->getTerminator();
  auto *Undecided = new FreezeInst(ConstantInt::getTrue(Fork->getContext()), "",
                                   Fork->getIterator());
  Loop &Copy = versionLoop(L, Undecided, Admits::Copy, Context);
  Verdict Obstacle;
  Value *IsSafe = Promoter(Copy, TakesConditional, Context).run(Obstacle);
  const Outlook Plain{.Iterations = Pipelining::None};
  if (!Obstacle && !IsNest && sizeOf(L, Context) > LargeLoop &&
      cyclesOf(L, Context, Plain) <
          WorthCopying * cyclesOf(Copy, Context, Plain)) {
    Obstacle =
        refuse(Reason::SmallGain, "its state is a small part of its work");
    IsSafe = ConstantInt::getFalse(IsSafe->getContext());
  }
  if (auto *Test = dyn_cast<BinaryOperator>(Undecided->user_back()))
    Test->moveBefore(Test->getParent()->getTerminator()->getIterator());
  Undecided->replaceAllUsesWith(IsSafe);
  Undecided->eraseFromParent();
  if (Obstacle) {
    Context.declined(L, *Obstacle);
    return true;
  }
  Context.applied(L, "Promoted",
                  "keeps its state in registers if nothing else touches it");
  for (Loop *Each : L.getLoopsInPreorder())
    leaveAlone(*Each->getLoopLatch()->getTerminator());
  if (IsLong) {
    BasicBlock *Tests = Entry->getSingleSuccessor();
    ReplaceInstWithInst(
        Entry->getTerminator(),
        BranchInst::Create(Tests, L.getLoopPreheader(), IsLong));
    Context.get<DominatorTreeAnalysis>().insertEdge(Entry,
                                                    L.getLoopPreheader());
    Evolution.forgetBlockAndLoopDispositions();
  }

  return true;
}

/// True for a nest that might fill lanes, were it not that each of its stores
/// makes it load anew where an access goes, or how long an inner loop is,
/// or that it reads a field under a condition. Its inner loops only read.
bool losesItsPlace(Loop &L, const PassContext &Context) {
  constexpr unsigned MostLoops = 4;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto Nest = L.getLoopsInPreorder();
  if (L.isInnermost() || Nest.size() > MostLoops || !isMajor(L) ||
      !L.getExitingBlock())
    return false;
  const auto IsReloaded = [&](const SCEV *Part) {
    const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
    const auto *Load =
        Unknown ? dyn_cast<LoadInst>(Unknown->getValue()) : nullptr;
    return Load && L.contains(Load) &&
           L.isLoopInvariant(Load->getPointerOperand());
  };
  const auto IsGuardedField = [&](const Access &Made) {
    const BasicBlock *Block = Made.Inst->getParent();
    const BasicBlock *Latch =
        Context.get<LoopAnalysis>().getLoopFor(Block)->getLoopLatch();
    return !Made.Writes && L.isLoopInvariant(Made.pointer()) && Latch &&
           !Context.get<DominatorTreeAnalysis>().dominates(Block, Latch);
  };
  bool Stores = false;
  for (BasicBlock *Block : L.blocks())
    if (any_of(*Block, IsaPred<StoreInst>)) {
      if (Context.get<LoopAnalysis>().getLoopFor(Block) != &L)
        return false;
      Stores = true;
    }
  bool IsLost = !Evolution.hasLoopInvariantBackedgeTakenCount(&L);
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>()))
    IsLost |= SCEVExprContains(Evolution.getSCEV(Made.pointer()), IsReloaded) ||
              IsGuardedField(Made);
  for (const Loop *Inner : L)
    if (const SCEV *Repeats = Evolution.getBackedgeTakenCount(Inner);
        !isa<SCEVCouldNotCompute>(Repeats))
      IsLost |= SCEVExprContains(Repeats, IsReloaded);
  return Stores && IsLost &&
         alwaysGoesOn(L, Context.get<LoopAnalysis>(), Evolution);
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = false;
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder())
    if (L->isInnermost() || losesItsPlace(*L, Context))
      Changed |= promoteIn(*L, Context);
  // Asking for a plan may have given a loop its canonical form.
  if (!Changed)
    return PreservedAnalyses::none()
        .preserve<LoopAnalysis>()
        .preserve<DominatorTreeAnalysis>()
        .preserve<ScalarEvolutionAnalysis>();
  removeUnreachableBlocks(Context.function());
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  FunctionPassManager Cleanup;
  Cleanup.addPass(EarlyCSEPass());
  Cleanup.addPass(InstCombinePass());
  // A promoted index may locate a pointer that only types keep from the stores.
  Cleanup.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()),
                                                  /*UseMemorySSA=*/true));
  Cleanup.run(Context.function(), Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo Info("cortune-promote",
                    "Keeps a loop's state in registers behind an alias check",
                    {&MaxTests, &MaxSize}, run);

} // namespace
} // namespace cortune
