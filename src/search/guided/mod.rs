//! The default strategy, which spends as few evaluations as it can.
//!
//! It climbs from the baseline. Each trial changes the best point so far in one of three ways,
//! whichever promises most:
//!
//! - a bundle of moves on the whole, or on one part, judged by the total;
//! - a different bundle on every hot part at once, each judged by that part's own cost;
//! - the wins of earlier trials, put together.

mod beliefs;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::point::Changes;
use super::turns::Weights;
use super::{Gene, Point, Sampler, Score, Strategy};
use beliefs::{Beliefs, Bundle, Effect, Move, Site};

/// Parts get bundles of their own down to this share of the cost, and up to this number.
const LEAST_SHARE: f64 = 0.002;
const MOST_PARTS: usize = 48;
/// Only this many parts are worth a trial to themselves.
const MOST_SOLOISTS: usize = 6;
/// A site's cost must change by this share to count as changed. Less is often a chance shift of
/// the layout, and not worth the settings that come with it, which may slow every later build.
const LEAST_CHANGE: f64 = 0.002;
/// Wins get a trial once their sum, times the results since the last such trial, reaches this.
const RIPE_GAIN: f64 = 0.02;
/// If wins fail together, so many of them are tried alone, if they promise this much.
const MOST_RETRIES: usize = 3;
const LEAST_RETRIED_GAIN: f64 = 0.002;
/// When no trial promises this much, old results are doubted so that moves get another chance.
const LEAST_PROMISE: f64 = 1e-4;
/// The power of the evidence that is kept then, and after a gain of `FRESH_GAIN` at a site.
const KEPT: f64 = 0.7;
const FRESH_GAIN: f64 = 0.02;
/// Trials under way: this many at first, and one more after each so many results.
const FIRST_WIDTH: usize = 3;
const LAST_WIDTH: usize = 32;
const RESULTS_PER_WIDENING: usize = 25;
/// After this many proposals that it has made before, it turns to random ones, and then gives up.
const MOST_REPEATS: usize = 20;

/// A point that has been scored.
struct Known {
    point: Point,
    cost: f64,
    /// Hottest first.
    parts: Vec<KnownPart>,
}

struct KnownPart {
    name: Arc<str>,
    cost: f64,
    fingerprint: u64,
}

impl Known {
    fn new(point: &Point, score: &Score, weights: &Weights) -> Self {
        let mut parts = Vec::new();
        for part in &score.parts {
            let cost = weights.cost(&part.costs);
            parts.push(KnownPart { name: part.name.clone(), cost, fingerprint: part.fingerprint });
        }
        parts.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        Self { point: point.clone(), cost: weights.cost(&score.costs), parts }
    }

    fn part(&self, site: &Site) -> Option<&KnownPart> {
        self.parts.iter().find(|part| Some(&part.name) == site.as_ref())
    }

    fn hot_parts(&self) -> impl Iterator<Item = &KnownPart> {
        self.parts.iter().take_while(|part| part.cost >= LEAST_SHARE * self.cost).take(MOST_PARTS)
    }
}

/// What a trial changes at one site.
#[derive(Clone)]
struct Probe {
    site: Site,
    changes: Changes,
    /// The moves that the changes come from, on their first trial.
    moves: Vec<usize>,
    /// What it saved then.
    gain: f64,
    /// Whether only the total can judge it.
    by_total: bool,
}

struct Trial {
    base: Arc<Known>,
    probes: Vec<Probe>,
    merges: bool,
}

pub struct Guided {
    sampler: Sampler,
    weights: Weights,
    beliefs: Beliefs,
    width: Option<usize>,
    results: usize,
    /// The results that there were when wins were last put together.
    last_merge: usize,
    best: Arc<Known>,
    under_way: VecDeque<Trial>,
    /// Changes that helped but that the best point lacks: to try together, and to try alone.
    wins: Vec<Probe>,
    retries: Vec<Probe>,
    proposed: HashSet<u64>,
}

impl Guided {
    pub fn new(width: Option<usize>, sampler: Sampler, weights: Weights, baseline: &Score) -> Self {
        Self {
            beliefs: Beliefs::new(&sampler.domain),
            best: Arc::new(Known::new(&Point::default(), baseline, &weights)),
            sampler,
            weights,
            width,
            results: 0,
            last_merge: 0,
            under_way: VecDeque::new(),
            wins: Vec::new(),
            retries: Vec::new(),
            proposed: HashSet::from([Point::default().fingerprint()]),
        }
    }

