#ifndef CORTUNE_PLAN_TRANSFORM_TILE_H
#define CORTUNE_PLAN_TRANSFORM_TILE_H

#include "plan/transform/Grid.h"

namespace cortune::plan {

/// A loop of a Grid that can be cut into tiles, each of which then serves all
/// rows before the next begins. `keepElement` has been over the Grid.
struct Tiling {
  static std::optional<Tiling> of(const Grid &G, const PassContext &Context);

  /// True if an inner loop takes long steps through lines that the next row
  /// needs too.
  static bool sharedLines(const Grid &G, const PassContext &Context);

  /// Computes before \p Place the iterations that cover about \p Bytes, and
  /// whether the loop has more.
  std::pair<llvm::Value *, llvm::Value *>
  lengthFor(unsigned Bytes, llvm::Instruction &Place,
            const PassContext &Context) const;
  /// It leaves the analyses stale.
  void apply(const Grid &G, llvm::Value *Length,
             const PassContext &Context) const;

  llvm::Loop *Cut;
  /// How much an iteration of that spans of the array that the rows share.
  const llvm::SCEV *Pitch;
  /// What that loop carries, if anything, and the store of its result.
  llvm::PHINode *Sum = nullptr;
  llvm::StoreInst *Result = nullptr;
};

} // namespace cortune::plan

#endif
