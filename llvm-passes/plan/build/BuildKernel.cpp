#include "plan/build/Build.h"

#include "plan/build/Reductions.h"
#include "plan/build/Translator.h"
#include "plan/build/Winners.h"
#include "plan/ir/Blame.h"

using namespace llvm;

namespace cortune::plan {

namespace {

void separateReductions(Kernel &K) {
  for (unsigned Index = K.Recurrences.size(); Index-- > 0;) {
    const Carried Candidate = K.Recurrences[Index];
    const std::optional<Reduction> Found = asReduction(K.G, Candidate);
    if (!Found)
      continue;
    // Running totals are not known to the lanes, so nothing else may read one.
    K.Recurrences[Index].Next = Found->Term;
    if (reachableFrom(K.roots()).contains(Candidate.Self)) {
      K.Recurrences[Index] = Candidate;
      continue;
    }
    K.Reductions.push_back(*Found);
    K.Recurrences.erase(K.Recurrences.begin() + Index);
  }
}

/// Returns whether it found one.
bool separateScan(Kernel &K) {
  for (const Carried &Candidate : K.Recurrences) {
    const std::optional<Reduction> Found = asReduction(K.G, Candidate);
    const unsigned Bits = Candidate.bits();
    if (!Found || Found->IfAny || Found->IsPeak || Found->Kind == Op::FAdd ||
        Bits != laneWith(Bits) || (Bits > WordBits && Found->Kind != Op::Add))
      continue;
    K.Scans.push_back({Candidate,
                       Found->Kind,
                       Found->Negated ? K.G.negate(Found->Term) : Found->Term,
                       {Bits, Found->ComparesSigned}});
    K.G.resolve(*Candidate.Self);
    K.Recurrences.erase(&Candidate);
    return true;
  }
  return false;
}

void separateFloatExtremes(Kernel &K) {
  if (K.Recurrences.empty() || !K.Stores.empty() || K.Doubt)
    return;
  const size_t Others = K.Reductions.size();
  SmallVector<Carried, 2> Candidates = std::exchange(K.Recurrences, {});
  for (const Carried &Candidate : Candidates)
    if (const std::optional<Reduction> Found = asFloatExtreme(Candidate))
      K.Reductions.push_back(*Found);
  // Float arithmetic would need a guard as well.
  const auto Hinders = [](const Node *N) {
    return N->isFloatOperation() || N->Recurrent;
  };
  if (K.Reductions.size() != Others + Candidates.size() ||
      any_of(reachableFrom(K.roots()), Hinders)) {
    K.Reductions.truncate(Others);
    K.Recurrences = std::move(Candidates);
  }
}

/// True if \p Inner could only be emitted after itself, because it reads what
/// it left in an earlier iteration, or stores twice to one place.
bool needsOwnResult(const Kernel &K, const Loop *Inner) {
  SmallSetVector<const Loop *, 4> Loops;
  Loops.insert(Inner);
  // The set grows as it is walked.
  for (unsigned Next = 0; Next < Loops.size(); ++Next) {
    const InnerLoop &Work = K.InnerLoops.find(Loops[Next])->second;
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

} // namespace

Verdict buildKernel(Kernel &K, Nest &N, const Footprint &Memory) {
  if (Verdict Refused = Translator(K, N, Memory).run())
    return Refused;
  if (any_of(make_first_range(K.InnerLoops),
             [&](const Loop *Inner) { return needsOwnResult(K, Inner); }))
    return refuse(Reason::ControlFlow,
                  "an inner loop needs what it leaves behind");
  if (K.Recurrences.size() == 2)
    for (const unsigned Index : {0, 1})
      if (!K.SecondSum)
        K.SecondSum = separateSumOfSums(K.G, K.Recurrences[Index],
                                        K.Recurrences[1 - Index]);
  separateReductions(K);
  if (!N.leavesEarly())
    separateFloatExtremes(K);
  separateWinners(K);
  while (!K.SecondSum && separateScan(K)) {
    separateReductions(K);
    separateWinners(K);
  }
  const auto IsPlainSum = [](const Reduction &Total) {
    return Total.Kind == Op::Add && !Total.Negated;
  };
  if (K.SecondSum && (!K.Recurrences.empty() || !K.Winners.empty() ||
                      !all_of(K.Reductions, IsPlainSum)))
    return refuse(Reason::Recurrence,
                  "each iteration needs the result of the one before");
  if (K.isIdle() && !N.has(Departure::Kind::Searched))
    return refuse(Reason::Obstacle, "it stores nothing and sums nothing");

  K.complete();
  return std::nullopt;
}

Verdict buildSearch(Search &S, Nest &N, const Footprint &Memory) {
  Kernel &K = *S.Body;
  if (Verdict Refused = Translator(K, N, Memory).runSearch())
    return Refused;
  while (separateScan(K))
    ;
  if (!K.Recurrences.empty())
    return refuse(Reason::Recurrence,
                  "whether an iteration leaves depends on those before it" +
                      atExit(N));
  K.complete();
  for (const Node *Each : K.Live)
    if (Each->is(Op::Load) && Each->Varying)
      S.Walks.insert(Each->From);
  constexpr int64_t MostBytes = 128;
  const auto IsTame = [](const Walk *W) {
    return (W->Witnesses.empty() || W->IsAlwaysTouched) &&
           W->High - W->Low <= MostBytes &&
           std::abs(W->stride().value_or(SmallestPage)) <= MostBytes;
  };
  if (S.Walks.empty() || !all_of(S.Walks, IsTame))
    return refuse(N.Root.getExitingBlock() ? Reason::UnknownTrips
                                           : Reason::EarlyExit,
                  "it can be left early, and what decides that cannot be read "
                  "ahead" +
                      atExit(N));
  return std::nullopt;
}

} // namespace cortune::plan
