// One value of a loop body, as a mathematical integer.
//
// An LLVM value of N bits is represented by any node that is congruent to it
// modulo 2^N. So a truncation needs no node, and an extension needs one (Wrap)
// only if the value may really overflow. For bytes a and b,
//
//   trunc(lshr(add(add(zext a, 1), zext b), 1))
//
// is Shr(Add(Add(a, b), 1), 1), with the range 0..255, whatever types the
// source computed in. The lane widths are chosen afterwards, from the ranges.
//
// True is -1 and false is 0, as in NEON's masks. A float is its bit pattern.

#ifndef CORTUNE_PLAN_IR_GRAPH_NODE_H
#define CORTUNE_PLAN_IR_GRAPH_NODE_H

#include "plan/ir/graph/Interval.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/FMF.h"

namespace llvm {
class Loop;
class Value;
} // namespace llvm

namespace cortune::plan {

struct Walk;

constexpr unsigned FloatBits = 32;

enum class Op : uint8_t {
  Constant,
  Invariant,  ///< Source, which is fixed for the whole loop.
  Load,       ///< Bits bits at Offset in the walk From.
  Induction,  ///< Source, which counts in equal steps.
  LanesLeft,  ///< How many iterations follow in the same vector.
  Previous,   ///< Operand 0 an iteration ago, or operand 1 in the first.
  Phi,        ///< The phi Source, whose next value depends on a phi.
  LoopResult, ///< Operand 0 as the inner loop that it varies in leaves it.
  Gather,     ///< Bits bits at Offset plus operand 0 in the table From.
  Lookup,     ///< The same, from registers that hold operand 1 bytes of it.

  Add,
  Sub,
  Mul,
  Shr,    ///< Division by 2^Bits, rounding down.
  ShlBy,  ///< Operand 1 is the count.
  ShrBy,  ///< Operand 1 is the count.
  Divide, ///< Both operands fit 16 bits unsigned; the divisor is not zero.
  And,
  Or,
  Xor,
  Min,
  Max,
  Clamp, ///< Operand 0, limited to the constants that are operands 1 and 2.
  Abs,
  Wrap, ///< The value of the type (Bits, Signed) that is congruent to operand
        ///< 0.
  Less,
  Equal,
  Select,
  CountOnes,
  LeadingZeros, ///< In Bits bits.
  SwapBytes,    ///< Of the low Bits bits.

  FAdd,
  FSub,
  FMul,
  FMin, ///< A reduction, or the `vminnm` of ARMv8.
  FMax, ///< A reduction, or the `vmaxnm` of ARMv8.
  FDiv,
  FSqrt,
  FInverse,         ///< An estimate of 8 bits.
  FInverseStep,     ///< 2 - a * b.
  FInverseRoot,     ///< An estimate of 8 bits.
  FInverseRootStep, ///< (3 - a * b) / 2.
  FLess,
  FLessEqual,
  FEqual,
  ToFloat,
  ToInteger, ///< To 32 bits, Signed or not. With Bits, it saturates. Offset
             ///< is its Rounding.
};

struct Node {
  Op Kind = Op::Constant;
  llvm::SmallVector<Node *, 3> Operands = {};
  unsigned Bits = 0;
  bool Signed = false;
  llvm::Value *Source = nullptr;
  const Walk *From = nullptr;
  int64_t Offset = 0;
  llvm::FastMathFlags Flags = {};

  Interval Range = Interval::unbounded();
  /// The bits that may be set, in two's complement.
  Wide Ones = -1;
  /// The innermost loop in which the value varies; null if there is none.
  const llvm::Loop *Scope = nullptr;
  /// Neighbouring iterations of the vectorised loop may differ in it.
  bool Varying = false;
  /// It depends on a Phi of the vectorised loop.
  bool Recurrent = false;
  /// In a sum or difference: wherever the source computes it in 32 bits, it
  /// promises no signed overflow. Ranges never rest on this.
  std::optional<bool> NeverOverflows = std::nullopt;
  /// Orders nodes by creation, operands before their users.
  unsigned Id = 0;
  /// Set when the graph is complete.
  unsigned Uses = 0;
  llvm::DebugLoc Location = {};

  Node *operator[](unsigned Index) const { return Operands[Index]; }
  bool is(Op Wanted) const { return Kind == Wanted; }
  bool isConstant() const { return Kind == Op::Constant; }
  bool equals(Wide Value) const { return isConstant() && value() == Value; }
  bool isFloatOperation() const { return Kind >= Op::FAdd; }
  bool isMask() const { return Range.within({-1, 0}); }
  bool fits(IntType Type) const { return Range.fits(Type); }
  Wide value() const { return Range.Lo; }

  /// A product with a constant, which is operand 1.
  bool isScaled() const { return is(Op::Mul) && Operands[1]->isConstant(); }
  /// A product with a power of two.
  bool isShl() const {
    return isScaled() && isPowerOfTwo(Operands[1]->value());
  }
  unsigned shlCount() const {
    return significantBits(Operands[1]->value()) - 1;
  }
  /// A sum that never carries, so that it is also an or.
  bool isDisjointSum() const {
    return is(Op::Add) && (Operands[0]->Ones & Operands[1]->Ones) == 0;
  }
  /// Each bit comes from the same bits of the two operands.
  bool isBitwise() const {
    return is(Op::And) || is(Op::Or) || is(Op::Xor) || isDisjointSum();
  }

  /// A node with the same low \p Count bits, without needless Wraps on top.
  Node *unwrapped(unsigned Count) {
    return is(Op::Wrap) && Bits >= Count ? Operands[0]->unwrapped(Count) : this;
  }

  /// This node as a term plus a constant. The term of a constant is null.
  std::pair<Node *, Wide> splitConstant() {
    if (isConstant())
      return {nullptr, value()};
    if (is(Op::Add) && Operands[1]->isConstant())
      return {Operands[0], Operands[1]->value()};
    return {this, 0};
  }
};

} // namespace cortune::plan

#endif
