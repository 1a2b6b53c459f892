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

} // namespace

Node *Graph::shr(Node *A, unsigned Count) {
  return make({.Kind = Op::Shr,
               .Operands = {A},
               .Bits = Count,
               .Range = A->Range >> Count,
               .Ones = A->Ones >> Count});
}

Node *Graph::shlBy(Node *A, Node *Count) {
  const Interval Factor{powerOfTwo(Count->Range.Lo),
                        powerOfTwo(Count->Range.Hi)};
  return make(
      {.Kind = Op::ShlBy, .Operands = {A, Count}, .Range = A->Range * Factor});
}

Node *Graph::shrBy(Node *A, Node *Count) {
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
  return make({.Kind = Op::Or,
               .Operands = {A, B},
               .Range = bitwiseRange(A, B),
               .Ones = A->Ones | B->Ones});
}

Node *Graph::bitXor(Node *A, Node *B) {
  orderOperands(A, B);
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
  const Wide Kept = A->Ones & lowMask(Type.Bits);
  return make({.Kind = Op::Wrap,
               .Operands = {A},
               .Bits = Type.Bits,
               .Signed = Type.Signed,
               .Range = Interval::of(Type),
               .Ones = Type.wrap(Kept)});
}

} // namespace cortune::plan
