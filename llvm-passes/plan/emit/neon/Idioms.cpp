// Fixed-point idioms: the rules that cover several nodes with one instruction.
//
// A rule looks at the shape of a node and the ranges of its operands, and gives
// nothing if it does not apply. To add one, write its function, list it in a
// table at the end, and add a loop to tests/exec/idioms.c.

#include "plan/emit/neon/Lowering.h"

#include "llvm/IR/IntrinsicsARM.h"

using namespace llvm;

namespace cortune::plan {
namespace {

using Result = std::optional<Pack>;

Pack saturate(Lowering &L, Node &N, IntType To);

/// A right shift, with the rounding constant taken out of its operand.
struct RightShift {
  explicit RightShift(Node &N) : Value(N[0]), Count(N.Bits) {
    const auto [Term, Constant] = N[0]->splitConstant();
    Rounds = Term && Constant == powerOfTwo(Count - 1);
    if (Rounds)
      Value = Term;
  }

  Node *Value;
  unsigned Count;
  bool Rounds;
};

/// Leaves out whatever only touches bits that the shift's user drops.
Result shiftOfUnwrapped(Lowering &L, Node &N, unsigned Bits) {
  Node *Low = N[0]->unwrapped(N.Bits + Bits);
  if (Low == N[0])
    return std::nullopt;
  return L.lower(L.G.shr(Low, N.Bits), Bits);
}

/// (a + b) >> 1, (a + b + 1) >> 1 and (a - b) >> 1.
Result halvingSum(Lowering &L, Node &N, unsigned /*Bits*/) {
  const auto [Sum, Count, Rounds] = RightShift(N);
  const bool Subtracts = Sum->is(Op::Sub) && !Rounds;
  if ((!Sum->is(Op::Add) && !Subtracts) || (Rounds && Count > 1))
    return std::nullopt;
  const IntType Type = L.typeFor((*Sum)[0], (*Sum)[1]);
  if (Type.Bits > WordBits || Type.Bits >= L.typeFor(N[0]->Range).Bits)
    return std::nullopt;
  using namespace Intrinsic;
  const ID Add = Type.Signed ? arm_neon_vhadds : arm_neon_vhaddu;
  const ID Rounded = Type.Signed ? arm_neon_vrhadds : arm_neon_vrhaddu;
  const ID Subtract = Type.Signed ? arm_neon_vhsubs : arm_neon_vhsubu;
  const Pack Half = L.Ops.call(
      Subtracts ? Subtract : (Rounds ? Rounded : Add), Type.Bits,
      {L.lower((*Sum)[0], Type.Bits), L.lower((*Sum)[1], Type.Bits)});
  return L.Ops.shiftRight(Half, Count - 1, N.Range.isSigned(), false);
}

/// The high part of a signed product. The instruction saturates the square of
/// the most negative value, which is right only with \p Saturates.
Result doublingMultiply(Lowering &L, Node &N, unsigned Bits, bool Saturates) {
  const auto [Product, Count, Rounds] = RightShift(N);
  if (!Product->is(Op::Mul) || Product->isShl() || Product->Uses > 1 ||
      (Bits != 16 && Bits != WordBits) ||
      L.typeFor(Product->Range).Bits <= Bits)
    return std::nullopt;
  Node *A = (*Product)[0];
  Node *B = (*Product)[1];
  const IntType Lane{Bits, true};
  const unsigned Native = Bits - 1;
  if (Count < Native) {
    if (A->Range.size() < B->Range.size())
      std::swap(A, B);
    B = L.G.shl(B, Native - Count);
  }
  const bool MayOverflow =
      A->Range.Lo == Lane.min() && B->Range.Lo == Lane.min();
  if (!A->fits(Lane) || !B->fits(Lane) ||
      (MayOverflow && (!Saturates || Count > Native)))
    return std::nullopt;
  const Pack High =
      L.Ops.call(Rounds && Count <= Native ? Intrinsic::arm_neon_vqrdmulh
                                           : Intrinsic::arm_neon_vqdmulh,
                 Bits, {L.lower(A, Bits), L.lower(B, Bits)});
  return L.Ops.shiftRight(High, std::max(Count, Native) - Native, true, Rounds);
}

Result highProduct(Lowering &L, Node &N, unsigned Bits) {
  return doublingMultiply(L, N, std::max(Bits, 16U), /*Saturates=*/false);
}

Result rightShift(Lowering &L, Node &N, unsigned Bits) {
  auto [Value, Count, Rounds] = RightShift(N);
  // Either all of the operand is computed, or only the bits that are kept.
  const unsigned Kept = laneWith(Count + Bits);
  const auto Needed = [&](const Node *Operand) {
    return std::min(Kept, L.typeFor(Operand->Range).Bits);
  };
  if (Needed(Value) > Needed(N[0]) || Count > Needed(Value))
    std::tie(Value, Rounds) = std::pair(N[0], false);
  const bool Signed = Value->Range.isSigned();
  Pack Shifted = L.lower(Value, L.atHome(Value, Needed(Value), Bits));
  const bool IsWhole = Shifted.Bits >= L.typeFor(Value->Range).Bits;
  while (Shifted.Bits > Bits && Count > 0) {
    const unsigned Step = std::min(Count, Shifted.Bits / 2);
    Count -= Step;
    Shifted = L.Ops.shiftRightNarrow(Shifted, Step, Rounds && Count == 0);
  }
  Shifted = L.Ops.shiftRight(Shifted, Count, Signed, Rounds);
  return IsWhole ? Shifted : L.resize(Shifted, Bits, Signed);
}

Result absoluteDifference(Lowering &L, Node &N, unsigned Bits) {
  Node &Difference = *N[0];
  const bool LessConstant =
      Difference.is(Op::Add) && Difference[1]->isConstant();
  if (!Difference.is(Op::Sub) && !LessConstant)
    return std::nullopt;
  Node *A = Difference[0];
  Node *B = LessConstant ? L.G.negate(Difference[1]) : Difference[1];
  const IntType Type = L.typeFor(A, B);
  const unsigned Work = L.atHome(&Difference, Type.Bits, Bits);
  if (Work > WordBits || Type.Bits > L.typeFor(Difference.Range).Bits)
    return std::nullopt;
  return L.Ops.call(Type.Signed ? Intrinsic::arm_neon_vabds
                                : Intrinsic::arm_neon_vabdu,
                    Work, {L.lower(A, Work), L.lower(B, Work)});
}

Result absolute(Lowering &L, Node &N, unsigned Bits) {
  const unsigned Work = L.atHome(N[0], L.typeFor(N[0]->Range).Bits, Bits);
  if (Work >= WidestLane) {
    Node *Sign = L.G.shr(N[0], WidestLane - 1);
    return L.lower(L.G.sub(L.G.bitXor(N[0], Sign), Sign), Bits);
  }
  return L.Ops.call(Intrinsic::arm_neon_vabs, Work, {L.lower(N[0], Work)});
}

/// A node that has the bits of \p N wherever \p Mask has, and costs less.
Node *loosened(Graph &G, Node *N, Wide Mask) {
  if (N->is(Op::And) && (*N)[1]->isConstant() &&
      (Mask & ~(*N)[1]->value()) == 0)
    return (*N)[0];
  if (N->is(Op::Wrap) && (Mask & ~lowMask(N->Bits)) == 0)
    return (*N)[0];
  if (!N->isShl() || trailingZeros(Mask) < N->shlCount())
    return N;
  const unsigned Up = N->shlCount();
  Node *Field = loosened(G, (*N)[0], Mask >> Up);
  if (!Field->is(Op::Shr))
    return G.shl(Field, Up);
  return Up >= Field->Bits ? G.shl((*Field)[0], Up - Field->Bits)
                           : G.shr((*Field)[0], Field->Bits - Up);
}

/// Bit fields side by side, which includes rotations.
Result shiftInsert(Lowering &L, Node &N, unsigned Bits) {
  const unsigned Work = L.workBits(&N, Bits);
  const auto Insert = [&](Node *Into, Wide Kept, Node *Field, int Count) {
    return L.Ops.call(Intrinsic::arm_neon_vshiftins, Work,
                      {L.lower(loosened(L.G, Into, Kept), Work),
                       L.lower(Field, Work), L.Ops.splat(Count, Work)});
  };
  const auto IsWide = [&](Node *Field) {
    return Field->Scope && L.workBits(Field, Work) == Work;
  };
  for (const unsigned Side : {0, 1}) {
    Node *Field = N[Side];
    Node *Into = N[1 - Side];
    if (Field->is(Op::Shr) && Field->Bits < Work && IsWide((*Field)[0]) &&
        (*Field)[0]->fits({Work, false}) &&
        trailingZeros(Into->Ones) >= Work - Field->Bits)
      return Insert(Into, lowMask(Work) & ~lowMask(Work - Field->Bits),
                    (*Field)[0], -int(Field->Bits));
  }
  for (const unsigned Side : {0, 1}) {
    Node *Field = N[Side];
    Node *Into = N[1 - Side];
    if (Field->isShl() && Field->shlCount() < Work && IsWide((*Field)[0]) &&
        !Into->isConstant() && (Into->Ones & ~lowMask(Field->shlCount())) == 0)
      return Insert(Into, lowMask(Field->shlCount()),
                    (*Field)[0]->unwrapped(Work - Field->shlCount()),
                    int(Field->shlCount()));
  }
  return std::nullopt;
}

/// Saturates to the narrowest type around the limits, and then applies those
/// that are tighter.
Result clamped(Lowering &L, Node &N, unsigned Bits) {
  IntType Type = L.typeFor(N.Range);
  Interval Reached = N[0]->Range;
  const IntType Source = L.typeFor(Reached);
  const bool IsTypeRange = N.Range.Hi == Type.max() || N.Range.Lo == Type.min();
  Pack Value;
  if (Source.Bits <= Type.Bits ||
      (Source.Bits <= std::min(Bits, WordBits) && !IsTypeRange)) {
    Type = {L.atHome(N[0], Source.Bits, std::min(Bits, WordBits)),
            Source.Signed};
    Value = L.lower(N[0], Type.Bits);
  } else {
    Value = saturate(L, *N[0], Type);
    Reached = Reached.meet(Interval::of(Type));
  }
  if (Reached.Lo < N.Range.Lo)
    Value = L.Ops.extreme(Value, L.Ops.splat(N.Range.Lo, Value.Bits),
                          Type.Signed, /*Greatest=*/true);
  if (Reached.Hi > N.Range.Hi)
    Value = L.Ops.extreme(Value, L.Ops.splat(N.Range.Hi, Value.Bits),
                          Type.Signed, /*Greatest=*/false);
  return Value;
}

Result saturatingSum(Lowering &L, Node &N, IntType To) {
  Node *B = N[1];
  bool Subtracts = N.is(Op::Sub);
  if (B->isConstant() && !B->fits(To))
    std::tie(B, Subtracts) = std::pair(L.G.negate(B), !Subtracts);
  if (!N[0]->fits(To) || !B->fits(To))
    return std::nullopt;
  const Intrinsic::ID Add =
      To.Signed ? Intrinsic::sadd_sat : Intrinsic::uadd_sat;
  const Intrinsic::ID Sub =
      To.Signed ? Intrinsic::ssub_sat : Intrinsic::usub_sat;
  return L.Ops.call(Subtracts ? Sub : Add, To.Bits,
                    {L.lower(N[0], To.Bits), L.lower(B, To.Bits)});
}

Result saturatingProduct(Lowering &L, Node &N, IntType To) {
  if (!To.Signed)
    return std::nullopt;
  return doublingMultiply(L, N, To.Bits, /*Saturates=*/true);
}

Result saturatingLeftShift(Lowering &L, Node &N, IntType To) {
  const IntType From{To.Bits, To.Signed || N[0]->Range.isSigned()};
  if (!N.isShl() || N.shlCount() >= To.Bits || !N[0]->fits(From))
    return std::nullopt;
  using namespace Intrinsic;
  const ID ToUnsigned = From.Signed ? arm_neon_vqshiftsu : arm_neon_vqshiftu;
  return L.Ops.call(
      To.Signed ? arm_neon_vqshifts : ToUnsigned, To.Bits,
      {L.lower(N[0], To.Bits), L.Ops.splat(N.shlCount(), To.Bits)});
}

Result saturatingRightShift(Lowering &L, Node &N, IntType To) {
  const auto [Value, Count, Rounds] = RightShift(N);
  const IntType From{2 * To.Bits, To.Signed || Value->Range.isSigned()};
  if (From.Bits > WidestLane || Count > To.Bits || !Value->fits(From))
    return std::nullopt;
  using namespace Intrinsic;
  const ID Signed = Rounds ? arm_neon_vqrshiftns : arm_neon_vqshiftns;
  const ID Unsigned = Rounds ? arm_neon_vqrshiftnu : arm_neon_vqshiftnu;
  const ID Mixed = Rounds ? arm_neon_vqrshiftnsu : arm_neon_vqshiftnsu;
  return L.Ops.call(
      To.Signed ? Signed : (From.Signed ? Mixed : Unsigned), To.Bits,
      {L.lower(Value, From.Bits), L.Ops.splat(-Wide(Count), From.Bits)});
}

template <typename Target> struct Rule {
  Op Root;
  Result (*Apply)(Lowering &, Node &, Target);
};

/// Tried in order. Each gives its node modulo 2^Bits, or exactly.
constexpr Rule<unsigned> Rules[] = {
    {Op::Shr, shiftOfUnwrapped},
    {Op::Shr, halvingSum},         // vhadd, vrhadd, vhsub
    {Op::Shr, highProduct},        // vqdmulh, vqrdmulh
    {Op::Shr, rightShift},         // vshr, vrshr, vshrn, vrshrn
    {Op::Abs, absoluteDifference}, // vabd
    {Op::Abs, absolute},           // vabs
    {Op::Add, shiftInsert},        // vsli, vsri
    {Op::Clamp, clamped},          // vmin, vmax and the table below
    {Op::Divide, lowerDivision},   // vrecpe, vrecps
};

/// Each gives its node clamped to the range of a lane type.
constexpr Rule<IntType> SaturatingRules[] = {
    {Op::Add, saturatingSum},        // vqadd
    {Op::Sub, saturatingSum},        // vqsub
    {Op::Mul, saturatingLeftShift},  // vqshl, vqshlu
    {Op::Shr, saturatingProduct},    // vqdmulh, vqrdmulh
    {Op::Shr, saturatingRightShift}, // vqshrn, vqrshrn, vqshrun, vqrshrun
};

template <typename Target, size_t Count>
Result firstMatch(const Rule<Target> (&Table)[Count], Lowering &L, Node &N,
                  Target Wanted) {
  for (const Rule<Target> &Candidate : Table)
    if (N.is(Candidate.Root))
      if (Result Code = Candidate.Apply(L, N, Wanted))
        return Code;
  return std::nullopt;
}

Pack saturate(Lowering &L, Node &N, IntType To) {
  if (N.fits(To))
    return L.lower(&N, To.Bits);
  if (Result Code = firstMatch(SaturatingRules, L, N, To))
    return *Code;
  const IntType From{2 * To.Bits, N.Range.isSigned()};
  if (From.Bits > WidestLane)
    return L.lower(&N, From.Bits); // Fails.
  using namespace Intrinsic;
  const ID ToUnsigned = From.Signed ? arm_neon_vqmovnsu : arm_neon_vqmovnu;
  return L.Ops.call(To.Signed ? arm_neon_vqmovns : ToUnsigned, To.Bits,
                    {saturate(L, N, From)});
}

} // namespace

std::optional<Pack> lowerIdiom(Lowering &L, Node &N, unsigned Bits) {
  return firstMatch(Rules, L, N, Bits);
}

} // namespace cortune::plan
