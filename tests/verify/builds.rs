//! Real programs through their own build systems and their own tests.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};
use cortune::config::yaml::Document;
use serde::Deserialize;

use crate::support::compiler::{Target, cortune};
use crate::support::{output_of, repository};
use crate::{Options, Verdict, check_all, on_targets, target_for};
use cortune::config::experiment::Package;
use cortune::tune::package::fetch;

/// The builds of tests/verify/builds.yaml
#[derive(clap::Args)]
pub struct Args {
    /// Only builds whose name holds this text
    filter: Option<String>,
    /// Build each on all four targets rather than on one in turn
    #[arg(long)]
    every_target: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Build {
    name: String,
    package: Package,
    script: String,
}

impl Args {
    pub fn run(self, options: &Options) -> Result<usize> {
        let builds: Vec<Build> =
            Document::read(&repository("tests/verify/builds.yaml"))?.parse()?;
        let mut numbered: Vec<_> = (0..).zip(builds).collect();
        numbered.retain(|(_, build)| build.name.contains(self.filter.as_deref().unwrap_or("")));
        Ok(check_all("builds", &numbered, |(number, build)| {
            let targets = if self.every_target { Target::all() } else { vec![target_for(*number)] };
            on_targets(&build.name, &targets, |target| build.check(target, options))
        }))
    }
}

impl Build {
    fn check(&self, target: Target, options: &Options) -> Result<Verdict> {
        let scratch = tempfile::tempdir()?;
        output_of(Command::new("cp").arg("-aT").arg(fetch(&self.package)?).arg(scratch.path()))?;

        let folder = cortune().parent().context("cortune has no folder")?.to_owned();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([folder].into_iter().chain(env::split_paths(&inherited)))?;
        let Target { cpu, .. } = target;
        let flags =
            format!("-O3 -mcpu={cpu} {} {}", target.instruction_set(), options.flags().join(" "));
        let mut shell = Command::new("sh");
        shell.args(["-ec", &self.script]).current_dir(&scratch).env("PATH", path);
        shell.envs(options.environment.clone());
        shell.envs([
            ("CC", "cortune-cc"),
            ("CXX", "cortune-cxx"),
            ("CFLAGS", &flags),
            ("CXXFLAGS", &flags),
        ]);
        shell.env("RUN", format!("cortune run --no-model --inherit-env --cpu {cpu} --"));
        output_of(shell.env("TOOLCHAIN", repository(&format!("cmake/{cpu}"))))?;
        Ok(Verdict::Passed)
    }
}
