//! inkwell and the C++ shim behind safe types.
