// Rewrites the scalar float arithmetic of a loop as arithmetic on D registers.
//
// Values that are loaded or stored side by side, such as the halves of a
// complex number, share a register, and so does what is computed from them. Any
// other value fills both lanes: a lane of left-over bits could look like a
// denormal.

#ifndef CORTUNE_PLAN_EMIT_PACK_PACKER_H
#define CORTUNE_PLAN_EMIT_PACK_PACKER_H

#include "support/PassContext.h"

namespace cortune::neon_float {

/// \p L is canonical, and leaves only through its latch.
void packLoop(llvm::Loop &L, const PassContext &Context);

} // namespace cortune::neon_float

#endif
