// Sets LLVM's command-line options after the command line has been parsed.
#ifndef CORTUNE_PIPELINE_OPTIONS_H
#define CORTUNE_PIPELINE_OPTIONS_H

#include "llvm/Support/CommandLine.h"

namespace cortune {

/// Returns false if there is no such option or it refuses the value.
inline bool setOption(llvm::StringRef Name, llvm::StringRef Value) {
  llvm::cl::Option *Option = llvm::cl::getRegisteredOptions().lookup(Name);
  if (Option == nullptr)
    return false;
  if (Option->getValueExpectedFlag() == llvm::cl::ValueDisallowed &&
      !Value.empty())
    return false;
  llvm::SmallVector<llvm::StringRef> Values{Value};
  if ((Option->getMiscFlags() & llvm::cl::CommaSeparated) != 0) {
    Values.clear();
    Value.split(Values, ',');
  }
  return llvm::none_of(Values, [&](llvm::StringRef Each) {
    return Option->addOccurrence(0, Name, Each);
  });
}

} // namespace cortune

#endif
