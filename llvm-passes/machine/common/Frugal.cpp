// The best order is NP-hard to find. This works from the last instruction
// upwards, always taking one that ends the most values and begins the fewest.
// Much depends on which of several equals it takes, so it tries each rule.

#include "machine/common/Frugal.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace cortune::machine {
namespace {

/// The values in use at a point, which moves upwards.
class Liveness {
public:
  explicit Liveness(const Dataflow &Flow)
      : Flow(Flow), InUse(Flow.Values.size()) {
    for (const auto &[Index, Value] : enumerate(Flow.Values))
      if (Value.Lasts)
        set(Index, true);
  }

  /// How many more slots are in use before \p Node than after it.
  int growth(const Dataflow::Node &Node, Dataflow::Bank Of) const {
    int Growth = 0;
    for (const unsigned Value : Node.Defs)
      Growth -= InUse[Value] ? Flow.Values[Value].Size.*Of : 0;
    for (const unsigned Value : Node.Uses)
      Growth += InUse[Value] ? 0 : Flow.Values[Value].Size.*Of;
    return Growth;
  }

  void pass(const Dataflow::Node &Node) {
    for (const unsigned Value : Node.Defs)
      set(Value, false);
    for (const unsigned Value : Node.Uses)
      set(Value, true);
  }

  Demand Now;

private:
  void set(unsigned Value, bool Used) {
    const int Sign = (Used ? 1 : 0) - (InUse[Value] ? 1 : 0);
    Now.Vector += Sign * Flow.Values[Value].Size.Vector;
    Now.Core += Sign * Flow.Values[Value].Size.Core;
    InUse[Value] = Used;
  }

  const Dataflow &Flow;
  BitVector InUse;
};

enum class Rule : uint8_t {
  /// Finishes the expression that has been begun.
  NewestReady,
  /// Unblocks the producers in their turn, as a chain of loads needs.
  LatestSource,
  LatestGiven,
};

std::vector<unsigned> latestSources(const Dataflow &Flow) {
  std::vector<unsigned> Writers(Flow.Values.size());
  std::vector<unsigned> Latest(Flow.Nodes.size());
  for (const auto &[Index, Node] : enumerate(Flow.Nodes)) {
    for (const unsigned Value : Node.Uses)
      Latest[Index] = std::max(Latest[Index], Writers[Value]);
    for (const unsigned Value : Node.Defs)
      Writers[Value] = Index + 1;
  }
  return Latest;
}

std::vector<unsigned> orderBy(const Dataflow &Flow, Dataflow::Bank Spared,
                              Rule Ties) {
  std::vector<unsigned> Waiting(Flow.Nodes.size());
  for (const Dataflow::Node &Node : Flow.Nodes)
    for (const unsigned Earlier : Node.After)
      ++Waiting[Earlier];
  const auto All = seq<unsigned>(Flow.Nodes.size());
  SmallVector<unsigned> Ready;
  copy_if(All, std::back_inserter(Ready),
          [&](unsigned Index) { return Waiting[Index] == 0; });
  std::vector<unsigned> Ranks(Flow.Nodes.size());
  if (Ties == Rule::LatestSource)
    Ranks = latestSources(Flow);
  else if (Ties == Rule::LatestGiven)
    Ranks.assign(All.begin(), All.end());

  Liveness Live(Flow);
  std::vector<unsigned> Order;
  while (!Ready.empty()) {
    std::tuple Best(std::numeric_limits<int>::min(), 0U, size_t{0});
    for (const auto &[Place, Index] : enumerate(Ready))
      Best = std::max(
          Best, {-Live.growth(Flow.Nodes[Index], Spared), Ranks[Index], Place});
    const auto *Next = Ready.begin() + std::get<2>(Best);
    const Dataflow::Node &Node = Flow.Nodes[Order.emplace_back(*Next)];
    Ready.erase(Next);
    Live.pass(Node);
    for (const unsigned Earlier : Node.After)
      if (--Waiting[Earlier] == 0)
        Ready.push_back(Earlier);
  }
  std::reverse(Order.begin(), Order.end());
  return Order;
}

} // namespace

Demand Dataflow::peak(ArrayRef<unsigned> Order) const {
  Liveness Live(*this);
  Demand Peak = Live.Now;
  for (const unsigned Index : reverse(Order)) {
    Live.pass(Nodes[Index]);
    Peak = {std::max(Peak.Vector, Live.Now.Vector),
            std::max(Peak.Core, Live.Now.Core)};
  }
  return Peak;
}

Demand Dataflow::peakAsGiven() const {
  return peak(to_vector(seq<unsigned>(Nodes.size())));
}

std::vector<unsigned> Dataflow::frugalOrder(Bank Spared) const {
  std::vector<unsigned> Best;
  for (const Rule Ties :
       {Rule::LatestGiven, Rule::LatestSource, Rule::NewestReady}) {
    std::vector<unsigned> Order = orderBy(*this, Spared, Ties);
    if (Best.empty() || peak(Order).*Spared < peak(Best).*Spared)
      Best = std::move(Order);
  }
  return Best;
}

} // namespace cortune::machine
