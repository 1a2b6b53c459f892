#include "ir/vectorize/Plan.h"

#include "ir/vectorize/Cost.h"
#include "ir/vectorize/RunningTotals.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace cortune::vectorize {
namespace {

constexpr unsigned FewestLanes = 4;
/// Bounds compile time and the depth of recursion.
constexpr unsigned MaxInstructions = 2000;
/// More lanes mean more code and longer tails, so they must gain this much.
constexpr double WorthWidening = 0.95;
/// And a further share for each instruction, since a long body costs more code.
constexpr double WideningTax = 0.002;
/// A guard takes about a hundred instructions, and must earn them.
constexpr double GuardedSpeedup = 1.3;
constexpr double CrowdedSpeedup = 2;
/// A test of two addresses, and the other set-up of a vector loop.
constexpr double CyclesPerTest = 3;
constexpr double SetUpCycles = 6;
/// A small body mostly waits for its results in the tail loop. This many
/// instructions may go on wider steps before it.
constexpr unsigned StepBudget = 24;

struct Trial {
  unsigned Lanes;
  double Cycles;
  unsigned Instructions;
  bool ReadsAhead;
};

/// The trials of one translation, by rising lanes.
struct Candidate {
  std::unique_ptr<Kernel> K;
  SmallVector<Trial> Trials = {};
  SetVector<const SCEV *> Needed = {};
  unsigned Best = 0;

