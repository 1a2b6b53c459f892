// Orders instructions so that few values are live at once.

#ifndef CORTUNE_MACHINE_COMMON_FRUGAL_H
#define CORTUNE_MACHINE_COMMON_FRUGAL_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <vector>

namespace cortune::machine {

/// Slots in use.
struct Demand {
  int Vector = 0;
  int Core = 0;
};

struct Dataflow {
  using Bank = int Demand::*;

  struct Node {
    /// Indices of values, each at most once.
    llvm::SmallVector<unsigned, 4> Defs;
    llvm::SmallVector<unsigned, 4> Uses;
    /// The nodes that must come earlier. They have lower indices.
    llvm::SmallVector<unsigned, 4> After;
  };

  struct Value {
    Demand Size;
    /// It is still wanted after the last node.
    bool Lasts = false;
  };

  /// The most in use at once, with the nodes in \p Order.
  Demand peak(llvm::ArrayRef<unsigned> Order) const;
  Demand peakAsGiven() const;

  /// The order, of a few that it tries, with the lowest peak in \p Spared.
  std::vector<unsigned> frugalOrder(Bank Spared) const;

  std::vector<Node> Nodes;
  std::vector<Value> Values;
};

} // namespace cortune::machine

#endif
