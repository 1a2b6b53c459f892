//! What the guided strategy expects of each move, and which moves it tries together.
//!
//! At a site (the whole, or one part) a move helps, hurts or does nothing. Most do nothing, so they
//! are tested in bundles, and Bayes' rule shares each result among a bundle's members. A weaker
//! form of that evidence goes to the same move at other sites, and to related moves at this one.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::Rng;

use crate::config::space::{Choice, Domain, Odds};
use crate::search::{Dice, Point};

/// The whole, or one part.
pub type Site = Option<Arc<str>>;

/// A win brings along the members that do nothing, so bundles are kept small.
const LARGEST_BUNDLE: usize = 12;
/// A loss takes further trials to explain, so a risk counts for more than its chance.
const CAUTION: f64 = 1.3;
/// Expected gains are blurred by up to this share, so that seeds differ and ties break.
const JITTER: f64 = 0.25;
/// The chance of a result that the model does not explain, as when two moves interact.
const SURPRISE: f64 = 0.01;
/// The chance that a loss outweighs a gain in the same bundle.
const LOSS_PREVAILS: f64 = 0.7;
/// The powers of a move's evidence that reach other sites, other values and its group.
const ACROSS_SITES: f64 = 0.1;
const ACROSS_VALUES: f64 = 0.25;
const ACROSS_GROUP: f64 = 0.03;
/// Evidence from elsewhere changes odds by at most this factor.
const MOST_HEARSAY: f64 = 8.0;
/// How fast a site's odds of hurting follow its losses. Most moves act on a large function.
const ADAPTATION: f64 = 0.5;
/// For taking back a choice that was part of a win.
const UNSET_ODDS: Odds = Odds { helps: 3.0, hurts: 12.0, gain: 2.0 };

/// Choices that are made together.
pub struct Move {
    pub choices: Vec<Choice>,
    pub on_whole: bool,
    pub on_part: bool,
    pub spills: bool,
    group: usize,
    odds: Odds,
}

/// What a bundle did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    Better,
    Same,
    Worse,
}

/// Factors on the odds of helping and of hurting, each against doing nothing.
#[derive(Clone, Copy)]
struct Evidence {
    helps: f64,
    hurts: f64,
}

impl Evidence {
    const NONE: Self = Self { helps: 1.0, hurts: 1.0 };

    fn add(&mut self, other: Self, power: f64) {
        self.helps *= other.helps.powf(power);
        self.hurts *= other.hurts.powf(power);
    }
}

/// Moves for one site.
#[derive(Default)]
pub struct Bundle {
    pub moves: Vec<usize>,
    /// The expected gain, as a share of the site's cost.
    pub value: f64,
}

pub struct Beliefs {
    pub moves: Vec<Move>,
    local: BTreeMap<Site, Vec<Evidence>>,
    hearsay: Vec<Evidence>,
    /// A factor on the odds that any move hurts at a site.
    fragility: BTreeMap<Site, f64>,
}

impl Beliefs {
    pub fn new(domain: &Domain) -> Self {
        let describe = |choices: Vec<Choice>, odds| {
            let dimensions = || choices.iter().map(|(index, _)| &domain.dimensions[*index]);
            Move {
                on_whole: dimensions().all(|it| it.on_whole),
                on_part: dimensions().all(|it| it.on_part),
                spills: dimensions().any(|it| it.spills),
                group: domain.dimensions[choices[0].0].group,
                choices,
                odds,
            }
        };
        let mut moves: Vec<Move> =
            domain.hints.iter().map(|hint| describe(hint.choices.clone(), hint.odds)).collect();
        for (index, dimension) in domain.dimensions.iter().enumerate() {
            for value in u32::from(dimension.required)..=dimension.values {
                if !domain.hints.iter().any(|hint| hint.choices == [(index, value)]) {
                    let odds = if value == 0 { UNSET_ODDS } else { dimension.odds };
                    moves.push(describe(vec![(index, value)], odds));
                }
            }
        }
        let hearsay = vec![Evidence::NONE; moves.len()];
        Self { moves, local: BTreeMap::new(), hearsay, fragility: BTreeMap::new() }
    }

    /// For each move, the chances that it helps and that it hurts at a site.
    fn chances(&self, site: &Site) -> impl Fn(usize) -> (f64, f64) {
        let local = self.local.get(site);
        let fragility = self.fragility.get(site).copied().unwrap_or(1.0);
        move |index| {
            let Odds { helps, hurts, .. } = self.moves[index].odds;
            let here = local.map_or(Evidence::NONE, |evidence| evidence[index]);
            let idles = (100.0 - helps - hurts).max(1.0);
            let helps = helps * here.helps * self.hearsay[index].helps;
            let hurts = hurts * here.hurts * self.hearsay[index].hurts * fragility;
            let sum = helps + hurts + idles;
            (helps / sum, hurts / sum)
        }
    }

