#include "plan/transform/pack/Stretches.h"

#include "analysis/Extent.h"
#include "analysis/Loops.h"
#include "plan/transform/pack/Packer.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace cortune::neon_float {
namespace {

constexpr StringLiteral OnceMark = "cortune.once";

bool isScalar(const Value *V) {
  return V->getType()->isIntOrPtrTy() || V->getType()->isFloatingPointTy();
}

bool loadsConstant(const Instruction &I, const PassContext &Context) {
  return isa<LoadInst>(I) && (I.hasMetadata(LLVMContext::MD_invariant_load) ||
                              Context.get<AAManager>().pointsToConstantMemory(
                                  MemoryLocation::get(&I)));
}

/// Instructions that give the same result if they run a second time.
class Stretch {
public:
  /// False if \p I does not belong.
  bool extend(Instruction &I, const PassContext &Context);

  Instruction *First = nullptr;
  /// The last operation for NEON, or the last store after it.
  Instruction *Last = nullptr;
  unsigned Operations = 0;
  unsigned Size = 0;

private:
  bool admits(Instruction &I, const PassContext &Context);

  SmallVector<Access> Accesses;
  /// Only what depends on a load is held within the guard.
  SmallPtrSet<const Value *, 32> Loaded;
  /// What depends only on loads of constants, which may pass the guard's start.
  SmallPtrSet<const Value *, 8> Adrift;
};

bool Stretch::admits(Instruction &I, const PassContext &Context) {
  if (!all_of(I.operand_values(), isScalar))
    return false;
  if (!isa<LoadInst, StoreInst>(I))
    return isScalar(&I) &&
           (isMovable(I) ||
            isa<BinaryOperator, CastInst, CmpInst, SelectInst,
                GetElementPtrInst, MinMaxIntrinsic, FreezeInst>(I));
  const auto Made = Access::of(I);
  const auto Clashes = [&](const Access &Other) {
    return Other.Writes != Made->Writes &&
           mayEverOverlap(Made->Writes ? Other : *Made,
                          Made->Writes ? *Made : Other, Order::Either, Context);
  };
  if (!Made || Made->Via == Access::Unit::Neon || any_of(Accesses, Clashes))
    return false;
  Accesses.push_back(*Made);
  return true;
}

bool Stretch::extend(Instruction &I, const PassContext &Context) {
  const auto ReadsAnyOf = [&](const auto &Values) {
    return any_of(I.operand_values(),
                  [&](const Value *V) { return Values.contains(V); });
  };
  const bool IsConstant = loadsConstant(I, Context);
  const bool IsHeld = ReadsAnyOf(Loaded) || (isa<LoadInst>(I) && !IsConstant);
  const bool IsAdrift = !IsHeld && (IsConstant || ReadsAnyOf(Adrift));
  if ((IsAdrift && isMovable(I)) || !admits(I, Context))
    return false;
  if (!First)
    First = &I;
  Size += isa<GetElementPtrInst>(I) ? 0 : 1;
  if (IsAdrift)
    Adrift.insert(&I);
  if (!IsHeld)
    return true;
  Loaded.insert(&I);
  Operations += isMovable(I) ? 1 : 0;
  if (isMovable(I) || isa<StoreInst>(I))
    Last = &I;
  return true;
}

bool mayCopy(const BasicBlock &Block, const PassContext &Context) {
  const Function &F = Context.function();
  const Loop *L = Context.get<LoopAnalysis>().getLoopFor(&Block);
  if (!L)
    return !F.hasOptSize() && !F.hasFnAttribute(Attribute::Cold);
  return mayGrow(*L) && !isRemainder(*L) &&
         !(L->isInnermost() && usesVectors(*L));
}

BasicBlock *wrap(Instruction &First, Instruction &Last) {
  BasicBlock *Before = First.getParent();
  BasicBlock *Body = Before->splitBasicBlock(&First, "stretch");
  BasicBlock *After = Body->splitBasicBlock(Last.getNextNode());
  IRBuilder<> Builder(&First);
  PHINode *Turn = Builder.CreatePHI(Builder.getInt32Ty(), 2);
  Body->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Body);
  Turn->addIncoming(Builder.getInt32(0), Before);
  Turn->addIncoming(Builder.CreateAdd(Turn, Builder.getInt32(1)), Body);
  Builder.CreateCondBr(Builder.CreateIsNotNull(Turn), Body, After)
      ->setMetadata(OnceMark, MDNode::get(Body->getContext(), {}));
  return Body;
}

} // namespace

SmallVector<BasicBlock *> wrapStretches(const PassContext &Context,
                                        unsigned MinOperations,
                                        unsigned MaxSize) {
  SmallVector<std::pair<Instruction *, Instruction *>> Found;
  for (BasicBlock &Block : Context.function()) {
    if (count_if(Block, isMovable) < MinOperations || !mayCopy(Block, Context))
      continue;
    const size_t Earlier = Found.size();
    Stretch Open;
    for (Instruction &I : Block) {
      if (Open.Size < MaxSize && Open.extend(I, Context))
        continue;
      if (Open.Operations >= MinOperations)
        Found.emplace_back(Open.First, Open.Last);
      // An alloca is static only within the entry block.
      if (isa<AllocaInst>(I))
        Found.truncate(Earlier);
      Open = {};
      Open.extend(I, Context);
    }
  }
  SmallVector<BasicBlock *> Bodies;
  for (const auto &[First, Last] : Found)
    Bodies.push_back(wrap(*First, *Last));
  return Bodies;
}

void unwrapStretches(Function &F) {
  for (BasicBlock &Block : F) {
    auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
    if (!Branch || !Branch->hasMetadata(OnceMark))
      continue;
    Branch->setCondition(ConstantInt::getFalse(F.getContext()));
    ConstantFoldTerminator(&Block);
  }
}

} // namespace cortune::neon_float
