//! Reduces IR to what the analyses need: variables, expressions, and the steps that touch them.
//!
//! Memory is a set of variables, called cells: one for each address expression and size. Alias
//! analysis says which other cells an access may touch. In unoptimised IR there is nothing else,
//! as a temporary is only a part of an expression. In optimised IR each value is a variable too.

use std::collections::{BTreeSet, HashMap};

use crate::llvm::ir::{Function, Kind};

pub struct Variable {
    pub name: String,
    pub is_cell: bool,
    /// Whether it is gone when the function returns.
    pub is_local: bool,
    /// The variables that a cell's address is computed from.
    pub address: BTreeSet<usize>,
    /// The block that defines a value.
    pub home: Option<usize>,
    /// The expressions whose values depend on it.
    pub dependants: Vec<usize>,
    /// The cells whose addresses do.
    pub addressed: Vec<usize>,
    pub definitions: Vec<usize>,
}

pub struct Expression {
    pub text: String,
    pub inputs: BTreeSet<usize>,
}

pub struct Definition {
    pub variable: usize,
    pub block: usize,
}

/// One instruction. It reads before it writes.
#[derive(Default)]
pub struct Step {
    pub value: usize,
    pub uses: Vec<usize>,
    pub may_use: Vec<usize>,
    pub computes: Option<usize>,
    /// A variable, and the number of this definition.
    pub defines: Option<(usize, usize)>,
    pub may_define: Vec<usize>,
    /// The cell that it loads or stores.
    pub cell: Option<usize>,
    /// The load whose value a store makes known.
    pub provides: Option<usize>,
}

pub struct Program<'a> {
    pub ir: &'a Function,
    pub is_optimised: bool,
    pub successors: Vec<Vec<usize>>,
    pub blocks: Vec<Vec<Step>>,
    pub variables: Vec<Variable>,
    pub expressions: Vec<Expression>,
    pub definitions: Vec<Definition>,
}

/// Equal for values that are computed alike from the same variables.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shape<'a> {
    Leaf(usize),
    Cell { address: usize, bytes: u64 },
    Operation(&'a str, Vec<usize>),
}

/// A value's number, which it shares with those of its shape, and the variables that it reads.
#[derive(Clone)]
struct Numbered {
    number: usize,
    inputs: BTreeSet<usize>,
    /// Whether it holds a temporary, such as a call's result, that no variable stands for.
    is_opaque: bool,
}

struct Builder<'a> {
    program: Program<'a>,
    shapes: HashMap<Shape<'a>, usize>,
    numbered: Vec<Option<Numbered>>,
    /// By the number of a shape.
    variables: HashMap<usize, usize>,
    expressions: HashMap<usize, usize>,
}

impl<'a> Program<'a> {
    pub fn new(ir: &'a Function, is_optimised: bool) -> Self {
        let program = Self {
            ir,
            is_optimised,
            successors: ir.blocks.iter().map(|block| block.successors.clone()).collect(),
            blocks: Vec::new(),
            variables: Vec::new(),
            expressions: Vec::new(),
            definitions: Vec::new(),
        };
        let mut builder = Builder {
            program,
            shapes: HashMap::new(),
            numbered: vec![None; ir.values.len()],
            variables: HashMap::new(),
            expressions: HashMap::new(),
        };
        let mut cells = vec![0; ir.locations.len()];
        for &value in ir.blocks.iter().flat_map(|block| &block.code) {
            builder.operand(value);
            if let Some(location) = ir.values[value].location {
                cells[location] = builder.cell(value).1;
            }
        }
        for (home, block) in ir.blocks.iter().enumerate() {
            let mut steps: Vec<_> =
                block.code.iter().map(|&value| builder.step(value, home, &cells)).collect();
            // A phi reads its operand on the way out of the block before.
            let passed: Vec<_> =
                block.passed.iter().filter_map(|&it| builder.variable(it)).collect();
            if let Some(last) = steps.last_mut() {
                last.uses.extend(passed);
            }
            builder.program.blocks.push(steps);
        }
        builder.program
    }

    /// Whether a variable is one place throughout a call, so that a definition ends the last.
    pub fn is_fixed(&self, variable: usize) -> bool {
        let is_set_once = |&input: &usize| {
            let Variable { is_cell, home, .. } = self.variables[input];
            !is_cell && home.is_none_or(|block| self.ir.blocks[block].within.is_none())
        };
        self.variables[variable].address.iter().all(is_set_once)
    }
}

impl<'a> Builder<'a> {
    fn number(&mut self, shape: Shape<'a>) -> usize {
        let next = self.shapes.len();
        *self.shapes.entry(shape).or_insert(next)
    }

    fn add_variable(&mut self, name: &str, is_cell: bool) -> usize {
        self.program.variables.push(Variable {
            name: name.to_owned(),
            is_cell,
            is_local: true,
            address: BTreeSet::new(),
            home: None,
            dependants: Vec::new(),
            addressed: Vec::new(),
            definitions: Vec::new(),
        });
        self.program.variables.len() - 1
    }

