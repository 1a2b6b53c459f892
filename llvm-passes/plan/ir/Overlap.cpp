#include "plan/ir/Overlap.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MaxSuspects = 24;

bool declaresScopes(const Nest &N) {
  return any_of(N.Blocks, [](const BasicBlock *Block) {
    return any_of(*Block, IsaPred<NoAliasScopeDeclInst>);
  });
}

/// True if the distance of two walks stays the same and tells the whole story.
bool moveTogether(const Walk &A, const Walk &B) {
  const auto IsFlat = [](const Walk &W) {
    return none_of(W.References,
                   [](const Reference &R) { return R.InInnerLoop; });
  };
  return A.Step == B.Step && A.stride() && IsFlat(A) && IsFlat(B);
}

/// The fewest iterations after which \p Later overlaps \p Earlier, if it does.
std::optional<int64_t> iterationsApart(const Reference &Earlier,
                                       const Reference &Later, int64_t Stride) {
  const int64_t Gap =
      Stride > 0 ? Earlier.Offset - Later.end() : Later.Offset - Earlier.end();
  const int64_t Iterations = std::max<int64_t>(Gap, 0) / std::abs(Stride) + 1;
  Reference Moved = Later;
  Moved.Offset += Iterations * Stride;
  return Moved.overlaps(Earlier) ? std::optional(Iterations) : std::nullopt;
}

} // namespace

Verdict Overlaps::analyseWithin(const Walk &W) {
  for (const Reference &Store : W.References) {
    if (!Store.Writes)
      continue;
    for (const Reference &Other : W.References) {
      const bool Follows =
          Other.Order > Store.Order || (Other.InInnerLoop && Store.InInnerLoop);
      // A load of exactly the stored bytes takes the value from its register.
      if (&Other != &Store && Follows && Other.overlaps(Store) &&
          (!Other.coincides(Store) || (Other.InInnerLoop && !Other.Writes)))
        return refuse(Reason::ReadsBack,
                      "an iteration reads back part of what it stores");
      const std::optional<int64_t> Stride = W.stride();
      if (!Stride)
        continue;
      if (const auto Apart = iterationsApart(Store, Other, *Stride))
        MaxLanes = std::min<int64_t>(MaxLanes, *Apart);
    }
  }
  if (W.writes() && !W.stride())
    Suspects.emplace_back(&W, &W);
  return std::nullopt;
}

bool Overlaps::mayAlias(const Walk &A, const Walk &B, bool ByType) const {
  // Alias analysis compares the addresses of one iteration. Asking about whole
  // objects, without the scopes that begin anew in each, covers them all.
  const bool ScopesHold = !declaresScopes(N);
  const auto Whole = [&](const Walk &W, const Reference &Made) {
    AAMDNodes Tags = Made.Inst->getAAMetadata();
    if (!ByType)
      Tags.TBAA = Tags.TBAAStruct = nullptr;
    if (!ScopesHold)
      Tags.Scope = Tags.NoAlias = nullptr;
    const auto *Base =
        dyn_cast<SCEVUnknown>(N.Evolution.getPointerBase(W.Start));
    return MemoryLocation::getBeforeOrAfter(
        Base ? Base->getValue() : getLoadStorePointerOperand(Made.Inst), Tags);
  };
  for (const Reference &X : A.References)
    for (const Reference &Y : B.References)
      if ((X.Writes || Y.Writes) &&
          !N.Aliases.isNoAlias(Whole(A, X), Whole(B, Y)))
        return true;
  return false;
}

Verdict Overlaps::analyse() {
  for (const auto &[Index, A] : enumerate(Memory.Walks)) {
    if (Verdict Refused = analyseWithin(A))
      return Refused;
    for (const Walk &B : drop_begin(Memory.Walks, Index + 1)) {
      const auto Pair = A.writes() ? std::pair(&A, &B) : std::pair(&B, &A);
      if (mayAlias(A, B, /*ByType=*/true))
        Suspects.push_back(Pair);
      else if (!Pair.second->Step->isZero() && mayAlias(A, B, /*ByType=*/false))
        Retyped.push_back(Pair);
    }
  }
  if (Suspects.size() > MaxSuspects)
    return refuse(Reason::Overlap,
                  "too many of its pointers may overlap; use restrict");
  for (const auto &[Writer, Other] : Suspects) {
    const bool SameArray = N.Evolution.getPointerBase(Writer->Start) ==
                           N.Evolution.getPointerBase(Other->Start);
    if (SameArray && Writer != Other &&
        (!Other->InnerSteps.empty() || (!Writer->stride() && !Other->stride())))
      return refuse(Reason::VaryingOverlap,
                    "it reads and writes one array in steps that vary");
    Converges |= SameArray && Other->writes() && Writer->stride() &&
                 Other->stride() == -*Writer->stride() &&
                 !isa<SCEVConstant>(N.Repeats.lookup(&N.Root));
  }
  return std::nullopt;
}

const SCEV *Overlaps::addressOf(const Walk &W, int64_t Offset) const {
  Type *Word = W.Step->getType();
  Value *Row = RowStarts.lookup(&W);
  const SCEV *Start = Row ? N.Evolution.getUnknown(Row) : W.Start;
  return N.Evolution.getAddExpr(N.Evolution.getPtrToIntExpr(Start, Word),
                                N.Evolution.getConstant(Word, Offset, true));
}

