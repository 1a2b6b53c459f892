#include "plan/ir/graph/Corners.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MaxVariables = 7;
constexpr unsigned MaxOperations = 32;

bool isArithmetic(const Node &N) {
  return N.is(Op::Add) || N.is(Op::Sub) || N.is(Op::Mul);
}

class Polynomial {
public:
  /// The set of variables in \p N, or nothing if it is too large or is not
  /// linear in each.
  std::optional<unsigned> collect(const Node &N) {
    if (N.isConstant())
      return 0;
    if (!isArithmetic(N)) {
      if (is_contained(Variables, &N))
        SharesVariable = true;
      else
        Variables.push_back(&N);
      if (Variables.size() > MaxVariables)
        return std::nullopt;
      return bitOf(N);
    }
    if (++Operations > MaxOperations)
      return std::nullopt;
    const auto Left = collect(*N[0]);
    const auto Right = Left ? collect(*N[1]) : std::nullopt;
    if (!Left || !Right || (N.is(Op::Mul) && (*Left & *Right)))
      return std::nullopt;
    return *Left | *Right;
  }

  /// The value with the variables in \p Corner high and the others low.
  Interval evaluate(const Node &N, unsigned Corner) const {
    if (N.isConstant())
      return N.Range;
    if (!isArithmetic(N)) {
      const Wide Value = Corner & bitOf(N) ? N.Range.Hi : N.Range.Lo;
      return {Value, Value};
    }
    const Interval Left = evaluate(*N[0], Corner);
    const Interval Right = evaluate(*N[1], Corner);
    if (N.is(Op::Mul))
      return Left * Right;
    return N.is(Op::Add) ? Left + Right : Left - Right;
  }

  unsigned corners() const { return 1U << Variables.size(); }
  bool sharesVariable() const { return SharesVariable; }

private:
  unsigned bitOf(const Node &Variable) const {
    return 1U << (find(Variables, &Variable) - Variables.begin());
  }

  SmallVector<const Node *> Variables;
  unsigned Operations = 0;
  bool SharesVariable = false;
};

} // namespace

Interval rangeAtCorners(const Node &Sum) {
  Polynomial Terms;
  if (!Sum.Range.isBounded() || !Terms.collect(Sum) || !Terms.sharesVariable())
    return Sum.Range;
  Interval Range = Terms.evaluate(Sum, 0);
  for (unsigned Corner = 1; Corner < Terms.corners(); ++Corner)
    Range = Range.join(Terms.evaluate(Sum, Corner));
  return Range.meet(Sum.Range);
}

} // namespace cortune::plan
