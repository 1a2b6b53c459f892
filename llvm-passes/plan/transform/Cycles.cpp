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

#include "plan/transform/Cycles.h"

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cortune::plan {
namespace {

constexpr Parameter MaxSize{"max-size", 320, 0, 2000,
                            "Instructions in the largest unrolled loop"};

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
unsigned returnOf(PHINode &Phi, const Loop &L, const DominatorTree &Tree) {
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

/// Gives each `counter % constant` a phi of its own that goes round. It will
/// stand still once the loop is unrolled by \p Period.
SmallVector<WeakVH> countCycles(Loop &L, unsigned Period,
                                ScalarEvolution &Evolution) {
  SmallVector<WeakVH> Phis;
  for (BasicBlock *Block : L.blocks()) {
    for (Instruction &I : make_early_inc_range(*Block)) {
      const unsigned Length = cycleOf(I, L, Evolution);
      if (Length < 2 || Period % Length != 0)
        continue;
      IRBuilder<> Builder(L.getLoopPreheader()->getTerminator());
      Constant *Size = ConstantInt::get(I.getType(), Length);
      Value *First = Builder.CreateURem(
          SCEVExpander(Evolution, "cycle")
              .expandCodeFor(
                  cast<SCEVAddRecExpr>(Evolution.getSCEV(I.getOperand(0)))
                      ->getStart(),
                  nullptr, Builder.GetInsertPoint()),
          Size);
      PHINode *Phi =
          PHINode::Create(I.getType(), 2, "cycle", L.getHeader()->begin());
      Phis.emplace_back(Phi);
      Builder.SetInsertPoint(L.getLoopLatch()->getTerminator());
      Value *Next = Builder.CreateAdd(Phi, ConstantInt::get(I.getType(), 1));
      Phi->addIncoming(First, L.getLoopPreheader());
      Phi->addIncoming(Builder.CreateSelect(Builder.CreateICmpEQ(Next, Size),
                                            Constant::getNullValue(I.getType()),
                                            Next),
                       L.getLoopLatch());
      Evolution.forgetValue(&I);
      I.replaceAllUsesWith(Phi);
      I.eraseFromParent();
    }
  }
  return Phis;
}

/// True for `i % 8` in `if (i % 8 == 0)`, if `i` starts as a constant.
bool decidesBranch(Instruction &Cycle, ScalarEvolution &Evolution) {
  const auto Branches = [](const User *Test) {
    return isa<ICmpInst>(Test) && isa<Constant>(Test->getOperand(1)) &&
           any_of(Test->users(), IsaPred<BranchInst>);
  };
  return any_of(Cycle.users(), Branches) &&
         isa<SCEVConstant>(
             cast<SCEVAddRecExpr>(Evolution.getSCEV(Cycle.getOperand(0)))
                 ->getStart());
}

unsigned periodOfState(Loop &L, const PassContext &Context) {
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  unsigned Period = 1;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (auto *Phi = dyn_cast<PHINode>(&I); Phi && Block == L.getHeader())
        Period = std::lcm(
            Period,
            std::max(returnOf(*Phi, L, Context.get<DominatorTreeAnalysis>()),
                     1U));
      else if (const unsigned Length = cycleOf(I, L, Evolution);
               Length != 0 && decidesBranch(I, Evolution))
        Period = std::lcm(Period, Length);
  return Period;
}

bool unrollIfCyclic(Loop &L, const PassContext &Context) {
  constexpr unsigned ShortHeader = 8;
  size_t Instructions = 0;
  for (const BasicBlock *Block : L.blocks())
    Instructions += Block->size();
  if (Instructions > size_t(Context[MaxSize]))
    return false;
  const unsigned Period = periodOfState(L, Context);
  if (Period < 2 || Period > MaxCycle || !mayGrow(L) ||
      hasUnrollTransformation(&L) != TM_Unspecified ||
      hasVectorizeTransformation(&L) != TM_Unspecified ||
      !L.getExitingBlock() || !isTransparent(L) || hasCalls(L, Context) ||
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
  if (L.getExitingBlock() != L.getLoopLatch() || !repeatsOf(L, Context) ||
      periodOfState(L, Context) != Period)
    return true;
  Context.applied(L, "Unrolled",
                  "unrolled " + Twine(Period) +
                      " times, the period of its state");
  unrollByPeriod(L, Period, Context);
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

unsigned cycleOf(Instruction &I, const Loop &L, ScalarEvolution &Evolution) {
  if (!I.getType()->isIntegerTy())
    return 0;
  Value *Index = nullptr;
  const APInt *Constant = nullptr;
  const bool IsMasked =
      match(&I, m_And(m_Value(Index), m_LowBitMask(Constant)));
  if (!IsMasked && !match(&I, m_IRem(m_Value(Index), m_APInt(Constant))))
    return 0;
  const auto *Count = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Index));
  const uint64_t Length = Constant->getLimitedValue(MaxCycle + 1) + IsMasked;
  return Count && Count->getLoop() == &L && Length <= MaxCycle &&
                 SCEVExpander(Evolution, "cycle")
                     .isSafeToExpand(Count->getStart()) &&
                 Count->getStepRecurrence(Evolution)->isOne() &&

                 (IsMasked ||
                  (I.getOpcode() == Instruction::URem
                       ? Count->hasNoUnsignedWrap()
                       : Count->hasNoSignedWrap() &&
                             Evolution.isKnownNonNegative(Count->getStart()) &&
                             Constant->isStrictlyPositive()))
             ? Length
             : 0;
}

void unrollByPeriod(Loop &L, unsigned Period, const PassContext &Context) {
  auto &Loops = Context.get<LoopAnalysis>();
  auto &Evolution = Context.get<ScalarEvolutionAnalysis>();
  SmallVector<WeakVH> Cycles;
  for (PHINode &Phi : L.getHeader()->phis())
    if (const unsigned Length =
            returnOf(Phi, L, Context.get<DominatorTreeAnalysis>());
        Length != 0 && Period % Length == 0)
      Cycles.emplace_back(&Phi);
  append_range(Cycles, countCycles(L, Period, Evolution));
  // A remainder loop can only be made in LCSSA form.
  formLCSSARecursively(*L.getOutermostLoop(),
                       Context.get<DominatorTreeAnalysis>(), &Loops,
                       &Evolution);
  UnrollLoopOptions Options{};
  Options.Count = Period;
  Options.Runtime = true;
  Options.AllowExpensiveTripCount = true;
  const LoopUnrollResult Result = UnrollLoop(
      &L, Options, &Loops, &Evolution, &Context.get<DominatorTreeAnalysis>(),
      &Context.get<AssumptionAnalysis>(), &Context.get<TargetIRAnalysis>(),
      nullptr,
      /*PreserveLCSSA=*/true);
  if (Result != LoopUnrollResult::PartiallyUnrolled)
    return;
  for (Value *Each : Cycles)
    if (auto *Phi = dyn_cast_or_null<PHINode>(Each))
      Phi->replaceAllUsesWith(
          Phi->getIncomingValueForBlock(L.getLoopPreheader()));
  // What those decide is now the same in each iteration.
  bool IsHoisted = false;
  for (const Access &Made : accessesOf(L, Loops))
    L.makeLoopInvariant(Made.pointer(), IsHoisted, nullptr, nullptr,
                        &Evolution);
  Evolution.forgetLoop(&L);
}

} // namespace cortune::plan
