//! A point of a domain, and the constraints on it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::config::space::{Condition, Constraint, Domain, Setting, Space};

/// Rules that undo each other's repairs are given up on after this many.
const MOST_REPAIRS: usize = 256;

/// A dimension, for the whole or for one part.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gene {
    /// The part, if it is not for the whole.
    pub part: Option<Arc<str>>,
    /// An index into the domain's dimensions.
    pub dimension: usize,
}

/// The genes that are set. The empty point is the baseline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Point(BTreeMap<Gene, u32>);

/// New values for some genes.
pub type Changes = Vec<(Gene, u32)>;

impl Point {
    /// A gene's value; 0 if it is not set.
    pub fn get(&self, gene: &Gene) -> u32 {
        self.0.get(gene).copied().unwrap_or(0)
    }

    /// Sets a gene, or unsets it with 0.
    pub fn set(&mut self, gene: Gene, value: u32) {
        match value {
            0 => self.0.remove(&gene),
            _ => self.0.insert(gene, value),
        };
    }

    /// The genes that are set, those of the whole first.
    pub fn iter(&self) -> impl Iterator<Item = (&Gene, u32)> {
        self.0.iter().map(|(gene, &value)| (gene, value))
    }

    /// What the genes mean in the space that the domain comes from.
    pub fn settings(&self, space: &Space) -> Vec<Setting> {
        let meaning = |(gene, value): (&Gene, u32)| {
            space.setting(gene.part.as_deref(), (gene.dimension, value))
        };
        self.iter().map(meaning).collect()
    }

    pub(super) fn apply(&mut self, changes: &Changes) {
        changes.iter().for_each(|(gene, value)| self.set(gene.clone(), *value));
    }

    /// What turns `base` into this point.
    pub(super) fn changes_from(&self, base: &Self) -> Changes {
        let genes: BTreeSet<&Gene> = self.0.keys().chain(base.0.keys()).collect();
        let differing = genes.into_iter().filter(|gene| self.get(gene) != base.get(gene));
        differing.map(|gene| (gene.clone(), self.get(gene))).collect()
    }

    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    /// Whether it keeps to the domain's constraints.
    pub fn is_valid(&self, domain: &Domain) -> bool {
        self.violation(domain).is_none()
    }

    /// The nearest valid point: it gets what a rule requires, and loses what one forbids.
    pub fn repaired(mut self, domain: &Domain) -> Self {
        for _ in 0..MOST_REPAIRS {
            let Some((part, rule)) = self.violation(domain) else {
                return self;
            };
            self.repair(domain, part, rule);
        }
        Self::default()
    }

    fn repair(&mut self, domain: &Domain, part: Option<Arc<str>>, rule: &Constraint) {
        let mut required = rule.then.iter().flatten();
        let unmet = required.find(|(dimension, values)| {
            !values.contains(&self.get(&self.deciding_gene(&part, *dimension)))
        });
        match unmet {
            Some(&(dimension, ref values)) if values[0] != 0 => {
                let part = part.filter(|_| domain.dimensions[dimension].on_part);
                self.set(Gene { part, dimension }, values[0]);
            }
            Some(&(dimension, _)) => self.set(self.deciding_gene(&part, dimension), 0),
            None => {
                let genes = rule.when.iter().map(|(index, _)| self.deciding_gene(&part, *index));
                if let Some(gene) = genes.filter(|gene| self.get(gene) != 0).max() {
                    self.set(gene, 0);
                }
            }
        }
    }

    fn violation<'a>(&self, domain: &'a Domain) -> Option<(Option<Arc<str>>, &'a Constraint)> {
        let parts: BTreeSet<_> = self.0.keys().map(|gene| &gene.part).chain([&None]).collect();
        parts.into_iter().find_map(|part| {
            let is_broken = |rule: &&Constraint| {
                self.meets(part, &rule.when)
                    && !rule.then.as_ref().is_some_and(|then| self.meets(part, then))
            };
            Some((part.clone(), domain.constraints.iter().find(is_broken)?))
        })
    }

    fn meets(&self, part: &Option<Arc<str>>, condition: &Condition) -> bool {
        let value = |dimension| self.get(&self.deciding_gene(part, dimension));
        condition.iter().all(|(dimension, values)| values.contains(&value(*dimension)))
    }

    /// A part follows the whole where it has no value of its own.
    pub(super) fn deciding_gene(&self, part: &Option<Arc<str>>, dimension: usize) -> Gene {
        let own = Gene { part: part.clone(), dimension };
        if self.0.contains_key(&own) { own } else { Gene { part: None, dimension } }
    }
}
