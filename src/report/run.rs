//! The result of `cortune run`, as a summary for people and as JSON.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use indicatif::HumanCount;
use serde::Serialize;

use super::profile::stall_shares;
use crate::config::board::Board;
use crate::config::profile::Stall;
use crate::target::{Ending, Measurement};
use crate::timing::energy::{Energy, Estimate};

/// Goes up only if a key of the JSON is removed or changes its meaning.
pub(crate) const FORMAT: u32 = 1;

/// Everything that is reported about a run.
#[derive(Serialize)]
pub struct Report<'a> {
    format: u32,
    board: &'a str,
    core: &'a str,
    /// Always true: no figure but the instruction counts comes from hardware or the emulator.
    modelled: bool,
    ending: Ending,
    exit_status: u8,
    energy: Energy,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<Deadline>,
    #[serde(flatten)]
    measurement: &'a Measurement,
}

#[derive(Serialize)]
struct Deadline {
    seconds: f64,
    /// The lowest operating point that meets it.
    point: Option<Estimate>,
    /// The share of energy that this point saves.
    saving: Option<f64>,
}

impl<'a> Report<'a> {
    /// Adds time and energy to a measurement on `board`.
    pub fn new(
        board: &'a Board,
        ending: Ending,
        measurement: &'a Measurement,
        deadline: Option<Duration>,
    ) -> Self {
        let energy = Energy::estimate(measurement, board);
        let deadline = deadline.map(|deadline| {
            let point = energy.lowest_within(deadline.as_secs_f64());
            let saving = point.map(|point| energy.saving(point));
            Deadline { seconds: deadline.as_secs_f64(), point, saving }
        });
        Self {
            format: FORMAT,
            board: &board.name,
            core: &board.core.name,
            modelled: true,
            ending,
            exit_status: ending.status(),
            energy,
            deadline,
            measurement,
        }
    }

    /// What the user must know before trusting the counts.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.measurement.all_warnings(self.core);
        if !matches!(self.ending, Ending::Exit(_)) {
            warnings.push(format!("the program {}; the counts are up to that point", self.ending));
        }
        warnings
    }

    fn write_deadline(&self, out: &mut Formatter, deadline: &Deadline) -> fmt::Result {
        write!(out, "  deadline      {}: ", time(deadline.seconds))?;
        let (Some(met), Some(saving)) = (deadline.point, deadline.saving) else {
            let best = self.energy.points.last().unwrap_or(&self.energy.nominal);
            return writeln!(
                out,
                "missed; it takes {} at {} MHz",
                time(best.seconds),
                best.point.mhz
            );
        };
        writeln!(
            out,
            "met at {} MHz and {} V, in {}, with an estimated {:.0}% {} energy",
            met.point.mhz,
            met.point.volts,
            time(met.seconds),
            100.0 * saving.abs(),
            if saving < 0.0 { "more" } else { "less" }
        )
    }
}

pub(super) fn time(seconds: f64) -> String {
    format!("{:.2?}", Duration::from_secs_f64(seconds))
}

impl Display for Report<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (cost, nominal) = (&self.measurement.cost, self.energy.nominal);
        writeln!(
            out,
            "cortune: {} ({} at {} MHz); all but instructions is modelled",
            self.board, self.core, nominal.point.mhz
        )?;
        writeln!(out, "  instructions  {}", HumanCount(cost.instructions))?;
        let each = cost.cycles as f64 / cost.instructions.max(1) as f64;
        let (cycles, time) = (HumanCount(cost.cycles), time(nominal.seconds));
        writeln!(out, "  cycles        {cycles} ({each:.2} an instruction, {time})")?;
        let stalls = stall_shares(cost, Stall::ALL.len());
        writeln!(out, "  stalls        {}", if stalls.is_empty() { "few" } else { &stalls })?;
        let [l1, l2, branches] = [cost.l1_misses, cost.l2_misses, cost.mispredicts].map(HumanCount);
        writeln!(out, "  misses        L1 {l1}, L2 {l2}, branches {branches}")?;
        let energy = HumanCount(nominal.energy as u64);
        writeln!(out, "  energy        {energy} register operations (a relative estimate)")?;
        self.deadline.iter().try_for_each(|deadline| self.write_deadline(out, deadline))
    }
}
