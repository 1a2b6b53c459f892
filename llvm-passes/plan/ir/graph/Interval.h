// Ranges of mathematical integers, and the lane types that hold them.

#ifndef CORTUNE_PLAN_IR_GRAPH_INTERVAL_H
#define CORTUNE_PLAN_IR_GRAPH_INTERVAL_H

#include "llvm/ADT/bit.h"

#include <algorithm>
#include <cstdint>

namespace cortune::plan {

using Wide = __int128;

constexpr unsigned NarrowestLane = 8;
constexpr unsigned WordBits = 32;
constexpr unsigned WidestLane = 64;

constexpr Wide powerOfTwo(unsigned Exponent) { return Wide(1) << Exponent; }
constexpr Wide lowMask(unsigned Bits) { return powerOfTwo(Bits) - 1; }
constexpr Wide magnitude(Wide Value) { return Value < 0 ? -Value : Value; }
constexpr bool isPowerOfTwo(Wide Value) {
  return Value > 0 && (Value & (Value - 1)) == 0;
}

/// The number of bits below the sign: 8 for 255 and for -256.
inline unsigned significantBits(Wide Value) {
  const Wide Positive = Value < 0 ? ~Value : Value;
  const auto High = static_cast<uint64_t>(Positive >> WidestLane);
  return High ? WidestLane + llvm::bit_width(High)
              : llvm::bit_width(static_cast<uint64_t>(Positive));
}

/// Counts up to the width of the widest lane.
inline unsigned trailingZeros(Wide Value) {
  return llvm::countr_zero(static_cast<uint64_t>(Value));
}

/// The narrowest lane with at least \p Bits bits.
inline unsigned laneWith(unsigned Bits) {
  return std::max(NarrowestLane, llvm::bit_ceil(Bits));
}

struct IntType {
  unsigned Bits;
  bool Signed;

  Wide min() const { return Signed ? -powerOfTwo(Bits - 1) : 0; }
  Wide max() const { return lowMask(Signed ? Bits - 1 : Bits); }
  Wide wrap(Wide Value) const {
    return ((Value - min()) & lowMask(Bits)) + min();
  }
};

/// The values from Lo to Hi. Past MaxBits an interval is unbounded, and stays
/// so under arithmetic.
struct Interval {
  static constexpr unsigned MaxBits = 100;

  Wide Lo;
  Wide Hi;

  static Interval of(IntType Type) { return {Type.min(), Type.max()}; }
  static Interval unbounded() {
    return {-powerOfTwo(MaxBits + 1), powerOfTwo(MaxBits + 1)};
  }

  /// The bits needed beside a sign.
  unsigned size() const {
    return std::max(significantBits(Lo), significantBits(Hi));
  }
  bool isBounded() const { return size() <= MaxBits; }
  bool isSigned() const { return Lo < 0; }
  bool within(Interval Other) const { return Lo >= Other.Lo && Hi <= Other.Hi; }
  bool fits(IntType Type) const {
    return size() + Type.Signed <= Type.Bits && (Type.Signed || !isSigned());
  }

  /// The narrowest lane that holds every value. It may exceed WidestLane.
  IntType laneType() const {
    return {laneWith(size() + isSigned()), isSigned()};
  }

  Interval join(Interval Other) const {
    return {std::min(Lo, Other.Lo), std::max(Hi, Other.Hi)};
  }
  Interval meet(Interval Other) const {
    return {std::max(Lo, Other.Lo), std::min(Hi, Other.Hi)};
  }

  Interval operator-() const { return {-Hi, -Lo}; }
  Interval operator+(Interval Other) const {
    if (std::max(size(), Other.size()) + 1 >= MaxBits)
      return unbounded();
    return {Lo + Other.Lo, Hi + Other.Hi};
  }
  Interval operator-(Interval Other) const { return *this + -Other; }
  Interval operator*(Interval Other) const {
    if (size() + Other.size() + 1 >= MaxBits)
      return unbounded();
    const auto [Least, Most] = std::minmax(
        {Lo * Other.Lo, Lo * Other.Hi, Hi * Other.Lo, Hi * Other.Hi});
    return {Least, Most};
  }
  Interval operator>>(unsigned Count) const {
    return isBounded() ? Interval{Lo >> Count, Hi >> Count} : unbounded();
  }
};

} // namespace cortune::plan

#endif
