// Gives LLVM's process-wide options a function's own values while passes work
// on that function.
#ifndef CORTUNE_PIPELINE_FUNCTIONOPTIONS_H
#define CORTUNE_PIPELINE_FUNCTIONOPTIONS_H

#include <map>
#include <string>

namespace llvm {
class PassInstrumentationCallbacks;
} // namespace llvm

namespace cortune {

/// Starts to obey the functions' options. Only the driver may ask for this, as
/// it also keeps the tool to one thread. \p Common holds the pipeline's values
/// for all other code.
void obeyFunctionOptions(const std::map<std::string, std::string> &Common);

/// Switches the options between IR passes. The code generator needs no call.
void registerFunctionOptions(llvm::PassInstrumentationCallbacks &Callbacks);

} // namespace cortune

#endif
