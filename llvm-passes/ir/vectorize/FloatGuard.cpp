#include "ir/vectorize/FloatGuard.h"

#include "support/FloatStatus.h"
#include "support/GuardMarks.h"
#include "support/Loops.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;
using namespace cortune::guard;

namespace cortune::vectorize {
namespace {

/// Stack for the copies of one strip, unless a single iteration needs more.
constexpr unsigned BackupBytes = 2048;
/// More would cost a frame pointer.
constexpr Align BackupAlignment = Align::Constant<DoubleBits / 8>();

/// At this speed-up, a whole run on NEON that is lost adds under 30% to the
/// scalar loop's time.
constexpr double AffordsLoss = 3.5;

/// A call of memcpy would take most registers from the loops around it.
void copyBytes(IRBuilder<> &Builder, Value *To, Value *From, Value *Chunks,
               unsigned ChunkBytes) {
  BasicBlock *Before = Builder.GetInsertBlock();
  const auto NewBlock = [&] {
    return BasicBlock::Create(Before->getContext(), "neon.copy",
                              Before->getParent(), Before->getNextNode());
  };
  BasicBlock *After = NewBlock();
  BasicBlock *Body = NewBlock();
  Builder.CreateBr(Body);
  Builder.SetInsertPoint(Body);
  PHINode *Index = Builder.CreatePHI(Chunks->getType(), 2);
  Type *Chunk = FixedVectorType::get(Builder.getInt8Ty(), ChunkBytes);
  Value *Data = Builder.CreateAlignedLoad(
      Chunk, Builder.CreateGEP(Chunk, From, Index), Align(1));
  Builder.CreateAlignedStore(Data, Builder.CreateGEP(Chunk, To, Index),
                             Align(1));
  Value *Next = Builder.CreateAdd(Index, Builder.getInt32(1));
  Index->addIncoming(Builder.getInt32(0), Before);
  Index->addIncoming(Next, Body);
  Instruction *BackEdge =
      Builder.CreateCondBr(Builder.CreateICmpEQ(Next, Chunks), After, Body);
  annotate(*BackEdge, RemainderMark, 1);
  annotate(*BackEdge, "llvm.loop.isvectorized", 1);
  annotate(*BackEdge, "llvm.loop.unroll.disable");
  Builder.SetInsertPoint(After);
}

} // namespace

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
      Copies.push_back({&W, nullptr, 0});
      BytesPerIteration += W.High - W.Low;
    }
  }
  unsigned Capacity = std::max<uint64_t>(
      P.Lanes,
      bit_floor(std::min<uint64_t>(
          MaxStrip, BackupBytes / std::max<uint64_t>(BytesPerIteration, 1))));
  if (P.N.MaxTrips != 0 && P.N.MaxTrips <= Capacity)
    Capacity = alignTo(P.N.MaxTrips, P.Lanes);
  else if (!Copies.empty() || isCautious())
    Length = Capacity;

  Function &F = *P.N.L.getHeader()->getParent();
  IRBuilder<> AtEntry(&F.getEntryBlock(), F.getEntryBlock().begin());
  for (Saved &Copy : Copies) {
    AllocaInst *Slot = AtEntry.CreateAlloca(
        ArrayType::get(AtEntry.getInt8Ty(),
                       Capacity * (Copy.Of->High - Copy.Of->Low)),
        nullptr, "backup");
    Slot->setAlignment(BackupAlignment);
    Copy.Buffer = Slot;
    Copy.Capacity = Capacity;
  }
}

bool FloatGuard::isCautious() const {
  return P.ScalarCycles < AffordsLoss * P.VectorCycles;
}

void FloatGuard::reserveStack() {
  for (const Saved &Copy : Copies)
    Builder.CreateLifetimeStart(Copy.Buffer);
}

void FloatGuard::releaseStack() {
  for (const Saved &Copy : Copies)
    Builder.CreateLifetimeEnd(Copy.Buffer);
}

/// The place in the buffer that matches the walk's start, for a strip that
/// begins at iteration \p First.
Value *FloatGuard::copyStart(const Saved &Copy, Value *First) {
  const int64_t Stride = Copy.Of->stride().value_or(0);
  const int64_t Offset =
      (Stride < 0 ? -Stride * (Copy.Capacity - 1) : 0) - Copy.Of->Low;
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
  Value *To = Copy.Of->reads() ? Range(copyStart(Copy, First)) : Copy.Buffer;
  Value *From = Range(ValueOf(Copy.Of->Start));
  if (Restores)
    std::swap(To, From);
  const uint64_t GroupBytes = P.TailLanes * std::abs(Stride);
  const unsigned ChunkBytes = MinAlign(GroupBytes, QuadBits / 8);
  Value *Groups = Builder.CreateLShr(Count, Log2_32(P.TailLanes));
  copyBytes(
      Builder, To, From,
      Builder.CreateMul(Groups, Builder.getInt32(GroupBytes / ChunkBytes)),
      ChunkBytes);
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
