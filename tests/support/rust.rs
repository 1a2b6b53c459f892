//! Debian's Rust compiler with its library for ARMv7, unpacked into the cache.
//!
//! A library fits only the compiler that built it, so both are fetched together. Installing them
//! would displace the user's own `rustc`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cortune::target::debian::Archive;
use cortune::tune::package::made_once;

use super::compiler::Target;
use super::{files, output_of};

const SUITE: &str = "bookworm-security";
pub const TRIPLE: &str = "armv7-unknown-linux-gnueabihf";
/// The second has Rust's version in its name.
const COMPILER_PACKAGES: [&str; 2] = ["rustc-web", "^libstd-rust-web-[0-9.]+$"];
const LIBRARY_PACKAGE: &str = "libstd-rust-web-dev";

fn prefix() -> Result<PathBuf> {
    unpack("rustc-web-armv7", &COMPILER_PACKAGES)
}

fn unpack(name: &str, host_packages: &[&str]) -> Result<PathBuf> {
    made_once(name, |scratch| {
        eprintln!("fetching Debian's Rust for ARMv7");
        let host = output_of(Command::new("dpkg").arg("--print-architecture"))?;
        Archive::binaries(SUITE, host.trim())?.unpack_binaries(host_packages, scratch)?;
        Archive::binaries(SUITE, "armhf")?.unpack_binaries(&[LIBRARY_PACKAGE], scratch)?;
        Ok(scratch.join("usr"))
    })
}

fn library_path(prefix: &Path) -> Result<OsString> {
    let folders = [vec![prefix.join("lib")], files(prefix, "lib/*-linux-gnu*")].concat();
    Ok(std::env::join_paths(folders)?)
}

/// The variables with which cargo uses this compiler. Build scripts need the host's library too.
pub fn cargo_environment() -> Result<[(&'static str, OsString); 3]> {
    let prefix = unpack("rustc-web-cargo", &[&COMPILER_PACKAGES[..], &[LIBRARY_PACKAGE]].concat())?;
    Ok([
        ("RUSTC", prefix.join("bin/rustc").into()),
        ("RUSTDOC", prefix.join("bin/rustdoc").into()),
        ("LD_LIBRARY_PATH", library_path(&prefix)?),
    ])
}

/// A compiler that leaves all optimising to whoever reads its bitcode, as `docs/driver.md` shows.
fn rustc() -> Result<Command> {
    let prefix = prefix()?;
    let mut rustc = Command::new(prefix.join("bin/rustc"));
    rustc.env("LD_LIBRARY_PATH", library_path(&prefix)?).arg("--sysroot").arg(prefix);
    rustc.args([
        "--target",
        TRIPLE,
        "-Awarnings",
        "-O",
        "-Cno-prepopulate-passes",
        "-Cpanic=abort",
    ]);
    rustc.args(["--crate-type=lib", "-Ccodegen-units=1"]);
    Ok(rustc)
}

/// The command that writes a library's bitcode into the current folder.
pub fn to_bitcode(source: &str) -> Result<Command> {
    let mut rustc = rustc()?;
    rustc.args(["--edition=2021", "--emit=llvm-bc", source]);
    Ok(rustc)
}

/// Writes into `folder` the bitcode of the crate `name`, whose root and flags are given, and of
/// `main`, which uses it. Neither may need more of Rust's library than `core`.
pub fn program_to_bitcode(
    main: &Path,
    (name, root, flags): (&str, &Path, &[String]),
    target: Target,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let name = name.replace('-', "_");
    let rustc = || -> Result<Command> {
        let mut rustc = rustc()?;
        rustc.arg(format!("-Ctarget-cpu={}", target.cpu)).current_dir(folder);
        rustc.arg(format!(
            "-Ctarget-feature=+neon{}",
            if target.thumb { ",+thumb-mode" } else { "" }
        ));
        Ok(rustc)
    };
    let library = ["--emit=llvm-bc=crate.bc,link=libcrate.rlib", "--crate-name", &name];
    output_of(rustc()?.args(library).args(flags).arg(root))?;
    let program = ["--emit=llvm-bc=main.bc", "--edition=2021", "--crate-name=workload"];
    output_of(rustc()?.args(program).arg(format!("--extern={name}=libcrate.rlib")).arg(main))?;
    Ok(["crate.bc", "main.bc"].map(|file| folder.join(file)).into())
}

/// Code that is not inlined calls into `core`, which nothing unwinds through.
pub fn link_arguments() -> Result<Vec<OsString>> {
    let core = files(&prefix()?, &format!("lib/rustlib/{TRIPLE}/lib/libcore-*.rlib"));
    let flags = ["-Wl,--gc-sections", "-Wl,--defsym=rust_eh_personality=abort"];
    Ok(core.into_iter().map(OsString::from).chain(flags.map(OsString::from)).collect())
}
