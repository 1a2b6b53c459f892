// Where each machine pass joins LLVM's code generator.

#include "target/Core.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace cortune::machine {
namespace {

struct Place {
  StringLiteral After;
  StringLiteral Pass;
};

/// Passes with the same anchor run in this order.
constexpr Place Places[] = {
    {"codegenprepare", "cortune-features"},
    {"finalize-isel", "cortune-fences"},
    {"finalize-isel", "cortune-addresses"},
    {"early-tailduplication", "cortune-duplicates"},
    {"peephole-opt", "cortune-sink"},
    {"peephole-opt", "cortune-masks"},
    {"peephole-opt", "cortune-accumulate"},
    {"peephole-opt", "cortune-pairs"},
    {"peephole-opt", "cortune-it-conditions"},
    {"peephole-opt", "cortune-hints"},
    {"peephole-opt", "cortune-halves"},
    {"arm-prera-ldst-opt", "cortune-pressure"},
    {"postra-machine-sink", "cortune-unindex"},
    {"postra-machine-sink", "cortune-modulo"},
    {"postra-machine-sink", "cortune-multiple"},
    {"postra-machine-sink", "cortune-rename"},
    {"postra-machine-sink", "cortune-writeback"},
    {"postrapseudos", "cortune-exact-merges"},
    {"arm-ldst-opt", "cortune-exact-merges-done"},
    {"tailduplication", "cortune-thread-jumps"},
    {"arm-pseudo", "cortune-it-limit"},
    {"if-converter", "cortune-it"},
    {"if-converter", "cortune-hoist"},
    {"if-converter", "cortune-schedule"},
    {"if-converter", "cortune-moves"},
    {"arm-low-overhead-loops", "cortune-guard-check"},
    {"arm-low-overhead-loops", "cortune-exact-calls"},
    {"block-placement", "cortune-return"},
};

AnalysisID passNamed(StringRef Name) {
  const llvm::PassInfo *Found =
      PassRegistry::getPassRegistry()->getPassInfo(Name);
  if (!Found)
    reportFatalInternalError("Cortune needs the pass '" + Name + "'");
  return Found->getTypeInfo();
}

/// Unrolled code may hold hundreds of literals in one block. LLVM then needs
/// more than its 30 rounds to place them, and stops with an error.
void allowForManyLiterals() {
  constexpr unsigned MostRounds = 200;
  auto *Option = static_cast<cl::opt<unsigned> *>(
      cl::getRegisteredOptions().lookup("arm-constant-island-max-iteration"));
  if (Option && Option->getNumOccurrences() == 0 &&
      Option->getValue() != MostRounds)
    Option->setValue(MostRounds);
}

void join(TargetMachine &Machine, PassManagerBase & /*Passes*/,
          TargetPassConfig *Config) {
  if (!isTunedTarget(Machine.getTargetTriple()) ||
      Machine.getOptLevel() == CodeGenOptLevel::None)
    return;
  allowForManyLiterals();
  for (const auto &[After, Pass] : Places)
    Config->insertPass(passNamed(After), passNamed(Pass));
}

const RegisterTargetPassConfigCallback Callback(join);

} // namespace
} // namespace cortune::machine
