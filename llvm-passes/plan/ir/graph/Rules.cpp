#include "plan/ir/graph/Rules.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Intrinsics.h"

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneCommonRules, "rules/common.rules");

namespace cortune::plan {
namespace {

using Form = Term::Form;

/// meanings.rules tells the prover what each of these computes.
Primitives commonPrimitives() {
  return {
      CORTUNE_PRIMITIVE("+", In[0] + In[1]),
      CORTUNE_PRIMITIVE("-", In[0] - In[1]),
      CORTUNE_PRIMITIVE("*", In[0] * In[1]),
      CORTUNE_PRIMITIVE("&", In[0] & In[1]),
      CORTUNE_PRIMITIVE("|", In[0] | In[1]),
      CORTUNE_PRIMITIVE("^", In[0] ^ In[1]),
      CORTUNE_PRIMITIVE(">>", In[0] >> In[1]),
      CORTUNE_PRIMITIVE("<", In[0] < In[1]),
      CORTUNE_PRIMITIVE("<=", In[0] <= In[1]),
      CORTUNE_PRIMITIVE("=", In[0] == In[1]),
      CORTUNE_PRIMITIVE("!", !In[0]),
      CORTUNE_PRIMITIVE("pow2", powerOfTwo(In[0])),
      CORTUNE_PRIMITIVE("mask", lowMask(In[0])),
      CORTUNE_PRIMITIVE("low", In[0] & lowMask(In[1])),
      CORTUNE_PRIMITIVE("lane-with", laneWith(In[0])),
      CORTUNE_PRIMITIVE("lo", In.All[0].range().Lo),
      CORTUNE_PRIMITIVE("hi", In.All[0].range().Hi),
      CORTUNE_PRIMITIVE("size", In.All[0].range().size()),
      CORTUNE_PRIMITIVE("bounded", In.All[0].range().isBounded()),
      CORTUNE_PRIMITIVE("fits", In.All[0].range().fits({In.count(1), !!In[2]})),
      CORTUNE_PRIMITIVE("ones", In.node(0)->Ones),
      CORTUNE_PRIMITIVE("is-shl", In.node(0)->isShl()),
      CORTUNE_PRIMITIVE("is-bitwise", In.node(0)->isBitwise()),
      CORTUNE_PRIMITIVE("unwrapped", In.node(0)->unwrapped(In[1])),
      CORTUNE_PRIMITIVE("add", In.G.add(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("sub", In.G.sub(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("mul", In.G.mul(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("shl", In.G.shl(In.node(0), In[1])),
      CORTUNE_PRIMITIVE("shr", In.G.shr(In.node(0), In[1])),
      CORTUNE_PRIMITIVE("and", In.G.bitAnd(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("or", In.G.bitOr(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("xor", In.G.bitXor(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("min", In.G.min(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("max", In.G.max(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("clamp", In.G.clamp(In.node(0), {In[1], In[2]})),
      CORTUNE_PRIMITIVE("abs", In.G.abs(In.node(0))),
      CORTUNE_PRIMITIVE("wrap", In.G.wrap(In.node(0), {In.count(1), !!In[2]})),
      CORTUNE_PRIMITIVE("less", In.G.less(In.node(0), In.node(1))),
      CORTUNE_PRIMITIVE("select",
                        In.G.select(In.node(0), In.node(1), In.node(2)))};
}

constexpr std::pair<StringRef, Op> Operations[] = {
    {"add", Op::Add},      {"sub", Op::Sub},       {"mul", Op::Mul},
    {"shl", Op::Mul},      {"shr", Op::Shr},       {"shl-by", Op::ShlBy},
    {"shr-by", Op::ShrBy}, {"divide", Op::Divide}, {"and", Op::And},
    {"or", Op::Or},        {"xor", Op::Xor},       {"min", Op::Min},
    {"max", Op::Max},      {"clamp", Op::Clamp},   {"abs", Op::Abs},
    {"wrap", Op::Wrap},    {"less", Op::Less},     {"equal", Op::Equal},
    {"select", Op::Select}};

/// Drops spaces and comments, and says whether a term follows.
bool findTerm(StringRef &Text) {
  while ((Text = Text.ltrim()).starts_with(";"))
    Text = Text.split('\n').second;
  return !Text.empty() && !Text.consume_front(")");
}

Term read(StringRef &Text) {
  Term T;
  const bool IsList = Text.consume_front("(");
  T.Name = Text.substr(0, Text.find_first_of(" \n()"));
  Text = Text.drop_front(T.Name.size());
  while (IsList && findTerm(Text))
    T.Operands.push_back(read(Text));
  if (T.Name.starts_with("llvm."))
    T.Number = Intrinsic::lookupIntrinsicID(T.Name);
  if (T.Number || !T.Name.getAsInteger(10, T.Number))
    T.Is = Form::Number;
  else if (!IsList || T.Name == "?")
    T.Is = IsList ? Form::Choice : Form::Variable;
  for (const auto &[Name, Kind] : Operations)
    if (IsList && Name == T.Name)
      std::tie(T.Is, T.Kind) = std::pair(Form::Node, Kind);
  return T;
}

void link(Term &T, const Primitives &Functions,
          const StringMap<const Term *> &Definitions) {
  T.Function = Functions.lookup(T.Name);
  T.Definition = Definitions.lookup(T.Name);
  for (Term &Operand : T.Operands)
    link(Operand, Functions, Definitions);
}

} // namespace

RuleSet::RuleSet(std::initializer_list<StringRef> Files, Primitives Own) {
  for (const auto &Common : commonPrimitives())
    Own.try_emplace(Common.first(), Common.second);
  SmallVector<StringRef> Texts(Files);
  Texts.push_back(CortuneCommonRules);
  StringMap<const Term *> Definitions;
  for (StringRef Text : Texts)
    while (findTerm(Text)) {
      const Term &T = Terms.emplace_back(read(Text));
      if (T.Name == "define" || T.Name == "instruction")
        Definitions[T[0].Name] = &T;
      if (T.Name != "rule")
        continue;
      const Term &Root = T[1].Name == "as" ? T[1][1] : T[1];
      for (auto [Kind, Rules] : enumerate(ByRoot))
        if (Root.Is != Form::Node || Root.Kind == Op(Kind))
          Rules.push_back(&T);
    }
  for (Term &T : Terms)
    link(T, Own, Definitions);
}

const Datum *Match::find(StringRef Name) const {
  for (const Binding &Each : reverse(Bound))
    if (Each.first == Name)
      return &Each.second;
  return nullptr;
}

bool Match::matches(const Term &P, Datum Value) {
  Node *N = Value.N;
  if (P.Is == Form::Node) {
    if (!N || !N->is(P.Kind))
      return false;
    if (P.Name == "shl")
      return N->isShl() && matches(P[0], (*N)[0]) &&
             matches(P[1], N->shlCount());
    // Bits and Signed come last in a pattern, but an operand's may use them.
    const unsigned Count = N->Operands.size();
    for (unsigned Index = Count; Index < P.Operands.size(); ++Index)
      if (!matches(P[Index], Index == Count ? N->Bits : N->Signed))
        return false;
    return all_of(seq(Count),
                  [&](unsigned At) { return matches(P[At], (*N)[At]); });
  }
  if (P.Is == Form::Number)
    return Value == Wide(P.Number);
  if (P.Is == Form::Variable) {
    if (const Datum *Known = find(P.Name))
      return *Known == Value;
    Bound.emplace_back(P.Name, Value);
    return !isUpper(P.Name[0]) || Value.isNumber();
  }
  if (P.Name == "as")
    return matches(P[0], Value) && matches(P[1], Value);
  if (P.Name == "unwrapped")
    return matches(P[0], N->unwrapped(evaluate(P[1]).Number));
  if (P.Name == "biased") {
    const auto [Rest, Bias] = N->splitConstant();
    const bool Rounds = Rest && Bias == powerOfTwo(evaluate(P[2]).Number - 1);
    return matches(P[1], Rounds) && matches(P[0], Rounds ? Rest : N);
  }
  assert(P.Name == "pow2" || P.Name == "mask");
  const Wide Power = Value.Number + (P.Name == "mask");
  return Value.isNumber() && isPowerOfTwo(Power) &&
         matches(P[0], significantBits(Power) - 1);
}

bool Match::holds(const Term &Clause) {
  if (Clause.Name == "let" || Clause.Name == "pick")
    return matches(Clause[0], evaluate(Clause[1]));
  return Clause.Name == "cases" ||
         all_of(Clause.Operands,
                [&](const Term &Test) { return evaluate(Test).Number != 0; });
}

Datum Match::evaluate(const Term &T) {
  if (T.Is == Form::Number)
    return T.Number;
  if (T.Is == Form::Variable)
    return *find(T.Name);
  if (T.Is == Form::Choice)
    return evaluate(T[evaluate(T[0]).Number ? 1 : 2]);
  Arguments In{*this, G};
  for (const Term &Operand : T.Operands)
    In.All.push_back(evaluate(Operand));
  if (T.Function)
    return T.Function(In);
  for (auto [Parameter, Value] : zip_equal((*T.Definition)[0].Operands, In.All))
    Bound.emplace_back(Parameter.Name, Value);
  const Datum Result = evaluate((*T.Definition)[1]);
  Bound.pop_back_n(In.All.size());
  return Result;
}

std::optional<Datum> Match::apply(const RuleSet &Rules, Node &N) {
  const unsigned Given = Bound.size();
  for (const Term *Rule : Rules.rootedAt(N.Kind)) {
    Bound.truncate(Given);
    if (matches((*Rule)[1], &N) &&
        all_of(ArrayRef(Rule->Operands).drop_front(2).drop_back(),
               [&](const Term &Clause) { return holds(Clause); }))
      return evaluate(Rule->Operands.back());
  }
  return std::nullopt;
}

Node *Match::rewrite(const RuleSet &Rules, Node &N) {
  const std::optional<Datum> Result = apply(Rules, N);
  return Result ? Arguments{*this, G, {*Result}}.node(0) : nullptr;
}

} // namespace cortune::plan
