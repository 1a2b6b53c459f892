//! What is said of a loop or a function: the passes' remarks, sifted, and the analyses' findings.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::advice::{self, COMMON_REASONS, Verdict};
use super::dataflow::findings::{Finding, Waste};
use super::inputs::Inputs;
use super::obstacles::{Pointed, Scene};
use crate::llvm::ir::{ASSEMBLY, BARRIER, Function, Kind, Place, Value};
use crate::llvm::remarks::Remark;
use crate::llvm::symbols::abridged;

const OUR_VECTORISERS: [&str; 2] = ["cortune-vectorize", "cortune-interleave"];
const LLVM_VECTORISER: &str = "loop-vectorize";
/// Their remarks say nothing of how a loop runs.
const BOOKKEEPERS: [&str; 5] = [
    "cortune-long-runs",
    "cortune-unfuse",
    "cortune-exact-alignment",
    "cortune-rank-loops",
    "cortune-short-loops",
];
/// The names of the remarks that tell what vector code tests.
pub const FEWEST_TRIPS: &str = "FewestTrips";
pub const CONDITION: &str = "Condition";
const FOR_A_STEP: &str = "; this version is for a step of ";
const MOST_SUBJECTS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mood {
    /// A cost that the run showed.
    Measured,
    /// A pass declined.
    Refused,
    /// Work that an analysis found left in.
    Found,
    /// A pass acted.
    Applied,
}

/// One statement. Code stands between backticks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    pub kind: Mood,
    /// The pass or the analysis.
    pub by: String,
    /// A refusal's reason code, or LLVM's name for a remark of its own.
    pub reason: Option<String>,
    pub text: String,
    pub advice: Option<&'static str>,
    pub place: Option<Place>,
    /// The access or call that stands in the way.
    pub blocker: Option<Place>,
    /// The access that it may overlap.
    pub overlapped: Option<Place>,
}

impl Note {
    pub fn new(kind: Mood, by: &str, text: String, advice: Option<&'static str>) -> Self {
        let (by, place, blocker, overlapped) = (by.to_owned(), None, None, None);
        Self { kind, by, reason: None, text, advice, place, blocker, overlapped }
    }

    pub fn blaming(self, places: Vec<Place>) -> Self {
        let mut places = places.into_iter();
        Self { blocker: places.next(), overlapped: places.next(), ..self }
    }

    pub fn is_vectorisation(&self) -> bool {
        is_vectoriser(&self.by)
    }
}

pub fn is_vectoriser(pass: &str) -> bool {
    pass == LLVM_VECTORISER || OUR_VECTORISERS.contains(&pass)
}

/// Whether vector code was made. The vectorisers also tell of reshaping, which may lead to none.
pub fn has_vectorised(remark: &Remark) -> bool {
    remark.is_applied
        && is_vectoriser(&remark.pass)
        && ["Vectorized", "Buffered"].contains(&remark.name.as_str())
}

/// The steps that have vector versions of their own.
pub fn guessed_steps<'a>(remarks: &[&'a Remark]) -> Vec<&'a str> {
    let steps =
        remarks.iter().filter_map(|it| it.message.split_once(FOR_A_STEP)?.1.split(';').next());
    Vec::from_iter(BTreeSet::from_iter(steps))
}

