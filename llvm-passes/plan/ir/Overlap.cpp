#include "plan/ir/Overlap.h"

#include "plan/ir/Blame.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned MaxTests = 40;
/// Sixteen rows that are stored, and sixteen that are loaded, have fewer.
constexpr unsigned MaxSuspects = 400;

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

const SCEV *distanceOf(const Walk &A, const Walk &B, ScalarEvolution &SE) {
  return SE.getMinusSCEV(SE.getPtrToIntExpr(A.Start, A.Step->getType()),
                         SE.getPtrToIntExpr(B.Start, B.Step->getType()));
}

/// True if inner loops take \p Reader along the row that \p Writer stores,
/// rather than over other rows. No test would then find the two apart.
bool slidesAlong(const Walk &Reader, const Walk &Writer) {
  constexpr unsigned ShortestRow = 32;
  const auto IsShort = [&](const Walk::InnerStep &Inner) {
    const auto *Fixed = dyn_cast<SCEVConstant>(Inner.Step);
    return Fixed && Fixed->getAPInt().abs().ult(ShortestRow);
  };
  return !Reader.InnerSteps.empty() &&
         (!Writer.stride() || std::abs(*Writer.stride()) >= ShortestRow ||
          (!Reader.Step->isZero() && any_of(Reader.InnerSteps, IsShort)));
}

} // namespace

llvm::Value *OverlapTest::emit(SCEVExpander &Expander,
                               IRBuilder<> &Builder) const {
  if (const std::optional<bool> Known = outcome(*Expander.getSE()))
    return Builder.getInt1(*Known);
  llvm::Value *Distance =
      Expander.expandCodeFor(Value, nullptr, Builder.GetInsertPoint());
  return Builder.CreateICmpULT(
      Distance,
      Expander.expandCodeFor(Limit, nullptr, Builder.GetInsertPoint()));
}

Verdict Overlaps::analyseWithin(const Walk &W) {
  for (const Reference &Store : W.References) {
    if (!Store.Writes || Store.IsDead)
      continue;
    for (const Reference &Other : W.References) {
      const bool Follows =
          Other.Order > Store.Order || (Other.InInnerLoop && Store.InInnerLoop);
      // A load of exactly the stored bytes takes the value from its register.
      if (&Other != &Store && Follows && Other.overlaps(Store) &&
          (!Other.coincides(Store) || (Other.InInnerLoop && !Other.Writes)))
        return refuse(Reason::ReadsBack,
                      "an iteration reads back part of what it stores" +
                          at(*Store.Inst, *Other.Inst));
      const std::optional<int64_t> Stride = W.stride();
      if (!Stride || Other.IsDead)
        continue;
      if (const auto Apart = Store.iterationsUntil(Other, *Stride))
        MaxLanes = std::min<int64_t>(MaxLanes, *Apart);
    }
  }
  if (W.writes() && !W.stride())
    Suspects.push_back({&W, &W, false});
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
        Base && !W.Row ? Base->getValue()
                       : getLoadStorePointerOperand(Made.Inst),
        Tags);
  };
  // It does not look at the scopes of two parts of one object.
  const auto AreApart = [&](const MemoryLocation &X, const MemoryLocation &Y) {
    return N.Aliases.isNoAlias(X, Y) ||
           !ScopedNoAliasAAResult::mayAliasInScopes(X.AATags.Scope,
                                                    Y.AATags.NoAlias);
  };
  for (const Reference &X : A.References)
    for (const Reference &Y : B.References)
      if ((X.Writes || Y.Writes) && !AreApart(Whole(A, X), Whole(B, Y)))
        return true;
  return false;
}

bool Overlaps::shareObject(const Suspect &Pair) const {
  return !Pair.Other->Row && N.Evolution.getPointerBase(Pair.Writer->Start) ==
                                 N.Evolution.getPointerBase(Pair.Other->Start);
}

// Rows at multiples of one pitch have few different distances, and equal tests
// are made once.
unsigned Overlaps::pairs() const {
  DenseSet<const SCEV *> Distances;
  return count_if(Suspects, [&](const Suspect &Pair) {
    const auto &[Writer, Other, IsRetyped] = Pair;
    return !IsRetyped &&
           (!moveTogether(*Writer, *Other) ||
            Distances.insert(distanceOf(*Writer, *Other, N.Evolution)).second);
  });
}

