//! The statistics of `cortune jit` in the terminal.

use std::fmt::{self, Display, Formatter};

use crate::tier::statistics::Statistics;

/// More changes of the thresholds are only in the JSON.
const CHANGES_SHOWN: usize = 12;

/// Time by tier, compile time by phase, and the thresholds' history.
pub struct Table<'a>(pub &'a Statistics);

impl Display for Table<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let run = self.0;
        let ms = |seconds: f64| format!("{:.1}", seconds * 1e3);
        writeln!(
            out,
            "cortune: {} ms in all: {} to start, {} waiting for code; {} ms of processor time, {} in libraries",
            ms(run.elapsed),
            ms(run.start_up),
            ms(run.waiting),
            ms(run.running),
            ms(run.in_libraries),
        )?;
        let mut row = |cells: &[String]| {
            let rest: String = cells[1..].iter().map(|cell| format!("{cell:>10}")).collect();
            writeln!(out, "  {:4}{rest}", cells[0])
        };
        row(&[
            "tier",
            "ran ms",
            "functions",
            "parts",
            "left out",
            "read ms",
            "copy",
            "optimise",
            "generate",
            "link",
        ]
        .map(String::from))?;
        for (number, tier) in run.tiers.iter().enumerate() {
            let counts = [tier.functions, tier.parts, tier.parts_left_out].map(|it| it.to_string());
            row(&[
                &[number.to_string(), ms(tier.running)][..],
                &counts,
                &tier.compiling.all().map(ms),
            ]
            .concat())?;
        }
        writeln!(out, "  parts left out and then reached: {}", run.parts_reached)?;
        if run.left_to_llvm > 0 {
            writeln!(out, "  pieces of tier 0 that were left to LLVM: {}", run.left_to_llvm)?;
        }
        let [program, compiler] =
            [run.program_peak_bytes, run.compiler_peak_bytes].map(|it| it >> 20);
        writeln!(
            out,
            "  peak memory: {program} MiB in the program, {compiler} MiB in the compiler"
        )?;

        let last = run.thresholds.len().saturating_sub(1);
        let stride = last.div_ceil(CHANGES_SHOWN).max(1);
        for (index, change) in run.thresholds.iter().enumerate() {
            if index % stride == 0 || index == last {
                let note = if change.is_probe { " (raised for a probe)" } else { "" };
                writeln!(
                    out,
                    "  thresholds from {} ms: {}{note}",
                    ms(change.time),
                    change.thresholds
                )?;
            }
        }
        for failure in &run.failures {
            writeln!(out, "  not optimised: {}", failure.lines().next().unwrap_or_default())?;
        }
        Ok(())
    }
}
