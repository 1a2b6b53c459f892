//! Messages about misspelt and unusable names.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};
use glob::Pattern;

/// A longer list of valid names would bury the message.
const MOST_NAMES_LISTED: usize = 8;

/// Refuses a name that is not UTF-8, for work that records names as text.
pub fn check_text(name: impl AsRef<OsStr>) -> Result<()> {
    let name = name.as_ref();
    ensure!(name.to_str().is_some(), "the name {name:?} is not UTF-8; rename the file or folder");
    Ok(())
}

/// Refuses a pattern that would match such a name, which `glob` passes over in silence.
pub fn check_matches(pattern: &Path) -> Result<()> {
    for part in pattern.ancestors() {
        let (Some(folders), Some(last)) = (part.parent(), part.file_name()) else { continue };
        let last = Pattern::new(&last.to_string_lossy())?;
        if Pattern::escape(last.as_str()) == last.as_str() {
            continue;
        }
        let folders = glob::glob(&folders.to_string_lossy())?.flatten();
        let entries = folders.flat_map(std::fs::read_dir).flatten().flatten();
        let mut found = entries.filter(|entry| last.matches(&entry.file_name().to_string_lossy()));
        found.try_for_each(|entry| check_text(entry.path()))?;
    }
    Ok(())
}

/// Words an error such as "unknown CPU 'cortex-a88'; did you mean 'cortex-a8'?".
pub fn unknown<S: AsRef<str>>(
    kind: &str,
    name: &str,
    valid: impl IntoIterator<Item = S>,
) -> String {
    let owned: Vec<S> = valid.into_iter().collect();
    let valid: Vec<&str> = owned.iter().map(S::as_ref).collect();
    let mut message = format!("unknown {kind} '{name}'");
    if let Some(nearest) = nearest(name, &valid) {
        message += &format!("; did you mean '{nearest}'?");
    }
    if (2..=MOST_NAMES_LISTED).contains(&valid.len()) {
        message += &format!(" (valid: {})", valid.join(", "));
    }
    message
}

/// The valid name that most resembles `name`. Names that contain it come first.
fn nearest<'a>(name: &str, valid: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    valid.iter().copied().min_by_key(|candidate| {
        let distance = strsim::osa_distance(&name, candidate);
        (distance > 1, !candidate.ends_with(&name), distance)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_name_with_a_missing_prefix() {
        assert_eq!(nearest("align", &["licm", "cortune-align"]), Some("cortune-align"));
    }

    #[test]
    fn lists_a_few_valid_names() {
        assert_eq!(
            unknown("CPU", "Cortex-A99", ["cortex-a8", "cortex-a9"]),
            "unknown CPU 'Cortex-A99'; did you mean 'cortex-a9'? (valid: cortex-a8, cortex-a9)"
        );
    }
}
