#include "plan/emit/neon/Masks.h"

#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {

Value *merged(Neon &Ops, Registers Parts) {
  for (unsigned Next = 0; Next + 1 < Parts.size(); Next += 2)
    Parts.push_back(Ops.Builder.CreateOr(Parts[Next], Parts[Next + 1]));
  Value *Whole = Parts.back();
  if (bitsIn(Whole) == DoubleBits)
    Whole = Ops.concatenate(Whole, Whole);
  return Ops.Builder.CreateBitCast(Whole,
                                   Ops.type(WordBits, QuadBits / WordBits));
}

Value *asBits(Neon &Ops, Pack Mask) {
  constexpr unsigned ByteBits = 8;
  IRBuilder<> &Builder = Ops.Builder;
  while (Mask.Bits > NarrowestLane)
    Mask = Ops.narrow(Mask);
  SmallVector<Constant *> Weights;
  for (unsigned Lane = 0; Lane < lanesOf(Mask.Parts[0]); ++Lane)
    Weights.push_back(Builder.getInt8(1 << Lane % ByteBits));
  // LLVM would load the constant anew in each iteration.
  Value *Held = opaque(Builder, ConstantVector::get(Weights));
  for (Value *&Part : Mask.Parts)
    Part = Builder.CreateAnd(Part, Held);
  Registers Sums = Ops.halves(Mask.Parts);
  for (unsigned Added = 1; Added < ByteBits; Added *= 2) {
    Registers Pairs;
    for (unsigned Index = 0; Index < Sums.size(); Index += 2)
      Pairs.push_back(Builder.CreateIntrinsic(
          Sums[0]->getType(), Intrinsic::arm_neon_vpadd,
          {Sums[Index], Sums[(Index + 1) % Sums.size()]}));
    Sums = Pairs;
  }
  return Sums[0];
}

} // namespace cortune::plan
