// Loads or stores of adjacent words, which ldm and stm can move.

#ifndef CORTUNE_MACHINE_COMMON_RUNS_H
#define CORTUNE_MACHINE_COMMON_RUNS_H

#include "machine/common/Body.h"

namespace cortune::machine {

/// The ids of operations, by rising address.
using Run = llvm::SmallVector<unsigned, 8>;

/// Two words take as long in one instruction as in two.
constexpr unsigned MinRunLength = 3;

/// A quick test, which looks only at the names of the base registers.
bool mayHaveRun(const Target &T, const llvm::MachineBasicBlock &Block);

/// The runs of \p Code, cut to at most \p MaxLength, the longest first.
llvm::SmallVector<Run> findRuns(const Target &T, const Body &Code,
                                unsigned MaxLength);

/// \p Code with one operation in place of \p Members, if no dependence forbids
/// it. \p Originals are the operations that \p Code was made from. The new one
/// has their data as its operands, which get rising registers, then the base.
std::optional<Body> withRun(const Target &T, Body Code, const Run &Members,
                            llvm::ArrayRef<Operation> Originals);

} // namespace cortune::machine

#endif
