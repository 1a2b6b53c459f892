// The graph's shifts, masks and wrap-arounds.

#include "plan/ir/graph/Graph.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Enough for a word put together from bytes, and keeps the search short.
constexpr unsigned MaxFieldDepth = 5;

/// Bounds the result of any bitwise operation on \p A and \p B.
Interval bitwiseRange(const Node *A, const Node *B) {
  const Interval Both = A->Range.join(B->Range);
  if (!Both.isBounded())
    return Both;
  return Interval::of({Both.size() + Both.isSigned(), Both.isSigned()});
}

bool isLowMask(const Node *N) {
  return N->isConstant() && isPowerOfTwo(N->value() + 1);
}

} // namespace

Node *Graph::shr(Node *A, unsigned Count) {
  if (Count == 0)
    return A;
  if (A->is(Op::Shr) && A->Bits + Count <= WidestLane)
    return shr((*A)[0], A->Bits + Count);
  if (A->is(Op::Clamp))
    return clamp(shr((*A)[0], Count), A->Range >> Count);
  if (A->isScaled()) {
    const Wide Factor = (*A)[1]->value();
    if (trailingZeros(Factor) >= Count)
      return mul((*A)[0], Factor >> Count);
    if (A->isShl() && A->shlCount() < Count)
      return shr((*A)[0], Count - A->shlCount());
  }
  // A shift up and down again extracts a field.
  if (A->is(Op::Wrap) && (*A)[0]->isShl() && (*A)[0]->shlCount() < A->Bits) {
    const unsigned Up = (*A)[0]->shlCount();
    return shr(shl(wrap((*(*A)[0])[0], {A->Bits - Up, A->Signed}), Up), Count);
  }
  if (Node *Fields = shrOfFields(A, Count))
    return Fields;
  return make({.Kind = Op::Shr,
               .Operands = {A},
               .Bits = Count,
               .Range = A->Range >> Count,
               .Ones = A->Ones >> Count});
}

Node *Graph::shrOfFields(Node *A, unsigned Count) {
  if (!SplitFields)
    return nullptr;
  if (A->is(Op::Wrap) && !A->Signed && Count < A->Bits &&
      ((*A)[0]->isBitwise() || (*A)[0]->isShl()))
    return wrap(shr((*A)[0], Count), {A->Bits - Count, false});
  if (A->isBitwise())
    return rebuild(*A, {shr((*A)[0], Count), shr((*A)[1], Count)});
  return nullptr;
}

Node *Graph::shlBy(Node *A, Node *Count) {
  if (Count->isConstant())
    return shl(A, Count->value());
  const Interval Factor{powerOfTwo(Count->Range.Lo),
                        powerOfTwo(Count->Range.Hi)};
  return make(
      {.Kind = Op::ShlBy, .Operands = {A, Count}, .Range = A->Range * Factor});
}

Node *Graph::shrBy(Node *A, Node *Count) {
  if (Count->isConstant())
    return shr(A, Count->value());
  return make(
      {.Kind = Op::ShrBy,
       .Operands = {A, Count},
       .Range =
           (A->Range >> Count->Range.Lo).join(A->Range >> Count->Range.Hi)});
}

Node *Graph::withoutFieldsOutside(Node *A, Wide Mask, unsigned Depth) {
  if ((A->Ones & Mask) == 0)
    return constant(0);
  if (!SplitFields || Depth == MaxFieldDepth)
    return A;
  if (A->isShl())
    return mul(withoutFieldsOutside((*A)[0], Mask >> A->shlCount(), Depth + 1),
               (*A)[1]);
  if (!A->isBitwise())
    return A;
  Node *Left = withoutFieldsOutside((*A)[0], Mask, Depth + 1);
  Node *Right = withoutFieldsOutside((*A)[1], Mask, Depth + 1);
  if (Left == (*A)[0] && Right == (*A)[1])
    return A;
  return A->is(Op::Add) ? bitOr(Left, Right) : rebuild(*A, {Left, Right});
}

