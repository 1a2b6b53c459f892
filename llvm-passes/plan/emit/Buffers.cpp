#include "plan/emit/Buffers.h"

#include "plan/emit/neon/Carries.h"
#include "plan/ir/graph/Scalars.h"
#include "support/Blocks.h"
#include "support/FloatStatus.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace cortune::plan {
namespace {

using Holds = Scratch::Holds;

constexpr unsigned QuadBytes = QuadBits / 8;
/// With more stores to a bit, it pays to skip the bits that are clear.
constexpr unsigned MostPredicated = 3;
/// Eight such steps fit the offset of any store.
constexpr int64_t LongestStep = 32;

/// Stores \p First at \p Offset from \p To if bit \p Bit of \p Mask is set, and
/// \p Second a step further if the next is. One shift gives both conditions,
/// and LLVM would repeat the loads and the addresses under each.
void storePairIf(IRBuilder<> &Builder, Value *Mask, unsigned Bit, Value *To,
                 const Store &Made, Value *First, Value *Second) {
  const char *Size = Made.Bits == WordBits        ? ""
                     : Made.Bits == NarrowestLane ? "b"
                                                  : "h";
  const int64_t Step = Made.To->stride().value_or(0);
  barrier(Builder, Builder.getInt32Ty(),
          formatv("lsls $0, $1, #{0}\n\tit mi\n\tstr{1}mi $3, [$2, #{2}]\n\t"
                  "it cs\n\tstr{1}cs $4, [$2, #{3}]",
                  WordBits - 1 - Bit, Size, Bit * Step, (Bit + 1) * Step)
              .str(),
          "=&r,r,r,r,r,~{cc},", {Mask, To, First, Second});
}

void copyChunk(IRBuilder<> &Builder, Value *To, Value *From, Value *Index,
               unsigned Bytes) {
  Type *Chunk = FixedVectorType::get(Builder.getInt8Ty(), Bytes);
  Value *Data = Builder.CreateAlignedLoad(
      Chunk, Builder.CreateGEP(Chunk, From, Index), Align(1));
  Builder.CreateAlignedStore(Data, Builder.CreateGEP(Chunk, To, Index),
                             Align(1));
}

} // namespace

void Buffers::place(Value *Space) {
  for (const Scratch &Buffer : P.Body->Buffers) {
    All.push_back({Buffer, Space});
    Space = Builder.CreatePtrAdd(Space, Builder.getInt32(P.bytesOf(Buffer)));
  }
}

Value *Buffers::address(const Walk &W, int64_t Offset, Value *Done) {
  return Builder.CreatePtrAdd(advanced(Builder, ValueOf(W.Start),
                                       ValueOf(W.Step),
                                       Builder.CreateAdd(First, Done)),
                              Builder.getInt32(Offset));
}

/// The copy of a falling walk fills its buffer from the end.
Value *Buffers::placeIn(const Placed &Buffer, Value *Done) {
  if (Buffer.What == Holds::Copy && Buffer.Of->stride() < 0)
    Done = Builder.CreateSub(Builder.getInt32(P.Capacity), Done);
  return Builder.CreatePtrAdd(
      Buffer.Start, Buffer.What == Holds::Mask
                        ? Builder.CreateLShr(Done, Log2_32(NarrowestLane))
                        : scaled(Builder, Done, Buffer.Bits / 8));
}

SmallVector<Value *> Buffers::after(Value *Done) {
  return map_to_vector(All,
                       [&](const Placed &Each) { return placeIn(Each, Done); });
}

/// A call of memcpy would take most registers from the loops around it.
void Buffers::copy(const Placed &Buffer, bool Restores) {
  const Walk &W = *Buffer.Of;
  const bool Falls = W.stride() < 0;
  Value *To = Falls && Buffer.What == Holds::Copy ? placeIn(Buffer, Count)
                                                  : Buffer.Start;
  Value *From = address(W, W.Low,
                        Falls ? Builder.CreateSub(Count, Builder.getInt32(1))
                              : Builder.getInt32(0));
  if (Restores)
    std::swap(To, From);
  const unsigned GroupBytes = P.TailLanes * Buffer.Bits / 8;
  const unsigned ChunkBytes = MinAlign(GroupBytes, QuadBytes);
  Value *Chunks =
      scaled(Builder, Builder.CreateLShr(Count, Log2_32(P.TailLanes)),
             GroupBytes / ChunkBytes);
  PlainLoop Index(Builder, Builder.getInt32(0), "neon.copy");
  copyChunk(Builder, To, From, Index.Phi, ChunkBytes);
  Value *Next = Builder.CreateAdd(Index.Phi, Builder.getInt32(1));
  Index.repeatWhile(Builder.CreateICmpNE(Next, Chunks), Next);
}

