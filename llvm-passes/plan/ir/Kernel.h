// What a loop computes: a graph, and the places where its results go.

#ifndef CORTUNE_PLAN_IR_KERNEL_H
#define CORTUNE_PLAN_IR_KERNEL_H

#include "plan/ir/Footprint.h"
#include "plan/ir/graph/Graph.h"

namespace cortune::plan {

constexpr unsigned FewestLanes = 4;
constexpr unsigned MostLanes = 32;
constexpr Wide Infinity = 0x7f800000;
/// Of a table in registers.
constexpr unsigned RowBytes = 8;

struct Store {
  const Walk *To;
  int64_t Offset;
  unsigned Bits;
  Node *Value;
  llvm::DebugLoc Location;
  /// If set, only the iterations in which it is true store.
  Node *Mask = nullptr;
};

/// The bits of an integer, a float or a pointer.
inline unsigned bitsOf(const llvm::Value *V) {
  return V->getType()->isPointerTy() ? WordBits
                                     : V->getType()->getScalarSizeInBits();
}

/// A phi that is not a counter.
struct Carried {
  unsigned bits() const { return bitsOf(Phi); }
  /// What it adds to itself, if Translation::MultipliesOut may change that.
  Node *shiftedProduct() const;

  llvm::PHINode *Phi;
  Node *Self;
  Node *Start;
  Node *Next;
};

/// A phi that combines one Term an iteration, in any order.
struct Reduction {
  /// NEON finds the extreme of floats right unless that is a zero or a NaN:
  /// it orders the zeros, flushes denormals and lets any NaN win. The scalar
  /// loop then starts over, so the loop must have no other effect.
  bool isFloatExtreme() const { return Kind == Op::FMin || Kind == Op::FMax; }
  /// True if Translation::MultipliesOut may change how it is summed.
  bool sumsShiftedProducts() const;

  llvm::PHINode *Phi;
  /// Add, And, Or, Xor, Min, Max, FAdd, FMin or FMax.
  Op Kind;
  Node *Term;
  /// The lanes that accumulate.
  IntType Type;
  /// The terms are subtracted.
  bool Negated = false;
  /// Min and Max compare the phi as signed.
  bool ComparesSigned = false;
  /// If set, Term is a mask, and the result is this if it was ever true.
  Node *IfAny = nullptr;
  /// Max runs on the bits of floats that are not negative.
  bool IsPeak = false;
};

/// The reduction Total also adds Factor times the running value of the
/// reduction Partial, as the second sum of an Adler or Fletcher checksum does.
struct SumOfSums {
  llvm::PHINode *Total;
  llvm::PHINode *Partial;
  Wide Factor;
};

/// A reduction whose running values are read, such as a prefix sum.
struct Scan : Carried {
  Op Kind;
  Node *Term;
  IntType Type;
};

/// Phis that keep values of one iteration: the last in which Condition holds
/// or, among those, the one with the best key.
struct Winner {
  struct Key {
    llvm::PHINode *Phi;
    Node *Term;
    bool IsFloat;
    bool Greatest;
    bool LastOfEquals;
    /// How the phi is compared.
    bool Signed;
    llvm::FastMathFlags Flags;
  };
  struct Prize {
    llvm::PHINode *Phi;
    Node *Value;
    /// Otherwise it follows from the number of the iteration.
    bool InLanes;
  };

  /// The lanes look for their own best key, whatever the phi starts from. So
  /// they can be narrower than it is.
  bool startsNeutral() const {
    return By && !By->IsFloat && Condition->equals(-1) &&
           llvm::none_of(Prizes, std::mem_fn(&Prize::InLanes));
  }

  Node *Condition;
  std::optional<Key> By;
  llvm::SmallVector<Prize, 2> Prizes;
  /// Of the lanes, which also count the registers that have passed.
  unsigned Bits = WordBits;
};

/// An array on the stack with an element for each iteration of a strip.
struct Scratch {
  enum class Holds : uint8_t {
    /// What a dense walk overwrites, copied before the strip if that is read.
    Snapshot,
    /// The same, copied by the vector loop.
    Copy,
    /// What a store overwrites.
    OldValues,
    /// What a store with a mask writes, once the strip has passed.
    NewValues,
    /// The same, if that is always one value. It takes no room.
    OneValue,
    /// That mask.
    Mask
  };

  Holds What;
  const Walk *Of;
  const Store *For;
  unsigned Bits;
};

struct InnerLoop {
  llvm::SmallVector<Carried, 2> Phis;
  llvm::SmallSetVector<Node *, 2> Results;
};

/// Ways to translate a loop, of which the cheapest is kept.
struct Translation {
  /// If not 0, wider loads and stores are split into fields of this size.
  unsigned FieldBits = 0;
  /// What to do about an invariant of 32 bits that multiplies 16-bit lanes.
  enum class Factors : uint8_t {
    Whole,
    /// Multiply by its two halves.
    Split,
    /// Assume, and test, that it fits 16 bits.
    Narrow
  };
  Factors WideFactors = Factors::Whole;
  /// Quotients and roots of floats are refined from NEON's estimates, not left
  /// to the VFP.
  bool Refines = false;
  /// A sum of (a + p) * (b + q), as a quantised network has, takes one narrow
  /// product a lane. The invariants p and q then multiply whole sums.
  bool MultipliesOut = false;
};

class Kernel {
public:
  explicit Kernel(Translation Way) : Way(Way), G(Way.FieldBits != 0) {}

  llvm::SmallVector<Node *> roots() const;
  /// Fills in Live, and the uses of its nodes.
  void complete();
  /// Nothing but counters and histories outlasts an iteration.
  bool isIdle() const;
  bool carriesValues() const;
  bool hasMaskedStores() const;

  const Translation Way;
  Graph G;
  /// By walk, and within each by offset.
  llvm::SmallVector<Store> Stores;
  llvm::SmallVector<Reduction, 2> Reductions;
  std::optional<SumOfSums> SecondSum;
  llvm::SmallVector<Scan, 0> Scans;
  llvm::SmallVector<Winner, 0> Winners;
  /// Phis that hold an earlier iteration's value of something else.
  llvm::SmallVector<Carried, 2> Histories;
  /// Phis that must be computed one iteration after the other.
  llvm::SmallVector<Carried, 2> Recurrences;
  llvm::MapVector<const llvm::Loop *, InnerLoop> InnerLoops;
  /// In the kernel of a search, and nothing else is: the iteration leaves.
  Node *Exit = nullptr;
  /// If set, true where only the scalar code knows the result.
  Node *Doubt = nullptr;
  /// Doubts may also arise from ordinary data, once in a long while.
  bool DoubtsByChance = false;
  llvm::SmallVector<Scratch, 2> Buffers;
  /// Every node that is needed, operands first.
  llvm::SetVector<Node *> Live;
  /// Invariants that must lie in the range of their node.
  llvm::SmallVector<Node *, 2> Assumed;
  /// Look-ups whose registers must be filled from within one page.
  llvm::SmallSetVector<Node *, 1> InPage;
  /// A NaN makes the vector code differ from the source.
  bool DiffersOnNaN = false;
};

/// The value that leaves any lane of \p Type unchanged under \p Kind.
Wide identityOf(Op Kind, IntType Type);

} // namespace cortune::plan

#endif
