#include "plan/ir/Verify.h"

#include "support/Testing.h"

using namespace llvm;

namespace cortune::plan {
namespace {

struct Verifier {
  void expect(bool Holds, StringRef Rule) const {
    if (!Holds)
      reportFatalInternalError("a plan in " + P.function().getName() +
                               " breaks the rule that " + Rule);
  }

  template <typename Kind, typename Test> bool tests(Test IsWanted) const {
    return any_of(P.Conditions, [&](const Condition &Each) {
      const auto *Found = std::get_if<Kind>(&Each);
      return Found && IsWanted(*Found);
    });
  }

  void access(const Walk &W, int64_t Offset, unsigned Bits) const {
    expect(W.Low <= Offset && Offset + Bits / 8 <= W.High,
           "an access lies within the extent of its walk");
  }

  void graph(const Kernel &K) const {
    SmallPtrSet<const Node *, 32> Earlier;
    for (const Node *N : K.Live) {
      for (const Node *Operand : N->Operands)
        expect(Earlier.contains(Operand), "operands come before their users");
      Earlier.insert(N);
      expect(N->isConstant() ? N->Range.Lo == N->Range.Hi
                             : N->Range.Lo <= N->Range.Hi,
             "a node has a value");
      if (N->is(Op::Select))
        expect((*N)[0]->isMask(), "a mask chooses");
      if (N->is(Op::Load))
        access(*N->From, N->Offset, N->Bits);
    }
    for (const Node *Root : K.roots())
      expect(Earlier.contains(Root), "all results are computed");
    for (const Store &Made : K.Stores) {
      expect(Made.To->writes(), "stores go only where the source stores");
      expect(!Made.Mask || Made.Mask->isMask(), "a mask decides on a store");
      access(*Made.To, Made.Offset, Made.Bits);
    }
  }

  void schedule() const {
    expect(isPowerOf2_32(P.Lanes) && P.Lanes <= P.Overlap.MaxLanes,
           "no dependence is shorter than the lanes");
    unsigned Above = P.Lanes;
    for (const unsigned Step : P.Steps)
      expect(isPowerOf2_32(Step) && Step < std::exchange(Above, Step),
             "the steps of the tail narrow");
    expect(isPowerOf2_32(P.TailLanes) && P.TailLanes <= Above &&
               P.TailLanes <= P.MinTrips,
           "a run fills the narrowest step");
    expect(P.StripLength % P.Lanes == 0 && P.StripLength <= P.Capacity,
           "a strip is whole vectors, and fits the buffers");
    expect(P.bufferBytes() <= StackBuffer::MaxBytes,
           "buffers keep to the limit of the stack");
    expect(!P.TailOverlaps || !P.Body->carriesValues(),
           "an iteration that runs twice carries nothing");
  }

  void assumptions() const {
    using namespace condition;
    const auto Fixes = [&](const Value *Invariant) {
      return tests<HasValue>(
          [&](const HasValue &It) { return It.Invariant == Invariant; });
    };
    for (const SCEVPredicate *Assumed : P.Control.Assumed)
      expect(tests<NoWrap>(
                 [&](const NoWrap &It) { return It.Predicate == Assumed; }),
             "a wrap-around is tested for");
    expect(all_of(make_first_range(P.Control.Preconditions), Fixes) &&
               all_of(make_first_range(P.Control.Guesses), Fixes),
           "an assumed value is tested");
    for (const Node *Assumed : P.Body->Assumed)
      expect(tests<InRange>(
                 [&](const InRange &It) { return It.Invariant == Assumed; }),
             "an assumed range is tested");
    for (const Walk &W : P.Memory.Walks)
      expect(W.Tested == Align() ||
                 tests<Aligned>([&](const Aligned &It) { return It.Of == &W; }),
             "an assumed alignment is tested");
  }

  void overlaps() const {
    using namespace condition;
    for (const Suspect &Pair : P.Overlap.Suspects) {
      const auto IsPair = [&](const auto &It) {
        return It.Pair.Writer == Pair.Writer && It.Pair.Other == Pair.Other;
      };
      const auto Passes = [&](const OverlapTest &Test) {
        return Test.outcome(P.Control.Evolution) == false;
      };
      expect(Pair.IsRetyped || tests<Apart>(IsPair) || tests<Trails>(IsPair) ||
                 tests<RowsApart>(IsPair) || Passes(P.Overlap.contact(Pair)) ||
                 Passes(P.Overlap.hazard(Pair, P.Lanes)),
             "walks that may overlap are tested");
    }
  }

  void guard() const {
    if (!FloatRisks::of(*P.Body, P.function()).needsGuard())
      return;
    expect(P.Risks.needsGuard(), "floats that may be flushed have a guard");
    for (const Store &Made : P.Body->Stores)
      expect(Made.Mask || !Made.To->overwritesInput() ||
                 any_of(P.Body->Buffers,
                        [&](const Scratch &It) { return It.Of == Made.To; }),
             "a strip saves the input that it overwrites");
  }

  const Plan &P;
};

} // namespace

void verifyIfAsked(const Plan &P) {
  if (!testing::verifies())
    return;
  const Verifier Check{P};
  if (P.Finder)
    Check.graph(*P.Finder->Body);
  Check.graph(*P.Body);
  Check.schedule();
  Check.assumptions();
  Check.overlaps();
  Check.guard();
}

} // namespace cortune::plan
