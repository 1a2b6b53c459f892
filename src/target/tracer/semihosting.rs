//! Watches a program for bare metal as [`habits`] does one for Linux.
//!
//! QEMU answers these requests itself. It tells a plugin neither of them nor of their results, and
//! looks for no stand-in. So a change that the sandbox will deny is noted beforehand.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use crate::habits::{self, SPECIAL_FOLDERS};
use crate::protocol::{MAY_VARY, Shared};
use crate::qemu;

const OPEN: u32 = 0x01;
const REMOVE: u32 = 0x0e;
const RENAME: u32 = 0x0f;
const SYSTEM: u32 = 0x12;
/// `SYS_CLOCK`, `SYS_TIME` and `SYS_ELAPSED`.
const CLOCKS: [u32; 3] = [0x10, 0x11, 0x30];
/// The modes before it are `r` and `rb`.
const FIRST_WRITING_MODE: u32 = 2;

/// True for the `svc` and the `hlt` that make a request.
pub fn is_request(bits: u32, thumb: bool) -> bool {
    if thumb { [0xdfab, 0xbabc] } else { [0xef12_3456, 0xe10f_0070] }.contains(&bits)
}

/// `block` is the address of the request's arguments.
pub fn before_request(shared: &Shared, request: u32, block: u32) {
    let argument = |index: u32| {
        let bytes = qemu::read_memory(block.wrapping_add(4 * index), 4)?;
        Some(u32::from_le_bytes(bytes.try_into().ok()?))
    };
    let path = |index| habits::path_at(argument(index)?.into());
    let note = |path: Option<PathBuf>, resolve: fn(&Path) -> Option<PathBuf>| {
        let Some((real, path)) = path.as_deref().and_then(resolve).zip(path) else { return };
        if ![&path, &real]
            .iter()
            .any(|it| SPECIAL_FOLDERS.iter().any(|folder| it.starts_with(folder)))
        {
            habits::note_denial(shared, &path, &real);
        }
    };
    match request {
        OPEN if argument(1) >= Some(FIRST_WRITING_MODE) => {
            note(path(0), |path| path.canonicalize().ok().or_else(|| entry_of(path)));
        }
        REMOVE | RENAME if path(0).is_some_and(|it| it.symlink_metadata().is_ok()) => {
            note(path(0), entry_of);
            note((request == RENAME).then(|| path(2)).flatten(), entry_of);
        }
        SYSTEM => _ = shared.execs.fetch_add(1, Relaxed),
        _ if CLOCKS.contains(&request) => _ = shared.habits.fetch_or(MAY_VARY, Relaxed),
        _ => {}
    }
}

/// A name in its real folder, if there is one.
fn entry_of(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
