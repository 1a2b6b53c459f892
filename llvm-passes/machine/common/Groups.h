// Which values must get their registers together.
//
// The parts of a tuple lie side by side, and a tied result takes the place of
// its source. Such ties join values into groups, each with a fixed shape that
// may only slide along the row of slots as a whole. Values whose register may
// not change form one more group, which cannot slide.

#ifndef CORTUNE_MACHINE_COMMON_GROUPS_H
#define CORTUNE_MACHINE_COMMON_GROUPS_H

#include "machine/common/Body.h"

namespace cortune::machine {

struct Group {
  /// The slots at which it may start.
  SlotMask Starts = ~SlotMask(0);
  /// It must lie in the same place in every iteration.
  bool IsFixed = false;
};

/// An operand of one of a body's operations.
struct Site {
  unsigned Op;
  unsigned Operand;
  uint8_t Lane = 0;
  bool Carried = false;
};

struct Member {
  std::optional<Site> Def;
  llvm::SmallVector<Site, 2> Uses;
  /// `None` for a value that a removed copy left behind.
  int Group = None;
  /// Slots from the start of the group.
  int Offset = 0;
};

struct Groups {
  /// Fails if no choice of registers meets all ties.
  static std::optional<Groups> of(const Body &Code, const Registers &Regs);

  /// The group of the values whose registers cannot change. Its start is 0.
  static constexpr int Pinned = 0;

  std::vector<Group> All;
  /// One for each of the body's values.
  std::vector<Member> Values;
  /// For each place in each group, the values that take turns there.
  std::vector<llvm::SmallVector<unsigned, 4>> Chains;
};

} // namespace cortune::machine

#endif
