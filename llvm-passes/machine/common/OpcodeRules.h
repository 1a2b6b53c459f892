// Finds an opcode's entry in configs/cores/opcodes.yaml.

#ifndef CORTUNE_MACHINE_COMMON_OPCODERULES_H
#define CORTUNE_MACHINE_COMMON_OPCODERULES_H

#include "target/Facts.h"

namespace cortune::machine {

/// The first entry whose pattern matches, or null.
const Facts *ruleFor(llvm::StringRef Opcode);

} // namespace cortune::machine

#endif
