//! Versions of a loop that the run did not take, and the tests that kept it from them.

use crate::config::profile::Instruction;
use crate::explain::advice;
use crate::explain::loops::Version;
use crate::explain::notes::{self, CONDITION, FEWEST_TRIPS, Mood, Note};
use crate::explain::obstacles::{Pointed, Scene};
use crate::llvm::remarks::Remark;

const NEEDS: &str = "the vector code needs ";
const MOST_TESTS: usize = 3;
/// LLVM's vector loops take no more iterations at once.
const LONGEST_LLVM_STEP: f64 = 32.0;

/// What the run did in and around a loop.
pub struct Course<'a> {
    pub hottest: &'a Version<'a>,
    /// The instructions that ran and come from the loop, even if they never went round.
    pub ran: Vec<&'a Instruction>,
    /// What ran of its function, from each instruction on its first line, where its tests are.
    pub around_start: Vec<&'a [Instruction]>,
    /// Whether a float guard of its function has undone work.
    pub was_undone: bool,
}

pub fn is_neon(instruction: &Instruction) -> bool {
    let words = ["vld1", "vld2", "vld3", "vld4", "vst1", "vst2", "vst3", "vst4", " q"];
    words.iter().any(|word| instruction.text.contains(word))
}

/// `remarks` are on the loop itself, or else on one around it.
pub fn idle_vectors(
    course: &Course,
    remarks: &[&Remark],
    is_own: bool,
    scene: &Scene,
) -> Option<Note> {
    let was_vectorised = remarks.iter().any(|it| notes::has_vectorised(it));
    if !was_vectorised || course.hottest.code.iter().any(|it| is_neon(it)) {
        return None;
    }
    let has_run = course.ran.iter().any(|it| is_neon(it));
    let is_guarded = remarks.iter().any(|it| it.is_applied && it.message.contains("denormals"));
    let has_floats = course.hottest.code.iter().any(|it| it.text.contains(".f32"));
    let is_redone = has_run && is_guarded && has_floats && course.was_undone;
    // Conditional stores leave their buffer by a scalar loop, which belongs to the vector version.
    if has_run && !is_redone && remarks.iter().any(|it| it.name == "Buffered") {
        return None;
    }
    let whose = if is_own { "its vector version" } else { "the vector version of its nest" };
    let fact = match has_run {
        true => format!("{whose} leaves most of the time to the scalar one"),
        false => format!("{whose} never ran"),
    };
    let note = |cause: &str, advice| {
        Note::new(Mood::Measured, "profile", format!("{fact}{cause}"), advice)
    };
    if is_redone {
        return Some(note(": its float guard fails, as it does on denormals", None));
    }
    let named = |name: &'static str| remarks.iter().filter(move |it| it.name == name);
    let count = |it: &&Remark| it.message.strip_prefix(NEEDS)?.split(' ').next()?.parse().ok();
    let fewest: Option<u32> = named(FEWEST_TRIPS).filter_map(count).min();
    let mean = course.hottest.iterations as f64 / course.hottest.entries.max(1) as f64;
    if is_own && mean < fewest.map_or(LONGEST_LLVM_STEP, f64::from) {
        let needed = fewest.map(|it| format!(", and vectors need {it}")).unwrap_or_default();
        let cause = format!(": a scalar run averages {mean:.1} iterations{needed}");
        return Some(note(&cause, Some(advice::LONGER_RUNS)));
    }

    let mut tests = Vec::new();
    for pointed in named(CONDITION).map(|it| Pointed::new(it)) {
        let (culprits, places) = pointed.culprits(Some(scene));
        let culprits = culprits.get(2..).map(|it| format!(" ({it})")).unwrap_or_default();
        let test = (format!("{}{culprits}", pointed.words.trim_start_matches(NEEDS)), places);
        tests.extend((!tests.contains(&test)).then_some(test));
    }
    // A guess is tested first, and fails most often.
    tests.sort_by_key(|(test, _)| !test.starts_with("a step of"));
    tests.extend(fewest.filter(|_| !is_own).map(|it| (format!("{it} outer iterations"), vec![])));
    let mut listed: Vec<_> = tests.iter().take(MOST_TESTS).map(|it| it.0.clone()).collect();
    listed.extend((tests.len() > MOST_TESTS).then(|| format!("{} more", tests.len() - MOST_TESTS)));
    let cause = match &listed[..] {
        _ if fewest.is_none() => ": LLVM's tests of overlap and steps come before it".to_owned(),
        [] => String::new(),
        [only] => format!(": the test for {only} failed"),
        several => format!(": one of these tests failed: for {}", several.join("; for ")),
    };
    let advice = cause.contains("overlap").then_some(advice::KEEP_APART);
    let places = tests.into_iter().next().map(|it| it.1).unwrap_or_default();
    Some(note(&cause, advice).blaming(places))
}

/// For a loop whose general version is vector code too.
pub fn idle_steps(course: &Course, remarks: &[&Remark]) -> Option<Note> {
    let steps = notes::guessed_steps(remarks);
    let has_failed = |step: &&str| {
        let tests = course.around_start.iter().filter_map(|code| was_equal(code, step));
        tests.reduce(|a, b| a || b) == Some(false)
    };
    let text = format!(
        "its versions for steps of {} never ran: the test of the step failed",
        steps.join(" and ")
    );
    (!steps.is_empty() && steps.iter().all(has_failed))
        .then(|| Note::new(Mood::Measured, "profile", text, Some(advice::CONSTANT_STEP)))
}

/// If `code` starts by comparing with `number` and branches on equality: whether that ever held.
fn was_equal(code: &[Instruction], number: &str) -> Option<bool> {
    const LONGEST_INSTRUCTION: u32 = 4;
    let compare = &code.first()?.text;
    (compare.starts_with("cmp") && compare.ends_with(&format!(" #{number}"))).then_some(())?;
    let at = 1 + code[1..].iter().position(|it| it.text.starts_with(['b', 'c']))?;
    let (branch, next) = (&code[at], code.get(at + 1));
    let next = next.filter(|it| it.address <= branch.address + LONGEST_INSTRUCTION);
    let went_on = next.map_or(0, |it| it.cost.instructions);
    match branch.text.get(..3)? {
        "bne" => Some(went_on > 0),
        "beq" => Some(went_on != branch.cost.instructions),
        _ => None,
    }
}

pub fn idle_hints(course: &Course, remarks: &[&Remark]) -> Option<Note> {
    let has_copy = remarks.iter().any(|it| it.pass == "cortune-align" && it.name == "Tested");
    let is_vector = course.hottest.code.iter().any(|it| is_neon(it));
    let has_hints = course.ran.iter().any(|it| is_neon(it) && it.text.contains(':'));
    let text = "its version with alignment hints never ran: the test for aligned arrays failed";
    (has_copy && is_vector && !has_hints)
        .then(|| Note::new(Mood::Measured, "profile", text.to_owned(), Some(advice::ALIGN)))
}
