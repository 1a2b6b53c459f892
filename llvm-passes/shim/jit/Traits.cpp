// Sums up attributes for the driver's own code generator, which would be slow
// if it asked for each through the C interface.

#include "shim/jit/Jit.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {

constexpr uint64_t StackAlignment = 16;
constexpr uint64_t MostCopyBytes = 1 << 20;

void addCopy(CortuneTraits &Traits, AttributeSet Attributes,
             const Function &Owner) {
  const uint64_t Bytes =
      Owner.getDataLayout().getTypeAllocSize(Attributes.getByValType());
  const MaybeAlign Alignment = Attributes.getAlignment();
  if (!Alignment || *Alignment > StackAlignment || Bytes == 0 ||
      Bytes > MostCopyBytes) {
    Traits.IsUnusual = true;
    return;
  }
  Traits.CopyAlignment = Alignment->value();
  Traits.CopyBytes = Bytes;
}

void add(CortuneTraits &Traits, AttributeSet Attributes,
         const Function &Owner) {
  for (const Attribute Each : Attributes) {
    if (Each.isStringAttribute()) {
      const StringRef Name = Each.getKindAsString();
      Traits.IsUnusual |= Name == "probe-stack" || Name == "split-stack" ||
                          Name == "stackrealign" || Name == "use-soft-float" ||
                          Name == "zero-call-used-regs" ||
                          Name == "no_caller_saved_registers" ||
                          Name.starts_with("instrument-function");
      continue;
    }
    switch (Each.getKindAsEnum()) {
    case Attribute::SExt:
      Traits.IsSigned = true;
      break;
    case Attribute::ZExt:
      Traits.IsUnsigned = true;
      break;
    case Attribute::StructRet:
      Traits.IsResultAddress = true;
      break;
    case Attribute::ReturnsTwice:
      Traits.ReturnsTwice = true;
      break;
    case Attribute::StackProtect:
    case Attribute::StackProtectStrong:
      Traits.GuardsArrays = true;
      break;
    case Attribute::ByVal:
      addCopy(Traits, Attributes, Owner);
      break;
    case Attribute::InAlloca:
    case Attribute::InReg:
    case Attribute::Naked:
    case Attribute::Nest:
    case Attribute::Preallocated:
    case Attribute::SafeStack:
    case Attribute::StackAlignment:
    case Attribute::StackProtectReq:
    case Attribute::StrictFP:
    case Attribute::SwiftAsync:
    case Attribute::SwiftError:
    case Attribute::SwiftSelf:
      Traits.IsUnusual = true;
      break;
    default:
      break;
    }
  }
}

} // namespace

CortuneTraits cortuneTraits(LLVMValueRef CallOrFunction, uint32_t Index) {
  CortuneTraits Traits = {};
  const auto *F = dyn_cast<Function>(unwrap(CallOrFunction));
  if (const auto *Call = dyn_cast<CallInst>(unwrap(CallOrFunction))) {
    add(Traits, Call->getAttributes().getAttributes(Index),
        *Call->getFunction());
    F = Call->getCalledFunction();
  }
  if (F)
    add(Traits, F->getAttributes().getAttributes(Index), *F);
  return Traits;
}

uint64_t cortuneConstantWord(LLVMValueRef Integer, uint32_t Index) {
  constexpr unsigned WordBits = 64;
  const APInt &Value = unwrap<ConstantInt>(Integer)->getValue();
  return Index < Value.getNumWords()
             ? Value.lshr(WordBits * Index).zextOrTrunc(WordBits).getZExtValue()
             : 0;
}
