// Emits a loop in several ways and widths, and prices each.

#ifndef CORTUNE_PLAN_CHOOSE_TRIALS_H
#define CORTUNE_PLAN_CHOOSE_TRIALS_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

struct Trial {
  unsigned Lanes;
  double Cycles;
  unsigned Instructions;
  bool Spills;
  bool ReadsAhead;
  llvm::SmallSetVector<const Walk *, 2> LackHints;
};

/// The trials of one translation, by rising lanes.
struct Candidate {
  std::unique_ptr<Kernel> K;
  llvm::SmallVector<Trial> Trials = {};
  llvm::SetVector<const llvm::SCEV *> Needed = {};
  unsigned Best = 0;
  Verdict Refused = {};

  double cycles() const { return Trials[Best].Cycles; }
};

Candidate bestCandidate(Plan &P, const Limits &Allowed);

} // namespace cortune::plan

#endif
