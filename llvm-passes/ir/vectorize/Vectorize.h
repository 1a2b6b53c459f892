#ifndef CORTUNE_VECTORIZE_VECTORIZE_H
#define CORTUNE_VECTORIZE_VECTORIZE_H

#include "ir/vectorize/Plan.h"

namespace cortune::vectorize {

/// The settings, for its function, of the pass that would take the loop of the
/// analysed plan \p P.
Settings settingsFor(const Plan &P);
Limits limitsFrom(const Settings &Chosen, const llvm::Loop &L);

} // namespace cortune::vectorize

#endif
