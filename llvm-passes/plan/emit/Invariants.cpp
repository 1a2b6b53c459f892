#include "plan/emit/Invariants.h"

#include "plan/emit/neon/Carries.h"

using namespace llvm;

namespace cortune::plan {

void Invariants::expand(Plan &P, SCEVExpander &Expander, Instruction *Place) {
  Nest &N = P.Control;
  SetVector<const SCEV *> Needed = P.Needed;
  const auto NoteCounter = [&](Value *V) {
    if (const std::optional<Counter> Steps = N.counterOf(V)) {
      Counters.try_emplace(V, *Steps);
      Needed.insert_range(std::array{Steps->Start, Steps->Step});
    }
  };
  for (PHINode &Phi : N.Root.getHeader()->phis())
    NoteCounter(&Phi);
  if (!N.leavesEarly())
    for (const PHINode &Result : N.Root.getExitBlock()->phis())
      NoteCounter(Result.getIncomingValue(0));
  for (const Winner &Best : P.Body->Winners)
    for (const Winner::Prize &Kept : Best.Prizes)
      for (const Node *Part : reachableFrom(Kept.Value))
        if (Part->is(Op::Induction))
          NoteCounter(Part->Source);
  for (const Walk &W : P.Memory.Walks) {
    Needed.insert_range(std::array{W.Start, W.Step});
    for (const Walk::InnerStep &Inner : W.InnerSteps)
      Needed.insert(Inner.Step);
  }
  for (const SCEV *S : Needed)
    Expanded[S] = Expander.expandCodeFor(S, nullptr, Place);

  // These may be read beyond their objects, which LLVM must not know.
  IRBuilder<> Builder(Place);
  for (const Walk &W : P.Memory.Walks)
    if (!W.Witnesses.empty() || (P.Finder && P.Finder->Walks.contains(&W)))
      Expanded[W.Start] = opaque(Builder, Expanded[W.Start]);
}

Value *Invariants::operator()(const SCEV *S) const {
  const auto *Fixed = dyn_cast<SCEVConstant>(S);
  return Fixed ? Fixed->getValue() : Expanded.at(S);
}

Value *Invariants::at(IRBuilder<> &Builder, Value *Counter,
                      Value *Iteration) const {
  const auto [Start, Step] = Counters.at(Counter);
  return advanced(Builder, (*this)(Start), (*this)(Step), Iteration);
}

} // namespace cortune::plan
