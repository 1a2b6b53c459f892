// Builds nodes: shares equal ones, simplifies them and works out their ranges.
//
// Every function returns a node with exactly the stated mathematical value,
// unless it says otherwise. No overflow flag of LLVM's is trusted, so the
// ranges also hold in lanes that the source would have skipped.

#ifndef CORTUNE_PLAN_IR_GRAPH_GRAPH_H
#define CORTUNE_PLAN_IR_GRAPH_GRAPH_H

#include "plan/ir/graph/Node.h"
#include "llvm/ADT/SetVector.h"

#include <deque>
#include <map>

namespace cortune::plan {

class Graph {
public:
  /// With \p SplitFields, shifts and masks are pushed through bitwise
  /// operations, which takes packed pixels apart into their channels.
  explicit Graph(bool SplitFields) : SplitFields(SplitFields) {}

  /// The shared node like \p Draft, whose Range and Ones must be right, or what
  /// simplify.rules makes of it. It inherits Scope, Varying and Recurrent from
  /// its operands.
  Node *make(Node Draft);
  /// A value about which only the range is known.
  Node *unknown(Interval Range);
  Node *constant(Wide Value);

  Node *add(Node *A, Node *B);
  Node *add(Node *A, Wide B) { return add(A, constant(B)); }
  Node *sub(Node *A, Node *B);
  Node *negate(Node *A) { return sub(constant(0), A); }
  Node *mul(Node *A, Node *B);
  Node *mul(Node *A, Wide B) { return mul(A, constant(B)); }
  Node *min(Node *A, Node *B);
  Node *max(Node *A, Node *B);
  Node *clamp(Node *A, Interval Limits);
  Node *abs(Node *A);
  Node *less(Node *A, Node *B);
  Node *equal(Node *A, Node *B);
  Node *select(Node *Mask, Node *IfTrue, Node *IfFalse);

  Node *shl(Node *A, unsigned Count) { return mul(A, powerOfTwo(Count)); }
  Node *shr(Node *A, unsigned Count);
  Node *shlBy(Node *A, Node *Count);
  Node *shrBy(Node *A, Node *Count);
  Node *bitAnd(Node *A, Node *B);
  Node *bitOr(Node *A, Node *B);
  Node *bitXor(Node *A, Node *B);
  Node *bitNot(Node *A) { return sub(constant(-1), A); }
  Node *wrap(Node *A, IntType Type);
  /// A node that agrees with \p A in the bits of \p Mask, without the terms
  /// that only set other bits.
  Node *withoutFieldsOutside(Node *A, Wide Mask, unsigned Depth = 0);

  /// Division that rounds towards zero; null if NEON cannot do it well.
  Node *divide(Node *A, Node *B);
  Node *remainder(Node *A, Node *B);

  /// \p Like on other operands; null if it is not integer arithmetic.
  Node *rebuild(const Node &Like, llvm::ArrayRef<Node *> Operands);

  /// Notes that the lanes know the values of the phi \p Self after all.
  void resolve(Node &Self);

  /// New nodes take this source location.
  llvm::DebugLoc Location;

private:
  Node *sum(Op Kind, Node *A, Node *B);
  Node *withoutMultiples(Node *A, unsigned Bits, unsigned Depth = 0);
  Node *divideByConstant(Node *A, Wide Divisor);
  Node *divideMagnitude(Node *A, Wide Divisor);

  using Key = std::tuple<Op, llvm::SmallVector<Node *, 3>, unsigned, bool,
                         const void *, Wide>;

  bool SplitFields;
  unsigned Work = 0;
  std::deque<Node> Nodes;
  std::map<Key, Node *> Shared;
};

/// The nodes that \p Roots need, operands first.
llvm::SetVector<Node *> reachableFrom(llvm::ArrayRef<Node *> Roots);

/// Puts a constant last and otherwise the older node first.
void orderOperands(Node *&A, Node *&B);

} // namespace cortune::plan

#endif