/// The remarks on all versions of one loop. A pass speaks for each, and is heard once.
pub fn from_remarks(remarks: &[&Remark], scene: Option<&Scene>) -> Vec<Note> {
    let family = |pass: &str| {
        if OUR_VECTORISERS.contains(&pass) { OUR_VECTORISERS[0] } else { pass }.to_owned()
    };
    let has_acted = |it: &Remark| has_vectorised(it) || it.is_applied && !is_vectoriser(&it.pass);
    let acted: HashSet<_> =
        remarks.iter().filter(|it| has_acted(it)).map(|it| family(&it.pass)).collect();
    let ours_spoke = remarks.iter().any(|it| OUR_VECTORISERS.contains(&it.pass.as_str()));
    let is_vector = acted.iter().any(|pass| is_vectoriser(pass));
    let is_aligned = acted.contains("cortune-align");

    // The general vectoriser has the last word, unless it leaves the loop to the other.
    let has_verdict = remarks
        .iter()
        .any(|it| it.pass == OUR_VECTORISERS[0] && !it.is_applied && it.name != "OtherPass");

    let (mut notes, mut said, mut heard) = (Vec::<Note>::new(), HashSet::new(), HashSet::new());
    for remark in remarks {
        let pass = remark.pass.as_str();
        let advice = match advice::for_refusal(remark) {
            _ if BOOKKEEPERS.contains(&pass) => continue,
            _ if [FEWEST_TRIPS, CONDITION].contains(&remark.name.as_str()) => continue,
            _ if remark.is_applied => advice::for_applied(remark),
            // What a pass says of a loop's slow fallback is no news if it served the main version.
            _ if acted.contains(&family(pass)) => continue,
            _ if pass == OUR_VECTORISERS[1] && has_verdict => continue,
            _ if pass == LLVM_VECTORISER && (ours_spoke || is_bare_refusal(remark)) => continue,
            // Data flow tells the same as these, and names the cause.
            _ if ["licm", "slp-vectorizer", "loop-unroll"].contains(&pass) => continue,
            _ if ["cortune-unroll", "cortune-promote"].contains(&pass) && is_vector => continue,
            _ if pass == "cortune-hints" && (is_aligned || !is_vector) => continue,
            Verdict::Noise => continue,
            Verdict::Explains => None,
            // Vectors would gain far more than these, and would change what they see.
            Verdict::Try(_) if is_minor(pass) && notes.iter().any(has_weighty_advice) => None,
            Verdict::Try(advice) => Some(advice),
        };
        let pointed = Pointed::new(remark);
        let (culprits, places) = pointed.culprits(scene);
        let mut text = text_of(remark, pointed.words) + &culprits;
        if let Some((start, _)) = text.split_once(FOR_A_STEP) {
            text = format!(
                "{start}; it has versions for these steps: {}",
                guessed_steps(remarks).join(", ")
            );
        }
        if is_vector && !remark.is_applied {
            text = text.replace("not vectorised", "left to LLVM's vectoriser");
        }

        let reason = (!remark.is_applied).then(|| remark.name.clone());
        let common = reason.as_deref().filter(|it| COMMON_REASONS.contains(it));
        let gist = common.unwrap_or(&text).replace(|c: char| c.is_ascii_digit(), "");
        let is_repeated = advice.is_some() && notes.iter().any(|note| note.advice == advice);
        let topic = (family(pass), remark.is_applied.then_some(has_acted(remark)));
        if !is_repeated && !heard.contains(&topic) && said.insert(gist) {
            heard.insert(topic);
            let kind = if remark.is_applied { Mood::Applied } else { Mood::Refused };
            notes.push(Note { reason, ..Note::new(kind, pass, text, advice).blaming(places) });
        }
    }
    notes.sort_by_key(|note| {
        (note.kind, !note.is_vectorisation(), !note.text.starts_with("vectori"))
    });
    notes
}

fn is_minor(pass: &str) -> bool {
    ["cortune-modulo", "cortune-unroll", "cortune-prefetch"].contains(&pass)
}

/// Alignment hints gain so little that advice on them displaces no other.
fn has_weighty_advice(note: &Note) -> bool {
    note.advice.is_some() && note.by != "cortune-align"
}

fn is_bare_refusal(remark: &Remark) -> bool {
    ["MissedDetails", "AllDisabled"].contains(&remark.name.as_str())
}

/// A remark's words, fit to be read apart from its pass's name, and without its own advice.
fn text_of(remark: &Remark, message: &str) -> String {
    if remark.is_applied {
        return match remark.pass.as_str() {
            "licm" => "moved work that does not change out of the loop".to_owned(),
            "slp-vectorizer" => "packed neighbouring operations into vectors".to_owned(),
            _ => message.to_owned(),
        };
    }
    let reason = message.split("; ").next().unwrap_or_default();
    let verdict = match remark.pass.as_str() {
        "cortune-unroll" => "not unrolled: ",
        "cortune-prefetch" => "no prefetching: ",
        "cortune-promote" => "its state stays in memory: ",
        "cortune-postinc" => "no write-back: ",
        "cortune-align" => "no alignment hints: ",
        "cortune-neon-float" => "floats stay on the VFP: ",
        "cortune-bit-compares" => "floats are compared on the VFP: ",
        "cortune-reciprocal" => "division stays a call: ",
        "cortune-states" | "cortune-dispatch" => "the switch stays: ",
        _ => "",
    };
    format!("{verdict}{}", abridged(reason))
}

