//! Links objects for another process, with ORC.

use std::ffi::{c_char, c_void};
use std::ops::Range;

use anyhow::Result;

use crate::llvm::shim;

/// What a link needs of the process that will run the code.
pub trait Process {
    /// The address of a symbol that no object defines.
    fn find(&mut self, symbol: &str) -> Option<u64>;
    /// Sets aside memory that holds zeros.
    fn reserve(&mut self, bytes: u64, alignment: u64, is_writable: bool) -> Option<u64>;
    fn write(&mut self, address: u64, bytes: &[u8]);
    /// Hears where each section of the object goes.
    fn note_section(&mut self, name: &str, range: Range<u64>);
    /// Hears where each of its global symbols goes.
    fn note_symbol(&mut self, name: &str, address: u64);
}

/// Remembers the symbols of all that it has linked.
pub struct Linker(*mut shim::CortuneLinker);

// SAFETY: an ORC session belongs to no thread, and `link` takes it exclusively.
unsafe impl Send for Linker {}

impl Linker {
    pub fn new(triple: &str) -> Result<Self> {
        let triple = shim::c_string(triple)?;
        // SAFETY: the string outlives the call.
        Ok(Self(unsafe { shim::cortuneCreateLinker(triple.as_ptr()) }))
    }

    /// Links `object` into `process`, and returns the address of its `symbol`.
    pub fn link<P: Process>(
        &mut self,
        process: &mut P,
        object: &[u8],
        symbol: &str,
    ) -> Result<u64> {
        let symbol = shim::c_string(symbol)?;
        let process = shim::CortuneProcess {
            Context: std::ptr::from_mut(process).cast(),
            Find: Some(find::<P>),
            Reserve: Some(reserve::<P>),
            Write: Some(write::<P>),
            NoteSection: Some(note_section::<P>),
            NoteSymbol: Some(note_symbol::<P>),
        };
        let (data, size) = (object.as_ptr().cast(), object.len());
        // SAFETY: everything outlives the call, and the shim calls back only during it.
        shim::check(|errors| unsafe {
            shim::cortuneLink(self.0, process, data, size, symbol.as_ptr(), errors)
        })
    }
}

unsafe extern "C" fn find<P: Process>(to: *mut c_void, name: *const c_char, size: usize) -> u64 {
    // SAFETY: `link` has lent the process, and the shim passes `size` readable bytes.
    let (process, name) = unsafe { (&mut *to.cast::<P>(), shim::bytes(name, size)) };
    process.find(&String::from_utf8_lossy(name)).unwrap_or(0)
}

unsafe extern "C" fn reserve<P: Process>(
    to: *mut c_void,
    bytes: u64,
    alignment: u64,
    is_writable: bool,
) -> u64 {
    // SAFETY: `link` has lent the process.
    unsafe { &mut *to.cast::<P>() }.reserve(bytes, alignment, is_writable).unwrap_or(0)
}

unsafe extern "C" fn write<P: Process>(to: *mut c_void, at: u64, data: *const c_char, size: usize) {
    // SAFETY: as in `find`.
    unsafe { (*to.cast::<P>()).write(at, shim::bytes(data, size)) };
}

unsafe extern "C" fn note_section<P: Process>(
    to: *mut c_void,
    name: *const c_char,
    size: usize,
    start: u64,
    end: u64,
) {
    // SAFETY: as in `find`.
    let (process, name) = unsafe { (&mut *to.cast::<P>(), shim::bytes(name, size)) };
    process.note_section(&String::from_utf8_lossy(name), start..end);
}

unsafe extern "C" fn note_symbol<P: Process>(
    to: *mut c_void,
    name: *const c_char,
    size: usize,
    at: u64,
) {
    // SAFETY: as in `find`.
    let (process, name) = unsafe { (&mut *to.cast::<P>(), shim::bytes(name, size)) };
    process.note_symbol(&String::from_utf8_lossy(name), at);
}
