#ifndef CORTUNE_PLAN_TRANSFORM_LANEFACTORS_H
#define CORTUNE_PLAN_TRANSFORM_LANEFACTORS_H

namespace llvm {
class Use;
} // namespace llvm

namespace cortune::plan {

/// True if \p Operand is a factor that the multiply could take from one lane of
/// a D register, were it the same in all lanes.
bool takesLane(const llvm::Use &Operand);

} // namespace cortune::plan

#endif
