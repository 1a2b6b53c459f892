#include "plan/emit/Rollback.h"

#include "analysis/Loops.h"
#include "support/FloatStatus.h"

using namespace llvm;
using namespace cortune::guard;

namespace cortune::plan {
namespace {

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

Rollback::Rollback(const Plan &P, unsigned MaxStrip, Value *MayOverwrite,
                   Invariants ValueOf, IRBuilder<> &Builder)
    : P(P), MayOverwrite(MayOverwrite), ValueOf(ValueOf), Builder(Builder) {
  uint64_t BytesPerIteration = 0;
  for (const Walk &W : P.Memory.Walks) {
    if (W.writesDensely() && (W.reads() || !isa<Constant>(MayOverwrite) ||
                              cast<Constant>(MayOverwrite)->isOneValue())) {
      // Those that the loop copies come first: they keep the alignment.
      Copies.insert(W.reads() ? Copies.begin() : Copies.end(), {&W});
      BytesPerIteration += W.High - W.Low;
    }
  }
  // Spills take stack too, and make each strip long enough anyway.
  const unsigned Bytes =
      StackBuffer::MaxBytes / (P.Spills && !Copies.empty() ? 2 : 1);
  Capacity = std::max<uint64_t>(
      P.Lanes,
      bit_floor(std::min<uint64_t>(
          MaxStrip, Bytes / std::max<uint64_t>(BytesPerIteration, 1))));
  if (P.Control.MaxTrips != 0 && P.Control.MaxTrips <= Capacity)
    Capacity = alignTo(P.Control.MaxTrips, P.Lanes);
  else if (!Copies.empty() || isCautious())
    Length = Capacity;
}

bool Rollback::isCautious() const {
  return P.ScalarCycles < AffordsLoss * P.VectorCycles;
}

unsigned Rollback::bytesOf(const Saved &Copy) const {
  return Capacity * unsigned(Copy.Of->High - Copy.Of->Low);
}

unsigned Rollback::bufferBytes() const {
  return sum_of(
      map_range(Copies, [&](const Saved &Copy) { return bytesOf(Copy); }), 0U);
}

void Rollback::useBuffer(Value *Buffer) {
  for (Saved &Copy : Copies) {
    Copy.Buffer = Buffer;
    Buffer = Builder.CreatePtrAdd(Buffer, Builder.getInt32(bytesOf(Copy)));
  }
}

/// The place in the buffer that matches the walk's start, for a strip that
/// begins at iteration \p First.
Value *Rollback::copyStart(const Saved &Copy, Value *First) {
  const int64_t Stride = Copy.Of->stride().value_or(0);
  const int64_t Offset =
      (Stride < 0 ? -Stride * (Capacity - 1) : 0) - Copy.Of->Low;
  return advanced(Builder,
                  Builder.CreatePtrAdd(Copy.Buffer, Builder.getInt32(Offset)),
                  Builder.getInt32(-Stride), First);
}

void Rollback::copy(const Saved &Copy, Value *First, Value *Count,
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

SmallVector<Backup> Rollback::begin(Value *First, Value *Count,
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
           commonAlignment(StackBuffer::Alignment,
                           P.TailLanes * (Copy.Of->High - Copy.Of->Low))});

  // Alias analysis lets restrict pointers cross assembly that never saw them.
  for (const Walk &W : P.Memory.Walks)
    notAfter(Builder, ValueOf(W.Start));
  beginStrip(Builder);
  for (auto &[Phi, Carry] : Carries)
    Carry = notBefore(Builder, Carry);
  return InLoop;
}

void Rollback::undo(Value *First, Value *Count) {
  for (const Saved &Copy : Copies)
    rarely(Builder, Copy.Of->reads() ? Builder.getTrue() : MayOverwrite,
           [&] { copy(Copy, First, Count, /*Restores=*/true); });
}

} // namespace cortune::plan
