#include "plan/ir/Kernel.h"

#include "plan/ir/graph/Shifted.h"

using namespace llvm;

namespace cortune::plan {

Node *Carried::shiftedProduct() const {
  if (bits() != WordBits || !Next->is(Op::Add) ||
      !is_contained(Next->Operands, Self))
    return nullptr;
  Node *Term = (*Next)[(*Next)[0] == Self ? 1 : 0]->unwrapped(WordBits);
  return isShiftedProduct(Term) ? Term : nullptr;
}

bool Reduction::sumsShiftedProducts() const {
  return Kind == Op::Add && Type.Bits == WordBits && isShiftedProduct(Term);
}

SmallVector<Node *> Kernel::roots() const {
  SmallVector<Node *> Roots;
  for (const Store &Made : Stores)
    Roots.append({Made.Value, Made.Mask});
  for (const Scan &Running : Scans)
    Roots.push_back(Running.Term);
  for (const Winner &Best : Winners) {
    Roots.append({Best.Condition, Best.By ? Best.By->Term : nullptr});
    for (const Winner::Prize &Kept : Best.Prizes)
      Roots.push_back(Kept.InLanes ? Kept.Value : nullptr);
  }
  for (const Reduction &Total : Reductions)
    Roots.push_back(Total.Term);
  for (const Carried &Earlier : Histories)
    Roots.push_back(Earlier.Self);
  for (const Carried &Serial : Recurrences)
    Roots.push_back(Serial.Next);
  for (const auto &[Scope, Inner] : InnerLoops) {
    append_range(Roots, Inner.Results);
    for (const Carried &Phi : Inner.Phis)
      Roots.append({Phi.Start, Phi.Next});
  }
  Roots.append({Exit, Doubt});
  erase(Roots, nullptr);
  return Roots;
}

void Kernel::complete() {
  const SmallVector<Node *> Roots = roots();
  Live = reachableFrom(Roots);
  for (Node *Root : Roots)
    ++Root->Uses;
  // A scan supplies its next value whole.
  for (const Scan &Running : Scans)
    ++Running.Next->Uses;
  for (const Node *User : Live)
    for (Node *Operand : User->Operands)
      ++Operand->Uses;
}

bool Kernel::isIdle() const {
  return Stores.empty() && Reductions.empty() && Scans.empty() &&
         Winners.empty() && Recurrences.empty() && !Doubt;
}

bool Kernel::carriesValues() const {
  return !Reductions.empty() || !Scans.empty() || !Winners.empty() ||
         !Recurrences.empty() || !Histories.empty();
}

bool Kernel::hasMaskedStores() const {
  return any_of(Stores, std::mem_fn(&Store::Mask));
}

Wide identityOf(Op Kind, IntType Type) {
  switch (Kind) {
  case Op::And:
    return -1;
  case Op::Min:
    return Type.max();
  case Op::Max:
    return Type.min();
  case Op::FMin:
    return Infinity;
  case Op::FMax:
    return Infinity | powerOfTwo(FloatBits - 1);
  case Op::FAdd: // Negative zero.
    return powerOfTwo(FloatBits - 1);
  default:
    return 0;
  }
}

} // namespace cortune::plan
