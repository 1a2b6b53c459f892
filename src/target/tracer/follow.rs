//! Follows the guest's `execve`: into an ARM program, or into one of the host that may start one.

use std::ffi::{CStr, CString};

use crate::exec::{self, COMMAND_VARIABLE, Exec, PRELOAD, SEPARATOR, joined};
use crate::qemu::{self, string_at};

const AT_FDCWD: i32 = -100;

/// How this emulator was started.
pub struct Follower {
    /// Its command, up to the last option that a next program inherits.
    emulator: Vec<CString>,
    /// The guest's own file.
    program: CString,
    /// The library of `preload.rs`.
    preload: Option<Vec<u8>>,
}

impl Follower {
    pub fn new(preload: Option<&[u8]>) -> Option<Self> {
        let command = std::fs::read("/proc/self/cmdline").ok()?;
        let mut emulator: Vec<_> = command.split(|&it| it == 0).map(|it| joined(&[it])).collect();
        let rest = emulator.split_off(emulator.iter().position(|word| **word == *c"-plugin")? + 2);
        // Each further option has one value, and the program's path never starts with a dash.
        let program =
            rest.into_iter().step_by(2).find(|word| !word.to_bytes().starts_with(b"-"))?;
        // The dynamic loader would split such a path.
        let preload = preload.filter(|path| !path.iter().any(|it| b" :".contains(it)));
        Some(Self { emulator, program, preload: preload.map(Vec::from) })
    }

    /// The call to make in place of the guest's, if any, and whether it starts an ARM program.
    /// `addresses` are the guest's arguments of `execve`, and `folder` is that of `execveat`.
    pub fn replace(&self, folder: Option<i32>, addresses: [u32; 3]) -> Option<(Exec, bool)> {
        let [path, arguments, variables] = addresses;
        let path = resolve(folder.unwrap_or(AT_FDCWD), string_at(path)?, &self.program);
        let mut call =
            Exec { path, arguments: list_at(arguments)?, variables: list_at(variables)? };
        if exec::is_arm_program(&call.path) {
            return Some((call.emulated(&self.emulator), true));
        }
        let library = self.preload.as_deref().filter(|_| folder.is_none())?;
        let own = call.variables.iter().position(|it| it.to_bytes().starts_with(PRELOAD));
        call.variables.push(joined(&[PRELOAD, library]));
        if let Some(own) = own {
            let others = call.variables.swap_remove(own);
            call.variables[own] = joined(&[others.to_bytes(), b":", library]);
        }
        let words: Vec<_> = self.emulator.iter().map(|word| word.to_bytes()).collect();
        call.variables.push(joined(&[COMMAND_VARIABLE.as_bytes(), b"=", &words.join(&SEPARATOR)]));
        Some((call, false))
    }
}

/// A path that means to the kernel what `path` does to the guest, whose file is `program`.
fn resolve(folder: i32, path: CString, program: &CStr) -> CString {
    let own = format!("/proc/{}/exe", std::process::id());
    if [b"/proc/self/exe", own.as_bytes()].contains(&path.to_bytes()) {
        return program.into();
    }
    if folder == AT_FDCWD || path.to_bytes().starts_with(b"/") {
        return path;
    }
    // A descriptor may not outlive the call, so its file's name is preferred.
    let link = format!("/proc/self/fd/{folder}");
    let start = std::fs::canonicalize(&link).unwrap_or(link.into());
    let slash = if path.is_empty() { "" } else { "/" };
    joined(&[start.as_os_str().as_encoded_bytes(), slash.as_bytes(), path.to_bytes()])
}

fn list_at(mut address: u32) -> Option<Vec<CString>> {
    let mut strings = Vec::new();
    while address != 0 {
        match u32::from_le_bytes(qemu::read_memory(address, 4)?.try_into().ok()?) {
            0 => break,
            string => strings.push(string_at(string)?),
        }
        address = address.checked_add(4)?;
    }
    Some(strings)
}
