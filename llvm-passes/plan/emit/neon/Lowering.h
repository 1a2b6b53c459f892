// Turns nodes into NEON code, in the fewest bits that serve.
//
// The work is driven by demand: lower(N, Bits) gives lanes that hold N modulo
// 2^Bits. A sum passes that demand on to its terms. An operation that needs
// whole values, such as a comparison, asks for lanes that their range fits.

#ifndef CORTUNE_PLAN_EMIT_NEON_LOWERING_H
#define CORTUNE_PLAN_EMIT_NEON_LOWERING_H

#include "plan/emit/neon/Neon.h"
#include "plan/ir/graph/Graph.h"
#include "support/Refusal.h"

namespace cortune::plan {

/// The loop around the code: its blocks, memory and phis.
class Surroundings {
public:
  virtual ~Surroundings() = default;

  /// Where code goes that varies in \p Scope.
  virtual llvm::BasicBlock *blockOf(const llvm::Loop *Scope) = 0;
  /// \p N if it does not follow from its operands, in lanes that either hold
  /// all of it or have at least \p Bits bits.
  virtual std::optional<Pack> supply(Node &N, unsigned Bits) = 0;
  /// Gives up on the loop. The code that follows is thrown away.
  virtual void fail(Reason Why, const llvm::Twine &Text) = 0;
};

class Lowering {
public:
  Lowering(Graph &G, Neon Ops, Surroundings &Around)
      : G(G), Ops(std::move(Ops)), Around(Around) {}

  Pack lower(Node *N, unsigned Bits);
  /// Ones that LLVM cannot see: it turns a + b + 1 into b - ~a, and loses
  /// vmlal.
  Pack hiddenOnes(unsigned Bits);
  Pack resize(Pack P, unsigned Bits, bool Signed);

  /// The narrowest lanes in use that hold \p Range. They may be too wide.
  IntType typeFor(Interval Range) const;
  IntType typeFor(const Node *A, const Node *B) const {
    return typeFor(A->Range.join(B->Range));
  }
  /// The lanes in which \p N arises without any narrowing.
  unsigned homeOf(Node *N);
  /// The lanes to compute \p N in, if it depends only on the low bits of its
  /// operands and \p Bits of it are wanted.
  unsigned workBits(Node *N, unsigned Bits);
  /// Lanes of at least \p Least bits, but wider if \p N is there already.
  unsigned atHome(Node *N, unsigned Least, unsigned Wanted);

  Graph &G;
  Neon Ops;
  /// Where the builder stands between calls.
  const llvm::Loop *Scope = nullptr;

private:
  unsigned findHome(Node &N);
  unsigned comparisonBits(Node &N);
  std::optional<Pack> closestKnown(Node *N, unsigned Bits) const;
  Pack compute(Node &N, unsigned Bits);
  Pack wrapped(Node &N, unsigned Bits);
  Pack selection(Node &N, unsigned Bits);
  Pack variableShift(Node &N, unsigned Bits);
  Pack bitCount(Node &N);

  Surroundings &Around;
  llvm::DenseMap<std::pair<Node *, unsigned>, Pack> Known;
  llvm::DenseMap<Node *, unsigned> Homes;
  llvm::DenseMap<unsigned, Pack> Ones;
};

/// Sums.cpp: Add, Sub and Mul, with the long and wide forms.
Pack lowerSum(Lowering &L, Node &N, unsigned Bits);
/// The lanes, of half \p Bits, from which vmull forms the product \p N.
std::optional<IntType> longProductType(const Lowering &L, const Node &N,
                                       unsigned Bits);

/// Narrowing.cpp: a node equal to the comparison, extreme or clamp \p N that
/// needs narrower lanes, or null.
Node *narrowed(Lowering &L, Node &N);

/// Floats.cpp.
Pack lowerFloat(Lowering &L, Node &N);
/// Divides 16-bit lanes by way of float reciprocals.
std::optional<Pack> lowerDivision(Lowering &L, Node &N, unsigned Bits);

/// Idioms.cpp: the first rule that covers \p N, if any does.
std::optional<Pack> lowerIdiom(Lowering &L, Node &N, unsigned Bits);

} // namespace cortune::plan

#endif
