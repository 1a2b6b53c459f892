//! Reads YAML, with errors that give the file, the line and the nearest valid name.

mod size;

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};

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
        super::reads::note([path]);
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
        size::check(&self.text)
            .map_err(|(line, cause)| anyhow!("{}:{line}: {cause}", self.origin))?;
        self.check_keys_differ()?;
        serde_yaml::from_str(&self.text).map_err(|error| {
            let text = error.to_string();
            let Some(place) = error.location() else {
                return anyhow!("{}: {text}", self.origin);
            };
            let text =
                text.replace(&format!(" at line {} column {}", place.line(), place.column()), "");
            let mut text = with_suggestion(&text).unwrap_or(text);
            if self.text.lines().nth(place.line() - 1).is_some_and(is_indented_with_tabs) {
                text += "; indent with spaces, not tabs";
            }
            anyhow!("{}:{}: {text}", self.origin, place.line())
        })
    }

    /// Serde would keep the last value of a key that a map has twice.
    fn check_keys_differ(&self) -> Result<()> {
        let Err(error) = serde_yaml::from_str::<serde_yaml::Value>(&self.text) else {
            return Ok(());
        };
        let text = error.to_string();
        let key =
            text.split_once("duplicate entry with key \"").and_then(|it| it.1.split_once('"'));
        let Some(((key, _), map)) = key.zip(error.location()) else {
            return Ok(());
        };
        let lines = (1..).zip(self.text.lines()).skip(map.line() - 1);
        let mut entries = lines.filter(|(_, line)| {
            let entry = line.get(map.column() - 1..).and_then(|it| it.strip_prefix(key));
            entry.is_some_and(|rest| rest.starts_with(':'))
        });
        let line = entries.nth(1).map_or(map.line(), |(number, _)| number);
        bail!("{}:{line}: duplicate key '{key}'", self.origin)
    }

    /// An error found after parsing, placed at the first line that holds `word`.
    pub fn error_at(&self, word: &str, message: impl Display) -> Error {
        self.error_along(&[word], message)
    }

    /// Like [`Self::error_at`] for the last of `words`, each sought from the line of the one before.
    pub fn error_along(&self, words: &[&str], message: impl Display) -> Error {
        let found = words.iter().fold(None, |from, word| {
            let mut lines = self.text.lines().enumerate().skip(from.unwrap_or(0));
            lines.find(|(_, line)| holds_word(line, word)).map(|(index, _)| index).or(from)
        });
        match found {
            Some(index) => anyhow!("{}:{}: {message}", self.origin, index + 1),
            None => anyhow!("{}: {message}", self.origin),
        }
    }
}

/// A value with a short form, which is a word or a list, and a long one, which is a map. Unlike
/// serde's untagged enums, it keeps the line and the cause of an error inside either.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Either<Short, Long> {
    Short(Short),
    Long(Long),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for Either<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<S, L>(PhantomData<(S, L)>);

        impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de> for Forms<S, L> {
            type Value = Either<S, L>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a name, a list or a map")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<Self::Value, E> {
                S::deserialize(word.into_deserializer()).map(Either::Short)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                S::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Either::Short)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                L::deserialize(de::value::MapAccessDeserializer::new(map)).map(Either::Long)
            }
        }
        deserializer.deserialize_any(Forms(PhantomData))
    }
}

/// Reads a list, which may be written as its only item. For `deserialize_with`.
pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Items<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a list")
        }

        fn visit_unit<E: de::Error>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: de::Error>(self, word: &str) -> Result<Vec<T>, E> {
            Ok(vec![T::deserialize(word.into_deserializer())?])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(de::value::MapAccessDeserializer::new(map))?])
        }
    }
    deserializer.deserialize_any(Items(PhantomData))
}

fn is_indented_with_tabs(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\t')
}

/// Reads one of the words that the command line takes for `T`, in any letter case.
pub fn word<'de, D: Deserializer<'de>, T: ValueEnum>(deserializer: D) -> Result<T, D::Error> {
    struct Word<T>(PhantomData<T>);

    impl<T: ValueEnum> Visitor<'_> for Word<T> {
        type Value = T;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a name")
        }

        fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
            T::from_str(word, true).map_err(|_| {
                let values = T::value_variants().iter().filter_map(T::to_possible_value);
                E::custom(names::unknown("value", word, values.map(|it| it.get_name().to_owned())))
            })
        }
    }
    deserializer.deserialize_str(Word(PhantomData))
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
