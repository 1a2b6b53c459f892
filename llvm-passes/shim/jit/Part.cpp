#include "shim/jit/Part.h"

using namespace llvm;

namespace cortune::jit {

Part::Part(const Source &Function, CortuneList Indices) {
  SetVector<BasicBlock *> Blocks;
  for (const uint32_t Index : items(Indices))
    Blocks.insert(Function.Blocks[Index]);
  const auto IsInside = [&](Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    return I && Blocks.contains(I->getParent());
  };
  const auto Need = [&](Value *V) {
    if (!IsInside(V))
      take(V);
  };
  const auto ValuesFromInside = [&](PHINode &Phi) {
    SmallSetVector<Value *, 4> Values;
    for (Use &U : Phi.incoming_values())
      if (Blocks.contains(Phi.getIncomingBlock(U)))
        Values.insert(U);
    return Values;
  };

  Inputs.insert_range(make_pointer_range(Blocks.front()->phis()));
  for (BasicBlock *Block : Blocks) {
    for (Instruction &I : *Block) {
      if (auto *Phi = dyn_cast<PHINode>(&I))
        for_each(ValuesFromInside(*Phi), Need);
      else if (!I.isLifetimeStartOrEnd())
        for_each(I.operand_values(), Need);
    }
    for (BasicBlock *Next : successors(Block))
      if (!Blocks.contains(Next))
        Exits.try_emplace(Next);
  }
  for (auto &[Next, Way] : Exits) {
    for (PHINode &Phi : Next->phis()) {
      const auto Values = ValuesFromInside(Phi);
      if (Values.size() == 1 && !IsInside(Values.front())) {
        Way.Passed.emplace_back(&Phi, Values.front());
      } else {
        Way.Outputs.push_back(&Phi);
        for_each(Values, Need);
      }
    }
  }
}

void Part::take(Value *V) {
  SmallVector<Instruction *, 2> Offsets;
  while (auto *Offset = dyn_cast<GetElementPtrInst>(V)) {
    if (!Offset->hasAllConstantIndices() || Derived.contains(Offset))
      break;
    Offsets.push_back(Offset);
    V = Offset->getPointerOperand();
  }
  const auto *Base = dyn_cast<Instruction>(V);
  if (isa<Argument>(V) || (Base && !Derived.contains(Base)))
    Inputs.insert(V);
  Derived.insert_range(reverse(Offsets));
}

Value *Cursor::next(Type *Type) {
  const DataLayout &Layout = Builder.GetInsertBlock()->getDataLayout();
  const uint64_t Offset = Used;
  Used = alignTo(Used + Layout.getTypeAllocSize(Type), Alignment);
  return Offset == 0 ? Buffer
                     : Builder.CreateConstInBoundsGEP1_32(Builder.getInt8Ty(),
                                                          Buffer, Offset);
}

} // namespace cortune::jit
