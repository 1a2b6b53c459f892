#ifndef CORTUNE_VECTORIZE_LANEFACTORS_H
#define CORTUNE_VECTORIZE_LANEFACTORS_H

namespace llvm {
class Use;
} // namespace llvm

namespace cortune::vectorize {

/// True if \p Operand is a factor that the multiply could take from one lane of
/// a D register, were it the same in all lanes.
bool takesLane(const llvm::Use &Operand);

} // namespace cortune::vectorize

#endif