    /// The moves that promise most together at `site`, starting from `point`. `worth` scales each
    /// move's gain, and rules it out with 0.
    pub fn bundle(
        &self,
        site: &Site,
        point: &Point,
        dice: &mut Dice,
        worth: impl Fn(usize, &Move) -> f64,
    ) -> Bundle {
        let chances = self.chances(site);
        let mut offers = Vec::new();
        for (index, candidate) in self.moves.iter().enumerate() {
            let worth = worth(index, candidate);
            if worth > 0.0 && changes(candidate, site, point) {
                let (helps, hurts) = chances(index);
                let luck = 1.0 + dice.random_range(-JITTER..JITTER);
                offers.push((index, helps * candidate.odds.gain / 100.0 * worth * luck, hurts));
            }
        }

        // A bundle pays only if no member hurts. So a newcomer adds its own promise, and puts
        // that of the others at risk.
        let mut bundle = Bundle::default();
        let mut harmless = 1.0;
        while bundle.moves.len() < LARGEST_BUNDLE {
            let margin = |&(_, promise, hurts): &(usize, f64, f64)| {
                harmless * promise - CAUTION * hurts * bundle.value
            };
            let best = offers.iter().copied().max_by(|a, b| margin(a).total_cmp(&margin(b)));
            let Some((index, promise, hurts)) = best.filter(|offer| margin(offer) > 0.0) else {
                break;
            };
            bundle.moves.push(index);
            bundle.value = bundle.value * (1.0 - hurts) + harmless * promise;
            harmless *= 1.0 - hurts;
            offers.retain(|(other, ..)| !overlap(&self.moves[*other], &self.moves[index]));
        }
        bundle
    }

    /// Learns from a bundle's effect at a site.
    pub fn observe(&mut self, site: &Site, bundle: &[usize], effect: Effect) {
        let chances: Vec<_> = bundle.iter().copied().map(self.chances(site)).collect();
        if !bundle.is_empty() {
            let expected = 1.0 - chances.iter().map(|it| 1.0 - it.1).product::<f64>();
            let surprise = f64::from(effect == Effect::Worse) - expected;
            let fragility = self.fragility.entry(site.clone()).or_insert(1.0);
            *fragility *= (ADAPTATION * surprise).exp();
            *fragility = fragility.clamp(MOST_HEARSAY.recip(), MOST_HEARSAY);
        }
        for (place, &index) in bundle.iter().enumerate() {
            let others = || chances.iter().enumerate().filter(|(other, _)| *other != place);
            let other_helps = 1.0 - others().map(|(_, it)| 1.0 - it.0).product::<f64>();
            let other_hurts = 1.0 - others().map(|(_, it)| 1.0 - it.1).product::<f64>();
            self.record(site, index, evidence(effect, other_helps, other_hurts));
        }
    }

    fn record(&mut self, site: &Site, index: usize, evidence: Evidence) {
        let fresh = || vec![Evidence::NONE; self.moves.len()];
        let local = self.local.entry(site.clone()).or_insert_with(fresh);
        let tried = &self.moves[index];
        // If one value acts on the code, the others are likely to, for better or worse.
        let activity = evidence.helps.max(evidence.hurts);
        let kindred = Evidence { helps: (activity * evidence.helps).sqrt(), hurts: activity };
        for (other, (related, known)) in self.moves.iter().zip(local).enumerate() {
            if other == index {
                known.add(evidence, 1.0);
            } else if overlap(related, tried) {
                known.add(kindred, ACROSS_VALUES);
            } else if related.group == tried.group {
                known.add(kindred, ACROSS_GROUP);
            }
            known.helps = known.helps.clamp(SURPRISE.powi(2), MOST_HEARSAY);
            known.hurts = known.hurts.clamp(SURPRISE.powi(2), SURPRISE.powi(-2));
        }
        let hearsay = &mut self.hearsay[index];
        hearsay.add(evidence, ACROSS_SITES);
        for factor in [&mut hearsay.helps, &mut hearsay.hurts] {
            *factor = factor.clamp(MOST_HEARSAY.recip(), MOST_HEARSAY);
        }
    }

    /// Weakens what is known of a site, or with the whole of every site, to the power `kept`.
    pub fn forget(&mut self, site: &Site, kept: f64) {
        let sites = self.local.iter_mut().filter(|(other, _)| site.is_none() || *other == site);
        for evidence in sites.flat_map(|(_, evidence)| evidence) {
            evidence.add(*evidence, kept - 1.0);
        }
    }
}

/// How much likelier an effect is if a member helps or hurts than if it does nothing, given the
/// chances that another member helps and that another hurts.
fn evidence(effect: Effect, other_helps: f64, other_hurts: f64) -> Evidence {
    let gain_survives = 1.0 - other_hurts * LOSS_PREVAILS;
    let loss_survives = 1.0 - other_helps * (1.0 - LOSS_PREVAILS);
    let [if_idle, if_helps, if_hurts] = match effect {
        Effect::Same => [1.0, 0.0, 0.0],
        Effect::Better => [other_helps * gain_survives, gain_survives, 1.0 - loss_survives],
        Effect::Worse => [other_hurts * loss_survives, 1.0 - gain_survives, loss_survives],
    }
    .map(|chance| chance + SURPRISE);
    Evidence { helps: if_helps / if_idle, hurts: if_hurts / if_idle }
}

fn overlap(first: &Move, second: &Move) -> bool {
    first.choices.iter().any(|a| second.choices.iter().any(|b| a.0 == b.0))
}

/// Whether a move would make a difference to the point.
fn changes(candidate: &Move, site: &Site, point: &Point) -> bool {
    candidate.choices.iter().any(|&(dimension, value)| {
        let gene = point.deciding_gene(site, dimension);
        point.get(&gene) != value && (value != 0 || gene.part == *site)
    })
}
