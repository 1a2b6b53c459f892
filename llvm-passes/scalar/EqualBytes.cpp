// cortune-equal-bytes: compares a few bytes for equality without a call.
//
//   memcmp(a, b, 6) == 0        ((a32 ^ b32) | (a16 ^ b16)) == 0
//
// LLVM does so only for one aligned word, and the C library goes byte by byte
// or takes dozens of cycles to start.

#include "analysis/Library.h"
#include "support/PassContext.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MaxBytes{
    "max-bytes", 32, 0, 256,
    "Most bytes to compare in a loop; half as many outside"};

constexpr uint64_t WordBytes = 4;

/// The last piece overlaps the one before it.
Value *differences(CallInst &Call, uint64_t Bytes) {
  IRBuilder<> Builder(&Call);
  const uint64_t Piece = std::min(WordBytes, bit_floor(Bytes));
  Value *Any = nullptr;
  for (uint64_t Offset = 0; Offset < Bytes; Offset += Piece) {
    const auto Load = [&](unsigned Side) {
      return Builder.CreateAlignedLoad(
          Builder.getIntNTy(8 * Piece),
          Builder.CreatePtrAdd(
              Call.getArgOperand(Side),
              Builder.getInt32(std::min(Offset, Bytes - Piece))),
          Align(1));
    };
    Value *First = Load(0);
    Value *Differs = Builder.CreateXor(First, Load(1));
    Any = Any ? Builder.CreateOr(Any, Differs) : Differs;
  }
  return Builder.CreateZExt(Builder.CreateIsNotNull(Any), Call.getType());
}

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (!testsEqualBytes(I))
      continue;
    const auto *Size = dyn_cast<ConstantInt>(I.getOperand(2));
    const bool InLoop = Context.get<LoopAnalysis>().getLoopFor(I.getParent());
    if (!Size || Size->isZero() ||
        Size->getValue().ugt(Context[MaxBytes] / (InLoop ? 1 : 2)) ||
        F.hasOptSize() || forbidsMisalignment(F)) {
      Context.declined(I, Reason::AlreadyBest,
                       "the call is smaller, or as fast");
      continue;
    }
    Context.applied(I, "Inlined", "compares words instead of calling");
    I.replaceAllUsesWith(differences(cast<CallInst>(I), Size->getZExtValue()));
    I.eraseFromParent();
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none().preserveSet<CFGAnalyses>()
                 : PreservedAnalyses::all();
}

const PassInfo Info("cortune-equal-bytes",
                    "Compares a few bytes for equality without a call",
                    {&MaxBytes}, run);

} // namespace
} // namespace cortune
