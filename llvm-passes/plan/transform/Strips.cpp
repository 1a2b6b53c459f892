#include "plan/transform/Strips.h"

#include "analysis/Loops.h"
#include "plan/ir/graph/Scalars.h"
#include "support/StackBuffer.h"

using namespace llvm;

namespace cortune::plan {
namespace {

using Holds = Scratch::Holds;

/// At this speed-up, a whole run on NEON that is lost adds under 30% to the
/// scalar loop's time.
constexpr double AffordsLoss = 3.5;
/// Four lanes of fewer bits do not fill a register.
constexpr unsigned NarrowestSaved = 16;

bool storesAtOnce(const Walk &W) {
  return any_of(W.References, [](const Reference &Made) {
    return Made.Writes && !Made.IsMasked;
  });
}

bool involves(const Suspect &Pair, const Walk &W) {
  return (Pair.Writer == &W || Pair.Other == &W) && storesAtOnce(W) &&
         Overlaps::mayOverwrite(Pair);
}

/// True if the vector loop is to save what \p W overwrites as it goes.
bool alwaysSaves(const Walk &W, const Plan &P) {
  return W.overwritesInput() ||
         any_of(P.Overlap.Suspects, [&](const Suspect &Pair) {
           return involves(Pair, W) && P.Overlap.shareObject(Pair) &&
                  (!W.writesDensely() || P.Overlap.contact(Pair).outcome(
                                             P.Control.Evolution) == true);
         });
}

unsigned bitsPerIteration(const Kernel &K) {
  return sum_of(map_range(K.Buffers, std::mem_fn(&Scratch::Bits)), 0U);
}

} // namespace

void planBuffers(Kernel &K, const Plan &P) {
  SmallPtrSet<const Node *, 2> Masks;
  for (const Store &Made : K.Stores) {
    if (!Made.Mask)
      continue;
    if (!Made.Value->Varying && !Made.Value->Scope && Made.Bits <= WordBits &&
        followsFromCounters(*Made.Value))
      K.Buffers.push_back({Holds::OneValue, Made.To, &Made, 0});
    else
      K.Buffers.push_back({Holds::NewValues, Made.To, &Made, Made.Bits});
    if (Masks.insert(Made.Mask).second)
      K.Buffers.push_back({Holds::Mask, Made.To, &Made, 1});
  }
  if (!FloatRisks::of(K, P.function()).needsGuard())
    return;

  SmallVector<Scratch, 2> Snapshots;
  for (const Walk &W : make_filter_range(P.Memory.Walks, storesAtOnce)) {
    const auto Bits = unsigned(W.High - W.Low) * 8;
    const auto Involves = [&](const Suspect &Pair) {
      return involves(Pair, W);
    };
    if (!alwaysSaves(W, P)) {
      if (W.writesDensely() && any_of(P.Overlap.Suspects, Involves))
        Snapshots.push_back({Holds::Snapshot, &W, nullptr, Bits});
    } else if (W.writesDensely() && Bits % NarrowestSaved == 0) {
      K.Buffers.push_back({Holds::Copy, &W, nullptr, Bits});
    } else {
      for (const Store &Made : K.Stores)
        if (Made.To == &W && !Made.Mask)
          K.Buffers.push_back({Holds::OldValues, &W, &Made,
                               std::max(Made.Bits, NarrowestSaved)});
    }
  }
  // A test is smaller than a copy, and leaves the strips longer.
  const bool SeveralWrite = count_if(P.Memory.Walks, storesAtOnce) > 1;
  const size_t Needed = K.Buffers.size();
  if (!SeveralWrite ||
      (Needed == 0 && !isMinor(P.loop()) && !P.Overlap.Converges))
    append_range(K.Buffers, Snapshots);
  if (bitsPerIteration(K) * MostLanes > 8 * StackBuffer::MaxBytes)
    K.Buffers.truncate(Needed);
}

bool mustStayApart(const Suspect &Pair, const Plan &P) {
  const auto SavedAs = [&](const Walk *W, std::initializer_list<Holds> Ways) {
    return any_of(P.Body->Buffers, [&](const Scratch &Buffer) {
      return Buffer.Of == W && is_contained(Ways, Buffer.What);
    });
  };
  if (!P.Risks.needsGuard() || !Overlaps::mayOverwrite(Pair))
    return false;
  // What the loop saves for one might already be the other's result.
  const bool BothStore =
      storesAtOnce(*Pair.Writer) && storesAtOnce(*Pair.Other);
  return any_of(std::array{Pair.Writer, Pair.Other}, [&](const Walk *W) {
    return storesAtOnce(*W) && !SavedAs(W, {Holds::Snapshot}) &&
           (BothStore || !SavedAs(W, {Holds::Copy, Holds::OldValues}));
  });
}

Verdict planStrips(Plan &P, const Limits &Allowed) {
  const Kernel &K = *P.Body;
  // Spills take stack too, and make each strip long enough anyway.
  const unsigned Bits = 8 * StackBuffer::MaxBytes / (P.Spills ? 2 : 1);
  unsigned Most =
      std::min(Allowed.Strip, Bits / std::max(bitsPerIteration(K), 1U));
  const unsigned Least = K.hasMaskedStores() ? WordBits : P.Lanes;
  if (K.hasMaskedStores())
    Most = std::min(Most, P.Overlap.MaxLanes);
  P.Capacity = std::max(Least, bit_floor(Most));
  if (K.hasMaskedStores() && P.Overlap.MaxLanes < P.Capacity)
    return refuse(Reason::ConditionalStore,
                  "a store is conditional, and the next iterations need it");
  P.IsCautious =
      P.Risks.needsGuard() && P.ScalarCycles < AffordsLoss * P.VectorCycles;
  if (P.Control.MaxTrips != 0 && P.Control.MaxTrips <= P.Capacity)
    P.Capacity = alignTo(P.Control.MaxTrips, Least);
  else if (!K.Buffers.empty() || P.IsCautious || K.DoubtsByChance)
    P.StripLength = P.Capacity;
  if (!StackBuffer::canTake(P.function(), P.bufferBytes()))
    return refuse(Reason::Stack,
                  "what it updates in place could not be saved on the stack");
  return std::nullopt;
}

} // namespace cortune::plan
