//! The summary in the terminal: the remedies, the hottest loops, and what to try on each.

use std::fmt::{self, Display, Formatter};

use super::{abridged, count, remedies, whereabouts};
use crate::explain::{Explanation, HotLoop, Mood, Note};
use crate::report::profile::{printable, share, stall_shares};

const LOOPS: usize = 5;
/// A loop after the first is shown if it takes this percentage of the run.
const NOTABLE_LOOP: f64 = 2.0;
const NOTES: usize = 4;
const LOSSES: usize = 3;
/// A loss to another compiler is named if it is this percentage of the run.
const NOTABLE_LOSS: f64 = 0.5;
/// Passes whose refusals are left to the page.
const SMALL_GAINS: [&str; 3] = ["cortune-align", "cortune-hints", "cortune-postinc"];
const WIDTH: usize = 100;

pub struct Text<'a>(pub &'a Explanation);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let it = self.0;
        write!(out, "{} on {} ({})", printable(&it.name), it.board, it.core)?;
        if let Some(total) = &it.total {
            write!(out, ": {} modelled cycles", count(total.cost.cycles))?;
            for (rival, cycles) in it.rivals.iter().filter_map(|it| Some((it.compiler, it.cycles?)))
            {
                write!(out, ", {} {:.2}x", rival.name(), share(cycles, total.cost.cycles))?;
            }
        }
        writeln!(out)?;
        for warning in &it.warnings {
            paragraph(out, "warning: ", warning)?;
        }
        self.remedies(out)?;
        let is_shown = |(rank, found): &(usize, &HotLoop)| {
            let is_notable = found.cycles.is_none_or(|cycles| it.percent(cycles) >= NOTABLE_LOOP);
            found.is_chosen || *rank == 0 || *rank < LOOPS && is_notable
        };
        for (rank, found) in it.loops.iter().enumerate().filter(is_shown) {
            self.hot_loop(out, rank + 1, found)?;
        }
        if it.loops.is_empty() {
            writeln!(out, "\nNo loop of these files matters.")?;
        }
        self.denormals(out)?;
        self.findings(out)?;
        self.functions(out)?;
        self.losses(out)
    }
}

impl Text<'_> {
    fn remedies(&self, out: &mut Formatter) -> fmt::Result {
        let tried = &self.0.tried;
        if !tried.remedies.is_empty() {
            writeln!(out, "\nRemedies, each built and run:")?;
        } else if !remedies::remarks(self.0).is_empty() {
            writeln!(out)?;
        }
        for remedy in &tried.remedies {
            let text = format!("{} ({})", remedy.change, remedies::sameness(remedy));
            paragraph(out, &format!("{:>7.2}x ", remedy.speedup), &text)?;
            paragraph(out, "         gives up: ", &remedy.gives_up)?;
        }
        if let Some(all) = &tried.together {
            let text = format!("together: {} ({})", all.change, remedies::sameness(all));
            paragraph(out, &format!("{:>7.2}x ", all.speedup), &text)?;
        }
        remedies::remarks(self.0).iter().try_for_each(|line| paragraph(out, "", line))
    }

    fn denormals(&self, out: &mut Formatter) -> fmt::Result {
        let Some(denormals) = &self.0.tried.denormals else { return Ok(()) };
        writeln!(out, "\nFloats run again on the VFP after a denormal; at worst, all do:")?;
        let lines = remedies::exposures(denormals).into_iter().take(1 + LOOPS);
        lines
            .into_iter()
            .try_for_each(|(name, text)| paragraph(out, "   ", &format!("{name}: {text}")))
    }

    fn hot_loop(&self, out: &mut Formatter, rank: usize, found: &HotLoop) -> fmt::Result {
        let title = format!("{} at {}", abridged(&found.function), whereabouts(found));
        write!(out, "\n{rank}. {}", printable(&title))?;
        if let (Some(cycles), Some((_, each)), Some(cost)) = (found.cycles, found.turns, found.cost)
        {
            write!(out, ": {:.1}% of cycles, {each:.1} a turn", self.0.percent(cycles))?;
            let stalls = stall_shares(&cost, 2);
            if !stalls.is_empty() {
                write!(out, "; stalls: {stalls}")?;
            }
        }
        writeln!(out)?;
        let is_vectorised = |note: &&Note| note.kind == Mood::Applied && note.is_vectorisation();
        let is_telling = |note: &&Note| {
            note.kind != Mood::Applied
                && !SMALL_GAINS.contains(&note.by.as_str())
                && (note.advice.is_some() || note.kind != Mood::Refused || note.is_vectorisation())
        };
        let done = found.notes.iter().filter(is_vectorised).take(1);
        done.chain(found.notes.iter().filter(is_telling).take(NOTES))
            .try_for_each(|it| note(out, it))
    }

    /// What data flow found outside the loops, in the functions that the user named.
    fn findings(&self, out: &mut Formatter) -> fmt::Result {
        let is_new = |finding: &&Note| {
            self.0
                .loops
                .iter()
                .all(|found| found.notes.iter().all(|note| note.text != finding.text))
        };
        for study in self.0.studies.iter().filter(|study| study.is_chosen) {
            let findings: Vec<_> = study.findings.iter().filter(is_new).take(NOTES).collect();
            if !findings.is_empty() {
                writeln!(out, "\nLeft in {}:", printable(&abridged(&study.function)))?;
            }
            findings.into_iter().try_for_each(|finding| note(out, finding))?;
        }
        Ok(())
    }

    /// Time that the loops above do not account for is in functions without loops, or in libraries.
    fn functions(&self, out: &mut Formatter) -> fmt::Result {
        let hottest = self.0.functions.iter().take(LOOPS);
        let notable = hottest.filter(|it| self.0.percent(it.cost.cycles) >= 1.0);
        let describe = |function: &crate::explain::FunctionCost| {
            format!("{} {:.0}%", abridged(&function.name), self.0.percent(function.cost.cycles))
        };
        let list: Vec<_> = notable.map(describe).collect();
        if list.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        paragraph(out, "Functions: ", &list.join(", "))
    }

    fn losses(&self, out: &mut Formatter) -> fmt::Result {
        let is_notable = |lost: i64| lost > 0 && self.0.percent(lost as u64) >= NOTABLE_LOSS;
        let losses =
            self.0.comparisons.iter().filter(|it| self.0.total.is_some() && is_notable(it.lost));
        for comparison in losses.take(LOSSES) {
            let Some(best) = comparison.sides.iter().min_by_key(|side| side.cost) else { continue };
            if best.cost == 0 {
                continue;
            }
            let (name, ours) = (abridged(&comparison.function), comparison.sides[0].cost);
            let text = format!("{name}: {} cycles, not {}", count(best.cost), count(ours));
            writeln!(out, "{} is ahead in {}", best.compiler.name(), printable(&text))?;
        }
        Ok(())
    }
}

fn note(out: &mut Formatter, note: &Note) -> fmt::Result {
    let place = note.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    paragraph(
        out,
        if note.kind == Mood::Applied { "   + " } else { "   - " },
        &(place + &note.text),
    )?;
    note.advice.map_or(Ok(()), |advice| paragraph(out, "     try: ", advice))
}

fn paragraph(out: &mut Formatter, lead: &str, text: &str) -> fmt::Result {
    let (mut line, mut is_empty) = (lead.to_owned(), true);
    for word in printable(text).split(' ') {
        if !is_empty && line.len() + word.len() > WIDTH {
            writeln!(out, "{}", line.trim_end())?;
            line = " ".repeat(lead.len());
        }
        line = line + word + " ";
        is_empty = false;
    }
    writeln!(out, "{}", line.trim_end())
}
