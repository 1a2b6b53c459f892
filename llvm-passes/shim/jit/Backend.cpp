// Turns the modules of one tier into objects.

#include "shim/Compile.h"
#include "shim/Process.h"
#include "shim/Sink.h"
#include "shim/jit/Importer.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;
using namespace cortune;

struct CortuneBackend {
  OptimizationLevel Level;
  std::unique_ptr<TargetMachine> Machine;
  SmallString<0> Object;
  raw_svector_ostream Stream{Object};
  /// Setting it up takes longer than a small function does, so it is kept.
  std::optional<legacy::PassManager> Generator;
};

namespace {

void work(CortuneBackend &Backend, Module &M, CortuneSink Errors,
          function_ref<void()> Work) {
  // The program owns the streams, so warnings stay unsaid.
  M.getContext().setDiagnosticHandler(
      std::make_unique<ErrorForwarder>(Errors, /*IsQuiet=*/true));
  M.setTargetTriple(Backend.Machine->getTargetTriple());
  M.setDataLayout(Backend.Machine->createDataLayout());
  recovering(Errors, Work);
  M.getContext().setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
}

/// A call through a pointer must itself say how its arguments are passed.
void takeAttributes(CallBase &Call, const Function &Callee) {
  Call.setAttributes(AttributeList::get(
      Call.getContext(),
      {Call.getAttributes(),
       Callee.getAttributes().removeFnAttributes(Call.getContext())}));
  if (Callee.doesNotThrow())
    Call.setDoesNotThrow();
  if (Callee.hasFnAttribute(Attribute::ReturnsTwice))
    Call.addFnAttr(Attribute::ReturnsTwice);
}

bool mayDefineLabels(const Module &M) {
  const auto HasColon = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && Call->isInlineAsm() &&
           cast<InlineAsm>(Call->getCalledOperand())
               ->getAsmString()
               .contains(':');
  };
  return !M.getModuleInlineAsm().empty() || any_of(M, [&](const Function &F) {
    return any_of(instructions(F), HasColon);
  });
}

} // namespace

CortuneBackend *cortuneCreateBackend(const char *TripleName, const char *CPU,
                                     const char *Level) {
  auto *Backend = new CortuneBackend;
  Backend->Level = parseLevel(Level);
  TargetOptions Options;
  Options.UseInitArray = true;
  // The dynamic loader gives no thread-local storage to code it has not loaded.
  Options.EmulatedTLS = true;
  const Triple Processor(TripleName);
  std::string Error;
  const Target *Found = TargetRegistry::lookupTarget(Processor, Error);
  if (Found == nullptr)
    reportFatalUsageError(Error.c_str());
  Backend->Machine.reset(Found->createTargetMachine(
      Processor, CPU, "", Options, Reloc::Static, CodeModel::Small,
      static_cast<CodeGenOptLevel>(Backend->Level.getSpeedupLevel())));
  return Backend;
}

void cortuneOptimiseVersion(CortuneBackend *Backend, LLVMModuleRef Module,
                            const char *Passes, CortuneSink Errors) {
  llvm::Module &M = *unwrap(Module);
  work(*Backend, M, Errors,
       [&] { optimise(M, *Backend->Machine, Backend->Level, Passes); });
}

void cortuneBypassStubs(LLVMModuleRef Module, uint64_t Slots,
                        const bool *IsFinal) {
  llvm::Module &M = *unwrap(Module);
  for (Function &Stub : M) {
    StringRef Name = Stub.getName();
    uint64_t Index = 0;
    if (!Name.consume_front(jit::StubPrefix) || Name.getAsInteger(10, Index))
      continue;
    for (Use &U : make_early_inc_range(Stub.uses())) {
      auto *Call = dyn_cast<CallBase>(U.getUser());
      if (!Call || !Call->isCallee(&U) || !Call->getCalledFunction())
        continue;
      takeAttributes(*Call, Stub);
      if (IsFinal[Index]) {
        auto *Final =
            cast<Function>(M.getOrInsertFunction((".final." + Name).str(),
                                                 Stub.getFunctionType())
                               .getCallee());
        Final->setDSOLocal(true);
        U.set(Final);
        continue;
      }
      IRBuilder<> Builder(Call);
      const DataLayout &Layout = M.getDataLayout();
      Constant *Slot = ConstantInt::get(
          Builder.getIntPtrTy(Layout), Slots + Index * Layout.getPointerSize());
      U.set(Builder.CreateLoad(
          Stub.getType(), ConstantExpr::getIntToPtr(Slot, Stub.getType())));
    }
  }
}

void cortuneGenerateVersion(CortuneBackend *Backend, LLVMModuleRef Module,
                            const char *Symbol, CortuneSink Object,
                            CortuneSink Errors) {
  llvm::Module &M = *unwrap(Module);
  const auto Version = find_if(M, [](const Function &F) {
    return !F.isDeclaration() && F.hasExternalLinkage();
  });
  if (Version != M.end())
    Version->setName(Symbol);
  work(*Backend, M, Errors, [&] {
    if (!Backend->Generator)
      addCodeGenerator(Backend->Generator.emplace(), *Backend->Machine,
                       CodeGenFileType::ObjectFile, Backend->Stream);
    Backend->Object.clear();
    Backend->Generator->run(M);
    // LLVM's assembler would carry labels such as `1:` over to the next module.
    if (mayDefineLabels(M))
      Backend->Generator.reset();
    send(Object, Backend->Object);
  });
}
