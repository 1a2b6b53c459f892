#include "plan/ir/graph/Scalars.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MostOperations = 12;

bool fitsWord(const Node *N) { return N->Range.laneType().Bits <= WordBits; }

bool follows(const Node &N, bool WithLoads, unsigned &Operations) {
  switch (N.Kind) {
  case Op::Constant:
  case Op::Invariant:
  case Op::Induction:
    return true;
  case Op::Load:
    return WithLoads && N.Bits <= WordBits;
  case Op::Min:
  case Op::Max:
  case Op::Clamp:
  case Op::Shr:
    if (!fitsWord(N[0]) || N.Bits >= WordBits ||
        N[0]->Range.join(N.Operands.back()->Range).laneType().Bits > WordBits)
      return false;
    [[fallthrough]];
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::And:
  case Op::Or:
  case Op::Xor:
  case Op::Wrap:
    ++Operations;
    return Operations <= MostOperations &&
           all_of(N.Operands, [&](const Node *Operand) {
             return follows(*Operand, WithLoads, Operations);
           });
  default:
    return false;
  }
}

} // namespace

bool followsFromCounters(const Node &N, bool WithLoads) {
  unsigned Operations = 0;
  return follows(N, WithLoads, Operations);
}

Value *asInteger(IRBuilder<> &Builder, Value *Scalar) {
  const Type *T = Scalar->getType();
  return Builder.CreateBitOrPointerCast(
      Scalar, Builder.getIntNTy(T->isPointerTy() ? WordBits
                                                 : T->getScalarSizeInBits()));
}

Value *wordOf(IRBuilder<> &Builder, const Node &N,
              function_ref<Value *(const Node &)> Leaf) {
  const auto Extended = [&](Value *V) {
    return Builder.CreateIntCast(asInteger(Builder, V), Builder.getInt32Ty(),
                                 N.Signed);
  };
  SmallVector<Value *, 3> In;
  bool Signed = false;
  for (const Node *Operand : N.Operands) {
    In.push_back(wordOf(Builder, *Operand, Leaf));
    Signed |= Operand->Range.isSigned();
  }
  const auto Least = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smin : Intrinsic::umin, A, B);
  };
  const auto Greatest = [&](Value *A, Value *B) {
    return Builder.CreateBinaryIntrinsic(
        Signed ? Intrinsic::smax : Intrinsic::umax, A, B);
  };
  switch (N.Kind) {
  case Op::Constant:
    return Builder.getInt32(static_cast<uint32_t>(N.value()));
  case Op::Invariant:
    return Extended(N.Source);
  case Op::Add:
    return Builder.CreateAdd(In[0], In[1]);
  case Op::Sub:
    return Builder.CreateSub(In[0], In[1]);
  case Op::Mul:
    return Builder.CreateMul(In[0], In[1]);
  case Op::And:
    return Builder.CreateAnd(In[0], In[1]);
  case Op::Or:
    return Builder.CreateOr(In[0], In[1]);
  case Op::Xor:
    return Builder.CreateXor(In[0], In[1]);
  case Op::Shr:
    return Signed ? Builder.CreateAShr(In[0], N.Bits)
                  : Builder.CreateLShr(In[0], N.Bits);
  case Op::Min:
    return Least(In[0], In[1]);
  case Op::Max:
    return Greatest(In[0], In[1]);
  case Op::Clamp:
    return Least(Greatest(In[0], In[1]), In[2]);
  case Op::Wrap:
    return Extended(Builder.CreateTrunc(
        In[0], Builder.getIntNTy(std::min(N.Bits, WordBits))));
  default:
    return Extended(Leaf(N));
  }
}

} // namespace cortune::plan