  double cycles() const { return Trials[Best].Cycles; }
};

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

bool hasSlowVfp(const Core &Cpu) {
  return Cpu.number("classes.vfp_add.issue") > 1;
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
  return hasSlowVfp(N.Cpu) && N.L.isInnermost() &&
         any_of(K.Live, IsFloatChain) && all_of(K.Recurrences, FitsLane);
}

Expected<Candidate> attempt(Plan &P, Translation Way, const Limits &Allowed) {
  Candidate Result{std::make_unique<Kernel>(Way)};
  Kernel &K = *Result.K;
  if (Error Refusal = K.translate(P.N, P.Memory))
    return Refusal;
  if (!K.Recurrences.empty() && !recurrencesGain(K, P.N))
    return refuse("each iteration needs the result of the one before");

  IRBuilder<> Folder(P.N.L.getHeader()->getContext());
  const auto StandIn = [&](const SCEV *S) -> Value * {
    if (const auto *Fixed = dyn_cast<SCEVConstant>(S))
      return Fixed->getValue();
    Result.Needed.insert(S);
    return Constant::getNullValue(S->getType());
  };
  PhiValues Starts;
  for (PHINode &Phi : P.N.L.getHeader()->phis())
    Starts[&Phi] = Constant::getNullValue(Phi.getType());

  std::string Failure = "it runs too few iterations";
  if (P.Overlap.MaxLanes < MostLanes)
    Failure = "an iteration reads or overwrites what one just before it stored";
  const unsigned Most = std::min({MostLanes, P.Overlap.MaxLanes,
                                  P.N.MaxTrips ? P.N.MaxTrips : MostLanes,
                                  Allowed.Lanes ? Allowed.Lanes : MostLanes});
  for (unsigned Lanes = FewestLanes; Lanes <= Most; Lanes *= 2) {
    // Half-empty registers serve only loops that are too short for full ones.
    if (Lanes * narrowestElement(P.Memory) < DoubleBits && 2 * Lanes <= Most)
      continue;
    Stage Emitted(P.N, K, Lanes,
                  {StandIn, Folder.getInt32(0), Folder.getInt32(2),
                   enterLanes(K, Starts, Folder)});
    const StageCost Cost = costOf(Emitted, P.N, K);
    Emitted.discard();
    if (!Emitted.Failure.empty()) {
      Failure = Emitted.Failure;
      continue;
    }
    if (Lanes == P.N.MaxTrips && Emitted.ReadsAhead)
      break;
    Result.Trials.push_back(
        {Lanes, Cost.Cycles / Lanes, Cost.Instructions, Emitted.ReadsAhead});
    if (Allowed.Lanes ||
        Cost.Cycles / Lanes <
            (WorthWidening - WideningTax * Cost.Instructions) * Result.cycles())
      Result.Best = Result.Trials.size() - 1;
    if (Cost.Spills && !Allowed.Lanes)
      break;
  }
  if (Result.Trials.empty())
    return refuse(Failure);
  return Result;
}

Expected<Candidate> bestCandidate(Plan &P, const Limits &Allowed) {
  Expected<Candidate> Best = attempt(P, {}, Allowed);
  if (!Best)
    return Best;
  SmallVector<Translation> Others;
  for (const unsigned FieldBits : {8, 16})
    if (handlesFields(*Best->K, FieldBits))
      Others.push_back({.FieldBits = FieldBits});
  const auto Consider = [&](Translation Way, double Share) {
    Expected<Candidate> Other = attempt(P, Way, Allowed);
    if (!Other)
      consumeError(Other.takeError());
    else if (Other->cycles() < Share * Best->cycles())
      *Best = std::move(*Other);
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
  if (Allowed.NarrowFactors && any_of(Best->K->Live, HasInvariantFactor))
    Consider({.FieldBits = Best->K->Way.FieldBits, .NarrowFactors = true},
             WorthAssuming);
  return Best;
}

/// Asking for vectors leaves the method open; anything else is for LLVM.
bool hasPragma(const Loop *L) {
  return (hasVectorizeTransformation(L) & TM_Disable) ||
         hasUnrollTransformation(L) == TM_ForcedByUser ||
         getOptionalElementCountLoopAttribute(L) ||
         getOptionalIntLoopAttribute(L, "llvm.loop.interleave.count");
}

/// Lanes across an outer loop pay only if its inner loops read side by side.
bool strays(const Walk &W) {
  return !W.InnerSteps.empty() &&
         (!W.stride() ||
          std::abs(*W.stride()) > MaxStructure * W.References[0].Bytes);
}

/// True if some result of the loop can only come from the scalar code.
bool needsScalarResults(Nest &N) {
  return any_of(N.L.getExitBlock()->phis(), [&](const PHINode &Result) {
    Value *Inside = Result.getIncomingValue(0);
    return !N.L.isLoopInvariant(Inside) && !phiUpdatedBy(Inside, N.L) &&
           !N.counterOf(Inside);
  });
}

} // namespace

Error Plan::analyse() {
  size_t Size = 0;
  for (const BasicBlock *Block : N.L.blocks())
    Size += Block->size();
  if (Size > MaxInstructions)
    return refuse("it has more than " + Twine(MaxInstructions) +
                  " instructions");
  if (any_of(N.L.getLoopsInPreorder(), hasPragma))
    return refuse("a pragma decides about it");
  if (Error Refusal = N.analyse())
    return Refusal;
  if (Error Refusal = Memory.analyse(N))
    return Refusal;
  if (any_of(Memory.Walks, strays))
    return refuse("the inner loop suits vectors better");
  return Error::success();
}

Error Plan::choose(const Limits &Allowed) {
  if (Error Refusal = Overlap.analyse())
    return Refusal;
  Expected<Candidate> Best = bestCandidate(*this, Allowed);
  if (!Best)
    return Best.takeError();
  K = std::move(Best->K);
  Needed = std::move(Best->Needed);
  const Function &F = *N.L.getHeader()->getParent();
  Risks = FloatRisks::of(*K, F);
  if (Risks.needsGuard() && !Allowed.ExactFloat)
    return refuse("NEON would flush denormals");
  // After a denormal the scalar loop runs for a count, whatever the tests said.
  if (Risks.needsGuard() && N.CountIsAssumed)
    return refuse("its counter might wrap around; use an int or a size_t");
  if (Risks.needsGuard() && any_of(Memory.Walks, [](const Walk &W) {
        return W.writes() && W.reads() && !W.writesDensely();
      }))
    return refuse("it updates some of an array's floats in place, which could "
                  "not be undone after a denormal");

  Compact = Allowed.Crowded && Risks.needsGuard();
  const Trial &Main = Best->Trials[Compact ? 0 : Best->Best];
  const Trial &Tail = Best->Trials.front();
  if (Risks.needsGuard() && any_of(Memory.Walks, [&](const Walk &W) {
        return W.writes() && W.reads() &&
               Tail.Lanes * (W.High - W.Low) * 8 % DoubleBits != 0;
      }))
    return refuse("its elements are too few to fill a register");
  Lanes = Main.Lanes;
  KeepsLast = Main.ReadsAhead || Tail.ReadsAhead || needsScalarResults(N);
  const auto *Fixed = dyn_cast<SCEVConstant>(N.Repeats.lookup(&N.L));
  const uint64_t Trips =
      Fixed ? Fixed->getAPInt().getZExtValue() + !KeepsLast : 0;
  const bool NeedsNoTail = Trips >= Lanes && Trips % Lanes < Tail.Lanes;
  TailLanes = NeedsNoTail ? Lanes : Tail.Lanes;
  unsigned Spent = 0;
  for (const Trial &Step : reverse(Best->Trials)) {
    const bool IsWanted = Step.Lanes < Lanes && Step.Lanes > TailLanes &&
                          (!Fixed || (Trips & Step.Lanes)) &&
                          !Risks.needsGuard() && N.L.isInnermost();
    if (IsWanted && (Spent += Step.Instructions) <= StepBudget)
      Steps.push_back(Step.Lanes);
    else if (IsWanted)
      break;
  }

  VectorCycles = Main.Cycles;
  ScalarCycles = scalarCycles(N, Compact && hasSlowVfp(N.Cpu));
  double Required = Allowed.MinSpeedup;
  if (Risks.needsGuard())
    Required *= Compact ? CrowdedSpeedup : GuardedSpeedup;
  if (ScalarCycles < Required * VectorCycles)
    return refuse("the vector loop would gain too little");

  const double Transfer = N.Cpu.number("classes.to_core.result");
  const auto IsKept = [&](const Reduction &Total) {
    return widestLoopSumming(Total, *K, N);
  };
  const double SetUp =
      SetUpCycles + CyclesPerTest * Overlap.pairs() +
      (all_of(K->Reductions, IsKept) ? 0 : Transfer + SetUpCycles) +
      Transfer *
          (int(Risks.Rounds || Risks.needsGuard()) + int(Risks.needsGuard()));
  const double Gain =
      ScalarCycles - (Tail.Cycles < ScalarCycles ? Tail : Main).Cycles;
  MinTrips =
      alignTo(std::max(1.0, std::ceil(SetUp / std::max(Gain, 0.1))), TailLanes);
  if (N.MaxTrips != 0 && N.MaxTrips < MinTrips + KeepsLast)
    return refuse("it runs too few iterations to repay the set-up");

  if (F.hasOptSize() &&
      (!Fixed || KeepsLast || Trips % Lanes != 0 || Overlap.pairs() != 0 ||
       Risks.needsGuard() || Risks.Rounds || !K->Assumed.empty() ||
       any_of(K->Reductions, std::mem_fn(&Reduction::isFloatExtreme)) ||
       !N.Preconditions.empty() || !N.Assuming.getPredicate().isAlwaysTrue()))
    return refuse(
        "the scalar loop would have to stay, which -Os does not allow");
  return Error::success();
}

} // namespace cortune::vectorize
