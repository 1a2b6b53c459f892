// Reads and applies the rules in configs/rules/; see docs/rules.md. The files
// are part of the build, and tests/rules checks their form as it proves them.

#ifndef CORTUNE_PLAN_IR_GRAPH_RULES_H
#define CORTUNE_PLAN_IR_GRAPH_RULES_H

#include "plan/ir/graph/Graph.h"
#include "target/Facts.h"
#include "llvm/ADT/StringMap.h"

namespace cortune::plan {

/// A node, a number, or a constant, which is both.
struct Datum {
  Datum(Wide Number) : Number(Number) {}
  Datum(Node *N) : N(N), Number(N->value()) {}

  bool isNumber() const { return !N || N->isConstant(); }
  Interval range() const { return N ? N->Range : Interval{Number, Number}; }
  bool operator==(const Datum &Other) const {
    return isNumber() ? Other.isNumber() && Number == Other.Number
                      : N == Other.N;
  }

  Node *N = nullptr;
  Wide Number;
};

class Match;

/// The arguments of a primitive.
struct Arguments {
  Wide operator[](unsigned Index) const { return All[Index].Number; }
  unsigned count(unsigned Index) const { return All[Index].Number; }
  Node *node(unsigned Index) const {
    return All[Index].N ? All[Index].N : G.constant(All[Index].Number);
  }

  Match &Caller;
  Graph &G;
  llvm::SmallVector<Datum, 4> All = {};
};

/// A function that C++ supplies to the rules.
using Primitive = Datum (*)(const Arguments &);
using Primitives = llvm::StringMap<Primitive>;
#define CORTUNE_PRIMITIVE(Name, Result)                                        \
  {Name, [](const Arguments &In) -> Datum { return Result; }}

/// An atom, or a list with Name at its head.
struct Term {
  enum class Form : uint8_t { Number, Variable, Node, Choice, Other };

  const Term &operator[](unsigned Index) const { return Operands[Index]; }

  llvm::StringRef Name;
  std::vector<Term> Operands;
  Form Is = Form::Other;
  int64_t Number = 0;
  /// What a pattern of the form Node matches.
  Op Kind = Op::Constant;
  Primitive Function = nullptr;
  const Term *Definition = nullptr;
};

/// The rules of one file, by the operation at their root.
class RuleSet {
public:
  RuleSet(std::initializer_list<llvm::StringRef> Files, Primitives Own = {});

  llvm::ArrayRef<const Term *> rootedAt(Op Kind) const {
    return ByRoot[unsigned(Kind)];
  }

private:
  std::deque<Term> Terms;
  std::vector<const Term *> ByRoot[unsigned(Op::ToInteger) + 1];
};

/// One use of a rule set, with the variables that its file is given.
class Match {
public:
  using Binding = std::pair<llvm::StringRef, Datum>;
  Match(Graph &G, std::initializer_list<Binding> Given) : G(G), Bound(Given) {}

  /// The result of the first rule that applies to \p N.
  std::optional<Datum> apply(const RuleSet &Rules, Node &N);
  /// The same as a node, or null.
  Node *rewrite(const RuleSet &Rules, Node &N);

private:
  const Datum *find(llvm::StringRef Name) const;
  bool matches(const Term &Pattern, Datum Value);
  bool holds(const Term &Clause);
  Datum evaluate(const Term &T);

  Graph &G;
  llvm::SmallVector<Binding, 12> Bound;
};

} // namespace cortune::plan

#endif
