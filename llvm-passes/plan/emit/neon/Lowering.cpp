#include "plan/emit/neon/Lowering.h"

#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {

IntType Lowering::typeFor(Interval Range) const {
  IntType Type = Range.laneType();
  Type.Bits = std::max(Type.Bits, Ops.narrowest());
  return Type;
}

unsigned Lowering::comparisonBits(Node &N) {
  unsigned Least = WidestLane;
  for (Node *Operand : N.Operands)
    if (Operand->Scope)
      Least = std::min(Least, homeOf(Operand));
  const unsigned Needed = typeFor(N[0], N[1]).Bits;
  return Least == WidestLane ? Needed : std::max(Least, Needed);
}

unsigned Lowering::findHome(Node &N) {
  if (!N.Scope || N.is(Op::Induction) || N.is(Op::LanesLeft))
    return NarrowestLane;
  if (N.isFloatOperation())
    return FloatBits;
  if (Node *Narrow = narrowed(*this, N))
    return homeOf(Narrow);
  const unsigned Own = typeFor(N.Range).Bits;
  switch (N.Kind) {
  case Op::Load:
  case Op::Gather:
  case Op::Lookup:
  case Op::Phi:
  case Op::LoopResult:
  case Op::SwapBytes:
  case Op::LeadingZeros:
    return laneWith(N.Bits);
  case Op::Previous:
  case Op::Clamp:
  case Op::Divide:
  case Op::CountOnes:
    return Own;
  case Op::Shr: {
    const unsigned Source = std::max(homeOf(N[0]), typeFor(N[0]->Range).Bits);
    return Own < Source ? Source / 2 : Source;
  }
  case Op::Less:
  case Op::Equal:
    return comparisonBits(N);
  case Op::Abs:
  case Op::ShrBy:
    return std::max(Own, homeOf(N[0]));
  default:
    break;
  }
  unsigned Widest = NarrowestLane;
  for (Node *Operand : N.Operands)
    Widest = std::max(Widest, homeOf(Operand));
  return N.is(Op::Wrap) && N.Bits == Own ? std::min(Widest, 2 * Own) : Widest;
}

unsigned Lowering::homeOf(Node *N) {
  if (!Homes.contains(N)) {
    const unsigned Home = std::clamp(findHome(*N), Ops.narrowest(), WidestLane);
    Homes[N] = Home;
  }
  return Homes[N];
}

unsigned Lowering::atHome(Node *N, unsigned Least, unsigned Wanted) {
  return std::max(Least, std::min(homeOf(N), Wanted));
}

unsigned Lowering::workBits(Node *N, unsigned Bits) {
  const unsigned Own = typeFor(N->Range).Bits;
  return Own < Bits ? atHome(N, Own, Bits) : Bits;
}

Pack Lowering::hiddenOnes(unsigned Bits) {
  auto [Found, IsNew] = Ones.try_emplace(Bits, Ops.splat(1, Bits));
  if (IsNew) {
    IRBuilder<> BeforeLoop(Around.blockOf(nullptr));
    fill(Found->second.Parts, opaque(BeforeLoop, Found->second.Parts[0]));
  }
  return Found->second;
}

Pack Lowering::resize(Pack P, unsigned Bits, bool Signed) {
  while (P.Bits != Bits)
    P = P.Bits < Bits ? Ops.widen(P, Signed) : Ops.narrow(P);
  return P;
}

std::optional<Pack> Lowering::closestKnown(Node *N, unsigned Bits) const {
  if (!N->Scope || N->is(Op::Induction) || N->is(Op::LanesLeft))
    return std::nullopt;
  for (unsigned Less = Bits / 2; Less >= typeFor(N->Range).Bits; Less /= 2)
    if (const auto Found = Known.find({N, Less}); Found != Known.end())
      return Found->second;
  for (unsigned More = 2 * Bits; More <= WidestLane; More *= 2)
    if (const auto Found = Known.find({N, More}); Found != Known.end())
      return Found->second;
  return std::nullopt;
}

Pack Lowering::lower(Node *N, unsigned Bits) {
  if (Bits > WidestLane || Bits < Ops.narrowest()) {
    Around.fail(Reason::NoInstruction, "a value fits no NEON lane");
    return Ops.splat(0, std::clamp(Bits, Ops.narrowest(), WidestLane));
  }
  N = N->unwrapped(Bits);
  if (const auto Found = Known.find({N, Bits}); Found != Known.end())
    return Found->second;

  // An inner loop that starts or ends in between moves the scopes' blocks.
  const DebugLoc CallerLocation = Ops.Builder.getCurrentDebugLocation();
  const Loop *CallerScope = std::exchange(Scope, N->Scope);
  Ops.Builder.SetInsertPoint(Around.blockOf(Scope));
  if (N->Location)
    Ops.Builder.SetCurrentDebugLocation(N->Location);

  std::optional<Pack> Result = closestKnown(N, Bits);
  if (!Result)
    Result = Around.supply(*N, Bits);
  if (!Result)
    Result = compute(*N, Bits);
  for (;;) {
    if (!N->Varying)
      fill(Result->Parts, Result->Parts.front());
    Known[{N, Result->Bits}] = *Result;
    if (Result->Bits == Bits)
      break;
    // LLVM would resize single bits, and then spread them over the lanes anew.
    if (N->isMask() && N->Varying)
      for (Value *&Part : Result->Parts)
        Part = opaque(Ops.Builder, Part);
    Result = resize(*Result,
                    Result->Bits < Bits ? 2 * Result->Bits : Result->Bits / 2,
                    N->Range.isSigned());
  }

  Scope = CallerScope;
  Ops.Builder.SetInsertPoint(Around.blockOf(Scope));
  Ops.Builder.SetCurrentDebugLocation(CallerLocation);
  return *Result;
}

