#include "plan/build/Reductions.h"

#include "support/FloatStatus.h"
#include "llvm/ADT/DenseMap.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Finds the term that an update combines a phi with, for one operation.
class TermFinder {
public:
  TermFinder(Graph &G, const Carried &Phi, Op Kind, bool Signed)
      : G(G), Phi(Phi), Kind(Kind), Type{Phi.bits(), Signed},
        Identity(G.constant(identityOf(Kind, Type))) {}

  /// Null unless \p Update is congruent to `Phi Kind Term`.
  Node *termOf(Node *Update) {
    if (!Terms.contains(Update)) {
      Node *Term = find(Update->unwrapped(Type.Bits));
      Terms[Update] = Term;
    }
    return Terms[Update];
  }

private:
  Node *find(Node *Update) {
    if (Update == Phi.Self)
      return Identity;
    if (Update->is(Op::Select) && !(*Update)[0]->Recurrent) {
      Node *IfTrue = termOf((*Update)[1]);
      Node *IfFalse = termOf((*Update)[2]);
      return IfTrue && IfFalse ? G.select((*Update)[0], IfTrue, IfFalse)
                               : nullptr;
    }
    const bool Subtracts = Kind == Op::Add && Update->is(Op::Sub);
    if ((!Update->is(Kind) && !Subtracts) ||
        (Kind == Op::FAdd && !mayReorder(*Update)))
      return nullptr;
    Node *Total = (*Update)[0];
    Node *Term = (*Update)[1];
    if (Term->Recurrent && !Subtracts)
      std::swap(Total, Term);
    const bool Compares = Kind == Op::Min || Kind == Op::Max;
    if (Term->Recurrent ||
        (Compares && !(Total->fits(Type) && Term->fits(Type))))
      return nullptr;
    Node *Earlier = termOf(Total);
    if (!Earlier)
      return nullptr;
    if (Subtracts)
      return G.sub(Earlier, Term);
    return Earlier == Identity ? Term : combine(*Update, Earlier, Term);
  }

  /// The lanes are added up without a guard.
  bool mayReorder(const Node &Sum) const {
    return Sum.Flags.allowReassoc() &&
           guard::mayFlush(*Phi.Phi->getFunction(), Sum.Flags);
  }

  Node *combine(const Node &Like, Node *A, Node *B) {
    if (Kind == Op::Min)
      return G.min(A, B);
    if (Kind == Op::Max)
      return G.max(A, B);
    if (Kind != Op::FAdd)
      return G.rebuild(Like, {A, B});
    return G.make({.Kind = Op::FAdd,
                   .Operands = {A, B},
                   .Flags = Like.Flags,
                   .Range = Like.Range});
  }

  Graph &G;
  const Carried &Phi;
  Op Kind;
  IntType Type;
  Node *Identity;
  DenseMap<Node *, Node *> Terms;
};

/// Writes sums as A * first phi + B * second phi + Rest.
class Lineariser {
public:
  struct Form {
    Wide A = 0;
    Wide B = 0;
    Node *Rest = nullptr;
  };

  Lineariser(Graph &G, const Carried &First, const Carried &Second)
      : G(G), First(First), Second(Second) {}

  /// Rest is null if \p N has no such form.
  Form formOf(Node *N) {
    N = N->unwrapped(First.bits());
    if (N == First.Self || N == Second.Self)
      return {N == First.Self, N == Second.Self, G.constant(0)};
    if (!N->Recurrent)
      return {0, 0, N};
    if (!N->is(Op::Add))
      return {};
    if (const auto Found = Forms.find(N); Found != Forms.end())
      return Found->second;
    const Form Left = formOf((*N)[0]);
    const Form Right = formOf((*N)[1]);
    const Wide Mask = lowMask(First.bits());
    return Forms[N] = {(Left.A + Right.A) & Mask, (Left.B + Right.B) & Mask,
                       Left.Rest && Right.Rest ? G.add(Left.Rest, Right.Rest)
                                               : nullptr};
  }

private:
  Graph &G;
  const Carried &First;
  const Carried &Second;
  DenseMap<Node *, Form> Forms;
};

/// Where \p Next is the invariant \p Other rather than the phi. Null if it may
/// be anything else.
Node *whereSet(Graph &G, Node *Next, const Carried &Phi, Node *&Other,
               unsigned Depth = 0) {
  constexpr unsigned MostDepth = 4;
  if (Next->unwrapped(Phi.bits()) == Phi.Self)
    return G.constant(0);
  if (Next->isConstant() || Next->is(Op::Invariant)) {
    Other = Other ? Other : Next;
    return Other == Next ? G.constant(-1) : nullptr;
  }
  Next = Next->unwrapped(Phi.bits());
  if (!Next->is(Op::Select) || (*Next)[0]->Recurrent || Depth == MostDepth)
    return nullptr;
  Node *IfTrue = whereSet(G, (*Next)[1], Phi, Other, Depth + 1);
  Node *IfFalse = whereSet(G, (*Next)[2], Phi, Other, Depth + 1);
  return IfTrue && IfFalse ? G.bitOr(G.bitAnd((*Next)[0], IfTrue),
                                     G.bitAnd(G.bitNot((*Next)[0]), IfFalse))
                           : nullptr;
}