// Two ranges overlap if 0 < EndOfA - StartOfB < LengthOfA + LengthOfB.
OverlapTest Overlaps::rangeTest(const Walk &A, const Walk &B) const {
  ScalarEvolution &SE = N.Evolution;
  const SCEV *Zero = SE.getZero(A.Step->getType());
  const SCEV *One = SE.getOne(A.Step->getType());
  if (&A == &B)
    return {SE.getAbsExpr(A.Step, false),
            SE.getConstant(A.Step->getType(), A.High - A.Low)};

  const auto RangeOf = [&](const Walk &W) {
    const SCEV *Begin = addressOf(W, W.Low);
    const SCEV *End = addressOf(W, W.High);
    auto Steps = W.InnerSteps;
    Steps.push_back({&N.Root, W.Step});
    for (const auto &[In, Step] : Steps) {
      const SCEV *Count = N.Repeats.lookup(In);
      if (Converges && In == &N.Root)
        Count = SE.getMinusSCEV(Count, One);
      Begin = SE.getAddExpr(Begin,
                            SE.getMulExpr(SE.getSMinExpr(Step, Zero), Count));
      End =
          SE.getAddExpr(End, SE.getMulExpr(SE.getSMaxExpr(Step, Zero), Count));
    }
    return std::pair(Begin, End);
  };
  const auto [BeginA, EndA] = RangeOf(A);
  const auto [BeginB, EndB] = RangeOf(B);
  const SCEV *Lengths = SE.getAddExpr(SE.getMinusSCEV(EndA, BeginA),
                                      SE.getMinusSCEV(EndB, BeginB));
  return {SE.getMinusSCEV(SE.getMinusSCEV(EndA, BeginB), One),
          SE.getMinusSCEV(Lengths, One)};
}

// With the walks a distance D apart, X in one iteration overlaps Y of T
// iterations later if T * Stride + Y.Offset - X.end() < D, and
// D < T * Stride + Y.end() - X.Offset. The test covers every harmful T.
OverlapTest Overlaps::distanceTest(const Walk &Writer, const Walk &Other,
                                   unsigned Window) const {
  const int64_t Stride = Writer.stride().value_or(0);
  const bool BothWays = Other.writes();
  int64_t Least = std::numeric_limits<int64_t>::max();
  int64_t Most = std::numeric_limits<int64_t>::min();
  for (const Reference &X : Writer.References) {
    for (const Reference &Y : Other.References) {
      if (!X.Writes && !Y.Writes)
        continue;
      const int64_t Nearest = BothWays || X.Order < Y.Order ? 0 : Stride;
      Least =
          std::min(Least, std::max<int64_t>(Nearest, 0) + Y.Offset - X.end());
      Most = std::max(Most, std::min<int64_t>(Nearest, 0) + Y.end() - X.Offset);
    }
  }

  ScalarEvolution &SE = N.Evolution;
  const auto Number = [&](int64_t Value) {
    return SE.getConstant(Writer.Step->getType(), Value, true);
  };
  const SCEV *Reach = SE.getMulExpr(
      SE.getUMinExpr(N.Repeats.lookup(&N.Root), Number(Window - 1)),
      Number(std::abs(Stride)));
  const SCEV *Begin = Number(Least + 1);
  const SCEV *End = Number(Most);
  if (BothWays || Stride < 0)
    Begin = SE.getMinusSCEV(Begin, Reach);
  if (BothWays || Stride > 0)
    End = SE.getAddExpr(End, Reach);
  const SCEV *Distance =
      SE.getMinusSCEV(addressOf(Writer, 0), addressOf(Other, 0));
  return {SE.getMinusSCEV(Distance, Begin), SE.getMinusSCEV(End, Begin)};
}

SmallVector<OverlapTest> Overlaps::hazardsWithin(unsigned Window) const {
  SmallVector<OverlapTest> Tests;
  for (const auto &[Writer, Other] : Suspects)
    Tests.push_back(moveTogether(*Writer, *Other)
                        ? distanceTest(*Writer, *Other, Window)
                        : rangeTest(*Writer, *Other));
  return Tests;
}

SmallVector<OverlapTest> Overlaps::overwrites() const {
  SmallVector<OverlapTest> Tests;
  for (const auto &[Writer, Other] : Suspects)
    if (moveTogether(*Writer, *Other) &&
        (Other->reads() || (Other->writes() && Writer->reads())))
      Tests.push_back(rangeTest(*Writer, *Other));
  for (const auto &[Writer, Other] : Retyped)
    Tests.push_back(rangeTest(*Writer, *Other));
  return Tests;
}

SmallVector<OverlapTest> Overlaps::contacts() const {
  SmallVector<OverlapTest> Tests;
  for (const auto &Pairs : {Suspects, Retyped})
    for (const auto &[Writer, Other] : Pairs)
      Tests.push_back(rangeTest(*Writer, *Other));
  return Tests;
}

} // namespace cortune::plan
