//! The questions that reports ask of a summary.

use std::collections::BTreeMap;

use crate::config::experiment::Objective;
use crate::search::pareto::Front;
use crate::tune::summary::{Fault, Summary, Trial};

pub struct Results<'a> {
    pub summary: &'a Summary,
    /// The objective that picks the winner.
    pub objective: Objective,
}

impl<'a> Results<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let objective = summary.objectives.first().copied().unwrap_or(Objective::Cycles);
        Self { summary, objective }
    }

    /// The gain over the baseline in percent, in any measure.
    pub fn gain_in(&self, trial: &Trial, objective: Objective) -> Option<f64> {
        let baseline = self.summary.trials.first()?.measures?;
        trial.measures?.gain_over(&baseline, objective).filter(|gain| gain.is_finite())
    }

    pub fn gain(&self, trial: &Trial) -> Option<f64> {
        self.gain_in(trial, self.objective)
    }

    fn trial(&self, number: usize) -> Option<&'a Trial> {
        let trials = &self.summary.trials;
        trials.get(trials.binary_search_by_key(&number, |trial| trial.number).ok()?)
    }

    pub fn best(&self) -> Option<&'a Trial> {
        self.trial(self.summary.best?)
    }

    /// The first trial of each binary that worked.
    pub fn distinct(&self) -> impl Iterator<Item = &'a Trial> {
        self.summary.trials.iter().filter(|trial| !trial.duplicate && self.gain(trial).is_some())
    }

    /// The same, best first.
    pub fn ranked(&self) -> Vec<&'a Trial> {
        let mut trials: Vec<_> = self.distinct().collect();
        let gain = |trial| self.gain(trial).unwrap_or_default();
        trials.sort_by(|one, other| gain(other).total_cmp(&gain(one)));
        trials
    }

    /// The measures that the front trades. A single objective is shown against size.
    pub fn traded(&self) -> Vec<Objective> {
        match self.summary.objectives[..] {
            [Objective::Size] => vec![Objective::Size, Objective::Cycles],
            [] | [_] => vec![self.objective, Objective::Size],
            _ => self.summary.objectives.clone(),
        }
    }

    /// The trials that no other beats in every traded measure, best first.
    pub fn front(&self) -> Vec<&'a Trial> {
        let (mut front, traded) = (Front::default(), self.traded());
        let Summary { trials, objectives, front: checked, .. } = self.summary;
        for trial in trials.iter().filter(|it| objectives.len() < 2 || checked.contains(&it.number))
        {
            if let Some(costs) = trial.measures.and_then(|measures| measures.all(&traded)) {
                front.offer(costs, trial);
            }
        }
        front.items().copied().collect()
    }

    /// The failed trials, by the kind of failure.
    pub fn failures(&self) -> BTreeMap<&'a str, Vec<(&'a Trial, &'a Fault)>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for trial in &self.summary.trials {
            if let Some(fault) = &trial.failure {
                kinds.entry(fault.kind.as_str()).or_default().push((trial, fault));
            }
        }
        kinds
    }
}
