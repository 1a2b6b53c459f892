// Passes that the plugin once had. Scripts and bitcode may name them, to no
// effect.

#ifndef CORTUNE_SUPPORT_RETIRED_H
#define CORTUNE_SUPPORT_RETIRED_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

namespace cortune {

/// `src/config/pipeline/passes.rs` has the same list.
inline bool isRetired(llvm::StringRef Name) {
  return llvm::is_contained({"cortune-chase", "cortune-odds", "cortune-tested"},
                            Name);
}

} // namespace cortune

#endif
