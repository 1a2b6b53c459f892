// Sharing of nodes, and the arithmetic and comparing operations.

#include "plan/ir/graph/Graph.h"

#include "plan/ir/graph/Corners.h"
#include "plan/ir/graph/Rules.h"
#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneSimplifyRules, "rules/simplify.rules");

namespace cortune::plan {
namespace {

unsigned depthOf(const Loop *Scope) {
  return Scope ? Scope->getLoopDepth() : 0;
}

void inheritFromOperands(Node &N) {
  for (const Node *Operand : N.Operands) {
    if (!N.is(Op::LoopResult) && depthOf(Operand->Scope) > depthOf(N.Scope))
      N.Scope = Operand->Scope;
    N.Varying |= Operand->Varying;
    N.Recurrent |= Operand->Recurrent;
  }
}

/// The bits of a multiple of 2^Count.
Wide multipleOf(unsigned Count) {
  return ~lowMask(std::min(Count, WidestLane));
}

const void *originOf(const Node &N) {
  return N.From ? static_cast<const void *>(N.From) : N.Source;
}

} // namespace

void orderOperands(Node *&A, Node *&B) {
  if (std::pair(A->isConstant(), A->Id) > std::pair(B->isConstant(), B->Id))
    std::swap(A, B);
}

SetVector<Node *> reachableFrom(ArrayRef<Node *> Roots) {
  SetVector<Node *> Found(Roots.begin(), Roots.end());
  for (unsigned Next = 0; Next < Found.size(); ++Next)
    Found.insert_range(Found[Next]->Operands);
  auto Ordered = Found.takeVector();
  sort(Ordered, [](const Node *A, const Node *B) { return A->Id < B->Id; });
  return {Ordered.begin(), Ordered.end()};
}

Node *Graph::make(Node Draft) {
  static const RuleSet Rules({CortuneSimplifyRules});
  if (Node *Simpler =
          Match(*this, {{"Splitting", SplitFields}}).rewrite(Rules, Draft))
    return Simpler;
  // Taking fields apart is exponential for a hash function, and does it no
  // good.
  constexpr unsigned MaxFieldWork = 20000;
  if (++Work == MaxFieldWork)
    SplitFields = false;
  if (Draft.Ones >= 0)
    Draft.Range = Draft.Range.meet({0, Draft.Ones});
  if (!Draft.Range.isSigned())
    Draft.Ones &= lowMask(Draft.Range.size());
  if (!Draft.isConstant() && Draft.Range.Lo == Draft.Range.Hi)
    return constant(Draft.Range.Lo);

  Node *&Slot = Shared[{
      Draft.Kind, Draft.Operands, Draft.Bits, Draft.Signed, originOf(Draft),
      Draft.isConstant() ? Draft.value() : Wide(Draft.Offset)}];
  if (Slot) {
    Slot->Flags &= Draft.Flags;
    return Slot;
  }
  inheritFromOperands(Draft);
  Draft.Id = Nodes.size();
  Draft.Location = Location;
  return Slot = &Nodes.emplace_back(std::move(Draft));
}

void Graph::resolve(Node &Self) {
  Self.Recurrent = false;
  for (Node &User : Nodes)
    if (!User.Operands.empty())
      User.Recurrent = any_of(User.Operands, std::mem_fn(&Node::Recurrent));
}

Node *Graph::unknown(Interval Range) {
  return make({.Kind = Op::Invariant,
               .Offset = static_cast<int64_t>(Nodes.size()),
               .Range = Range});
}

Node *Graph::constant(Wide Value) {
  return make({.Kind = Op::Constant, .Range = {Value, Value}, .Ones = Value});
}

Node *Graph::sum(Op Kind, Node *A, Node *B) {
  const bool Disjoint = Kind == Op::Add && (A->Ones & B->Ones) == 0;
  const Wide Either = A->Ones | B->Ones;
  Node Draft{.Kind = Kind,
             .Operands = {A, B},
             .Range = A->Range + (Kind == Op::Add ? B->Range : -B->Range),
             .Ones = Disjoint ? Either : multipleOf(trailingZeros(Either))};
  Draft.Range = rangeAtCorners(Draft);
  return make(std::move(Draft));
}

// Constants move to the outside of a sum, where rounding shifts find them.
Node *Graph::add(Node *A, Node *B) {
  orderOperands(A, B);
  auto [X, XConstant] = A->splitConstant();
  auto [Y, YConstant] = B->splitConstant();
  const Interval Total =
      Interval{XConstant, XConstant} + Interval{YConstant, YConstant};
  if (!Total.isBounded())
    return sum(Op::Add, A, B);
  if (!X)
    return constant(Total.Lo);
  Node *Terms = X;
  if (Y) {
    orderOperands(X, Y);
    Terms = sum(Op::Add, X, Y);
  }
  if (Total.Lo == 0)
    return Terms;
  return sum(Op::Add, Terms, constant(Total.Lo));
}

Node *Graph::sub(Node *A, Node *B) {
  const auto [X, XConstant] = A->splitConstant();
  const auto [Y, YConstant] = B->splitConstant();
  if (!Y)
    return add(A, -YConstant);
  if (XConstant == 0 && YConstant == 0 && X)
    return sum(Op::Sub, A, B);
  Node *Difference = add(constant(XConstant), -YConstant);
  return X ? add(sub(X, Y), Difference) : sum(Op::Sub, Difference, Y);
}

Node *Graph::mul(Node *A, Node *B) {
  orderOperands(A, B);
  Node Draft{.Kind = Op::Mul,
             .Operands = {A, B},
             .Range = A->Range * B->Range,
             .Ones =
                 multipleOf(trailingZeros(A->Ones) + trailingZeros(B->Ones))};
  if (!Draft.Range.isBounded())
    return make(std::move(Draft));
  if (Draft.isShl())
    Draft.Ones = A->Ones * B->value();
  if (A == B)
    Draft.Range.Lo = std::max<Wide>(Draft.Range.Lo, 0);
  return make(std::move(Draft));
}

Node *Graph::min(Node *A, Node *B) {
  orderOperands(A, B);
  return make({.Kind = Op::Min,
               .Operands = {A, B},
               .Range = {std::min(A->Range.Lo, B->Range.Lo),
                         std::min(A->Range.Hi, B->Range.Hi)}});
}

Node *Graph::max(Node *A, Node *B) {
  orderOperands(A, B);
  return make({.Kind = Op::Max,
               .Operands = {A, B},
               .Range = {std::max(A->Range.Lo, B->Range.Lo),
                         std::max(A->Range.Hi, B->Range.Hi)}});
}

Node *Graph::clamp(Node *A, Interval Limits) {
  const Interval Range{std::clamp(A->Range.Lo, Limits.Lo, Limits.Hi),
                       std::clamp(A->Range.Hi, Limits.Lo, Limits.Hi)};
  return make({.Kind = Op::Clamp,
               .Operands = {A, constant(Range.Lo), constant(Range.Hi)},
               .Range = Range});
}

Node *Graph::abs(Node *A) {
  return make({.Kind = Op::Abs,
               .Operands = {A},
               .Range = {0, std::max(-A->Range.Lo, A->Range.Hi)}});
}

Node *Graph::less(Node *A, Node *B) {
  return make({.Kind = Op::Less, .Operands = {A, B}, .Range = {-1, 0}});
}

Node *Graph::equal(Node *A, Node *B) {
  orderOperands(A, B);
  return make({.Kind = Op::Equal, .Operands = {A, B}, .Range = {-1, 0}});
}

Node *Graph::select(Node *Mask, Node *IfTrue, Node *IfFalse) {
  return make({.Kind = Op::Select,
               .Operands = {Mask, IfTrue, IfFalse},
               .Range = IfTrue->Range.join(IfFalse->Range),
               .Ones = IfTrue->Ones | IfFalse->Ones});
}

Node *Graph::rebuild(const Node &Like, ArrayRef<Node *> Operands) {
  switch (Like.Kind) {
  case Op::Add:
    return add(Operands[0], Operands[1]);
  case Op::Sub:
    return sub(Operands[0], Operands[1]);
  case Op::Mul:
    return mul(Operands[0], Operands[1]);
  case Op::Shr:
    return shr(Operands[0], Like.Bits);
  case Op::And:
    return bitAnd(Operands[0], Operands[1]);
  case Op::Or:
    return bitOr(Operands[0], Operands[1]);
  case Op::Xor:
    return bitXor(Operands[0], Operands[1]);
  case Op::Clamp:
    return clamp(Operands[0], {Operands[1]->value(), Operands[2]->value()});
  case Op::Wrap:
    return wrap(Operands[0], {Like.Bits, Like.Signed});
  case Op::Less:
    return less(Operands[0], Operands[1]);
  case Op::Equal:
    return equal(Operands[0], Operands[1]);
  case Op::Select:
    return select(Operands[0], Operands[1], Operands[2]);
  default:
    return nullptr;
  }
}

} // namespace cortune::plan
