//! How a sample profile from the emulator steers a compilation.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{Pipeline, cache};

/// LLVM's options under a profile. A profile shows what is hot in one run, not what is cold or short
/// in every run. So it may make code faster, but LLVM must not trade any code's speed for size.
pub const OPTIONS: [(&str, &str); 6] = [
    // As clang sets it.
    ("sample-profile-use-profi", "true"),
    ("pgso", "false"),
    // Calls that seem cold are inlined as at -O3.
    ("inline-cold-callsite-threshold", "250"),
    ("inlinecold-threshold", "250"),
    // Loops that seem short are vectorised and unrolled like any other.
    ("loop-vectorize-with-block-frequency", "false"),
    ("flat-loop-tripcount-threshold", "0"),
];

/// How the lines begin that give the plugin the step of an access.
pub const STEP_LINE: &str = "# step ";
/// The plugin's option that names a file with such lines.
pub const STEPS_OPTION: &str = "cortune-profile";

/// A profile in a file.
pub struct SampleProfile {
    pub path: PathBuf,
    pub has_steps: bool,
    has_discriminators: bool,
}

impl SampleProfile {
    /// The user's file. If it cannot be read, clang says so.
    pub fn at(path: &Path) -> Self {
        Self::new(path.to_owned(), &fs::read_to_string(path).unwrap_or_default())
    }

    /// The profile that a pipeline carries, unpacked into the cache.
    pub fn of(pipeline: &Pipeline) -> Result<Option<Self>> {
        let unpack =
            |text: &String| Ok(Self::new(cache::unpack("samples.prof", text.as_bytes())?, text));
        pipeline.profile.as_ref().map(unpack).transpose()
    }

    fn new(path: PathBuf, text: &str) -> Self {
        // Places such as " 12.3:" tell a line's blocks apart, and must be numbered the same again.
        let mut places = text.lines().filter_map(|line| line.strip_prefix(' ')?.split_once(':'));
        let has_discriminators = places.any(|(place, _)| place.contains('.'));
        Self { path, has_steps: text.contains(STEP_LINE), has_discriminators }
    }

    /// What clang needs besides the path and [`OPTIONS`].
    pub fn flags(&self) -> impl Iterator<Item = &'static str> {
        self.has_discriminators.then_some("-fdebug-info-for-profiling").into_iter()
    }
}
