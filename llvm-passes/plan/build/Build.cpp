#include "plan/build/Build.h"

#include "analysis/Loops.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune::plan {
namespace {

/// Bounds compile time and the depth of recursion.
constexpr unsigned MaxInstructions = 2000;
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

} // namespace

bool sumsInOrder(const Loop *L) {
  return L->isInnermost() &&
         any_of(L->getHeader()->phis(), [&](const PHINode &Phi) {
           const auto *Next = dyn_cast<FPMathOperator>(
               Phi.getIncomingValueForBlock(L->getLoopLatch()));
           return Next && !Next->hasAllowReassoc();
         });
}

Verdict build(Plan &P, bool MayRace) {
  size_t Size = 0;
  for (const BasicBlock *Block : P.loop().blocks())
    Size += Block->size();
  if (Size > MaxInstructions)
    return refuse(Reason::TooLarge, "it has more than " +
                                        Twine(MaxInstructions) +
                                        " instructions");
  if (any_of(P.loop().getLoopsInPreorder(), hasPragma))
    return refuse(Reason::Pragma, "a pragma decides about it");
  if (Verdict Refused = P.Control.analyse())
    return Refused;
  if (Verdict Refused = P.Memory.analyse(P.Control, MayRace))
    return Refused;
  P.IsBuilt = true;
  if (any_of(P.Memory.Walks,
             [](const Walk &W) { return W.writes() && !W.InnerSteps.empty(); }))
    return refuse(Reason::ControlFlow,
                  "an inner loop stores to a moving address");
  if (any_of(P.Memory.Walks, strays) && none_of(P.loop(), sumsInOrder))
    return refuse(Reason::ControlFlow, "the inner loop suits vectors better");
  const auto GoesByLanes = [](const Walk &W) { return !W.stride(); };
  if (isMinor(P.loop()) && any_of(P.Memory.Walks, GoesByLanes))
    return refuse(Reason::MinorLoop,
                  "it is too small a part of its function to go lane by lane");
  return std::nullopt;
}

} // namespace cortune::plan