/// Findings of one kind that have one cause become one note, in the order of the first.
pub fn from_findings(ir: &Function, findings: &[Finding], inputs: &Inputs) -> Vec<Note> {
    let place_of = |value: usize| {
        let frames = &ir.values[value].frames;
        frames.iter().find(|place| !inputs.is_system(&place.file)).cloned()
    };
    let mut groups = BTreeMap::<_, (usize, Vec<&Finding>)>::new();
    for (rank, finding) in findings.iter().enumerate() {
        let cause = place_of(finding.blocker.unwrap_or(finding.value));
        let value = &ir.values[finding.value];
        let is_nameless = subject_of(ir, value).trim_start_matches(['*', '(']).starts_with('.');
        if !is_nameless && (place_of(finding.value).is_some() || value.frames.is_empty()) {
            groups.entry((finding.waste, cause)).or_insert((rank, Vec::new())).1.push(finding);
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(rank, _)| *rank);

    let describe = |(_, group): (usize, Vec<&Finding>)| {
        let first = group[0];
        let mut subjects = Vec::new();
        for value in group.iter().map(|finding| &ir.values[finding.value]) {
            let quoted = format!("`{}`", subject_of(ir, value));
            if !subjects.contains(&quoted) && subjects.len() < MOST_SUBJECTS {
                subjects.push(quoted);
            }
        }
        let blocker = first.blocker.and_then(place_of);
        let culprit = first.blocker.map(|it| name_culprit(ir, it, blocker.as_ref()));
        let (text, advice) = word(first.waste, &subjects, culprit);
        let note = Note::new(Mood::Found, "data flow", text, advice);
        Note { place: place_of(first.value), blocker, ..note }
    };
    groups.into_iter().map(describe).collect()
}

fn subject_of<'a>(ir: &'a Function, value: &'a Value) -> &'a str {
    value.location.map_or(&value.phrase, |location| &ir.locations[location].phrase)
}

fn name_culprit(ir: &Function, blocker: usize, place: Option<&Place>) -> String {
    let value = &ir.values[blocker];
    let what = match (value.kind, value.location) {
        (Kind::Store, Some(it)) => format!("the store to `{}`", ir.locations[it].phrase),
        (_, Some(it)) => format!("the load of `{}`", ir.locations[it].phrase),
        (Kind::Call, _) if value.symbol == ASSEMBLY => "the inline assembly".to_owned(),
        (Kind::Call, _) if value.symbol == BARRIER => "a barrier of the vector code".to_owned(),
        (Kind::Call, _) if value.symbol == "call" => "the call through a pointer".to_owned(),
        (Kind::Call, _) => format!("the call of `{}`", abridged(&value.symbol)),
        _ => "a volatile or atomic access".to_owned(),
    };
    place.map_or(what.clone(), |place| format!("{what} at {place}"))
}

fn word(
    waste: Waste,
    subjects: &[String],
    culprit: Option<String>,
) -> (String, Option<&'static str>) {
    let (is, it) = if subjects.len() == 1 { ("is", "it") } else { ("are", "them") };
    let (what, danger, advice) = match waste {
        Waste::ReloadedInLoop => ("loaded in every iteration", "change", advice::COPY_TO_LOCAL),
        Waste::KeptInMemory => {
            ("kept in memory throughout the loop", "touch", advice::WORK_ON_LOCAL)
        }
        Waste::Reloaded => ("loaded again", "change", advice::KEEP_IN_LOCAL),
        Waste::DeadStore if culprit.is_none() => ("stored, but never read", "", ""),
        Waste::DeadStore => ("stored more than once", "read", advice::STORE_ONCE),
        Waste::Invariant => ("the same in every iteration", "", advice::COMPUTE_BEFORE),
        Waste::Hoistable => ("computed on every path from a branch", "", advice::COMPUTE_ABOVE),
        Waste::Recomputed => ("computed again, though still known", "", ""),
    };
    let claim = format!("{} {is} {what}", subjects.join(", "));
    match culprit {
        Some(culprit) => (format!("{claim}, as {culprit} may {danger} {it}"), Some(advice)),
        None => (claim, Some(advice).filter(|it| danger.is_empty() && !it.is_empty())),
    }
}
