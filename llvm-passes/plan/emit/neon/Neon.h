// Emits IR that maps one to one onto NEON instructions, and notes the timing
// class of each for the cost model.

#ifndef CORTUNE_PLAN_EMIT_NEON_NEON_H
#define CORTUNE_PLAN_EMIT_NEON_NEON_H

#include "plan/ir/graph/Interval.h"
#include "support/Assembly.h"
#include "llvm/IR/IRBuilder.h"

namespace cortune::plan {

constexpr unsigned DoubleBits = 64;
constexpr unsigned QuadBits = 128;

using Registers = llvm::SmallVector<llvm::Value *, 4>;

/// One value in all lanes: a D register, or one or more Q registers.
struct Pack {
  Registers Parts;
  unsigned Bits = 0;
};

/// Classes of configs/cores/ for the D and the Q form of an instruction.
struct Timing {
  constexpr Timing(const char *Both) : Double(Both), Quad(Both) {}
  constexpr Timing(llvm::StringRef Both) : Double(Both), Quad(Both) {}
  constexpr Timing(const char *Double, const char *Quad)
      : Double(Double), Quad(Quad) {}

  llvm::StringRef Double;
  llvm::StringRef Quad;
};

namespace timing {
/// Folds into the instruction that feeds it.
constexpr Timing Free("");
constexpr Timing Simple("neon_add");
constexpr Timing Saturating("neon_add_saturate");
constexpr Timing Shift("neon_shift");
constexpr Timing RoundingShift("neon_shift_round");
constexpr Timing Bits("neon_bits_d", "neon_bits_q");
constexpr Timing Accumulate("neon_accumulate_d", "neon_accumulate_q");
constexpr Timing Float("neon_float_d", "neon_float_q");
constexpr Timing Permute("neon_permute");
constexpr Timing Extract("neon_permute", "neon_permute_q");
constexpr Timing multiply(unsigned Bits) {
  return Bits < 32 ? Timing("neon_multiply_1", "neon_multiply_2")
                   : Timing("neon_multiply_2", "neon_multiply_4");
}
constexpr Timing multiplyLong(unsigned Bits) {
  return Bits < 32 ? "neon_multiply_1" : "neon_multiply_2";
}
} // namespace timing

struct Timed {
  llvm::StringRef Class;
  /// How many machine instructions it stands for.
  unsigned Count;
};

/// Instructions that are not listed cost nothing: they only name parts of
/// registers, or fold into their user.
using Timings = llvm::DenseMap<const llvm::Instruction *, Timed>;

unsigned sizeOf(const llvm::Value *Register);
unsigned lanesOf(const llvm::Value *Register);

class Neon {
public:
  Neon(llvm::IRBuilder<> &Builder, Timings &Classes, unsigned Lanes)
      : Builder(Builder), Lanes(Lanes), Classes(Classes) {}

  /// Narrower lanes would not fill a D register.
  unsigned narrowest() const {
    return std::max(NarrowestLane, DoubleBits / Lanes);
  }
  llvm::VectorType *type(unsigned Bits, unsigned Count) const;
  llvm::VectorType *partType(unsigned Bits) const;

  using Emitter = llvm::function_ref<llvm::Value *(
      llvm::ArrayRef<llvm::Value *> Operands, llvm::VectorType *Result)>;
  /// Calls \p Emit on as many lanes at a time as the widest pack allows.
  Pack apply(unsigned ResultBits, llvm::ArrayRef<Pack> Operands, Timing Class,
             Emitter Emit);

  Pack splat(llvm::Value *Scalar);
  Pack splat(Wide Value, unsigned Bits);
  /// Lanes - 1 in the first lane, down to 0 in the last.
  Pack countdown(unsigned Bits);
  /// Operands of half the result's width are extended on the way in.
  Pack binary(llvm::Instruction::BinaryOps Opcode, const Pack &A, const Pack &B,
              unsigned ResultBits = 0, bool Signed = false);
  Pack call(llvm::Intrinsic::ID Id, unsigned ResultBits,
            llvm::ArrayRef<Pack> Operands, Timing Class);
  Pack shiftLeft(const Pack &A, unsigned Count);
  Pack shiftRight(const Pack &A, unsigned Count, bool Signed, bool Rounds);
  Pack shiftRightNarrow(const Pack &A, unsigned Count, bool Rounds);
  Pack widen(const Pack &A, bool Signed);
  Pack narrow(const Pack &A);
  Pack less(const Pack &A, const Pack &B, bool Signed);
  Pack equal(const Pack &A, const Pack &B);
  Pack select(const Pack &Mask, const Pack &IfTrue, const Pack &IfFalse);
  Pack extreme(const Pack &A, const Pack &B, bool Signed, bool Greatest);

  llvm::Value *extend(llvm::Value *V, llvm::Type *To, bool Signed);
  llvm::Value *asFloat(llvm::Value *V);
  llvm::Value *concatenate(llvm::Value *Low, llvm::Value *High);
  /// The two halves of \p Whole, taken apart here.
  Registers split(llvm::Value *Whole);
  /// The same lanes in D registers.
  Registers halves(llvm::ArrayRef<llvm::Value *> Parts);
  /// The same lanes in Q registers, if they fill any.
  Pack join(llvm::ArrayRef<llvm::Value *> Parts);
  llvm::Value *timed(llvm::Value *V, Timing Class, unsigned Count = 1);
  /// The same builder and notes, for another number of lanes.
  Neon withLanes(unsigned Count) const { return {Builder, Classes, Count}; }

  llvm::IRBuilder<> &Builder;
  const unsigned Lanes;

private:
  Timings &Classes;
  llvm::DenseMap<llvm::Value *, std::pair<llvm::Value *, llvm::Value *>> Halves;
};

} // namespace cortune::plan

#endif
