//! One change to a pipeline, and the pipeline that some changes make.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::config::names;
use crate::config::pipeline::{FUNCTION_OPTIONS, Pipeline, Value};

const KINDS: [&str; 11] = [
    "after",
    "attributes",
    "before",
    "disable",
    "instruction-set",
    "level",
    "lto",
    "options",
    "parameters",
    "passes",
    "profile",
];

/// The code that a setting applies to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// All of it.
    Program,
    /// The functions of a source file.
    Module(String),
    /// One function.
    Function(String),
}

/// A value for one name of a space.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// Where it applies.
    pub place: Place,
    /// Such as `options.unroll-count`, `parameters.cortune-prefetch.latency` or `after.2`.
    pub name: String,
    /// Its value.
    pub value: Value,
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Place::Module(name) | Place::Function(name) = &self.place {
            write!(out, "{name}: ")?;
        }
        write!(out, "{}={}", self.name, self.value)
    }
}

/// A name's kind, and what follows it.
pub(super) fn split(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, ""))
}

/// Whether a name can be set for the whole program, and whether for one function.
pub(super) fn reach(name: &str) -> (bool, bool) {
    match split(name) {
        ("attributes", _) => (false, true),
        ("options", option) => (true, FUNCTION_OPTIONS.contains(&option)),
        ("after" | "disable" | "instruction-set" | "parameters", _) => (true, true),
        _ => (true, false),
    }
}

impl Setting {
    /// Whether it needs a profile of the program.
    pub fn needs_profile(&self) -> bool {
        self.name == "profile"
    }

    /// Whether one function can have it alone.
    pub fn fits_a_function(&self) -> bool {
        reach(&self.name).1
    }

    /// A rank for how much code a setting of its kind tends to change.
    pub fn breadth(&self) -> u8 {
        match split(&self.name).0 {
            "parameters" => 0,
            "instruction-set" | "level" | "lto" | "profile" => 2,
            _ => 1,
        }
    }

    /// Whether it turns off something that the baseline does.
    pub fn turns_off_default(&self) -> bool {
        let (kind, rest) = split(&self.name);
        let is_negative = kind == "disable" || rest.split('-').any(|word| word == "disable");
        let is_switch = |name: &str| {
            let passes = crate::llvm::plugin_passes().iter().filter(|it| it.name == split(name).0);
            passes.flat_map(|it| &it.parameters).any(|it| it.name == split(name).1 && it.most == 1)
        };
        match self.value {
            Value::Switch(on) => on == is_negative,
            Value::Integer(0) => kind == "parameters" && is_switch(rest),
            _ => false,
        }
    }

    /// Writes it into a pipeline or a function's part of one, or into the lists of passes.
    fn write<'a>(&'a self, scope: &mut Json, slots: &mut Slots<'a>, profile: &str) -> Result<()> {
        let Self { name, value, .. } = self;
        let is_on = || match value {
            Value::Switch(on) => Ok(*on),
            _ => bail!("{name} is true or false, not '{value}'"),
        };
        match split(name) {
            ("level" | "lto" | "instruction-set", "") => scope[name] = json!(value.to_string()),
            ("options", option) if !option.is_empty() => scope["options"][option] = json!(value),
            ("parameters", rest) if rest.contains('.') => {
                let (pass, parameter) = split(rest);
                scope["parameters"][pass][parameter] = json!(value);
            }
            ("disable", pass) if !pass.is_empty() => {
                push(&mut scope[if is_on()? { "disable" } else { "enable" }], pass);
            }
            ("attributes", attribute) if !attribute.is_empty() => {
                if is_on()? {
                    push(&mut scope["attributes"], attribute);
                }
            }
            ("profile", "") => {
                ensure!(is_on()?, "profile can only be true; the baseline has none");
                scope[name] = json!(profile);
            }
            (kind @ ("before" | "after" | "passes"), slot) if slot.parse::<u32>().is_ok() => {
                slots.entry(kind).or_default().insert(slot.parse()?, value.to_string());
            }
            (kind, _) if KINDS.contains(&kind) => bail!(
                "'{name}' is not a whole name, such as options.unroll-count, disable.licm \
                 or parameters.cortune-unroll.factor"
            ),
            (kind, _) => bail!(names::unknown("kind of setting", kind, KINDS)),
        }
        Ok(())
    }
}

/// Passes by the kind of their sequence and their place in it.
type Slots<'a> = BTreeMap<&'a str, BTreeMap<u32, String>>;

fn push(list: &mut Json, item: &str) {
    match list.as_array_mut() {
        Some(items) => items.push(json!(item)),
        None => *list = json!([item]),
    }
}

/// What `settings` change in `base`, as a pipeline that extends it.
pub(super) fn overlay(base: &Pipeline, settings: &[Setting], profile: &str) -> Result<Pipeline> {
    let mut places: BTreeMap<&Place, (Json, Slots)> = BTreeMap::new();
    for setting in settings {
        let (scope, slots) = places.entry(&setting.place).or_insert((json!({}), Slots::new()));
        setting.write(scope, slots, profile)?;
    }
    let mut changes = json!({});
    for (place, (mut scope, mut slots)) in places {
        if !slots.is_empty() {
            let mut take = |kind| slots.remove(kind).map(|it| it.into_values().collect());
            let usual = match place {
                Place::Program => base.passes.clone(),
                _ => Some(Vec::new()),
            };
            let order = take("passes").or(usual);
            let level = scope["level"].as_str().map_or(base.level().to_string(), str::to_owned);
            let order = order.unwrap_or_else(|| vec![format!("default<{level}>")]);
            let [before, after] = [take("before"), take("after")].map(Option::unwrap_or_default);
            scope["passes"] = json!([before, order, after].concat());
        }
        match place {
            Place::Program => changes = scope,
            Place::Module(name) => changes["modules"][name] = scope,
            Place::Function(name) => changes["functions"][name] = scope,
        }
    }
    Ok(serde_json::from_value(changes)?)
}

/// `base` with `settings`. `profile` is the text for a setting that needs it.
pub fn apply(base: &Pipeline, settings: &[Setting], profile: &str) -> Result<Pipeline> {
    Ok(base.clone().extended_by(overlay(base, settings, profile)?))
}
