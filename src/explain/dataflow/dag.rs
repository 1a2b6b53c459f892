//! A block's expression DAG, by local value numbering: equal computations share a node.

use std::collections::HashMap;

use serde::Serialize;

use super::steps::{Program, Step};
use crate::llvm::ir::Kind;

#[derive(Debug, Serialize)]
pub struct Node {
    /// An operator, or for a leaf a variable, a load or a constant.
    pub label: String,
    /// The variables that are given its value.
    pub names: Vec<String>,
    /// Earlier nodes.
    pub operands: Vec<usize>,
}

struct Builder<'a> {
    program: &'a Program<'a>,
    nodes: Vec<Node>,
    of_value: HashMap<usize, usize>,
    /// What each cell is known to hold.
    of_cell: HashMap<usize, usize>,
    of_operation: HashMap<(&'a str, Vec<usize>), usize>,
}

pub fn of_block(program: &Program, block: usize) -> Vec<Node> {
    let mut builder = Builder {
        program,
        nodes: Vec::new(),
        of_value: HashMap::new(),
        of_cell: HashMap::new(),
        of_operation: HashMap::new(),
    };
    program.blocks[block].iter().for_each(|step| builder.add(step));
    builder.without_strays()
}

impl Builder<'_> {
    fn node(&mut self, label: &str, operands: Vec<usize>) -> usize {
        self.nodes.push(Node { label: label.to_owned(), names: Vec::new(), operands });
        self.nodes.len() - 1
    }

    fn operand(&mut self, value: usize) -> usize {
        if !self.of_value.contains_key(&value) {
            let leaf = self.node(&self.program.ir.values[value].name, Vec::new());
            self.of_value.insert(value, leaf);
        }
        self.of_value[&value]
    }

    fn add(&mut self, step: &Step) {
        let Program { ir, variables, is_optimised, .. } = self.program;
        let value = &ir.values[step.value];
        let defined = step.defines.map(|(variable, _)| variable);
        for &changed in defined.iter().chain(&step.may_define) {
            for stale in variables[changed].addressed.iter().chain([&changed]) {
                self.of_cell.remove(stale);
            }
        }
        let node = match (value.kind, step.cell) {
            (Kind::Phi, _) => return,
            (Kind::Branch, _) if value.operands.is_empty() => return,
            (Kind::Store, Some(cell)) => {
                let stored = self.operand(value.operands[0]);
                self.nodes[stored].names.push(variables[cell].name.clone());
                self.of_cell.insert(cell, stored);
                return;
            }
            (_, Some(cell)) => {
                let known = self.of_cell.get(&cell).copied();
                let node = known.unwrap_or_else(|| self.node(&value.text, Vec::new()));
                *self.of_cell.entry(cell).or_insert(node)
            }
            (Kind::Conversion, _) if value.signature.starts_with("getelementptr") => {
                self.node(&value.text, Vec::new())
            }
            (Kind::Conversion, _) if !is_optimised => self.operand(value.operands[0]),
            _ => {
                let operands: Vec<_> = value.operands.iter().map(|&it| self.operand(it)).collect();
                let key = (value.signature.as_str(), operands.clone());
                let known = self.of_operation.get(&key).filter(|_| value.kind == Kind::Arithmetic);
                let node = known.copied().unwrap_or_else(|| self.node(&value.symbol, operands));
                self.of_operation.insert(key, node);
                node
            }
        };
        self.of_value.insert(step.value, node);
        let is_source_variable = value.name.trim_start_matches('t').parse::<u32>().is_err();
        if *is_optimised && is_source_variable && !value.name.is_empty() {
            self.nodes[node].names.push(value.name.clone());
        }
    }

    /// Drops the leaves that only went into the text of an address.
    fn without_strays(self) -> Vec<Node> {
        let mut is_used = vec![false; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.operands).for_each(|&it| is_used[it] = true);
        let (mut kept, mut moved_to) = (Vec::new(), Vec::new());
        for (mut node, is_used) in self.nodes.into_iter().zip(is_used) {
            moved_to.push(kept.len());
            if is_used || !node.operands.is_empty() || !node.names.is_empty() {
                node.operands.iter_mut().for_each(|operand| *operand = moved_to[*operand]);
                kept.push(node);
            }
        }
        kept
    }
}
