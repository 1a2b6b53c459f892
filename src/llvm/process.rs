//! What LLVM keeps for the whole process, and its reading of command lines.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::shim;

/// Sets one of LLVM's options for every later compilation in this process.
pub fn set_option(name: &str, value: &str) -> Result<()> {
    offer(name, value, true)
}

/// Checks a value of one of LLVM's options, and leaves the option at its default.
pub fn check_option(name: &str, value: &str) -> Result<()> {
    offer(name, value, false)
}

fn offer(name: &str, value: &str, keeps: bool) -> Result<()> {
    static OPTIONS: Mutex<()> = Mutex::new(());
    let _alone = OPTIONS.lock();
    let (c_name, c_value) = (shim::c_string(name)?, shim::c_string(value)?);
    // SAFETY: both strings outlive the call, and LLVM copies what it keeps.
    let accepted =
        unsafe { shim::cortuneSetOption(c_name.as_ptr(), c_value.as_ptr(), keeps.into()) };
    ensure!(accepted != 0, "'{value}' is not a value of the LLVM option '{name}'");
    Ok(())
}

/// From now on, an abort or a crash in LLVM prints `prefix` and the cause, and exits with 1.
pub fn exit_on_failure(prefix: &str) -> Result<()> {
    let prefix = shim::c_string(prefix)?;
    // SAFETY: the shim copies the string.
    unsafe { shim::cortuneExitOnFailure(prefix.as_ptr()) };
    Ok(())
}

/// The arguments that `@FILE` stands for. An unreadable file stands for itself.
pub fn expand_response_file(argument: &OsStr) -> Result<Vec<OsString>> {
    let argument = shim::c_string(argument.as_bytes())?;
    // SAFETY: the string and the sink outlive the call.
    let words =
        shim::collect(|sink| unsafe { shim::cortuneExpandResponseFile(argument.as_ptr(), sink) });
    Ok(words.into_iter().map(OsString::from_vec).collect())
}
