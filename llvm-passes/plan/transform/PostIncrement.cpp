// cortune-postinc: makes streams advance by write-back.
//
// NEON loads and stores take no offset, so an address that is `base + index`
// costs an add for each access. This pass gives each stream a pointer of its
// own that every access hands on to the next:
//
//   vld1.32 {d16, d17}, [r0]!
//   vld1.32 {d18, d19}, [r0]!
//   subs    r2, r2, #1
//   bne     loop
//
// Integer streams gain too: LLVM would share one index among them, which keeps
// every base in a register and needs an add for each access with an offset.
//
// Two later stages would undo that, and two markers, which cost no code, stop
// them. Loop strength reduction sees no recurrence through the call of
// llvm.strip.invariant.group that closes the chain; CodeGenPrepare deletes the
// call afterwards. Instruction selection does not merge the links of a chain
// into offsets from its start, because a bitcast makes their constants opaque.

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter Registers{
    "registers", 12, 1, CoreRegisters,
    "Core registers that the pointers and strides of a loop may take"};

using Unit = Access::Unit;

/// One access of a chain, and how far the pointer moves after it.
struct Link {
  Access Made;
  const SCEV *Advance;
};

/// The plan for one pointer.
struct Chain {
  /// Where the first link points.
  const SCEVAddRecExpr *Address;
  SmallVector<Link, 4> Links;
  /// Accesses that take an offset from the pointer once it has advanced.
  SmallVector<Access, 4> Riders;
};

bool isInOneBlock(ArrayRef<Access> Accesses) {
  return all_of(Accesses, [&](const Access &Each) {
    return Each.Inst->getParent() == Accesses.front().Inst->getParent();
  });
}

/// True if these loads can be made in any order.
bool areFreeLoads(ArrayRef<Access> Accesses) {
  if (Accesses.front().Writes || !isInOneBlock(Accesses))
    return false;
  return none_of(make_range(Accesses.front().Inst->getIterator(),
                            Accesses.back().Inst->getIterator()),
                 [](const Instruction &I) { return I.mayWriteToMemory(); });
}

/// Vector code, and what stands in for it, has no registers for more pointers.
bool isScalarWork(const Loop &L) { return !isRemainder(L) && !usesVectors(L); }

class Planner {
public:
  Planner(Loop &L, const PassContext &Context)
      : L(L), Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()) {}

  /// With \p EvenByAdding, it gets a pointer where write-back cannot move that.
  void add(const Stream &Moving, bool EvenByAdding);
  /// Joins chains whose distance is known only at run time, such as the rows
  /// of an image. That trades pointers for strides.
  void joinRows();
  /// Lets prefetches that run a variable distance ahead share their stream's
  /// pointer.
  void adoptStrays();
  unsigned registers() const;

  std::vector<Chain> Chains;

private:
  bool alwaysRuns(const Access &Made) const {
    return Tree.dominates(Made.Inst->getParent(), L.getLoopLatch());
  }
  bool moveTogether(const SCEVAddRecExpr &One,
                    const SCEVAddRecExpr &Other) const {
    return One.getOperand(1) == Other.getOperand(1) &&
           Evolution.getPointerBase(&One) == Evolution.getPointerBase(&Other);
  }
  Chain chainOf(ArrayRef<Access> Accesses) const;
  void addNeon(const Stream &Moving, bool Writes);

  Loop &L;
  ScalarEvolution &Evolution;
  const DominatorTree &Tree;
  SmallVector<Access> Strays;
};

Chain Planner::chainOf(ArrayRef<Access> Accesses) const {
  Chain Plan{Accesses.front().Address, {}, {}};
  for (const auto [Index, Made] : enumerate(Accesses)) {
    const SCEV *Next = Index + 1 < Accesses.size()
                           ? Accesses[Index + 1].Address
                           : Plan.Address->getPostIncExpr(Evolution);
    Plan.Links.push_back({Made, Evolution.getMinusSCEV(Next, Made.Address)});
  }
  return Plan;
}

/// Loads and stores get a pointer each: in a loop that works in place, a
/// shared one would have to step back and forth.
void Planner::addNeon(const Stream &Moving, bool Writes) {
  auto Accesses = filter_to_vector(Moving.Accesses, [&](const Access &Each) {
    return Each.Via == Unit::Neon && Each.Writes == Writes && alwaysRuns(Each);
  });
  if (Accesses.empty())
    return;
  if (areFreeLoads(Accesses))
    sort(Accesses, [](const Access &Left, const Access &Right) {
      return Left.Offset < Right.Offset;
    });
  Chains.push_back(chainOf(Accesses));
}

