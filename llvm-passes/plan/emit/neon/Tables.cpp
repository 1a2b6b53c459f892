// A stage's loads from tables.

#include "plan/emit/neon/Stage.h"

#include "plan/ir/graph/Scalars.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {

/// The last row may reach beyond the table. That of a known object is read
/// byte by byte instead.
const Registers &Stage::rowsOf(const Node &Lookup) {
  const auto Length = int64_t(Lookup[1]->value());
  Registers &Held = Rows[{Lookup.From, Lookup.Offset, Length}];
  if (!Held.empty())
    return Held;
  IRBuilder<> Before(blockOf(nullptr));
  VectorType *Row = Ops.type(NarrowestLane, RowBytes);
  const auto *Object = dyn_cast<SCEVUnknown>(Lookup.From->Start);
  const std::optional<uint64_t> Size =
      Object ? sizeOfObject(*Object->getValue()) : std::nullopt;
  Value *Start = Size ? Object->getValue()
                      : opaque(Before, In.ValueOf(Lookup.From->Start));
  const auto Load = [&](Type *What, int64_t Offset) {
    return Before.CreateAlignedLoad(
        What, Before.CreatePtrAdd(Start, Before.getInt32(Offset)), Align(1));
  };
  const int64_t End = Lookup.Offset + Length;
  for (int64_t Offset = Lookup.Offset; Offset < End; Offset += RowBytes) {
    Value *Bytes = Constant::getNullValue(Row);
    if (!Size || Offset + RowBytes <= int64_t(*Size))
      Bytes = Load(Row, Offset);
    else
      for (int64_t Byte = Offset; Byte < End; ++Byte)
        Bytes = Before.CreateInsertElement(
            Bytes, Load(Before.getInt8Ty(), Byte), Byte - Offset);
    Held.push_back(Bytes);
  }
  return Held;
}

Pack Stage::lookUp(Node &Lookup) {
  constexpr unsigned RowsAtOnce = 4;
  constexpr Intrinsic::ID First[] = {
      Intrinsic::arm_neon_vtbl1, Intrinsic::arm_neon_vtbl2,
      Intrinsic::arm_neon_vtbl3, Intrinsic::arm_neon_vtbl4};
  constexpr Intrinsic::ID Further[] = {
      Intrinsic::arm_neon_vtbx1, Intrinsic::arm_neon_vtbx2,
      Intrinsic::arm_neon_vtbx3, Intrinsic::arm_neon_vtbx4};
  // Each byte of a lane gets its own offset.
  constexpr Wide InEachByte = 0x01010101;
  constexpr Wide Rising = 0x03020100;
  const Wide Lane = lowMask(Lookup.Bits);
  const Pack Offsets =
      Code.lower(K.G.add(K.G.mul(Lookup[0], InEachByte & Lane), Rising & Lane),
                 Lookup.Bits);

  Registers Results;
  for (Value *Half : Ops.halves(Offsets.Parts)) {
    Value *Index =
        Builder.CreateBitCast(Half, Ops.type(NarrowestLane, RowBytes));
    Value *Found = nullptr;
    for (ArrayRef<Value *> Rest = rowsOf(Lookup); !Rest.empty();) {
      const ArrayRef<Value *> Some = Rest.take_front(RowsAtOnce);
      Rest = Rest.drop_front(Some.size());
      Registers Arguments(Found ? 1 : 0, Found);
      append_range(Arguments, Some);
      if (Found)
        Index = Builder.CreateSub(
            Index, ConstantInt::get(Index->getType(),
                                    uint64_t(RowsAtOnce) * RowBytes));
      Arguments.push_back(Index);
      Found = Builder.CreateIntrinsic(
          (Found ? Further : First)[Some.size() - 1], Arguments);
    }
    Results.push_back(Builder.CreateBitCast(Found, Half->getType()));
  }
  return Ops.join(Results);
}

/// A counter's value in each lane.
Registers Stage::countInCore(const Counter &Steps) {
  Value *Next = newPhi(&N.Root, atFirst(In.ValueOf(Steps.Start), Steps.Step));
  Builder.SetInsertPoint(blockOf(&N.Root));
  Registers Values;
  while (Values.size() < Ops.Lanes) {
    Values.push_back(Next);
    Next = Builder.CreateAdd(Next, In.ValueOf(Steps.Step));
  }
  setNext(&N.Root, Values.front(), Next);
  return Values;
}

/// The core computes the offsets itself if it can, as taking them from lanes is
/// slow.
Pack Stage::gather(Node &Entry) {
  const bool IsStrict = forbidsMisalignment(*N.Root.getHeader()->getParent());
  Node *Offset = Entry[0];
  const auto Counters =
      filter_to_vector(reachableFrom(Offset), [](const Node *Part) {
        return Part->is(Op::Induction);
      });
  const bool IsScalar =
      followsFromCounters(*Offset, /*WithLoads=*/true) &&
      all_of(Counters, [&](const Node *Index) {
        return Index->Source->getType()->isIntegerTy(WordBits) &&
               N.counterOf(Index->Source);
      });
  SmallDenseMap<const Node *, Registers, 2> Counts;
  if (IsScalar)
    for (const Node *Index : Counters)
      Counts[Index] = countInCore(*N.counterOf(Index->Source));
  Builder.SetInsertPoint(blockOf(Entry.Scope));
  const Registers Halves =
      IsScalar ? Registers() : Ops.halves(Code.lower(Offset, WordBits).Parts);
  Value *Start = IRBuilder<>(blockOf(nullptr))
                     .CreatePtrAdd(In.ValueOf(Entry.From->Start),
                                   Builder.getInt32(Entry.Offset));
  const auto Address = [&](unsigned Lane) {
    const auto Loaded = [&](const Node &Load) -> Value * {
      if (Load.is(Op::Induction))
        return Counts[&Load][Lane];
      const Cursor At = cursor(*Load.From, Entry.Scope);
      return Builder.CreateAlignedLoad(
          Builder.getIntNTy(Load.Bits),
          Memory.laneAddress(At, Lane, Load.Offset),
          Align(IsStrict ? Load.Bits / 8 : 1));
    };
    return Builder.CreatePtrAdd(
        Start, IsScalar
                   ? wordOf(Builder, *Offset, Loaded)
                   : Builder.CreateExtractElement(Halves[Lane / 2], Lane % 2));
  };
  // As for any lane, only the object or a float's type vouches for alignment.
  const auto &Load = *cast<LoadInst>(Entry.Source);
  const auto *Object = dyn_cast<SCEVUnknown>(Entry.From->Start);
  const Align Proved = commonAlignment(
      Object && sizeOfObject(*Object->getValue())
          ? Object->getValue()->getPointerAlignment(Load.getDataLayout())
          : Align(),
      Entry.Offset | int64_t(Offset->Ones & lowMask(WordBits)));
  const bool IsTrusted = IsStrict || Load.getType()->isFloatTy();
  return Memory.gather(
      Address, Entry.Bits,
      std::min(Align(Entry.Bits / 8), IsTrusted ? Load.getAlign() : Proved));
}

} // namespace cortune::plan
