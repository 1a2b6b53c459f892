//! Runs each build, or reads it if it cannot run.

use std::collections::HashSet;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use indicatif::ProgressBar;

use super::build::{Builds, Compiler};
use super::code::Code;
use super::explanation::Total;
use super::request::Request;
use super::rivals;
use super::survey::{Owners, is_called};
use crate::config::board::Board;
use crate::llvm::symbols::short_name;
use crate::target::{Ending, Measurement, NEGLIGIBLE_NOISE, Output, Run, Target};
use crate::timing::energy::Energy;

/// Without a run, so many functions are read.
const FUNCTIONS_READ: usize = 24;
/// A run that fails in fewer instructions has only complained of its arguments.
const SHORTEST_FAILING_RUN: u64 = 100_000;

/// What Cortune's build did.
#[derive(Clone)]
pub struct Baseline {
    pub program: PathBuf,
    pub output: Output,
    pub measurement: Measurement,
}

pub struct Runs<'a> {
    request: &'a Request,
    builds: &'a Builds<'a>,
    progress: &'a ProgressBar,
    stdin: Option<Vec<u8>>,
    baseline: Option<Baseline>,
    pub warnings: Vec<String>,
}

impl<'a> Runs<'a> {
    pub fn new(request: &'a Request, builds: &'a Builds, progress: &'a ProgressBar) -> Self {
        let stdin = request.workload.as_ref().and_then(|workload| workload.stdin.clone());
        Self { request, builds, progress, stdin, baseline: None, warnings: Vec::new() }
    }

    pub fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.to_owned());
    }

    pub fn warn_of(&mut self, effect: &str, cause: &Error) {
        self.warn(&format!("{effect}: {}", gist_of(cause)));
    }

    /// The code of Cortune's build, and the cost of its run.
    pub fn ours(&mut self, owners: &Owners) -> Result<(Code, Option<Total>)> {
        if self.request.workload.is_some() {
            match self.run_ours(owners) {
                Ok((code, total)) => return Ok((code, Some(total))),
                Err(error) => self.warn_of("no run, so loops are ranked by depth and size", &error),
            }
        }
        let image = self.builds.link_for_reading(Compiler::Cortune)?;
        let is_chosen =
            |symbol: &str| self.request.functions.iter().any(|it| is_called(symbol, it));
        Ok((Code::from_image(&image, FUNCTIONS_READ, is_chosen)?, None))
    }

    fn run_ours(&mut self, owners: &Owners) -> Result<(Code, Total)> {
        match owners.units("main").len() {
            0 if self.request.inputs.link.is_empty() => bail!("there is no main"),
            0 | 1 => {}
            _ => bail!("several files have a main; name the sources of one program too"),
        }
        let program = self.builds.link(Compiler::Cortune)?;
        let (code, output, measurement) = self.run(Compiler::Cortune, &program)?;
        let energy = Energy::estimate(&measurement.cost, &self.request.board).nominal.energy;
        let total = Total { cost: measurement.cost, seconds: measurement.seconds, energy };
        if !output.ending.is_success() {
            let ending = output.account();
            ensure!(total.cost.instructions >= SHORTEST_FAILING_RUN, ending);
            self.warn(&format!("{ending}; the figures are those up to then"));
        }
        self.warnings.extend(measurement.all_warnings(&self.request.board.core.name));
        self.baseline = Some(Baseline { program, output, measurement });
        Ok((code, total))
    }

    /// Cortune's run, if it came to its end.
    pub fn finished(&self) -> Option<&Baseline> {
        self.baseline.as_ref().filter(|it| matches!(it.output.ending, Ending::Exit(_)))
    }

    fn run(&mut self, compiler: Compiler, program: &Path) -> Result<(Code, Output, Measurement)> {
        self.progress.set_message(format!("running {}'s build", compiler.name()));
        let (mut output, mut measurement) = self.measure(program, None)?;
        if self.stdin.is_none() && measurement.reads_input && self.take_our_input()? {
            (output, measurement) = self.measure(program, None)?;
        }
        if let Some(denial) = output.denial() {
            bail!(denial);
        }
        let code = Code::from_run(program, measurement.profile.take().unwrap_or_default())?;
        Ok((code, output, measurement))
    }

    /// Runs the workload, for at most so many `instructions`.
    pub fn measure(
        &self,
        program: &Path,
        instructions: Option<u64>,
    ) -> Result<(Output, Measurement)> {
        let workload = self.request.workload.as_ref().context("the program is not to run")?;
        let run = Run::new(program).args(&workload.arguments).fetch_all(true);
        let run = workload.env.iter().fold(run, |run, (name, value)| run.env(name, value));
        let send = |run: Run, file: &PathBuf| run.send(file, file.file_name().unwrap_or_default());
        let run = match &workload.files {
            Some(files) => files.iter().fold(run, send),
            None => run.mirror_current_folder(),
        };
        let run = instructions.into_iter().fold(run, Run::instruction_limit);
        let run = run.stdin(self.stdin.clone().unwrap_or_default()).profile(true);
        let model = Board { ssh: None, ..self.request.board.clone() };
        Target::open(&model)?.measure(&run.time_limit(workload.time_limit))
    }

    /// Reads our standard input for all further runs, and says whether there was any.
    fn take_our_input(&mut self) -> Result<bool> {
        let (mut ours, mut input) = (std::io::stdin(), Vec::new());
        if ours.is_terminal() {
            self.warn("the program reads standard input, and got none; name a file with --stdin");
        } else {
            self.progress.set_message("reading standard input");
            ours.read_to_end(&mut input).context("cannot read standard input")?;
        }
        Ok(!self.stdin.insert(input).is_empty())
    }

    /// The code of another compiler's build, gathered as `ours` was.
    pub fn rival(&mut self, compiler: Compiler, ours: &Code) -> Result<Code> {
        let Some(Baseline { output: expected, measurement: own, .. }) = self.baseline.clone()
        else {
            let name = |symbol: &str| short_name(rivals::plain(symbol));
            let read: HashSet<_> =
                ours.profile.functions.iter().map(|it| name(ours.symbol(it))).collect();
            let image = self.builds.link_for_reading(compiler)?;
            return Code::from_image(&image, 0, |symbol| read.contains(&name(symbol)));
        };
        ensure!(expected.ending != Ending::TimeLimit, "runs that are cut short do not compare");
        let (code, output, theirs) = self.run(compiler, &self.builds.link(compiler)?)?;
        ensure!(output.ending == expected.ending, "its build {}", output.ending);
        let (noise, name) = (own.noise.max(theirs.noise), compiler.name());
        let gap = own.cycles.abs_diff(theirs.cycles) as f64 / own.cycles.min(theirs.cycles) as f64;
        ensure!(
            noise < NEGLIGIBLE_NOISE || gap > noise,
            "its cycles are within the noise of Cortune's"
        );
        if output.stdout != expected.stdout {
            self.warn(&format!("{name}'s build printed something else, so its work may differ"));
        }
        Ok(code)
    }
}

/// The one line of a tool's complaints that says most.
pub fn gist_of(error: &Error) -> String {
    let text = format!("{error:#}");
    let line = text.lines().find(|line| line.contains("error")).or(text.lines().next());
    line.unwrap_or_default().to_owned()
}
