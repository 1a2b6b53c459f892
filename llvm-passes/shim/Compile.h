// Code generation for the other parts of the shim.
#ifndef CORTUNE_SHIM_COMPILE_H
#define CORTUNE_SHIM_COMPILE_H

#include "shim/Shim.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/OptimizationLevel.h"
#include "llvm/Target/TargetMachine.h"

namespace cortune {

/// Sends errors to the driver. Unless it is quiet, it leaves warnings and
/// remarks to LLVM's own printer.
class ErrorForwarder : public llvm::DiagnosticHandler {
public:
  explicit ErrorForwarder(CortuneSink Errors, bool IsQuiet = false)
      : Errors(Errors), IsQuiet(IsQuiet) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &Diagnostic) override;

private:
  CortuneSink Errors;
  bool IsQuiet;
};

/// Reads a name such as "O3".
llvm::OptimizationLevel parseLevel(llvm::StringRef Name);

/// Runs \p Passes, or else what clang runs at \p Level with the plugin loaded.
void optimise(llvm::Module &M, llvm::TargetMachine &Machine,
              llvm::OptimizationLevel Level, llvm::StringRef Passes = "");

void addCodeGenerator(llvm::legacy::PassManager &Passes,
                      llvm::TargetMachine &Machine, llvm::CodeGenFileType Type,
                      llvm::raw_pwrite_stream &Stream);

/// Runs the code generator on optimised IR, for passes that only watch it.
void generateAndDiscard(llvm::Module &M, llvm::StringRef CPU);

} // namespace cortune

#endif
