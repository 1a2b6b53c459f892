//! What runs of the baseline teach later builds: a sample profile, and what drafts can leave out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::Result;

use super::build::Builder;
use super::image::{Image, base_name};
use super::protocol::Candidate;
use super::run::{Known, Runner};
use super::{Draft, FunctionCost, Method, Outcome};
use crate::compile::toolchain::llvm_tool;
use crate::config::experiment::Workload;
use crate::target::{debian, sample_profile};

const PROFILING_FLAGS: [&str; 2] = ["-gline-tables-only", "-fdebug-info-for-profiling"];
/// Profiles are merged with whole weights, of which this is the largest.
const HEAVIEST_WEIGHT: f64 = 100.0;
/// A program with fewer functions builds quickly enough as it is.
const LEAST_FUNCTIONS_FOR_DRAFTS: usize = 250;
/// The share of the baseline's cycles that a draft may spend in code without optimisation.
const UNOPTIMISED_SHARE: f64 = 0.04;
/// About how many times slower that code is.
const UNOPTIMISED_SLOWDOWN: f64 = 4.0;

/// An executable with line tables, its outcome, and a sample profile in LLVM's text format.
pub fn profile(
    builder: &mut Builder,
    runner: &mut Runner,
    mut candidate: Candidate,
    workloads: &[Workload],
) -> Result<(Vec<u8>, Outcome, String)> {
    candidate.pipeline.profile = None;
    let executable = builder.build_with_flags(candidate, &PROFILING_FLAGS.map(String::from))?;
    let (outcome, profiles) = runner.run_profiled(&executable, workloads)?;

    let folder = tempfile::tempdir()?;
    let mut merge = Command::new(llvm_tool("llvm-profdata")?);
    merge.args(["merge", "--sample", "--text", "--output=merged"]).current_dir(&folder);
    let heaviest = workloads.iter().map(|workload| workload.weight).fold(0.0, f64::max);
    let are_equal = workloads.iter().all(|workload| workload.weight == heaviest);
    let scale = if are_equal { 1.0 } else { HEAVIEST_WEIGHT } / heaviest;
    for (index, (workload, profile)) in workloads.iter().zip(&profiles).enumerate() {
        fs::write(folder.path().join(index.to_string()), sample_profile(profile)?)?;
        let weight = (workload.weight * scale).round().max(1.0);
        merge.arg(format!("--weighted-input={weight},{index}"));
    }
    debian::run(&mut merge)?;
    Ok((executable, outcome, fs::read_to_string(folder.path().join("merged"))?))
}

/// Finds the functions that drafts must optimise, and those that need no code.
///
/// The baseline's costs do not show functions that were inlined. So a first draft keeps every
/// other function apart and unoptimised, and its run shows exactly what each of them does.
pub fn draft(
    builder: &mut Builder,
    runner: &mut Runner,
    candidate: &Candidate,
    workloads: &[Workload],
    mut baseline: Outcome,
) -> Result<Option<Draft>> {
    let modules = builder.modules(candidate)?;
    let own: BTreeSet<_> = modules.keys().map(|name| base_name(name)).collect();
    if own.len() < LEAST_FUNCTIONS_FOR_DRAFTS {
        return Ok(None);
    }
    if baseline.functions.is_empty() {
        baseline =
            runner.run(&builder.build(candidate, &Method::Fast)?, workloads, Known::default())?;
    }
    let allowance = baseline.measures.cycles.unwrap_or_default() * UNOPTIMISED_SHARE;
    let is_own = |function: &&FunctionCost| own.contains(function.name.as_str());
    let costs = baseline.functions.iter().filter(is_own);
    let mut draft = Draft::default();
    draft.hot.extend(all_but_coldest(costs, allowance / UNOPTIMISED_SLOWDOWN));

    let executable = builder.build(candidate, &Method::Draft(draft.clone()))?;
    let known = Known { baseline: Some(&baseline.runs), ..Known::default() };
    let trial = runner.run(&executable, workloads, known)?;
    let others = trial.functions.iter().filter(is_own).filter(|it| !draft.hot.contains(&it.name));
    let were_inlined = all_but_coldest(others, allowance);
    draft.hot.extend(were_inlined);
    draft.unused = unused(&Image::parse(&executable)?, &trial);
    draft.unused.retain(|name| own.contains(name.as_str()) && !draft.hot.contains(name));
    Ok((!draft.unused.is_empty() && draft.hot.len() < own.len() / 2).then_some(draft))
}

/// Leaves out the coldest functions, as far as they take no more than `allowance` cycles together.
fn all_but_coldest<'a>(
    hottest_first: impl DoubleEndedIterator<Item = &'a FunctionCost>,
    mut allowance: f64,
) -> Vec<String> {
    let rest = hottest_first.rev().skip_while(|function| {
        allowance -= function.cycles;
        allowance >= 0.0
    });
    rest.map(|function| function.name.clone()).collect()
}

/// The functions that ran under none of their names.
fn unused(image: &Image, outcome: &Outcome) -> BTreeSet<String> {
    let ran: BTreeSet<_> = outcome.functions.iter().map(|it| it.name.as_str()).collect();
    let mut is_used = BTreeMap::<&str, bool>::new();
    for aliases in image.functions().chunk_by(|one, other| one.place.start == other.place.start) {
        let has_run = aliases.iter().any(|alias| ran.contains(alias.name));
        for alias in aliases {
            *is_used.entry(alias.name).or_default() |= has_run;
        }
    }
    is_used.into_iter().filter(|(_, is_used)| !is_used).map(|(name, _)| name.to_owned()).collect()
}
