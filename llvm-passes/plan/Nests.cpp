// cortune-jam: reorders loops, so that their iterations share loads, cache
// lines and passes through memory. Fuse, Flatten, Block, Tile and JamUpdates in
// transform/ show how.

#include "plan/Nests.h"

#include "analysis/Loops.h"
#include "plan/Vectorize.h"
#include "plan/choose/Choose.h"
#include "plan/choose/Trips.h"
#include "plan/choose/Variants.h"
#include "plan/transform/Flatten.h"
#include "plan/transform/Jam.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::plan::nests {
namespace {

constexpr Parameter Fuse{"fuse", 1, 0, 1,
                         "Fuse neighbouring loops over the same arrays"};

constexpr Parameter Flatten{"flatten", 1, 0, 1,
                            "Make one loop of rows that follow each other"};

/// Each costs several new analyses of its function.
constexpr unsigned MostNests = 8;

/// Calls \p Change on the loops that \p Suits, outermost first, and returns
/// whether there were any.
bool changeLoops(const PassContext &Context,
                 function_ref<bool(const Loop &, const PassContext &)> Suits,
                 function_ref<bool(Loop &, const PassContext &)> Change) {
  SmallVector<WeakVH> Headers;
  // In the order of the program, which that of the loops is not.
  for (BasicBlock *Block :
       ReversePostOrderTraversal<Function *>(&Context.function()))
    if (const Loop *L = Context.get<LoopAnalysis>().getLoopFor(Block);
        L && L->getHeader() == Block && Suits(*L, Context))
      Headers.emplace_back(Block);
  unsigned Tried = 0;
  for (Value *Header : Headers) {
    Loop *L = Context.get<LoopAnalysis>().getLoopFor(
        cast_or_null<BasicBlock>(Header));
    if (!L || !Suits(*L, Context) || !canonicalize(*L, Context) ||
        !Change(*L, Context.forLoop(*L)))
      continue;
    Context.analyses().invalidate(Context.function(),
                                  PreservedAnalyses::none());
    if (++Tried == MostNests)
      break;
  }
  return !Headers.empty();
}

bool mayBeFlattened(const Loop &Rows, const PassContext &Context) {
  const auto IsOpen = [](const Loop *L) { return isOpen(L, BlockedMark); };
  return Rows.getSubLoops().size() == 1 &&
         Rows.getSubLoops()[0]->isInnermost() &&
         all_of(Rows.getLoopsInPreorder(), IsOpen) && isTransparent(Rows) &&
         !hasCalls(Rows, Context);
}

PreservedAnalyses run(PassContext &Context) {
  bool Changed = Context[Fuse] && changeLoops(Context, mayBeFused, fuse);
  Changed |= Context[Flatten] && changeLoops(Context, mayBeFlattened, flatten);
  Changed |= changeLoops(Context, mayBeBlocked, block);
  Changed |= jamUpdates(Context);
  return Changed ? loopsKept() : PreservedAnalyses::all();
}

const PassInfo Info("cortune-jam",
                    "Blocks, tiles and fuses loops, so that they share loads",
                    {&BlockRows, &TileKiB, &Fuse, &Flatten}, run);

} // namespace

bool isOpen(const Loop *L, const char *Mark) {
  return !findOptionMDForLoop(L, Mark) && !isRemainder(*L) &&
         hasVectorizeTransformation(L) == TM_Unspecified && mayBeJammed(L) &&
         mayGrow(*L);
}

double tripsOf(const Loop &L, double Otherwise, const PassContext &Context) {
  const unsigned Fixed =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantTripCount(&L);
  return Fixed != 0 ? Fixed : Otherwise;
}

std::optional<double> vectorCycles(Loop &L, const PassContext &Context) {
  const Attempt Result = built(L, Context, {});
  if (Result.Refused || !Context.mayAddNeon())
    return std::nullopt;
  const Settings Chosen = settingsFor(*Result.P);
  if (!Chosen.enabled() || choose(*Result.P, limitsFrom(Chosen, &L)))
    return std::nullopt;
  return Result.cycles() +
         setUpCycles(*Result.P) / tripsOf(L, LikelyTrips, Context);
}

double cyclesOfRun(Loop &L, const PassContext &Context) {
  const double Trips = tripsOf(L, UsualTrips, Context);
  if (const std::optional<double> Each = vectorCycles(L, Context))
    return Trips * *Each;
  if (L.isInnermost())
    return Trips * cyclesOf(L, Context);
  double Cycles = 0;
  for (Loop *Inner : L)
    Cycles += cyclesOfRun(*Inner, Context) + Context.core().BranchPenalty;
  return Trips * Cycles;
}

} // namespace cortune::plan::nests
