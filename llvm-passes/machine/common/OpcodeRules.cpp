// To build and run all the expressions would take a third as long as compiling
// a small file. Most opcodes lack some letters that a pattern insists on,
// so an expression is only built for an opcode that passes a cheaper test.

#include "machine/common/OpcodeRules.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <optional>

using namespace llvm;

CORTUNE_EMBED_CONFIG(CortuneOpcodeClasses, "cores/opcodes.yaml");

namespace cortune::machine {
namespace {

bool consumeChoice(StringRef &Pattern, StringRef Opcode);

/// Takes one branch off \p Pattern. False if \p Opcode lacks a run of letters
/// that the branch cannot do without.
bool consumeBranch(StringRef &Pattern, StringRef Opcode) {
  const auto IsOptional = [&] {
    return Pattern.consume_front("?") || Pattern.consume_front("*");
  };
  bool Possible = true;
  while (!Pattern.empty() && Pattern.front() != '|' && Pattern.front() != ')') {
    if (Pattern.consume_front("(")) {
      const bool Inside = consumeChoice(Pattern, Opcode);
      Pattern = Pattern.drop_front();
      Possible &= IsOptional() || Inside;
    } else if (Pattern.front() == '[') {
      Pattern = Pattern.drop_until([](char C) { return C == ']'; });
    } else {
      const StringRef Run = Pattern.take_while(isAlnum);
      Pattern = Pattern.drop_front(std::max<size_t>(Run.size(), 1));
      Possible &=
          Run.empty() || Opcode.contains(Run.drop_back(IsOptional() ? 1 : 0));
    }
  }
  return Possible;
}

bool consumeChoice(StringRef &Pattern, StringRef Opcode) {
  bool Possible = consumeBranch(Pattern, Opcode);
  while (Pattern.consume_front("|"))
    Possible |= consumeBranch(Pattern, Opcode);
  return Possible;
}

} // namespace

const Facts *ruleFor(StringRef Opcode) {
  static const Facts Table = Facts::parse(CortuneOpcodeClasses);
  const std::vector<Facts> &Rules = Table["opcodes"].Children;
  thread_local std::vector<std::optional<Regex>> Built(Rules.size());
  for (const auto &[Rule, Expression] : zip(Rules, Built)) {
    const std::string &Pattern = Rule["match"].Text;
    StringRef Rest = Pattern;
    if (!consumeChoice(Rest, Opcode))
      continue;
    if (!Expression)
      Expression.emplace("^(" + Pattern + ")$");
    if (Expression->match(Opcode))
      return &Rule;
  }
  return nullptr;
}

} // namespace cortune::machine
