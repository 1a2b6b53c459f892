// The plans for scalar floats on NEON: of a loop, and of a stretch without one.

#ifndef CORTUNE_PLAN_IR_FLOATPLAN_H
#define CORTUNE_PLAN_IR_FLOATPLAN_H

#include "analysis/Streams.h"
#include "llvm/ADT/SetVector.h"

namespace cortune::neon_float {

/// True if \p I is single-precision work that the VFP would do and NEON can.
bool isMovable(const llvm::Instruction &I);
bool comparesFloats(const llvm::Instruction &I);

/// What a loop may read after overwriting it, and so saves on the stack.
struct Journal {
  struct Entry {
    /// One of the stores to this place.
    Access Store;
    /// Within an iteration's part of the journal.
    unsigned Slot;
    size_t Stream;
  };
  static constexpr llvm::Align SlotAlignment = llvm::Align::Constant<4>();

  std::vector<Entry> Entries;
  std::vector<Stream> Written;
  /// Those of the loop, which may have an old value at hand.
  llvm::SmallVector<Access> Loads;
  unsigned BytesPerTrip = 0;
};

/// A canonical loop that runs in strips, behind the float guard.
struct LoopPlan {
  llvm::Loop *Source;
  /// The values used after it that may depend on a result of NEON.
  llvm::SmallSetVector<llvm::Value *, 8> Unchecked = {};
  Journal Saved = {};
  /// Its condition: a shorter run stays on the VFP.
  unsigned MinTrips = 1;
};

/// Instructions of one block that run behind a quick guard.
struct StretchPlan {
  llvm::Instruction *First;
  llvm::Instruction *Last;
  /// Its stores may touch what it loads, so they must wait for the check.
  bool HoldsStores;
};

} // namespace cortune::neon_float

#endif
