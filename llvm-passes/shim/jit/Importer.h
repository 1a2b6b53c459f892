// Starts a module of its own for some of a program's code or data.
#ifndef CORTUNE_SHIM_JIT_IMPORTER_H
#define CORTUNE_SHIM_JIT_IMPORTER_H

#include "shim/jit/Prepare.h"
#include "shim/jit/Program.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace cortune::jit {

/// With its index, the name of the stub that is a function's address for good.
constexpr llvm::StringLiteral StubPrefix = ".stub.";

/// Whether a declaration names a label in its module's own assembly.
bool isDefinedInAssembly(const llvm::GlobalObject &Global);

/// Declares in the new module what the copied code refers to.
class Importer final : public llvm::ValueMaterializer {
public:
  explicit Importer(CortuneProgram &Program);

  llvm::Module &module() { return *New; }
  std::unique_ptr<llvm::Module> finish() { return std::move(New); }

  /// Gives the new module's counterpart of an operand that is not local.
  llvm::Value *import(llvm::Value *Old);

  /// Lets the optimiser see into the constants that have been declared.
  void showConstants();

  /// Defines all variables.
  void defineData();

private:
  llvm::Value *materialize(llvm::Value *Old) override;
  llvm::Function *declare(const llvm::Function &Old);
  llvm::GlobalVariable *declare(llvm::GlobalVariable &Old);

  CortuneProgram &Program;
  std::unique_ptr<llvm::Module> New;
  llvm::ValueToValueMapTy Map;
  llvm::ValueMapper Mapper;
  llvm::SmallVector<llvm::GlobalVariable *> Constants;
  llvm::DenseMap<const llvm::Function *, LabelNumbers> Labels;
};

} // namespace cortune::jit

#endif
