// One vector loop, with its inner loops, for a given number of lanes.

#ifndef CORTUNE_PLAN_EMIT_NEON_STAGE_H
#define CORTUNE_PLAN_EMIT_NEON_STAGE_H

#include "plan/emit/neon/Recurrences.h"
#include "plan/emit/neon/Transfers.h"

namespace cortune::plan {

struct StageInputs {
  /// Gives the value of an invariant.
  llvm::function_ref<llvm::Value *(const llvm::SCEV *)> ValueOf;
  /// The first scalar iteration to run.
  llvm::Value *First;
  /// Vector iterations: at least one.
  llvm::Value *Trips;
  PhiValues Carries;
  /// For each of the kernel's buffers, the place of the first iteration.
  llvm::ArrayRef<llvm::Value *> Buffers = {};
};

class Stage final : Surroundings {
public:
  /// Emits the loop into new blocks that nothing jumps to yet.
  Stage(Nest &N, const Footprint &Walks, Kernel &K, unsigned Lanes,
        StageInputs In);
  /// Deletes the blocks again.
  void discard();

  struct Region {
    llvm::BasicBlock *Block;
    const llvm::Loop *Scope;
  };

  /// The first is the entry. The last is the exit, which has no terminator.
  llvm::SmallVector<Region> Regions;
  PhiValues Carries;
  /// In a search, the iterations before the first that leaves.
  llvm::Value *Passed = nullptr;
  bool ReadsAhead = false;
  llvm::SmallSetVector<const Walk *, 2> LackHints;
  /// Why the code is not valid; empty if it is.
  Verdict Failure;

private:
  /// A loop that is being emitted, or the code around the outermost.
  struct Level {
    llvm::BasicBlock *Header = nullptr;
    llvm::BasicBlock *Current = nullptr;
    /// Each phi, with its first value and its next.
    llvm::SmallVector<std::tuple<llvm::PHINode *, llvm::Value *, llvm::Value *>>
        Phis;
    llvm::DenseMap<const Walk *, llvm::Value *> Pointers;
  };
  struct Accumulator {
    const Reduction *Total;
    Registers Sums;
    /// Of the carry. It passes the loop by if the sums are D registers.
    llvm::Value *UpperHalf;
  };
  struct Jump {
    llvm::BasicBlock *From;
    llvm::BasicBlock *To;
    llvm::Value *Condition = nullptr;
    llvm::BasicBlock *Otherwise = nullptr;
  };

  llvm::BasicBlock *blockOf(const llvm::Loop *Scope) override;
  std::optional<Pack> supply(Node &Wanted, unsigned Bits) override;
  void fail(Reason Why, const llvm::Twine &Text) override;

  const llvm::Loop *parentOf(const llvm::Loop *Scope) const;
  llvm::BasicBlock *newBlock(const llvm::Loop *Scope);
  void moveTo(const llvm::Loop *Scope);
  void open(const llvm::Loop *Scope);
  void close(const llvm::Loop *Scope, llvm::Value *Trips);
  llvm::PHINode *newPhi(const llvm::Loop *Scope, llvm::Value *First);
  void setNext(const llvm::Loop *Scope, llvm::Value *Phi, llvm::Value *Next);
  llvm::Value *stepping(const llvm::Loop *Scope, llvm::Value *First,
                        llvm::Value *Step);
  llvm::Value *pointerInto(const Walk &W, const llvm::Loop *Scope);
  llvm::Value *atFirst(llvm::Value *Start, const llvm::SCEV *Step);
  Cursor cursor(const Walk &W, const llvm::Loop *Scope);

  llvm::Value *scalarOf(Node &Fixed, unsigned Bits);
  void emitInnerLoop(const llvm::Loop *Scope);
  void emitBody();

  // Tables.cpp.
  const Registers &rowsOf(const Node &Lookup);
  Pack lookUp(Node &Lookup);
  Registers countInCore(const Counter &Steps);
  Pack gather(Node &Entry);

  // Carried.cpp.
  Pack induction(Node &Index, unsigned Bits);
  Pack previous(Node &Earlier);
  void openHistories();
  void closeHistories();
  void emitRecurrences();
  bool emitBitmap(const Reduction &Total);
  void emitReduction(const Reduction &Total);
  void joinAccumulators();
  void emitScan(const Scan &Running);
  void emitWinner(const Winner &Best);
  void emitDoubt();
  llvm::Value *emitExit();
  llvm::Value *countPassed(llvm::Value *Counts);

  // Stores.cpp.
  void fillBuffer(const Scratch &Buffer, llvm::Value *First);
  void forwardStore();
  void emitStores();

  Nest &N;
  const Footprint &Walks;
  Kernel &K;
  StageInputs In;
  llvm::IRBuilder<> Builder;
  Lowering Code;
  Neon &Ops;
  const bool Mirrored;
  Transfers Memory;
  std::optional<Recurrences> Serial;
  std::map<const llvm::Loop *, Level> Levels;
  /// Blocks stay open to the end, since any may still gain instructions.
  llvm::SmallVector<Jump> Jumps;
  llvm::DenseMap<Node *, Pack> Supplied;
  /// By a scan's phi, its values after each iteration.
  llvm::DenseMap<Node *, Pack> Totals;
  /// By table, offset and length.
  std::map<std::tuple<const Walk *, int64_t, Wide>, Registers> Rows;
  PhiValues LastParts;
  /// The partial sum at the start of each vector iteration, added up.
  llvm::Value *PartialSums = nullptr;
  llvm::SmallVector<Accumulator, 2> Accumulators;
};

} // namespace cortune::plan

#endif
