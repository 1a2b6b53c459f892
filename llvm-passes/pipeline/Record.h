// A Pipeline as the driver hands it over, and as it travels in bitcode to the
// linker.
#ifndef CORTUNE_PIPELINE_RECORD_H
#define CORTUNE_PIPELINE_RECORD_H

#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace cortune {

/// The passes of LLVM that skip a function, separated by commas.
constexpr llvm::StringLiteral SkippedPassesAttribute = "cortune-skip";
/// Function passes, in opt's syntax, that run on a function after all others.
constexpr llvm::StringLiteral LastPassesAttribute = "cortune-then";

/// What a pipeline says about one function, or about all that it does not name.
struct FunctionSettings {
  /// Whether the plugin's passes that `Attributes` does not name are off.
  bool OthersOff = false;
  std::map<std::string, std::string> Attributes;
  /// An unroll count for loops that have no pragma.
  std::optional<int> Unroll;
};

/// The JSON form is written by `src/config/pipeline/record.rs`.
struct PipelineRecord {
  /// Replaces the host's own passes, if present.
  std::optional<std::vector<std::string>> Passes;
  std::map<std::string, std::string> Options;
  FunctionSettings Default;
  std::map<std::string, FunctionSettings> Functions;

  /// Stops the compilation if `JSON` is no record.
  static PipelineRecord parse(llvm::StringRef JSON);

  /// Writes the settings into each function, where they stay through linking.
  void markFunctions(llvm::Module &M) const;
};

} // namespace cortune

#endif
