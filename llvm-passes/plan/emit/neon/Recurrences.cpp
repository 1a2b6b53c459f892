#include "plan/emit/neon/Recurrences.h"

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr unsigned PairLanes = DoubleBits / FloatBits;

} // namespace

Recurrences::Recurrences(const Kernel &K, Lowering &Parallel,
                         Surroundings &Around, PhiValues State)
    : K(K), Parallel(Parallel), Around(Around), States{std::move(State)} {
  SmallVector<Node *> Updates;
  for (const Carried &Serial : K.Recurrences)
    Updates.append({Serial.Self, Serial.Next});
  Chain = reachableFrom(Updates);
}

std::optional<Pack> Recurrences::supply(Node &N, unsigned Bits) {
  Neon &Ops = Iterations[Current].Ops;
  if (N.Recurrent) {
    Value *State = N.is(Op::Phi)
                       ? States[Current].lookup(cast<PHINode>(N.Source))
                       : nullptr;
    return State ? std::optional(Ops.join(State)) : std::nullopt;
  }
  if (Bits != FloatBits) {
    fail(Reason::NoInstruction,
         "a value carried between iterations needs more than 32 bits");
    return Ops.splat(0, Bits);
  }
  const Registers Halves = Parallel.Ops.halves(Parallel.lower(&N, Bits).Parts);
  Ops.Builder.SetInsertPoint(blockOf(N.Scope));
  if (!N.Varying)
    return Ops.join(Halves.front());
  const int Lane = int(Current % PairLanes);
  return Ops.join(Ops.Builder.CreateShuffleVector(Halves[Current / PairLanes],
                                                  {Lane, Lane}));
}

PhiValues Recurrences::emit() {
  for (Current = 0; Current < Parallel.Ops.Lanes; ++Current) {
    Surroundings &Self = *this;
    Lowering &Code = Iterations.emplace_back(
        Parallel.G, Parallel.Ops.withLanes(PairLanes), Self);
    Code.Scope = Parallel.Scope;
    PhiValues Next;
    for (const Carried &Serial : K.Recurrences)
      Next[Serial.Phi] =
          Code.lower(Parallel.G.wrap(Serial.Next,
                                     {Serial.bits(), Serial.Self->Signed}),
                     FloatBits)
              .Parts[0];
    States.push_back(std::move(Next));
  }
  return States.back();
}

std::optional<Pack> Recurrences::collect(Node &N, unsigned Bits) {
  if (!N.Recurrent || !Chain.contains(&N))
    return std::nullopt;
  if (Bits > FloatBits && N.Range.laneType().Bits > FloatBits)
    fail(Reason::NoInstruction,
         "a value carried between iterations needs more than 32 bits");
  Neon &Ops = Parallel.Ops;
  Registers Pairs;
  for (unsigned First = 0; First < Ops.Lanes; First += PairLanes) {
    Value *Even = Iterations[Current = First].lower(&N, FloatBits).Parts[0];
    Value *Odd = Iterations[Current = First + 1].lower(&N, FloatBits).Parts[0];
    Pairs.push_back(Ops.Builder.CreateShuffleVector(Even, Odd, {1, 2}));
  }
  return Ops.join(Pairs);
}

} // namespace cortune::plan
