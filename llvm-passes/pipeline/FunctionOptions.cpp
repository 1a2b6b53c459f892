#include "pipeline/FunctionOptions.h"

#include "pipeline/Options.h"
#include "pipeline/Record.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;

namespace cortune {
namespace {

class Switchboard {
public:
  explicit Switchboard(const std::map<std::string, std::string> &Common)
      : Common(Common) {}

  /// Takes the options of \p F, or the common ones if it is null.
  void enter(const Function *F) {
    StringRef Wanted =
        F != nullptr ? F->getFnAttribute(OptionsAttribute).getValueAsString()
                     : "";
    if (Wanted == Current)
      return;
    restore();
    Current = Wanted;
    for (StringRef Assignment : split(Wanted, ','))
      change(Assignment.split('=').first, Assignment.split('=').second);
  }

private:
  void change(StringRef Name, StringRef Value) {
    cl::Option *Option = cl::getRegisteredOptions().lookup(Name);
    if (Option == nullptr)
      return;
    // A value from the user's own command line could not be put back.
    if (Option->getNumOccurrences() > 0 && !Common.contains(Name.str()))
      return;
    Changed.push_back(Option);
    setOption(Name, Value);
  }

  void restore() {
    for (cl::Option *Option : Changed) {
      Option->reset();
      if (auto Found = Common.find(Option->ArgStr.str()); Found != Common.end())
        setOption(Found->first, Found->second);
    }
    Changed.clear();
  }

  std::map<std::string, std::string> Common;
  std::string Current;
  SmallVector<cl::Option *> Changed;
};

std::optional<Switchboard> Options;

/// The function whose options a pass over \p Unit gets.
const Function *ownerOf(const Any &Unit) {
  if (const auto *const *F = any_cast<const Function *>(&Unit))
    return *F;
  if (const auto *const *L = any_cast<const Loop *>(&Unit))
    return (*L)->getHeader()->getParent();
  if (const auto *const *Cycle = any_cast<const LazyCallGraph::SCC *>(&Unit))
    for (const LazyCallGraph::Node &Member : **Cycle)
      if (Member.getFunction().hasFnAttribute(OptionsAttribute))
        return &Member.getFunction();
  return nullptr;
}

/// The code generator takes one function through a whole row of passes, so a
/// switch at the start of the row is enough.
struct SwitchOptions : FunctionPass {
  SwitchOptions() : FunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
  }

  bool runOnFunction(Function &F) override {
    if (Options)
      Options->enter(&F);
    return false;
  }

  bool doFinalization(Module & /*M*/) override {
    if (Options)
      Options->enter(nullptr);
    return false;
  }

  static inline char ID = 0;
};

const RegisterPass<SwitchOptions> Registered("cortune-options",
                                             "Sets a function's own options");

/// A pass from the start of the row over IR, and one from the row that selects
/// and refines instructions.
constexpr std::array<StringLiteral, 2> RowStarts = {"atomic-expand",
                                                    "stack-protector"};

void join(TargetMachine & /*Machine*/, PassManagerBase & /*Passes*/,
          TargetPassConfig *Config) {
  if (!Options)
    return;
  for (StringRef Name : RowStarts)
    if (const PassInfo *Start =
            PassRegistry::getPassRegistry()->getPassInfo(Name))
      Config->insertPass(Start->getTypeInfo(), &SwitchOptions::ID);
}

const RegisterTargetPassConfigCallback Callback(join);

} // namespace

void obeyFunctionOptions(const std::map<std::string, std::string> &Common) {
  if (!Options)
    Options.emplace(Common);
}

void registerFunctionOptions(PassInstrumentationCallbacks &Callbacks) {
  Callbacks.registerBeforeNonSkippedPassCallback(
      [](StringRef /*Pass*/, const Any &Unit) {
        if (Options)
          Options->enter(ownerOf(Unit));
      });
  Callbacks.registerAfterPassCallback(
      [](StringRef /*Pass*/, const Any &Unit, const PreservedAnalyses &) {
        if (Options && any_cast<const Module *>(&Unit) != nullptr)
          Options->enter(nullptr);
      });
}

} // namespace cortune
