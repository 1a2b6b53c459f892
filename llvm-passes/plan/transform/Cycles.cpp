// cortune-cycles: unrolls a loop by the period of a state that goes round.
//
//   for (x = 0; x < n; x++) {            for (x = 0; x + 8 <= n; x += 8)
//     if (in[x]) byte |= bit;              *out++ = (in[x] ? 128 : 0) | ...;
//     if (!(bit >>= 1))
//       *out++ = byte, byte = 0, bit = 128;
//   }
//
// The state and the tests on it vanish, and every access then moves in equal
// steps. It runs early, as LLVM's jump threading makes two loops of such a one.

#include "analysis/Loops.h"
#include "plan/transform/Subsampling.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <numeric>

using namespace llvm;

namespace cortune::plan {
namespace {

constexpr Parameter MaxSize{"max-size", 320, 0, 2000,
                            "Instructions in the largest unrolled loop"};

constexpr unsigned MaxCycle = 8;

/// An iteration that a phi begins as a constant.
class Iteration {
public:
  Iteration(PHINode &Phi, Constant *Now, const DominatorTree &Tree)
      : Header(Phi.getParent()), Tree(Tree), Known{{&Phi, Now}} {}

  /// Null if more than that phi decides.
  Constant *valueOf(Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || !Tree.dominates(Header, I->getParent()))
      return dyn_cast<ConstantInt>(V);
    if (const auto [Entry, IsNew] = Known.try_emplace(I); !IsNew)
      return Entry->second;
    Constant *Result = isa<PHINode>(I) ? merged(*cast<PHINode>(I)) : folded(*I);
    return Known[I] = Result;
  }

private:
  Constant *merged(PHINode &Merge);
  Constant *folded(Instruction &I);

  const BasicBlock *Header;
  const DominatorTree &Tree;
  DenseMap<const Instruction *, Constant *> Known;
};

Constant *Iteration::merged(PHINode &Merge) {
  if (Merge.getParent() == Header)
    return nullptr;
  BasicBlock *Fork = Tree[Merge.getParent()]->getIDom()->getBlock();
  auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
  Constant *Holds = Branch && Branch->isConditional()
                        ? valueOf(Branch->getCondition())
                        : nullptr;
  if (!Holds)
    return nullptr;
  const BasicBlockEdge Untaken(
      Fork, Branch->getSuccessor(Holds->isNullValue() ? 0 : 1));
  SmallSetVector<Constant *, 2> Possible;
  for (const Use &Way : Merge.incoming_values())
    if (!Tree.dominates(Untaken, Way))
      Possible.insert(valueOf(Way));
  return Possible.size() == 1 ? Possible.front() : nullptr;
}

Constant *Iteration::folded(Instruction &I) {
  if (!isa<BinaryOperator, CastInst, ICmpInst, SelectInst>(I))
    return nullptr;
  SmallVector<Constant *, 3> Operands;
  for (Value *Operand : I.operand_values())
    if (!Operands.emplace_back(valueOf(Operand)))
      return nullptr;
  return dyn_cast_or_null<ConstantInt>(
      ConstantFoldInstOperands(&I, Operands, I.getDataLayout()));
}

/// After how many iterations \p Phi is the constant again that it started as,
/// like the mask in `if (!(bit >>= 1)) bit = 0x80`; 0 if that is not known.
unsigned cycleOf(PHINode &Phi, const Loop &L, const DominatorTree &Tree) {
  if (!L.getLoopLatch() || !L.getLoopPredecessor())
    return 0;
  Constant *First = dyn_cast<ConstantInt>(
      Phi.getIncomingValueForBlock(L.getLoopPredecessor()));
  Constant *Now = First;
  for (unsigned Length = 1; Now && Length <= MaxCycle; ++Length) {
    Now = Iteration(Phi, Now, Tree)
              .valueOf(Phi.getIncomingValueForBlock(L.getLoopLatch()));
    if (Now == First)
      return Length;
  }
  return 0;
}

SmallVector<WeakVH> cyclesIn(Loop &L, unsigned &Period,
                             const PassContext &Context) {
  SmallVector<WeakVH> Cycles;
  Period = 1;
  for (PHINode &Phi : L.getHeader()->phis())
    if (const unsigned Length =
            cycleOf(Phi, L, Context.get<DominatorTreeAnalysis>())) {
      Cycles.emplace_back(&Phi);
      Period = std::lcm(Period, Length);
    }
  return Cycles;
}

bool unrollIfCyclic(Loop &L, const PassContext &Context) {
  constexpr unsigned ShortHeader = 8;
  size_t Instructions = 0;
  for (const BasicBlock *Block : L.blocks())
    Instructions += Block->size();
  if (Instructions > size_t(Context[MaxSize]))
    return false;
  unsigned Period = 1;
  cyclesIn(L, Period, Context);
  if (Period < 2 || Period > MaxCycle || !mayGrow(L) ||
      hasUnrollTransformation(&L) != TM_Unspecified ||
      (hasVectorizeTransformation(&L) & TM_Disable) || !L.getExitingBlock() ||
      !isTransparent(L) || hasCalls(L, Context) ||
      Period * sizeOf(L, Context) > unsigned(Context[MaxSize]))
    return false;
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  if (!canonicalize(L, Context))
    return true;
  LoopRotation(
      &L, &Context.get<LoopAnalysis>(), &Context.get<TargetIRAnalysis>(),
      &Context.get<AssumptionAnalysis>(), &Context.get<DominatorTreeAnalysis>(),
      &Evolution, nullptr, Context.function().getDataLayout(),
      /*RotationOnly=*/false, ShortHeader, /*IsUtilMode=*/false);
  const SmallVector<WeakVH> Cycles = cyclesIn(L, Period, Context);
  if (Period < 2 || Period > MaxCycle ||
      L.getExitingBlock() != L.getLoopLatch() || !repeatsOf(L, Context))
    return true;
  Context.applied(L, "Unrolled",
                  "unrolled " + Twine(Period) +
                      " times, the period of its state");
  unrollByPeriod(L, Period, Cycles, Context);
  return true;
}

PreservedAnalyses run(PassContext &Context) {
  return changeInnermostLoops(
      Context, [&](Loop &L) { return unrollIfCyclic(L, Context); });
}

const PassInfo Info("cortune-cycles",
                    "Unrolls a loop by the period of a state that goes round",
                    {&MaxSize}, run);

} // namespace
} // namespace cortune::plan
