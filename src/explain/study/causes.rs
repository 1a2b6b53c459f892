//! Why a loop is slow, as far as its run, its registers and its shape tell.

use std::collections::{BTreeMap, HashSet};

use crate::config::profile::{Cost, Instruction, Stall};
use crate::explain::advice;
use crate::explain::dataflow::findings::{Finding, Waste};
use crate::explain::listing;
use crate::explain::loops::Version;
use crate::explain::notes::{Mood, Note};
use crate::explain::pressure::Bank;
use crate::explain::survey::{Focus, Survey};
use crate::llvm::ir::{self, Kind};
use crate::llvm::symbols::{abridged, short_name};

/// A cause is named if it takes this share of a loop's cycles.
const NOTABLE: f64 = 0.2;
/// Spills are named if they are this share of a loop's instructions.
const NOTABLE_SPILLS: f64 = 0.1;

/// Corrects the advice on refusals by what else is known of the loop.
pub fn sharpen(
    ir: &ir::Function,
    findings: &[Finding],
    notes: &mut [Note],
    model: Option<usize>,
    is_mostly_calls: bool,
) {
    for note in notes.iter_mut().filter(|note| note.kind == Mood::Refused) {
        if is_mostly_calls {
            note.advice = None;
        } else if note.advice == Some(advice::COPY_THE_BOUND)
            && !may_reload_bound(ir, findings, model)
        {
            note.advice = Some(advice::FOR_SEARCH);
        }
    }
}

/// Whether a loop's way out depends on a call, or on a load that data flow found to be repeated.
fn may_reload_bound(ir: &ir::Function, findings: &[Finding], model: Option<usize>) -> bool {
    let (blocks, values) = (&ir.blocks, &ir.values);
    let members = || blocks.iter().filter(|block| block.within == model);
    let inside: HashSet<_> = members().flat_map(|block| &block.code).collect();
    let leaves = |block: &&ir::Block| block.successors.iter().any(|&it| blocks[it].within != model);
    let mut pending: Vec<_> = members().filter(leaves).filter_map(|it| it.code.last()).collect();
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        let is_reloaded = |it: &Finding| it.value == *value && it.waste == Waste::ReloadedInLoop;
        if values[*value].kind == Kind::Call || findings.iter().any(is_reloaded) {
            return true;
        }
        if values[*value].kind != Kind::Load {
            pending.extend(
                values[*value].operands.iter().filter(|it| inside.contains(it) && seen.insert(*it)),
            );
        }
    }
    false
}

/// What the run shows: the calls and the stalls that take much of a loop's time.
pub fn measured(
    survey: &Survey,
    focus: &Focus,
    instructions: &[&Instruction],
    cost: &Cost,
    weight: u64,
) -> Vec<Note> {
    let code = survey.code;
    let share = |cycles: u64| cycles as f64 / weight.max(1) as f64;
    let measured = |text, advice| Note::new(Mood::Measured, "profile", text, advice);
    let inside: HashSet<_> = instructions.iter().map(|it| it.address).collect();
    let mut callees = BTreeMap::<_, (u64, u64)>::new();
    let calls = focus.function.iter().flat_map(|function| &function.calls);
    for call in calls.filter(|call| inside.contains(&call.address)) {
        let (count, cycles) = callees.entry(call.callee).or_default();
        (*count, *cycles) = (*count + call.count, *cycles + call.cycles);
    }
    let mut notes = Vec::new();
    for (callee, (count, cycles)) in callees {
        let callee = &code.profile.functions[callee];
        if !survey.is_users(callee) && share(cycles) >= NOTABLE {
            let symbol = code.symbol(callee);
            let (name, percent, each) =
                (abridged(&short_name(symbol)), 100.0 * share(cycles), cycles / count.max(1));
            let text = format!("{percent:.0}% of its cycles go to `{name}`, {each} for each call");
            notes.push(measured(text, advice::for_library_call(symbol)));
        }
    }
    let waiting = share(cost.stalls[Stall::Dram] + cost.stalls[Stall::L2]);
    let wrong = share(cost.stalls[Stall::Mispredict]);
    for (part, what, advice) in [
        (waiting, "wait for data that is not in L1", advice::FOR_MEMORY),
        (wrong, "are lost to mispredicted branches", advice::FOR_MISPREDICTS),
    ] {
        if part >= NOTABLE {
            notes
                .push(measured(format!("{:.0}% of its cycles {what}", 100.0 * part), Some(advice)));
        }
    }
    notes
}

/// Has each refusal for a call name one, and gives the advice that fits it.
pub fn name_calls(
    survey: &Survey,
    focus: &Focus,
    instructions: &[&Instruction],
    notes: &mut Vec<Note>,
) {
    /// The second takes a call's result apart.
    const NAMELESS: [&str; 2] = ["it calls a function", "NEON has no extractvalue"];
    let code = survey.code;
    let calls = focus.function.iter().flat_map(|function| &function.calls);
    let made = calls.filter_map(|call| {
        Some((call, instructions.iter().find(|it| it.address == call.address)?))
    });
    let hottest = made.max_by_key(|(call, _)| call.count);
    let is_for_call = |note: &Note| note.reason.as_deref() == Some("Call");
    // Later passes take the vectoriser's own barriers for calls.
    notes.retain(|note| !is_for_call(note) || note.is_vectorisation() || hottest.is_some());
    for note in notes {
        let start = NAMELESS.iter().find_map(|it| note.text.find(it));
        let start = start.filter(|_| !note.text.contains("through a pointer"));
        if let Some((start, (call, instruction))) = start.zip(hottest) {
            let name = abridged(&short_name(code.symbol(&code.profile.functions[call.callee])));
            note.blocker = listing::users_place(&code.places(instruction), survey.builds.inputs);
            note.text.replace_range(start.., &format!("it calls `{name}`"));
            note.text.extend(note.blocker.iter().map(|place| format!(", at {place}")));
        }
        if is_for_call(note) {
            note.advice =
                note.advice.and(advice::for_call(&note.text, |it| survey.owners.defines(it)));
        }
    }
}

/// Counts the stack accesses that are in the code itself, as later passes remove some spills.
pub fn spill_note(banks: &[Bank], hottest: &Version) -> Option<Note> {
    let bank = banks
        .iter()
        .filter(|bank| bank.needed > bank.available)
        .max_by_key(|it| it.spilled.len())?;
    let on_stack = hottest.code.iter().filter(|instruction| instruction.text.contains("[sp"));
    let runs: u64 = on_stack.map(|instruction| instruction.cost.instructions).sum();
    let share = runs as f64 / hottest.cost.instructions.max(1) as f64;
    let Bank { kind, needed, available, .. } = bank;
    let kind = if *kind == "neon" { "NEON" } else { kind };
    let text = format!(
        "it needs {needed} {kind} registers and has {available}; {:.0}% of its instructions use the stack",
        100.0 * share
    );
    (share >= NOTABLE_SPILLS)
        .then(|| Note::new(Mood::Found, "registers", text, Some(advice::FOR_SPILLS)))
}