Node *Graph::bitAnd(Node *A, Node *B) {
  orderOperands(A, B);
  if (A == B)
    return A;
  if (B->isConstant()) {
    const Wide Mask = B->value();
    if (A->isConstant())
      return constant(A->value() & Mask);
    if ((A->Ones & ~Mask) == 0)
      return A;
    if (isLowMask(B) && Mask != 0)
      return wrap(A, {significantBits(Mask), false});
    if (SplitFields && A->isDisjointSum())
      return add(bitAnd((*A)[0], B), bitAnd((*A)[1], B));
    if (SplitFields && A->isShl())
      return mul(bitAnd((*A)[0], constant(Mask >> A->shlCount())), (*A)[1]);
  }
  Interval Range = bitwiseRange(A, B);
  for (const Node *Operand : {A, B})
    if (!Operand->Range.isSigned())
      Range = Range.meet({0, Operand->Range.Hi});
  return make({.Kind = Op::And,
               .Operands = {A, B},
               .Range = Range,
               .Ones = A->Ones & B->Ones});
}

Node *Graph::bitOr(Node *A, Node *B) {
  orderOperands(A, B);
  if (A->isConstant())
    return constant(A->value() | B->value());
  if (A == B || B->equals(-1))
    return B;
  if ((A->Ones & B->Ones) == 0)
    return add(A, B);
  return make({.Kind = Op::Or,
               .Operands = {A, B},
               .Range = bitwiseRange(A, B),
               .Ones = A->Ones | B->Ones});
}

Node *Graph::bitXor(Node *A, Node *B) {
  orderOperands(A, B);
  if (A->isConstant())
    return constant(A->value() ^ B->value());
  if (A == B)
    return constant(0);
  if (B->equals(0))
    return A;
  if (B->equals(-1) || (isLowMask(B) && A->Range.within({0, B->value()})))
    return sub(B, A);
  return make({.Kind = Op::Xor,
               .Operands = {A, B},
               .Range = bitwiseRange(A, B),
               .Ones = A->Ones | B->Ones});
}

/// A node congruent to \p A modulo 2^Bits.
Node *Graph::withoutMultiples(Node *A, unsigned Bits, unsigned Depth) {
  A = withoutFieldsOutside(A, lowMask(Bits));
  if (Depth == 2 || !A->is(Op::Add))
    return A;
  Node *Left = withoutMultiples((*A)[0], Bits, Depth + 1);
  Node *Right = withoutMultiples((*A)[1], Bits, Depth + 1);
  return Left == (*A)[0] && Right == (*A)[1] ? A : add(Left, Right);
}

Node *Graph::wrap(Node *A, IntType Type) {
  if (A->fits(Type))
    return A;
  A = withoutMultiples(A->unwrapped(Type.Bits), Type.Bits);
  if (A->isMask() && Type.Bits == 1 && !Type.Signed)
    return negate(A);
  // Only the field with the sign bit needs extending.
  if (SplitFields && Type.Signed && A->isDisjointSum())
    for (const unsigned Side : {0, 1})
      if (((*A)[Side]->Ones & ~Type.max()) == 0)
        return add((*A)[Side], wrap((*A)[1 - Side], Type));
  if (SplitFields && Type.Signed && A->isShl() && A->shlCount() < Type.Bits)
    return mul(wrap((*A)[0], {Type.Bits - A->shlCount(), true}), (*A)[1]);
  // If every value wraps equally often, wrapping only adds a constant.
  const Wide Shift = Type.wrap(A->Range.Lo) - A->Range.Lo;
  if (A->Range.isBounded() && A->Range.Hi + Shift <= Type.max())
    return add(A, Shift);
  const Wide Kept = A->Ones & lowMask(Type.Bits);
  return make({.Kind = Op::Wrap,
               .Operands = {A},
               .Bits = Type.Bits,
               .Signed = Type.Signed,
               .Range = Interval::of(Type),
               .Ones = Type.wrap(Kept)});
}

} // namespace cortune::plan
