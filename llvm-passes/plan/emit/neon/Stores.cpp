// A stage's stores, to memory and to its buffers.

#include "plan/emit/neon/Stage.h"

#include "plan/emit/neon/Masks.h"
#include "support/StackBuffer.h"

using namespace llvm;

namespace cortune::plan {

void Stage::fillBuffer(const Scratch &Buffer, Value *First) {
  using Holds = Scratch::Holds;
  if (Buffer.What == Holds::Snapshot || Buffer.What == Holds::OneValue)
    return;
  const int Bytes = int(Ops.Lanes * Buffer.Bits / 8);
  const Align Alignment =
      commonAlignment(StackBuffer::Alignment, Buffer.Bits / 2);
  const bool Falls = Buffer.What == Holds::Copy && Buffer.Of->stride() < 0;
  Value *To =
      stepping(&N.Root, First, Builder.getInt32(Falls ? -Bytes : Bytes));
  if (Buffer.What == Holds::Copy) {
    const Cursor At = cursor(*Buffer.Of, &N.Root);
    return Memory.backUp(
        At, Builder.CreatePtrAdd(To, Builder.getInt32(Falls ? -Bytes : 0)),
        Alignment);
  }
  const Store &Made = *Buffer.For;
  if (Buffer.What == Holds::Mask) {
    Value *Bits = asBits(Ops, Code.lower(Made.Mask, NarrowestLane));
    Bits = Builder.CreateBitCast(Bits,
                                 Ops.type(Ops.Lanes, DoubleBits / Ops.Lanes));
    Builder.CreateAlignedStore(Builder.CreateExtractElement(Bits, uint64_t(0)),
                               opaque(Builder, To), Align(Bytes));
    return;
  }
  Node *Contents = Made.Value;
  if (Buffer.What == Holds::OldValues)
    Contents = K.G.make({.Kind = Op::Load,
                         .Bits = Made.Bits,
                         .From = Made.To,
                         .Offset = Made.Offset,
                         .Range = Interval::of({Made.Bits, false}),
                         .Scope = &N.Root,
                         .Varying = true});
  Memory.storeBytes(Code.lower(Contents, Buffer.Bits).Parts, To, 0,
                    StackBuffer::Alignment);
}

/// `p[i] += p[i - 4]` in four lanes loads what the vector iteration before
/// stored.
void Stage::forwardStore() {
  if (K.Stores.size() != 1 || K.Stores[0].Mask || !N.Root.isInnermost() ||
      K.carriesValues())
    return;
  const Store &Made = K.Stores[0];
  const int64_t Stride = Made.To->stride().value_or(0);
  const auto Found = find_if(K.Live, [&](const Node *Each) {
    return Each->is(Op::Load) && Each->From == Made.To &&
           Each->Bits == Made.Bits &&
           Each->Offset + Stride * Ops.Lanes == Made.Offset;
  });
  if (Found == K.Live.end() || std::abs(Stride) * 8 != Made.Bits)
    return;
  moveTo(nullptr);
  std::optional<Pack> Earlier = Memory.load(**Found, cursor(*Made.To, nullptr));
  moveTo(&N.Root);
  if (!Earlier)
    return;
  for (Value *&Part : Earlier->Parts)
    Part = newPhi(&N.Root, Part);
  Supplied[*Found] = *Earlier;
  const Pack Next =
      Code.lower(K.G.wrap(Made.Value, {Made.Bits, false}), Earlier->Bits);
  for (const auto &[Phi, Part] : zip_equal(Earlier->Parts, Next.Parts))
    setNext(&N.Root, Phi, Part);
}

void Stage::emitStores() {
  SmallVector<Store> Stores(K.Stores);
  erase_if(Stores, std::mem_fn(&Store::Mask));
  SmallVector<Pack> Values;
  for (const Store &Made : Stores)
    Values.push_back(
        Code.lower(Made.Value, std::max(Made.Bits, Ops.narrowest())));

  for (const auto &[Buffer, First] : zip_equal(K.Buffers, In.Buffers))
    fillBuffer(Buffer, First);
  for (unsigned Begin = 0, End = 0; Begin < Stores.size(); Begin = End) {
    const Store &First = Stores[Begin];
    const auto Continues = [&](const Store &Next) {
      return Next.To == First.To && Next.Bits == First.Bits &&
             Next.Offset == First.Offset + (End - Begin) * First.Bits / 8;
    };
    while (End < Stores.size() && Continues(Stores[End]))
      ++End;
    Builder.SetCurrentDebugLocation(First.Location);
    if (!Memory.store(ArrayRef(Values).slice(Begin, End - Begin), First.Bits,
                      First.Offset, cursor(*First.To, &N.Root),
                      First.To->fillsScratch(N, Ops.Lanes)))
      fail(Reason::NoInstruction,
           "its elements are too few to fill a register");
  }
  Builder.SetCurrentDebugLocation(N.Location);
}

} // namespace cortune::plan
