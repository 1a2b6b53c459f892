#include "plan/ir/Print.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace cortune::plan {
namespace {

cl::opt<bool>
    PrintPlans("cortune-print-plans",
               cl::desc("Print the plan of each loop that is vectorised"));

constexpr StringLiteral Names[] = {"constant",
                                   "invariant",
                                   "load",
                                   "counter",
                                   "lanes-left",
                                   "previous",
                                   "phi",
                                   "result",
                                   "gather",
                                   "lookup",
                                   "add",
                                   "sub",
                                   "mul",
                                   "shr",
                                   "shl-by",
                                   "shr-by",
                                   "divide",
                                   "and",
                                   "or",
                                   "xor",
                                   "min",
                                   "max",
                                   "clamp",
                                   "abs",
                                   "wrap",
                                   "less",
                                   "equal",
                                   "select",
                                   "count-ones",
                                   "leading-zeros",
                                   "swap-bytes",
                                   "fadd",
                                   "fsub",
                                   "fmul",
                                   "fmin",
                                   "fmax",
                                   "fdiv",
                                   "fsqrt",
                                   "finverse",
                                   "finverse-step",
                                   "finverse-root",
                                   "finverse-root-step",
                                   "fless",
                                   "fless-equal",
                                   "fequal",
                                   "to-float",
                                   "to-integer"};
static_assert(std::size(Names) == size_t(Op::ToInteger) + 1);

std::string decimal(Wide Number) {
  constexpr unsigned Bits = 128;
  const std::array Words{uint64_t(Number), uint64_t(Number >> WidestLane)};
  return toString(APInt(Bits, Words), /*Radix=*/10, /*Signed=*/true);
}

std::string named(const Node *N) {
  return N->isConstant() ? decimal(N->value()) : "n" + std::to_string(N->Id);
}

std::string named(const Value *V) { return V->getNameOrAsOperand(); }

struct Printer {
  std::string named(const Walk *W) const {
    const auto Found =
        find_if(P.Memory.Walks, [&](const Walk &Each) { return &Each == W; });
    return "w" + std::to_string(Found - P.Memory.Walks.begin());
  }

  template <typename... Parts>
  void line(const char *Format, Parts &&...All) const {
    errs() << "  " << formatv(Format, std::forward<Parts>(All)...) << '\n';
  }

  void operator()(const condition::Apart &Apart) const {
    line("if {0} and {1} are apart{2}", named(Apart.Pair.Writer),
         named(Apart.Pair.Other),
         Apart.Window != 0
             ? formatv(" within {0} iterations", Apart.Window).str()
             : "");
  }
  void operator()(const condition::Trails &Trails) const {
    line("if {0} stays behind {1}", named(Trails.Pair.Writer),
         named(Trails.Pair.Other));
  }
  void operator()(const condition::RowsApart &Apart) const {
    line("if {0} and each row of {1} are apart", named(Apart.Pair.Writer),
         named(Apart.Pair.Other));
  }
  void operator()(const condition::NoWrap &NoWrap) const {
    NoWrap.Predicate->print(errs() << "  if ");
  }
  void operator()(const condition::HasValue &Has) const {
    line("if {0} is {1}", plan::named(Has.Invariant),
         Has.Wanted->getZExtValue());
  }
  void operator()(const condition::InRange &InRange) const {
    line("if {0} is in its range", plan::named(InRange.Invariant));
  }
  void operator()(const condition::InPage &InPage) const {
    line("if the table of {0} is in one page", plan::named(InPage.Lookup));
  }
  void operator()(const condition::Aligned &Aligned) const {
    line("if {0} is aligned to {1}", named(Aligned.Of),
         Aligned.Of->Tested.value());
  }

  void node(const Node &N) const {
    SmallVector<std::string> Words{Names[size_t(N.Kind)].str()};
    if (N.From)
      Words.push_back(formatv("{0}+{1}", named(N.From), N.Offset));
    else if (N.Source)
      Words.push_back(plan::named(N.Source));
    for (const Node *Operand : N.Operands)
      Words.push_back(plan::named(Operand));
    if (N.Bits != 0)
      Words.push_back(formatv("<{0}>", N.Bits));
    line("{0} = {1} : {2}..{3}", plan::named(&N), join(Words, " "),
         decimal(N.Range.Lo), decimal(N.Range.Hi));
  }

  void kernel(const Kernel &K) const {
    using plan::named;
    for (const Node *N : K.Live)
      if (!N->isConstant())
        node(*N);
    for (const Store &Made : K.Stores)
      line("store {0}+{1} {2} <{3}>{4}", this->named(Made.To), Made.Offset,
           named(Made.Value), Made.Bits,
           Made.Mask ? " if " + named(Made.Mask) : "");
    for (const Reduction &Total : K.Reductions)
      line("reduce {0} {1} {2}", named(Total.Phi), Names[size_t(Total.Kind)],
           named(Total.Term));
    for (const Scan &Running : K.Scans)
      line("scan {0} {1} {2}", named(Running.Phi), Names[size_t(Running.Kind)],
           named(Running.Term));
    for (const Carried &Serial : K.Recurrences)
      line("recur {0} {1}", named(Serial.Phi), named(Serial.Next));
    for (const Winner &Best : K.Winners)
      line("keep {0} values if {1}{2}", Best.Prizes.size(),
           named(Best.Condition),
           Best.By ? (Best.By->Greatest ? " by greatest " : " by least ") +
                         named(Best.By->Term)
                   : "");
    if (K.Doubt)
      line("doubt {0}", named(K.Doubt));
    if (K.Exit)
      line("exit {0}", named(K.Exit));
  }

  const Plan &P;
};

} // namespace

void printIfAsked(const Plan &P, const Refusal &Refused) {
  if (PrintPlans)
    errs() << "no plan for a copy or a nest in " << P.function().getName()
           << ": " << Refused.Text << '\n';
}

void printIfAsked(const Plan &P) {
  if (!PrintPlans)
    return;
  const Printer Out{P};
  errs() << "plan in " << P.function().getName() << ": " << P.schedule().text()
         << '\n';
  Out.line("from {0} iterations, front {1}, tail {2}, spills {3}", P.MinTrips,
           P.Finder ? P.Finder->Ahead.Length : 0, P.TailLanes, P.Spills);
  for (const Walk &W : P.Memory.Walks)
    errs() << "  " << Out.named(&W) << " = "
           << (W.Row ? named(W.Row) + " + " : "") << *W.Start << " step "
           << *W.Step << '\n';
  for (const Condition &Each : P.Conditions)
    std::visit(Out, Each);
  if (P.Finder)
    Out.kernel(*P.Finder->Body);
  Out.kernel(*P.Body);
}

} // namespace cortune::plan
