// cortune-cold-loops: keeps the loops that a profile shows to be cold small.
//
// Such a loop gets llvm.loop.disable_nonforced, so that neither LLVM nor the
// plugin vectorises, unrolls or versions it unless a pragma says so. Without a
// profile this pass does nothing.

#include "support/PassContext.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (!F.hasProfileData())
    return PreservedAnalyses::all();
  const ProfileSummaryInfo Summary(*F.getParent());
  auto &Frequencies = Context.get<BlockFrequencyAnalysis>();
  const auto IsCold = [&](const BasicBlock *Block) {
    return Summary.isColdBlock(Block, &Frequencies);
  };
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder()) {
    if (!all_of(L->blocks(), IsCold) || hasDisableAllTransformsHint(L))
      continue;
    addStringMetadataToLoop(L, "llvm.loop.disable_nonforced", 1);
    Context.applied(
        *L, "Cold",
        "the profile says that this loop is cold, so it stays small");
  }
  return PreservedAnalyses::all();
}

const PassInfo Info("cortune-cold-loops",
                    "Keeps the loops that a profile shows to be cold small", {},
                    run);

} // namespace
} // namespace cortune