void Planner::add(const Stream &Moving, bool EvenByAdding) {
  const size_t First = Chains.size();
  addNeon(Moving, false);
  addNeon(Moving, true);
  auto Others = filter_to_vector(Moving.Accesses, [&](const Access &Each) {
    return Each.Via != Unit::Neon || !alwaysRuns(Each);
  });
  const auto IsPreload = [](const Access &A) { return A.Via == Unit::Preload; };
  if (Chains.size() > First && all_of(Others, IsPreload)) {
    append_range(Chains[First].Riders, Others);
    return;
  }
  auto *Leader = find_if_not(Others, IsPreload);
  if (Leader == Others.end())
    append_range(Strays, Others);
  if (Leader == Others.end())
    return;
  // VFP write-back moves only by the size of the access. With a variable step,
  // further accesses would need the old pointer. It then moves after the last.
  const bool WritesBack =
      Leader->Via == Unit::Vfp
          ? Moving.constantStep() == Leader->Bytes
          : Moving.constantStep() ||
                count_if(Others, std::not_fn(IsPreload)) == 1;
  if (!WritesBack || !alwaysRuns(*Leader)) {
    const auto Last = find_if(reverse(Others), [&](const Access &Each) {
      return !IsPreload(Each) && alwaysRuns(Each);
    });
    if (Last == Others.rend() || !EvenByAdding)
      return;
    Leader = &*Last;
  }
  Chains.push_back(chainOf(*Leader));
  Others.erase(Leader);
  append_range(Chains.back().Riders, Others);
}

void Planner::adoptStrays() {
  for (const Access &Preload : Strays) {
    const auto Home = find_if(Chains, [&](const Chain &Each) {
      return moveTogether(*Each.Address, *Preload.Address);
    });
    if (Home != Chains.end())
      Home->Riders.push_back(Preload);
  }
}

void Planner::joinRows() {
  const auto AreRows = [&](const Chain &Upper, const Chain &Lower) {
    const Access &Above = Upper.Links.back().Made;
    const Access &Below = Lower.Links.front().Made;
    return Above.Via == Below.Via && Above.Writes == Below.Writes &&
           Upper.Riders.empty() && Lower.Riders.empty() &&
           moveTogether(*Upper.Address, *Lower.Address) &&
           Tree.dominates(Above.Inst, Below.Inst);
  };
  std::vector<Chain> Joined;
  for (const Chain &Lower : Chains) {
    auto Upper = find_if(
        Joined, [&](const Chain &Each) { return AreRows(Each, Lower); });
    if (Upper == Joined.end()) {
      Joined.push_back(Lower);
      continue;
    }
    SmallVector<Access> Accesses;
    for (const Link &Each : concat<const Link>(Upper->Links, Lower.Links))
      Accesses.push_back(Each.Made);
    *Upper = chainOf(Accesses);
  }
  Chains = std::move(Joined);
}

unsigned Planner::registers() const {
  SmallPtrSet<const SCEV *, 8> Strides;
  for (const Chain &Plan : Chains) {
    for (const auto &[Made, Advance] : Plan.Links) {
      const auto *Constant = dyn_cast<SCEVConstant>(Advance);
      const bool IsImmediate =
          Constant && (Made.Via != Unit::Neon || Constant->isZero() ||
                       Constant->getAPInt() == Made.Bytes);
      if (!IsImmediate)
        Strides.insert(Advance);
    }
  }
  return Chains.size() + Strides.size();
}

/// Links need not be in program order, and write-back forms only within a
/// block, so all pointers of a block are computed ahead of this access.
Instruction *firstLinkIn(const BasicBlock &Block, const Chain &Plan) {
  Instruction *First = nullptr;
  for (const Link &Each : Plan.Links)
    if (Instruction *Made = Each.Made.Inst; Made->getParent() == &Block)
      if (!First || Made->comesBefore(First))
        First = Made;
  return First;
}

class Rewriter {
public:
  Rewriter(Loop &L, const PassContext &Context)
      : L(L), Context(Context),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        Tree(Context.get<DominatorTreeAnalysis>()),
        Expander(Evolution, "stream"), Builder(L.getHeader()->getContext()) {}

  void rewrite(ArrayRef<Chain> Chains);

private:
  /// A chain's pointer after its last link.
  struct Advanced {
    Instruction *Pointer;
    const SCEV *Address;
  };

  Advanced build(const Chain &Plan);
  Value *amount(const SCEV *Bytes);
  Value *offsetFrom(const Advanced &Base, const SCEV *Address,
                    Instruction *Before);
  void redirect(const Access &Made, Value *Pointer);
  void ride(const Access &Made, const Chain &Plan, PHINode &Phi,
            const Advanced &End);
  void serveExits(ArrayRef<Advanced> Ends);
  void rewriteExitTest(const SCEV *Repeats, ArrayRef<Advanced> Ends);

