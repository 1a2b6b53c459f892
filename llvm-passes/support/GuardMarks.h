// How the vectoriser tells cortune-guard-check about guarded floating point.

#ifndef CORTUNE_SUPPORT_GUARDMARKS_H
#define CORTUNE_SUPPORT_GUARDMARKS_H

#include "llvm/ADT/StringRef.h"

namespace cortune::guard {

/// The `!pcsections` name on guarded instructions.
constexpr llvm::StringLiteral Label = "cortune.guarded";

/// Inline assembly around a strip.
constexpr llvm::StringLiteral Begin = "@ flush flags are clear";
constexpr llvm::StringLiteral End = "vmrs $0, fpscr @ were denormals flushed?";
/// Replaces End, so that the strip always counts as failed.
constexpr const char *EndInFailure = "mvn $0, #0";

} // namespace cortune::guard

#endif
