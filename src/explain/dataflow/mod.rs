//! Data flow: the classic analyses of a function, block by block, and what they find.

mod analyses;
mod dag;
pub mod findings;
pub mod solver;
mod steps;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use serde::Serialize;

pub use self::analyses::Analysis;
use self::analyses::{Aliasing, Solution};
pub use self::dag::Node;
pub use self::steps::Program;
use crate::llvm::ir::Kind;

/// The four analyses of one function.
#[derive(Debug, Serialize)]
pub struct Flow {
    pub function: String,
    pub is_optimised: bool,
    /// All the function's blocks, of which `blocks` may be only the hottest.
    pub total_blocks: usize,
    pub blocks: Vec<Block>,
    pub analyses: Vec<Table>,
}

#[derive(Debug, Serialize)]
pub struct Block {
    pub number: usize,
    pub successors: Vec<usize>,
    pub loop_depth: usize,
    pub statements: Vec<Statement>,
    pub dag: Vec<Node>,
}

#[derive(Debug, Serialize)]
pub struct Statement {
    pub line: Option<u32>,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Table {
    pub analysis: Analysis,
    /// The definitions, expressions or variables that the sets number.
    pub items: Vec<String>,
    /// In the order of [`Flow::blocks`].
    pub blocks: Vec<Sets>,
}

#[derive(Debug, Serialize)]
pub struct Sets {
    #[serde(rename = "gen")]
    pub generated: Vec<usize>,
    #[serde(rename = "kill")]
    pub killed: Vec<usize>,
    #[serde(rename = "in")]
    pub before: Vec<usize>,
    #[serde(rename = "out")]
    pub after: Vec<usize>,
}

impl Flow {
    /// Solves for the whole function, and keeps the `most` blocks that are hottest by `heat`, a
    /// figure for each instruction.
    pub fn new(name: &str, program: &Program, most: usize, heat: impl Fn(usize) -> u64) -> Self {
        let ir = program.ir;
        let mut shown: Vec<_> = (0..ir.blocks.len()).collect();
        shown.sort_by_cached_key(|&block| {
            let hottest = ir.blocks[block].code.iter().map(|&value| heat(value)).max();
            Reverse((hottest, ir.loops_around(block).count()))
        });
        shown.truncate(most);
        shown.sort_unstable();
        let describe = |&number: &usize| Block {
            number,
            successors: ir.blocks[number].successors.clone(),
            loop_depth: ir.loops_around(number).count(),
            statements: statements(program, number),
            dag: dag::of_block(program, number),
        };
        Self {
            function: name.to_owned(),
            is_optimised: program.is_optimised,
            total_blocks: ir.blocks.len(),
            blocks: shown.iter().map(describe).collect(),
            analyses: Analysis::ALL.map(|analysis| table(program, analysis, &shown)).into(),
        }
    }
}

fn statements(program: &Program, block: usize) -> Vec<Statement> {
    let (values, code) = (&program.ir.values, &program.ir.blocks[block].code);
    let operands: BTreeSet<_> = code.iter().flat_map(|&it| &values[it].operands).collect();
    let accesses = code.iter().map(|&it| &values[it]).filter(|it| it.location.is_some());
    let addresses: BTreeSet<_> = accesses.filter_map(|access| access.operands.last()).collect();
    let describe = |index: &usize| {
        let value = &values[*index];
        // In the source's terms, most instructions are parts of a later one.
        let is_part = !program.is_optimised && value.kind != Kind::Phi && operands.contains(index);
        let is_named = (program.is_optimised || value.kind == Kind::Phi) && !value.name.is_empty();
        let text = match value.operands.first().map(|&first| &values[first]) {
            _ if is_named => format!("{} = {}", value.name, value.text),
            Some(first) if first.kind == Kind::Argument && !program.is_optimised => {
                format!("parameter {}", first.name)
            }
            _ => value.text.clone(),
        };
        let line = value.frames.first().map(|place| place.line);
        // An access spells out its own address.
        let is_spelled_later = value.text.starts_with('&') && addresses.contains(index);
        (!is_part && !is_spelled_later && !text.is_empty()).then_some(Statement { line, text })
    };
    code.iter().filter_map(describe).collect()
}

/// The text of each fact, unless it would only be clutter: a temporary that never leaves its
/// block, or the liveness of memory that outlives the function.
fn labels(program: &Program, analysis: Analysis) -> Vec<Option<String>> {
    let mut is_global: Vec<_> = program.variables.iter().map(|it| it.is_cell).collect();
    for (block, steps) in program.blocks.iter().enumerate() {
        let is_phi = |value: usize| program.ir.values[value].kind == Kind::Phi;
        for step in steps {
            let used = step.uses.iter().filter(|&&it| program.variables[it].home != Some(block));
            let merged = step.defines.iter().filter(|_| is_phi(step.value)).map(|it| &it.0);
            used.chain(merged).for_each(|&variable| is_global[variable] = true);
        }
        let passed = steps.last().into_iter().flat_map(|last| &last.uses);
        passed.for_each(|&variable| is_global[variable] = true);
    }
    match analysis {
        Analysis::ReachingDefinitions => {
            let label = |definition: &steps::Definition| {
                let variable = &program.variables[definition.variable];
                let text = match variable.is_cell {
                    true => format!("{}@B{}", variable.name, definition.block),
                    false => variable.name.clone(),
                };
                is_global[definition.variable].then_some(text)
            };
            program.definitions.iter().map(label).collect()
        }
        Analysis::LiveVariables => (program.variables.iter().zip(is_global))
            .map(|(variable, is_global)| {
                let is_plain = variable.is_local && variable.address.is_empty();
                (is_global && is_plain).then(|| variable.name.clone())
            })
            .collect(),
        _ => program.expressions.iter().map(|it| Some(it.text.clone())).collect(),
    }
}

fn table(program: &Program, analysis: Analysis, shown: &[usize]) -> Table {
    let solution = Solution::new(program, analysis, Aliasing::Possible);
    let mut items = Vec::new();
    let mut number = |label| {
        items.push(label);
        items.len() - 1
    };
    let numbers: Vec<_> =
        labels(program, analysis).into_iter().map(|it| it.map(&mut number)).collect();
    let list = |set: &FixedBitSet| set.ones().filter_map(|fact| numbers[fact]).collect();
    let sets = |&block: &usize| Sets {
        generated: list(&solution.transfers[block].generated),
        killed: list(&solution.transfers[block].killed),
        before: list(&solution.facts[block].before),
        after: list(&solution.facts[block].after),
    };
    Table { analysis, blocks: shown.iter().map(sets).collect(), items }
}