    fn best_with(&self, probes: &[Probe]) -> Point {
        let mut point = self.best.point.clone();
        probes.iter().for_each(|probe| point.apply(&probe.changes));
        point.repaired(&self.sampler.domain)
    }

    /// Starts a trial, unless its point has been proposed before.
    fn propose(&mut self, probes: &[Probe], merges: bool) -> Option<Point> {
        let point = self.best_with(probes);
        self.proposed.insert(point.fingerprint()).then(|| {
            let base = self.best.clone();
            self.under_way.push_back(Trial { base, probes: probes.to_vec(), merges });
            point
        })
    }

    fn merge(&mut self) -> Option<Point> {
        // A second merge would only compete with the first.
        if self.under_way.iter().any(|trial| trial.merges) {
            return None;
        }
        let gain: f64 = self.wins.iter().map(|win| win.gain).sum();
        let mut wins = Vec::new();
        if gain * (self.results - self.last_merge) as f64 >= RIPE_GAIN {
            (wins, self.last_merge) = (std::mem::take(&mut self.wins), self.results);
        }
        wins.sort_by(|a, b| a.gain.total_cmp(&b.gain));
        self.propose(&wins, true).or_else(|| {
            let retry = self.retries.pop()?;
            self.propose(&[retry], true)
        })
    }

    fn explore(&mut self) -> Option<Point> {
        let (probes, promise) = self.most_promising();
        if promise < LEAST_PROMISE {
            self.beliefs.forget(&None, KEPT);
        }
        self.propose(&probes, false).or_else(|| {
            for probe in &probes {
                self.beliefs.observe(&probe.site, &probe.moves, Effect::Same);
            }
            None
        })
    }

    fn wander(&mut self) -> Option<Point> {
        let changes = self.sampler.point().changes_from(&Point::default());
        let probe = Probe { site: None, changes, moves: Vec::new(), gain: 0.0, by_total: true };
        self.propose(&[probe], false)
    }

    /// The best trial of new moves, and its expected gain.
    fn most_promising(&mut self) -> (Vec<Probe>, f64) {
        let best = self.best.clone();
        let share = |part: &KnownPart| part.cost / best.cost;

        let mut together = (Vec::new(), 0.0);
        for part in best.hot_parts() {
            let site = Some(part.name.clone());
            let bundle = self.bundle(&site, |it| f64::from(it.on_part && !it.spills));
            together.1 += bundle.value * share(part);
            together.0.push(self.probe(site, bundle, false));
        }
        let mut trials = vec![together];

        // What the hot parts can try for themselves is worth a trial on the whole only for the rest.
        let rest = (1.0 - best.hot_parts().map(share).sum::<f64>()).max(0.0);
        let bundle = self.bundle(&None, |it| match it.on_whole {
            true if it.on_part && !it.spills => rest,
            on_whole => f64::from(on_whole),
        });
        let value = bundle.value;
        trials.push((vec![self.probe(None, bundle, true)], value));

        for part in best.hot_parts().take(MOST_SOLOISTS) {
            let site = Some(part.name.clone());
            let bundle = self.bundle(&site, |it| f64::from(it.on_part && it.spills));
            let value = bundle.value * share(part);
            trials.push((vec![self.probe(site, bundle, true)], value));
        }
        trials.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("the whole has a trial")
    }

    /// The best bundle for a site, of the moves that are not under way there.
    fn bundle(&mut self, site: &Site, worth: impl Fn(&Move) -> f64) -> Bundle {
        let probes = self.under_way.iter().flat_map(|trial| &trial.probes).chain(&self.wins);
        let changes = probes.filter(|probe| probe.site == *site).flat_map(|probe| &probe.changes);
        let busy: HashSet<usize> = changes.map(|(gene, _)| gene.dimension).collect();
        self.beliefs.bundle(site, &self.best.point, &mut self.sampler.dice, |_, candidate| {
            let is_busy = candidate.choices.iter().any(|(dimension, _)| busy.contains(dimension));
            if is_busy { 0.0 } else { worth(candidate) }
        })
    }

    fn probe(&self, site: Site, bundle: Bundle, by_total: bool) -> Probe {
        let choices = bundle.moves.iter().flat_map(|&index| &self.beliefs.moves[index].choices);
        let gene = |dimension| Gene { part: site.clone(), dimension };
        let changes = choices.map(|&(dimension, value)| (gene(dimension), value)).collect();
        Probe { site, changes, moves: bundle.moves, gain: 0.0, by_total }
    }

