// The parts of a guard that makes NEON's floating point exact.
//
// NEON flushes denormals, but raises FPSCR's IDC or UFC flag whenever it does.
// So a strip of iterations runs on NEON with both flags clear. If either is set
// afterwards, the strip is undone and the scalar loop runs it again.
//
// Stores go ahead before the check. That is harmless, since the source stores
// to the same places, and no address, exit or store depends on a float. What
// the loop also reads is copied to the stack first.

#ifndef CORTUNE_VECTORIZE_FLOATGUARD_H
#define CORTUNE_VECTORIZE_FLOATGUARD_H

#include "ir/vectorize/Plan.h"
#include "ir/vectorize/lower/Stage.h"

namespace cortune::vectorize {

/// True if \p Status asks for a rounding mode that NEON does not have.
llvm::Value *roundsOtherwise(llvm::IRBuilder<> &Builder, llvm::Value *Status);
/// Weights for a branch whose first successor is unlikely.
llvm::MDNode *rarelyTaken(llvm::IRBuilder<> &Builder);

class FloatGuard {
public:
  using Invariants = llvm::function_ref<llvm::Value *(const llvm::SCEV *)>;

  /// \p MayOverwrite tells at run time whether stores hit other walks' data.
  FloatGuard(const Plan &P, unsigned MaxStrip, llvm::Value *MayOverwrite,
             Invariants ValueOf, llvm::IRBuilder<> &Builder);

  unsigned stripLength() const { return Length; }

  /// Clears the flags that are set in \p Status, and returns the new status.
  llvm::Value *takeFlags(llvm::Value *Status);
  /// Gives back the flags that were set in \p Status.
  void returnFlags(llvm::Value *Status);

  /// Begins a strip. The carries pass through, so that nothing computed from
  /// them can move above this point.
  llvm::SmallVector<Backup> begin(llvm::Value *First, llvm::Value *Count,
                                  PhiValues &Carries);
  /// Ends it once \p Carries are computed, and returns the status.
  llvm::Value *end(const PhiValues &Carries);
  llvm::Value *failed(llvm::Value *Status);
  /// Restores the memory, and the status from before the strip.
  void undo(llvm::Value *First, llvm::Value *Count, llvm::Value *Status);

  /// Labels the guarded instructions of \p Emitted for cortune-guard-check.
  static void label(const Stage &Emitted);

private:
  struct Saved {
    const Walk *Of;
    llvm::Value *Buffer;
  };

  llvm::Value *copyStart(const Saved &Copy, llvm::Value *First);
  void copy(const Saved &Copy, llvm::Value *First, llvm::Value *Count,
            bool Restores);

  const Plan &P;
  llvm::Value *MayOverwrite;
  Invariants ValueOf;
  llvm::IRBuilder<> &Builder;
  unsigned Flags;
  unsigned Length;
  llvm::SmallVector<Saved, 2> Copies;
};

} // namespace cortune::vectorize

#endif
