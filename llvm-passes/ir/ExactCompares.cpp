// cortune-exact-compares: keeps LLVM's SLP vectoriser from comparing floats on
// NEON.
//
//   out[0] = a[0] > b[0];  ...  out[3] = a[3] > b[3];
//
// becomes one vcgt.f32, which takes every denormal for zero: LLVM keeps strict
// float arithmetic off NEON, but not comparisons. No instruction can opt out of
// SLP, so a function with two comparisons that a flush could change skips it.

#include "pipeline/Record.h"
#include "support/FloatStatus.h"
#include "support/PassContext.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace cortune {
namespace {

constexpr StringLiteral SLP = "slp-vectorizer";

PreservedAnalyses run(PassContext &Context) {
  Function &F = Context.function();
  const StringRef Skipped =
      F.getFnAttribute(SkippedPassesAttribute).getValueAsString();
  if (is_contained(split(Skipped, ','), SLP) ||
      count_if(instructions(F), guard::flushCouldChange) < 2)
    return PreservedAnalyses::all();
  Context.applied(*find_if(instructions(F), guard::flushCouldChange),
                  "KeptScalar",
                  "NEON would compare denormals as zero, so this function "
                  "skips the SLP vectoriser");
  F.addFnAttr(SkippedPassesAttribute, (SLP + "," + Skipped).str());
  return PreservedAnalyses::all();
}

const PassInfo Info("cortune-exact-compares",
                    "Keeps LLVM from comparing denormals as zero", {}, run);

} // namespace
} // namespace cortune
