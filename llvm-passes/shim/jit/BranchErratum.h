// Erratum 657417 of the Cortex-A8, which JITLink does not know. A 32-bit
// Thumb-2 branch may go astray if it spans two pages, follows another 32-bit
// instruction and leads into the first of those pages.
#ifndef CORTUNE_SHIM_JIT_BRANCHERRATUM_H
#define CORTUNE_SHIM_JIT_BRANCHERRATUM_H

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

namespace cortune::jit {

constexpr unsigned PageBytes = 4096;

/// The code of an object that has been laid out, but not yet relocated.
class PlacedCode {
public:
  explicit PlacedCode(llvm::jitlink::LinkGraph &Graph);

  uint64_t start() const { return Start; }
  uint64_t size() const { return End - Start; }
  uint64_t alignment() const { return Alignment; }

  /// Whether it may hold such a branch if it starts at \p Place. Data and ARM
  /// code can pass for one.
  bool meetsErratumAt(uint64_t Place) const;
  void moveTo(uint64_t Place) const;

private:
  std::vector<llvm::jitlink::Block *> Blocks;
  uint64_t Start = UINT64_MAX;
  uint64_t End = 0;
  uint64_t Alignment = 1;
};

} // namespace cortune::jit

#endif
