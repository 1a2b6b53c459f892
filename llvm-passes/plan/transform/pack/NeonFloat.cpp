// cortune-neon-float: runs scalar float arithmetic on the Cortex-A8's NEON
// unit.
//
// Its VFP is not pipelined and takes about ten cycles an operation; NEON takes
// one, but flushes denormals. Where the user's flags allow that, the code
// generator is told to use NEON. Otherwise a loop that the vectoriser left
// alone runs on NEON on trial:
//
//   do {
//     checkpoint; a strip of iterations on NEON;
//     if (FPSCR shows a flush) { take the strip back; finish on the VFP; break;
//     }
//   } while (iterations are left);

#include "analysis/Loops.h"
#include "plan/emit/FloatGuard.h"
#include "plan/transform/pack/Journal.h"
#include "plan/transform/pack/Packer.h"
#include "plan/transform/pack/Stretches.h"
#include "support/FloatStatus.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <deque>

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr Parameter GuardCycles{
    "guard-cycles", 80, 0, 10000,
    "Cycles that a run of a loop must save to pay for its guard"};
constexpr Parameter MinSaving{"min-saving", 8, 1, 1000,
                              "Cycles that an iteration must save"};
constexpr Parameter MinorSaving{
    "minor-saving", 16, 1, 1000,
    "The same, for a loop that is a small part of its function"};
constexpr Parameter MaxSize{"max-size", 400, 1, 5000,
                            "Instructions in the largest loop to copy"};
constexpr Parameter MinStretch{
    "min-stretch", 4, 2, 10000,
    "Operations in the shortest stretch to get a guard of its own"};

/// More would only be spilled.
constexpr unsigned MaxResults = 12;
/// The code generator analyses the whole function anew for each.
constexpr unsigned MaxLoops = 32;

/// Cycles that an iteration saves, before the journal is paid for.
int savingOf(const Loop &L, const PassContext &Context) {
  const Pipelining Iterations = pipeliningOf(L);
  return static_cast<int>(
      cyclesOf(L, Context, {.Iterations = Iterations}) -
      cyclesOf(L, Context, {.Iterations = Iterations, .FloatsOnNeon = true}));
}

bool hasMovable(const Loop &L) {
  return any_of(L.blocks(), [](const BasicBlock *Block) {
    return any_of(*Block, isMovable);
  });
}

/// Wraps a loop in strips, with a copy of it to fall back on.
class GuardedLoop {
public:
  GuardedLoop(Loop &L, Journal Saved)
      : L(L), Saved(std::move(Saved)), Builder(L.getHeader()->getContext()) {}

  /// Does all that needs the function's analyses, and keeps them right.
  void prepare(unsigned MinTrips, const PassContext &Context);
  /// Leaves them stale.
  void build();
  BasicBlock *header() const { return L.getHeader(); }

private:
  void resumeOnVfp(BasicBlock &Undone, ArrayRef<Value *> Checkpoint);

  Loop &L;
  Journal Saved;
  Loop *Slow = nullptr;
  Value *Trips = nullptr;
  /// The source's phis.
  SmallVector<PHINode *> Carried;
  IRBuilder<> Builder;
};

/// \p Checkpoint has the values of the loop's phis when the strip began.
void GuardedLoop::resumeOnVfp(BasicBlock &Undone,
                              ArrayRef<Value *> Checkpoint) {
  BasicBlock *Entry = Slow->getLoopPreheader();
  BasicBlock *Fork = Entry->getSinglePredecessor();
  BranchInst::Create(Entry, &Undone);
  for (auto [Phi, Kept] : zip_equal(Slow->getHeader()->phis(), Checkpoint)) {
    auto *Resume = PHINode::Create(Phi.getType(), 2, "resume", Entry->begin());
    Resume->addIncoming(Phi.getIncomingValueForBlock(Entry), Fork);
    Resume->addIncoming(Kept, &Undone);
    Phi.setIncomingValueForBlock(Entry, Resume);
  }
}

