// cortune-prefetch: fetches the data of a loop's streams ahead with `pld`.
//
// A prefetch only costs time while the data is in the cache, and the size of
// the data is rarely known. So a loop becomes two:
//
//   if (n is large)
//     for (; i < n - ahead; i += 8) { pld(a + i + ahead); eight iterations }
//   for (; i < n; i++) one iteration
//
// The first is unrolled until one `pld` serves one cache line. It stops short
// of the end, so it can also read ahead in the index array of `a[index[i]]`.
// A loop so slow that prefetches cost next to nothing just gets them added.

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <cmath>

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter Latency{"latency", 0, 0, 2000,
                            "Cycles to main memory; 0 takes the core's"};
constexpr Parameter Line{"line", 0, 0, 256,
                         "Bytes in a cache line; 0 takes the core's"};
constexpr Parameter MaxLines{"max-lines", 8, 1, 64,
                             "Most cache lines to run ahead in a stream"};
constexpr Parameter Large{
    "large", 0, 0, 16384,
    "KiB that a loop must touch to be prefetched; 0 takes the core's"};
constexpr Parameter Tolerance{
    "tolerance", 4, 0, 100,
    "Percent that prefetches may cost a loop that is not tested for size"};
constexpr Parameter UnrolledSize{"unrolled-size", 32, 0, 1000,
                                 "Most instructions to unroll a loop to"};
constexpr Parameter MaxSize{"max-size", 64, 0, 1000,
                            "Instructions in the largest loop to copy"};
constexpr Parameter Stores{"stores", 0, 0, 1,
                           "Also prefetch streams that are only written"};

constexpr unsigned BytesPerKiB = 1024;

/// `Table[Index[i]]`: an address computed from one load of a stream.
struct Lookup {
  LoadInst *Index;
  Derivation Address;
};

class LoopPrefetcher {
public:
  LoopPrefetcher(Loop &L, const PassContext &Context)
      : L(L), Context(Context),
        Evolution(Context.get<ScalarEvolutionAnalysis>()),
        LineBytes(setting(Line, Context.core().LineBytes)),
        LargeBytes(setting(Large, Context.core().PrefetchAboveKiB) *
                   BytesPerKiB) {}

  void run();

private:
  int64_t setting(const Parameter &Wanted, int Otherwise) const {
    return Context[Wanted] ? Context[Wanted] : Otherwise;
  }
  bool alwaysRuns(const Instruction &I, const Loop &In) const {
    return Context.get<DominatorTreeAnalysis>().dominates(I.getParent(),
                                                          In.getLoopLatch());
  }
  SmallVector<Stream> streamsIn(Loop &In) const;
  std::optional<Lookup> lookupAt(Value *Address, const Loop &In) const;
  SmallVector<Lookup> lookupsIn(Loop &In) const;
  int64_t bytesPerTrip(const Stream &Walk) const;
  const SCEV *totalTrips(const SCEV *Repeats, const Stream &Walk) const;
  unsigned unrollFactor(ArrayRef<Stream> Streams) const;
  unsigned tripsAhead(ArrayRef<Stream> Streams, double Cycles) const;
  void prefetch(const Stream &Walk, unsigned Ahead) const;
  void prefetch(const Lookup &Found, unsigned Ahead) const;
  Loop &splitOffLargeRuns(const SCEV *Repeats, const SCEV *Total,
                          unsigned Limit, unsigned Factor, unsigned Ahead);

  Loop &L;
  const PassContext &Context;
  ScalarEvolution &Evolution;
  int64_t LineBytes;
  int64_t LargeBytes;
};

SmallVector<Stream> LoopPrefetcher::streamsIn(Loop &In) const {
  SmallVector<Access> Accesses = accessesOf(In, Context.get<LoopAnalysis>());
  erase_if(Accesses, [&](const Access &Made) {
    return (Made.Writes && !Context[Stores]) || !alwaysRuns(*Made.Inst, In) ||
           isa<AllocaInst>(getUnderlyingObject(Made.pointer()));
  });
  return streamsOf(Accesses, In, Evolution);
}

