// cortune-cold-loops: limits the copies of loops that a profile shows to be
// cold, and keeps them fast.
//
// Another input may spend all its time there. So such a loop is vectorised and
// unrolled as usual, and only goes without the copies for special data. Without
// a profile this pass does nothing.

#include "analysis/Loops.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;

namespace cortune {
namespace {

/// The odds against a branch that `__builtin_expect` calls unlikely.
constexpr uint32_t LongestOdds = 2000;

/// Behind odds of zero, the register allocator takes spills to cost nothing,
/// even in loops. A way out of a loop is only made possible: better odds would
/// shorten the loop.
void allowForUntakenWays(BasicBlock &Block, const Loop *L) {
  Instruction &End = *Block.getTerminator();
  SmallVector<uint32_t> Weights;
  if (!extractBranchWeights(End, Weights) || !is_contained(Weights, 0))
    return;
  const uint32_t Rare = std::max(*max_element(Weights) / LongestOdds, 1U);
  for (auto [Weight, Next] : zip(Weights, successors(&Block)))
    if (Weight == 0)
      Weight = L && !L->contains(Next) ? 1 : Rare;
  setBranchWeights(End, Weights, /*IsExpected=*/false);
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (!F.hasProfileData())
    return PreservedAnalyses::all();
  const ProfileSummaryInfo Summary(*F.getParent());
  auto &Frequencies = Context.get<BlockFrequencyAnalysis>();
  const auto IsCold = [&](const BasicBlock *Block) {
    // A function's count goes with its inlined copies, but those of its
    // branches stay. Other calls may still do as much work in it.
    uint64_t Runs = 0;
    extractProfTotalWeight(*Block->getTerminator(), Runs);
    return Summary.isColdCount(Runs) &&
           Summary.isColdBlock(Block, &Frequencies);
  };
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  for (Loop *L : Loops.getLoopsInPreorder()) {
    if (!isMajor(*L) || !all_of(L->blocks(), IsCold))
      continue;
    setRank(*L, Rank::Middling);
    Context.applied(*L, "Cold",
                    "the profile says that this loop is cold, so it gets no "
                    "copies for long runs, large data or aligned data");
  }
  for (BasicBlock &Block : F)
    allowForUntakenWays(Block, Loops.getLoopFor(&Block));
  return PreservedAnalyses::all()
      .abandon<BranchProbabilityAnalysis>()
      .abandon<BlockFrequencyAnalysis>();
}

const PassInfo
    Info("cortune-cold-loops",
         "Limits the copies of loops that a profile shows to be cold", {}, run);

} // namespace
} // namespace cortune
