// cortune-reuse: keeps what a scalar loop has loaded and converted for the
// iterations that need it again.
//
//   for (i = 2; i < n; i++)                     x0 = x[i];
//     sum += (double)x[i] * x[i - 1] * x[i - 2];     sum += x0 * x1 * x2;
//                                                    x2 = x1, x1 = x0;
//
// That is right if the loop stores to nothing that it reads so. What the first
// iteration needs is loaded before the loop.

#include "analysis/Loops.h"
#include "analysis/Spans.h"
#include "analysis/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <map>

using namespace llvm;

namespace cortune {
namespace {

/// Of 32 D registers, those that a loop may spend on what it carries.
constexpr unsigned MostCarried = 28;
constexpr unsigned FewestTrips = 8;

/// The conversion to floating point that is all that \p Made serves, or null.
CastInst *conversionOf(const Access &Made) {
  return isa<LoadInst>(Made.Inst) && Made.Inst->hasOneUse() &&
                 isa<FPExtInst, SIToFPInst, UIToFPInst>(Made.Inst->user_back())
             ? cast<CastInst>(Made.Inst->user_back())
             : nullptr;
}

/// Returns how many conversions now come from the iteration before.
unsigned reuseIn(const Stream &Each, Loop &L, unsigned Room,
                 const PassContext &Context) {
  const std::optional<int64_t> Step = Each.constantStep();
  BasicBlock &Body = *L.getHeader();
  // The first to be passed by comes first.
  std::map<int64_t, Access> ByAge;
  for (const Access &Made : Each.Accesses)
    if (Step && conversionOf(Made) &&
        conversionOf(Made)->getParent() == &Body &&
        none_of(Body, [&](Instruction &I) {
          return I.mayWriteToMemory() && mayFeed(I, *Made.Inst, Context);
        }))
      ByAge.try_emplace(*Step < 0 ? -Made.Offset : Made.Offset, Made);

  SCEVExpander Expander(Context.get<ScalarEvolutionAnalysis>(), "reuse");
  IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
  unsigned Carried = 0;
  for (const auto &[Age, Made] : ByAge) {
    const auto Newer = ByAge.find(Age + std::abs(*Step));
    CastInst *Old = conversionOf(Made);
    if (Carried == Room || Newer == ByAge.end() ||
        !Old->isSameOperationAs(conversionOf(Newer->second)))
      continue;
    Value *First = Builder.CreateAlignedLoad(
        Made.Inst->getType(),
        Expander.expandCodeFor(Made.Address->getStart(), nullptr,
                               Builder.GetInsertPoint()),
        Made.alignment());
    PHINode *Kept = PHINode::Create(Old->getType(), 2, "reused", Body.begin());
    Kept->addIncoming(
        Builder.CreateCast(Old->getOpcode(), First, Old->getType()),
        L.getLoopPreheader());
    Kept->addIncoming(conversionOf(Newer->second), &Body);
    conversionOf(Newer->second)->dropPoisonGeneratingFlags();
    Old->replaceAllUsesWith(Kept);
    Old->eraseFromParent();
    Made.Inst->eraseFromParent();
    ++Carried;
  }
  return Carried;
}

bool reuse(Loop &L, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const unsigned Most = likelyMostTrips(L, Evolution);
  if (L.getNumBlocks() != 1 ||
      count_if(*L.getHeader(), IsaPred<FPExtInst, SIToFPInst, UIToFPInst>) <
          2 ||
      isRemainder(L) || usesVectors(L) || !mayGrow(L) || !isTransparent(L) ||
      hasCalls(L, Context) || (Most != 0 && Most < FewestTrips))
    return false;
  if (!canonicalize(L, Context))
    return true;
  const auto Held =
      unsigned(count_if(L.getHeader()->phis(), [](const PHINode &Phi) {
        return Phi.getType()->isFloatingPointTy();
      }));
  unsigned Carried = 0;
  for (const Stream &Each :
       streamsOf(accessesOf(L, Context.get<LoopAnalysis>()), L, Evolution))
    Carried += reuseIn(
        Each, L, MostCarried - std::min(Held + Carried, MostCarried), Context);
  if (Carried != 0)
    Context.applied(L, "Reused",
                    "keeps " + Twine(Carried) +
                        " converted values for the next iteration");
  Evolution.forgetLoop(&L);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(Context,
                              [&](Loop &L) { return reuse(L, Context); });
}

const PassInfo
    Info("cortune-reuse",
         "Keeps converted floats for the iterations that need them again", {},
         run);

} // namespace
} // namespace cortune
