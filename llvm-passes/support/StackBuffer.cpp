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

void StackBuffer::keepFrame(Function &F) {
  // Link-time optimisation would move a slot into a caller's frame.
  if (keepsInFrame(F))
    F.addFnAttr(Attribute::NoInline);
  else
    keepCalleesOut(F);
}

Value *StackBuffer::take(IRBuilder<> &Builder, unsigned Bytes) {
  Function &F = *Builder.GetInsertBlock()->getParent();
  keepFrame(F);
  return keepsInFrame(F)
             ? enter(Builder,
                     *sharedSlot(F, ArrayType::get(Builder.getInt8Ty(), Bytes)))
             : takeOwn(Builder, Bytes, /*InFrame=*/false);
}

Value *StackBuffer::takeOwn(IRBuilder<> &Builder, unsigned Bytes,
                            bool InFrame) {
  assert(Bytes <= MaxBytes);
  Function &F = *Builder.GetInsertBlock()->getParent();
  ArrayType *Space = ArrayType::get(Builder.getInt8Ty(), Bytes);
  if (InFrame || keepsInFrame(F))
    return enter(Builder, *IRBuilder<>(&F.getEntryBlock().front())
                               .CreateAlloca(Space, nullptr, "buffer"));
  FormerStack = Builder.CreateStackSave();
  AllocaInst *Borrowed = Builder.CreateAlloca(Space, nullptr, "buffer");
  Borrowed->setAlignment(Alignment);
  return Borrowed;
}

/// Slots that are never in use together take the same bytes.
Value *StackBuffer::enter(IRBuilder<> &Builder, AllocaInst &Place) {
  Slot = &Place;
  Slot->setAlignment(Alignment);
  Builder.CreateLifetimeStart(Slot);
  return Slot;
}

void StackBuffer::giveBack(IRBuilder<> &Builder) const {
  if (Slot)
    Builder.CreateLifetimeEnd(Slot);
  if (FormerStack)
    Builder.CreateStackRestore(FormerStack);
}

} // namespace cortune
