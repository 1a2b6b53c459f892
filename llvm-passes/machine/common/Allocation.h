// Gives each group of a scheduled body its registers.

#ifndef CORTUNE_MACHINE_COMMON_ALLOCATION_H
#define CORTUNE_MACHINE_COMMON_ALLOCATION_H

#include "machine/common/Graph.h"
#include "machine/common/Instance.h"

namespace cortune::machine {

/// The registers on offer.
struct Supply {
  /// \p Replaced is a block whose own use of a register does not count.
  static Supply of(const Target &T,
                   const llvm::MachineBasicBlock *Replaced = nullptr);

  Supply withoutCostly() const { return {Forbidden | Costly, 0, 0}; }

  /// Cycles in each call of the function to save and restore what is \p Used.
  double priceOf(SlotMask Used) const;

  SlotMask Forbidden;
  /// Taken only when nothing else is free.
  SlotMask Costly;
  /// Cycles for having a vpush at all.
  int VectorSavePrice;
};

class Allocation {
public:
  /// Fails if the registers do not suffice.
  static std::optional<Allocation> find(const Body &Code, const Groups &Grouped,
                                        const Schedule &Plan, int Period,
                                        Supply Offered);

  int period() const { return Period; }
  /// All that any value ever occupies.
  SlotMask used() const { return Used; }

  unsigned slotOf(const Member &Value, int Iteration) const;

  Instance instanceOf(const Operation &Op, const Groups &Grouped,
                      const Registers &Regs, int Iteration) const;

private:
  int Period = 1;
  SlotMask Used = 0;
  /// By group, then by iteration within the period.
  std::vector<unsigned> Starts;
};

} // namespace cortune::machine

#endif
