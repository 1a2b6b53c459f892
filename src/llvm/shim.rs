//! The bindings to `llvm-passes/shim/Shim.h`, and the passing of strings through them.

use std::ffi::{CString, c_char, c_void};

use anyhow::{Context, Result, bail};

#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod generated {
    use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
    include!(concat!(env!("OUT_DIR"), "/shim.rs"));
}
pub use generated::*;

/// # Safety
/// Unless `size` is zero, `data` must point to as many bytes that outlive the result.
pub unsafe fn bytes<'a>(data: *const c_char, size: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), size) } }
}

/// Gathers the strings that `call` sends to a sink, which is valid until it returns.
pub fn collect(call: impl FnOnce(CortuneSink)) -> Vec<Vec<u8>> {
    unsafe extern "C" fn receive(context: *mut c_void, data: *const c_char, size: usize) {
        // SAFETY: the context is the vector below, and the shim passes `size` readable bytes.
        unsafe { (*context.cast::<Vec<Vec<u8>>>()).push(bytes(data, size).to_vec()) };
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
pub fn check<T>(call: impl FnOnce(CortuneSink) -> T) -> Result<T> {
    let mut result = None;
    match collect_text(|errors| result = Some(call(errors))).first() {
        Some(error) => bail!("{error}"),
        None => Ok(result.expect("the call was made")),
    }
}

pub fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).ok().context("a name or value holds a zero byte")
}
