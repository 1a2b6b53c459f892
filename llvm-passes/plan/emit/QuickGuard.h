// A float guard that reads FPSCR once, for a few operations in a row.
//
//   if (pause == 0) {
//     the operations on NEON;
//     if (FPSCR shows no flush, and rounding is to nearest) goto done;
//     pause = 64;
//   }
//   pause--; the operations on the VFP;
//
// It cannot tell its own flags from earlier ones, and must not clear an
// underflow. So after any failure, the file's guards rest for a while. No
// result depends on that counter.

#ifndef CORTUNE_PLAN_EMIT_QUICKGUARD_H
#define CORTUNE_PLAN_EMIT_QUICKGUARD_H

#include "llvm/IR/BasicBlock.h"

namespace cortune::plan {

/// Guards \p Fast, which has one predecessor and one successor of its own and
/// may run twice, and adds its copy for the VFP. A comparison of floats at its
/// end shares the guard's wait for FPSCR. No analysis stays valid. Returns the
/// block that follows a check that has passed.
llvm::BasicBlock &addQuickGuard(llvm::BasicBlock &Fast);

} // namespace cortune::plan

#endif