std::optional<Lookup> LoopPrefetcher::lookupAt(Value *Address,
                                               const Loop &In) const {
  const auto Steps = Derivation::of(Address, In);
  if (!Steps)
    return std::nullopt;
  Lookup Found{dyn_cast<LoadInst>(Steps->Origin), *Steps};
  if (!Found.Index || !Found.Index->isSimple() || !alwaysRuns(*Found.Index, In))
    return std::nullopt;
  const auto *Walk = dyn_cast<SCEVAddRecExpr>(
      Evolution.getSCEV(Found.Index->getPointerOperand()));
  if (!Walk || Walk->getLoop() != &In ||
      !isa<SCEVConstant>(Walk->getStepRecurrence(Evolution)))
    return std::nullopt;
  // A narrow index means a table that stays in the cache.
  const SCEV *Offset = Evolution.removePointerBase(Evolution.getSCEV(Address));
  if (!Steps->Steps.empty() &&
      !Evolution.getSignedRange(Offset).isSizeLargerThan(LargeBytes))
    return std::nullopt;
  return Found;
}

/// Reading an index early is safe only if the loop is sure to get there.
SmallVector<Lookup> LoopPrefetcher::lookupsIn(Loop &In) const {
  SmallVector<Lookup> Lookups;
  const auto MayStop = [](const Instruction &I) {
    return I.isAtomic() || I.isVolatile() ||
           !isGuaranteedToTransferExecutionToSuccessor(&I);
  };
  if (!In.getExitingBlock() || any_of(In.blocks(), [&](BasicBlock *Block) {
        return any_of(*Block, MayStop);
      }))
    return Lookups;
  for (const Access &Made : accessesOf(In, Context.get<LoopAnalysis>())) {
    if (Made.Writes || !alwaysRuns(*Made.Inst, In))
      continue;
    const auto Found = lookupAt(Made.pointer(), In);
    if (Found && none_of(Lookups, [&](const Lookup &Each) {
          return Each.Index == Found->Index;
        }))
      Lookups.push_back(*Found);
  }
  return Lookups;
}

/// How much an iteration brings into the cache.
int64_t LoopPrefetcher::bytesPerTrip(const Stream &Walk) const {
  const auto Step = Walk.constantStep();
  if (!Step)
    return LineBytes;
  int64_t Touched = 0;
  for (const Access &Made : Walk.Accesses)
    Touched += Made.Bytes;
  return std::min(std::abs(*Step), std::max(Touched, LineBytes));
}

/// Iterations over all the rows or strips through which \p Walk continues.
const SCEV *LoopPrefetcher::totalTrips(const SCEV *Repeats,
                                       const Stream &Walk) const {
  const SCEV *One = Evolution.getOne(Repeats->getType());
  const SCEV *Trips = Evolution.getAddExpr(Repeats, One);
  Loop *Outer = L.getParentLoop();
  if (!Outer || !Walk.constantStep() ||
      Evolution.isLoopInvariant(Walk.Address->getStart(), Outer))
    return Trips;
  // A window that slides by less than a line reads little that is new.
  if (const auto *Rows = dyn_cast<SCEVAddRecExpr>(Walk.Address->getStart()))
    if (const auto *Pitch = dyn_cast<SCEVConstant>(Rows->getOperand(1)))
      if (Pitch->getAPInt().abs().ult(LineBytes))
        return Trips;
  const SCEV *Rows = Evolution.getSymbolicMaxBackedgeTakenCount(Outer);
  if (!isCheapBefore(Rows, L, Context) || Rows->getType() != Trips->getType())
    return Trips;
  return Evolution.getMulExpr(Trips, Evolution.getAddExpr(Rows, One));
}

unsigned LoopPrefetcher::unrollFactor(ArrayRef<Stream> Streams) const {
  if (hasUnrollTransformation(&L) != TM_Unspecified)
    return 1;
  int64_t Fastest = 1;
  for (const Stream &Walk : Streams)
    Fastest = std::max(Fastest, bytesPerTrip(Walk));
  const unsigned Fits = Context[UnrolledSize] / sizeOf(L, Context);
  return bit_floor(std::max(1U, std::min<unsigned>(LineBytes / Fastest, Fits)));
}

unsigned LoopPrefetcher::tripsAhead(ArrayRef<Stream> Streams,
                                    double Cycles) const {
  int64_t Slowest = std::numeric_limits<int64_t>::max();
  for (const Stream &Walk : Streams)
    Slowest = std::min(Slowest, bytesPerTrip(Walk));
  // The line that is being read counts for nothing.
  const double Wanted =
      setting(Latency, Context.core().MemoryLatency) / Cycles +
      static_cast<double>(LineBytes) / Slowest;
  return std::min<unsigned>(std::ceil(Wanted),
                            divideCeil(Context[MaxLines] * LineBytes, Slowest));
}

