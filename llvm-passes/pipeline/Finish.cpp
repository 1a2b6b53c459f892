#include "pipeline/Finish.h"

#include "pipeline/Record.h"
#include "target/Core.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral FeaturesAttribute = "target-features";
/// `src/llvm/module.rs` sets it.
constexpr StringLiteral UnusedAttribute = "cortune-unused";

/// Thumb-2 has its frame pointer in r7, which 64 bits in r6 take too, and other
/// ranges and classes.
bool differsBySet(const InlineAsm::ConstraintInfo &Operand) {
  return any_of(Operand.Codes, [](StringRef Code) {
    return Code == "{r6}" || Code == "{r7}" ||
           StringRef("hlIJKLMNO").contains(Code);
  });
}

/// Whether assembly has only lines such as the plugin's passes write, which
/// mean the same in both instruction sets.
bool suitsBothSets(const InlineAsm &Assembly) {
  constexpr std::array<StringLiteral, 7> Starts = {
      "@", "bic $0, $1, $2", "umaal ", "vcvta.", "vcvtr.", "vmrs ", "vmsr "};
  if (any_of(Assembly.ParseConstraints(), differsBySet))
    return false;
  return all_of(split(Assembly.getAsmString(), "\n\t"), [&](StringRef Line) {
    return Line.empty() || (Line.find_first_of(";\n") == StringRef::npos &&
                            any_of(Starts, [&](StringRef Start) {
                              return Line.starts_with(Start);
                            }));
  });
}

} // namespace

bool dependsOnInstructionSet(const Function &F) {
  return F.hasFnAttribute(Attribute::Naked) || F.hasFnAttribute("interrupt") ||
         any_of(instructions(F), [](const Instruction &I) {
           const auto *Call = dyn_cast<CallBase>(&I);
           return Call != nullptr && Call->isInlineAsm() &&
                  !suitsBothSets(*cast<InlineAsm>(Call->getCalledOperand()));
         });
}

void chooseInstructionSet(Function &F, StringRef Name) {
  SmallVector<StringRef> Features;
  F.getFnAttribute(FeaturesAttribute)
      .getValueAsString()
      .split(Features, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  erase_if(Features,
           [](StringRef Feature) { return Feature.ends_with("thumb-mode"); });
  Features.push_back(Name == "thumb" ? "+thumb-mode" : "-thumb-mode");
  F.addFnAttr(FeaturesAttribute, join(Features, ","));
}

PreservedAnalyses
ChooseInstructionSets::run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
  bool Changed = false;
  for (Function &F : M) {
    Attribute Wanted = F.getFnAttribute(InstructionSetAttribute);
    if (!Wanted.isValid() || !isTunedTarget(M.getTargetTriple()) ||
        dependsOnInstructionSet(F))
      continue;
    chooseInstructionSet(F, Wanted.getValueAsString());
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

PreservedAnalyses DropUnusedBodies::run(Module &M,
                                        ModuleAnalysisManager &Analyses) {
  SmallVector<Function *> Unused;
  for (Function &F : M)
    if (!F.isDeclaration() && F.hasFnAttribute(UnusedAttribute))
      Unused.push_back(&F);
  if (Unused.empty())
    return PreservedAnalyses::all();

  Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M)
      .getManager()
      .clear();
  for (Function *F : Unused) {
    F->dropAllReferences();
    IRBuilder<> Builder(BasicBlock::Create(M.getContext(), "", F));
    Builder.CreateIntrinsic(Intrinsic::trap, {});
    Builder.CreateUnreachable();
  }
  for (Function *F : Unused)
    if (F->hasLocalLinkage() && F->use_empty() && !F->hasComdat())
      F->eraseFromParent();
  return PreservedAnalyses::none();
}

} // namespace cortune
