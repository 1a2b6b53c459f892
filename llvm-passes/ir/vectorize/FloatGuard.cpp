#include "ir/vectorize/FloatGuard.h"

#include "support/FloatStatus.h"
#include "support/GuardMarks.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;
using namespace cortune::guard;

namespace cortune::vectorize {
namespace {

/// Stack for the copies of one strip, unless a single iteration needs more.
constexpr unsigned BackupBytes = 2048;
/// More would cost a frame pointer.
constexpr Align BackupAlignment = Align::Constant<DoubleBits / 8>();

} // namespace

Value *roundsOtherwise(IRBuilder<> &Builder, Value *Status) {
  return Builder.CreateIsNotNull(
      Builder.CreateAnd(Status, guard::RoundingMode));
}

MDNode *rarelyTaken(IRBuilder<> &Builder) {
  return MDBuilder(Builder.getContext()).createUnlikelyBranchWeights();
}

FloatGuard::FloatGuard(const Plan &P, unsigned MaxStrip, Value *MayOverwrite,
                       Invariants ValueOf, IRBuilder<> &Builder)
    : P(P), MayOverwrite(MayOverwrite), ValueOf(ValueOf), Builder(Builder),
      Flags((P.Risks.Flushes ? Underflow | InputDenormal : 0) |
            (P.Risks.NaNs ? InvalidOperation : 0)) {
  uint64_t BytesPerIteration = 0;
  for (const Walk &W : P.Memory.Walks) {
    if (W.writesDensely() && (W.reads() || !isa<Constant>(MayOverwrite) ||
                              cast<Constant>(MayOverwrite)->isOneValue())) {
      Copies.push_back({&W, nullptr});
      BytesPerIteration += W.High - W.Low;
    }
  }
  Length = std::max<uint64_t>(
      P.Lanes,
      bit_floor(std::min<uint64_t>(
          MaxStrip, BackupBytes / std::max<uint64_t>(BytesPerIteration, 1))));

  Function &F = *P.N.L.getHeader()->getParent();
  IRBuilder<> AtEntry(&F.getEntryBlock(), F.getEntryBlock().begin());
  for (Saved &Copy : Copies) {
    AllocaInst *Slot = AtEntry.CreateAlloca(
        ArrayType::get(AtEntry.getInt8Ty(),
                       Length * (Copy.Of->High - Copy.Of->Low)),
        nullptr, "backup");
    Slot->setAlignment(BackupAlignment);
    Copy.Buffer = Slot;
  }
}

Value *FloatGuard::failed(Value *Status) {
  return Builder.CreateIsNotNull(Builder.CreateAnd(Status, Flags));
}

Value *FloatGuard::takeFlags(Value *Status) {
  for (const Saved &Copy : Copies)
    Builder.CreateLifetimeStart(Copy.Buffer);
  Value *Clear = Builder.CreateAnd(Status, ~Flags);
  rarely(Builder, failed(Status), [&] { writeStatus(Builder, Clear); });
  return Clear;
}

void FloatGuard::returnFlags(Value *Status) {
  for (const Saved &Copy : Copies)
    Builder.CreateLifetimeEnd(Copy.Buffer);
  rarely(Builder, failed(Status), [&] {
    Value *Now = readStatus(Builder);
    writeStatus(Builder,
                Builder.CreateOr(Now, Builder.CreateAnd(Status, Flags)));
  });
}

/// The place in the buffer that matches the walk's start, for a strip that
/// begins at iteration \p First.
Value *FloatGuard::copyStart(const Saved &Copy, Value *First) {
  const int64_t Stride = Copy.Of->stride().value_or(0);
  const int64_t Offset =
      (Stride < 0 ? -Stride * (Length - 1) : 0) - Copy.Of->Low;
  return advanced(Builder,
                  Builder.CreatePtrAdd(Copy.Buffer, Builder.getInt32(Offset)),
                  Builder.getInt32(-Stride), First);
}

void FloatGuard::copy(const Saved &Copy, Value *First, Value *Count,
                      bool Restores) {
  const int64_t Stride = Copy.Of->stride().value_or(0);
  Value *Lowest = First;
  if (Stride < 0)
    Lowest =
        Builder.CreateAdd(First, Builder.CreateSub(Count, Builder.getInt32(1)));
  const auto Range = [&](Value *Start) {
    return Builder.CreatePtrAdd(
        advanced(Builder, Start, Builder.getInt32(Stride), Lowest),
        Builder.getInt32(Copy.Of->Low));
  };
  Value *To = Range(copyStart(Copy, First));
  Value *From = Range(ValueOf(Copy.Of->Start));
  if (Restores)
    std::swap(To, From);
  Builder.CreateMemCpy(
      To, Align(1), From, Align(1),
      Builder.CreateMul(Count, Builder.getInt32(std::abs(Stride))));
}

SmallVector<Backup> FloatGuard::begin(Value *First, Value *Count,
                                      PhiValues &Carries) {
  // What is only overwritten in odd cases is copied apart, to keep the loop
  // lean.
  rarely(Builder, MayOverwrite, [&] {
    for (const Saved &Copy : Copies)
      if (!Copy.Of->reads())
        copy(Copy, First, Count, /*Restores=*/false);
  });
  SmallVector<Backup> InLoop;
  for (const Saved &Copy : Copies)
    if (Copy.Of->reads())
      InLoop.push_back(
          {Copy.Of, copyStart(Copy, First),
           commonAlignment(BackupAlignment,
                           P.TailLanes * (Copy.Of->High - Copy.Of->Low))});

  // Alias analysis lets restrict pointers cross assembly that never saw them.
  for (const Walk &W : P.Memory.Walks)
    barrier(Builder, Builder.getVoidTy(), "", "r,", ValueOf(W.Start));
  barrier(Builder, Builder.getVoidTy(), guard::Begin, "", {});
  for (auto &[Phi, Carry] : Carries)
    Carry = barrier(Builder, Carry->getType(), "", "=w,0,", Carry);
  return InLoop;
}

Value *FloatGuard::end(const PhiValues &Carries) {
  SmallVector<Value *> Inputs;
  std::string Constraints = "=r,";
  for (const auto &[Phi, Carry] : Carries) {
    Inputs.push_back(Carry);
    Constraints += "w,";
  }
  return barrier(Builder, Builder.getInt32Ty(), guard::End, Constraints,
                 Inputs);
}

void FloatGuard::undo(Value *First, Value *Count, Value *Status) {
  writeStatus(Builder, Status);
  for (const Saved &Copy : Copies)
    rarely(Builder, Copy.Of->reads() ? Builder.getTrue() : MayOverwrite,
           [&] { copy(Copy, First, Count, /*Restores=*/true); });
}

void FloatGuard::label(const Stage &Emitted) {
  for (const auto &[Block, Scope] : Emitted.Regions) {
    MDNode *Label =
        MDBuilder(Block->getContext()).createPCSections({{guard::Label, {}}});
    for (Instruction &I : *Block)
      if (Scope && isa<FCmpInst, BinaryOperator>(I) &&
          I.getOperand(0)->getType()->isFPOrFPVectorTy())
        I.setMetadata(LLVMContext::MD_pcsections, Label);
  }
}

} // namespace cortune::vectorize
