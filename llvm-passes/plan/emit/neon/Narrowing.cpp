// Keeps narrow data in narrow lanes beside a wide invariant.
//
//   void threshold(uint8_t *to, const uint8_t *from, int n, int level) {
//     for (int i = 0; i < n; i++) to[i] = from[i] > level ? 255 : 0;
//
// The lanes meet the invariant clamped to their own range. What that leaves out
// is the same in all of them, so it is worked out before the loop, and no
// branch depends on the invariant's value.

#include "plan/emit/neon/Lowering.h"
#include "plan/ir/graph/Shifted.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr IntType SignedWord{WordBits, true};

/// Minima and maxima with invariants, of Source. All that their result differs
/// by from Narrow is a constant, which shows at the lowest value of the lanes.
struct Chain {
  Shifted Source;
  Node *Narrow;
  Node *AtLowest;
  Node *NarrowAtLowest;
  bool HasFloor = false;
  bool HasCeiling = false;
};

class Narrower {
public:
  explicit Narrower(Lowering &L) : L(L), G(L.G) {}

  Node *comparison(Node &N) {
    const std::optional<Shifted> A = shifted(N[0]);
    const std::optional<Shifted> B = shifted(N[1]);
    if (!A || !B || (A->Offset->isConstant() && B->Offset->isConstant()))
      return nullptr;
    Node *Lanes = A->Lanes && B->Lanes ? G.sub(A->Lanes, B->Lanes)
                  : A->Lanes           ? A->Lanes
                                       : B->Lanes;
    if (!isNarrower(Lanes, L.typeFor(N[0], N[1]).Bits))
      return nullptr;
    Node *Bound =
        A->Lanes ? G.sub(B->Offset, A->Offset) : G.sub(A->Offset, B->Offset);
    return N.is(Op::Equal) ? equal(Lanes, Bound)
           : A->Lanes      ? below(Lanes, Bound)
                           : above(Lanes, Bound);
  }

  Node *extreme(Node &N) {
    const std::optional<Chain> Found = limitedChain(N);
    if (!Found || Found->AtLowest->isConstant() ||
        !isNarrower(Found->Source.Lanes, L.typeFor(N[0], N[1]).Bits))
      return nullptr;
    // Lanes that the source skips may overflow, and must still be in range.
    if (!Found->Source.Offset->equals(0) &&
        !(Found->HasFloor && Found->HasCeiling))
      return nullptr;
    return G.add(Found->Narrow, G.sub(Found->AtLowest, Found->NarrowAtLowest));
  }

private:
  bool isNarrower(Node *Lanes, unsigned Bits) {
    return Lanes->Scope && L.workBits(Lanes, Bits) < Bits && Bits <= WordBits;
  }
  bool fitsBeside(Node *Lanes, Wide Value) const {
    return L.typeFor(Lanes->Range.join({Value, Value})).Bits ==
           L.typeFor(Lanes->Range).Bits;
  }

  /// Exactly \p N, with no lanes if it is an invariant.
  std::optional<Shifted> shifted(Node *N) {
    if (!N->Scope)
      return Shifted{nullptr, N};
    if (L.typeFor(N->Range).Bits < WordBits)
      return Shifted{N, G.constant(0)};
    if (!N->is(Op::Wrap) || N->Bits != WordBits || !N->Signed ||
        (*N)[0]->NeverOverflows != true)
      return std::nullopt;
    const Node &Sum = *(*N)[0];
    const unsigned Side = Sum[0]->Scope ? 0 : 1;
    if (Sum[1 - Side]->Scope || L.typeFor(Sum[Side]->Range).Bits >= WordBits)
      return std::nullopt;
    Shifted Parts{Sum[Side], G.wrap(Sum[1 - Side], SignedWord)};
    Node *&Subtracted = Side == 0 ? Parts.Offset : Parts.Lanes;
    if (Sum.is(Op::Sub))
      Subtracted = G.negate(Subtracted);
    return Parts;
  }

  Node *below(Node *Lanes, Node *Bound) {
    const auto [Lo, Hi] = Lanes->Range;
    Node *Near = G.clamp(Bound, {Lo, Hi + 1});
    if (fitsBeside(Lanes, Hi + 1))
      return G.less(Lanes, Near);
    Node *Always = G.sub(G.constant(Hi), G.clamp(Near, {Hi, Hi + 1}));
    return G.bitOr(G.less(Lanes, G.clamp(Near, {Lo, Hi})), Always);
  }

  Node *above(Node *Lanes, Node *Bound) {
    const auto [Lo, Hi] = Lanes->Range;
    Node *Near = G.clamp(Bound, {Lo - 1, Hi});
    if (fitsBeside(Lanes, Lo - 1))
      return G.less(Near, Lanes);
    Node *Always = G.add(G.clamp(Near, {Lo - 1, Lo}), -Lo);
    return G.bitOr(G.less(G.clamp(Near, {Lo, Hi}), Lanes), Always);
  }

  Node *equal(Node *Lanes, Node *Wanted) {
    const auto [Lo, Hi] = Lanes->Range;
    Node *Near = G.clamp(Wanted, {Lo - 1, Hi + 1});
    Node *Inside = G.clamp(Near, {Lo, Hi});
    Node *IsOutside = G.wrap(G.sub(Near, Inside), {1, false});
    return G.bitAnd(G.equal(Lanes, Inside), G.add(IsOutside, -1));
  }

  void limit(Chain &C, Node *Limit, bool IsFloor) {
    const auto Limited = [&](Node *A, Node *B) {
      return IsFloor ? G.max(A, B) : G.min(A, B);
    };
    Node *Near = G.clamp(G.sub(Limit, C.Source.Offset), C.Source.Lanes->Range);
    C.Narrow = Limited(C.Narrow, Near);
    C.NarrowAtLowest = Limited(C.NarrowAtLowest, Near);
    C.AtLowest = Limited(C.AtLowest, Limit);
    (IsFloor ? C.HasFloor : C.HasCeiling) = true;
  }

  std::optional<Chain> chain(Node *N) {
    if (const std::optional<Shifted> Source = shifted(N)) {
      if (!Source->Lanes)
        return std::nullopt;
      const Wide Lowest = Source->Lanes->Range.Lo;
      return Chain{
          *Source, Source->Lanes,
          G.clamp(G.add(Source->Offset, Lowest), Interval::of(SignedWord)),
          G.constant(Lowest)};
    }
    return limitedChain(*N);
  }

  std::optional<Chain> limitedChain(Node &N) {
    if ((!N.is(Op::Min) && !N.is(Op::Max) && !N.is(Op::Clamp)) ||
        L.typeFor(N[0], N[1]).Bits > WordBits)
      return std::nullopt;
    const unsigned Side = N[0]->Scope ? 0 : 1;
    std::optional<Chain> Found =
        N[1 - Side]->Scope ? std::nullopt : chain(N[Side]);
    if (!Found)
      return std::nullopt;
    limit(*Found, N[1 - Side], /*IsFloor=*/!N.is(Op::Min));
    if (N.is(Op::Clamp))
      limit(*Found, N[2], /*IsFloor=*/false);
    return Found;
  }

  Lowering &L;
  Graph &G;
};

} // namespace

Node *narrowed(Lowering &L, Node &N) {
  if (!N.Scope || N.Recurrent)
    return nullptr;
  if (N.is(Op::Less) || N.is(Op::Equal))
    return Narrower(L).comparison(N);
  return Narrower(L).extreme(N);
}

} // namespace cortune::plan
