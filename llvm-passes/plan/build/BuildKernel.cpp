#include "plan/ir/Kernel.h"

#include "plan/build/Reductions.h"
#include "plan/build/Translator.h"

using namespace llvm;

namespace cortune::plan {

SmallVector<Node *> Kernel::roots() const {
  SmallVector<Node *> Roots;
  for (const Store &Made : Stores)
    Roots.push_back(Made.Value);
  for (const Reduction &Total : Reductions)
    Roots.push_back(Total.Term);
  for (const Carried &Earlier : Histories)
    Roots.push_back(Earlier.Self);
  for (const Carried &Serial : Recurrences)
    Roots.push_back(Serial.Next);
  for (const auto &[Scope, Inner] : InnerLoops) {
    append_range(Roots, Inner.Results);
    for (const Carried &Phi : Inner.Phis)
      Roots.append({Phi.Start, Phi.Next});
  }
  return Roots;
}

void Kernel::separateReductions() {
  for (unsigned Index = Recurrences.size(); Index-- > 0;) {
    const Carried Candidate = Recurrences[Index];
    const std::optional<Reduction> Found = asReduction(G, Candidate);
    if (!Found)
      continue;
    // Running totals are not known to the lanes, so nothing else may read one.
    Recurrences[Index].Next = Found->Term;
    if (reachableFrom(roots()).contains(Candidate.Self)) {
      Recurrences[Index] = Candidate;
      continue;
    }
    Reductions.push_back(*Found);
    Recurrences.erase(Recurrences.begin() + Index);
  }
}

void Kernel::separateFloatExtremes() {
  if (Recurrences.empty() || !Stores.empty())
    return;
  const size_t Others = Reductions.size();
  SmallVector<Carried, 2> Candidates = std::exchange(Recurrences, {});
  for (const Carried &Candidate : Candidates)
    if (const std::optional<Reduction> Found = asFloatExtreme(Candidate))
      Reductions.push_back(*Found);
  // Float arithmetic would need a guard as well.
  const auto Hinders = [](const Node *N) {
    return N->isFloatOperation() || N->Recurrent;
  };
  if (Reductions.size() != Others + Candidates.size() ||
      any_of(reachableFrom(roots()), Hinders)) {
    Reductions.truncate(Others);
    Recurrences = std::move(Candidates);
  }
}

/// True if \p Inner could only be emitted after itself, because it reads what
/// it left in an earlier iteration, or stores twice to one place.
bool Kernel::needsOwnResult(const Loop *Inner) const {
  SmallSetVector<const Loop *, 4> Loops;
  Loops.insert(Inner);
  // The set grows as it is walked.
  for (unsigned Next = 0; Next < Loops.size(); ++Next) {
    const InnerLoop &Work = InnerLoops.find(Loops[Next])->second;
    SmallVector<Node *> Inputs;
    for (const Node *Result : Work.Results)
      Inputs.push_back((*Result)[0]);
    for (const Carried &Phi : Work.Phis)
      Inputs.append({Phi.Start, Phi.Next});
    for (const Node *Needed : reachableFrom(Inputs)) {
      if (!Needed->is(Op::LoopResult))
        continue;
      if ((*Needed)[0]->Scope == Inner)
        return true;
      Loops.insert((*Needed)[0]->Scope);
    }
  }
  return false;
}

Error Kernel::translate(Nest &N, const Footprint &Memory) {
  if (Error Refusal = Translator(*this, N, Memory).run())
    return Refusal;
  if (any_of(make_first_range(InnerLoops),
             [&](const Loop *Inner) { return needsOwnResult(Inner); }))
    return refuse("an inner loop needs what it leaves behind");
  if (Recurrences.size() == 2)
    for (const unsigned Index : {0, 1})
      if (!SecondSum)
        SecondSum =
            separateSumOfSums(G, Recurrences[Index], Recurrences[1 - Index]);
  separateReductions();
  separateFloatExtremes();
  const auto IsPlainSum = [](const Reduction &Total) {
    return Total.Kind == Op::Add && !Total.Negated;
  };
  if (SecondSum && (!Recurrences.empty() || !all_of(Reductions, IsPlainSum)))
    return refuse("each iteration needs the result of the one before");
  if (Stores.empty() && Reductions.empty() && Recurrences.empty())
    return refuse("it stores nothing and sums nothing");

  const SmallVector<Node *> Roots = roots();
  Live = reachableFrom(Roots);
  for (Node *Root : Roots)
    ++Root->Uses;
  for (const Node *User : Live)
    for (Node *Operand : User->Operands)
      ++Operand->Uses;
  return Error::success();
}

} // namespace cortune::plan
