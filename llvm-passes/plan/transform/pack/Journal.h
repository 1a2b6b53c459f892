// Makes the iterations of a loop safe to run on trial, and to take back.
//
// Stores go ahead at once, so a float that is not yet checked must not decide
// an address, a divisor or a branch. A second run then writes the same places.
// What the loop may also read is first saved in a journal on the stack.

#ifndef CORTUNE_PLAN_TRANSFORM_PACK_JOURNAL_H
#define CORTUNE_PLAN_TRANSFORM_PACK_JOURNAL_H

#include "analysis/Streams.h"
#include "support/PassContext.h"
#include "support/StackBuffer.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune::neon_float {

class Journal {
public:
  /// Plans the journal of the canonical loop \p L.
  Journal(llvm::Loop &L, const PassContext &Context);

  /// Why the loop cannot run on trial; empty if it can.
  Verdict obstacle() const { return Obstacle; }
  /// How many values an iteration saves.
  size_t entries() const { return Entries.size(); }
  /// The values used after the loop that may depend on a result of NEON.
  llvm::ArrayRef<llvm::Value *> uncheckedResults() const {
    return Results.getArrayRef();
  }
  /// How many iterations fit.
  unsigned capacity() const;

  /// Computes in the preheader what the others need.
  void prepare();
  /// Makes the loop fill the journal, from its start each time it is entered.
  void record();
  unsigned bufferBytes() const {
    return Entries.empty() ? 0 : StackBuffer::MaxBytes;
  }
  void useBuffer(llvm::Value *Space);
  /// Emits code that takes back \p Count iterations, from number \p First on.
  void undo(llvm::IRBuilder<> &Builder, llvm::Value *First, llvm::Value *Count);

private:
  struct Entry {
    /// True for two words that one instruction can move.
    bool pairsWith(const Entry &Next) const;

    /// One of the stores to this place.
    Access Store;
    /// Within an iteration's part of the journal.
    unsigned Slot;
    size_t Stream;
  };
  struct WrittenStream {
    Stream Stores;
    llvm::Value *Start = nullptr;
    llvm::Value *Step = nullptr;
  };

  bool staysData(llvm::ArrayRef<Access> Accesses);
  bool branchesOnlyChoose() const;

  llvm::Value *oldValue(const Entry &Saved, llvm::IRBuilder<> &Builder) const;

  llvm::Loop &L;
  const PassContext &Context;
  Verdict Obstacle;
  llvm::SmallVector<Access> Loads;
  llvm::SmallSetVector<llvm::Value *, 8> Results;
  std::vector<WrittenStream> Written;
  std::vector<Entry> Entries;
  unsigned BytesPerTrip = 0;
  llvm::Value *Buffer = nullptr;
  /// The part of the buffer that an iteration fills.
  llvm::PHINode *Page = nullptr;
};

} // namespace cortune::neon_float

#endif
