#include "plan/ir/graph/Shifted.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Which operand of \p N is the `x`.
std::optional<unsigned> shiftedSide(const Node &N) {
  if ((N.is(Op::Add) || N.is(Op::Sub)) && !N[1]->Scope)
    return 0;
  if (N.is(Op::Add) && !N[0]->Scope)
    return 1;
  return std::nullopt;
}

} // namespace

Shifted Shifted::of(Graph &G, Node *N) {
  N = N->unwrapped(WordBits);
  const std::optional<unsigned> Side = shiftedSide(*N);
  if (!Side)
    return {N, G.constant(0)};
  Node *Offset = (*N)[1 - *Side];
  return {(*N)[*Side], N->is(Op::Sub) ? G.negate(Offset) : Offset};
}

bool isShiftedProduct(Node *Term) {
  Term = Term->unwrapped(WordBits);
  return Term->is(Op::Mul) && any_of(Term->Operands, [](Node *Factor) {
           return shiftedSide(*Factor->unwrapped(WordBits)).has_value();
         });
}

} // namespace cortune::plan
