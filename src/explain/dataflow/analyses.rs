//! The four classic analyses, each as what one step generates and kills.

use fixedbitset::FixedBitSet;

use super::solver::{Direction, Facts, Paths, Problem, Transfer};
use super::steps::{Program, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Analysis {
    ReachingDefinitions,
    AvailableExpressions,
    LiveVariables,
    VeryBusyExpressions,
}

/// What is assumed of accesses that may or may not touch the same memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aliasing {
    /// That they do, as a compiler must.
    Possible,
    /// That they do not. What changes then is what aliasing costs.
    Ignored,
}

impl Analysis {
    pub const ALL: [Self; 4] = [
        Self::ReachingDefinitions,
        Self::AvailableExpressions,
        Self::LiveVariables,
        Self::VeryBusyExpressions,
    ];

    fn kind(self) -> (Direction, Paths) {
        match self {
            Self::ReachingDefinitions => (Direction::Forward, Paths::Any),
            Self::AvailableExpressions => (Direction::Forward, Paths::All),
            Self::LiveVariables => (Direction::Backward, Paths::Any),
            Self::VeryBusyExpressions => (Direction::Backward, Paths::All),
        }
    }

    fn boundary(self, program: &Program) -> FixedBitSet {
        match self {
            Self::ReachingDefinitions => FixedBitSet::with_capacity(program.definitions.len()),
            Self::LiveVariables => {
                let size = program.variables.len();
                let mut outliving = FixedBitSet::with_capacity(size);
                outliving.extend((0..size).filter(|&it| !program.variables[it].is_local));
                outliving
            }
            _ => FixedBitSet::with_capacity(program.expressions.len()),
        }
    }
}

/// An analysis of one program, solved.
pub struct Solution<'a> {
    program: &'a Program<'a>,
    analysis: Analysis,
    aliasing: Aliasing,
    pub transfers: Vec<Transfer>,
    pub facts: Vec<Facts>,
}

impl<'a> Solution<'a> {
    pub fn new(program: &'a Program, analysis: Analysis, aliasing: Aliasing) -> Self {
        let mut solution =
            Self { program, analysis, aliasing, transfers: Vec::new(), facts: Vec::new() };
        let ((direction, paths), boundary) = (analysis.kind(), analysis.boundary(program));
        let transfer_of = |block| {
            let mut transfer = Transfer::identity(boundary.len());
            for index in solution.order(block) {
                solution.append(&program.blocks[block][index], &mut transfer);
            }
            transfer
        };
        let transfers = (0..program.blocks.len()).map(transfer_of).collect();
        let problem = Problem { direction, paths, boundary, transfers };
        solution.facts = problem.solve(&program.successors);
        solution.transfers = problem.transfers;
        solution
    }

    /// For each step of a block, whether the fact that `asked` names flows into it.
    pub fn at_steps(&self, block: usize, asked: impl Fn(&Step) -> Option<usize>) -> Vec<bool> {
        let (steps, facts) = (&self.program.blocks[block], &self.facts[block]);
        let mut flowing = Transfer::starting_from(match self.analysis.kind().0 {
            Direction::Forward => &facts.before,
            Direction::Backward => &facts.after,
        });
        let mut answers = vec![false; steps.len()];
        for index in self.order(block) {
            answers[index] = asked(&steps[index]).is_some_and(|fact| flowing.generated[fact]);
            self.append(&steps[index], &mut flowing);
        }
        answers
    }

    /// The steps of a block, in the direction of flow.
    fn order(&self, block: usize) -> Vec<usize> {
        let all = 0..self.program.blocks[block].len();
        match self.analysis.kind().0 {
            Direction::Forward => all.collect(),
            Direction::Backward => all.rev().collect(),
        }
    }

    fn append(&self, step: &Step, transfer: &mut Transfer) {
        let variables = &self.program.variables;
        let (may_use, may_define): (&[_], &[_]) = match self.aliasing {
            Aliasing::Possible => (&step.may_use, &step.may_define),
            Aliasing::Ignored => (&[], &[]),
        };
        let defined = step.defines.map(|(variable, _)| variable);
        let changed = defined.iter().chain(may_define).map(|&it| &variables[it]);
        match self.analysis {
            Analysis::ReachingDefinitions => {
                let Some((variable, definition)) = step.defines else { return };
                let others = variables[variable].definitions.iter().filter(|&&it| it != definition);
                if self.program.is_fixed(variable) {
                    others.for_each(|&other| transfer.kill(other));
                }
                transfer.generate(definition);
            }
            Analysis::AvailableExpressions => {
                step.computes.inspect(|&it| transfer.generate(it));
                changed.flat_map(|it| &it.dependants).for_each(|&it| transfer.kill(it));
                step.provides.inspect(|&it| transfer.generate(it));
            }
            Analysis::LiveVariables => {
                defined.inspect(|&it| transfer.kill(it));
                // Above a change of `i`, `a[i]` is another place, which later stores do not end.
                let moved = changed.flat_map(|it| &it.addressed);
                step.uses.iter().chain(may_use).chain(moved).for_each(|&it| transfer.generate(it));
            }
            Analysis::VeryBusyExpressions => {
                changed.flat_map(|it| &it.dependants).for_each(|&it| transfer.kill(it));
                step.computes.inspect(|&it| transfer.generate(it));
            }
        }
    }
}
