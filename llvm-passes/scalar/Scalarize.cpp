// cortune-note-scalar and cortune-scalarize: undo vectors that do not pay.
//
// LLVM's SLP vectoriser does not know that a lane takes twenty cycles to reach
// a core register of the Cortex-A8, or that the integer side must wait when it
// touches memory next to a NEON store. The first pass notes the functions that
// have no vectors before LLVM's vectorisers. The second weighs the vectors that
// they have afterwards, and takes them apart if they lose. It also keeps LLVM
// from packing the scalar code around our vector loops.

#include "analysis/Loops.h"
#include "analysis/Streams.h"
#include "exact/Alignment.h"
#include "exact/Vetoes.h"
#include "support/PassContext.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral ScalarMark = "cortune.was-scalar";

/// The vector that \p I makes or takes; null if there is none.
FixedVectorType *vectorOf(const Instruction &I) {
  if (auto *Result = dyn_cast<FixedVectorType>(I.getType()))
    return Result;
  for (const Value *Operand : I.operand_values())
    if (auto *Taken = dyn_cast<FixedVectorType>(Operand->getType()))
      return Taken;
  return nullptr;
}

PreservedAnalyses note(PassContext &Context) {
  Function &F = Context.function();
  if (Context.mayAddNeon() && none_of(instructions(F), vectorOf))
    F.addFnAttr(ScalarMark);
  else
    F.removeFnAttr(ScalarMark);
  return PreservedAnalyses::all();
}

/// True if the integer side accesses the 16 bytes around either end of \p
/// Store.
bool hasCoreNeighbour(const Access &Store, ScalarEvolution &Evolution) {
  constexpr int64_t Reach = 16;
  return any_of(*Store.Inst->getParent(), [&](Instruction &I) {
    const auto Other = Access::of(I);
    if (!Other || Other->Via != Access::Unit::Core ||
        (!Other->Writes && I.comesBefore(Store.Inst)))
      return false;
    const auto Distance =
        constantDistance(Evolution.getSCEV(Store.pointer()),
                         Evolution.getSCEV(Other->pointer()), Evolution);
    return Distance && *Distance > -Reach && *Distance < Store.Bytes + Reach;
  });
}

/// True for a shuffle into less than a D register. The code generator moves
/// each of its lanes through a core register.
bool picksNarrowLanes(const Instruction &I) {
  const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I);
  int Start = 0;
  return Shuffle && I.getType()->getPrimitiveSizeInBits() < DoubleBits &&
         Shuffle->changesLength() && !Shuffle->increasesLength() &&
         !Shuffle->isExtractSubvectorMask(Start);
}

/// Cycles that the vectors of \p Block save; negative if they cost.
double savingOf(BasicBlock &Block, const PassContext &Context) {
  const Core &Cpu = Context.core();
  const double ScalarCycles = 1.0 / Cpu.IssueWidth;
  double Saving = 0;
  bool Transfers = false;
  bool Collides = false;
  for (Instruction &I : Block) {
    const FixedVectorType *Vector = vectorOf(I);
    if (!Vector || isa<PHINode, BitCastInst>(I))
      continue;
    const double Lanes = Vector->getNumElements();
    if (const auto Made = Access::of(I)) {
      Saving += Lanes - Cpu.timing("vld1_x2").Issue;
      Collides |=
          Made->Writes &&
          hasCoreNeighbour(*Made, Context.get<ScalarEvolutionAnalysis>());
    } else if (picksNarrowLanes(I)) {
      Saving -= 2 * Lanes + Cpu.timing("to_core").Result;
    } else if (isa<InsertElementInst, ExtractElementInst, ShuffleVectorInst>(
                   I)) {
      Saving -= 1;
    } else if (!isa<CastInst>(I)) {
      const double Each = Vector->isFPOrFPVectorTy()
                              ? Cpu.timing("vfp_add").Issue
                              : ScalarCycles;
      Saving += Lanes * Each - 1;
    }
    Transfers |= I.getType()->isIntOrPtrTy() &&
                 !all_of(I.users(), IsaPred<StoreInst, InsertElementInst>);
  }
  return Saving - (Transfers ? Cpu.timing("to_core").Result : 0) -
         (Collides ? Cpu.Neon.StoreHazard : 0);
}

