//! A library for the programs of the host that a guest starts, such as the shell of `system`. With
//! it they can start ARM programs in turn.
//!
//! `build.rs` compiles this crate with `rustc` alone, so it can have no dependencies.

mod exec;

use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use exec::{COMMAND_VARIABLE, Exec, SEPARATOR, joined};

type List = *const *const c_char;

unsafe extern "C" {
    static environ: List;
    fn execvpe(file: *const c_char, arguments: List, variables: List) -> c_int;
}

/// # Safety
/// `list` must be null, or hold C strings and end in null.
unsafe fn strings(list: List) -> Vec<CString> {
    // SAFETY: the caller's promise.
    let string = |index| unsafe {
        let item = *list.wrapping_add(index).as_ref()?;
        (!item.is_null()).then(|| CStr::from_ptr(item).to_owned())
    };
    (0..).map_while(string).collect()
}

/// Returns if `path` is no ARM program.
///
/// # Safety
/// The lists must be those of `execve`.
unsafe fn emulate(path: &CStr, arguments: List, variables: List) {
    if exec::is_arm_program(path)
        && let Some(command) = std::env::var_os(COMMAND_VARIABLE)
    {
        let words = command.as_bytes().split(|&it| it == SEPARATOR).map(|word| joined(&[word]));
        // SAFETY: the caller's promise.
        let [arguments, variables] = [arguments, variables].map(|list| unsafe { strings(list) });
        Exec { path: path.into(), arguments, variables }.emulated(&Vec::from_iter(words)).run();
    }
}

/// What shells call.
///
/// # Safety
/// As in the C library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn execve(path: *const c_char, arguments: List, variables: List) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        emulate(CStr::from_ptr(path), arguments, variables);
        exec::by_kernel(path, arguments, variables)
    }
}

/// What `env`, `timeout`, `xargs` and the like call. The C library's does not go through ours above.
///
/// # Safety
/// As in the C library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn execvp(file: *const c_char, arguments: List) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(path) = search(CStr::from_ptr(file)) {
            emulate(&path, arguments, environ);
        }
        execvpe(file, arguments, environ)
    }
}

fn search(file: &CStr) -> Option<CString> {
    if file.to_bytes().contains(&b'/') {
        return Some(file.into());
    }
    let folders = std::env::var_os("PATH")?;
    let name = std::ffi::OsStr::from_bytes(file.to_bytes());
    let paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.map(|path| joined(&[path.as_os_str().as_bytes()])).find(|path| exec::is_executable(path))
}
