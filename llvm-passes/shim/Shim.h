/* What the Rust driver needs from LLVM's C++ API. bindgen reads this file. */
#ifndef CORTUNE_SHIM_SHIM_H
#define CORTUNE_SHIM_SHIM_H

#endif
