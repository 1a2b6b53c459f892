// The machine operations that the code generator will make of IR.

#ifndef CORTUNE_TARGET_SELECTION_H
#define CORTUNE_TARGET_SELECTION_H

#include "target/TimedCode.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/BasicBlock.h"

namespace cortune {

/// How far cortune-modulo may overlap the iterations of a loop.
enum class Pipelining : uint8_t {
  None,
  /// Loads must stay behind the stores of a guard.
  Hindered,
  Free
};

/// What is to be done to some code after it is priced.
struct Outlook {
  Pipelining Iterations = Pipelining::Free;
  /// Scalar float arithmetic will run on NEON.
  bool FloatsOnNeon = false;
  /// Each iteration gains this many `pld`.
  unsigned Preloads = 0;
  /// These accesses gain the hint that serves them.
  llvm::SmallPtrSet<const llvm::Instruction *, 4> Hinted = {};
};

/// Blocks that run one after the other, unless a branch leaves them. A branch
/// around some of them stands for conditional instructions.
using Trace = llvm::ArrayRef<llvm::BasicBlock *>;

/// If the last block leads to the first, its phis carry dependences around.
TimedCode selectOperations(Trace Blocks, const Core &Cpu, const Outlook &Later);

} // namespace cortune

#endif