void LoopPrefetcher::prefetch(const Stream &Walk, unsigned Ahead) const {
  const Access &First = Walk.Accesses.front();
  IRBuilder<> Builder(First.Inst);
  const auto Step = Walk.constantStep();
  if (!Step) {
    SCEVExpander Expander(Evolution, "ahead");
    const SCEV *Bytes = Evolution.getMulExpr(
        Walk.step(), Evolution.getConstant(Walk.step()->getType(), Ahead));
    Value *Distance = Expander.expandCodeFor(
        Bytes, nullptr,
        Walk.Address->getLoop()->getLoopPreheader()->getTerminator());
    emitPreload(Builder, Builder.CreatePtrAdd(First.pointer(), Distance));
    return;
  }
  const int64_t Direction = *Step < 0 ? -1 : 1;
  const int64_t Bytes = bytesPerTrip(Walk);
  const int64_t Trips = std::min<int64_t>(
      Ahead, divideCeil(Context[MaxLines] * LineBytes, Bytes));
  // Start from the access that meets new data first.
  int64_t Lead = 0;
  for (const Access &Made : Walk.Accesses)
    Lead = std::max(Lead, Direction * Made.Offset - Bytes);
  for (int64_t Done = 0; Done < Bytes; Done += LineBytes) {
    const int64_t Distance = Trips * *Step + Direction * (Lead + Done);
    emitPreload(Builder, Builder.CreatePtrAdd(First.pointer(),
                                              ConstantInt::getSigned(
                                                  Builder.getInt32Ty(),
                                                  SignExtend64<32>(Distance))));
  }
}

void LoopPrefetcher::prefetch(const Lookup &Found, unsigned Ahead) const {
  LoadInst &Index = *Found.Index;
  const auto *Walk =
      cast<SCEVAddRecExpr>(Evolution.getSCEV(Index.getPointerOperand()));
  const APInt &Step = cast<SCEVConstant>(Walk->getOperand(1))->getAPInt();
  IRBuilder<> Builder(&Index);
  Value *Later = Builder.CreateAlignedLoad(
      Index.getType(),
      Builder.CreatePtrAdd(Index.getPointerOperand(),
                           Builder.getInt(Step * Ahead)),
      Index.getAlign());
  emitPreload(Builder, Found.Address.repeatFrom(Later, Builder));
}

/// The new loop runs a multiple of \p Factor iterations and leaves more than
/// \p Ahead, if \p Total reaches \p Limit.
Loop &LoopPrefetcher::splitOffLargeRuns(const SCEV *Repeats, const SCEV *Total,
                                        unsigned Limit, unsigned Factor,
                                        unsigned Ahead) {
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  Value *Available = computeBefore(Repeats, L, Context);
  const bool OneRow = constantDistance(Repeats, Total, Evolution).has_value();
  Value *IsLarge = Builder.CreateICmpUGE(
      Available,
      Builder.getInt32(std::max(OneRow ? Limit : 0, Ahead + Factor)));
  if (!OneRow)
    IsLarge = Builder.CreateAnd(
        IsLarge, Builder.CreateICmpUGE(computeBefore(Total, L, Context),
                                       Builder.getInt32(Limit)));
  Value *Trips =
      Builder.CreateAnd(Builder.CreateSub(Available, Builder.getInt32(Ahead)),
                        Builder.getInt32(-Factor));
  return splitOffFront(L, IsLarge, Trips, Context);
}

