// Why a pass or a transform declines.

#ifndef CORTUNE_SUPPORT_REFUSAL_H
#define CORTUNE_SUPPORT_REFUSAL_H

#include "llvm/ADT/Twine.h"

#include <optional>
#include <string>

namespace cortune {

enum class Reason : uint8_t {
#define REASON(Name) Name,
#include "support/Reasons.def"
#undef REASON
};

inline llvm::StringRef codeOf(Reason Why) {
  static constexpr llvm::StringLiteral Codes[] = {
#define REASON(Name) #Name,
#include "support/Reasons.def"
#undef REASON
  };
  return Codes[static_cast<size_t>(Why)];
}

struct Refusal {
  Reason Why;
  /// For people. It may change from release to release.
  std::string Text;
};

/// Empty if nothing stands in the way.
using Verdict = std::optional<Refusal>;

inline Refusal refuse(Reason Why, const llvm::Twine &Text) {
  return {Why, Text.str()};
}

} // namespace cortune

#endif
