//! Debian's Rust compiler with its library for ARMv7, unpacked into the cache.
//!
//! A library fits only the compiler that built it, so both are fetched together. Installing them
//! would displace the user's own `rustc`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use cortune::target::debian::Archive;
use cortune::tune::package::made_once;

use crate::support::{files, output_of};

const SUITE: &str = "bookworm-security";
const TRIPLE: &str = "armv7-unknown-linux-gnueabihf";
/// The second has Rust's version in its name.
const COMPILER_PACKAGES: [&str; 2] = ["rustc-web", "^libstd-rust-web-[0-9.]+$"];

fn prefix() -> Result<PathBuf> {
    made_once("rustc-web-armv7", |scratch| {
        eprintln!("fetching Debian's Rust for ARMv7");
        let host = output_of(Command::new("dpkg").arg("--print-architecture"))?;
        Archive::binaries(SUITE, host.trim())?.unpack_binaries(&COMPILER_PACKAGES, scratch)?;
        Archive::binaries(SUITE, "armhf")?.unpack_binaries(&["libstd-rust-web-dev"], scratch)?;
        Ok(scratch.join("usr"))
    })
}

/// The command that writes unoptimised bitcode into the current folder, as `docs/driver.md` shows.
pub fn to_bitcode(source: &str) -> Result<Command> {
    let prefix = prefix()?;
    let libraries = [vec![prefix.join("lib")], files(&prefix, "lib/*-linux-gnu*")].concat();
    let mut rustc = Command::new(prefix.join("bin/rustc"));
    rustc.env("LD_LIBRARY_PATH", std::env::join_paths(libraries)?).arg("--sysroot").arg(prefix);
    rustc.args(["--target", TRIPLE, "--edition=2021", "--crate-type=lib", "-Awarnings"]);
    rustc.args(["-O", "-Cno-prepopulate-passes", "-Cpanic=abort", "--emit=llvm-bc", source]);
    Ok(rustc)
}

/// Code that is not inlined calls into `core`, which nothing unwinds through.
pub fn link_arguments() -> Result<Vec<OsString>> {
    let core = files(&prefix()?, &format!("lib/rustlib/{TRIPLE}/lib/libcore-*.rlib"));
    let flags = ["-Wl,--gc-sections", "-Wl,--defsym=rust_eh_personality=abort"];
    Ok(core.into_iter().map(OsString::from).chain(flags.map(OsString::from)).collect())
}