void GuardedLoop::prepare(unsigned MinTrips, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const SCEV *Repeats = Evolution.getBackedgeTakenCount(&L);
  Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Trips = SCEVExpander(Evolution, "trips")
              .expandCodeFor(Evolution.getAddExpr(
                                 Repeats, Evolution.getOne(Repeats->getType())),
                             nullptr, Builder.GetInsertPoint());
  Saved.prepare();
  // A count that wrapped to zero goes the slow way too.
  Slow =
      &versionLoop(L, Builder.CreateICmpUGE(Trips, Builder.getInt32(MinTrips)),
                   Admits::Original, Context);
  leaveAlone(*Slow->getLoopLatch()->getTerminator());
  addStringMetadataToLoop(&L, GuardedMark, 1);
  Carried = to_vector(make_pointer_range(L.getHeader()->phis()));
  Saved.record();
}

void GuardedLoop::build() {
  BasicBlock *Entry = L.getLoopPreheader();
  BasicBlock *Latch = L.getLoopLatch();
  BasicBlock *Exit = L.getExitBlock();
  SmallVector<Value *> Checkpoint;
  SmallVector<Value *> Next;
  for (const PHINode *Phi : Carried) {
    Checkpoint.push_back(Phi->getIncomingValueForBlock(Entry));
    Next.push_back(Phi->getIncomingValueForBlock(Latch));
  }

  Entry->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Entry);
  plan::FloatGuard Guard(Builder, guard::readStatus(Builder), guard::Flushed,
                         Saved.bufferBytes());
  Saved.useBuffer(Guard.buffer());
  Value *Length = Trips;
  if (Saved.entries() != 0) {
    Guard.repeat(Trips, to_vector(make_pointer_range(Checkpoint)));
    Length = Builder.CreateBinaryIntrinsic(
        Intrinsic::umin, Builder.CreateSub(Trips, Guard.done()),
        Builder.getInt32(Saved.capacity()));
  }
  for (const auto [Phi, Kept] : zip_equal(Carried, Checkpoint))
    Phi->setIncomingValueForBlock(Entry, Kept);
  guard::beginStrip(Builder);
  L.getHeader()->replacePhiUsesWith(Entry, Builder.GetInsertBlock());
  Builder.CreateBr(L.getHeader());
  if (Saved.entries() != 0)
    endAfter(L, Length);

  BasicBlock *Check = BasicBlock::Create(Exit->getContext(), "strip.check",
                                         Exit->getParent(), Exit);
  Latch->getTerminator()->replaceSuccessorWith(Exit, Check);
  Builder.SetInsertPoint(Check);
  BasicBlock *Undone =
      Guard.end({Length, Saved.uncheckedResults(), Next, guard::RoundingMode},
                [&] { Saved.undo(Builder, Guard.done(), Length); });
  resumeOnVfp(*Undone, Checkpoint);
  Builder.CreateBr(Exit);
  Exit->replacePhiUsesWith(Latch, Builder.GetInsertBlock());
}

Verdict obstacleFor(Loop &L, const PassContext &Context) {
  if (!mayGrow(L) ||
      sizeOf(L, Context) > static_cast<unsigned>(Context[MaxSize]) ||
      hasVectorizeTransformation(&L) == TM_SuppressedByUser)
    return refuse(Reason::CodeSize, "it is not to be copied");
  if (!isTransparent(L) || hasCalls(L, Context) || usesVectors(L))
    return refuse(Reason::Obstacle, "it does more than scalar arithmetic");
  if (!canonicalize(L, Context) || L.getExitingBlock() != L.getLoopLatch() ||
      !isa<BranchInst>(L.getLoopLatch()->getTerminator()))
    return refuse(Reason::EarlyExit, "it may stop early");
  const SCEV *Repeats =
      Context.get<ScalarEvolutionAnalysis>().getBackedgeTakenCount(&L);
  if (!isCheapBefore(Repeats, L, Context) ||
      !Repeats->getType()->isIntegerTy(32))
    return refuse(Reason::UnknownTrips,
                  "its length is not known when it starts");

  return std::nullopt;
}

