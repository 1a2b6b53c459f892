//! The part of a space that follows from the declarations of the plugin's passes.

use crate::config::pipeline::Value;
use crate::llvm::{self, Parameter};

/// A range of at most this many values is tried in full.
const FEW_VALUES: i64 = 6;
/// Other parameters are tried at these fractions of their defaults.
const SCALES: [(i64, i64); 4] = [(1, 4), (1, 2), (2, 1), (4, 1)];
/// A default of 0 leaves the choice to the pass. Powers of two stand in, from the largest down.
const POWERS_TRIED: usize = 6;

/// The name, the pass and the values of each setting.
pub fn settings() -> Vec<(String, &'static str, Vec<Value>)> {
    let mut settings = Vec::new();
    for pass in llvm::plugin_passes().iter().filter(|pass| !pass.required) {
        let name = pass.name.as_str();
        settings.push((format!("disable.{name}"), name, vec![Value::Switch(true)]));
        for parameter in pass.parameters.iter().filter(|parameter| !parameter.opt_in) {
            let values = alternatives(parameter).into_iter().map(Value::Integer).collect();
            settings.push((format!("parameters.{name}.{}", parameter.name), name, values));
        }
    }
    settings
}

fn alternatives(parameter: &Parameter) -> Vec<i64> {
    let Parameter { default, least, most, .. } = *parameter;
    let mut values: Vec<i64> = if most - least < FEW_VALUES {
        (least..=most).collect()
    } else if default == 0 {
        (0..=most.ilog2()).rev().take(POWERS_TRIED).map(|power| 1 << power).collect()
    } else {
        SCALES.iter().map(|(times, over)| (default * times / over).clamp(least, most)).collect()
    };
    values.sort_unstable();
    values.dedup();
    values.retain(|&value| value != default);
    values
}
