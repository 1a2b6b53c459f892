// What a loop computes: a graph, and the places where its results go.

#ifndef CORTUNE_PLAN_IR_KERNEL_H
#define CORTUNE_PLAN_IR_KERNEL_H

#include "plan/ir/Footprint.h"
#include "plan/ir/graph/Graph.h"

namespace cortune::plan {

constexpr unsigned MostLanes = 32;
constexpr Wide Infinity = 0x7f800000;

struct Store {
  const Walk *To;
  int64_t Offset;
  unsigned Bits;
  Node *Value;
  llvm::DebugLoc Location;
};

/// A phi that is not a counter.
struct Carried {
  unsigned bits() const { return Phi->getType()->getScalarSizeInBits(); }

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
};

class Kernel {
public:
  explicit Kernel(Translation Way) : Way(Way), G(Way.FieldBits != 0) {}

  llvm::SmallVector<Node *> roots() const;

  const Translation Way;
  Graph G;
  /// By walk, and within each by offset.
  llvm::SmallVector<Store> Stores;
  llvm::SmallVector<Reduction, 2> Reductions;
  std::optional<SumOfSums> SecondSum;
  /// Phis that hold an earlier iteration's value of something else.
  llvm::SmallVector<Carried, 2> Histories;
  /// Phis that must be computed one iteration after the other.
  llvm::SmallVector<Carried, 2> Recurrences;
  llvm::MapVector<const llvm::Loop *, InnerLoop> InnerLoops;
  /// Every node that is needed, operands first.
  llvm::SetVector<Node *> Live;
  /// Invariants that must lie in the range of their node.
  llvm::SmallVector<Node *, 2> Assumed;
  /// A signalling NaN makes the vector code differ from the source.
  bool DiffersOnNaN = false;
};

/// The value that leaves any lane of \p Type unchanged under \p Kind.
Wide identityOf(Op Kind, IntType Type);

} // namespace cortune::plan

#endif
