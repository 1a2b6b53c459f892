#include "plan/choose/Widths.h"

#include "analysis/Loops.h"
#include "plan/build/Build.h"
#include "plan/choose/Cost.h"
#include "plan/ir/Blame.h"
#include "plan/transform/Strips.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// The estimator prices each width's iteration. It cannot say what a longer
/// tail costs while the count is unknown, or what code is worth in cycles. So
/// more lanes must take less than this share of the time,
constexpr double WorthWidening = 0.988;
/// and less by this for each of their instructions, in a major loop or another.
constexpr double WideningTax = 0.0008;
constexpr double MiddlingTax = 0.007;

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

bool sumsShiftedProducts(const Kernel &K) {
  return any_of(K.Reductions, std::mem_fn(&Reduction::sumsShiftedProducts)) ||
         any_of(make_second_range(K.InnerLoops), [](const InnerLoop &Inner) {
           return any_of(Inner.Phis, std::mem_fn(&Carried::shiftedProduct));
         });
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

/// Adds the invariants that the code uses to \p Needed.
Width price(Plan &P, Kernel &K, unsigned Lanes, bool IsGuarded,
            SetVector<const SCEV *> &Needed) {
  IRBuilder<> Folder(P.loop().getHeader()->getContext());
  const auto StandIn = [&](const SCEV *S) -> Value * {
    if (const auto *Fixed = dyn_cast<SCEVConstant>(S))
      return Fixed->getValue();
    Needed.insert(S);
    return Constant::getNullValue(S->getType());
  };
  PhiValues Starts;
  for (PHINode &Phi : P.loop().getHeader()->phis())
    Starts[&Phi] = Constant::getNullValue(Phi.getType());
  const SmallVector<Value *> Buffers(K.Buffers.size(),
                                     Constant::getNullValue(Folder.getPtrTy()));
  Stage Emitted(P.Control, P.Memory, K, Lanes,
                {StandIn, Folder.getInt32(0), Folder.getInt32(2),
                 enterLanes(K, Starts, Folder), Buffers});
  const Estimate Cost = costOf(Emitted, P.Control, IsGuarded);
  Emitted.discard();
  // The allocator takes about twice the room that the spilled values need.
  constexpr unsigned MostSpills = StackBuffer::MaxBytes / (2 * DoubleBits / 8);
  if (!Emitted.Failure && Cost.Spills > MostSpills)
    Emitted.Failure = refuse(Reason::Stack, "its vectors would spill too much");
  return {Lanes,
          Cost.Cycles / Lanes + commitCycles(K, P.Control.Cpu),
          Cost.Instructions,
          Cost.Spills,
          Emitted.ReadsAhead,
          Emitted.LackHints,
          Emitted.Failure};
}

Verdict tryWidths(Candidate &Result, Plan &P, const Limits &Allowed) {
  Kernel &K = *Result.Body;
  if (Verdict Refused = buildKernel(K, P.Control, P.Memory))
    return Refused;
  if (!K.Recurrences.empty() && !recurrencesGain(K, P.Control))
    return refuse(Reason::Recurrence,
                  "each iteration needs the result of the one before" +
                      atUpdate(*K.Recurrences.front().Phi, P.loop()));

  planBuffers(K, P);
  if (K.isIdle() && K.Histories.empty()) {
    Result.Widths.push_back({.Lanes = 1});
    return std::nullopt;
  }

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
  // Half-empty registers serve only loops that are too short for full ones, or
  // that would spill.
  unsigned Fewest = FewestLanes;
  if (Fewest * narrowestElement(P.Memory) < DoubleBits && 2 * Fewest <= Most)
    Fewest *= 2;
  for (unsigned Lanes = Fewest; Lanes <= Most; Lanes *= 2) {
    const Width Priced = price(P, K, Lanes, IsGuarded, Result.Needed);
    if (Priced.Failure) {
      Failure = Priced.Failure;
      continue;
    }
    if (Lanes == P.Control.MaxTrips && Priced.ReadsAhead)
      break;
    Result.Widths.push_back(Priced);
    if (Allowed.Lanes ||
        Priced.Cycles <
            (WorthWidening - Tax * Priced.Instructions) * Result.cycles())
      Result.Best = Result.Widths.size() - 1;
    if (((Priced.Spills || isMinor(P.loop())) && !Allowed.Lanes) || K.isIdle())
      break;
  }
  if (Fewest != FewestLanes && Result.Widths.size() == 1 &&
      Result.Widths[0].Spills && !Allowed.Lanes)
    if (const Width Half = price(P, K, FewestLanes, IsGuarded, Result.Needed);
        !Half.Failure && Half.Cycles < Result.cycles())
      Result.Widths[0] = Half;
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
  const auto Divides = [](const Node *N) {
    return N->Varying && (N->is(Op::FDiv) || N->is(Op::FSqrt));
  };
  if (any_of(Best.Body->Live, Divides) && Allowed.ExactFloat)
    Others.push_back({.Refines = true});
  if (sumsShiftedProducts(*Best.Body))
    Others.push_back({.MultipliesOut = true});
  const auto Consider = [&](Translation Way, LoopSchedule::Choice Which,
                            double Share) {
    const std::optional<unsigned> Wanted = Allowed.Wanted[Which];
    if (Wanted && Wanted != scheduleOf(Way)[Which])
      return;
    Candidate Other = attempt(P, Way, Allowed);
    if (!Other.Refused && (Wanted || Other.cycles() < Share * Best.cycles()))
      Best = std::move(Other);
  };
  for (const Translation Way : Others)
    Consider(Way, LoopSchedule::Form, 1);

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
  Translation Way = Best.Body->Way;
  Way.WideFactors = Translation::Factors::Split;
  Consider(Way, LoopSchedule::Factors, 1);
  Way.WideFactors = Translation::Factors::Narrow;
  if (Allowed.NarrowFactors && !isMinor(P.loop()) && !P.Finder)
    Consider(Way, LoopSchedule::Factors, WorthAssuming);
  return Best;
}

Verdict chooseSearch(Plan &P, const Limits &Allowed) {
  Search &S = P.Finder.emplace(std::make_unique<Kernel>(Translation()));
  if (Verdict Refused = buildSearch(S, P.Control, P.Memory))
    return Refused;
  S.Risks = FloatRisks::of(*S.Body, P.function());
  Verdict Failure = refuse(Reason::FewTrips, "it runs too few iterations");
  // What a wider search cannot fill is left to the scalar loop.
  constexpr double WorthWider = 0.8;
  const std::optional<unsigned> Wanted = Allowed.Wanted[LoopSchedule::Search];
  for (unsigned Lanes = FewestLanes; Lanes <= Wanted.value_or(MostLanes);
       Lanes *= 2) {
    if (P.Control.MaxTrips != 0 && 2 * Lanes > P.Control.MaxTrips)
      break;
    const Width Priced =
        price(P, *S.Body, Lanes, /*IsGuarded=*/false, P.Needed);
    if (Priced.Failure) {
      Failure = Priced.Failure;
      continue;
    }
    if (S.Lanes != 0 &&
        (Priced.Spills || (!Wanted && Priced.Cycles >= WorthWider * S.Cycles)))
      break;
    S.Lanes = Lanes;
    S.Cycles = Priced.Cycles;
    S.ReadsAhead = Priced.ReadsAhead;
  }
  return S.Lanes == 0 ? Failure : std::nullopt;
}

} // namespace cortune::plan
