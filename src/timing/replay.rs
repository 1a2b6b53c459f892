//! Times blocks by walking the [`Memo`]'s graph, in place of running the pipelines.

use super::block::Block;
use super::bus::{Access, Live, MemorySystem};
use super::engine::{AnyEngine, Entry, Stop};
use super::memo::{Memo, ROOT, Stage};
use super::op::Kind;
use super::script::Surprise;
use super::time::Cycle;

#[derive(Default)]
pub struct Replay {
    pub memo: Memo,
    /// The node that ended the last block, and the cycles up to it.
    at: u32,
    cycles: Cycle,
    /// For each block, the instruction cache's count of fills when it was last fetched.
    fetched_at: Vec<u64>,
}

impl Replay {
    pub fn cycles(&self) -> Cycle {
        self.cycles
    }

    /// Takes over from `engine`, which then serves only for rehearsals.
    pub fn take_over(&mut self, engine: &mut dyn AnyEngine) {
        (self.at, self.cycles) = (ROOT, engine.cycles());
        self.memo.root_at(engine);
    }

    /// Gives `engine` the state that has been reached.
    pub fn hand_back(&self, engine: &mut dyn AnyEngine) {
        engine.restore(self.memo.state_at(self.at), self.cycles);
    }

    /// Does what [`AnyEngine::run`] would. `is_taken` says whether the block was branched to.
    #[inline(always)]
    pub fn run(&mut self, entry: Entry, is_taken: bool, bus: Live, stage: &mut Stage) -> Stop {
        let Live { system, addresses } = bus;
        let way = 2 * usize::from(is_taken) + usize::from(entry.is_foreseen);
        let mut at = self.memo.nodes[self.at as usize].next[way];
        if self.memo.nodes[at as usize].key != entry.key() {
            at = self.enter(entry, way, stage);
        }
        if self.fetched_at[entry.to as usize] != system.memory.code_fills() {
            at = self.fetch(at, entry.to as usize, system, stage);
        }
        loop {
            let node = &mut self.memo.nodes[at as usize];
            node.visits += 1;
            self.cycles += node.cycles;
            let Some(access) = node.access else {
                self.at = at;
                return Stop::End;
            };
            let (address, asked) =
                (access.address(addresses), self.cycles + Cycle::from(node.asked));
            if access.faults_at(address) {
                return self.fault(at, stage);
            }
            // Each kind gets a copy of `access`, in which most of an outcome is known in advance.
            let (of, place) = (|kind| Access { kind, ..access }, (address, asked));
            at = match access.kind {
                Kind::Load => self.access(at, of(Kind::Load), place, system, stage),
                Kind::Store => self.access(at, of(Kind::Store), place, system, stage),
                Kind::Preload => self.access(at, of(Kind::Preload), place, system, stage),
                Kind::VectorLoad => self.access(at, of(Kind::VectorLoad), place, system, stage),
                _ => self.access(at, of(Kind::VectorStore), place, system, stage),
            };
        }
    }

    #[cold]
    fn enter(&mut self, entry: Entry, way: usize, stage: &mut Stage) -> u32 {
        self.fetched_at.resize(stage.blocks.len(), u64::MAX);
        let next = self.memo.enter(self.at, entry, stage);
        self.memo.nodes[self.at as usize].next[way] = next;
        next
    }

    /// Fetches the block that starts at a node. Returns that node, unless the code is late.
    #[inline(always)]
    fn fetch(
        &mut self,
        at: u32,
        block: usize,
        system: &mut MemorySystem,
        stage: &mut Stage,
    ) -> u32 {
        let Block { address, exit, .. } = stage.blocks[block];
        let asked = self.cycles + Cycle::from(self.memo.nodes[at as usize].answered);
        // If this fetch fills a line, the next has to look again.
        self.fetched_at[block] = system.memory.code_fills();
        match system.memory.fetch(address, exit.next, asked) - asked {
            0 => at,
            cycles => self.rare_detour(at, Surprise::Fetch(cycles), stage),
        }
    }

    /// Makes the access that a node asks for, and returns the next node.
    #[inline(always)]
    fn access(
        &mut self,
        at: u32,
        access: Access,
        (address, asked): (u32, Cycle),
        system: &mut MemorySystem,
        stage: &mut Stage,
    ) -> u32 {
        let outcome = system.access(access, address, asked);
        let next = if outcome.is_usual() {
            self.memo.nodes[at as usize].next[0]
        } else {
            match Surprise::Access(outcome).key().and_then(|key| self.known_detour(at, key)) {
                Some(known) => known,
                None => self.memo.learn_detour(at, Surprise::Access(outcome), stage),
            }
        };
        if matches!(access.kind, Kind::VectorLoad | Kind::VectorStore) {
            let issued = self.cycles + Cycle::from(self.memo.nodes[next as usize].answered);
            system.note_issue(access, address, asked, issued);
        }
        next
    }

    #[inline(always)]
    fn known_detour(&mut self, at: u32, key: u64) -> Option<u32> {
        let latest = self.memo.nodes[at as usize].next[1];
        if self.memo.nodes[latest as usize].key == key {
            Some(latest)
        } else {
            self.other_detour(at, key)
        }
    }

    #[inline(never)]
    fn other_detour(&mut self, at: u32, key: u64) -> Option<u32> {
        let [usual, latest, second, third] = self.memo.nodes[at as usize].next;
        let is_it = |node: u32| self.memo.nodes[node as usize].key == key;
        let found = [second, third].into_iter().find(|&it| is_it(it));
        let found = found.or_else(|| self.memo.detour(at, key))?;
        let older = if found == second { third } else { second };
        self.memo.nodes[at as usize].next = [usual, found, latest, older];
        Some(found)
    }

    #[inline(never)]
    fn rare_detour(&mut self, at: u32, surprise: Surprise, stage: &mut Stage) -> u32 {
        let known = surprise.key().and_then(|key| self.memo.detour(at, key));
        known.unwrap_or_else(|| self.memo.learn_detour(at, surprise, stage))
    }

    #[cold]
    fn fault(&mut self, at: u32, stage: &mut Stage) -> Stop {
        self.at = self.rare_detour(at, Surprise::Fault, stage);
        let node = &mut self.memo.nodes[self.at as usize];
        node.visits += 1;
        self.cycles += node.cycles;
        self.memo.stop_at(self.at)
    }
}
