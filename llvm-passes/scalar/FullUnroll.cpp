// cortune-full-unroll: writes out all iterations of a loop, if much of its work
// then becomes constant.
//
//   for (n = 0; n < 16; n++)                out[0] = quantise(in[0]);
//     out[n] = quantise(in[zigzag[n]]);     out[1] = quantise(in[1]);
//                                           out[2] = quantise(in[4]); ...
//
// Counters, tests on them, look-ups in constant tables and indices vanish, and
// a small local array moves into registers. LLVM looks for that in the first
// ten iterations only, and stops at a fixed size. Here the size may grow with
// the share that vanishes.

#include "analysis/Loops.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr Parameter MinSaving{
    "min-saving", 25, 1, 100,
    "Percent of a loop's instructions that must vanish"};
constexpr Parameter MaxSize{
    "max-size", 1200, 0, 10000,
    "Instructions that a loop may become if half of them vanish"};
constexpr Parameter MaxBranches{"max-branches", 32, 0, 10000,
                                "Branches on data that a loop may become"};

/// A larger array would only be spilled.
constexpr uint64_t MostLocalBytes = 128;
/// In multiples of max-size.
constexpr int MostPerFunction = 3;

/// What is left of an iteration once its number is known.
class Residue {
public:
  Residue(Loop &L, const PassContext &Context)
      : L(L), Evolution(Context.get<ScalarEvolutionAnalysis>()) {
    LoopBlocksRPO Order(&L);
    Order.perform(&Context.get<LoopAnalysis>());
    for (BasicBlock *Block : Order)
      for (Instruction &I : *Block)
        count(I, Context);
  }

  double saving() const { return Vanishing / (Vanishing + Staying); }

  double Vanishing = 0;
  double Staying = 0;
  unsigned Branches = 0;

private:
  bool isKnown(const Value *V) const {
    return isa<Constant>(V) || Known.contains(V);
  }

  /// True for a counter, or for an invariant plus a known offset.
  bool isOffset(Instruction &I) const {
    if (isa<GetElementPtrInst>(I))
      return all_of(I.operand_values(), [&](const Value *V) {
        return isKnown(V) || Offsets.contains(V) || L.isLoopInvariant(V);
      });
    const SCEVAddRecExpr *Counter = counterOf(I);
    return Counter && I.getType()->isPointerTy();
  }

  const SCEVAddRecExpr *counterOf(Instruction &I) const {
    const auto *Counter = Evolution.isSCEVable(I.getType())
                              ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&I))
                              : nullptr;
    return Counter && Counter->getLoop() == &L &&
                   isa<SCEVConstant>(Counter->getStepRecurrence(Evolution))
               ? Counter
               : nullptr;
  }

  bool becomesConstant(Instruction &I) const {
    if (const SCEVAddRecExpr *Counter = counterOf(I);
        Counter && isa<SCEVConstant>(Counter->getStart()))
      return true;
    const auto *Call = dyn_cast<CallBase>(&I);
    if (isa<PHINode>(I) || I.mayHaveSideEffects() ||
        (Call && (!Call->getCalledFunction() ||
                  !canConstantFoldCallTo(Call, Call->getCalledFunction()))) ||
        !all_of(I.operand_values(), [&](const Value *V) {
          return isKnown(V) || isa<BasicBlock>(V);
        }))
      return false;
    if (!isa<LoadInst>(I))
      return true;
    const auto *Table =
        dyn_cast<GlobalVariable>(getUnderlyingObject(I.getOperand(0)));
    return Table && Table->isConstant() && Table->hasDefinitiveInitializer();
  }

  bool movesIntoRegister(Instruction &I) const {
    const Value *Address = getLoadStorePointerOperand(&I);
    const auto *Local = Address && Offsets.contains(Address)
                            ? dyn_cast<AllocaInst>(getUnderlyingObject(Address))
                            : nullptr;
    const auto Bytes =
        Local ? Local->getAllocationSize(I.getDataLayout()) : std::nullopt;
    return Bytes && *Bytes <= MostLocalBytes && isa<LoadInst>(I);
  }

  void count(Instruction &I, const PassContext &Context) {
    const bool IsFree = isa<PHINode, CastInst, GetElementPtrInst>(I) ||
                        I.isDroppable() ||
                        (I.isTerminator() && I.getNumSuccessors() == 1);
    const double Size = IsFree ? 0 : 1;
    if (becomesConstant(I)) {
      Known.insert(&I);
      Vanishing += Size;
    } else if (isOffset(I)) {
      Offsets.insert(&I);
    } else if (movesIntoRegister(I) || &I == L.getLatchCmpInst() ||
               (I.isTerminator() && L.isLoopLatch(I.getParent()) &&
                L.getExitingBlock())) {
      Vanishing += Size;
    } else {
      Staying += isCall(I, Context) ? CallSize : Size;
      Branches += I.isTerminator() && !IsFree ? 1 : 0;
    }
  }

  const Loop &L;
  ScalarEvolution &Evolution;
  SmallPtrSet<const Value *, 16> Known;
  SmallPtrSet<const Value *, 16> Offsets;
};

/// \p Room is what the function may still grow by.
bool unrollFully(Loop &L, double &Room, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  const BasicBlock *Latch = L.getLoopLatch();
  if (!Latch || isRemainder(L) || usesVectors(L) || isMinor(L) || !mayGrow(L) ||
      hasUnrollTransformation(&L) != TM_Unspecified ||
      hasVectorizeTransformation(&L) != TM_Unspecified)
    return false;
  SmallVector<BasicBlock *> Exiting;
  L.getExitingBlocks(Exiting);
  unsigned Trips = 0;
  for (const BasicBlock *Block : Exiting)
    Trips = std::max(Trips, Evolution.getSmallConstantTripCount(&L, Block));
  if (Trips < 2 || Trips > unsigned(Context[MaxSize]))
    return false;

  const Residue Left(L, Context);
  // What vanishes takes time to compile too.
  constexpr double ShareOfVanishing = 0.25;
  const double Size =
      std::max({Left.Staying, ShareOfVanishing * Left.Vanishing, 1.0}) * Trips;
  // Each branch that is taken needs an entry of the predictor.
  if (100 * Left.saving() < Context[MinSaving] ||
      Left.Branches * Trips > unsigned(Context[MaxBranches]) ||
      Size > std::min(Room, Context[MaxSize] * 2 * Left.saving())) {
    Context.declined(L, Reason::CodeSize,
                     "too little would vanish if it were written out");
    return false;
  }
  if (!canonicalize(L, Context))
    return true;
  Context.applied(L, "Unrolled",
                  "its " + Twine(Trips) + " iterations are written out");
  Room -= Size;
  unroll(L, Trips, Context);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  double Room = MostPerFunction * Context[MaxSize];
  if (changeInnermostLoops(Context, [&](Loop &L) {
        return unrollFully(L, Room, Context);
      }).areAllPreserved())
    return PreservedAnalyses::all();
  Context.analyses().invalidate(Context.function(), PreservedAnalyses::none());
  FunctionPassManager Cleanup;
  Cleanup.addPass(EarlyCSEPass());
  Cleanup.addPass(SimplifyCFGPass());
  Cleanup.addPass(SROAPass(SROAOptions::PreserveCFG));
  Cleanup.addPass(InstCombinePass());
  Cleanup.run(Context.function(), Context.analyses());
  return PreservedAnalyses::none();
}

const PassInfo
    Info("cortune-full-unroll",
         "Writes out the loops whose counters and indices then vanish",
         {&MinSaving, &MaxSize, &MaxBranches}, run);

} // namespace
} // namespace cortune
