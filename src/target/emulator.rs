//! Builds QEMU with plugin support, once, into the user's cache.
//!
//! No packaged build will do: Debian 12's cannot read registers, and Debian 13's has no plugins.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::debian::{self, Archive};
use crate::config::cache;

/// The releases that have QEMU 10.0 and a Meson new enough to build it. Either serves any host,
/// which matters once backports leave the mirrors.
const RELEASES: [&str; 2] = ["bookworm-backports", "trixie"];
/// The number at the end changes with how the emulator is built.
const CACHE_FOLDER: &str = "qemu-10.0-2";
/// Where a package keeps the emulator, from the folder of `cortune`.
const PACKAGED: &str = "../libexec/cortune/qemu-arm";
const SCRIPT: (&str, &str) = ("build-qemu.sh", include_str!("build-qemu.sh"));
/// What the script adds to QEMU.
const SHORTCUTS: (&str, &str) = ("emulator_shortcuts.c", include_str!("emulator_shortcuts.c"));
/// Debian's packages that the build needs, each with a command that succeeds if it is installed.
const NEEDS: [(&str, &[&str]); 6] = [
    ("build-essential", &["cc", "--version"]),
    ("dpkg-dev", &["dpkg-source", "--version"]),
    ("ninja-build", &["ninja", "--version"]),
    ("pkg-config", &["pkg-config", "--version"]),
    ("libglib2.0-dev", &["pkg-config", "--exists", "glib-2.0", "gmodule-export-2.0", "zlib"]),
    ("python3-venv", &[PYTHON, "-c", "import ensurepip"]),
];
const PYTHON: &str = "/usr/bin/python3";

static TRACER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcortune_tracer.so"));
static PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcortune_preload.so"));

/// The library with which programs of the host start ARM ones.
pub(super) fn preload() -> Result<PathBuf> {
    cache::unpack("libcortune_preload.so", PRELOAD)
}

/// The tracer's file, unpacked into the cache on first use.
pub(super) fn tracer() -> Result<PathBuf> {
    cache::unpack("libcortune_tracer.so", TRACER)
}

/// The emulator: `$CORTUNE_QEMU`, the package's, or the one in the cache, which is built if it is
/// not there.
pub fn path() -> Result<PathBuf> {
    if let Some(own) = std::env::var_os("CORTUNE_QEMU").filter(|path| !path.is_empty()) {
        return which::which(&own).with_context(|| format!("CORTUNE_QEMU names {}", own.display()));
    }
    if let Some(packaged) = packaged() {
        return Ok(packaged);
    }
    let path = cache::folder(CACHE_FOLDER)?.join("qemu-arm");
    if !path.exists() {
        let _only_builder = cache::lock(CACHE_FOLDER)?;
        if !path.exists() {
            let inputs = tempfile::Builder::new().prefix("cortune-qemu-").tempdir()?;
            build(inputs.path(), &path).context(
                "cannot build the emulator (or set CORTUNE_QEMU to a qemu-arm 10 with plugins)",
            )?;
        }
    }
    Ok(path)
}

fn packaged() -> Option<PathBuf> {
    std::env::current_exe().ok()?.parent()?.join(PACKAGED).canonicalize().ok()
}

/// Builds `qemu-arm` in the new folder `folder`. What it is built from, which its licence asks a
/// distributor to hand on, is left in `source/`, and the terms are in `copyright`.
pub fn export(folder: &Path) -> Result<()> {
    fs::create_dir(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let inputs = std::path::absolute(folder)?.join("source");
    fs::create_dir(&inputs)?;
    let terms = build(&inputs, &folder.join("qemu-arm"))?;
    Ok(fs::write(folder.join("copyright"), terms)?)
}

/// Leaves Debian's source package and our files in `inputs`, and returns the package's terms.
fn build(inputs: &Path, destination: &Path) -> Result<Vec<u8>> {
    check_needs()?;
    eprintln!(
        "cortune: building QEMU 10 for the emulator; this is done once and takes a minute or two"
    );
    let work = tempfile::Builder::new().prefix("cortune-qemu-").tempdir()?;
    let [source, tools, objects] = ["source", "tools", "objects"].map(|it| work.path().join(it));

    let fetch = |release| {
        eprintln!("cortune: fetching the source from Debian {release}");
        // Meson is Python, so the list of any architecture has it.
        Archive::binaries(release, "armhf")?.unpack_binaries(&["meson"], &tools)?;
        Archive::sources(release)?.fetch_source("qemu", inputs)
    };
    debian::extract_source(&fetch(RELEASES[0]).or_else(|_| fetch(RELEASES[1]))?, &source)?;

    eprintln!("cortune: configuring and compiling");
    fs::create_dir(&objects)?;
    fs::write(inputs.join(SCRIPT.0), SCRIPT.1)?;
    fs::write(inputs.join(SHORTCUTS.0), SHORTCUTS.1)?;
    let mut script = Command::new("sh");
    script.arg(inputs.join(SCRIPT.0)).arg(&source).current_dir(&objects).env("PYTHON", PYTHON);
    script.env("PYTHONPATH", tools.join("usr/lib/python3/dist-packages"));
    compile(script)?;
    let partial = destination.with_extension("partial");
    fs::copy(objects.join("qemu-arm"), &partial)?;
    fs::rename(partial, destination)?;
    Ok(fs::read(source.join("debian/copyright"))?)
}

fn check_needs() -> Result<()> {
    ensure!(which::which("apt-get").is_ok(), "its source comes through apt-get, which is missing");
    let works = |check: &[&str]| debian::run(Command::new(check[0]).args(&check[1..])).is_ok();
    let missing: Vec<_> =
        NEEDS.iter().filter(|(_, check)| !works(check)).map(|(package, _)| *package).collect();
    ensure!(missing.is_empty(), "packages are missing; run: apt-get install {}", missing.join(" "));
    Ok(())
}

/// Runs the script. Ninja's "[done/all]" lines move a progress bar.
fn compile(mut script: Command) -> Result<()> {
    script.env("NINJA_STATUS", "[%f/%t]").stdin(Stdio::null());
    let mut child = script.stdout(Stdio::piped()).spawn().context("cannot run sh")?;
    let bar = ProgressBar::no_length();
    bar.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}")?);
    let mut printed = String::new();
    for line in BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        match progress(&line) {
            Some((done, all)) => bar.update(|state| {
                state.set_len(all);
                state.set_pos(done);
            }),
            None => printed += &(line + "\n"),
        }
    }
    bar.finish_and_clear();
    ensure!(child.wait()?.success(), "{} failed:\n{}", SCRIPT.0, debian::tail(&printed));
    Ok(())
}

fn progress(line: &str) -> Option<(u64, u64)> {
    let (done, all) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
    Some((done.parse().ok()?, all.parse().ok()?))
}
