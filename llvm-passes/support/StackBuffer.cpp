#include "support/StackBuffer.h"

#include "llvm/IR/InlineAsm.h"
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

bool keepsInFrame(const Function &F) {
  return !F.hasFnAttribute(Attribute::AlwaysInline) &&
         none_of(instructions(F), isCall);
}

/// True if \p Text names a register that a frame or base pointer may take.
bool namesPointer(StringRef Text, StringRef Before) {
  return any_of(std::array{"r6", "r7", "r11"}, [&](const char *Name) {
    return Text.contains((Before + Name).str());
  });
}

bool needsPointers(const Instruction &I) {
  constexpr unsigned SpareRegisters = 8;
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || !Call->isInlineAsm())
    return false;
  const StringRef Constraints =
      cast<InlineAsm>(Call->getCalledOperand())->getConstraintString();
  SmallVector<Type *> Operands(Call->getFunctionType()->subtypes());
  append_range(Operands, Call->getType()->subtypes());
  const auto TakesPair = [](const Type *T) { return T->isIntegerTy(64); };
  return namesPointer(Constraints, "{") ||
         Constraints.count(',') + count_if(Operands, TakesPair) >
             SpareRegisters;
}

/// At link time, a callee could bring in assembly that needs the frame pointer.
void keepCalleesOut(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (!isCall(I) || isa<IntrinsicInst>(I))
      continue;
    cast<CallBase>(I).removeFnAttr(Attribute::AlwaysInline);
    cast<CallBase>(I).setIsNoInline();
  }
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

bool StackBuffer::canTake(const Function &F, uint64_t Bytes) {
  if (Bytes == 0 || Bytes > MaxBytes)
    return Bytes == 0;
  return keepsInFrame(F) ||
         (none_of(instructions(F), needsPointers) &&
          !namesPointer(F.getFnAttribute("target-features").getValueAsString(),
                        "+reserve-"));
}

Value *StackBuffer::take(IRBuilder<> &Builder, unsigned Bytes) {
  assert(Bytes <= MaxBytes);
  Function &F = *Builder.GetInsertBlock()->getParent();
  ArrayType *Space = ArrayType::get(Builder.getInt8Ty(), Bytes);
  if (!keepsInFrame(F)) {
    keepCalleesOut(F);
    FormerStack = Builder.CreateStackSave();
  }
  AllocaInst *Slot = FormerStack
                         ? Builder.CreateAlloca(Space, nullptr, "buffer")
                         : sharedSlot(F, Space);
  Slot->setAlignment(Alignment);
  return Slot;
}

Value *StackBuffer::takeOwn(IRBuilder<> &Builder, unsigned Bytes,
                            bool InFrame) {
  Function &F = *Builder.GetInsertBlock()->getParent();
  if (!InFrame && !keepsInFrame(F))
    return take(Builder, Bytes);
  if (!InFrame)
    F.addFnAttr(Attribute::NoInline);
  OwnSlot = IRBuilder<>(&F.getEntryBlock().front())
                .CreateAlloca(ArrayType::get(Builder.getInt8Ty(), Bytes),
                              nullptr, "buffer");
  OwnSlot->setAlignment(Alignment);
  Builder.CreateLifetimeStart(OwnSlot);
  return OwnSlot;
}

void StackBuffer::giveBack(IRBuilder<> &Builder) const {
  if (OwnSlot)
    Builder.CreateLifetimeEnd(OwnSlot);
  if (FormerStack)
    Builder.CreateStackRestore(FormerStack);
}

} // namespace cortune
