#ifndef CORTUNE_EXACT_ALIGNMENT_H
#define CORTUNE_EXACT_ALIGNMENT_H

#include "llvm/IR/Value.h"
#include "llvm/Support/Alignment.h"

namespace cortune {

/// Too little for ldm, ldrd, vldr or a word's hint.
constexpr llvm::Align Unmergeable = llvm::Align::Constant<2>();

/// True if a word is loaded or stored through \p Pointer that only a pointer's
/// type calls aligned, and that is no member of a struct.
bool mayBeCast(const llvm::Value &Pointer);

} // namespace cortune

#endif