    fn learn(&mut self, trial: Trial, result: Known) {
        let Trial { base, mut probes, merges } = trial;
        let is_record = result.cost < self.best.cost;
        if merges && !is_record && result.cost >= base.cost {
            return self.retry_alone(probes);
        }
        let effects = judge(&mut probes, &base, &result);
        let is_record = is_record && (merges || effects.contains(&Effect::Better));
        for (mut probe, effect) in probes.into_iter().zip(effects) {
            self.beliefs.observe(&probe.site, &probe.moves, effect);
            probe.moves.clear();
            let size = base.part(&probe.site).map_or(base.cost, |part| part.cost);
            if is_record && probe.gain > FRESH_GAIN * size {
                self.beliefs.forget(&probe.site, KEPT);
            }
            if is_record && effect == Effect::Worse && !probe.by_total {
                probe.changes.iter_mut().for_each(|(gene, value)| *value = base.point.get(gene));
                self.wins.push(Probe { gain: -probe.gain, ..probe });
            } else if !is_record && effect == Effect::Better {
                self.wins.push(probe);
            }
        }
        if is_record {
            self.adopt(&base, result);
        }
    }

    /// Makes `result` the best point, and keeps what the old one had gained since `base`.
    fn adopt(&mut self, base: &Known, result: Known) {
        let changes = self.best.point.changes_from(&base.point);
        if !changes.is_empty() {
            let gain = base.cost - self.best.cost;
            self.wins.push(Probe { site: None, changes, moves: Vec::new(), gain, by_total: true });
        }
        self.best = Arc::new(result);
    }

    fn retry_alone(&mut self, mut probes: Vec<Probe>) {
        if probes.len() > 1 {
            probes.retain(|probe| probe.gain >= LEAST_RETRIED_GAIN);
            self.retries.extend(probes);
            self.retries.sort_by(|a, b| a.gain.total_cmp(&b.gain));
            self.retries.drain(..self.retries.len().saturating_sub(MOST_RETRIES));
        }
    }
}

/// Finds what each probe of a trial gained, and whether that counts.
fn judge(probes: &mut [Probe], base: &Known, result: &Known) -> Vec<Effect> {
    let fingerprint = |known: &Known, site| known.part(site).map(|part| part.fingerprint);
    let acted: Vec<bool> = probes
        .iter()
        .map(|it| it.by_total || fingerprint(base, &it.site) != fingerprint(result, &it.site))
        .collect();
    let is_alone = acted.iter().filter(|&&acted| acted).count() == 1;
    let judge_one = |(probe, acted): (&mut Probe, bool)| {
        let before = base.part(&probe.site);
        probe.gain = match (before, result.part(&probe.site)) {
            _ if !acted => 0.0,
            _ if is_alone => base.cost - result.cost,
            (Some(before), Some(after)) if !probe.by_total => before.cost - after.cost,
            _ => probe.gain,
        };
        let least = LEAST_CHANGE * before.map_or(base.cost, |part| part.cost);
        match probe.gain {
            gain if gain > least => Effect::Better,
            gain if gain < -least => Effect::Worse,
            _ => Effect::Same,
        }
    };
    probes.iter_mut().zip(acted).map(judge_one).collect()
}

impl Strategy for Guided {
    fn ask(&mut self) -> Option<Point> {
        let usual = (FIRST_WIDTH + self.results / RESULTS_PER_WIDENING).min(LAST_WIDTH);
        if self.under_way.len() >= self.width.unwrap_or(usual) {
            return None;
        }
        self.merge()
            .or_else(|| (0..MOST_REPEATS).find_map(|_| self.explore()))
            .or_else(|| (0..MOST_REPEATS * MOST_REPEATS).find_map(|_| self.wander()))
    }

    fn tell(&mut self, point: &Point, score: Option<&Score>) {
        let trial = self.under_way.pop_front().expect("each score answers a point");
        self.results += 1;
        match score {
            Some(score) => self.learn(trial, Known::new(point, score, &self.weights)),
            None if trial.merges => self.retry_alone(trial.probes),
            None => {
                for probe in &trial.probes {
                    self.beliefs.observe(&probe.site, &probe.moves, Effect::Worse);
                }
            }
        }
    }

    fn best_guess(&self) -> Option<Point> {
        let merging = self.under_way.iter().filter(|trial| trial.merges);
        let wins: Vec<Probe> =
            merging.flat_map(|trial| &trial.probes).chain(&self.wins).cloned().collect();
        (!wins.is_empty()).then(|| self.best_with(&wins))
    }
}
