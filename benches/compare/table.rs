//! Results, their ratios and their geometric means, as text or JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use comfy_table::CellAlignment;
use serde::Serialize;

use crate::measure::BuildCost;

pub const CLANG: &str = "clang";
pub const GCC: &str = "gcc";
pub const CORTUNE: &str = "cortune";
pub const WITHOUT: &str = "without";

/// What one compiler's version of a benchmark costs.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Cost {
    pub cycles: f64,
    pub instructions: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<BuildCost>,
}

pub type Metric = fn(&Cost) -> f64;
pub const CYCLES: Metric = |cost| cost.cycles;
pub const INSTRUCTIONS: Metric = |cost| cost.instructions;

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub costs: BTreeMap<&'static str, Cost>,
}

pub enum Column {
    /// One compiler's cycles.
    Cycles(&'static str),
    /// How many times better Cortune is than the best of some rivals.
    Gain(&'static str, Metric, &'static [&'static str]),
    /// How many times more Cortune takes than the best of some rivals.
    Price(&'static str, Metric, &'static [&'static str]),
    /// What another build by Cortune takes, as a share of the usual one.
    Variant(&'static str, Metric, &'static str),
}

impl Column {
    fn title(&self) -> &'static str {
        match self {
            Self::Cycles(title)
            | Self::Gain(title, ..)
            | Self::Price(title, ..)
            | Self::Variant(title, ..) => title,
        }
    }

    fn value(&self, row: &Row) -> Option<f64> {
        let gain = |metric: Metric, rivals: &[&str]| {
            let best =
                rivals.iter().filter_map(|rival| row.costs.get(rival)).map(metric).reduce(f64::min);
            Some(best? / metric(row.costs.get(CORTUNE)?))
        };
        match *self {
            Self::Cycles(compiler) => row.costs.get(compiler).map(CYCLES),
            Self::Gain(_, metric, rivals) => gain(metric, rivals),
            Self::Variant(_, metric, variant) => gain(metric, &[variant]),
            Self::Price(_, metric, rivals) => gain(metric, rivals).map(f64::recip),
        }
    }

    fn is_ratio(&self) -> bool {
        !matches!(self, Self::Cycles(_))
    }

    fn cell(&self, value: Option<f64>) -> String {
        match value {
            Some(value) if self.is_ratio() => format!("{value:.3}x"),
            Some(value) => format!("{value:.2}"),
            None => String::new(),
        }
    }
}

/// A named geometric mean over the rows whose names pass a test.
pub type Mean = (&'static str, fn(&str) -> bool);

pub struct Table {
    pub title: String,
    pub columns: Vec<Column>,
    pub means: Vec<Mean>,
}

impl Table {
    /// Prints the rows that were measured and the errors of the others, and counts the errors.
    pub fn print(mut self, results: Vec<Result<Row>>, json: bool) -> usize {
        let total = results.len();
        let report =
            |result: Result<Row>| result.inspect_err(|error| eprintln!("FAILED {error:#}")).ok();
        let rows: Vec<Row> = results.into_iter().filter_map(report).collect();
        self.columns.retain(|column| rows.iter().any(|row| column.value(row).is_some()));
        self.means.retain(|(_, includes)| rows.iter().any(|row| includes(&row.name)));
        println!("{}", if json { self.json(&rows) } else { self.text(&rows) });
        total - rows.len()
    }

    fn json(&self, rows: &[Row]) -> String {
        let by_column = |(name, includes): &Mean| {
            let means = self
                .columns
                .iter()
                .filter_map(|column| Some((column.title(), mean(column, rows, *includes)?)));
            (*name, means.collect::<BTreeMap<_, _>>())
        };
        let means: BTreeMap<_, _> = self.means.iter().map(by_column).collect();
        serde_json::json!({ "title": self.title, "rows": rows, "means": means }).to_string()
    }

    fn text(&self, rows: &[Row]) -> String {
        let line = |name: &str, cell: &dyn Fn(&Column) -> String| -> Vec<String> {
            std::iter::once(name.to_owned()).chain(self.columns.iter().map(cell)).collect()
        };
        let mut lines = vec![line("", &|column| column.title().to_owned())];
        lines.extend(
            rows.iter().map(|row| line(&row.name, &|column| column.cell(column.value(row)))),
        );
        for (name, includes) in &self.means {
            lines.push(line(name, &|column| column.cell(mean(column, rows, *includes))));
        }
        format!("{}\n{}\n", self.title, aligned(lines))
    }
}

/// Lines up cells, the first column to the left and the others to the right.
pub fn aligned(lines: Vec<Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).add_rows(lines);
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn mean(column: &Column, rows: &[Row], includes: fn(&str) -> bool) -> Option<f64> {
    let included = rows.iter().filter(|row| includes(&row.name));
    let logarithms: Vec<f64> = included.filter_map(|row| column.value(row)).map(f64::ln).collect();
    let has_mean = column.is_ratio() && !logarithms.is_empty();
    has_mean.then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}
