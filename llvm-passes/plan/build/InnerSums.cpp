// Multiplies out what an inner loop sums, so that its products stay narrow:
//
//   sum of (a + p) * (b + q)
//     = sum of a * b  +  p * sum of b  +  q * sum of (a + p)
//
// Rows that are summed side by side share the sum of b.

#include "plan/build/Translator.h"

#include "plan/ir/graph/Shifted.h"

using namespace llvm;

namespace cortune::plan {

/// The next value of a new phi that sums \p Term in the loop of \p Beside.
Node *Translator::sumOf(Node *Term, const Carried &Beside) {
  Node *Self = G.make({.Kind = Op::Phi,
                       .Bits = WordBits,
                       .Source = Beside.Phi->getParent(),
                       .Offset = Term->Id,
                       .Range = Interval::of({WordBits, false}),
                       .Scope = Beside.Self->Scope,
                       .Varying = Term->Varying});
  Node *Next = G.add(Self, Term);
  auto &Phis = K.InnerLoops[Self->Scope].Phis;
  if (none_of(Phis, [&](const Carried &Each) { return Each.Self == Self; }))
    Phis.push_back({Beside.Phi, Self, G.constant(0), Next});
  return Next;
}

/// The next value of \p Phi as the sum of narrow products; null if it stays.
Node *Translator::multipliedOut(PHINode &Phi) {
  const Loop *Inner = N.scopeOf(Phi);
  Value *Update = Phi.getIncomingValueForBlock(Inner->getLoopLatch());
  const Carried Sum{&Phi, translate(&Phi), nullptr, translate(Update)};
  Node *Term = Sum.shiftedProduct();
  if (!Term || Term->Scope != Inner)
    return nullptr;
  // The running sum loses its meaning, so only the last may be read.
  const auto ReadsWithin = [&](const User *Reader) {
    return Reader != &Phi && Inner->contains(cast<Instruction>(Reader));
  };
  if (!Phi.hasOneUse() || Phi.user_back() != Update ||
      any_of(Update->users(), ReadsWithin) ||
      reachableFrom(K.InnerLoops[Inner].Results.getArrayRef())
          .contains(Sum.Self))
    return nullptr;

  Node *Uniform = (*Term)[(*Term)[0]->Varying ? 1 : 0];
  const Shifted A = Shifted::of(G, Uniform);
  const Shifted B = Shifted::of(G, (*Term)[Uniform == (*Term)[0] ? 1 : 0]);
  if (A.Lanes->Range.join(B.Lanes->Range).laneType().Bits >= WordBits ||
      (A.Offset->equals(0) && B.Offset->equals(0)))
    return nullptr;
  Node *Next = G.add(Sum.Self, G.mul(A.Lanes, B.Lanes));
  auto &Parts = Expansions[Update] = {{Next, G.constant(1)}};
  if (!A.Offset->equals(0))
    Parts.emplace_back(sumOf(B.Lanes, Sum), A.Offset);
  if (!B.Offset->equals(0))
    Parts.emplace_back(sumOf(Uniform, Sum), B.Offset);
  return Next;
}

/// The phi \p Result after an inner loop, if its sum was multiplied out.
Node *Translator::expandedTotal(PHINode &Result) {
  const auto Found = Expansions.find(Result.getIncomingValue(0));
  if (Found == Expansions.end())
    return nullptr;
  Node *Total = G.constant(0);
  for (const auto &[Sum, Factor] : Found->second)
    Total =
        G.add(Total, G.mul(leaving(Sum, WordBits, N.scopeOf(Result)), Factor));
  return Total;
}

} // namespace cortune::plan
