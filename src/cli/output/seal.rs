//! A checksum in a YAML file's second line, which shows whether anybody has edited the file.

use crate::config::cache::hash;

const LABEL: &str = "# Checksum, to tell your edits: ";

/// Who has written a text.
pub enum Origin {
    /// Cortune alone, or nobody.
    Intact,
    /// Cortune, and then somebody else.
    Edited,
    /// A release that wrote no checksum, and perhaps somebody else.
    Unsealed,
    Foreign,
}

/// `text` with its checksum.
pub fn apply(text: &str) -> String {
    let (heading, rest) = text.split_once('\n').unwrap_or((text, ""));
    format!("{heading}\n{LABEL}{}\n{rest}", hash(text))
}

/// Who has written `text`, if Cortune starts such files with `heading`.
pub fn origin(text: &str, heading: &str) -> Origin {
    let (seals, rest): (Vec<_>, Vec<_>) =
        text.split_inclusive('\n').partition(|line| line.starts_with(LABEL));
    match (seals.is_empty(), text.starts_with(heading)) {
        _ if text.is_empty() => Origin::Intact,
        (false, true) if apply(&rest.concat()) == text => Origin::Intact,
        (false, _) if text.contains(heading) => Origin::Edited,
        (true, true) if is_laid_out_by_cortune(text) => Origin::Unsealed,
        (true, true) => Origin::Edited,
        _ => Origin::Foreign,
    }
}

fn is_laid_out_by_cortune(text: &str) -> bool {
    let body: String = text.split_inclusive('\n').skip_while(|it| it.starts_with('#')).collect();
    let value = serde_yaml::from_str::<serde_yaml::Value>(&body);
    value.and_then(|value| serde_yaml::to_string(&value)).is_ok_and(|again| again == body)
}
