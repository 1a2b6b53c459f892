// The plan for one pointer that advances by write-back.

#ifndef CORTUNE_PLAN_IR_CHAIN_H
#define CORTUNE_PLAN_IR_CHAIN_H

#include "target/Access.h"

namespace llvm {
class SCEV;
} // namespace llvm

namespace cortune::plan {

/// One access of a chain, and how far the pointer moves after it.
struct Link {
  Access Made;
  const llvm::SCEV *Advance;
};

struct Chain {
  /// Where the first link points.
  const llvm::SCEVAddRecExpr *Address;
  llvm::SmallVector<Link, 4> Links;
  /// Accesses that take an offset from the pointer once it has advanced.
  llvm::SmallVector<Access, 4> Riders;
};

} // namespace cortune::plan

#endif
