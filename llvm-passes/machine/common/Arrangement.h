// A body in one stage, with a new order and new registers.

#ifndef CORTUNE_MACHINE_COMMON_ARRANGEMENT_H
#define CORTUNE_MACHINE_COMMON_ARRANGEMENT_H

#include "machine/common/Allocation.h"

namespace cortune::machine {

struct Arrangement {
  /// The boldest list schedule of \p Code that the registers suffice for.
  static std::optional<Arrangement> of(const Target &T, const Body &Code,
                                       Supply Offered);

  Schedule Plan;
  Allocation Places;
  /// For one run through it.
  int Cycles;
  /// These point into the body.
  std::vector<Instance> Instances;
};

/// The best order that a body can have with its registers as they are.
struct InPlace {
  static InPlace of(const Target &T, Body Code);

  Schedule Plan;
  /// For one run in that order, and in the body's own.
  int Cycles;
  int OldCycles;
  /// For each iteration of a loop.
  double Interval;
};

} // namespace cortune::machine

#endif
