//! A Space describes the pipelines that a search may try; `docs/spaces.md` describes its file.

mod domain;
mod file;
mod plugin;
mod setting;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub use domain::{Choice, Condition, Constraint, Dimension, Domain, Hint, Odds};
pub use file::SpaceFile;
pub use setting::{Place, Setting, apply};

use super::pipeline::{Pipeline, Value};
use super::yaml::{Document, Either};
use super::{builtin, names};
use file::{Pattern, Position, Rule, Sequence, Values};

const FOLDER: &str = "spaces";
const LONGEST_CHAIN: usize = 16;
const LONGEST_SEQUENCE: usize = 1000;
/// For the settings that users list themselves, and for their hints.
const LISTED_ODDS: Odds = Odds { helps: 15.0, hurts: 25.0, gain: 3.0 };
/// Each later start is that much less likely to help than the one before.
const FIRST_START_ODDS: Odds = Odds { helps: 50.0, hurts: 35.0, gain: 6.0 };
const START_DECAY: f64 = 0.85;

/// The smallest piece of a program that gets settings of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Each hot function.
    #[default]
    Function,
    /// Each source file with hot functions.
    #[serde(alias = "file")]
    Module,
    /// None.
    Program,
}

/// A name of a space, and the values to try beside the baseline's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Knob {
    pub name: String,
    pub values: Vec<Value>,
}

/// A space, read and checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Space {
    /// What the domain's parts are.
    pub unit: Unit,
    /// The meaning of each of the domain's dimensions.
    pub knobs: Vec<Knob>,
    /// What strategies see.
    pub domain: Domain,
}

impl Space {
    /// Reads a built-in space or a file.
    pub fn load(name_or_file: &Path) -> Result<Self> {
        Ok(Draft::load(name_or_file, 0)?.finish())
    }

    /// Reads the space that stands in `document`, whose paths start from `folder`.
    pub fn embedded(file: &SpaceFile, document: &Document, folder: &Path) -> Result<Self> {
        Ok(Draft::read(file, document, Some(folder), 0)?.finish())
    }

    /// Resolves a `NAME|FILE` that a file in `folder` gives.
    pub fn locate(name_or_file: &Path, folder: &Path) -> PathBuf {
        builtin::locate(FOLDER, name_or_file, folder)
    }

    /// Has the guided strategy try these sets of settings early, the first first. It leaves out
    /// what is not in the space.
    pub fn start_from(&mut self, starts: &[BTreeMap<String, Value>]) {
        let mut odds = FIRST_START_ODDS;
        for start in starts {
            let choice = |(name, value): (&String, &Value)| {
                let dimension = self.knobs.iter().position(|knob| knob.name == *name)?;
                let index = self.knobs[dimension].values.iter().position(|it| it == value)?;
                Some((dimension, index as u32 + 1))
            };
            let choices: Vec<Choice> = start.iter().filter_map(choice).collect();
            if !choices.is_empty() {
                self.domain.hints.push(Hint { choices, odds });
            }
            odds.helps *= START_DECAY;
        }
    }

    /// The setting that a choice stands for, for the whole program or for a part.
    pub fn setting(&self, part: Option<&str>, (dimension, value): Choice) -> Setting {
        let place = match (part, self.unit) {
            (None, _) => Place::Program,
            (Some(name), Unit::Module) => Place::Module(name.to_owned()),
            (Some(name), _) => Place::Function(name.to_owned()),
        };
        let knob = &self.knobs[dimension];
        Setting { place, name: knob.name.clone(), value: knob.values[value as usize - 1].clone() }
    }
}

/// A space whose rules and hints still go by name.
#[derive(Default)]
struct Draft {
    unit: Unit,
    entries: BTreeMap<String, Entry>,
    rules: Vec<Rule>,
    hints: Vec<file::Hint>,
}

struct Entry {
    values: Vec<Value>,
    group: String,
    odds: Odds,
}

impl Draft {
    fn load(name_or_file: &Path, depth: usize) -> Result<Self> {
        ensure!(depth < LONGEST_CHAIN, "more than {LONGEST_CHAIN} spaces extend each other");
        let document = builtin::document_or_file(FOLDER, "space", name_or_file)?;
        let folder = name_or_file.parent().filter(|_| builtin::is_file(FOLDER, name_or_file));
        Self::read(&document.parse()?, &document, folder, depth)
    }

