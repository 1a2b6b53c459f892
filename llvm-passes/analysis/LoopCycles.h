// A rough count of the cycles that one iteration of a loop takes when its data
// is in the first-level cache: enough to weigh one more instruction against.

#ifndef CORTUNE_ANALYSIS_LOOPCYCLES_H
#define CORTUNE_ANALYSIS_LOOPCYCLES_H

#include "support/PassContext.h"

namespace cortune {

/// Cycles for which an iteration keeps each part of the core busy.
struct LoopCycles {
  static LoopCycles of(const llvm::Loop &L, const PassContext &Context);

  double total() const;
  /// The cycles that \p Count prefetches would add.
  double costOfPreloads(double Count) const;

  /// Decoding, which every instruction needs.
  double Issue = 0;
  /// The port for loads and stores of every kind.
  double Memory = 0;
  /// NEON and VFP arithmetic.
  double Arithmetic = 0;
  /// The path between memory and the NEON and VFP registers.
  double Moves = 0;
  /// Whether that unit's arithmetic is independent of the memory port.
  bool Decoupled = false;
  int Width = 1;
};

} // namespace cortune

#endif
