// Read-only view of the YAML files in configs/ that are built into the plugin.

#ifndef CORTUNE_TARGET_FACTS_H
#define CORTUNE_TARGET_FACTS_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

/// Defines `const char Symbol[]` as the text of a file under configs/.
#define CORTUNE_EMBED_CONFIG(Symbol, Path)                                     \
  __asm__(".pushsection .rodata\n" #Symbol ":\n"                               \
          ".incbin \"" CORTUNE_CONFIGS "/" Path "\"\n"                         \
          ".byte 0\n.popsection");                                             \
  extern "C" __attribute__((visibility("hidden"))) const char Symbol[]

namespace cortune {

/// A YAML node: a scalar, a list, or a map in file order. The files are part
/// of the build, so a missing or mistyped entry is a fatal error.
struct Facts {
  static Facts parse(llvm::StringRef Yaml);

  /// The entry at a dotted path, or null. List items go by their index.
  const Facts *find(llvm::StringRef Path) const;
  const Facts &operator[](llvm::StringRef Path) const;
  int number() const;
  int numberOr(llvm::StringRef Path, int Absent) const;
  /// True if the entry at \p Path is there, and says so.
  bool isSet(llvm::StringRef Path) const;

  std::string Key;
  std::string Text;
  std::vector<Facts> Children;
};

} // namespace cortune

#endif