  Loop &L;
  const PassContext &Context;
  ScalarEvolution &Evolution;
  const DominatorTree &Tree;
  SCEVExpander Expander;
  IRBuilder<> Builder;
  SmallVector<WeakTrackingVH> Replaced;
};

Value *Rewriter::amount(const SCEV *Bytes) {
  if (const auto *Constant = dyn_cast<SCEVConstant>(Bytes))
    return Builder.Insert(
        new BitCastInst(Constant->getValue(), Constant->getType()));
  return Expander.expandCodeFor(Bytes, nullptr,
                                L.getLoopPreheader()->getTerminator());
}

/// Null unless \p Address lies at a constant distance from \p Base.
Value *Rewriter::offsetFrom(const Advanced &Base, const SCEV *Address,
                            Instruction *Before) {
  const auto Distance = constantDistance(Base.Address, Address, Evolution);
  if (!Distance || !Tree.dominates(Base.Pointer, Before))
    return nullptr;
  if (*Distance == 0)
    return Base.Pointer;
  Builder.SetInsertPoint(Before);
  return Builder.CreatePtrAdd(
      Base.Pointer, ConstantInt::getSigned(Builder.getInt32Ty(), *Distance));
}

void Rewriter::redirect(const Access &Made, Value *Pointer) {
  Replaced.push_back(Made.pointer());
  Made.setPointer(Pointer);
}

/// Write-back destroys the old pointer, so any later use of that costs a copy.
void Rewriter::ride(const Access &Made, const Chain &Plan, PHINode &Phi,
                    const Advanced &End) {
  const SCEV *Address = Made.Address;
  // In mid-block a prefetch restricts the schedule, which can force spills.
  if (BasicBlock *Block = End.Pointer->getParent();
      Made.Via == Unit::Preload && Made.Inst->getParent() == Block)
    Made.Inst->moveBefore(Block->getTerminator()->getIterator());
  const Advanced Base = Tree.dominates(End.Pointer, Made.Inst)
                            ? End
                            : Advanced{&Phi, Plan.Address};
  Value *Pointer = offsetFrom(Base, Address, Made.Inst);
  if (!Pointer && Made.Via == Unit::Preload) {
    Builder.SetInsertPoint(Made.Inst);
    Pointer = Builder.CreatePtrAdd(
        Base.Pointer, amount(Evolution.getMinusSCEV(Address, Base.Address)));
  }
  if (!Pointer)
    Pointer = offsetFrom({&Phi, Plan.Address}, Address, Made.Inst);
  if (Pointer)
    redirect(Made, Pointer);
}

Rewriter::Advanced Rewriter::build(const Chain &Plan) {
  Value *Start = Stream{Plan.Address, {}}.start(Expander);
  Builder.SetInsertPoint(L.getHeader(), L.getHeader()->begin());
  PHINode *Phi = Builder.CreatePHI(Start->getType(), 2, "stream");
  Phi->addIncoming(Start, L.getLoopPreheader());

  Instruction *Pointer = Phi;
  for (const auto &[Made, Advance] : Plan.Links) {
    Builder.SetInsertPoint(firstLinkIn(*Made.Inst->getParent(), Plan));
    redirect(Made, Pointer);
    if (!Advance->isZero())
      Pointer = cast<Instruction>(
          Builder.CreatePtrAdd(Pointer, amount(Advance), "stream.next"));
  }
  Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Phi->addIncoming(Builder.CreateStripInvariantGroup(Pointer),
                   L.getLoopLatch());

  const Advanced End{Pointer, Plan.Address->getPostIncExpr(Evolution)};
  for (const Access &Made : Plan.Riders)
    ride(Made, Plan, *Phi, End);
  return End;
}

/// Lets the old pointers die even if code after the loop carries on from them.
void Rewriter::serveExits(ArrayRef<Advanced> Ends) {
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits) {
    BasicBlock *From = Exit->getSinglePredecessor();
    if (!From || Exit->isEHPad())
      continue;
    for (PHINode &Phi : make_early_inc_range(Exit->phis())) {
      Value *Old = Phi.getIncomingValue(0);
      if (!Phi.getType()->isPointerTy())
        continue;
      for (const Advanced &End : Ends) {
        Value *New = offsetFrom(End, Evolution.getSCEV(Old),
                                &*Exit->getFirstInsertionPt());
        if (!New)
          continue;
        Evolution.forgetValue(&Phi);
        Phi.replaceAllUsesWith(New);
        Phi.eraseFromParent();
        Replaced.push_back(Old);
        break;
      }
    }
  }
}

