// The passes of LLVM that no Pipeline can do without, beyond those that LLVM
// itself marks as required.
#ifndef CORTUNE_PIPELINE_REQUIRED_H
#define CORTUNE_PIPELINE_REQUIRED_H

#include "llvm/ADT/StringSet.h"

#include <optional>

namespace cortune {

class RequiredPasses {
public:
  /// From now on a pass that adds counters runs only the first time that it
  /// comes up: a Pipeline's `default<O3>` repeats the host's.
  void instrumentOnce() { Done.emplace(); }

  /// Whether the pass runs now, or nothing if that is up to the Pipeline.
  std::optional<bool> decide(llvm::StringRef ClassName);

private:
  std::optional<llvm::StringSet<>> Done;
};

} // namespace cortune

#endif
