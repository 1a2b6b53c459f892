//! The bindings to `llvm-passes/shim/Shim.h`, and the passing of strings through them.

use std::ffi::{CString, c_char, c_void};

use anyhow::{Context, Result, bail};

#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod generated {
    use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
    include!(concat!(env!("OUT_DIR"), "/shim.rs"));
}
pub use generated::*;

/// Gathers the strings that `call` sends to a sink, which is valid until it returns.
pub fn collect(call: impl FnOnce(CortuneSink)) -> Vec<Vec<u8>> {
    unsafe extern "C" fn receive(context: *mut c_void, data: *const c_char, size: usize) {
        // SAFETY: the context is the vector below, and the shim passes `size` readable bytes.
        unsafe {
            let bytes = if size == 0 { &[] } else { std::slice::from_raw_parts(data.cast(), size) };
            (*context.cast::<Vec<Vec<u8>>>()).push(bytes.to_vec());
        }
    }
    let mut received = Vec::new();
    call(CortuneSink { Context: (&raw mut received).cast(), Receive: Some(receive) });
    received
}

/// Like [`collect`], for text.
pub fn collect_text(call: impl FnOnce(CortuneSink)) -> Vec<String> {
    collect(call).iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect()
}

/// Fails with the first error that `call` sends.
pub fn check(call: impl FnOnce(CortuneSink)) -> Result<()> {
    match collect_text(call).first() {
        Some(error) => bail!("{error}"),
        None => Ok(()),
    }
}

pub fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).ok().context("a name or value holds a zero byte")
}