    /// A built-in file has no `folder`. Its values are checked by a test, not by each reader.
    fn read(
        file: &SpaceFile,
        text: &Document,
        folder: Option<&Path>,
        depth: usize,
    ) -> Result<Self> {
        let mut draft = match &file.extends {
            Some(base) => Self::load(&Space::locate(base, folder.unwrap_or(base)), depth + 1)
                .with_context(|| text.error_at("extends", "in the space that it extends"))?,
            None => Self::default(),
        };
        draft.unit = file.per.unwrap_or(draft.unit);
        if file.plugin {
            for (name, pass, values) in plugin::settings() {
                let entry = Entry { values, group: pass.to_owned(), odds: Odds::default() };
                draft.entries.insert(name, entry);
            }
        }
        for pattern in &file.without {
            draft
                .remove(pattern)
                .map_err(|error| text.error_along(&["without", pattern], error))?;
        }

        let checks = folder.map(|_| text);
        for (name, values) in &file.settings {
            let values = match values {
                Either::Short(values) => &Values { values: values.clone(), ..Values::default() },
                Either::Long(values) => values,
            };
            let usual = if checks.is_some() { LISTED_ODDS } else { Odds::default() };
            let odds = values.odds.unwrap_or(usual);
            let at = |error| text.error_along(&["settings", name], format!("{name}: {error}"));
            check_odds(odds).map_err(at)?;
            if let Some(entry) = draft.entries.get_mut(name).filter(|_| values.has_only_odds()) {
                entry.odds = odds;
                continue;
            }
            let list = values.list().map_err(at)?;
            list.iter().try_for_each(|value| check(name, value, checks))?;
            let group = values.group.clone().unwrap_or_else(|| name.clone());
            draft.entries.insert(name.clone(), Entry { values: list, group, odds });
        }
        for (&position, sequence) in &file.sequences {
            draft.add_sequence(position, sequence, text, checks)?;
        }
        for hint in &file.hints {
            draft.add_hint(hint, text, checks)?;
        }
        for rule in &file.constraints {
            draft.add_rule(rule, text)?;
        }
        if draft.entries.is_empty() {
            return Err(text.error_at("space", "the space has no settings; try 'extends: default'"));
        }
        Ok(draft)
    }

    fn remove(&mut self, pattern: &str) -> Result<()> {
        let glob = glob::Pattern::new(pattern)?;
        let known = || self.entries.keys();
        ensure!(
            known().any(|name| glob.matches(name)),
            names::unknown("setting", pattern, known())
        );
        self.entries.retain(|name, _| !glob.matches(name));
        Ok(())
    }

    fn add_sequence(
        &mut self,
        position: Position,
        sequence: &Sequence,
        text: &Document,
        checks: Option<&Document>,
    ) -> Result<()> {
        let (key, kind) = position.names();
        let at = |word, message: String| text.error_along(&["sequences", key, word], message);
        if !(1..=LONGEST_SEQUENCE).contains(&sequence.length) {
            return Err(at("length", format!("length must be from 1 to {LONGEST_SEQUENCE}")));
        }
        ensure!(!sequence.passes.is_empty(), at("passes", "there are no passes to try".into()));
        let odds = sequence.odds.unwrap_or_default();
        check_odds(odds).map_err(|error| at("odds", error.to_string()))?;
        let values: Vec<_> = sequence.passes.iter().cloned().map(Value::Word).collect();
        values.iter().try_for_each(|pass| check(&format!("{kind}.1"), pass, checks))?;

        self.entries.retain(|name, _| setting::split(name).0 != kind);
        // Zeros in front keep the names in the sequence's order.
        let digits = sequence.length.to_string().len();
        for slot in 1..=sequence.length {
            let entry = Entry { values: values.clone(), group: kind.to_owned(), odds };
            self.entries.insert(format!("{kind}.{slot:0digits$}"), entry);
        }
        Ok(())
    }

    /// A hint adds its values to the space, if they are not in it.
    fn add_hint(
        &mut self,
        hint: &file::Hint,
        text: &Document,
        checks: Option<&Document>,
    ) -> Result<()> {
        let first = hint.settings.keys().next();
        let first = first.ok_or_else(|| text.error_at("hints", "a hint has nothing to try"))?;
        check_odds(hint.odds.unwrap_or_default())
            .map_err(|error| text.error_along(&["hints", first], error))?;
        for (name, value) in &hint.settings {
            check(name, value, checks)?;
            let fresh = || Entry { values: Vec::new(), group: name.clone(), odds: Odds::default() };
            let values = &mut self.entries.entry(name.clone()).or_insert_with(fresh).values;
            if !values.contains(value) {
                values.push(value.clone());
            }
        }
        self.hints.retain(|other| other.settings != hint.settings);
        self.hints.push(hint.clone());
        Ok(())
    }

    fn add_rule(&mut self, rule: &Rule, text: &Document) -> Result<()> {
        let parts = [&rule.when, &rule.then, &rule.never];
        let first = parts.iter().flat_map(|pattern| pattern.keys()).next();
        let at = |name: &str, error| text.error_along(&["constraints", name], error);
        let first = first.map_or("constraints", String::as_str);
        if !matches!(parts.map(Pattern::is_empty), [false, false, true] | [true, true, false]) {
            return Err(at(first, anyhow!("a constraint has either 'if' and 'then', or 'never'")));
        }
        for (name, values) in parts.into_iter().flatten() {
            self.allowed(name, values.values()).map_err(|error| at(name, error))?;
        }
        let Constraint { when, then } = self.constraint(rule)?;
        let holds_unset = |it: &Condition| it.iter().all(|(_, values)| values.contains(&0));
        if holds_unset(&when) && !then.as_ref().is_some_and(holds_unset) {
            return Err(at(first, anyhow!("this constraint rules out the baseline")));
        }
        self.rules.push(rule.clone());
        Ok(())
    }

