// cortune-exact-alignment: takes back the alignment that only a type promises.
//
//   for (i = 0; i < n; i++) hash = (hash ^ words[i]) * prime;
//
// runs under clang when `words` was cast from any address, since ldr needs no
// alignment. Unrolled, its loads would merge into an ldm, which does; and a
// vector of 64-bit integers would get a hint. So an access keeps only the
// alignment that clang's code relies on as well, or that follows from its
// object. Later passes trust what is left, and raise it by proof or test.

#include "support/PassContext.h"
#include "support/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace cortune {
namespace {

/// Too little for any merged access or hint.
constexpr Align Halfword = Align::Constant<2>();
constexpr Align Word = Align::Constant<4>();
/// No scalar type asks for this much, so the user has.
constexpr Align Declared = Align::Constant<16>();

/// clang merges the neighbouring members of a struct.
bool isMember(const Instruction &I) {
  const MDNode *Tag = I.getMetadata(LLVMContext::MD_tbaa);
  return Tag && Tag->getNumOperands() > 1 &&
         Tag->getOperand(0) != Tag->getOperand(1);
}

/// The most that \p Made may claim without proof.
Align trusted(const Access &Made, const LoopInfo &Loops) {
  const Type *Moved = getLoadStoreType(Made.Inst);
  const bool IsWord = Moved->isIntegerTy(32) && Made.Via == Access::Unit::Core;
  if (Made.alignment() >= Declared || (!IsWord && !Moved->isVectorTy()))
    return Made.alignment();
  const Loop *L = Loops.getLoopFor(Made.Inst->getParent());
  const bool Walks = L && !L->isLoopInvariant(Made.pointer());
  if (Walks && Moved->isIntOrIntVectorTy() && !isMember(*Made.Inst))
    return Halfword;
  return IsWord ? Made.alignment() : Word;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  // There, clang's code relies on the types too.
  if (forbidsMisalignment(F))
    return PreservedAnalyses::all();
  const Instruction *First = nullptr;
  for (Instruction &I : instructions(F)) {
    const auto Made =
        isa<LoadInst, StoreInst>(I) ? Access::of(I) : std::nullopt;
    if (!Made || Made->hasProvedAlignment())
      continue;
    const Align Trusted = trusted(*Made, Context.get<LoopAnalysis>());
    if (Made->alignment() <= Trusted)
      continue;
    const Align Proved =
        provedAlignment(*Made, Context.get<ScalarEvolutionAnalysis>());
    if (Made->alignment() <= Proved) {
      Made->setAlignment(Made->alignment());
      continue;
    }
    setLoadStoreAlignment(&I, std::max(Trusted, Proved));
    First = First ? First : &I;
  }
  if (First)
    Context.applied(*First, "Distrusted",
                    "this function's pointers may be less aligned than their "
                    "types");
  return PreservedAnalyses::all();
}

const PassInfo Info(Required(), "cortune-exact-alignment",
                    "Takes back the alignment that only a type promises", run);

} // namespace
} // namespace cortune
