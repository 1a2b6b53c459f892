// cortune-exact-alignment: takes back the alignment that only a type promises.
//
//   for (i = 0; i < n; i++) hash = (hash ^ words[i]) * prime;
//
// runs under clang when `words` was cast from any address, since ldr needs no
// alignment. Unrolled, its loads would merge into an ldm, which does; and a
// vector of 64-bit integers would get a hint. So an access keeps only the
// alignment that clang's code relies on as well, or that follows from its
// object. Later passes trust what is left, and raise it by proof or test.
//
// Under -mno-unaligned-access clang's code trusts the types too. There the pass
// keeps LLVM from using vld2.16 and its like on what is aligned only to bytes.

#include "exact/Alignment.h"

#include "support/PassContext.h"
#include "support/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/KnownBits.h"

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

/// Has \p Made move bytes, if its shuffles could become a misaligned vldN or
/// vstN.
bool moveAsBytes(const Access &Made) {
  Instruction &I = *Made.Inst;
  Type *Moved = getLoadStoreType(&I);
  if (!Made.isShuffled() ||
      Made.alignment() >= Moved->getScalarSizeInBits() / 8 ||
      Moved->isPtrOrPtrVectorTy())
    return false;
  IRBuilder<> Builder(&I);
  Type *Bytes = FixedVectorType::get(Builder.getInt8Ty(), Made.Bytes);
  if (Made.Writes) {
    I.setOperand(0, Builder.CreateBitCast(I.getOperand(0), Bytes));
    return true;
  }
  LoadInst *Load =
      Builder.CreateAlignedLoad(Bytes, Made.pointer(), Made.alignment());
  Load->setAAMetadata(I.getAAMetadata());
  I.replaceAllUsesWith(Builder.CreateBitCast(Load, Moved));
  I.eraseFromParent();
  return true;
}

bool distrust(const Access &Made, const PassContext &Context) {
  const Align Trusted = trusted(Made, Context.get<LoopAnalysis>());
  if (Made.hasProvedAlignment() || Made.alignment() <= Trusted)
    return false;
  const Align Proved =
      provedAlignment(Made, Context.get<ScalarEvolutionAnalysis>());
  if (Made.alignment() <= Proved) {
    Made.setAlignment(Made.alignment());
    return false;
  }
  setLoadStoreAlignment(Made.Inst, std::max(Trusted, Proved));
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  const bool IsStrict = forbidsMisalignment(F);
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (const auto Made = Access::of(I); Made && isa<LoadInst, StoreInst>(I))
      Changed |= IsStrict ? moveAsBytes(*Made) : distrust(*Made, Context);
  if (!Changed)
    return PreservedAnalyses::all();
  Context.applied(F.front().front(), "Distrusted",
                  "this function's data may be less aligned than its types");
  return PreservedAnalyses::none().preserveSet<CFGAnalyses>();
}

const PassInfo Info(Required(), "cortune-exact-alignment",
                    "Takes back the alignment that only a type promises", run);

} // namespace

bool mayBeCast(const Value &Pointer) {
  return !isa<Constant>(Pointer) &&
         any_of(Pointer.users(), [&](const User *Reader) {
           auto &I = *const_cast<Instruction *>(cast<Instruction>(Reader));
           const auto Made = Access::of(I);
           return getLoadStorePointerOperand(&I) == &Pointer && Made &&
                  getLoadStoreType(&I)->isIntegerTy(32) && !isMember(I) &&
                  !Made->hasProvedAlignment() &&
                  computeKnownBits(&Pointer, I.getDataLayout())
                          .countMinTrailingZeros() < Log2(Word);
         });
}

} // namespace cortune
