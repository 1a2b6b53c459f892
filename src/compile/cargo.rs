//! Sets cargo up to build for ARM through Cortune, and to run what it has built on the emulator.
//!
//! Cargo gets a compiler wrapper, a linker, a runner and compilers for the `cc` crate. Each is a
//! script in the cache that calls us with the settings.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use toml::Table;

use super::arguments::Arguments;
use super::system::System;
use super::{Compilation, DEFAULT_CPU, Language};
use crate::config::{Pipeline, cache, names};

/// Rust's targets that the cores can run.
pub const TARGETS: [&str; 6] = [
    "armv7-unknown-linux-gnueabihf",
    "armv7-unknown-linux-gnueabi",
    "armv7-unknown-linux-musleabihf",
    "armv7-unknown-linux-musleabi",
    "thumbv7neon-unknown-linux-gnueabihf",
    "thumbv7neon-unknown-linux-musleabihf",
];

const WRAPPER: &str = "cortune-cargo-rustc";
pub(super) const LINKER: &str = "cortune-cargo-linker";
const C_COMPILER: &str = "cortune-cargo-cc";
const CXX_COMPILER: &str = "cortune-cargo-cxx";
const RUNNER: &str = "cortune-cargo-run";
const MEASURER: &str = "cortune-cargo-measure";

/// How all code of a Rust program is compiled.
#[derive(Debug, Clone, clap::Args)]
pub struct Settings {
    /// The core to compile for and to emulate [default: the SDK's, or cortex-a8]
    #[arg(long, value_parser = super::cores(), ignore_case = true)]
    pub cpu: Option<String>,
    /// A built-in pipeline or a YAML file, for the crates that are optimised
    #[arg(long, value_name = "NAME|FILE")]
    pub pipeline: Option<PathBuf>,
    /// Turn off a pass of the plugin or of LLVM
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub disable_pass: Vec<String>,
    /// Leave NEON off, for a chip that lacks it
    #[arg(long)]
    pub keep_fpu: bool,
    /// Link against a Yocto or Buildroot tree, and run with its libraries
    #[arg(long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    pub sysroot: Option<PathBuf>,
}

impl Settings {
    /// The core's name.
    pub fn cpu(&self) -> &str {
        self.cpu.as_deref().unwrap_or(DEFAULT_CPU)
    }

    /// The flags of `cortune cc` that choose the core and the libraries.
    pub fn target_flags(&self) -> Vec<String> {
        let cpu = self.cpu.iter().map(|cpu| format!("-mcpu={cpu}"));
        cpu.chain(self.sysroot_option()).collect()
    }

    /// The options that choose the passes, which `cortune cc` spells as we do.
    pub fn pipeline_options(&self) -> Vec<String> {
        let pipeline = self.pipeline.iter().map(|it| format!("--pipeline={}", it.display()));
        pipeline.chain(self.disable_pass.iter().map(|it| format!("--disable-pass={it}"))).collect()
    }

    fn sysroot_option(&self) -> Option<String> {
        self.sysroot.as_ref().map(|folder| format!("--sysroot={}", folder.display()))
    }

    /// Checks the settings and makes them hold in any folder, as cargo works in many.
    fn resolved(mut self) -> Result<Self> {
        if let Some(folder) = &mut self.sysroot {
            ensure!(folder.is_dir(), "--sysroot: there is no folder {}", folder.display());
            *folder = folder.canonicalize()?;
        }
        self.cpu = self.cpu.map(|cpu| cpu.to_lowercase());
        let arguments = self.arguments()?;
        let cpu = arguments.value(&["-mcpu="]).filter(|cpu| super::cores().contains(cpu));
        self.cpu = Some(cpu.unwrap_or(DEFAULT_CPU).to_owned());
        // An SDK for a chip without NEON says so.
        self.keep_fpu |= arguments.value(&["-mfpu="]).is_some_and(|fpu| !fpu.contains("neon"));
        if let Some(file) = self.loaded_pipeline()?.and_then(|it| it.files.into_iter().next()) {
            self.pipeline = Some(file);
        }
        self.pipeline.iter().chain(&self.sysroot).try_for_each(names::check_text)?;
        Compilation::new(Language::C, self.pipeline_options())?;
        Ok(self)
    }

    fn arguments(&self) -> Result<Arguments> {
        Arguments::parse(self.target_flags().into_iter().map(Into::into))
    }

    fn loaded_pipeline(&self) -> Result<Option<Pipeline>> {
        self.pipeline.as_ref().map(|name| Pipeline::load(name, self.cpu())).transpose()
    }