void Buffers::begin(Value *From, Value *Iterations) {
  First = From;
  Count = Iterations;
  // What is only overwritten in odd cases is copied apart, to keep the loop
  // lean.
  guard::rarely(Builder, MayOverwrite, [&] {
    for (const Placed &Buffer : All)
      if (Buffer.What == Holds::Snapshot)
        copy(Buffer, /*Restores=*/false);
  });
}

/// Null unless \p Buffer has no elements, as its store has just this value.
Value *Buffers::onlyValue(const Placed &Buffer) {
  return Buffer.What == Holds::OneValue
             ? wordOf(Builder, *Buffer.For->Value, nullptr)
             : nullptr;
}

/// Stores element \p Index after \p From in \p Buffer, that many steps from \p
/// To.
void Buffers::storeOne(const Placed &Buffer, Value *From, Value *To,
                       Value *Index) {
  const Store &Made = *Buffer.For;
  Type *Element = Builder.getIntNTy(Made.Bits);
  Value *Contents = onlyValue(Buffer);
  Contents = Contents ? Builder.CreateTrunc(Contents, Element)
                      : Builder.CreateAlignedLoad(
                            Element,
                            Builder.CreatePtrAdd(
                                From, scaled(Builder, Index, Buffer.Bits / 8)),
                            Align(Made.Bits / 8));
  const bool IsAligned = forbidsMisalignment(P.function());
  Builder.CreateAlignedStore(
      Contents, advanced(Builder, To, ValueOf(Made.To->Step), Index),
      Align(IsAligned ? std::min(Made.Bits, WordBits) / 8 : 1));
}

// The oldest contents must come back last.
void Buffers::undo() {
  const auto IsOld = [](const Placed &B) { return B.What == Holds::OldValues; };
  if (any_of(All, IsOld)) {
    PlainLoop Left(Builder, Count, "neon.undo");
    Value *Index = Builder.CreateSub(Left.Phi, Builder.getInt32(1));
    for (const Placed &Buffer : make_filter_range(All, IsOld))
      storeOne(Buffer, Buffer.Start,
               address(*Buffer.Of, Buffer.For->Offset, Builder.getInt32(0)),
               Index);
    Left.repeatWhile(Builder.CreateIsNotNull(Index), Index);
  }
  for (const Placed &Buffer : All)
    if (Buffer.What == Holds::Copy)
      copy(Buffer, /*Restores=*/true);
  guard::rarely(Builder, MayOverwrite, [&] {
    for (const Placed &Buffer : All)
      if (Buffer.What == Holds::Snapshot)
        copy(Buffer, /*Restores=*/true);
  });
}

void Buffers::commit() {
  for (const Placed &Buffer : All)
    if (Buffer.What == Holds::Mask)
      commit(Buffer);
}

/// Goes through all bits of \p Word, with no branch on them.
void Buffers::storeEach(ArrayRef<Move> Stores, Value *Word) {
  constexpr unsigned AtOnce = 8;
  BasicBlock *Before = Builder.GetInsertBlock();
  PlainLoop Index(Builder, Builder.getInt32(0), "neon.lanes");
  SmallVector<std::pair<PHINode *, PHINode *>, 2> Pointers;
  for (const Move &Each : Stores)
    Pointers.emplace_back(Builder.CreatePHI(Each.From->getType(), 2),
                          Builder.CreatePHI(Each.To->getType(), 2));
  Value *Mask = Builder.CreateLShr(Word, Index.Phi);
  for (const auto &[Each, Phis] : zip_equal(Stores, Pointers)) {
    const auto [From, To] = Phis;
    const unsigned Bits = Each.Buffer->Bits;
    Value *Only = onlyValue(*Each.Buffer);
    const unsigned PerGroup = Only ? AtOnce : std::min(AtOnce, QuadBits / Bits);
    for (unsigned Group = 0; Group < AtOnce; Group += PerGroup) {
      SmallVector<Value *> Values(Only ? PerGroup : 0, Only);
      for (unsigned Bit = Group * Bits; Values.size() < PerGroup; Bit += Bits)
        Values.push_back(Builder.CreateLShr(
            Builder.CreateAlignedLoad(
                Builder.getInt32Ty(),
                Builder.CreateConstGEP1_32(Builder.getInt32Ty(), From,
                                           Bit / WordBits),
                Align(WordBits / 8)),
            Bit % WordBits));
      for (unsigned Lane = 0; Lane < PerGroup; Lane += 2)
        storePairIf(Builder, Mask, Group + Lane, To, *Each.Buffer->For,
                    Values[Lane], Values[Lane + 1]);
    }
    From->addIncoming(Each.From, Before);
    From->addIncoming(Builder.CreatePtrAdd(From, Builder.getInt32(Bits)),
                      From->getParent());
    To->addIncoming(Each.To, Before);
    To->addIncoming(advanced(Builder, To, ValueOf(Each.Buffer->Of->Step),
                             Builder.getInt32(AtOnce)),
                    To->getParent());
  }
  Value *Next = Builder.CreateAdd(Index.Phi, Builder.getInt32(AtOnce));
  Index.repeatWhile(Builder.CreateICmpNE(Next, Builder.getInt32(WordBits)),
                    Next);
}

