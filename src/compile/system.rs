//! Whose headers and libraries a compilation uses.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::arguments::Arguments;
use super::bare_metal::{self, BareMetal};
use super::processor::Processor;
use super::sysroot::Sysroot;

pub enum System {
    /// Debian's cross packages, or whatever clang makes of the user's flags.
    Plain,
    Sysroot(Sysroot),
    BareMetal(BareMetal),
}

impl System {
    pub fn of(arguments: &Arguments) -> Result<Self> {
        let is_bare = bare_metal::is_wanted(arguments);
        if is_bare && arguments.sysroot().is_none() {
            return Ok(BareMetal::find(arguments)?.map_or(Self::Plain, Self::BareMetal));
        }
        let mut options = arguments.starting_with(&bare_metal::OPTIONS);
        if let Some(option) = options.next().map(|option| option.display()) {
            ensure!(!is_bare, "{option} is for GCC's own libraries; leave out --sysroot");
            // Distributions pass their hardening in such files, and clang only warns of them.
            eprintln!("cortune: warning: {option} is ignored, as the target is not bare metal");
        }
        let sysroot = arguments.sysroot().filter(|_| arguments.is_for_arm_linux());
        Ok(sysroot.and_then(Sysroot::at).map_or(Self::Plain, Self::Sysroot))
    }

    /// The last part of the triple for Linux, such as `gnueabihf`.
    pub fn environment(&self, arguments: &Arguments) -> String {
        let (is_musl, is_hard_float) = match self {
            Self::Sysroot(sysroot) => (sysroot.is_musl, sysroot.is_hard_float),
            _ => (false, true),
        };
        let is_hard = arguments.float_abi().map_or(is_hard_float, |abi| !abi.starts_with("soft"));
        let library = if is_musl || arguments.has("-mmusl") { "musl" } else { "gnu" };
        format!("{library}eabi{}", if is_hard { "hf" } else { "" })
    }

    /// The triple, unless the user names one.
    pub fn triple(&self, arguments: &Arguments) -> String {
        format!("armv7a-linux-{}", self.environment(arguments))
    }

    /// Flags for clang, to go before the user's.
    pub fn flags(&self, arguments: &Arguments) -> Result<Vec<OsString>> {
        let mut own = match self {
            Self::Plain => Vec::new(),
            Self::Sysroot(sysroot) => sysroot.flags(arguments),
            Self::BareMetal(gcc) => gcc.flags(arguments)?,
        };
        // GCC's ABI, whether or not its libraries are installed.
        let is_gccs = bare_metal::is_wanted(arguments) && arguments.sysroot().is_none();
        if is_gccs && Processor::of(arguments).is_for_applications() {
            own.push("-fshort-enums".into());
        }
        Ok([vec![format!("--target={}", self.triple(arguments)).into()], own].concat())
    }
}
