// Lets the rules of configs/rules/ emit NEON code. Each covers several nodes
// with one instruction.

#include "plan/emit/neon/Lowering.h"
#include "plan/ir/graph/Rules.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneNeonRules, "rules/neon.rules");
CORTUNE_EMBED_CONFIG(CortuneLowerRules, "rules/lower.rules");
CORTUNE_EMBED_CONFIG(CortuneSaturateRules, "rules/saturate.rules");
CORTUNE_EMBED_CONFIG(CortuneLoosenRules, "rules/loosen.rules");

namespace cortune::plan {
namespace {

/// To a rule, lanes are their index in Packs.
struct Idiom : Match {
  Idiom(Lowering &L, std::initializer_list<Binding> Given)
      : Match(L.G, Given), L(L) {}

  std::optional<Pack> emit(const RuleSet &Rules, Node &N) {
    const std::optional<Datum> Index = apply(Rules, N);
    return Index ? std::optional(Packs[Index->Number]) : std::nullopt;
  }

  Lowering &L;
  std::vector<Pack> Packs;
};

/// The arguments of a primitive that works on lanes.
struct Lanes : Arguments {
  const Pack &pack(unsigned Index) const { return Self.Packs[count(Index)]; }
  Datum result(Wide Number) const { return Number; }
  Datum result(Node *N) const { return N; }
  Datum result(Pack P) const {
    Self.Packs.push_back(std::move(P));
    return Self.Packs.size() - 1;
  }
  Pack call() const {
    SmallVector<Pack, 3> Operands;
    for (const unsigned Index : seq<unsigned>(2, All.size()))
      Operands.push_back(pack(Index));
    return L.Ops.call(count(0), count(1), Operands);
  }

  Idiom &Self = static_cast<Idiom &>(Caller);
  Lowering &L = Self.L;
};

Pack saturated(Lowering &L, Node &N, IntType To);
Node *loosened(Lowering &L, Node &N, Wide Mask);

#define ON_LANES(Name, Result)                                                 \
  {Name, [](const Arguments &Plain) {                                          \
     const Lanes In{Plain};                                                    \
     return In.result(Result);                                                 \
   }}

Primitives primitives() {
  return {
      ON_LANES("same", In.node(0) == In.node(1)),
      ON_LANES("uses", In.node(0)->Uses),
      ON_LANES("varies", In.node(0)->Scope != nullptr),
      ON_LANES("lane", In.L.typeFor(In.node(0), In.node(1)).Bits),
      ON_LANES("at-home", In.L.atHome(In.node(0), In[1], In[2])),
      ON_LANES("work-bits", In.L.workBits(In.node(0), In[1])),
      ON_LANES("loosened", loosened(In.L, *In.node(0), In[1])),
      ON_LANES("width", In.pack(0).Bits),
      ON_LANES("lanes", In.L.lower(In.node(0), In[1])),
      ON_LANES("saturated",
               saturated(In.L, *In.node(0), {In.count(1), !!In[2]})),
      ON_LANES("resize", In.L.resize(In.pack(0), In[1], In[2])),
      ON_LANES("splat", In.L.Ops.splat(In[0], In[1])),
      ON_LANES("call", In.call()),
      ON_LANES("vshr", In.L.Ops.shiftRight(In.pack(0), In[1], In[2], In[3])),
      ON_LANES("vshrn", In.L.Ops.shiftRightNarrow(In.pack(0), In[1], In[2])),
      ON_LANES("vmin", In.L.Ops.extreme(In.pack(0), In.pack(1), In[2], false)),
      ON_LANES("vmax", In.L.Ops.extreme(In.pack(0), In.pack(1), In[2], true))};
}

Node *loosened(Lowering &L, Node &N, Wide Mask) {
  static const RuleSet Rules({CortuneLoosenRules}, primitives());
  Node *Cheaper = Idiom(L, {{"Mask", Mask}}).rewrite(Rules, N);
  return Cheaper ? Cheaper : &N;
}

Pack saturated(Lowering &L, Node &N, IntType To) {
  static const RuleSet Rules({CortuneNeonRules, CortuneSaturateRules},
                             primitives());
  const std::optional<Pack> Code =
      Idiom(L, {{"Bits", To.Bits}, {"Signed", To.Signed}}).emit(Rules, N);
  return Code ? *Code : L.lower(&N, 2 * WidestLane); // Fails.
}

} // namespace

std::optional<Pack> lowerIdiom(Lowering &L, Node &N, unsigned Bits) {
  static const RuleSet Rules({CortuneNeonRules, CortuneLowerRules},
                             primitives());
  if (N.is(Op::Divide))
    return lowerDivision(L, N, Bits);
  std::optional<Pack> Code = Idiom(L, {{"Bits", Bits}}).emit(Rules, N);
  if (!Code && (N.is(Op::Shr) || N.is(Op::Abs) || N.is(Op::Clamp)))
    return L.lower(&N, 2 * WidestLane); // Fails.
  return Code;
}

} // namespace cortune::plan
