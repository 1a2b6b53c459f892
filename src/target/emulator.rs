//! Builds QEMU with plugin support, once, into the user's cache.
//!
//! No packaged build will do: Debian 12's cannot read registers, and Debian 13's has no plugins.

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
/// Our additions to QEMU, the file that they go into, and the line that they follow.
const SHORTCUTS: &str = include_str!("emulator_shortcuts.c");
const SHORTCUTS_FILE: &str = "target/arm/tcg/vec_helper.c";
const SHORTCUTS_FOLLOW: &str = "#include \"vec_internal.h\"\n";
const CONFIGURE: [&str; 12] = [
    "--extra-ldflags=-Wl,--export-dynamic-symbol=cortune_registers",
    "--disable-stack-protector",
    "--disable-qom-cast-debug",
    "--target-list=arm-linux-user",
    "--without-default-features",
    "--enable-plugins",
    "--disable-docs",
    "--disable-tools",
    "--disable-debug-info",
    "--disable-install-blobs",
    "--disable-download",
    "--disable-werror",
];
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

/// The emulator: `$CORTUNE_QEMU`, or the one in the cache, which is built if it is not there.
pub fn path() -> Result<PathBuf> {
    if let Some(own) = std::env::var_os("CORTUNE_QEMU").filter(|path| !path.is_empty()) {
        return which::which(&own).with_context(|| format!("CORTUNE_QEMU names {}", own.display()));
    }
    let path = cache::folder(CACHE_FOLDER)?.join("qemu-arm");
    if !path.exists() {
        let _only_builder = cache::lock(CACHE_FOLDER)?;
        if !path.exists() {
            build(&path).context(
                "cannot build the emulator (or set CORTUNE_QEMU to a qemu-arm 10 with plugins)",
            )?;
        }
    }
    Ok(path)
}

fn build(destination: &Path) -> Result<()> {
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
        Archive::sources(release)?.unpack_source("qemu", &source)
    };
    fetch(RELEASES[0]).or_else(|_| fetch(RELEASES[1]))?;
    add_shortcuts(&source.join(SHORTCUTS_FILE))?;

    eprintln!("cortune: configuring");
    std::fs::create_dir(&objects)?;
    let tool = |program: &Path| {
        let mut command = Command::new(program);
        command
            .current_dir(&objects)
            .env("PYTHONPATH", tools.join("usr/lib/python3/dist-packages"));
        // Users of a cross compiler often have these set for the target, perhaps to Cortune itself.
        for name in ["CC", "CXX", "AR", "LD", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"] {
            command.env_remove(name);
        }
        command
    };
    debian::run(tool(&source.join("configure")).arg(format!("--python={PYTHON}")).args(CONFIGURE))?;

    eprintln!("cortune: compiling");
    compile(tool(Path::new("ninja")))?;
    let partial = destination.with_extension("partial");
    std::fs::copy(objects.join("qemu-arm"), &partial)?;
    Ok(std::fs::rename(partial, destination)?)
}

/// A source that lacks their place is left as it is, which is only slower.
fn add_shortcuts(file: &Path) -> std::io::Result<()> {
    let Ok(text) = std::fs::read_to_string(file) else { return Ok(()) };
    std::fs::write(
        file,
        text.replacen(SHORTCUTS_FOLLOW, &[SHORTCUTS_FOLLOW, SHORTCUTS].concat(), 1),
    )
}

fn check_needs() -> Result<()> {
    let works = |check: &[&str]| debian::run(Command::new(check[0]).args(&check[1..])).is_ok();
    let missing: Vec<_> =
        NEEDS.iter().filter(|(_, check)| !works(check)).map(|(package, _)| *package).collect();
    ensure!(missing.is_empty(), "packages are missing; run: apt-get install {}", missing.join(" "));
    Ok(())
}

/// Runs Ninja, whose "[done/all]" lines move a progress bar.
fn compile(mut ninja: Command) -> Result<()> {
    ninja.arg("qemu-arm").env("NINJA_STATUS", "[%f/%t]").stdin(Stdio::null());
    let mut child = ninja.stdout(Stdio::piped()).spawn().context("cannot run ninja")?;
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
    ensure!(child.wait()?.success(), "ninja failed:\n{}", debian::tail(&printed));
    Ok(())
}

fn progress(line: &str) -> Option<(u64, u64)> {
    let (done, all) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
    Some((done.parse().ok()?, all.parse().ok()?))
}
