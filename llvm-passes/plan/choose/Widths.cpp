#include "plan/choose/Widths.h"

#include "analysis/Loops.h"
#include "plan/build/Build.h"
#include "plan/choose/Cost.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned FewestLanes = 4;
/// More lanes mean more code and longer tails, so they must gain this much.
constexpr double WorthWidening = 0.98;
/// And a further share for each instruction, since a long body costs more code.
constexpr double WideningTax = 0.002;
constexpr double MiddlingTax = 0.006;

unsigned narrowestElement(const Footprint &Memory) {
  unsigned Bytes = WidestLane / 8;
  for (const Walk &W : Memory.Walks)
    for (const Reference &Made : W.References)
      if (!W.Step->isZero())
        Bytes = std::min(Bytes, Made.Bytes);
  return Bytes * 8;
}

/// Splitting words into fields can pay only where fields are handled.
bool handlesFields(const Kernel &K, unsigned FieldBits) {
  const auto IsPacked = [&](Node *N) {
    if (N->is(Op::Shr) || N->is(Op::And) || N->is(Op::Wrap))
      return (*N)[0]->is(Op::Load) && (*N)[0]->Varying && !N->Signed &&
             (*N)[0]->Bits > FieldBits;
    return false;
  };
  const bool Packs = any_of(K.Live, [](const Node *N) {
    return N->isDisjointSum() || N->is(Op::Or);
  });
  const auto IsAssembled = [&](const Store &Made) {
    const bool IsMixed = any_of(K.Stores, [&](const Store &Other) {
      return Other.To == Made.To && Other.Bits == FieldBits;
    });
    return Made.Bits > FieldBits && (IsMixed || Packs);
  };
  return any_of(K.Live, IsPacked) || any_of(K.Stores, IsAssembled);
}

/// A chain of operations is shorter on NEON only for floats, and only where the
/// VFP is not pipelined.
bool recurrencesGain(const Kernel &K, const Nest &N) {
  const auto IsFloatChain = [](const Node *Link) {
    return Link->Recurrent && Link->isFloatOperation();
  };
  const auto FitsLane = [](const Carried &Phi) {
    return Phi.bits() <= FloatBits;
  };
  return !N.Cpu.pipelinesVfp() && N.Root.isInnermost() &&
         any_of(K.Live, IsFloatChain) && all_of(K.Recurrences, FitsLane);
}

Verdict tryWidths(Candidate &Result, Plan &P, const Limits &Allowed) {
  Kernel &K = *Result.Body;
  if (Verdict Refused = buildKernel(K, P.Control, P.Memory))
    return Refused;
  if (!K.Recurrences.empty() && !recurrencesGain(K, P.Control))
    return refuse(Reason::Recurrence,
                  "each iteration needs the result of the one before");

  IRBuilder<> Folder(P.loop().getHeader()->getContext());
  const auto StandIn = [&](const SCEV *S) -> Value * {
    if (const auto *Fixed = dyn_cast<SCEVConstant>(S))
      return Fixed->getValue();
    Result.Needed.insert(S);
    return Constant::getNullValue(S->getType());
  };
  PhiValues Starts;
  for (PHINode &Phi : P.loop().getHeader()->phis())
    Starts[&Phi] = Constant::getNullValue(Phi.getType());

  Verdict Failure = refuse(Reason::FewTrips, "it runs too few iterations");
  if (P.Overlap.MaxLanes < MostLanes)
    Failure = refuse(
        Reason::Recurrence,
        "an iteration reads or overwrites what one just before it stored");
  const unsigned Most =
      std::min({MostLanes, P.Overlap.MaxLanes,
                P.Control.MaxTrips ? P.Control.MaxTrips : MostLanes,
                Allowed.Lanes ? Allowed.Lanes : MostLanes});
  const bool IsGuarded =
      FloatRisks::of(K, *P.loop().getHeader()->getParent()).needsGuard();
  const double Tax = isMajor(P.loop()) ? WideningTax : MiddlingTax;
  for (unsigned Lanes = FewestLanes; Lanes <= Most; Lanes *= 2) {
    // Half-empty registers serve only loops that are too short for full ones.
    if (Lanes * narrowestElement(P.Memory) < DoubleBits && 2 * Lanes <= Most)
      continue;
    Stage Emitted(P.Control, K, Lanes,
                  {StandIn, Folder.getInt32(0), Folder.getInt32(2),
                   enterLanes(K, Starts, Folder)});
    const Estimate Cost = costOf(Emitted, P.Control, IsGuarded);
    Emitted.discard();
    if (Emitted.Failure) {
      Failure = Emitted.Failure;
      continue;
    }
    if (Lanes == P.Control.MaxTrips && Emitted.ReadsAhead)
      break;
    Result.Widths.push_back({Lanes, Cost.Cycles / Lanes, Cost.Instructions,
                             Cost.Spills, Emitted.ReadsAhead,
                             Emitted.LackHints});
    if (Allowed.Lanes ||
        Cost.Cycles / Lanes <
            (WorthWidening - Tax * Cost.Instructions) * Result.cycles())
      Result.Best = Result.Widths.size() - 1;
    if ((Cost.Spills || isMinor(P.loop())) && !Allowed.Lanes)
      break;
  }
  return Result.Widths.empty() ? Failure : std::nullopt;
}

Candidate attempt(Plan &P, Translation Way, const Limits &Allowed) {
  Candidate Result{std::make_unique<Kernel>(Way)};
  Result.Refused = tryWidths(Result, P, Allowed);
  return Result;
}

} // namespace

Candidate bestCandidate(Plan &P, const Limits &Allowed) {
  Candidate Best = attempt(P, {}, Allowed);
  if (Best.Refused)
    return Best;
  SmallVector<Translation> Others;
  for (const unsigned FieldBits : {8, 16})
    if (handlesFields(*Best.Body, FieldBits))
      Others.push_back({.FieldBits = FieldBits});
  const auto Consider = [&](Translation Way, double Share) {
    Candidate Other = attempt(P, Way, Allowed);
    if (!Other.Refused && Other.cycles() < Share * Best.cycles())
      Best = std::move(Other);
  };
  for (const Translation Way : Others)
    Consider(Way, 1);

  // An assumption that may fail needs a second version of the loop.
  constexpr double WorthAssuming = 0.75;
  const auto HasInvariantFactor = [](const Node *N) {
    return N->is(Op::Mul) && N->Scope &&
           any_of(N->Operands, [](const Node *Factor) {
             return !Factor->Scope && !Factor->isConstant();
           });
  };
  if (none_of(Best.Body->Live, HasInvariantFactor))
    return Best;
  const unsigned FieldBits = Best.Body->Way.FieldBits;
  Consider({FieldBits, Translation::Factors::Split}, 1);
  if (Allowed.NarrowFactors && !isMinor(P.loop()))
    Consider({FieldBits, Translation::Factors::Narrow}, WorthAssuming);
  return Best;
}

} // namespace cortune::plan
