// The cycles of IR, with its data in the first-level cache.
//
// The code becomes timed operations, which the machine passes' own scheduler
// orders and their timeline runs.

#ifndef CORTUNE_TARGET_ESTIMATE_H
#define CORTUNE_TARGET_ESTIMATE_H

#include "target/Selection.h"

namespace llvm {
class DominatorTree;
class Loop;
} // namespace llvm

namespace cortune {

/// For one run of a block, or one iteration of a loop.
struct Estimate {
  /// Adds \p Part, which runs \p Runs times.
  void add(const Estimate &Part, double Runs) {
    Cycles += Runs * Part.Cycles;
    Instructions += Part.Instructions;
    Spills = std::max(Spills, Part.Spills);
  }

  double Cycles = 0;
  unsigned Instructions = 0;
  /// The D registers that are lacking.
  unsigned Spills = 0;
};

/// If its branch is predicted.
Estimate estimate(llvm::BasicBlock &Block, const Core &Cpu,
                  const Outlook &Later = {});

/// With the blocks of \p Scope that always follow it, which then count as
/// nothing. A branch that stays within the body is sometimes mispredicted.
Estimate estimateIn(const llvm::Loop &Scope, llvm::BasicBlock &Block,
                    const Core &Cpu, const Outlook &Later);

/// The branches of \p L may go any way, at \p Cycles an iteration, or always
/// the quickest, as on an image that is mostly transparent. Gives the geometric
/// mean of the two.
double allowForEvenData(double Cycles, const llvm::Loop &L, const Core &Cpu,
                        const Outlook &Later);

/// For the innermost loop \p L.
Estimate estimate(const llvm::Loop &L, const llvm::DominatorTree &Tree,
                  const Core &Cpu, Outlook Later = {});

} // namespace cortune

#endif
