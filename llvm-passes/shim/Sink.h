// Passes strings to the Rust driver.
#ifndef CORTUNE_SHIM_SINK_H
#define CORTUNE_SHIM_SINK_H

#include "shim/Shim.h"

#include "llvm/ADT/StringRef.h"

namespace cortune {

inline void send(CortuneSink Sink, llvm::StringRef Text) {
  Sink.Receive(Sink.Context, Text.data(), Text.size());
}

} // namespace cortune

#endif
