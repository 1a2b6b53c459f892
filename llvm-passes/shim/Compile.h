// Code generation for the other parts of the shim.
#ifndef CORTUNE_SHIM_COMPILE_H
#define CORTUNE_SHIM_COMPILE_H

#include "llvm/IR/Module.h"

namespace cortune {

/// Runs the code generator on optimised IR, for passes that only watch it.
void generateAndDiscard(llvm::Module &M, llvm::StringRef CPU);

} // namespace cortune

#endif
