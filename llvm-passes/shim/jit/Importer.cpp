#include "shim/jit/Importer.h"

#include "shim/Process.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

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

/// Gives an ifunc what a static link would: an entry that jumps through a slot.
/// It is assembly since it must leave any call's arguments as they are.
std::string entryOfIFunc(const Triple &Target, StringRef Name, StringRef Slot) {
  const std::string Head = formatv(
      R"(.text; .p2align 2; .globl "{0}"; .type "{0}", %function)", Name);
  if (Target.isX86())
    return formatv(R"({0}; "{1}": jmp *{2}(%rip))", Head, Name, Slot);
  return formatv(R"(.arm; {0}; "{1}": ldr ip, [pc]; ldr pc, [ip]; .word {2})",
                 Head, Name, Slot);
}

void resolveIFuncs(Module &Old, Importer &Into, IRBuilder<> &Builder) {
  constexpr unsigned AtHwcap = 16;
  Module &New = Into.module();
  Type *Word = Builder.getIntPtrTy(Old.getDataLayout());
  PointerType *Pointer = Builder.getPtrTy();
  // ARM's resolvers take the processor's features.
  Value *Features =
      Builder.CreateCall(New.getOrInsertFunction("getauxval", Word, Word),
                         ConstantInt::get(Word, AtHwcap));
  for (auto [Index, Each] : enumerate(Old.ifuncs())) {
    auto *Slot = new GlobalVariable(
        New, Pointer, false, GlobalValue::InternalLinkage,
        ConstantPointerNull::get(Pointer), ".slot." + Twine(Index));
    Builder.CreateStore(
        Builder.CreateCall(FunctionType::get(Pointer, Word, false),
                           Into.import(Each.getResolver()), Features),
        Slot);
    New.appendModuleInlineAsm(
        entryOfIFunc(Old.getTargetTriple(), Each.getName(), Slot->getName()));
  }
}

/// Inline functions and templates are left out: a library's copy is the same.
bool isExported(const GlobalValue &Global) {
  return !Global.isDeclaration() && Global.hasDefaultVisibility() &&
         !Global.isThreadLocal() && !isa<GlobalIFunc>(Global) &&
         (Global.hasExternalLinkage() || Global.hasWeakAnyLinkage() ||
          Global.hasCommonLinkage());
}

Constant *addConstant(Module &M, Constant *Value) {
  return new GlobalVariable(M, Value->getType(), true,
                            GlobalValue::PrivateLinkage, Value, ".own");
}

/// Has the executor bind libraries to the program's definitions. A function
/// goes by its index, which costs the start less than a symbol would.
void exportSymbols(CortuneProgram &Program, Importer &Into,
                   IRBuilder<> &Builder) {
  std::map<StringRef, GlobalObject *> Sorted;
  for (GlobalValue &Global : Program.Module->global_values()) {
    GlobalObject *Object = Global.getAliaseeObject();
    if (Object && isExported(Global) &&
        Global.stripPointerCastsAndAliases() == Object)
      Sorted[GlobalValue::dropLLVMManglingEscape(Global.getName())] = Object;
  }
  Module &New = Into.module();
  IntegerType *Word = Builder.getIntPtrTy(Program.Module->getDataLayout());
  std::string Names;
  SmallVector<Constant *> Words;
  for (auto [Name, Object] : Sorted) {
    Words.push_back(ConstantInt::get(Word, Names.size()));
    Words.push_back(isa<Function>(Object)
                        ? ConstantInt::get(Word, Program.Indices.at(Object))
                        : ConstantExpr::getPtrToInt(
                              cast<Constant>(Into.import(Object)), Word));
    Names.append(Name).push_back('\0');
  }
  PointerType *Pointer = Builder.getPtrTy();
  Builder.CreateCall(
      New.getOrInsertFunction("cortune_export", Builder.getVoidTy(), Pointer,
                              Pointer, Word),
      {addConstant(New, ConstantDataArray::getString(New.getContext(), Names)),
       addConstant(
           New, ConstantArray::get(ArrayType::get(Word, Words.size()), Words)),
       ConstantInt::get(Word, Sorted.size())});
}

/// Does the dynamic linker's work, before any constructor of the program.
void addStartUp(CortuneProgram &Program, Importer &Into) {
  IRBuilder<> Builder(Program.Context);
  Function *StartUp =
      Function::Create(FunctionType::get(Builder.getVoidTy(), false),
                       GlobalValue::InternalLinkage, ".start", Into.module());
  StartUp->setDoesNotThrow();
  Builder.SetInsertPoint(BasicBlock::Create(Program.Context, "", StartUp));
  exportSymbols(Program, Into, Builder);
  if (!Program.Module->ifunc_empty())
    resolveIFuncs(*Program.Module, Into, Builder);
  Builder.CreateRetVoid();
  auto *Entry = cast<GlobalVariable>(addConstant(Into.module(), StartUp));
  Entry->setSection(".preinit_array.0");
}

} // namespace

bool isDefinedInAssembly(const GlobalObject &Global) {
  const StringRef Assembly = Global.getParent()->getModuleInlineAsm();
  return !Assembly.empty() && Global.isDeclaration() &&
         Assembly.contains((Global.getName() + ":").str());
}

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
  if (const auto *Label = dyn_cast<BlockAddress>(Old)) {
    const Function *Owner = Label->getFunction();
    return Labels.try_emplace(Owner, *Owner).first->second.addressOf(*Label);
  }
  if (const auto *Chosen = dyn_cast<GlobalIFunc>(Old))
    return Function::Create(cast<FunctionType>(Chosen->getValueType()),
                            GlobalValue::ExternalLinkage, Chosen->getName(),
                            *New);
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
  for (const GlobalObject &Old : Program.Module->global_objects())
    if (isDefinedInAssembly(Old))
      New->appendModuleInlineAsm((".globl " + Old.getName()).str());
  addStartUp(Program, *this);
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
