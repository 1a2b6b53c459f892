//! Spends a budget of trials: on the most promising candidates first, and on milder ones where a
//! broad one has gained.

use indicatif::ProgressBar;

use super::candidate::{Candidate, Family};
use super::change::Change;
use super::floats::{NARROW, WIDER};
use super::trial::{Bench, Measured, Trial};
use crate::explain::parallel::in_parallel;

/// Less than this is within what the layout of the code can do.
pub const LEAST_GAIN: f64 = 1.02;
/// A milder remedy stands for a broad one if it takes at most so many times the cycles.
const AS_GOOD: f64 = 1.03;
const LEAST_PROMISE: f64 = 0.02;
/// Trials that run side by side. The number is fixed, so that all machines make the same ones.
const AT_ONCE: usize = 2;
/// With a smaller budget, no trial is kept back for the remedies together.
const AMPLE: usize = 5;
/// A remedy with this promise that gains nothing may only be waiting for another.
const STRONG: f64 = 0.4;

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    pub pending: Vec<Candidate>,
    pub trials: Vec<Trial>,
    /// Of several remedies at once.
    pub combinations: Vec<Trial>,
}

impl<'a> Search<'a> {
    pub fn run(
        bench: &'a Bench,
        pending: Vec<Candidate>,
        budget: usize,
        progress: &ProgressBar,
    ) -> Self {
        let mut search = Self { bench, pending, trials: Vec::new(), combinations: Vec::new() };
        loop {
            let reserved = usize::from(budget >= AMPLE && search.combination(false).is_some());
            let room = budget.saturating_sub(search.trials.len() + reserved).min(AT_ONCE);
            let next = Vec::from_iter((0..room).map_while(|_| search.take_best()));
            let Some(first) = next.first() else { break };
            let (number, words) = (search.trials.len() + 1, first.naming([]).replace('`', ""));
            progress.set_message(format!("trial {number} of at most {budget}: {words}"));
            search.trials.extend(in_parallel(&next, |candidate| bench.try_out(candidate)));
            search.pending.extend(search.pair());
        }
        let mut combinations =
            Vec::from_iter([false, true].into_iter().filter_map(|it| search.combination(it)));
        combinations.dedup_by(|a, b| a.change == b.change);
        combinations.truncate(budget - search.trials.len());
        progress.set_message("trying remedies together");
        search.combinations = in_parallel(&combinations, |candidate| bench.try_out(candidate));
        search
    }

    fn take_best(&mut self) -> Option<Candidate> {
        let promises = self.pending.iter().map(|candidate| self.promise(candidate)).enumerate();
        let (index, most) = promises.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (most >= LEAST_PROMISE).then(|| self.pending.remove(index))
    }

    /// A candidate's promise, corrected by what the broadest of its family has shown.
    pub fn promise(&self, candidate: &Candidate) -> f64 {
        /// What is left of it if the broad one is no use, or a milder one does as well already.
        const DOUBT: f64 = 0.6;
        /// The same for each milder one that has fallen short.
        const PATIENCE: f64 = 0.7;
        let broader = self.trials.iter().filter(|it| candidate.is_milder_than(&it.candidate));
        let Some(broad) = broader.max_by_key(|it| it.candidate.breadth) else {
            return candidate.promise;
        };
        let Some(measured) = broad.measured() else {
            return candidate.promise.max(candidate.part * broad.candidate.promise);
        };
        let is_as_mild = |it: &Trial| it.candidate.breadth <= candidate.breadth;
        if !self.gains(measured) || self.stand_ins(broad).any(is_as_mild) {
            return DOUBT * candidate.promise;
        }
        let saved = 1.0 - measured.cycles as f64 / self.bench.before.cycles as f64;
        let short = self.trials.iter().filter(|it| it.candidate.is_milder_than(&broad.candidate));
        candidate.promise.max(candidate.part * saved) * PATIENCE.powi(short.count() as i32)
    }

    fn gains(&self, measured: &Measured) -> bool {
        let before = &self.bench.before;
        let least = LEAST_GAIN + before.noise.max(measured.noise);
        before.cycles as f64 >= least * measured.cycles as f64
    }

