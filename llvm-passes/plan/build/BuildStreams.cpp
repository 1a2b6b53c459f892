#include "plan/build/BuildStreams.h"

using namespace llvm;

namespace cortune::plan {

StreamPlan buildStreams(Loop &L, Copies Planned, const PassContext &Context) {
  StreamPlan P{L};
  if (Planned == Copies::Some && !mayGrow(L))
    P.Obstacle = refuse(Reason::CodeSize, "its code is to stay small");
  else if (hasCalls(L, Context))
    P.Obstacle = refuse(Reason::Call, "it calls a function");
  else if (!canonicalize(L, Context))
    P.Obstacle = refuse(Reason::ControlFlow, "it has several entries");
  P.Accesses = accessesOf(L, Context.get<LoopAnalysis>());
  if (P.Obstacle || Planned == Copies::None)
    return P;
  P.Repeats = repeatsOf(L, Context);
  P.MaxTrips = likelyMostTrips(L, Context.get<ScalarEvolutionAnalysis>());
  P.Size = std::max(1U, sizeOf(L, Context));
  return P;
}

} // namespace cortune::plan
