//! Builds a project twice with its own command: for a profile, and then by that profile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::FLAGS_VARIABLE;
use crate::config::board::Board;
use crate::config::cache;
use crate::target::{self, Measurement, Output, Run, Target};

/// The flags of the first build.
pub const FOR_A_PROFILE: [&str; 2] = ["-g", "-fdebug-info-for-profiling"];
/// The flag of the second, before the name of the profile.
pub const BY_PROFILE: &str = "-fprofile-sample-use=";
/// The layout of the code alone moves a program's cycles by so much.
const LEAST_GAIN: f64 = 1.01;

/// What to build, and the work that shows what is hot in it.
pub struct Guide {
    /// A shell command that builds everything anew, with `cortune cc` as its compiler.
    pub build: OsString,
    /// The executable that it makes.
    pub program: PathBuf,
    /// A run of that executable.
    pub workload: Run,
    /// The board to model.
    pub board: Board,
    /// Whether the second build is optimised at link time.
    pub uses_lto: bool,
}

/// What the second build has gained.
#[derive(Serialize)]
pub struct Guided {
    /// The modelled cycles of the first build.
    pub cycles_before: u64,
    /// Those of the second.
    pub cycles: u64,
    /// The value of [`FLAGS_VARIABLE`] that makes the second again.
    pub flags: String,
    /// What may make the figures or the program unreliable.
    pub warnings: Vec<String>,
    /// The profile, in LLVM's text format.
    #[serde(skip)]
    pub profile: String,
}

impl Guide {
    /// Leaves the second build in place. `announce` is told of each step.
    pub fn run(&self, announce: impl Fn(&str)) -> Result<Guided> {
        announce("building for a profile");
        self.build(&FOR_A_PROFILE)?;
        let first = self.executable()?;
        target::check_program(&self.program).map_err(|error| self.advised(error))?;
        announce("profiling");
        let (expected, before) = self.measure(true)?;
        let counts = before.profile.as_ref().context("the run left no profile")?;
        let profile = target::sample_profile(counts).map_err(|error| self.advised(error))?;

        announce("building by the profile");
        // The project's lists of dependencies may name the file, so it has to last.
        let file = cache::unpack("samples.prof", profile.as_bytes())?;
        let by_profile = format!("{BY_PROFILE}{}", file.display());
        let flags = match self.uses_lto {
            true => self.build(&[&by_profile, "-flto"]).context("with -flto (try --no-lto)")?,
            false => self.build(&[&by_profile])?,
        };
        ensure!(self.executable()? != first, "the second build changed nothing; {}", self.advice());
        announce("checking");
        let (output, after) = self.measure(false)?;

        let mut warnings = Vec::new();
        if (output.stdout, output.files) != (expected.stdout, expected.files) {
            warnings.push("the two builds give different outputs".to_owned());
        }
        if after.cycles as f64 * LEAST_GAIN > before.cycles as f64 {
            warnings.push(format!("the profile has gained nothing; {}", self.advice()));
        }
        Ok(Guided { cycles_before: before.cycles, cycles: after.cycles, flags, warnings, profile })
    }

    fn advice(&self) -> String {
        format!(
            "--build must make all of {} anew with cortune-cc, as 'make -B CC=cortune-cc' does, \
             optimise it, and use no -g0, -s or strip",
            self.program.display()
        )
    }

    fn advised(&self, error: Error) -> Error {
        anyhow!("{error:#}; {}", self.advice())
    }

    /// Returns all the flags that the compiler got through the environment.
    fn build(&self, flags: &[&str]) -> Result<String> {
        let mut users = super::flags_from_environment()?;
        // Those of an earlier guided build would win over ours.
        users.retain(|flag| !flag.starts_with(BY_PROFILE) && flag != "-flto");
        let words = flags.iter().copied().chain(users.iter().map(String::as_str));
        let flags = shlex::try_join(words)?;
        let ours = env::current_exe()?.parent().map(Path::to_owned);
        let path = env::var_os("PATH").unwrap_or_default();
        let status = Command::new("sh")
            .arg("-ec")
            .arg(&self.build)
            .env(FLAGS_VARIABLE, &flags)
            .env("PATH", env::join_paths(env::split_paths(&path).chain(ours))?)
            // It cannot see the variable, and would return the objects of another build.
            .env("CCACHE_DISABLE", "1")
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .status()
            .context("cannot run sh")?;
        ensure!(status.success(), "the build ended with {status}");
        Ok(flags)
    }

    fn executable(&self) -> Result<Vec<u8>> {
        let program = self.program.display();
        fs::read(&self.program).with_context(|| format!("the build left no {program}"))
    }

    fn measure(&self, is_profiled: bool) -> Result<(Output, Measurement)> {
        let run = self.workload.clone().mirror_current_folder().fetch_all(true);
        let (output, measurement) =
            Target::open(&self.board)?.measure(&run.profile(is_profiled))?;
        if let Some(denial) = output.denial() {
            bail!(denial);
        }
        ensure!(output.ending.is_success(), output.account());
        Ok((output, measurement))
    }
}