    /// The dimension of a name, and the numbers of some of its values.
    fn allowed(&self, name: &str, values: &[Value]) -> Result<(usize, Vec<u32>)> {
        let found = self.entries.iter().enumerate().find(|(_, (known, _))| *known == name);
        let (dimension, (_, entry)) =
            found.ok_or_else(|| anyhow!(names::unknown("setting", name, self.entries.keys())))?;
        ensure!(!values.is_empty(), "{name} has no values here");
        let mut numbers = Vec::new();
        for value in values {
            match (entry.values.iter().position(|it| it == value), value.to_string().as_str()) {
                (Some(index), _) => numbers.push(index as u32 + 1),
                (None, "unset") => numbers.push(0),
                (None, "any") => numbers.extend(1..=entry.values.len() as u32),
                (None, text) => {
                    let known = entry.values.iter().map(Value::to_string);
                    return Err(anyhow!(names::unknown(&format!("{name} value"), text, known)));
                }
            }
        }
        numbers.sort_unstable();
        Ok((dimension, numbers))
    }

    fn constraint(&self, rule: &Rule) -> Result<Constraint> {
        let condition = |pattern: &Pattern| -> Result<Condition> {
            pattern.iter().map(|(name, values)| self.allowed(name, values.values())).collect()
        };
        Ok(match rule.never.is_empty() {
            true => Constraint { when: condition(&rule.when)?, then: Some(condition(&rule.then)?) },
            false => Constraint { when: condition(&rule.never)?, then: None },
        })
    }

    fn hint(&self, hint: &file::Hint) -> Result<Hint> {
        let mut choices = Vec::new();
        for (name, value) in &hint.settings {
            let (dimension, values) = self.allowed(name, std::slice::from_ref(value))?;
            choices.push((dimension, values[0]));
        }
        Ok(Hint { choices, odds: hint.odds.unwrap_or(LISTED_ODDS) })
    }

    fn finish(mut self) -> Space {
        for entry in self.entries.values_mut() {
            entry.values.sort_by_key(as_integer);
        }
        let groups: Vec<&String> = self.entries.values().map(|entry| &entry.group).collect();
        let mut space = Space { unit: self.unit, ..Space::default() };
        for (name, entry) in &self.entries {
            let (on_whole, on_part) = setting::reach(name);
            space.knobs.push(Knob { name: name.clone(), values: entry.values.clone() });
            space.domain.dimensions.push(Dimension {
                values: entry.values.len() as u32,
                ordered: entry.values.iter().all(|value| as_integer(value).is_some()),
                group: groups.iter().position(|group| **group == entry.group).unwrap_or(0),
                on_whole,
                on_part: on_part && self.unit != Unit::Program,
                spills: name.contains("inline"),
                required: setting::split(name).0 == Position::Instead.names().1,
                odds: entry.odds,
            });
        }
        // Rules and hints go with the settings that a later file has taken away.
        space.domain.constraints = self.rules.iter().flat_map(|it| self.constraint(it)).collect();
        space.domain.hints = self.hints.iter().flat_map(|it| self.hint(it)).collect();
        space
    }
}

fn as_integer(value: &Value) -> Option<i64> {
    if let Value::Integer(number) = value { Some(*number) } else { None }
}

fn check_odds(odds: Odds) -> Result<()> {
    let Odds { helps, hurts, gain } = odds;
    let is_sound = helps > 0.0 && hurts >= 0.0 && helps + hurts <= 100.0 && gain > 0.0;
    ensure!(
        is_sound && gain.is_finite(),
        "odds are percentages: helps and gain above 0, helps and hurts at most 100 together"
    );
    Ok(())
}

/// Holds one value against what LLVM and the plugin declare, unless there is no `document` to blame.
fn check(name: &str, value: &Value, document: Option<&Document>) -> Result<()> {
    let Some(document) = document else {
        return Ok(());
    };
    let (on_whole, on_part) = setting::reach(name);
    let places = [(on_whole, Place::Program), (on_part, Place::Function(String::new()))];
    for (_, place) in places.into_iter().filter(|(reaches, _)| *reaches) {
        let setting = Setting { place, name: name.to_owned(), value: value.clone() };
        let changes = setting::overlay(&Pipeline::default(), &[setting], "")
            .map_err(|error| document.error_at(name, error))?;
        Pipeline { profile: None, ..changes }.check(document)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
