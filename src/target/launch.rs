//! Builds the emulator's command line, so that a program starts the same way every time.
//!
//! The C library's start-up reads the environment and the program's own path, and the length of
//! both moves the stack and the heap. So the guest gets only the variables asked for, its bare
//! name as `argv[0]`, and padding that keeps the stack in one place.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::elf::Elf;
use super::run::Run;
use super::{emulator, libraries, process, semihosting};
use crate::config::board::Board;

const STACK_BYTES: &str = "8M";
/// A static program runs from a copy on this descriptor, so that its path is always the same.
const PROGRAM_DESCRIPTOR: i32 = 255;
const PROGRAM_COPY: &str = "cortune-program";
const PADDING_VARIABLE: &str = "CORTUNE_PADDING";
/// The strings at the top of the stack are padded to a multiple of this.
const STRINGS_BYTES: usize = 8192;

/// Whether the kernel gives this name to the mapping of a static program's copy.
pub fn is_program_copy(mapped: &str) -> bool {
    process::is_memory_file(mapped, PROGRAM_COPY)
}

/// The emulator's command for a program that is not measured. Its options, the program and the
/// program's arguments are still to be added.
pub fn unmeasured(program: &Path, board: &Board, sysroot: Option<&Path>) -> Result<Command> {
    let mut command = emulator_for(program, &Elf::read(program)?, board, sysroot)?;
    add_tracer(&mut command, board, &[])?;
    Ok(command)
}

/// A program that the guest starts inherits the emulator's options up to this one.
fn add_tracer(command: &mut Command, board: &Board, settings: &[(&str, PathBuf)]) -> Result<()> {
    let mut option = Vec::new();
    let fuses = board.core.fuses().then(|| ("fuses", "on".into()));
    for (key, path) in [("file", emulator::tracer()?)].iter().chain(&fuses).chain(settings) {
        let pieces: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b',').collect();
        option.push([key.as_bytes(), b"=", &pieces.join(&b",,"[..])].concat());
    }
    command.arg("-plugin").arg(OsStr::from_bytes(&option.join(&b',')));
    Ok(())
}

fn emulator_for(
    program: &Path,
    elf: &Elf,
    board: &Board,
    sysroot: Option<&Path>,
) -> Result<Command> {
    let sysroot = sysroot.unwrap_or(Path::new(libraries::DEBIAN));
    if let Some(loader) = &elf.interpreter {
        let in_sysroot = sysroot.join(loader.strip_prefix("/").unwrap_or(loader));
        ensure!(
            in_sysroot.exists() || loader.exists(),
            "{} needs {}, which is not under {}; install libc6-armhf-cross or pass --sysroot",
            program.display(),
            loader.display(),
            sysroot.display()
        );
    }
    let mut command = Command::new(emulator::path()?);
    let features = if board.neon { "" } else { ",neon=off,vfp-d32=off" };
    command.args(["-cpu", &format!("{}{features}", board.core.emulated_as)]);
    command.arg("-L").arg(std::path::absolute(sysroot)?);
    Ok(command)
}

/// The command that runs a program, traced into the shared memory at `ring` if there is one.
pub fn command(run: &Run, ring: Option<&str>) -> Result<Command> {
    let (elf, board) = (Elf::read(&run.program)?, run.board_or_default()?);
    let mut command = emulator_for(&run.program, &elf, &board, Some(&libraries::root_for(run)?))?;
    command.args(["-seed", "1", "-s", STACK_BYTES]);
    let mut settings = vec![("preload", emulator::preload()?)];
    settings.extend(ring.map(|ring| ("ring", ring.into())));
    add_tracer(&mut command, &board, &settings)?;

    let mut copy = None;
    let mut path = std::path::absolute(&run.program)?;
    let mut name = run.program.as_os_str();
    if !run.inherits_environment {
        name = run.program.file_name().unwrap_or(name);
        if elf.interpreter.is_none() {
            copy = Some((copy_of(&run.program)?, PROGRAM_DESCRIPTOR));
            path = PathBuf::from(format!("/proc/self/fd/{PROGRAM_DESCRIPTOR}"));
        }
        command.env_clear().env(PADDING_VARIABLE, padding(run, path.as_os_str(), name));
    }
    for (variable, value) in &run.variables {
        // The emulator's own loader would obey these.
        if variable.as_encoded_bytes().starts_with(b"LD_") {
            command.arg("-E").arg([variable.as_os_str(), value].join(OsStr::new("=")));
        } else {
            command.env(variable, value);
        }
    }
    process::prepare(&mut command, copy);
    let mut words = [vec![name.to_owned()], run.arguments.clone()].concat();
    if elf.interpreter.is_none() {
        semihosting::prepare(&run.program, &mut words)?;
    }
    command.arg("-0").arg(&words[0]).arg(path).args(&words[1..]);
    Ok(command)
}

fn copy_of(program: &Path) -> Result<File> {
    let copy = File::open(program).and_then(|file| process::program_in_memory(PROGRAM_COPY, file));
    copy.with_context(|| format!("cannot load {}", program.display()))
}

fn padding(run: &Run, path: &OsStr, name: &OsStr) -> String {
    let variables = run.variables.iter().flat_map(|(variable, value)| [variable, value]);
    let strings =
        run.arguments.iter().chain(variables).map(OsString::as_os_str).chain([path, name]);
    let used: usize = strings.map(|string| string.len() + 1).sum();
    "-".repeat(STRINGS_BYTES - used % STRINGS_BYTES)
}
