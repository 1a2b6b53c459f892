// Finds the inner loop that takes what a hand-unrolled one leaves over.
//
//   for (row = 0; row < rows; row++) {
//     for (k = 0; k + 3 < n; k += 4) ...
//     for (; k < n; k++) ...
//
// A plan for the nest holds only where all its inner loops run. But the usual
// count leaves nothing over, so that case needs a nest of its own.

#include "plan/transform/Reshape.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// It counts on from somewhere, or is short.
bool mayFinishAnother(const Loop &Inner, ScalarEvolution &Evolution) {
  constexpr unsigned MostLeft = 16;
  const unsigned Most = Evolution.getSmallConstantMaxTripCount(&Inner);
  return !Inner.getCanonicalInductionVariable() ||
         (Most != 0 && Most < MostLeft);
}

} // namespace

std::optional<LeftOvers> LeftOvers::in(const Nest &N) {
  const auto Loops = N.Root.getLoopsInPreorder();
  for (const Loop *Inner : drop_begin(Loops)) {
    BasicBlock *Entry = Inner->getLoopPreheader();
    BasicBlock *Fork = Entry ? Entry->getSinglePredecessor() : nullptr;
    auto *Guard = Fork ? dyn_cast<BranchInst>(Fork->getTerminator()) : nullptr;
    if (!Guard || Guard->isUnconditional() ||
        isa<Constant>(Guard->getCondition()) ||
        !N.Root.isLoopInvariant(Guard->getCondition()) ||
        !mayFinishAnother(*Inner, N.Evolution))
      continue;
    const auto Precedes = [&](const Loop *Other) {
      return Other != Inner && !N.Tree.dominates(Fork, Other->getHeader());
    };
    if (any_of(*Inner->getParentLoop(), Precedes))
      return LeftOvers{Guard->getCondition(), Guard->getSuccessor(1) == Entry};
  }
  return std::nullopt;
}

Value *LeftOvers::test(Loop &Nest) const {
  IRBuilder<> Builder(Nest.getLoopPreheader()->getTerminator());
  return Builder.CreateICmpEQ(Builder.CreateFreeze(Condition),
                              Builder.getInt1(IfNone));
}

void LeftOvers::drop(Loop &Nest, const PassContext &Context) const {
  const SmallVector<BasicBlock *> Blocks(Nest.blocks());
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  for (BasicBlock *Block : Blocks) {
    Block->getTerminator()->replaceUsesOfWith(
        Condition, ConstantInt::getBool(Block->getContext(), IfNone));
    ConstantFoldTerminator(Block);
  }
  EliminateUnreachableBlocks(Context.function());
}

} // namespace cortune::plan
