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
// It runs before the vectorisers, while loops still look like their source, and
// again for what they have made.
//
// Under -mno-unaligned-access clang's code trusts the types too. There the pass
// keeps LLVM from using vld2.16 and its like on what is aligned only to bytes.

#include "exact/Alignment.h"

#include "analysis/Streams.h"
#include "support/PassContext.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Align Word = Align::Constant<4>();
/// No scalar type asks for this much, so the user has.
constexpr Align Declared = Align::Constant<16>();
constexpr unsigned DoubleBytes = 8;

bool isMember(const Instruction &I) {
  const MDNode *Tag = I.getMetadata(LLVMContext::MD_tbaa);
  return Tag && Tag->getNumOperands() > 1 &&
         Tag->getOperand(0) != Tag->getOperand(1);
}

/// True if clang makes \p Made with ldr or str, as it does to copy a float.
bool isCoreWord(const Access &Made) {
  if (Made.Bytes != Word.value() || Made.Via == Access::Unit::Neon)
    return false;
  if (Made.Via == Access::Unit::Core)
    return true;
  const auto IsOnlyCopied = [](const Value *V) {
    return isa<LoadInst>(V) && V->hasOneUse() && isa<StoreInst>(V->user_back());
  };
  const Value *Moved = Made.Writes ? Made.Inst->getOperand(0) : Made.Inst;
  return isa<Constant>(Moved) || IsOnlyCopied(Moved);
}

/// True for an integer that goes straight from a vector's lane to memory.
bool storesTotal(const Access &Made) {
  const auto *Call =
      Made.Writes ? dyn_cast<IntrinsicInst>(Made.Inst->getOperand(0)) : nullptr;
  return Call && Call->getType()->isIntegerTy() && Call->arg_size() == 1 &&
         Call->getArgOperand(0)->getType()->isVectorTy();
}

/// The words of one block that clang merges, and so needs aligned.
class Merged {
public:
  explicit Merged(BasicBlock &Block) {
    for (Instruction &I : Block) {
      const auto Made =
          isa<LoadInst, StoreInst>(I) ? Access::of(I) : std::nullopt;
      if (Made && isMember(I))
        Members.insert(placeOf(I));
      if (Made && Made->hasProvedAlignment() && Made->alignment() >= Word)
        if (const auto [Base, Offset, Writes] = placeOf(I);
            isAligned(Word, Offset))
          AlignedBases.insert(Base);
    }
  }

  /// True for neighbouring members of a struct, and for the rest of a copy.
  bool contains(Instruction &I) const {
    const auto [Base, Offset, Writes] = placeOf(I);
    const auto Bytes = static_cast<int64_t>(Word.value());
    return (AlignedBases.contains(Base) && isAligned(Word, Offset)) ||
           (isMember(I) && (Members.contains({Base, Offset - Bytes, Writes}) ||
                            Members.contains({Base, Offset + Bytes, Writes})));
  }

private:
  using Place = std::tuple<const Value *, int64_t, unsigned>;

  static Place placeOf(Instruction &I) {
    int64_t Offset = 0;
    const Value *Base = GetPointerBaseWithConstantOffset(
        getLoadStorePointerOperand(&I), Offset, I.getDataLayout());
    return {Base, Offset, isa<StoreInst>(I)};
  }

  DenseSet<Place> Members;
  SmallPtrSet<const Value *, 4> AlignedBases;
};

/// The most that \p Made may claim without proof, unless clang merges it.
Align trusted(const Access &Made, const LoopInfo &Loops) {
  const Type *Moved = getLoadStoreType(Made.Inst);
  const Loop *L = Loops.getLoopFor(Made.Inst->getParent());
  const bool Walks = L && !L->isLoopInvariant(Made.pointer());
  if (Moved->isVectorTy())
    return Walks && Made.Bytes <= DoubleBytes && !Moved->isFPOrFPVectorTy()
               ? Unmergeable
               : Word;
  if (Moved->isIntegerTy() &&
      (Made.Via == Access::Unit::Neon || storesTotal(Made)))
    return {};
  return Walks && isCoreWord(Made) ? Unmergeable : Made.alignment();
}

bool distrust(const Access &Made, const Merged &Around,
              const PassContext &Context) {
  const Align Claimed = Made.alignment();
  if (Made.hasProvedAlignment() || Claimed >= Declared)
    return false;
  const Align Trusted = trusted(Made, Context.get<LoopAnalysis>());
  // A vector's words may be taken apart again.
  if (Claimed <= Trusted && !getLoadStoreType(Made.Inst)->isVectorTy())
    return false;
  const Align Known =
      std::max(Around.contains(*Made.Inst) ? Word : Align(),
               provedAlignment(Made, Context.get<ScalarEvolutionAnalysis>()));
  if (Known >= std::max(Trusted, Word))
    Made.setAlignment(std::min(Claimed, Known));
  else
    setLoadStoreAlignment(Made.Inst,
                          std::min(Claimed, std::max(Trusted, Known)));
  return Made.alignment() < Claimed;
}

/// Has \p Made move bytes, if its shuffles could become a misaligned vldN or
/// vstN.
bool moveAsBytes(const Access &Made) {
  Instruction &I = *Made.Inst;
  Type *Moved = getLoadStoreType(&I);
  if (!Made.isShuffled() ||
      Made.alignment() >= std::max(1U, Moved->getScalarSizeInBits() / 8))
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

/// The lanes that the source itself names have their hints under clang too.
void keepOwnLanes(Function &F) {
  constexpr StringLiteral SeenMark = "cortune-lanes-noted";
  if (F.hasFnAttribute(SeenMark))
    return;
  F.addFnAttr(SeenMark);
  for (Instruction &I : instructions(F))
    if (const auto Made = Access::of(I); Made && isa<LoadInst, StoreInst>(I) &&
                                         Made->Via == Access::Unit::Neon &&
                                         !getLoadStoreType(&I)->isVectorTy())
      Made->setAlignment(Made->alignment());
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  keepOwnLanes(F);
  const bool IsStrict = forbidsMisalignment(F);
  bool Changed = false;
  for (BasicBlock &Block : F) {
    const Merged Around(Block);
    for (Instruction &I : make_early_inc_range(Block))
      if (const auto Made = Access::of(I); Made && isa<LoadInst, StoreInst>(I))
        Changed |=
            IsStrict ? moveAsBytes(*Made) : distrust(*Made, Around, Context);
  }
  if (!Changed)
    return PreservedAnalyses::all();
  Context.applied(F.front().front(), "Distrusted",
                  "this function's data may be less aligned than its types");
  // Only alignments have changed, unless loads were replaced.
  return IsStrict ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                  : PreservedAnalyses::all();
}

const PassInfo Info(Required(), "cortune-exact-alignment",
                    "Takes back the alignment that only a type promises", run);

} // namespace

bool mayBeCast(const Value &Pointer) {
  const auto IsPlainWord = [&](const User *Reader) {
    auto &I = *const_cast<Instruction *>(cast<Instruction>(Reader));
    const auto Made = Access::of(I);
    return getLoadStorePointerOperand(&I) == &Pointer && Made &&
           isCoreWord(*Made) && !isMember(I) && !Made->hasProvedAlignment() &&
           computeKnownBits(&Pointer, I.getDataLayout())
                   .countMinTrailingZeros() < Log2(Word);
  };
  return !isa<Constant>(Pointer) && any_of(Pointer.users(), IsPlainWord);
}

} // namespace cortune
