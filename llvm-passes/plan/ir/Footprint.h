// The memory that a loop reads and writes.

#ifndef CORTUNE_PLAN_IR_FOOTPRINT_H
#define CORTUNE_PLAN_IR_FOOTPRINT_H

#include "plan/ir/Nest.h"

#include <deque>

namespace cortune::plan {

/// A load or store, as part of a walk.
struct Reference {
  int64_t end() const { return Offset + Bytes; }
  bool overlaps(const Reference &Other) const {
    return Offset < Other.end() && Other.Offset < end();
  }
  bool coincides(const Reference &Other) const {
    return Offset == Other.Offset && Bytes == Other.Bytes;
  }
  /// The fewest iterations after which \p Later overlaps this, if it does.
  std::optional<int64_t> iterationsUntil(const Reference &Later,
                                         int64_t Stride) const;

  llvm::Instruction *Inst;
  int64_t Offset;
  unsigned Bytes;
  bool Writes;
  /// The position in program order.
  unsigned Order;
  bool InInnerLoop;
  /// A store that only some iterations make, and the others must not.
  bool IsMasked = false;
  /// A store that the next iteration replaces before anything reads it.
  bool IsDead = false;
};

/// References at constant distances from one address that moves linearly.
struct Walk {
  struct InnerStep {
    const llvm::Loop *In;
    const llvm::SCEV *Step;
    bool operator==(const InnerStep &) const = default;
  };

  /// Bytes per iteration of the vectorised loop.
  std::optional<int64_t> stride() const;
  bool writes() const;
  bool reads() const;
  bool isMasked() const;
  bool hasDeadStores() const;
  /// True if a store replaces what this or an earlier iteration has loaded.
  bool overwritesInput() const;
  /// True if the walk writes every byte that it passes.
  bool writesDensely() const;
  /// True if one step of \p Lanes fills a local array that fits into registers.
  bool fillsScratch(const Nest &N, unsigned Lanes) const;

  /// The address of offset 0 in the first iteration.
  const llvm::SCEV *Start;
  const llvm::SCEV *Step;
  /// Innermost first.
  llvm::SmallVector<InnerStep, 2> InnerSteps;
  /// If set, an inner loop loads this pointer, the same in all lanes, and Start
  /// is only an offset from it. Such a walk stores nothing.
  llvm::LoadInst *Row = nullptr;
  /// In program order.
  llvm::SmallVector<Reference, 4> References = {};
  /// An iteration touches nothing below Low, or from High on.
  int64_t Low = 0;
  int64_t High = 0;
  /// If there are any, not every iteration may touch those bytes. It may within
  /// a page that one of these has touched in the scalar loop.
  llvm::SmallVector<llvm::Instruction *, 0> Witnesses = {};
  /// Every iteration makes one of its references.
  bool IsAlwaysTouched = false;
  /// Iterations that make no store write back what they find.
  bool Blends = false;
  /// It stands still, and its references cover all that TableLoads may read.
  bool IsTable = false;
  /// A test before the loop has found Start and the steps multiples of this.
  llvm::Align Tested = {};
};

/// A load from a fixed base, at an offset that data decides.
struct TableLoad {
  const Walk *Table;
  llvm::Value *Base;
  /// The offset is this, plus each value times its scale.
  int64_t Offset;
  llvm::SmallVector<std::pair<llvm::Value *, int64_t>, 1> Terms;
};

class Footprint {
public:
  /// With \p MayRace, old values may be written back where threads could see.
  Verdict analyse(Nest &N, bool MayRace);

  /// The walk and reference of a load or store that is not a TableLoad.
  std::pair<const Walk &, const Reference &>
  find(const llvm::Instruction &I) const;

  /// True if some walk takes 2 to MaxInterleave elements a step.
  bool isInterleaved() const;

  std::deque<Walk> Walks;
  llvm::DenseMap<const llvm::Instruction *, TableLoad> Tables;
  /// Only some iterations make some access.
  bool IsConditional = false;

private:
  Verdict add(llvm::Instruction &I, Nest &N);
  bool startsRows(const llvm::LoadInst &Row, const Nest &N) const;
  bool addTable(llvm::Instruction &I, unsigned Bytes, Nest &N);
  Verdict measure(Walk &W, Nest &N, bool MayRace);

  llvm::DenseMap<const llvm::Instruction *, std::pair<const Walk *, unsigned>>
      Places;
};

constexpr int64_t SmallestPage = 4096;
/// The extent of a table whose index may be anything.
constexpr int64_t Boundless = 1 << 24;

/// The bytes of a variable that starts at \p Base.
std::optional<uint64_t> sizeOfObject(const llvm::Value &Base);

/// The offsets from \p Base between which \p Access stays when it runs.
std::pair<int64_t, int64_t> extentOf(llvm::Instruction &Access,
                                     llvm::Value &Base,
                                     llvm::ScalarEvolution &Evolution);

/// vld4.
constexpr unsigned MaxStructure = 4;
/// vld4 and two rounds of vuzp.
constexpr unsigned MaxInterleave = 16;

/// The N of the vldN that starts to separate \p Factor interleaved members,
/// after which only halving is left; 0 if there is none.
unsigned structureOf(int64_t Factor);

} // namespace cortune::plan

#endif
