#include "plan/emit/Remarks.h"

#include "plan/ir/Blame.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"

using namespace llvm;

namespace cortune::plan {
namespace {

struct Wording {
  std::string operator()(const condition::Apart &Apart) const {
    return (Apart.Pair.Writer == Apart.Pair.Other
                ? "a step that is as long as what an iteration stores"
                : "accesses that do not overlap") +
           at(Apart.Pair);
  }
  std::string operator()(const condition::Trails &Trails) const {
    return "stores that stay behind the loads" + at(Trails.Pair);
  }
  std::string operator()(const condition::RowsApart &Apart) const {
    return "accesses that do not overlap" + at(Apart.Pair);
  }
  std::string operator()(const condition::NoWrap &) const {
    return "an index that does not wrap around";
  }
  std::string operator()(const condition::HasValue &Has) const {
    if (Has.Wanted->getBitWidth() == 1)
      return "a certain outcome of a condition that the loop does not change";
    return "a step of " + itostr(Has.Wanted->getSExtValue());
  }
  std::string operator()(const condition::InRange &) const {
    return "factors that fit 16 bits";
  }
  std::string operator()(const condition::InPage &) const {
    return "a table that lies within one page";
  }
  std::string operator()(const condition::Aligned &) const {
    return "pointers that are aligned for their types";
  }
};

} // namespace

void remarkOnTests(const Plan &P, const PassContext &Context) {
  auto &Remarks = Context.get<OptimizationRemarkEmitterAnalysis>();
  if (!Remarks.enabled())
    return;
  const auto Emit = [&](StringRef Name, const std::string &Need) {
    // A StringLiteral ends in a null character.
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
    const char *Pass = Context.settings().pass().Name.data();
    Remarks.emit(OptimizationRemarkAnalysis(Pass, Name, P.loop().getStartLoc(),
                                            P.loop().getHeader())
                 << "the vector code needs " << Need);
  };
  Emit("FewestTrips", utostr(P.MinTrips + P.KeepsLast) + " iterations");
  for (const Condition &Each : P.Conditions)
    Emit("Condition", std::visit(Wording(), Each));
}

} // namespace cortune::plan
