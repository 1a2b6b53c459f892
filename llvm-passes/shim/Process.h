// Surviving a failure inside LLVM.
#ifndef CORTUNE_SHIM_PROCESS_H
#define CORTUNE_SHIM_PROCESS_H

#include "shim/Shim.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace cortune {

/// Turns an abort or a crash in \p Work into an error, once
/// cortuneExitOnFailure has been called. What it worked on is then spoilt.
void recovering(CortuneSink Errors, llvm::function_ref<void()> Work);

} // namespace cortune

#endif