/// Ends the loop on a counter, which takes one `subs`, or else on a pointer
/// that it has anyway.
void Rewriter::rewriteExitTest(const SCEV *Repeats, ArrayRef<Advanced> Ends) {
  auto *Branch = dyn_cast<BranchInst>(L.getLoopLatch()->getTerminator());
  if (!Branch || !L.isLoopExiting(L.getLoopLatch()))
    return;
  auto *Test = dyn_cast<ICmpInst>(Branch->getCondition());
  if (!Test)
    return;
  if (isCheapBefore(Repeats, L, Context) &&
      Repeats->getType()->isIntegerTy(32)) {
    Instruction *Entry = L.getLoopPreheader()->getTerminator();
    Value *Trips = Expander.expandCodeFor(
        Evolution.getAddExpr(Repeats, Evolution.getOne(Repeats->getType())),
        nullptr, Entry);
    // Strength reduction would count a known number up to zero.
    if (isa<Constant>(Trips))
      Trips = new FreezeInst(Trips, "trips", Entry->getIterator());
    Replaced.push_back(Test);
    endAfter(L, Trips);
    return;
  }
  for (Use &Operand : Test->operands()) {
    for (const Advanced &End : Ends) {
      if (Evolution.getSCEV(Operand) != End.Address ||
          !Tree.dominates(End.Pointer, Test))
        continue;
      Replaced.push_back(Operand.get());
      Operand = End.Pointer;
      break;
    }
  }
}

void Rewriter::rewrite(ArrayRef<Chain> Chains) {
  const SCEV *Repeats = Evolution.getExitCount(&L, L.getLoopLatch());
  SmallVector<Advanced> Ends;
  for (const Chain &Plan : Chains)
    Ends.push_back(build(Plan));
  serveExits(Ends);
  rewriteExitTest(Repeats, Ends);
  Evolution.forgetLoop(&L);
  Expander.clear();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  computeResultsAfter(L, Context);
  DeleteDeadPHIs(L.getHeader());
}

bool rewriteLoop(Loop &L, const PassContext &Context) {
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const auto Moves = [&](const Access &Made) {
    return Evolution.hasComputableLoopEvolution(
        Evolution.getSCEV(Made.pointer()), &L);
  };
  // A lone access has no index to share, and LLVM serves it well.
  const bool TakesIntegers = !Context.function().hasOptSize() &&
                             isScalarWork(L) && !hasCalls(L, Context) &&
                             count_if(accessesOf(L, Loops), Moves) > 1;
  const auto Gains = [&](const Access &Made) {
    return Made.Via == Unit::Neon || Made.Via == Unit::Vfp || isUnrolled(L) ||
           (TakesIntegers && Moves(Made));
  };
  if (none_of(accessesOf(L, Loops), Gains))
    return false;
  if (hasCalls(L, Context)) {
    Context.declined(L, Reason::Call,
                     "calls leave too few registers for pointers");
    return false;
  }
  if (!canonicalize(L, Context))
    return true;

  Planner Plan(L, Context);
  const auto Streams = streamsOf(accessesOf(L, Loops), L, Evolution);
  for (const Stream &Moving : Streams)
    Plan.add(Moving, Streams.size() > 1 && isScalarWork(L));
  if (none_of(Plan.Chains,
              [&](const Chain &Each) { return Gains(Each.Links[0].Made); })) {
    Context.declined(L, Reason::NoPattern,
                     "no access of every iteration moves by a fixed step");
    return true;
  }
  const auto Budget = static_cast<unsigned>(Context[Registers]);
  // Lanes that lie a variable step apart need only one pointer and that step.
  Planner Joined = Plan;
  Joined.joinRows();
  if (Plan.registers() > Budget || 3 * Joined.registers() <= Plan.registers())
    Plan.Chains = std::move(Joined.Chains);
  if (Plan.registers() > Budget) {
    Context.declined(L, Reason::Registers,
                     "its pointers and strides would need " +
                         Twine(Plan.registers()) + " registers");
    return true;
  }
  Plan.adoptStrays();
  Context.applied(L, "WriteBack",
                  Twine(Plan.Chains.size()) +
                      " pointers advance by write-back");
  Rewriter(L, Context).rewrite(Plan.Chains);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(Context,
                              [&](Loop &L) { return rewriteLoop(L, Context); });
}

const PassInfo Info("cortune-postinc",
                    "Gives each stream a pointer that advances by write-back",
                    {&Registers}, run);

} // namespace
} // namespace cortune
