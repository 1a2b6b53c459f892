//! Joins what is known of one function: its machine code, its IR, its remarks and its registers.

mod causes;
mod remarks;
mod versions;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::dataflow::findings::{self, Finding, Waste};
use super::dataflow::{Flow, Program};
use super::explanation::{HotLoop, Study};
use super::listing::{self, Sources};
use super::loops::{Fingerprint, Version};
use super::notes::{self, Mood, Note};
use super::pressure::{Bank, Liveness};
use super::survey::{Focus, MOST_LOOPS, Survey};
use crate::config::profile::{Cost, Instruction};
use crate::llvm::ir::{self, Kind, Place};
use crate::llvm::remarks::Remark;
use crate::llvm::symbols::short_name;
use crate::llvm::{Module, machine};

/// The blocks of a data-flow graph that are kept, and those of a function that the user chose.
const MOST_BLOCKS: usize = 32;
const MOST_BLOCKS_IF_CHOSEN: usize = 300;
/// In values times loops: LLVM prints a traced function around every pass on each of its loops.
const LARGEST_TRACED: usize = 30_000;
/// A loop with more blocks is a parser or an interpreter, which no rule of thumb reshapes.
const MOST_BLOCKS_TO_RESHAPE: usize = 24;
const MOST_SOURCE_FUNCTIONS: usize = 2;
const MOST_FINDINGS: usize = 12;
const MOST_FINDINGS_IN_A_LOOP: usize = 4;
/// Code is cold if the hottest near it runs so many times as often.
const COLD: u64 = 20;

pub struct Subject<'a> {
    survey: &'a Survey<'a>,
    pub focus: &'a Focus<'a>,
    ir: ir::Function,
    /// Of each loop of the IR, without its inner loops.
    fingerprints: Vec<Fingerprint>,
    liveness: Option<Liveness>,
    remarks: &'a [Remark],
    findings: Vec<Finding>,
}

/// The versions of one loop of the source, hottest first, and a loop of the IR that stands for it.
struct Family<'a> {
    versions: Vec<&'a Version<'a>>,
    model: Option<usize>,
}

/// How often the instructions from each place ran. Only a load can stand for a load.
struct Heat(HashMap<(Vec<Place>, bool), u64>);

impl Heat {
    fn new<'a>(survey: &Survey, code: impl Iterator<Item = &'a Instruction>) -> Self {
        let mut runs = HashMap::<_, u64>::new();
        for instruction in code {
            let is_load = ["ld", "vld"].iter().any(|start| instruction.text.starts_with(start));
            let most = runs.entry((survey.code.places(instruction), is_load)).or_default();
            *most = instruction.cost.instructions.max(*most);
        }
        Self(runs)
    }

    fn of(&self, value: &ir::Value) -> u64 {
        let key = (value.frames.clone(), value.kind == Kind::Load);
        self.0.get(&key).copied().unwrap_or(0)
    }

    fn at(&self, frames: &[Place]) -> u64 {
        let runs = |is_load| self.0.get(&(frames.to_vec(), is_load)).copied().unwrap_or(0);
        runs(true).max(runs(false))
    }

    fn hottest(&self) -> u64 {
        self.0.values().copied().max().unwrap_or(0)
    }
}

impl<'a> Subject<'a> {
    pub fn new(
        survey: &'a Survey,
        focus: &'a Focus,
        mut ir: ir::Function,
        liveness: Option<Liveness>,
        remarks: &'a [Remark],
    ) -> Self {
        let mut places = vec![Vec::new(); ir.loops.len()];
        for (block, around) in ir.blocks.iter().filter_map(|block| Some((block, block.within?))) {
            places[around].extend(block.code.iter().map(|&it| ir.values[it].frames.clone()));
        }
        let fingerprints = places.into_iter().map(Fingerprint::new).collect();
        restore_statements(&mut ir.loops);
        let mut subject =
            Self { survey, focus, ir, fingerprints, liveness, remarks, findings: Vec::new() };
        let heat = Heat::new(survey, subject.code());
        let matters =
            |value: usize| focus.function.is_none() || heat.of(&subject.ir.values[value]) > 0;
        let mut found = findings::find(&Program::new(&subject.ir, true), matters);
        found.retain(|finding| !subject.is_in_fallback(finding));
        subject.findings = found;
        subject
    }

