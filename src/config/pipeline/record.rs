//! A pipeline in the form that `llvm-passes/pipeline/` reads.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{ALL, FunctionOverride, Pipeline, Value, passes};

/// The one option of LLVM that loop metadata can stand in for.
pub const UNROLL_OPTION: &str = "unroll-count";
/// Linux limits one argument to 128 KiB, and a character takes up to four bytes.
const CHARACTERS_PER_PIECE: usize = 30_000;

#[derive(Serialize)]
struct Record<'a> {
    passes: Option<Vec<String>>,
    options: BTreeMap<&'a str, String>,
    default: Settings,
    functions: BTreeMap<&'a str, Settings>,
}

#[derive(Serialize)]
struct Settings {
    others_off: bool,
    attributes: BTreeMap<String, String>,
    unroll: Option<Value>,
}

impl Pipeline {
    /// The LLVM options, by name and value, that make the plugin run this pipeline.
    pub fn llvm_options(&self) -> Result<Vec<(String, String)>> {
        let record = Record {
            passes: self.passes.as_deref().map(runnable).transpose()?,
            options: self
                .options
                .iter()
                .map(|(name, value)| (bare(name), value.to_string()))
                .collect(),
            default: self.settings(&FunctionOverride::default())?,
            functions: (self.functions.iter())
                .map(|(name, changes)| Ok((name.as_str(), self.settings(changes)?)))
                .collect::<Result<_>>()?,
        };
        let mut options: Vec<_> =
            record.options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        if *self != (Self { level: self.level, ..Self::default() }) {
            let json: Vec<char> = serde_json::to_string(&record)?.chars().collect();
            let pieces = json.chunks(CHARACTERS_PER_PIECE).map(String::from_iter);
            options.extend(pieces.map(|piece| ("cortune-pipeline".to_owned(), piece)));
        }
        Ok(options)
    }

    fn settings(&self, changes: &FunctionOverride) -> Result<Settings> {
        let mut function = FunctionOverride {
            disable: self.disable.clone(),
            enable: self.enable.clone(),
            parameters: self.parameters.clone(),
            ..FunctionOverride::default()
        };
        function.extend(changes.clone());
        let others_off = function.disable.iter().any(|name| name == ALL);

        let mut attributes = BTreeMap::new();
        for name in function.enable.iter().filter(|name| passes::is_plugin(name)) {
            attributes.insert(name.clone(), String::new());
        }
        for (pass, values) in &function.parameters {
            if !others_off || function.enable.contains(pass) {
                let values: Vec<_> =
                    values.iter().map(|(name, value)| assignment(name, value)).collect();
                attributes.insert(pass.clone(), values.join(";"));
            }
        }
        let named = function.disable.into_iter().filter(|name| name != ALL);
        let (ours, llvms): (Vec<_>, Vec<_>) = named.partition(|name| passes::is_plugin(name));
        attributes.extend(ours.into_iter().map(|name| (name, "off".to_owned())));
        for (attribute, list) in
            [("cortune-skip", llvms), ("cortune-then", runnable(&function.passes)?)]
        {
            if !list.is_empty() {
                attributes.insert(attribute.to_owned(), list.join(","));
            }
        }
        attributes.extend(function.attributes.into_iter().map(|name| (name, String::new())));
        let unroll = function.options.into_iter().find(|(name, _)| bare(name) == UNROLL_OPTION);
        Ok(Settings { others_off, attributes, unroll: unroll.map(|(_, count)| count) })
    }
}

/// An option's name without the dashes that users may write.
pub fn bare(option: &str) -> &str {
    option.trim_start_matches('-')
}

fn assignment(name: &str, value: &Value) -> String {
    match value {
        Value::Switch(on) => format!("{name}={}", u8::from(*on)),
        _ => format!("{name}={value}"),
    }
}

fn runnable(texts: &[String]) -> Result<Vec<String>> {
    passes::split(&passes::without_fixpoint_checks(&texts.join(",")))
}
