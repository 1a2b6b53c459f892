#include "shim/jit/Importer.h"

#include "shim/Process.h"
#include "shim/jit/Prepare.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace cortune::jit {
namespace {

/// A longer table of pointers takes more time to copy than it is likely to
/// save.
constexpr unsigned MostShownOperands = 256;

/// The others concern linking, debugging or the module as a whole.
bool shapesCode(StringRef Flag) {
  return Flag == "wchar_size" || Flag == "min_enum_size" ||
         Flag == "override-stack-alignment" ||
         Flag.starts_with("stack-protector-guard");
}

GlobalValue::LinkageTypes linkageOfDeclaration(const GlobalValue &Old) {
  return Old.hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage
                                      : GlobalValue::ExternalLinkage;
}

} // namespace

Importer::Importer(CortuneProgram &Program)
    : Program(Program), New(std::make_unique<Module>("", Program.Context)),
      Mapper(Map, RF_NoModuleLevelChanges, nullptr, this) {
  const Module &Old = *Program.Module;
  New->setSourceFileName(Old.getSourceFileName());
  New->setTargetTriple(Old.getTargetTriple());
  New->setDataLayout(Old.getDataLayout());
  SmallVector<Module::ModuleFlagEntry> Flags;
  Old.getModuleFlagsMetadata(Flags);
  for (const auto &[Behaviour, Name, Value] : Flags)
    if (shapesCode(Name->getString()))
      New->addModuleFlag(Behaviour, Name->getString(), Value);
}

Value *Importer::import(Value *Old) {
  return isa<ConstantData>(Old) ? Old : Mapper.mapValue(*Old);
}

Value *Importer::materialize(Value *Old) {
  if (const auto *F = dyn_cast<Function>(Old))
    return declare(*F);
  if (auto *Variable = dyn_cast<GlobalVariable>(Old))
    return declare(*Variable);
  if (auto *Alias = dyn_cast<GlobalAlias>(Old))
    return MapValue(Alias->getAliasee(), Map, RF_NoModuleLevelChanges, nullptr,
                    this);
  if (const auto *Label = dyn_cast<BlockAddress>(Old))
    return numberOf(*Label);
  if (isa<GlobalIFunc>(Old))
    reportFatalUsageError(Old->getName() +
                          " is an ifunc, which cannot be run from bitcode");
  return nullptr;
}

Function *Importer::declare(const Function &Old) {
  Function *F = Function::Create(Old.getFunctionType(),
                                 linkageOfDeclaration(Old), "", *New);
  if (Old.isDeclaration()) {
    F->setName(Old.getName());
  } else {
    F->setName(StubPrefix + Twine(Program.Indices.at(&Old)));
    F->setDSOLocal(true);
  }
  F->setCallingConv(Old.getCallingConv());
  F->setAttributes(Old.getAttributes());
  return F;
}

GlobalVariable *Importer::declare(GlobalVariable &Old) {
  auto *Variable = new GlobalVariable(
      *New, Old.getValueType(), Old.isConstant(), linkageOfDeclaration(Old),
      nullptr, Old.getName(), nullptr, Old.getThreadLocalMode());
  if (Old.isDeclarationForLinker()) {
    Variable->setAlignment(Old.getAlign());
    return Variable;
  }
  Variable->setDSOLocal(true);
  Variable->setAlignment(New->getDataLayout().getPreferredAlign(&Old));
  if (Old.isConstant())
    Constants.push_back(&Old);
  return Variable;
}

void Importer::showConstants() {
  for (GlobalVariable *Old : std::exchange(Constants, {})) {
    if (Old->getInitializer()->getNumOperands() > MostShownOperands)
      continue;
    auto *Variable = cast<GlobalVariable>(import(Old));
    Variable->setInitializer(cast<Constant>(import(Old->getInitializer())));
    Variable->setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
}

void Importer::defineData() {
  New->setModuleInlineAsm(Program.Module->getModuleInlineAsm());
  for (GlobalVariable &Old : Program.Module->globals()) {
    if (Old.isDeclarationForLinker() || Old.getSection() == "llvm.metadata")
      continue;
    auto *Variable = cast<GlobalVariable>(import(&Old));
    Variable->setInitializer(cast<Constant>(import(Old.getInitializer())));
    Variable->setSection(Old.getSection());
    if (Old.hasAppendingLinkage())
      Variable->setLinkage(GlobalValue::AppendingLinkage);
  }
}

} // namespace cortune::jit

LLVMModuleRef cortuneBuildData(CortuneProgram *Program, const char *Symbol,
                               CortuneSink Errors) {
  Module *Data = nullptr;
  cortune::recovering(Errors, [&] {
    cortune::jit::Importer Into(*Program);
    Into.defineData();
    Data = Into.finish().release();
    Constant *Mark = ConstantInt::getTrue(Program->Context);
    Data->insertGlobalVariable(new GlobalVariable(
        Mark->getType(), true, GlobalValue::ExternalLinkage, Mark, Symbol));
  });
  return wrap(Data);
}
