#include "plan/ir/Kernel.h"

using namespace llvm;

namespace cortune::plan {

SmallVector<Node *> Kernel::roots() const {
  SmallVector<Node *> Roots;
  for (const Store &Made : Stores)
    Roots.push_back(Made.Value);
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
  return Roots;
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
