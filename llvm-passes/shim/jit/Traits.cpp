// Sums up attributes for the driver's own code generator, which would be slow
// if it asked for each through the C interface.

#include "shim/jit/Jit.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace {

void add(CortuneTraits &Traits, AttributeSet Attributes) {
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
    add(Traits, Call->getAttributes().getAttributes(Index));
    F = Call->getCalledFunction();
  }
  if (F)
    add(Traits, F->getAttributes().getAttributes(Index));
  return Traits;
}