    /// Writes the scripts, and returns their folder. Cargo builds anew when the linker's path
    /// changes, so the folder is named after all that the code depends on.
    fn write_scripts(&self) -> Result<PathBuf> {
        let cortune = env::current_exe()?;
        names::check_text(&cortune)?;
        let cpu = format!("--cpu={}", self.cpu());
        let place = Vec::from_iter([cpu].into_iter().chain(self.sysroot_option()));
        let keep_fpu = Vec::from_iter(self.keep_fpu.then(|| "--keep-fpu".to_owned()));
        let settings = [place.clone(), self.pipeline_options(), keep_fpu].concat();
        let script = |command: &[&str], options: &[String]| -> Result<String> {
            let words = [cortune.to_str().unwrap_or_default()].into_iter();
            let words = words.chain(command.iter().copied()).chain(options.iter().map(|it| &**it));
            Ok(format!("#!/bin/sh\nexec {} -- \"$@\"\n", shlex::try_join(words)?))
        };
        let scripts = [
            (WRAPPER, script(&["cargo-step", "rustc"], &settings)?),
            (LINKER, script(&["cargo-step", "link"], &settings)?),
            (C_COMPILER, script(&["cargo-step", "cc"], &settings)?),
            (CXX_COMPILER, script(&["cargo-step", "cxx"], &settings)?),
            (RUNNER, script(&["run", "--inherit-env", "--no-model"], &place)?),
            (MEASURER, script(&["run", "--inherit-env"], &place)?),
        ];
        let plugin = super::toolchain::plugin()?;
        let identity = (
            &scripts,
            self.loaded_pipeline()?,
            self.arguments()?.for_clang,
            crate::config::plugin_override().and_then(|_| plugin.metadata().ok()?.modified().ok()),
            plugin,
        );
        let hash = cache::hash(format!("{identity:?}"));
        for (name, text) in &scripts {
            let path = cache::unpack_as(&hash, name, text.as_bytes())?;
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        cache::folder(&format!("files/{hash}"))
    }
}

/// Whether a file of cargo's settings, or one that it includes, sets `build.target`.
/// Cargo itself reports a file that is broken, or that includes itself.
fn names_target(file: &Path, depth: usize) -> bool {
    const DEEPEST_INCLUDE: usize = 4;
    let Some(settings) = fs::read_to_string(file).ok().and_then(|it| it.parse::<Table>().ok())
    else {
        return false;
    };
    let included = settings.get("include").and_then(|list| list.as_array()).into_iter().flatten();
    let mut paths = included.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    settings.get("build").is_some_and(|build| build.get("target").is_some())
        || depth < DEEPEST_INCLUDE
            && paths.any(|path| names_target(&file.with_file_name(path), depth + 1))
}

/// Cargo, without arguments. If it `measures`, each program that it runs reports its cycles.
pub fn command(settings: Settings, measures: bool) -> Result<Command> {
    let settings = settings.resolved()?;
    let scripts = settings.write_scripts()?;
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // Cargo and the `cc` crate split commands at spaces, which the cache's path may have.
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [scripts.clone()].into_iter().chain(env::split_paths(&inherited));
    cargo.env("PATH", env::join_paths(path)?).env("RUSTC_WRAPPER", scripts.join(WRAPPER));

    let arguments = settings.arguments()?;
    let environment = System::of(&arguments)?.environment(&arguments);
    // The variable would overrule the user's files.
    let is_chosen = cargo_config2::Walk::new(&env::current_dir()?).any(|it| names_target(&it, 0));
    let usual = ("CARGO_BUILD_TARGET".to_owned(), format!("armv7-unknown-linux-{environment}"));
    let mut defaults = Vec::from_iter((!is_chosen).then_some(usual));
    for target in TARGETS.map(|target| target.replace('-', "_")) {
        let key = format!("CARGO_TARGET_{}", target.to_uppercase());
        cargo.env(format!("{key}_LINKER"), scripts.join(LINKER));
        let tools = [
            (format!("{key}_RUNNER"), if measures { MEASURER } else { RUNNER }),
            (format!("CC_{target}"), C_COMPILER),
            (format!("CXX_{target}"), CXX_COMPILER),
        ];
        defaults.extend(tools.map(|(variable, tool)| (variable, tool.to_owned())));
    }
    cargo.envs(defaults.into_iter().filter(|(variable, _)| env::var_os(variable).is_none()));
    Ok(cargo)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_found_among_any_other_settings_and_in_included_files() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("config.toml");
        fs::write(folder.path().join("other.toml"), "build.target = ['a']").unwrap();
        for (text, expected) in [
            ("[build]\njobs = 'default'", false),
            ("[build]\njobs = 'default'\ntarget = 'a'", true),
            ("include = ['other.toml']", true),
            ("include = [{path = 'absent.toml', optional = true}, {path = 'other.toml'}]", true),
            ("include = ['config.toml']", false),
        ] {
            fs::write(&config, text).unwrap();
            assert_eq!(names_target(&config, 0), expected, "{text}");
        }
    }
}