    fn code(&self) -> impl Iterator<Item = &'a Instruction> + use<'a> {
        self.focus.function.into_iter().flat_map(|function| &function.code)
    }

    /// Without a run to tell, a loop that has a version with its state in registers takes that.
    fn is_in_fallback(&self, finding: &Finding) -> bool {
        let is_promotion = |remark: &&Remark| remark.is_applied && remark.pass == "cortune-promote";
        let around = self.ir.blocks[finding.block].within;
        !self.survey.code.has_run
            && around.is_some_and(|it| self.remarks_on(it).iter().any(is_promotion))
    }

    /// The findings whose instructions are hot among `code`, hottest first.
    fn hot_findings(
        &self,
        code: impl Iterator<Item = &'a Instruction>,
        is_wanted: impl Fn(&Finding) -> bool,
    ) -> Vec<Note> {
        let heat = Heat::new(self.survey, code);
        let runs = |finding: &Finding| heat.of(&self.ir.values[finding.value]);
        let floor = if self.focus.chosen.is_some() { 0 } else { heat.hottest() };
        let mut found = self.findings.clone();
        found.retain(|finding| is_wanted(finding) && runs(finding) * COLD >= floor);
        found.sort_by_cached_key(|finding| (Reverse(runs(finding)), finding.waste));
        notes::from_findings(&self.ir, &found, self.survey.builds.inputs)
    }