/// Stores a word's worth of neighbouring elements.
void Buffers::storeAll(const Move &Each) {
  const unsigned Bits = Each.Buffer->For->Bits;
  Value *Only = onlyValue(*Each.Buffer);
  if (Only)
    Only = Builder.CreateVectorSplat(
        QuadBits / Bits, Builder.CreateTrunc(Only, Builder.getIntNTy(Bits)));
  for (unsigned Chunk = 0; Chunk < WordBits * Bits / QuadBits; ++Chunk)
    if (Only)
      Builder.CreateAlignedStore(
          Builder.CreateBitCast(
              Only, FixedVectorType::get(Builder.getInt8Ty(), QuadBytes)),
          Builder.CreateConstGEP1_32(Only->getType(), Each.To, Chunk),
          Align(1));
    else
      copyChunk(Builder, Each.To, Each.From, Builder.getInt32(Chunk),
                QuadBytes);
}

/// Goes from one set bit of \p Word to the next.
void Buffers::storeSet(ArrayRef<Move> Stores, Value *Word) {
  PlainLoop Left(Builder, Word, "neon.lanes");
  Value *Index = Builder.CreateBinaryIntrinsic(Intrinsic::cttz, Left.Phi,
                                               Builder.getTrue());
  for (const auto &[Buffer, From, To] : Stores)
    storeOne(*Buffer, From, To, Index);
  Value *Rest = Builder.CreateAnd(
      Left.Phi, Builder.CreateSub(Left.Phi, Builder.getInt32(1)));
  Left.repeatWhile(Builder.CreateIsNotNull(Rest), Rest);
}

/// Takes a word of \p Mask at a time: with no bit set, with all, or else bit by
/// bit.
void Buffers::commit(const Placed &Mask) {
  Constant *const All32 = Builder.getInt32(-1);
  PlainLoop Words(Builder, Builder.getInt32(0), "neon.commit");
  Value *Bits = Builder.CreateFreeze(Builder.CreateAlignedLoad(
      Builder.getInt32Ty(), placeIn(Mask, Words.Phi), Align(WordBits / 8)));
  Value *Next = Builder.CreateAdd(Words.Phi, Builder.getInt32(WordBits));
  Bits = Builder.CreateAnd(
      Bits, Builder.CreateLShr(All32, Builder.CreateBinaryIntrinsic(
                                          Intrinsic::usub_sat, Next, Count)));
  BasicBlock *Done = newBlock(Builder, "neon.committed");
  const auto Unless = [&](Value *Condition, BasicBlock *Target) {
    BasicBlock *Otherwise = newBlock(Builder, "neon.some");
    Builder.CreateCondBr(Condition, Target, Otherwise);
    Builder.SetInsertPoint(Otherwise);
  };
  Unless(Builder.CreateIsNull(Bits), Done);

  SmallVector<Move, 2> Stores;
  for (const Placed &Buffer : All)
    if (is_contained({Holds::NewValues, Holds::OneValue}, Buffer.What) &&
        Buffer.For->Mask == Mask.For->Mask)
      Stores.push_back({&Buffer, placeIn(Buffer, Words.Phi),
                        address(*Buffer.Of, Buffer.For->Offset, Words.Phi)});
  const auto IsDense = [](const Move &Each) {
    return Each.Buffer->Of->stride() == Each.Buffer->For->Bits / 8;
  };
  const auto IsNear = [](const Move &Each) {
    return Each.Buffer->For->Bits <= WordBits &&
           std::abs(Each.Buffer->Of->stride().value_or(SmallestPage)) <=
               LongestStep;
  };
  if (all_of(Stores, IsDense)) {
    BasicBlock *Mixed = newBlock(Builder, "neon.mixed");
    Unless(Builder.CreateICmpNE(Bits, All32), Mixed);
    for (const Move &Each : Stores)
      storeAll(Each);
    Builder.CreateBr(Done);
    Builder.SetInsertPoint(Mixed);
  }

  if (Stores.size() <= MostPredicated && all_of(Stores, IsNear))
    storeEach(Stores, Bits);
  else
    storeSet(Stores, Bits);
  Builder.CreateBr(Done);
  Builder.SetInsertPoint(Done);
  Words.repeatWhile(Builder.CreateICmpULT(Next, Count), Next);
}

} // namespace cortune::plan
