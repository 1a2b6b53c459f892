// A program in bitcode, whose functions are read when they are first needed.
#ifndef CORTUNE_SHIM_JIT_PROGRAM_H
#define CORTUNE_SHIM_JIT_PROGRAM_H

#include "shim/jit/Jit.h"

#include "llvm/IR/Module.h"

#include <deque>

namespace cortune::jit {

inline llvm::ArrayRef<uint32_t> items(CortuneList List) {
  return {List.Items, List.Count};
}

/// A prepared function.
struct Source {
  /// In reverse post-order.
  std::vector<llvm::BasicBlock *> Blocks;
  std::vector<CortuneBlock> Shape;
  std::deque<llvm::SmallVector<uint32_t, 2>> Lists;
  bool IsInlinable = false;
  bool IsUnoptimised = false;
};

} // namespace cortune::jit

struct CortuneProgram {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> Module;
  bool IsFirst = false;
  std::vector<llvm::Function *> Functions;
  llvm::DenseMap<const llvm::Value *, uint32_t> Indices;
  std::vector<std::unique_ptr<cortune::jit::Source>> Sources;

  /// Stops the compilation if the function is damaged.
  const cortune::jit::Source &source(uint32_t Function);

  /// The function of the program that \p I calls directly, or CortuneNone.
  uint32_t calleeOf(const llvm::Instruction &I) const;
};

#endif