/// LLVM's scalariser leaves reductions alone.
void spellOutReductions(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<IntrinsicInst>(&I);
    if (!Call ||
        !is_contained(
            {Intrinsic::vector_reduce_add, Intrinsic::vector_reduce_and,
             Intrinsic::vector_reduce_or, Intrinsic::vector_reduce_xor},
            Call->getIntrinsicID()))
      continue;
    IRBuilder<> Builder(Call);
    const auto Opcode = static_cast<Instruction::BinaryOps>(
        getArithmeticReductionInstruction(Call->getIntrinsicID()));
    Value *Vector = Call->getArgOperand(0);
    Value *Total = Builder.CreateExtractElement(Vector, uint64_t(0));
    for (const unsigned Lane : seq(1U, vectorOf(I)->getNumElements()))
      Total = Builder.CreateBinOp(Opcode, Total,
                                  Builder.CreateExtractElement(Vector, Lane));
    Call->replaceAllUsesWith(Total);
    Call->eraseFromParent();
  }
}

/// A Q register is loaded from any address, but its words could merge into an
/// ldm.
void keepWordsApart(Function &F) {
  constexpr unsigned DoubleBytes = 8;
  for (Instruction &I : instructions(F))
    if (const auto Made = Access::of(I);
        Made && isa<LoadInst, StoreInst>(I) && Made->Bytes > DoubleBytes &&
        !getLoadStoreType(&I)->isFPOrFPVectorTy() &&
        getLoadStoreType(&I)->getScalarSizeInBits() < 8 * DoubleBytes &&
        !Made->hasProvedAlignment() && !forbidsMisalignment(F))
      setLoadStoreAlignment(&I, std::min(Made->alignment(), Unmergeable));
}

PreservedAnalyses scalarize(PassContext &Context) {
  Function &F = Context.function();
  const bool WasScalar = F.hasFnAttribute(ScalarMark);
  F.removeFnAttr(ScalarMark);
  const auto First =
      WasScalar ? find_if(instructions(F), vectorOf) : inst_end(F);
  if (First == inst_end(F) || F.hasOptSize())
    return PreservedAnalyses::all();
  double Saving = 0;
  for (BasicBlock &Block : F)
    Saving += savingOf(Block, Context) * Context.get<BlockFrequencyAnalysis>()
                                             .getBlockFreq(&Block)
                                             .getFrequency();
  if (Saving >= 0) {
    Context.declined(*First, Reason::AlreadyBest,
                     "this function's vectors pay");
    return PreservedAnalyses::all();
  }
  Context.applied(*First, "Scalar",
                  "this function's vectors cost more than they save");
  spellOutReductions(F);
  keepWordsApart(F);
  Context.analyses().invalidate(F, PreservedAnalyses::none());
  FunctionPassManager Passes;
  Passes.addPass(ScalarizerPass({.ScalarizeLoadStore = true}));
  Passes.addPass(InstCombinePass());
  Passes.run(F, Context.analyses());
  return PreservedAnalyses::none();
}

/// Beside a vector loop of ours, what LLVM packs could not be told apart and
/// undone. Without a run of stores outside its nest, it would be only the
/// loop's tests and its scalar copy.
bool mayPack(PassContext &Context) {
  constexpr int ShortestRun = 4;
  const Function &F = Context.function();
  if (F.hasFnAttribute(ScalarMark) || none_of(instructions(F), vectorOf))
    return true;
  const LoopInfo &Loops = Context.get<LoopAnalysis>();
  SmallPtrSet<const Loop *, 4> Ours;
  for (const Loop *L : Loops.getLoopsInPreorder())
    if (isRemainder(*L))
      Ours.insert(L->getOutermostLoop());
  const auto HasRun = [&](const BasicBlock &Block) {
    const Loop *L = Loops.getLoopFor(&Block);
    return (!L || !Ours.contains(L->getOutermostLoop())) &&
           count_if(Block, [](const Instruction &I) {
             return isa<StoreInst>(I) && !vectorOf(I);
           }) >= ShortestRun;
  };
  return Ours.empty() || any_of(F, HasRun);
}

const PassInfo
    Note("cortune-note-scalar",
         "Notes the functions that have no vectors before LLVM's vectorisers",
         {}, note);
const PassInfo
    Scalarize("cortune-scalarize",
              "Undoes those of LLVM's vectors that cost more than they save",
              {}, scalarize);
const Veto Packing(Scalarize, "SLPVectorizerPass", mayPack);

} // namespace
} // namespace cortune
