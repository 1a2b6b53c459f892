// The core that a function is tuned for, with its facts from configs/cores/.

#ifndef CORTUNE_TARGET_CORE_H
#define CORTUNE_TARGET_CORE_H

#include "target/Facts.h"

namespace llvm {
class Function;
class Triple;
} // namespace llvm

namespace cortune {

/// True for little-endian ARMv7-A, the only target that the passes change.
bool isArmV7A(const llvm::Triple &Target);

class Core {
public:
  /// Code for a generic ARMv7-A is tuned for the Cortex-A8, and code for any
  /// other named core for the Cortex-A9, which later cores resemble more.
  static const Core &named(llvm::StringRef Cpu);
  /// The core that `-mtune` names, or else `-mcpu`, or else \p Otherwise.
  static const Core &of(const llvm::Function &F,
                        llvm::StringRef Otherwise = "");

  const Facts &facts() const { return Root; }
  unsigned number(llvm::StringRef Path) const { return Root[Path].number(); }

private:
  explicit Core(llvm::StringRef Yaml) : Root(Facts::parse(Yaml)) {}

  Facts Root;
};

} // namespace cortune

#endif