/// `if (mask) found = invariant;`
std::optional<Reduction> asAny(Graph &G, const Carried &Phi) {
  Node *Other = nullptr;
  if (Node *Mask = whereSet(G, Phi.Next, Phi, Other); Mask && Other)
    return Reduction{.Phi = Phi.Phi,
                     .Kind = Op::Or,
                     .Term = Mask,
                     .Type = Mask->Range.laneType(),
                     .IfAny = Other};
  return std::nullopt;
}

/// `if (fabsf(x) > peak) peak = fabsf(x);` from a constant that is not
/// negative. Such floats are ordered as their bit patterns are, and equal ones
/// are identical, so this is an integer maximum that needs no guard.
std::optional<Reduction> asPeak(Graph &G, const Carried &Phi) {
  Node *Next = Phi.Next;
  if (!Next->is(Op::Select) || !Phi.Start->Range.within({0, Infinity}))
    return std::nullopt;
  Node *Test = (*Next)[0];
  Node *Level = (*Next)[1];
  if (!Test->is(Op::FLess) || (*Test)[0] != Phi.Self || (*Test)[1] != Level ||
      (*Next)[2] != Phi.Self || Level->Recurrent ||
      !Level->fits({FloatBits - 1, false}))
    return std::nullopt;
  Node *IsNumber = G.less(Level, G.constant(Infinity + 1));
  return Reduction{.Phi = Phi.Phi,
                   .Kind = Op::Max,
                   .Term = G.select(IsNumber, Level, G.constant(0)),
                   .Type = {FloatBits, false},
                   .IsPeak = true};
}

} // namespace

std::optional<SumOfSums> separateSumOfSums(Graph &G, Carried &Total,
                                           const Carried &Partial) {
  if (Total.Phi->getType() != Partial.Phi->getType() ||
      !Total.Phi->getType()->isIntegerTy(laneWith(Total.bits())))
    return std::nullopt;
  Lineariser Forms(G, Total, Partial);
  const Lineariser::Form Outer = Forms.formOf(Total.Next);
  const Lineariser::Form Inner = Forms.formOf(Partial.Next);
  if (!Outer.Rest || !Inner.Rest || Outer.A != 1 || Outer.B == 0 ||
      Inner.A != 0 || Inner.B != 1)
    return std::nullopt;
  Node *Following = G.make({.Kind = Op::LanesLeft,
                            .Range = {0, MostLanes - 1},
                            .Scope = Total.Self->Scope,
                            .Varying = true});
  Node *Share = G.mul(Inner.Rest, G.mul(Following, Outer.B));
  Total.Next = G.add(Total.Self, G.add(Outer.Rest, Share));
  return SumOfSums{Total.Phi, Partial.Phi, Outer.B};
}

std::optional<Reduction> asFloatExtreme(const Carried &Phi) {
  Node &Next = *Phi.Next;
  if (!Next.is(Op::Select) ||
      !(Next[0]->is(Op::FLess) || Next[0]->is(Op::FLessEqual)))
    return std::nullopt;
  Node *Lesser = (*Next[0])[0];
  Node *Greater = (*Next[0])[1];
  const bool KeepsLesser = Next[1] == Lesser && Next[2] == Greater;
  const bool KeepsGreater = Next[1] == Greater && Next[2] == Lesser;
  Node *Term = Lesser == Phi.Self ? Greater : Lesser;
  if ((!KeepsLesser && !KeepsGreater) || Term->Recurrent ||
      (Lesser != Phi.Self && Greater != Phi.Self))
    return std::nullopt;
  return Reduction{.Phi = Phi.Phi,
                   .Kind = KeepsLesser ? Op::FMin : Op::FMax,
                   .Term = Term,
                   .Type = {FloatBits, false}};
}

std::optional<Reduction> asReduction(Graph &G, const Carried &Phi) {
  const unsigned Bits = laneWith(Phi.bits());
  for (const Op Kind :
       {Op::Add, Op::Or, Op::And, Op::Xor, Op::Min, Op::Max, Op::FAdd}) {
    for (const bool Signed : {true, false}) {
      Node *Term = TermFinder(G, Phi, Kind, Signed).termOf(Phi.Next);
      if (!Term)
        continue;
      Reduction Found{.Phi = Phi.Phi,
                      .Kind = Kind,
                      .Term = Term,
                      .Type = {Bits, Signed},
                      .ComparesSigned = Signed};
      if (Kind == Op::Add && Term->is(Op::Sub) && (*Term)[0]->equals(0)) {
        Found.Term = (*Term)[1];
        Found.Negated = true;
      }
      // Only sums outgrow their terms.
      const IntType Narrow = Term->Range.laneType();
      if (Kind != Op::Add && Kind != Op::FAdd && Narrow.Bits <= Bits)
        Found.Type = Narrow;
      return Found;
    }
  }
  if (std::optional<Reduction> Peak = asPeak(G, Phi))
    return Peak;
  return asAny(G, Phi);
}

} // namespace cortune::plan
