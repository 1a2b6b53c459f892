// cortune-one-entry: makes a loop of code that a switch jumps into.
//
//   switch (n & 1) {                     if (n & 1) { b; if (!--left) return; }
//   case 0: do { a;                      do { a; b; } while (--left);
//   case 1: b; } while (--left); }
//
// A cycle with several entries, as in Duff's device, is no loop to any other
// pass. The other entries get a copy of the way from there to the first.

#include "support/PassContext.h"
#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxSize{"max-size", 500, 0, 5000,
                            "Instructions in the largest cycle to copy"};

/// Each needs a new analysis of the function.
constexpr unsigned MostCycles = 16;

bool mayBeCopied(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return (!I.isTerminator() || isa<BranchInst, SwitchInst>(I)) &&
         !I.getType()->isTokenTy() && !isa<AllocaInst>(I) &&
         (!Call || (isa<IntrinsicInst>(Call) && !Call->cannotDuplicate()));
}

/// The entry after the only exit of \p Round; null if it is not to be copied.
BasicBlock *headerFor(const Cycle &Round, const PassContext &Context) {
  if (Round.isReducible() || Round.getNumChildren() != 0)
    return nullptr;
  SmallPtrSet<BasicBlock *, 2> Before;
  size_t Size = 0;
  for (BasicBlock *Block : Round.blocks()) {
    if (Block->hasAddressTaken() || !all_of(*Block, mayBeCopied))
      return nullptr;
    Size += Block->size();
    for (BasicBlock *From : predecessors(Block))
      if (!Round.contains(From))
        Before.insert(From);
  }
  SmallVector<BasicBlock *, 2> Exiting;
  Round.getExitingBlocks(Exiting);
  if (Size > size_t(Context[MaxSize]) || Exiting.size() != 1 ||
      any_of(Before, [](const BasicBlock *From) {
        return !isa<BranchInst, SwitchInst>(From->getTerminator());
      }))
    return nullptr;
  const auto Next = find_if(successors(Exiting[0]), [&](BasicBlock *Block) {
    return Round.isEntry(Block);
  });
  return Next == succ_end(Exiting[0]) ? nullptr : *Next;
}

void redirectEntries(ArrayRef<BasicBlock *> Blocks, const Cycle &Round,
                     BasicBlock &Header, ValueToValueMapTy &Copies) {
  for (BasicBlock *Block : Blocks) {
    auto *Copy = cast<BasicBlock>(Copies[Block]);
    for (BasicBlock *From : to_vector(predecessors(Block)))
      if (!Round.contains(From))
        From->getTerminator()->replaceSuccessorWith(Block, Copy);
    for (auto [Phi, Twin] : zip_equal(Block->phis(), Copy->phis())) {
      Twin.removeIncomingValueIf(
          [&](unsigned Way) { return Twin.getIncomingBlock(Way) == &Header; },
          /*DeletePHIIfEmpty=*/false);
      Phi.removeIncomingValueIf(
          [&](unsigned Way) {
            return !Round.contains(Phi.getIncomingBlock(Way));
          },
          /*DeletePHIIfEmpty=*/false);
    }
    for (BasicBlock *Next : successors(Block))
      if (Next == &Header || !Round.contains(Next))
        for (PHINode &Phi : Next->phis())
          Phi.addIncoming(Phi.getIncomingValueForBlock(Block), Copy);
  }
}

/// Lets each reader of \p I have that or its \p Twin, whichever ran last.
void joinWithTwin(Instruction &I, Instruction &Twin) {
  SSAUpdater Latest;
  Latest.Initialize(I.getType(), I.getName());
  Latest.AddAvailableValue(I.getParent(), &I);
  Latest.AddAvailableValue(Twin.getParent(), &Twin);
  SmallVector<Use *> Readers;
  for (Instruction *Each : {&I, &Twin})
    for (Use &Reader : Each->uses())
      if (auto *User = cast<Instruction>(Reader.getUser());
          isa<PHINode>(User) || User->getParent() != Each->getParent())
        Readers.push_back(&Reader);
  for (Use *Reader : Readers)
    Latest.RewriteUse(*Reader);
  for (Instruction *Each : {&I, &Twin})
    Latest.UpdateDebugValues(Each);
}

void copyWayTo(BasicBlock &Header, const Cycle &Round) {
  SmallVector<BasicBlock *> Blocks(Round.blocks());
  erase(Blocks, &Header);
  ValueToValueMapTy Copies;
  SmallVector<BasicBlock *> Added;
  for (BasicBlock *Block : Blocks)
    Copies[Block] = Added.emplace_back(
        CloneBasicBlock(Block, Copies, ".entry", Header.getParent()));
  remapInstructionsInBlocks(Added, Copies);
  for (BasicBlock *Copy : Added)
    Copy->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
  redirectEntries(Blocks, Round, Header, Copies);
  SmallVector<Instruction *> Values;
  for (BasicBlock *Block : Blocks)
    append_range(Values, make_pointer_range(*Block));
  for (Instruction *I : Values)
    if (!I->getType()->isVoidTy())
      joinWithTwin(*I, *cast<Instruction>(Copies[I]));
}

bool mendOne(const PassContext &Context) {
  for (const Cycle *Top : Context.get<CycleAnalysis>().toplevel_cycles())
    for (const Cycle *Round : depth_first(Top))
      if (BasicBlock *Header = headerFor(*Round, Context)) {
        Context.applied(*Header->getTerminator(), "OneEntry",
                        "its cycle becomes a loop with one entry");
        copyWayTo(*Header, *Round);
        return true;
      }
  return false;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  if (F.hasOptSize() || F.hasFnAttribute(Attribute::Cold) ||
      none_of(F, [](const BasicBlock &Block) {
        return isa<SwitchInst>(Block.getTerminator());
      }))
    return PreservedAnalyses::all();
  unsigned Mended = 0;
  for (; Mended < MostCycles && mendOne(Context); ++Mended) {
    removeUnreachableBlocks(F);
    Context.analyses().invalidate(F, PreservedAnalyses::none());
  }
  return Mended != 0 ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

const PassInfo Info("cortune-one-entry",
                    "Makes a loop of code that a switch jumps into", {&MaxSize},
                    run);

} // namespace
} // namespace cortune