    /// The milder trials that gain as much.
    fn stand_ins<'b>(&'b self, broad: &'b Trial) -> impl Iterator<Item = &'b Trial> {
        let most = broad.measured().map_or(0.0, |it| AS_GOOD * it.cycles as f64);
        self.trials.iter().filter(move |mild| {
            mild.candidate.is_milder_than(&broad.candidate)
                && mild.measured().is_some_and(|it| self.gains(it) && it.cycles as f64 <= most)
        })
    }

    /// The trials that are worth following, best first.
    pub fn winners(&self) -> Vec<(&Trial, &Measured)> {
        let advice = self.trials.iter().filter(|it| it.candidate.family != Family::WorstCase);
        let mut winners: Vec<_> = advice
            .filter_map(|trial| Some((trial, trial.measured()?)))
            .filter(|(trial, it)| self.gains(it) && self.stand_ins(trial).next().is_none())
            .collect();
        winners.sort_by_key(|(trial, measured)| (measured.cycles, trial.candidate.breadth));
        winners
    }

    /// The two narrow flags that did best, as neither may be all that a broad one needs.
    fn pair(&self) -> Option<Candidate> {
        let is_narrow =
            |it: &&Trial| (it.candidate.family, it.candidate.breadth) == (Family::Floats, NARROW);
        let cycles = |it: &Trial| it.measured().map_or(u64::MAX, |it| it.cycles);
        let mut narrow: Vec<_> = self.trials.iter().filter(is_narrow).collect();
        narrow.retain(|it| cycles(it) < self.bench.before.cycles);
        narrow.sort_by_key(|it| cycles(it));
        let (first, second) = (&narrow.first()?.candidate, &narrow.get(1)?.candidate);
        let mut flags = [&first.change.added[..], &second.change.added].concat();
        flags.sort();
        flags.dedup();
        let gives_up = format!("{} {}", first.gives_up, second.gives_up);
        let pair = Candidate::flags(&flags.join(" "), &gives_up, 0.0);
        let mut known = self.trials.iter().map(|it| &it.candidate).chain(&self.pending);
        known
            .all(|it| it.change != pair.change)
            .then(|| pair.of(Family::Floats, WIDER).with_part(0.7))
    }

    /// The best winner of each family, perhaps with the strong candidates that gained nothing alone.
    fn combination(&self, with_losers: bool) -> Option<Candidate> {
        let winners = self.winners();
        let is_waiting = |it: &&Trial| {
            it.candidate.promise >= STRONG
                && ![Family::WorstCase, Family::Floats, Family::Macro]
                    .contains(&it.candidate.family)
                && it.measured().is_some_and(|it| !self.gains(it))
        };
        let losers =
            self.trials.iter().filter(is_waiting).filter(|_| with_losers && !winners.is_empty());
        let mut parts = Vec::<&Trial>::new();
        for trial in winners.iter().map(|(trial, _)| *trial).chain(losers) {
            let family = trial.candidate.family;
            if family == Family::Alone || parts.iter().all(|it| it.candidate.family != family) {
                parts.push(trial);
            }
        }
        let change = parts.iter().map(|it| it.candidate.change.clone()).reduce(Change::with)?;
        let words: Vec<_> = parts.iter().map(|it| it.words.as_str()).collect();
        let gives_up =
            Vec::from_iter(parts.iter().map(|it| it.candidate.gives_up.as_str())).join(" ");
        (parts.len() > 1).then(|| Candidate::new(change, &words.join(" + "), &gives_up, 0.0))
    }

    /// The combination that beats the best single remedy, and any smaller combination.
    pub fn together(&self) -> Option<(&Trial, &Measured)> {
        let (mut least, mut best) = (self.winners().first()?.1.cycles, None);
        for (trial, measured) in
            self.combinations.iter().filter_map(|it| Some((it, it.measured()?)))
        {
            if least as f64 >= LEAST_GAIN * measured.cycles as f64 {
                (least, best) = (measured.cycles, Some((trial, measured)));
            }
        }
        best
    }
}
