//! Spends a budget of trials: on the most promising candidates first, and on milder ones where a
//! broad one has gained.

use indicatif::ProgressBar;

use super::candidate::{Candidate, Family};
use super::change::Change;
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

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    pub pending: Vec<Candidate>,
    pub trials: Vec<Trial>,
    /// The best of each family at once.
    pub together: Option<Trial>,
}

impl<'a> Search<'a> {
    pub fn run(
        bench: &'a Bench,
        pending: Vec<Candidate>,
        budget: usize,
        progress: &ProgressBar,
    ) -> Self {
        let mut search = Self { bench, pending, trials: Vec::new(), together: None };
        loop {
            let reserved = usize::from(budget >= AMPLE && search.combination().is_some());
            let room = budget.saturating_sub(search.trials.len() + reserved).min(AT_ONCE);
            let next = Vec::from_iter((0..room).map_while(|_| search.take_best()));
            let Some(first) = next.first() else { break };
            let (number, words) = (search.trials.len() + 1, first.naming([]).replace('`', ""));
            progress.set_message(format!("trial {number} of at most {budget}: {words}"));
            search.trials.extend(in_parallel(&next, |candidate| bench.try_out(candidate)));
        }
        if let Some(all) = search.combination().filter(|_| search.trials.len() < budget) {
            progress.set_message("trying the remedies together");
            search.together = Some(bench.try_out(&all));
        }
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
        const DOUBT: f64 = 0.4;
        let broader = self.trials.iter().filter(|it| candidate.is_milder_than(&it.candidate));
        let Some(broad) = broader.max_by_key(|it| it.candidate.breadth) else {
            return candidate.promise;
        };
        let Some(measured) = &broad.measured else {
            return candidate.promise.max(candidate.part * broad.candidate.promise);
        };
        let is_as_mild = |it: &Trial| it.candidate.breadth <= candidate.breadth;
        if !self.gains(measured) || self.stand_ins(broad).any(is_as_mild) {
            return DOUBT * candidate.promise;
        }
        let saved = 1.0 - measured.cycles as f64 / self.bench.before.cycles as f64;
        candidate.promise.max(candidate.part * saved)
    }

    fn gains(&self, measured: &Measured) -> bool {
        let before = &self.bench.before;
        let least = LEAST_GAIN + before.noise.max(measured.noise);
        before.cycles as f64 >= least * measured.cycles as f64
    }

    /// The milder trials that gain as much.
    fn stand_ins<'b>(&'b self, broad: &'b Trial) -> impl Iterator<Item = &'b Trial> {
        let most = broad.measured.as_ref().map_or(0.0, |it| AS_GOOD * it.cycles as f64);
        self.trials.iter().filter(move |mild| {
            mild.candidate.is_milder_than(&broad.candidate)
                && mild
                    .measured
                    .as_ref()
                    .is_some_and(|it| self.gains(it) && it.cycles as f64 <= most)
        })
    }

    /// The trials that are worth following, best first.
    pub fn winners(&self) -> Vec<(&Trial, &Measured)> {
        let advice = self.trials.iter().filter(|it| it.candidate.family != Family::WorstCase);
        let mut winners: Vec<_> = advice
            .filter_map(|trial| Some((trial, trial.measured.as_ref()?)))
            .filter(|(trial, it)| self.gains(it) && self.stand_ins(trial).next().is_none())
            .collect();
        winners.sort_by_key(|(trial, measured)| (measured.cycles, trial.candidate.breadth));
        winners
    }

    fn combination(&self) -> Option<Candidate> {
        let mut parts = Vec::<&Trial>::new();
        for (trial, _) in self.winners() {
            let family = trial.candidate.family;
            if family == Family::Alone || parts.iter().all(|it| it.candidate.family != family) {
                parts.push(trial);
            }
        }
        let change = parts.iter().map(|it| it.candidate.change.clone()).reduce(Change::with)?;
        let words: Vec<_> = parts.iter().map(|it| it.words.as_str()).collect();
        let gives_up = "What each of them does.";
        (parts.len() > 1).then(|| Candidate::new(change, &words.join(" + "), gives_up, 0.0))
    }
}
