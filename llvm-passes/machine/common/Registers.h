// ARM's registers as one row of 32-bit slots.
//
// s0 to s31 are slots 0 to 31; d<n> is slots 2n and 2n+1, which carries on to
// 63; the core registers and the two sets of condition flags follow. A tuple is
// the slots of its parts, so overlap is a bitwise and.

#ifndef CORTUNE_MACHINE_COMMON_REGISTERS_H
#define CORTUNE_MACHINE_COMMON_REGISTERS_H

#include "llvm/ADT/bit.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

#include <array>
#include <vector>

namespace cortune::machine {

using SlotMask = unsigned __int128;

constexpr unsigned SingleSlots = 32;
constexpr unsigned FirstCoreSlot = 64;
constexpr unsigned StackPointerSlot = FirstCoreSlot + 13;
constexpr unsigned LinkSlot = FirstCoreSlot + 14;
constexpr unsigned ProgramCounterSlot = FirstCoreSlot + 15;
constexpr unsigned FlagsSlot = FirstCoreSlot + 16;
constexpr unsigned FloatFlagsSlot = FlagsSlot + 1;
constexpr unsigned SlotCount = FloatFlagsSlot + 1;

constexpr SlotMask slotBit(unsigned Slot) { return SlotMask(1) << Slot; }
constexpr SlotMask slotRange(unsigned First, unsigned Count) {
  return (slotBit(Count) - 1) << First;
}
constexpr bool hasSlot(SlotMask Mask, unsigned Slot) {
  return (Mask & slotBit(Slot)) != 0;
}

constexpr SlotMask VectorSlots = slotRange(0, FirstCoreSlot);
constexpr SlotMask CoreSlots =
    slotRange(FirstCoreSlot, FlagsSlot - FirstCoreSlot);

inline unsigned firstSlot(SlotMask Mask) {
  const auto Low = static_cast<uint64_t>(Mask);
  return Low != 0 ? llvm::countr_zero(Low)
                  : FirstCoreSlot + llvm::countr_zero(static_cast<uint64_t>(
                                        Mask >> FirstCoreSlot));
}

inline unsigned countSlots(SlotMask Mask) {
  return llvm::popcount(static_cast<uint64_t>(Mask)) +
         llvm::popcount(static_cast<uint64_t>(Mask >> FirstCoreSlot));
}

/// The slots of a mask in rising order, for a range-based loop.
class EachSlot {
public:
  explicit EachSlot(SlotMask Mask) : Left(Mask) {}
  EachSlot begin() const { return *this; }
  static EachSlot end() { return EachSlot(0); }
  unsigned operator*() const { return firstSlot(Left); }
  void operator++() { Left &= Left - 1; }
  bool operator==(const EachSlot &) const = default;

private:
  SlotMask Left;
};

class Registers {
public:
  using Class = llvm::TargetRegisterClass;

  static const Registers &of(const llvm::TargetRegisterInfo &TRI);

  /// Empty for system registers.
  SlotMask slots(llvm::MCRegister Reg) const { return Slots[Reg.id()]; }

  /// The slots at which a member of \p Kind starts.
  SlotMask starts(const Class &Kind) const { return Starts[Kind.getID()]; }

  /// The member of \p Kind that starts at \p Slot, or no register.
  llvm::MCRegister at(const Class &Kind, unsigned Slot) const {
    return Members[Kind.getID()][Slot];
  }

  /// The core, S, D or Q class, for a register of \p Width slots at \p Slot.
  const Class &plainClass(unsigned Slot, unsigned Width) const;

  const Class &named(llvm::StringRef Name) const { return *ByName.at(Name); }

private:
  explicit Registers(const llvm::TargetRegisterInfo &TRI);

  std::vector<SlotMask> Slots;
  std::vector<SlotMask> Starts;
  std::vector<std::array<llvm::MCRegister, SlotCount>> Members;
  llvm::StringMap<const Class *> ByName;
};

} // namespace cortune::machine

#endif