    /// The variable that a value of optimised IR is.
    fn variable(&mut self, value: usize) -> Option<usize> {
        let described = &self.program.ir.values[value];
        let is_variable = described.kind != Kind::Constant && !described.name.is_empty();
        if !self.program.is_optimised || !is_variable {
            return None;
        }
        let number = self.number(Shape::Leaf(value));
        if !self.variables.contains_key(&number) {
            let variable = self.add_variable(&described.name, false);
            self.variables.insert(number, variable);
        }
        Some(self.variables[&number])
    }

    /// What a load or a store accesses, both as a value and as a variable.
    fn cell(&mut self, access: usize) -> (Numbered, usize) {
        let ir = self.program.ir;
        let value = &ir.values[access];
        let location = &ir.locations[value.location.expect("an access has a location")];
        let mut found = self.operand(*value.operands.last().expect("an access has an address"));
        found.number = self.number(Shape::Cell { address: found.number, bytes: location.bytes });
        if !self.variables.contains_key(&found.number) {
            let cell = self.add_variable(&location.name, true);
            let variables = &mut self.program.variables;
            variables[cell].is_local = location.is_local;
            variables[cell].address = found.inputs.clone();
            found.inputs.iter().for_each(|&input| variables[input].addressed.push(cell));
            self.variables.insert(found.number, cell);
        }
        let cell = self.variables[&found.number];
        found.inputs.insert(cell);
        (found, cell)
    }

    fn operation(&mut self, value: usize) -> Numbered {
        let described = &self.program.ir.values[value];
        if described.location.is_some() {
            return self.cell(value).0;
        }
        let parts: Vec<_> = described.operands.iter().map(|&it| self.operand(it)).collect();
        let numbers = parts.iter().map(|part| part.number).collect();
        Numbered {
            number: self.number(Shape::Operation(&described.signature, numbers)),
            is_opaque: parts.iter().any(|part| part.is_opaque),
            inputs: parts.into_iter().flat_map(|part| part.inputs).collect(),
        }
    }

    /// A value as a part of another.
    fn operand(&mut self, value: usize) -> Numbered {
        if let Some(known) = &self.numbered[value] {
            return known.clone();
        }
        let (kind, variable) = (self.program.ir.values[value].kind, self.variable(value));
        // This comes first, as code that nothing reaches may be its own operand.
        let mut found = Numbered {
            number: self.number(Shape::Leaf(value)),
            inputs: variable.into_iter().collect(),
            is_opaque: variable.is_none() && !matches!(kind, Kind::Constant | Kind::Argument),
        };
        self.numbered[value] = Some(found.clone());
        let is_part = matches!(kind, Kind::Arithmetic | Kind::Load) && !self.program.is_optimised;
        if kind == Kind::Conversion || is_part {
            found = self.operation(value);
            self.numbered[value] = Some(found.clone());
        }
        found
    }

    /// The expression that a value computes, or that would load what a store wrote.
    fn expression(&mut self, value: usize) -> Option<usize> {
        let Numbered { number, inputs, is_opaque } = self.operation(value);
        let described = &self.program.ir.values[value];
        let is_plain_variable = described.location.is_some() && inputs.len() == 1;
        if is_opaque || is_plain_variable && !self.program.is_optimised {
            return None;
        }
        let next = self.program.expressions.len();
        let expression = *self.expressions.entry(number).or_insert(next);
        if expression == next {
            let Program { ir, variables, expressions, .. } = &mut self.program;
            inputs.iter().for_each(|&input| variables[input].dependants.push(expression));
            let text = described.location.map_or(&described.text, |it| &ir.locations[it].name);
            expressions.push(Expression { text: text.clone(), inputs });
        }
        Some(expression)
    }

    fn step(&mut self, value: usize, home: usize, cells: &[usize]) -> Step {
        let described = &self.program.ir.values[value];
        let cell = described.location.map(|location| cells[location]);
        let others = |locations: &mut dyn Iterator<Item = usize>| {
            let mut found: Vec<_> =
                locations.map(|it| cells[it]).filter(|&it| Some(it) != cell).collect();
            found.sort_unstable();
            found.dedup();
            found
        };
        let mut step = Step {
            value,
            cell,
            may_use: others(&mut described.may_read()),
            may_define: others(&mut described.may_write()),
            ..Step::default()
        };
        if described.kind != Kind::Phi {
            step.uses = described.operands.iter().filter_map(|&it| self.variable(it)).collect();
        }
        match described.kind {
            Kind::Arithmetic => step.computes = self.expression(value),
            Kind::Load => {
                step.uses.extend(cell);
                step.computes = self.expression(value);
            }
            Kind::Store if self.program.is_optimised => step.provides = self.expression(value),
            _ => {}
        }
        let defined = if described.kind == Kind::Store { cell } else { self.variable(value) };
        if let Some(variable) = defined {
            let definition = self.program.definitions.len();
            self.program.definitions.push(Definition { variable, block: home });
            let entry = &mut self.program.variables[variable];
            entry.definitions.push(definition);
            entry.home = (!entry.is_cell).then_some(home);
            step.defines = Some((variable, definition));
        }
        step
    }
}
