// Emits packs of 32-bit or 64-bit words.

#ifndef CORTUNE_PLAN_EMIT_PACK_WORDS_H
#define CORTUNE_PLAN_EMIT_PACK_WORDS_H

#include "plan/ir/Packs.h"

namespace cortune::words {

/// Adds the operations of \p Plan, and deletes the scalars that they replace.
/// A scalar that is read before its pack is complete stays.
void emitWords(const Packs &Plan);

} // namespace cortune::words

#endif