Verdict Overlaps::analyse() {
  // A search may end long before its bound, which may lie beyond all memory.
  const bool IsCounted =
      !N.has(Departure::Kind::Searched) ||
      N.Evolution.getUnsignedRangeMax(N.Repeats.lookup(&N.Root))
          .ule(UINT16_MAX);
  for (const auto &[Index, A] : enumerate(Memory.Walks)) {
    if (Verdict Refused = analyseWithin(A))
      return Refused;
    for (const Walk &B : drop_begin(Memory.Walks, Index + 1)) {
      Suspect Pair{A.writes() ? &A : &B, A.writes() ? &B : &A,
                   !mayAlias(A, B, /*ByType=*/true)};
      if (Pair.IsRetyped &&
          (Pair.Other->Step->isZero() || !mayAlias(A, B, /*ByType=*/false)))
        continue;
      Pair.IsRetyped &= !Pair.Other->Row;
      if (Pair.Other->IsTable &&
          !isModSet(N.Aliases.getModRefInfoMask(
              getLoadStorePointerOperand(Pair.Other->References[0].Inst))))
        continue;
      if (Pair.Other->IsTable &&
          std::max(-Pair.Other->Low, Pair.Other->High) >= Boundless)
        return refuse(Reason::IrregularAddress,
                      "an address does not move in equal steps, and a store "
                      "may reach it" +
                          at(Pair));
      if (!IsCounted || !shareObject(Pair) ||
          contact(Pair).outcome(N.Evolution) != false)
        Suspects.push_back(Pair);
    }
  }
  if (count_if(Suspects, std::not_fn(std::mem_fn(&Suspect::IsRetyped))) >
          MaxSuspects ||
      pairs() > MaxTests)
    return refuse(
        Reason::Overlap,
        "too many of its pointers may overlap; use restrict" +
            at(*find_if_not(Suspects, std::mem_fn(&Suspect::IsRetyped))));
  for (const Suspect &Pair : Suspects) {
    const auto &[Writer, Other, IsRetyped] = Pair;
    const bool SameArray = !IsRetyped && shareObject(Pair);
    const bool Crosses =
        !N.Root.isInnermost() && Other->writes() && Other->Step != Writer->Step;
    if (SameArray && Writer != Other &&
        (Crosses || slidesAlong(*Other, *Writer) ||
         (!Writer->stride() && !Other->stride())))
      return refuse(Reason::VaryingOverlap,
                    "it reads and writes one array in steps that vary" +
                        at(Pair));
    Converges |= SameArray && Other->writes() && Writer->stride() &&
                 Other->stride() == -*Writer->stride() && !N.leavesEarly() &&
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
OverlapTest Overlaps::contact(const Suspect &Pair) const {
  const Walk &A = *Pair.Writer;
  const Walk &B = *Pair.Other;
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
    return SE.getConstant(Writer.Step->getType(), Value, Value < 0);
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
  // A distance that is the same for all rows is tested once, before them.
  const SCEV *Distance = distanceOf(Writer, Other, SE);
  if (SE.containsAddRecurrence(Distance))
    Distance = SE.getMinusSCEV(addressOf(Writer, 0), addressOf(Other, 0));
  return {SE.getMinusSCEV(Distance, Begin), SE.getMinusSCEV(End, Begin)};
}

OverlapTest Overlaps::hazard(const Suspect &Pair, unsigned Window) const {
  return moveTogether(*Pair.Writer, *Pair.Other)
             ? distanceTest(*Pair.Writer, *Pair.Other, Window)
             : contact(Pair);
}

bool Overlaps::mayTrail(const Suspect &Pair) const {
  const int64_t Ahead = Pair.Other->stride().value_or(0);
  const int64_t Behind = Pair.Writer->stride().value_or(0);
  return N.Root.isInnermost() && !N.leavesEarly() && shareObject(Pair) &&
         !Pair.Other->writes() && Ahead * Behind > 0 && Ahead != Behind;
}

// The reader's lead changes in equal steps, so it is least at one of the ends.
OverlapTest Overlaps::overtaking(const Suspect &Pair) const {
  const Walk &Writer = *Pair.Writer;
  const Walk &Reader = *Pair.Other;
  const int64_t Stride = Reader.stride().value_or(0);
  int64_t Needed = std::numeric_limits<int64_t>::min();
  for (const Reference &X : Writer.References)
    for (const Reference &Y : Reader.References)
      if (X.Writes)
        Needed = std::max(
            Needed, (Stride > 0 ? X.end() - Y.Offset : Y.end() - X.Offset) -
                        (X.Order < Y.Order ? 0 : std::abs(Stride)));
  ScalarEvolution &SE = N.Evolution;
  Type *Word = Writer.Step->getType();
  const SCEV *First =
      SE.getMinusSCEV(addressOf(Reader, 0), addressOf(Writer, 0));
  const SCEV *Last = SE.getAddExpr(
      First, SE.getMulExpr(SE.getMinusSCEV(Reader.Step, Writer.Step),
                           N.Repeats.lookup(&N.Root)));
  const SCEV *Lead = Stride > 0
                         ? SE.getSMinExpr(First, Last)
                         : SE.getNegativeSCEV(SE.getSMaxExpr(First, Last));
  // With this bias, the unsigned order is the signed one.
  const auto Biased = [&](const SCEV *S) {
    return SE.getAddExpr(S, SE.getConstant(Word, INT32_MIN, true));
  };
  return {Biased(Lead), Biased(SE.getConstant(Word, Needed, true))};
}

bool Overlaps::allowsRepeats() const {
  return none_of(Memory.Walks,
                 [](const Walk &W) { return W.writes() && W.reads(); }) &&
         none_of(Suspects,
                 [](const Suspect &Pair) {
                   return Pair.IsRetyped ||
                          moveTogether(*Pair.Writer, *Pair.Other);
                 }) &&
         MaxLanes == std::numeric_limits<unsigned>::max() && !Converges;
}

bool Overlaps::mayOverwrite(const Suspect &Pair) {
  const auto &[Writer, Other, IsRetyped] = Pair;
  return IsRetyped ||
         (moveTogether(*Writer, *Other) &&
          (Other->reads() || (Other->writes() && Writer->reads())));
}

} // namespace cortune::plan
