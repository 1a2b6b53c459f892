use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes `cortune COMMAND ARGUMENTS`, with the `cortune` that lies beside this program.
pub fn to(command: &str) -> ExitCode {
    let cortune = env::current_exe().unwrap_or_default().with_file_name("cortune");
    let error = Command::new(&cortune).arg(command).args(env::args_os().skip(1)).exec();
    eprintln!("cortune: error: cannot run {}: {error}", cortune.display());
    ExitCode::FAILURE
}