void LoopPrefetcher::run() {
  const SmallVector<Stream> Streams = streamsIn(L);
  if (Streams.empty())
    return Context.declined(L, Reason::NoPattern,
                            "no load moves by a fixed step");
  const SCEV *Repeats = repeatsOf(L, Context);
  if (!Repeats)
    return Context.declined(L, Reason::UnknownTrips,
                            "its length is not known when it starts");

  const size_t Lookups = lookupsIn(L).size();
  int64_t Bytes = static_cast<int64_t>(Lookups) * LineBytes;
  unsigned Preloads = Lookups;
  const SCEV *Total = nullptr;
  for (const Stream &Walk : Streams) {
    Bytes += bytesPerTrip(Walk);
    Preloads += divideCeil(bytesPerTrip(Walk), LineBytes);
    const SCEV *Trips = totalTrips(Repeats, Walk);
    if (!Total || Trips->getExpressionSize() > Total->getExpressionSize())
      Total = Trips;
  }
  const unsigned Limit = LargeBytes / Bytes;
  const double Cycles = cyclesOf(L, Context);
  const unsigned Ahead = tripsAhead(Streams, Cycles);
  const unsigned MaxTrips = Evolution.getSmallConstantMaxTripCount(&L);
  if (Evolution.getUnsignedRangeMax(Total).ult(Limit) ||
      (MaxTrips != 0 && MaxTrips <= Ahead))
    return Context.declined(L, Reason::SmallData, "its data fits in the cache");

  // Vectors taken from row after row are a block of an image, rarely a long
  // one.
  const bool IsBlock =
      usesVectors(L) && none_of(Streams, [](const Stream &Walk) {
        return Walk.constantStep().has_value();
      });
  const bool MayCopy =
      !IsBlock && isMajor(L) &&
      sizeOf(L, Context) <= static_cast<unsigned>(Context[MaxSize]);
  // Without a copy, large data would go unserved.
  const int Tolerated =
      Context[Tolerance] * (!MayCopy && !IsBlock && isMajor(L) ? 2 : 1);
  const bool IsNearlyFree =
      (cyclesOf(L, Context, {.Preloads = Preloads}) - Cycles) * 100 <=
      Cycles * Tolerated;
  if (IsNearlyFree && Lookups == 0) {
    Context.applied(L, "Prefetched",
                    "prefetches " + Twine(Ahead) + " iterations ahead");
    for (const Stream &Walk : Streams)
      prefetch(Walk, Ahead);
    return;
  }
  if (!MayCopy)
    return Context.declined(
        L, Reason::MinorLoop,
        "a copy for large data would not be worth its size");
  Context.applied(L, "PrefetchedIfLarge",
                  "prefetches " + Twine(Ahead) +
                      " iterations ahead when it runs " + Twine(Limit) +
                      " or more");
  const unsigned Factor = unrollFactor(Streams);
  Loop &Front = splitOffLargeRuns(Repeats, Total, Limit, Factor,
                                  Lookups == 0 ? 0 : Ahead);
  markAsForLargeData(Front);
  // Only then does the copy stop early enough to read indices ahead.
  if (Lookups != 0)
    for (const Lookup &Found : lookupsIn(Front))
      prefetch(Found, Ahead);
  // Unrolling a loop completely would delete it.
  const unsigned MostTrips =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(
          &Front);
  const bool Unrolled = Factor > 1 && (MostTrips == 0 || MostTrips > Factor) &&
                        unroll(Front, Factor, Context);
  for (const Stream &Walk : streamsIn(Front))
    prefetch(Walk, Unrolled ? divideCeil(Ahead, Factor) : Ahead);
}

bool prefetchLoop(Loop &L, const PassContext &Context) {
  const SmallVector<Access> Accesses =
      accessesOf(L, Context.get<LoopAnalysis>());
  if (Accesses.empty() || isRemainder(L) || isForLargeData(L))
    return false;
  Verdict Obstacle;
  if (!mayGrow(L))
    Obstacle = refuse(Reason::CodeSize, "its code is to stay small");
  else if (hasCalls(L, Context))
    Obstacle = refuse(Reason::Call, "it calls a function");
  else if (any_of(Accesses, [](const Access &Made) {
             return Made.Via == Access::Unit::Preload;
           }))
    Obstacle = refuse(Reason::Obstacle, "it prefetches already");
  if (Obstacle) {
    Context.declined(L, *Obstacle);
    return false;
  }
  if (canonicalize(L, Context))
    LoopPrefetcher(L, Context).run();
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(
      Context, [&](Loop &L) { return prefetchLoop(L, Context); });
}

const PassInfo Info("cortune-prefetch",
                    "Prefetches the streams of loops that touch much data",
                    {&Latency, &Line, &MaxLines, &Large, &Tolerance,
                     &UnrolledSize, &MaxSize, &Stores},
                    run);

} // namespace
} // namespace cortune
