// cortune-keep-rolled and cortune-release: show the vectoriser short loops too.
//
//   for (x = 0; x < 16; x++) sum += abs(a[x] - b[x]);
//
// LLVM unrolls such a loop completely, long before it vectorises, and then
// rarely finds the vectors again. The first pass forbids that. The second runs
// after the vectoriser, and unrolls whatever that has left.

#include "support/Loops.h"
#include "support/Streams.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune {
namespace {

constexpr Parameter MinTrips{"min-trips", 4, 2, 64,
                             "Iterations of the shortest loop to keep"};

/// LLVM leaves longer loops alone anyway.
constexpr unsigned MaxTrips = 256;
constexpr const char *KeptMark = "cortune.loop.kept";
constexpr const char *NoUnrolling = "llvm.loop.unroll.disable";

/// The iterations of \p L, rotated or not; 0 if they are not a known number.
unsigned tripsOf(const Loop &L, const PassContext &Context) {
  const BasicBlock *Exiting = L.getExitingBlock();
  if (!Exiting || !L.getLoopLatch() ||
      !match(Exiting->getTerminator(), m_Br(m_ICmp(m_Value(), m_ConstantInt()),
                                            m_BasicBlock(), m_BasicBlock())))
    return 0;
  const unsigned Tests =
      Context.get<ScalarEvolutionAnalysis>().getSmallConstantTripCount(&L);
  return Tests == 0 || Exiting == L.getLoopLatch() ? Tests : Tests - 1;
}

/// True if every access is fixed or steps densely enough for a vector.
bool walksArrays(Loop &L, const PassContext &Context) {
  constexpr unsigned MaxInterleave = 4;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  bool Moves = false;
  for (const Access &Made : accessesOf(L, Context.get<LoopAnalysis>())) {
    const SCEV *Address = Evolution.getSCEV(Made.pointer());
    if (Evolution.isLoopInvariant(Address, &L))
      continue;
    const auto *Walk = dyn_cast<SCEVAddRecExpr>(Address);
    const auto *Step =
        Walk ? dyn_cast<SCEVConstant>(Walk->getOperand(1)) : nullptr;
    if (!Step ||
        Step->getAPInt().abs().ugt(uint64_t(MaxInterleave) * Made.Bytes))
      return false;
    Moves = true;
  }
  return Moves;
}

void retag(Loop &L, ArrayRef<StringRef> Removed, ArrayRef<MDNode *> Added) {
  L.setLoopID(makePostTransformationMetadata(L.getHeader()->getContext(),
                                             L.getLoopID(), Removed, Added));
}

PreservedAnalyses keep(PassContext &Context) {
  Function &F = Context.function();
  if (F.size() == 1 || F.hasOptSize() || !Context.mayAddNeon())
    return PreservedAnalyses::all();
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder()) {
    if (!L->isInnermost() || hasUnrollTransformation(L) != TM_Unspecified ||
        hasVectorizeTransformation(L) != TM_Unspecified)
      continue;
    const unsigned Trips = tripsOf(*L, Context);
    if (Trips < static_cast<unsigned>(Context[MinTrips]) || Trips > MaxTrips)
      continue;
    if (!isTransparent(*L) || usesVectors(*L) || !walksArrays(*L, Context)) {
      Context.declined(*L, "NoVectors", "it is unlikely to be vectorised");
      continue;
    }
    Context.applied(*L, "Kept",
                    "stays a loop until the vectoriser has seen it");
    const auto Tag = [&](StringRef Name) {
      return MDNode::get(F.getContext(), MDString::get(F.getContext(), Name));
    };
    retag(*L, {}, {Tag(KeptMark), Tag(NoUnrolling)});
  }
  return PreservedAnalyses::all();
}

PreservedAnalyses release(PassContext &Context) {
  bool Released = false;
  for (Loop *L : Context.get<LoopAnalysis>().getLoopsInPreorder()) {
    if (!findOptionMDForLoop(L, KeptMark))
      continue;
    if (isRemainder(*L) || usesVectors(*L)) {
      Context.declined(*L, "Replaced",
                       "a faster version has taken over its work");
      retag(*L, {KeptMark}, {});
      continue;
    }
    Context.applied(*L, "Released",
                    "was not vectorised, and may be unrolled after all");
    retag(*L, {KeptMark, NoUnrolling}, {});
    Released = true;
  }
  if (!Released)
    return PreservedAnalyses::all();
  FunctionPassManager CatchUp;
  CatchUp.addPass(createFunctionToLoopPassAdaptor(LoopFullUnrollPass(3)));
  CatchUp.addPass(SROAPass(SROAOptions::ModifyCFG));
  CatchUp.addPass(SimplifyCFGPass());
  CatchUp.addPass(EarlyCSEPass(true));
  CatchUp.addPass(InstCombinePass());
  return CatchUp.run(Context.function(), Context.analyses());
}

const PassInfo
    Keep("cortune-keep-rolled",
         "Keeps short loops from being unrolled before the vectoriser",
         {&MinTrips}, keep);
const PassInfo
    Release("cortune-release",
            "Unrolls the loops that were kept for the vectoriser in vain", {},
            release);

} // namespace
} // namespace cortune
