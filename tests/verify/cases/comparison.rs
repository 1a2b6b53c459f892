//! Decides whether Cortune's build of some cases is right.
//!
//! With rounding to nearest, the reference is stock clang at `-O0`. LLVM's folds assume that mode,
//! so in the others a result may instead be that of stock clang with the same flags.

use anyhow::{Result, bail, ensure};

use super::program::{Build, Builder, Outcome, Program};
use crate::generator::shapes;
use crate::{MOST_EXTRA_FRAME_BYTES, Verdict};

/// In the order of `enum mode` in `harness.c`.
const MODES: [&str; 5] =
    ["rounding to nearest", "rounding up", "rounding down", "rounding to zero", "flushing to zero"];

pub struct Comparison<'a> {
    builder: Builder<'a>,
    numbers: Vec<u64>,
    pub program: Program<'a>,
    expected: Vec<Outcome>,
}

impl<'a> Comparison<'a> {
    pub fn new(builder: Builder<'a>, numbers: &[u64]) -> Result<Self> {
        let program = Program::new(builder, numbers)?;
        let expected = program.run(Build::Reference)?;
        if let Some(Outcome { name, fault: Some(fault), .. }) = expected
            .iter()
            .find(|outcome| outcome.fault.is_some() && !shapes::may_fault(&outcome.name))
        {
            bail!("{name} faults: {fault}");
        }
        Ok(Self { builder, numbers: numbers.to_vec(), program, expected })
    }

    /// One verdict a case, or an error if the program cannot be built or does not end.
    pub fn verdicts(&self, disabled: &[String]) -> Result<Vec<Result<Verdict>>> {
        let found = self.program.run(Build::Cortune { disabled })?;
        let judge_alone = |index: usize| judge(&found[index], &self.expected[index], None);
        let mut verdicts: Vec<_> = (0..found.len()).map(judge_alone).collect();

        // Optimising with stock clang too would take half as long again, so only these get it.
        let doubtful: Vec<_> = (0..found.len()).filter(|index| verdicts[*index].is_err()).collect();
        if !doubtful.is_empty() {
            let numbers: Vec<_> = doubtful.iter().map(|index| self.numbers[*index]).collect();
            let stock = Program::new(self.builder, &numbers)?.run(Build::Stock)?;
            for (index, stock) in doubtful.into_iter().zip(&stock) {
                verdicts[index] = judge(&found[index], &self.expected[index], Some(stock));
            }
        }
        Ok(verdicts)
    }

    pub fn passes_without(&self, disabled: &[String]) -> bool {
        self.verdicts(disabled).is_ok_and(|verdicts| verdicts.iter().all(Result::is_ok))
    }

    pub fn fails_with_stock_clang(&self) -> bool {
        let agrees = |(stock, expected)| judge(stock, expected, Some(stock)).is_ok();
        let stock = self.program.run(Build::Stock).unwrap_or_default();
        stock.is_empty() || !stock.iter().zip(&self.expected).all(agrees)
    }
}

fn judge(found: &Outcome, expected: &Outcome, stock: Option<&Outcome>) -> Result<Verdict> {
    let name = &found.name;
    let clang_faults = stock.into_iter().chain([expected]).any(|it| it.fault.is_some());
    if clang_faults && shapes::may_fault(name) {
        return Ok(Verdict::Excused);
    }
    if let Some(fault) = &found.fault {
        bail!("{name} faults: {fault}");
    }
    for (mode, title) in MODES.iter().enumerate() {
        let agrees = |other: &Outcome| other.hashes.get(mode) == found.hashes.get(mode);
        ensure!(
            agrees(expected) || mode > 0 && stock.is_some_and(agrees),
            "{name} has other results when {title}"
        );
    }
    let usual = stock.map_or(0, |stock| stock.frame_bytes);
    ensure!(
        found.frame_bytes <= usual + MOST_EXTRA_FRAME_BYTES,
        "{name} has a frame of {} bytes, and {usual} with stock clang",
        found.frame_bytes
    );
    Ok(Verdict::Passed)
}
