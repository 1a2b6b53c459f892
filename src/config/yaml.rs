//! Reads YAML, with errors that give the file, the line and the nearest valid name.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

use super::names;

/// The largest file accepted.
const MOST_BYTES: u64 = 16 << 20;

/// The text of a YAML file and where it came from.
#[derive(Debug, Clone)]
pub struct Document {
    origin: String,
    text: String,
}

impl Document {
    /// Wraps `text`; errors will name `origin`.
    pub fn new(origin: impl Into<String>, text: &str) -> Self {
        Self { origin: origin.into(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let fits = text.len() as u64 <= MOST_BYTES;
        ensure!(fits, "{} is larger than {} MiB", path.display(), MOST_BYTES >> 20);
        Ok(Self::new(path.display().to_string(), &text))
    }

    /// Parses the text. Give `T` `#[serde(deny_unknown_fields)]` to have keys checked.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_yaml::from_str(&self.text).map_err(|error| {
            let text = error.to_string();
            let Some(place) = error.location() else {
                return anyhow!("{}: {text}", self.origin);
            };
            let text =
                text.replace(&format!(" at line {} column {}", place.line(), place.column()), "");
            anyhow!("{}:{}: {}", self.origin, place.line(), with_suggestion(&text).unwrap_or(text))
        })
    }

    /// An error found after parsing, placed at the first line that holds `word`.
    pub fn error_at(&self, word: &str, message: impl Display) -> Error {
        match self.text.lines().position(|line| holds_word(line, word)) {
            Some(index) => anyhow!("{}:{}: {message}", self.origin, index + 1),
            None => anyhow!("{}: {message}", self.origin),
        }
    }
}

fn holds_word(line: &str, word: &str) -> bool {
    let code = line.split('#').next().unwrap_or(line);
    let continues_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    code.match_indices(word).any(|(start, _)| {
        let before = code[..start].trim_end_matches('-');
        !before.ends_with(continues_word) && !code[start + word.len()..].starts_with(continues_word)
    })
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> Option<String> {
    [("unknown field ", "key"), ("unknown variant ", "value")].iter().find_map(|(phrase, kind)| {
        let (path, rest) = message.split_once(phrase)?;
        let mut quoted = rest.split('`').skip(1).step_by(2);
        Some(format!("{path}{}", names::unknown(kind, quoted.next()?, quoted)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Cache {
        line: u32,
        ways: u32,
    }

    #[test]
    fn line_ends_and_byte_order_marks_do_not_matter() {
        let document = Document::new("a.yaml", "\u{feff}line: 32\r\n\r\nways: 4\r\n");
        assert_eq!(document.parse::<Cache>().unwrap(), Cache { line: 32, ways: 4 });
    }

    #[test]
    fn an_unknown_key_gets_its_line_and_the_nearest_name() {
        let error = Document::new("a.yaml", "line: 32\nwyas: 4\n").parse::<Cache>().unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.yaml:2: unknown key 'wyas'; did you mean 'ways'? (valid: line, ways)"
        );
    }

    #[test]
    fn late_errors_skip_comments_and_longer_words() {
        let document = Document::new("a.yaml", "# gvn\n- newgvn\n- gvn-sink\n- gvn\n");
        assert_eq!(document.error_at("gvn", "bad").to_string(), "a.yaml:4: bad");
    }
}
