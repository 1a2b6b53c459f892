//! The Yocto or Buildroot SDK whose `environment-setup` script the user's shell has read.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::sysroot::Sysroot;

const YOCTO: [&str; 2] = ["SDKTARGETSYSROOT", "OECORE_TARGET_SYSROOT"];
/// Other tools use this name too, so it counts only if it leads to a C library for ARM.
const BUILDROOT: &str = "STAGING_DIR";

/// An SDK that the environment describes.
#[derive(Debug)]
pub struct Sdk {
    /// The folder of the target's headers and libraries.
    pub sysroot: PathBuf,
    /// The variable that names that folder.
    variable: &'static str,
}

impl Sdk {
    /// The SDK, if there is one.
    pub fn from_environment() -> Option<Self> {
        let named = |variable| {
            let sysroot = env::var_os(variable).filter(|path| !path.is_empty())?.into();
            Some(Self { sysroot, variable })
        };
        YOCTO.into_iter().find_map(named).or_else(|| named(BUILDROOT).filter(Self::is_for_arm))
    }

    fn is_for_arm(&self) -> bool {
        Sysroot::at(&self.sysroot).is_some()
    }

    pub(super) fn is_at(&self, folder: &Path) -> bool {
        folder.canonicalize().ok() == self.sysroot.canonicalize().ok()
    }

    /// The flags that make a compiler the SDK's.
    pub fn flags(&self) -> Result<Vec<String>> {
        let (variable, sysroot) = (self.variable, self.sysroot.display());
        ensure!(
            self.is_for_arm(),
            "{variable} names {sysroot}, which has no C library for 32-bit ARM; \
             use another SDK or pass --sysroot"
        );
        let mut flags = self.flags_of_compiler().unwrap_or_default();
        flags.push(format!("--sysroot={sysroot}"));
        Ok(flags)
    }

    /// Yocto keeps flags that the ABI depends on, such as `-D_TIME_BITS=64`, only in the commands
    /// of its compilers. `CC` and `CXX` often name ours by now, but `CPP` seldom does.
    fn flags_of_compiler(&self) -> Option<Vec<String>> {
        let words = |variable| shlex::split(&env::var(variable).ok()?);
        let is_ours = |word: &String| word.contains("cortune") && !word.starts_with('-');
        let names_sysroot = |word: &String| {
            word.strip_prefix("--sysroot=").is_some_and(|folder| self.is_at(folder.as_ref()))
        };
        let mut commands = ["CC", "CXX", "CPP"].into_iter().filter_map(words);
        let command = commands
            .find(|words| words.iter().any(names_sysroot) && !words.iter().any(is_ours))
            .or_else(|| words("OECORE_TUNE_CCARGS"))?;
        let flags = command.into_iter().skip_while(|word| !word.starts_with('-'));
        Some(flags.filter(|flag| flag != "-E" && !names_sysroot(flag)).collect())
    }
}
