#ifndef CORTUNE_PLUGIN_H
#define CORTUNE_PLUGIN_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace cortune {

/// Teaches \p Builder the names of the IR passes and adds them to its default
/// pipelines. Machine passes register themselves when the plugin is loaded.
void registerWith(llvm::PassBuilder &Builder);

/// Adds the IR passes to the extension points of the default pipelines.
void joinDefaultPipelines(llvm::PassBuilder &Builder);

} // namespace cortune

#endif
