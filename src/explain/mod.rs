//! Finds out why code is slow: what is hot, what the passes did and refused, and what is left.

mod advice;
mod build;
mod code;
pub mod dataflow;
mod explanation;
pub mod exports;
mod gather;
mod inputs;
mod listing;
mod loops;
mod notes;
mod obstacles;
mod parallel;
mod passes;
pub mod pressure;
mod remedies;
mod request;
mod rivals;
mod runs;
mod study;
mod survey;

use anyhow::Result;
use indicatif::ProgressBar;

use self::build::Builds;
pub use self::build::Compiler;
pub use self::explanation::{Explanation, FunctionCost, HotLoop, Rival};
pub use self::inputs::{Inputs, Project, Unit};
pub use self::listing::{Row, SourceLine};
pub use self::notes::{Mood, Note};
pub use self::remedies::{Denormals, Exposure, Remedy, Sameness};
pub use self::request::{Request, Workload};
pub use self::rivals::Comparison;
use self::survey::{Owners, Survey};

/// Builds, runs and analyses. LLVM's options belong to the process, so this can be called once.
pub fn explain(request: &Request, progress: &ProgressBar) -> Result<Explanation> {
    let inputs = &request.inputs;
    let builds = Builds::new(inputs, &request.board.core.name, request.pipeline.as_deref())?;
    let compilers = [&[Compiler::Cortune], &request.rivals[..]].concat();
    let mut compiled = builds.compile(&compilers, progress);
    compiled.remove(0)?;
    let owners = Owners::read(&builds)?;

    let mut runs = runs::Runs::new(request, &builds, progress);
    if inputs.value_of("-O").is_some_and(|level| !["2", "3", "fast"].contains(&level)) {
        runs.warn("the flags ask for less than -O2, which leaves most passes out");
    }
    if let Some(unit) = inputs.without_level() {
        runs.warn(&format!(
            "the project gives {} no -O flag; such files are explained at -O3, which its own build does not use",
            unit.file.file_name().unwrap_or_default().display()
        ));
    }
    let (code, total) = runs.ours(&owners)?;
    let mut others = Vec::new();
    for (&compiler, built) in request.rivals.iter().zip(compiled) {
        match built.and_then(|()| runs.rival(compiler, &code)) {
            Ok(rival) => others.push((compiler, rival)),
            Err(error) => runs.warn_of(&format!("{} is left out", compiler.name()), &error),
        }
    }
    let mut sides = vec![(Compiler::Cortune, &code)];
    sides.extend(others.iter().map(|(compiler, code)| (*compiler, code)));
    let cycles_of = |code: &code::Code| {
        code.has_run.then(|| code.profile.functions.iter().map(|it| it.cost.cycles).sum())
    };

    progress.set_message("analysing");
    let survey = Survey { request, builds: &builds, owners: &owners, code: &code };
    let (mut loops, studies, other_loops) = survey.run()?;
    let clang = others.iter().find(|(compiler, _)| *compiler == Compiler::Clang);
    let clang_cycles = clang.and_then(|(_, code)| cycles_of(code));
    let tried = remedies::find(&survey, &runs, &mut loops, clang_cycles, progress)?;
    let first = inputs.units[0].file.file_name().unwrap_or_default().display();
    Ok(Explanation {
        name: match inputs.units.len() {
            1 => first.to_string(),
            count => format!("{first} and {} more", count - 1),
        },
        board: request.board.name.clone(),
        core: request.board.core.name.clone(),
        total,
        warnings: runs.warnings,
        tried,
        loops,
        functions: survey.function_costs(),
        studies,
        rivals: (others.iter())
            .map(|(compiler, code)| Rival { compiler: *compiler, cycles: cycles_of(code) })
            .collect(),
        comparisons: rivals::compare(&sides, inputs),
        other_loops,
    })
}