Pack Lowering::wrapped(Node &N, unsigned Bits) {
  const unsigned Work =
      atHome(N[0], std::max(laneWith(N.Bits), Ops.narrowest()), Bits);
  if (Work == N.Bits)
    return lower(N[0], Work);
  if (!N.Signed)
    return Ops.binary(Instruction::And, lower(N[0], Work),
                      Ops.splat(lowMask(N.Bits), Work));
  if (N.Bits == Work / 2 && N.Bits >= Ops.narrowest())
    return lower(N[0], N.Bits);
  return Ops.shiftRight(Ops.shiftLeft(lower(N[0], Work), Work - N.Bits),
                        Work - N.Bits, /*Signed=*/true, /*Rounds=*/false);
}

Pack Lowering::selection(Node &N, unsigned Bits) {
  Node *Mask = N[0];
  if (N[2]->equals(0))
    return lower(G.bitAnd(Mask, N[1]), Bits);
  if (N[1]->equals(0))
    return lower(G.bitAnd(G.bitNot(Mask), N[2]), Bits);
  const unsigned Work = workBits(&N, Bits);
  const auto IsAllOnes = [&](const Node *Arm) {
    return Arm->isConstant() && (~Arm->value() & lowMask(Work)) == 0;
  };
  if (IsAllOnes(N[1]) || IsAllOnes(N[2]))
    return Ops.binary(Instruction::Or,
                      lower(IsAllOnes(N[1]) ? Mask : G.bitNot(Mask), Work),
                      lower(N[IsAllOnes(N[1]) ? 2 : 1], Work));
  return Ops.select(lower(Mask, Work), lower(N[1], Work), lower(N[2], Work));
}

// vshl by a negative count shifts right, and any count is defined.
Pack Lowering::variableShift(Node &N, unsigned Bits) {
  const bool Right = N.is(Op::ShrBy);
  const unsigned Work = Right ? atHome(N[0], typeFor(N[0]->Range).Bits, Bits)
                              : workBits(&N, Bits);
  return Ops.call(
      N[0]->Range.isSigned() ? Intrinsic::arm_neon_vshifts
                             : Intrinsic::arm_neon_vshiftu,
      std::min(Work, WidestLane),
      {lower(N[0], Work), lower(Right ? G.negate(N[1]) : N[1], Work)});
}

Pack Lowering::bitCount(Node &N) {
  const unsigned Bits =
      N.is(Op::CountOnes) ? typeFor(N[0]->Range).Bits : N.Bits;
  const Pack Source = lower(N[0], Bits);
  if (N.is(Op::LeadingZeros) && Bits == WidestLane)
    Around.fail(Reason::NoInstruction,
                "NEON cannot count the leading zeros of 64 bits");
  return Ops.apply(Source.Bits, {Source}, [&](ArrayRef<Value *> In, Type *) {
    if (N.is(Op::LeadingZeros))
      return Ops.Builder.CreateBinaryIntrinsic(Intrinsic::ctlz, In[0],
                                               Ops.Builder.getFalse());
    return static_cast<Value *>(Ops.Builder.CreateUnaryIntrinsic(
        N.is(Op::CountOnes) ? Intrinsic::ctpop : Intrinsic::bswap, In[0]));
  });
}

Pack Lowering::compute(Node &N, unsigned Bits) {
  if (N.isConstant())
    return Ops.splat(N.value(), Bits);
  if (N.isFloatOperation())
    return lowerFloat(*this, N);
  if (Node *Narrow = narrowed(*this, N);
      Narrow && Bits < typeFor(N[0], N[1]).Bits)
    return lower(Narrow, Bits);
  if (std::optional<Pack> Idiom = lowerIdiom(*this, N, Bits))
    return *Idiom;

  const auto Bitwise = [&](Instruction::BinaryOps Opcode) {
    const unsigned Work = workBits(&N, Bits);
    return Ops.binary(Opcode, lower(N[0], Work), lower(N[1], Work));
  };
  switch (N.Kind) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
    return lowerSum(*this, N, workBits(&N, Bits));
  case Op::And:
    return Bitwise(Instruction::And);
  case Op::Or:
    return Bitwise(Instruction::Or);
  case Op::Xor:
    return Bitwise(Instruction::Xor);
  case Op::Wrap:
    return wrapped(N, Bits);
  case Op::Select:
    return selection(N, Bits);
  case Op::ShlBy:
  case Op::ShrBy:
    return variableShift(N, Bits);
  case Op::Min:
  case Op::Max: {
    const IntType Type = typeFor(N[0], N[1]);
    const unsigned Work = atHome(&N, Type.Bits, Bits);
    return Ops.extreme(lower(N[0], Work), lower(N[1], Work), Type.Signed,
                       N.is(Op::Max));
  }
  case Op::Less:
  case Op::Equal: {
    const Pack A = lower(N[0], comparisonBits(N));
    const Pack B = lower(N[1], comparisonBits(N));
    return N.is(Op::Less) ? Ops.less(A, B, typeFor(N[0], N[1]).Signed)
                          : Ops.equal(A, B);
  }
  case Op::CountOnes:
  case Op::LeadingZeros:
  case Op::SwapBytes:
    return bitCount(N);
  default:
    Around.fail(Reason::NoInstruction,
                "a value is carried in a way that lanes cannot follow");
    return Ops.splat(0, Bits);
  }
}

} // namespace cortune::plan
