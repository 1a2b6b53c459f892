#include "support/StackBuffer.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral SharedMark = "cortune.buffer";

bool isCall(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && !Call->isInlineAsm() &&
         (!isa<IntrinsicInst>(Call) || isa<MemIntrinsic>(Call));
}

AllocaInst *sharedSlot(Function &F, ArrayType *Space) {
  for (Instruction &I : F.getEntryBlock()) {
    if (!I.hasMetadata(SharedMark))
      continue;
    auto &Slot = cast<AllocaInst>(I);
    if (*Slot.getAllocationSize(F.getDataLayout()) < Space->getNumElements())
      Slot.setAllocatedType(Space);
    return &Slot;
  }
  IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
  AllocaInst *Slot = Builder.CreateAlloca(Space, nullptr, "buffer");
  Slot->setMetadata(SharedMark, MDNode::get(F.getContext(), {}));
  // Link-time optimisation would move the slot into a caller's frame.
  F.addFnAttr(Attribute::NoInline);
  return Slot;
}

} // namespace

Value *StackBuffer::take(IRBuilder<> &Builder, unsigned Bytes) {
  assert(Bytes <= MaxBytes);
  Function &F = *Builder.GetInsertBlock()->getParent();
  ArrayType *Space = ArrayType::get(Builder.getInt8Ty(), Bytes);
  if (F.hasFnAttribute(Attribute::AlwaysInline) ||
      any_of(instructions(F), isCall))
    FormerStack = Builder.CreateStackSave();
  AllocaInst *Slot = FormerStack
                         ? Builder.CreateAlloca(Space, nullptr, "buffer")
                         : sharedSlot(F, Space);
  Slot->setAlignment(Alignment);
  return Slot;
}

void StackBuffer::giveBack(IRBuilder<> &Builder) const {
  if (FormerStack)
    Builder.CreateStackRestore(FormerStack);
}

} // namespace cortune