/// Adds a prepared guard of \p L to \p Guarded, if one is possible and pays.
void planGuard(Loop &L, std::deque<GuardedLoop> &Guarded,
               const PassContext &Context) {
  if (Guarded.size() == MaxLoops)
    return Context.declined(L, Reason::TooManyLoops,
                            "its function already has " + Twine(MaxLoops) +
                                " such loops");
  Journal Saved(L, Context);
  if (Saved.obstacle())
    return Context.declined(L, *Saved.obstacle());
  if (Saved.uncheckedResults().size() > MaxResults)
    return Context.declined(L, Reason::Registers, "it has too many results");
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const int Saving =
      savingOf(L, Context) - static_cast<int>(Saved.entries()) *
                                 Context.core().timing("vfp_store").Issue;
  const unsigned MinTrips = Context[GuardCycles] / std::max(Saving, 1) + 1;
  const unsigned MaxTrips = Evolution.getSmallConstantMaxTripCount(&L);
  if (Saving < Context[isMinor(L) ? MinorSaving : MinSaving] ||
      (MaxTrips != 0 && MaxTrips < MinTrips))
    return Context.declined(L, Reason::SmallGain,
                            "the guard would cost more than NEON saves");

  Context.applied(L, "Guarded",
                  "runs on NEON, and again on the VFP if a denormal occurs");
  Guarded.emplace_back(L, std::move(Saved)).prepare(MinTrips, Context);
}

/// Each step is taken for all loops, so that the function is analysed twice.
bool buildGuards(std::deque<GuardedLoop> &Guarded, const PassContext &Context) {
  if (Guarded.empty())
    return false;
  SmallVector<BasicBlock *> Headers;
  for (GuardedLoop &Each : Guarded) {
    Each.build();
    Headers.push_back(Each.header());
  }
  Function &F = Context.function();
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  for (const BasicBlock *Header : Headers) {
    Loop &Fast = *Context.get<LoopAnalysis>().getLoopFor(Header);
    canonicalize(Fast, Context);
    packLoop(Fast, Context);
  }
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  return true;
}

/// Tells the code generator to use NEON, if that is allowed for all of \p F.
bool allowNeon(Function &F, const PassContext &Context) {
  const auto IsArithmetic = [](const Instruction &I) {
    return isa<BinaryOperator>(I) && isMovable(I);
  };
  const auto First = find_if(instructions(F), IsArithmetic);
  if (First == inst_end(F) ||
      any_of(instructions(F), [&](const Instruction &I) {
        return IsArithmetic(I) && !guard::mayFlush(F, I.getFastMathFlags());
      }))
    return false;
  Context.applied(*First, "Allowed",
                  "the flags allow this function's floats on NEON");
  const StringRef Features =
      F.getFnAttribute("target-features").getValueAsString();
  if (!Features.empty())
    F.addFnAttr("target-features", (Features + ",+neonfp").str());
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (Context.core().pipelinesVfp() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  if (allowNeon(F, Context))
    return PreservedAnalyses::none();

  guard::noteFloatVectors(F);
  std::deque<GuardedLoop> Guarded;
  PreservedAnalyses Kept = changeInnermostLoops(Context, [&](Loop &L) {
    if (isRemainder(L) || !hasMovable(L))
      return false;
    if (const Verdict Obstacle = obstacleFor(L, Context))
      Context.declined(L, *Obstacle);
    else
      planGuard(L, Guarded, Context);
    return true;
  });
  const bool HasLoops = buildGuards(Guarded, Context);
  if (!packStretches(Context, Context[MinStretch], Context[MaxSize]) &&
      !HasLoops)
    return Kept;
  ADCEPass().run(F, Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo
    Info("cortune-neon-float",
         "Runs scalar float arithmetic on the Cortex-A8's NEON unit",
         {&GuardCycles, &MinSaving, &MinorSaving, &MaxSize, &MinStretch}, run);

} // namespace
} // namespace cortune::neon_float
