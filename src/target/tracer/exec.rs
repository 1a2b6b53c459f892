//! Starts the emulator again for an ARM program that is handed to `execve`, which the host's
//! kernel would refuse. Both the tracer and `preload.rs` compile this file.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;

/// The variable that holds the emulator's command for a program of the host.
pub const COMMAND_VARIABLE: &str = "CORTUNE_EMULATOR";
/// What stands between the command's words there.
pub const SEPARATOR: u8 = 0x1f;
pub const PRELOAD: &[u8] = b"LD_PRELOAD=";
/// The file name of `preload.rs`'s library.
const LIBRARY: &[u8] = b"/libcortune_preload.so";

#[cfg(target_arch = "x86_64")]
const SYS_EXECVE: c_long = 59;
#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
const SYS_EXECVE: c_long = 221;
const X_OK: c_int = 1;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn access(path: *const c_char, mode: c_int) -> c_int;
}

/// The arguments of `execve`.
pub struct Exec {
    pub path: CString,
    pub arguments: Vec<CString>,
    pub variables: Vec<CString>,
}

/// Joins pieces of C strings.
pub fn joined(parts: &[&[u8]]) -> CString {
    CString::new(parts.concat()).unwrap_or_default()
}

pub fn is_executable(path: &CStr) -> bool {
    // SAFETY: the path is a C string.
    let is_allowed = unsafe { access(path.as_ptr(), X_OK) } == 0;
    is_allowed && std::fs::metadata(OsStr::from_bytes(path.to_bytes())).is_ok_and(|it| it.is_file())
}

/// Whether the file may be run, and is a 32-bit little-endian ELF program for ARM.
pub fn is_arm_program(path: &CStr) -> bool {
    let mut header = [0; 20];
    let mut read =
        || std::fs::File::open(OsStr::from_bytes(path.to_bytes()))?.read_exact(&mut header);
    is_executable(path)
        && read().is_ok()
        && matches!(header, [0x7f, b'E', b'L', b'F', 1, 1, .., 2 | 3, 0, 40, 0])
}

/// Makes the system call itself, since `preload.rs` replaces the C library's function.
///
/// # Safety
/// The arguments must be those of `execve`.
pub unsafe fn by_kernel(
    path: *const c_char,
    arguments: *const *const c_char,
    variables: *const *const c_char,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { syscall(SYS_EXECVE, path, arguments, variables) as c_int }
}

impl Exec {
    /// The call that runs the same program under `emulator`, a command with its options.
    pub fn emulated(self, emulator: &[CString]) -> Self {
        let (mut arguments, mut variables) = (emulator.to_vec(), Vec::new());
        for variable in self.variables.into_iter().filter_map(as_the_program_set_it) {
            // The emulator, or its own loader, would obey these.
            if [&b"LD_"[..], b"QEMU_"].iter().any(|it| variable.to_bytes().starts_with(it)) {
                arguments.extend([c"-E".to_owned(), variable]);
            } else {
                variables.push(variable);
            }
        }
        let mut given = self.arguments.into_iter();
        let name = given.next().unwrap_or_default();
        // The program may change its folder before it asks for its own file.
        let path = std::path::absolute(OsStr::from_bytes(self.path.to_bytes())).unwrap_or_default();
        arguments.extend([c"-0".to_owned(), name, joined(&[path.as_os_str().as_bytes()])]);
        arguments.extend(given);
        Self { path: emulator[0].clone(), arguments, variables }
    }

    /// Returns only if it fails.
    pub fn run(&self) -> c_int {
        let [arguments, variables] = [&self.arguments, &self.variables]
            .map(|list| list.iter().map(|it| it.as_ptr()).chain([null()]).collect::<Vec<_>>());
        // SAFETY: both lists hold C strings, and end in null.
        unsafe { by_kernel(self.path.as_ptr(), arguments.as_ptr(), variables.as_ptr()) }
    }
}

/// Takes out what the tracer has added for programs of the host.
fn as_the_program_set_it(variable: CString) -> Option<CString> {
    if let Some(list) = variable.to_bytes().strip_prefix(PRELOAD) {
        let others: Vec<_> =
            list.split(|&it| it == b':').filter(|it| !it.ends_with(LIBRARY)).collect();
        return (!others.is_empty()).then(|| joined(&[PRELOAD, &others.join(&b':')]));
    }
    let name = variable.to_bytes().split(|&it| it == b'=').next();
    (name != Some(COMMAND_VARIABLE.as_bytes())).then_some(variable)
}
