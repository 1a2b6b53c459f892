// Words for remarks: what stands in the way, and where in the source it is.

#ifndef CORTUNE_PLAN_IR_BLAME_H
#define CORTUNE_PLAN_IR_BLAME_H

#include "plan/ir/Overlap.h"

namespace cortune::plan {

/// Such as " (at mix.c:12:5)", which ends a remark; `cortune explain` reads it.
/// Empty without debug information.
std::string at(const llvm::DebugLoc &Place);
std::string at(const llvm::Instruction &I);
/// Such as " (at mix.c:12:5 and mix.c:13:9)".
std::string at(const llvm::Instruction &First, const llvm::Instruction &Second);
/// A store of the pair, and an access that it may reach.
std::string at(const Suspect &Pair);

/// Where \p L computes the next value of \p Phi.
std::string atUpdate(const llvm::PHINode &Phi, const llvm::Loop &L);
/// The first exit that data decides.
std::string atExit(const Nest &N);

/// Names a call, assembly or another side effect.
std::string effectOf(const llvm::Instruction &I);

/// A call keeps the bound of \p L unknown, if it may change it. It is then the
/// obstacle to name.
Refusal rootCause(const Refusal &Refused, const llvm::Loop &L);

} // namespace cortune::plan

#endif
