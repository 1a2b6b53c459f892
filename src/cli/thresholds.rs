use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::jit::Program;
use super::output::{self, Destination, Kind};
use crate::config::reads;
use crate::report::thresholds::Report;
use crate::tier::threshold::derive::derive;
use crate::tier::threshold::record::{Subject, record};
use crate::tier::threshold::recording::Recording;

/// Derive the thresholds of `cortune jit` from recorded runs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Record(Record),
    Derive(Derive),
}

/// Record how often a program's functions run, and what each tier costs
///
/// The program runs up to three times, held in each tier. Each time it gets the same standard input
/// and a fresh copy of this folder, and its output is discarded.
#[derive(clap::Args)]
struct Record {
    #[command(flatten)]
    program: Program,
    /// The recording, a JSON file
    #[arg(short, long, value_name = "FILE")]
    output: Destination,
}

/// Find the thresholds that cost the recorded runs least, with each run counting equally
#[derive(clap::Args)]
struct Derive {
    /// Files from `cortune thresholds record`
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
    /// Write the thresholds and the mean costs as YAML
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a page that plots cost against threshold
    #[arg(long, value_name = "FILE")]
    html: Option<Destination>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Record(args) => args.run()?,
            Command::Derive(args) => args.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Record {
    fn run(self) -> Result<()> {
        let file = &self.program.file;
        self.program.note_reads();
        output::check([&self.output])?;
        let announce = |tier| eprintln!("cortune: running {} in tier {tier}", file.display());
        let (options, arguments) = (&self.program.options(), &self.program.arguments);
        let program = Subject { options, arguments, is_here: self.program.is_here()? };
        let recording = record(&std::env::current_exe()?, &program, announce)?;
        if recording.timing.is_none() {
            eprintln!(
                "cortune: too short to time, so it will take its costs from other recordings"
            );
        }
        output::write(Some(&self.output), || Ok(serde_json::to_string(&recording)? + "\n"))
    }
}

impl Derive {
    fn run(self) -> Result<()> {
        let yaml = self.output.as_deref().map(|path| Destination::named(Kind::Settings, path));
        let outputs = || yaml.iter().chain(&self.html);
        reads::note(&self.recordings);
        output::check(outputs())?;
        let recordings = self.recordings.iter().map(|path| Recording::read(path));
        let recordings = recordings.collect::<Result<Vec<_>>>()?;
        let derivation = derive(&recordings)?;
        let report = Report::new(&self.recordings, &recordings, &derivation);
        output::write(yaml.as_ref(), || derivation.derived().to_yaml())?;
        output::write(self.html.as_ref(), || report.html())?;
        output::summarise(outputs(), &if self.json { report.json()? } else { report.text() })
    }
}
