//! What has been compiled: the functions that have run, and the places that have code or counters.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::executor::Channel;
use super::executor::layout::{Array, SITES};
use super::flow::{Flow, Profile};
use crate::config::tiers::{COUNTED_TIERS, Thresholds};

/// A function, a loop or a part that was left out. A function's site has its own index.
#[derive(Debug, Clone, Default)]
pub struct Site {
    pub function: usize,
    /// Where it starts.
    pub block: usize,
    /// That of its best code.
    pub tier: Option<usize>,
    /// Whether some code calls it in place of its blocks.
    pub is_left_out: bool,
    pub has_failed: bool,
    pub limits: [Limit; COUNTED_TIERS],
}

/// When a counter asks for better code.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Limit {
    /// When it has risen from this count by the tier's threshold.
    After(u64),
    /// It has asked.
    Waiting,
    /// Each time, since there is better code.
    Always,
    #[default]
    Never,
}

/// A function that has been read.
pub struct Function {
    pub flow: Flow,
    /// By their first block.
    pub sites: BTreeMap<usize, u32>,
    /// For each block that is counted but has no limit, its place among the branch counts.
    pub branches: Vec<Option<u32>>,
}

/// All counters at about one moment.
#[derive(Default)]
pub struct Counts {
    sites: [Vec<u64>; COUNTED_TIERS],
    branches: Vec<u64>,
}

impl Counts {
    pub fn of(&self, site: u32, tier: usize) -> u64 {
        self.sites[tier].get(site as usize).copied().unwrap_or(0)
    }

    pub fn total(&self, site: u32) -> u64 {
        (0..COUNTED_TIERS).map(|tier| self.of(site, tier)).sum()
    }
}

impl Function {
    pub fn profile(&self, counts: &Counts) -> Profile {
        let at_site = |block| self.sites.get(&block).map_or(0, |&site| counts.of(site, 0));
        let counter = |block| match self.branches[block] {
            Some(index) => counts.branches.get(index as usize).copied().unwrap_or(0),
            None => at_site(block),
        };
        let apart =
            |block| if block == 0 || self.flow.is_header(block) { 0 } else { at_site(block) };
        self.flow.profile(counter, apart)
    }
}

pub struct Ledger {
    pub functions: Vec<Option<Function>>,
    pub sites: Vec<Site>,
    /// For each function, the blocks that call it, among the functions that have been read.
    pub callers: Vec<Vec<(usize, usize)>>,
    pub thresholds: Thresholds,
    branches: u32,
    /// The sites whose limits the executor has yet to hear.
    changed: Vec<u32>,
}

impl Ledger {
    pub fn new(functions: usize, thresholds: Thresholds) -> Result<Self> {
        check_room(functions)?;
        Ok(Self {
            functions: (0..functions).map(|_| None).collect(),
            sites: (0..functions).map(|function| Site { function, ..Site::default() }).collect(),
            callers: vec![Vec::new(); functions],
            thresholds,
            branches: 0,
            changed: Vec::new(),
        })
    }

    /// The function must have been added.
    pub fn function(&self, index: usize) -> &Function {
        self.functions[index].as_ref().expect("code comes from a function that has been read")
    }

    pub fn site(&self, site: u32) -> &Site {
        &self.sites[site as usize]
    }

    pub fn add_function(&mut self, index: usize, flow: Flow) -> Result<()> {
        let mut branches = Vec::new();
        let mut headers = Vec::new();
        for (block, shape) in flow.blocks().iter().enumerate() {
            shape.callees.iter().for_each(|&callee| self.callers[callee].push((index, block)));
            headers.extend(flow.is_header(block).then_some(block));
            let is_branch = flow.is_counted[block] && block != 0 && !flow.is_header(block);
            branches.push(is_branch.then_some(self.branches));
            self.branches += u32::from(is_branch);
        }
        check_room(self.branches as usize)?;
        let sites = BTreeMap::from([(0, index as u32)]);
        self.functions[index] = Some(Function { flow, sites, branches });
        self.arm_all_tiers(index as u32);
        headers.into_iter().try_for_each(|header| self.site_at(index, header).map(drop))
    }

    /// The site of what starts at a block, which is made if need be.
    pub fn site_at(&mut self, function: usize, block: usize) -> Result<u32> {
        if let Some(&site) = self.function(function).sites.get(&block) {
            return Ok(site);
        }
        check_room(self.sites.len() + 1)?;
        let site = self.sites.len() as u32;
        self.sites.push(Site { function, block, ..Site::default() });
        self.functions[function].iter_mut().for_each(|it| _ = it.sites.insert(block, site));
        self.arm_all_tiers(site);
        Ok(site)
    }

    fn arm_all_tiers(&mut self, site: u32) {
        self.sites[site as usize].limits = [Limit::After(0); COUNTED_TIERS];
        self.changed.push(site);
    }

    pub fn set_limit(&mut self, site: u32, tier: usize, limit: Limit) {
        self.sites[site as usize].limits[tier] = limit;
        self.changed.push(site);
    }

    pub fn set_thresholds(&mut self, thresholds: Thresholds) {
        self.thresholds = thresholds;
        self.changed.extend(0..self.sites.len() as u32);
    }

    /// Tells the executor the limits that have changed.
    pub fn send_limits(&mut self, channel: &mut Channel) {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        let never = channel.processor.never();
        for run in changed.chunk_by(|site, next| site + 1 == *next) {
            for tier in 0..COUNTED_TIERS {
                let step = self.thresholds.runs_in(tier).unwrap_or(never);
                let word = |&site: &u32| match self.site(site).limits[tier] {
                    Limit::After(count) => count.saturating_add(step).min(never),
                    Limit::Waiting => never + 1,
                    Limit::Always => 0,
                    Limit::Never => never,
                };
                channel.set(Array::Limits(tier), run[0], &run.iter().map(word).collect::<Vec<_>>());
            }
        }
    }

    pub fn read_counts(&self, channel: &mut Channel) -> Result<Counts> {
        let mut counts = Counts::default();
        for (tier, array) in counts.sites.iter_mut().enumerate() {
            *array = channel.get(Array::Counts(tier), 0..self.sites.len() as u32)?;
        }
        counts.branches = channel.get(Array::BranchCounts, 0..self.branches)?;
        Ok(counts)
    }
}

fn check_room(count: usize) -> Result<()> {
    ensure!(count as u64 <= SITES, "the program has over {SITES} functions, loops or branches");
    Ok(())
}