    /// The symbol to follow through the passes: the chosen one, or else the hottest if it is small.
    pub fn traced(&self) -> Option<&'a str> {
        let size = self.ir.values.len() * (self.ir.loops.len() + 1);
        let is_cheap = self.focus.is_hottest && size <= LARGEST_TRACED;
        self.focus.chosen.or(is_cheap.then_some(self.focus.symbol))
    }

    pub fn study(&self) -> Study {
        let mut findings = self.hot_findings(self.code(), |_| true);
        findings.truncate(MOST_FINDINGS);
        let host = short_name(self.focus.symbol);
        let function = match self.focus.chosen.filter(|&chosen| chosen != self.focus.symbol) {
            Some(chosen) => format!("{}, inlined into {host}", short_name(chosen)),
            None => host,
        };
        Study {
            function,
            is_chosen: self.focus.chosen.is_some(),
            findings,
            flows: Vec::new(),
            passes: Vec::new(),
        }
    }

    fn start_of(&self, model: Option<usize>) -> &[Place] {
        model.map_or(&[], |index| &self.ir.loops[index].start)
    }

    /// Whether two loops of the IR come from one statement, inlined through the same calls or not.
    fn are_akin(&self, a: Option<usize>, b: Option<usize>) -> bool {
        let inputs = self.survey.builds.inputs;
        let key = |model| {
            (self.start_of(model).first(), listing::users_place(self.start_of(model), inputs))
        };
        a.is_some() && (a == b || !self.start_of(a).is_empty() && key(a) == key(b))
    }

    fn families(&self) -> Vec<Family<'a>> {
        let mut families = Vec::<Family>::new();
        for &version in &self.focus.versions {
            let model = Fingerprint::of(self.survey.code, version).best_match(&self.fingerprints);
            match families.iter_mut().find(|family| self.are_akin(family.model, model)) {
                Some(family) if self.survey.code.has_run => family.versions.push(version),
                // Without a run, the largest version is the likeliest to matter.
                Some(_) => {}
                None => families.push(Family { versions: vec![version], model }),
            }
        }
        families
    }

    fn is_chosen(&self, family: &Family) -> bool {
        let mut frames = family.versions[0].code.iter().flat_map(|it| self.survey.code.frames(it));
        self.focus.chosen.is_some_and(|chosen| frames.any(|frame| frame.function == chosen))
    }

    /// The chosen loops and the hottest, each with its weight.
    pub fn hot_loops(&self, sources: &mut Sources) -> Vec<(u64, HotLoop)> {
        let weight = |family: &Family| family.versions.iter().map(|it| it.weight).sum::<u64>();
        let mut families = self.families();
        families.sort_by_cached_key(|family| Reverse((self.is_chosen(family), weight(family))));
        let describe = |family| (weight(family), self.hot_loop(family, weight(family), sources));
        families.iter().take(MOST_LOOPS).map(describe).collect()
    }

    fn hot_loop(&self, family: &Family<'a>, weight: u64, sources: &mut Sources) -> HotLoop {
        let (code, inputs) = (self.survey.code, self.survey.builds.inputs);
        let hottest = family.versions[0];
        let instructions: Vec<_> =
            family.versions.iter().flat_map(|it| &it.code).copied().collect();
        let cost: Cost = family.versions.iter().map(|version| version.cost).sum();
        let start = match self.start_of(family.model) {
            [] => hottest.code.iter().rev().map(|it| code.places(it)).find(|it| !it.is_empty()),
            known => Some(known.to_vec()),
        };
        let start = start.unwrap_or_default();
        let place = listing::users_place(&start, inputs);
        let origin = start.first().filter(|&first| Some(first) != place.as_ref()).cloned();
        let end =
            family.model.and_then(|it| self.ir.loops[it].end.first()).filter(|_| origin.is_none());
        let statement = place.as_ref().map(|place| (place, end.map_or(place.line, |it| it.line)));
        let assembly = listing::assembly(code, &instructions, inputs);
        let registers = self.banks(hottest);

        let mut notes = causes::measured(self.survey, self.focus, &instructions, &cost, weight);
        let (mut said, idle) = self.said_of(family);
        causes::name_calls(self.survey, self.focus, &instructions, &mut said);
        let is_mostly_calls = weight - code.weight(&cost) > weight / 2;
        causes::sharpen(&self.ir, &self.findings, &mut said, family.model, is_mostly_calls);
        notes.extend(said);
        notes.extend(idle);
        notes.extend(causes::spill_note(&registers, hottest));
        let blocks = self.ir.blocks.iter().filter(|block| block.within == family.model);
        if family.model.is_some() && blocks.count() > MOST_BLOCKS_TO_RESHAPE {
            notes.retain(|note| note.kind != Mood::Refused || note.is_vectorisation());
            let reshaping = notes.iter_mut().filter(|note| note.kind != Mood::Measured);
            reshaping.for_each(|note| note.advice = None);
        }
        let is_inside = |finding: &Finding| {
            let around = self.ir.blocks[finding.block].within;
            ![Waste::Hoistable, Waste::Recomputed].contains(&finding.waste)
                && self.are_akin(around, family.model)
        };
        let found = self.hot_findings(instructions.iter().copied(), is_inside);
        notes.extend(found.into_iter().take(MOST_FINDINGS_IN_A_LOOP).filter(|_| !is_mostly_calls));
        if place.as_ref().is_some_and(|place| inputs.is_system(&place.file)) {
            // Nobody can follow advice on a system header's code.
            notes.retain(|note| note.kind != Mood::Refused);
            notes.iter_mut().for_each(|note| note.advice = None);
        }
        notes.sort_by_key(|note| note.kind);
        let mut given = HashSet::new();
        for note in &mut notes {
            note.advice = note.advice.filter(|advice| given.insert(*advice));
        }

        let each = hottest.cost.cycles as f64 / hottest.iterations.max(1) as f64;
        let holder = self.holder(family).unwrap_or(self.focus.symbol);
        HotLoop {
            function: short_name(holder),
            inlined_into: (holder != self.focus.symbol).then(|| short_name(self.focus.symbol)),
            also_in: Vec::new(),
            is_chosen: self.is_chosen(family),
            address: hottest.address,
            source: sources.lines(&assembly, statement),
            place,
            origin,
            cost: code.has_run.then_some(cost),
            cycles: code.has_run.then_some(weight),
            turns: code.has_run.then_some((hottest.iterations, each)),
            versions: family.versions.len(),
            notes,
            assembly,
            registers,
        }
    }

    /// The symbol of the source function that a loop is written in.
    fn holder(&self, family: &Family<'a>) -> Option<&'a str> {
        let start = listing::users_place(self.start_of(family.model), self.survey.builds.inputs)?;
        let is_there = |place: &Place| (&place.file, place.line) == (&start.file, start.line);
        let mut frames = family.versions[0].code.iter().flat_map(|it| self.survey.code.frames(it));
        Some(frames.find(|it| it.place.as_ref().is_some_and(is_there))?.function.as_str())
    }

    fn banks(&self, version: &Version) -> Vec<Bank> {
        let Some(liveness) = &self.liveness else { return Vec::new() };
        let function = &liveness.function;
        let fingerprint = |body: &machine::Loop| {
            let code = body.own.iter().flat_map(|&block| &function.blocks[block].code);
            Fingerprint::new(code.map(|instruction| instruction.frames.clone()))
        };
        let candidates: Vec<_> = function.loops.iter().map(fingerprint).collect();
        let found = Fingerprint::of(self.survey.code, version).best_match(&candidates);
        let Some(body) = found.map(|index| &function.loops[index]) else { return Vec::new() };
        let heat = Heat::new(self.survey, self.code());
        let is_warm = |block: &machine::Block| {
            if !self.survey.code.has_run {
                return block.frequency * COLD as f64 >= function.blocks[body.blocks[0]].frequency;
            }
            // A place may have instructions in several blocks, so the majority decides.
            let placed = block.code.iter().filter(|it| !it.frames.is_empty());
            let (warm, cold): (Vec<_>, Vec<_>) =
                placed.partition(|it| heat.at(&it.frames) * COLD >= version.iterations);
            warm.len() >= cold.len()
        };
        liveness.banks(body, is_warm)
    }

    /// The data flow of the source functions that hold the hot loops, and of the optimised one.
    pub fn flows(&self, unoptimised: &Module) -> Result<Vec<Flow>> {
        let code = self.survey.code;
        let most = if self.focus.chosen.is_some() { MOST_BLOCKS_IF_CHOSEN } else { MOST_BLOCKS };
        let mut runs = HashMap::<_, u64>::new();
        for instruction in self.code() {
            for place in code.places(instruction) {
                let most = runs.entry((place.file, place.line)).or_default();
                *most = instruction.cost.instructions.max(*most);
            }
        }
        let flow = |symbol: &str, ir: &ir::Function, is_optimised| {
            let heat = |value: usize| {
                let place = ir.values[value].frames.first();
                place.and_then(|it| runs.get(&(it.file.clone(), it.line))).copied().unwrap_or(0)
            };
            Flow::new(&short_name(symbol), &Program::new(ir, is_optimised), most, heat)
        };
        let holder = |family: &Family<'a>| self.holder(family);
        let mut symbols: Vec<_> = match self.focus.chosen {
            Some(chosen) => vec![chosen],
            None => self.families().iter().filter_map(holder).chain([self.focus.symbol]).collect(),
        };
        let mut seen = HashSet::new();
        symbols.retain(|symbol| seen.insert(*symbol));
        let mut flows = Vec::new();
        for symbol in symbols.into_iter().take(MOST_SOURCE_FUNCTIONS) {
            flows.extend(unoptimised.describe(symbol, false)?.map(|ir| flow(symbol, &ir, false)));
        }
        flows.push(flow(self.focus.symbol, &self.ir, true));
        Ok(flows)
    }
}

/// A loop that a pass made may know only a place near its statement's start. Another version that
/// starts on the same line knows better.
fn restore_statements(loops: &mut [ir::Loop]) {
    let line = |found: &ir::Loop| found.start.first().map(|it| (it.file.clone(), it.line));
    for index in 0..loops.len() {
        let vague = &loops[index];
        let is_twin = |other: &&ir::Loop| {
            !other.is_vague()
                && line(other) == line(vague)
                && other.start.get(1..) == vague.start.get(1..)
        };
        let twins = loops.iter().filter(is_twin).filter(|_| vague.is_vague());
        let before = twins.filter(|twin| twin.start[0] <= vague.start[0]);
        if let Some(twin) = before.max_by_key(|twin| twin.start[0].column) {
            (loops[index].start, loops[index].end) = (twin.start.clone(), twin.end.clone());
        }
    }
}
