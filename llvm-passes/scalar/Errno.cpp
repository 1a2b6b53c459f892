// cortune-errno: tells LLVM that a maths function changes no member of a
// struct.
//
//   for (i = 0; i < layer->count; i++)
//     y[i] = expf(x[i]);
//
// Such a call may set `errno`, which LLVM takes any `int` for. So the count is
// loaded anew after each call, and the loop has no known length.

#include "analysis/Library.h"
#include "support/PassContext.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace cortune {
namespace {

bool setsOnlyErrno(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->mayWriteToMemory() &&
         Call->getMemoryEffects()
             .getWithoutLoc(IRMemLocation::ErrnoMem)
             .doesNotAccessMemory();
}

/// Its type tag names a struct, beside the type of the member.
bool accessesMember(const Instruction &I) {
  const MDNode *Tag = I.getMetadata(LLVMContext::MD_tbaa);
  return Tag && isa<LoadInst, StoreInst>(I) &&
         getLoadStoreType(&I)->isIntegerTy() && Tag->getNumOperands() > 2 &&
         Tag->getOperand(0) != Tag->getOperand(1);
}

/// LLVM knows that of most maths functions, but not of those that round. Nor
/// does it know that the routines of complex arithmetic change nothing.
bool describeRoutines(Function &F) {
  bool Changed = false;
  for (Instruction &I : instructions(F)) {
    const bool Rounds =
        is_contained({Intrinsic::lrint, Intrinsic::lround}, mathsFunctionOf(I));
    if (!I.mayWriteToMemory() || !(Rounds || isComplexRoutine(I)))
      continue;
    cast<CallInst>(I).setMemoryEffects(
        Rounds ? MemoryEffects::errnoMemOnly(ModRefInfo::Mod)
               : MemoryEffects::none());
    cast<CallInst>(I).addFnAttr(Attribute::WillReturn);
    Changed = true;
  }
  return Changed;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  const bool Changed = describeRoutines(F);
  const auto First = find_if(instructions(F), setsOnlyErrno);
  if (First == inst_end(F) || none_of(instructions(F), accessesMember))
    return Changed ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                   : PreservedAnalyses::all();
  MDBuilder Nodes(F.getContext());
  MDNode *Members = MDNode::get(
      F.getContext(),
      Nodes.createAliasScope("members",
                             Nodes.createAliasScopeDomain("cortune.errno")));
  const auto Add = [&](Instruction &I, unsigned Kind) {
    I.setMetadata(Kind, MDNode::concatenate(I.getMetadata(Kind), Members));
  };
  for (Instruction &I : instructions(F)) {
    if (setsOnlyErrno(I))
      Add(I, LLVMContext::MD_noalias);
    else if (accessesMember(I))
      Add(I, LLVMContext::MD_alias_scope);
  }
  Context.applied(*First, "Apart",
                  "sets at most errno, which is no member of a struct");
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo
    Info("cortune-errno",
         "Tells LLVM that maths functions change no member of a struct", {},
         run);

} // namespace
} // namespace cortune
