// cortune-short-loops: notes the loops that walk along a small array.
//
//   struct polygon { vec2 corner[8]; int count; };
//   for (i = 0; i < p->count; i++) ... p->corner[i] ...        8 trips or fewer
//
// Programs do index past such members, so no result rests on the note: it only
// keeps later passes from preparing for long runs. It is taken early because
// LLVM soon drops the types of addresses.

#include "analysis/Loops.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

/// An array of one element usually stands for one of any length.
constexpr uint64_t FewestElements = 2;
constexpr uint64_t MostElements = 16;

/// Calls \p Visit with each index of \p Address, and the array that it is for.
void forEachSubscript(GetElementPtrInst &Address,
                      function_ref<void(Value *, const ArrayType &)> Visit) {
  const auto *Member = dyn_cast<GEPOperator>(Address.getPointerOperand());
  Type *Whole = Member ? Member->getResultElementType() : nullptr;
  for (auto Step = gep_type_begin(Address); Step != gep_type_end(Address);
       ++Step) {
    // A first member has no address of its own.
    while (isa_and_nonnull<StructType>(Whole) &&
           Whole->getStructNumElements() != 0)
      Whole = Whole->getStructElementType(0);
    if (const auto *Array = dyn_cast_or_null<ArrayType>(Whole);
        Array && Array->getElementType() == Step.getIndexedType())
      Visit(Step.getOperand(), *Array);
    Whole = Step.getIndexedType();
  }
}

PreservedAnalyses run(PassContext &Context) {
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  for (Loop *L : Loops.getLoopsInPreorder()) {
    uint64_t Fewest = MostElements + 1;
    const auto Note = [&](Value *Index, const ArrayType &Array) {
      const uint64_t Elements = Array.getNumElements();
      if (Elements < FewestElements || Elements >= Fewest ||
          isa<Constant>(Index) || !Index->getType()->isIntegerTy(32))
        return;
      const auto *Counter = dyn_cast<SCEVAddRecExpr>(
          Context.get<ScalarEvolutionAnalysis>().getSCEV(Index));
      if (Counter && Counter->getLoop() == L &&
          isa<SCEVConstant>(Counter->getOperand(1)))
        Fewest = Elements;
    };
    const BasicBlock *Latch = L->getLoopLatch();
    for (BasicBlock *Block : L->blocks())
      if (Latch && Context.get<DominatorTreeAnalysis>().dominates(Block, Latch))
        for (Instruction &I : *Block)
          if (auto *Address = dyn_cast<GetElementPtrInst>(&I))
            forEachSubscript(*Address, Note);
    if (Fewest > MostElements)
      continue;
    addStringMetadataToLoop(L, ShortMark, Fewest);
    Context.applied(*L, "Short",
                    "walks along an array of " + Twine(Fewest) + " elements");
  }
  return PreservedAnalyses::all();
}

const PassInfo Info("cortune-short-loops",
                    "Notes the loops that walk along a small array", {}, run);

} // namespace
} // namespace cortune
