// Rewrites of a scalar loop after which it may have a plan. They are tried on a
// copy, which is kept only if that plan is the faster one.

#ifndef CORTUNE_PLAN_TRANSFORM_RESHAPE_H
#define CORTUNE_PLAN_TRANSFORM_RESHAPE_H

#include "plan/ir/Plan.h"

namespace cortune::plan {

struct Reshape {
  /// What was done, for the remark.
  llvm::StringLiteral Effect;
  bool (*Suits)(llvm::Loop &L, const PassContext &Context);
  /// Returns the header of the loop that is to be planned, or null if it gave
  /// up. It may leave any analysis stale.
  llvm::BasicBlock *(*Apply)(llvm::Loop &L, const PassContext &Context);
  /// If set, it computes at the end of \p Fork when the copy \p L is to run.
  /// It sees that before any change.
  llvm::Value *(*Test)(llvm::Loop &L, llvm::BasicBlock &Fork,
                       const PassContext &Context) = nullptr;
  /// What it adds to each run of the loop, besides the plan's set-up.
  int SetUpCycles = 0;
  /// The share of the iterations that it may leave to scalar code.
  double LeftOver = 0;
};

/// Small copies, SIMD32 intrinsics and their inline assembly become plain IR.
extern const Reshape SpellOut;
/// False if \p L makes a call that would stop any plan even then.
bool hasOnlySpeltCalls(const llvm::Loop &L);
/// `*(c ? p : q)` becomes two loads under a branch.
extern const Reshape SeparateLoads;
/// A store that LLVM has merged from the arms of a branch goes back there.
extern const Reshape SeparateStores;
/// A histogram of a few bins becomes as many sums. Its test holds only for the
/// loop as it was, so it comes first.
extern const Reshape CountBins;
/// Tests on counters, and rings, leave a loop that runs while they stand still.
extern const Reshape Segments;

/// A loop that walks down columns and the loop around it change places.
struct Interchange {
  /// \p P is built. Returns the test under which that is right, computed in the
  /// preheader, or null if it is not or does not pay.
  static llvm::Value *test(Plan &P);
  /// True if \p N is two loops that only count, with all work in the inner one.
  static bool onlyCounts(const Nest &N);
  static llvm::BasicBlock *apply(Nest &N);
};

/// An inner loop that follows another, and that an invariant may skip.
struct LeftOvers {
  static std::optional<LeftOvers> in(const Nest &N);
  /// Computes in the preheader whether it is skipped.
  llvm::Value *test(llvm::Loop &Nest) const;
  /// Invalidates the analyses, and \p Nest with them.
  void drop(llvm::Loop &Nest, const PassContext &Context) const;

  llvm::Value *Condition;
  /// The value of that for which it is skipped.
  bool IfNone;
};

/// Drops from a nest what a test before it shows to be needless.
struct Narrowing {
  llvm::StringLiteral Effect;
  /// On a nest for which it was tried. It is 1 on the copy.
  const char *Mark;
  bool (*Suits)(llvm::Loop &Nest, const PassContext &Context);
  /// Returns the test under which that was right, computed before \p Place.
  llvm::Value *(*Apply)(llvm::Loop &Nest, llvm::Instruction &Place,
                        const PassContext &Context);
};

/// Inner loops lose the iterations that a test on their counter skips.
extern const Narrowing Trim;
/// A nest loses its bounds checks.
extern const Narrowing CheckAhead;

/// These turn into phis the loads of what an earlier iteration has chosen or
/// stored, and return whether there were any. That serves scalar code too.
bool carryChosenLoads(Nest &N);
bool carryStoredLoads(Plan &P, const Overlaps &Order);

/// Moves out of a nest the invariant loads that wait for the test before an
/// inner loop.
bool hoistGuardedLoads(Nest &N);

/// A condition that is yet to be chosen. Scalar evolution would take a constant
/// at its word.
inline llvm::Value *undecided(llvm::IRBuilder<> &Builder) {
  return Builder.CreateFreeze(llvm::PoisonValue::get(Builder.getInt1Ty()));
}

Analyses analysesOf(const PassContext &Context);

/// Brings the analyses up to date, and the loop at \p Header into its canonical
/// form. Null if there is no such loop any more.
llvm::Loop *reanalysed(llvm::BasicBlock *Header, const PassContext &Context);

} // namespace cortune::plan

#endif
