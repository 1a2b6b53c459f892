//! Measures the tuner; `docs/tuning.md` gives the method and the figures.

mod job;
mod opentuner;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cortune::config::experiment::Objective::Cycles;

use crate::Options;
use crate::support::compiler::{Family, Target};
use crate::support::program::Program;
use crate::support::stem;
use job::{Job, KERNEL_ARGS, Tuned};

const PEER_PROGRAMS: [&str; 6] =
    ["crc32_table", "fir_s16", "frame_decode", "sobel", "transform4x4", "yuyv_to_rgb"];
/// Our runs have no budget in CPU time, so they get a multiple of OpenTuner's evaluations, are made
/// again with a margin if that was too few, and are cut to its time.
const FIRST_GUESS: f64 = 3.0;
const MARGIN: f64 = 1.2;
const WINDOW: usize = 1000;

/// Measure the tuner, on the Cortex-A8 unless told otherwise
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
    /// One more argument for `cortune tune`, such as --space=FILE
    #[arg(long, global = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    tune: Vec<String>,
}

#[derive(clap::Subcommand)]
enum What {
    /// The default strategy beside OpenTuner and random search
    Peers {
        /// Kernels or real programs [default: six kernels]
        names: Vec<String>,
        /// CPU seconds for each search
        #[arg(long, default_value_t = 10.0)]
        seconds: f64,
        /// Searches for each program
        #[arg(long, default_value_t = 5)]
        seeds: u64,
    },
    /// What a number of evaluations gains on each kernel
    Kernels {
        /// Names or files [default: the 24 kernels]
        names: Vec<String>,
        /// Evaluations for each
        #[arg(long, default_value_t = 100)]
        evaluations: usize,
    },
    /// The plugin and the tuner against clang, on held-out data
    Programs {
        /// Programs of benches/programs/programs.yaml [default: all]
        names: Vec<String>,
        /// The search's time for each, with one worker a core
        #[arg(long, default_value = "13min")]
        time: String,
    },
    /// The throughput of one worker and of two
    Workers {
        /// A kernel or a real program
        #[arg(default_value = "sobel")]
        name: String,
        /// Evaluations with each
        #[arg(long, default_value_t = 200)]
        evaluations: usize,
    },
    /// Time and memory for each evaluation in a short and in a long search
    Length {
        /// A kernel or a real program
        #[arg(default_value = "saxpy")]
        name: String,
        /// Evaluations of the long search; the short one has a tenth
        #[arg(long, default_value_t = 10_000)]
        evaluations: usize,
    },
}

impl Args {
    pub fn run(&self, options: &Options) -> Result<()> {
        let bench = Bench { target: options.targets()[0], options, extra: &self.tune };
        let or = |names: &[String], usual: Vec<String>| {
            if names.is_empty() { usual } else { names.to_vec() }
        };
        match &self.what {
            What::Peers { names, seconds, seeds } => {
                bench.peers(&or(names, PEER_PROGRAMS.map(String::from).into()), *seconds, *seeds)
            }
            What::Kernels { names, evaluations } => bench.kernels(
                &or(names, job::kernels().iter().map(|it| stem(it)).collect()),
                *evaluations,
            ),
            What::Programs { names, time } => bench.programs(
                &or(names, Program::all()?.into_iter().map(|it| it.name).collect()),
                time,
            ),
            What::Workers { name, evaluations } => bench.workers(name, *evaluations),
            What::Length { name, evaluations } => bench.length(name, *evaluations),
        }
    }
}

struct Bench<'a> {
    target: Target,
    options: &'a Options,
    extra: &'a [String],
}

impl Bench<'_> {
    /// `arguments` are split at spaces.
    fn tune(&self, job: &Job, arguments: &str) -> Result<Tuned> {
        let mut all: Vec<String> = arguments.split(' ').map(String::from).collect();
        if let Some(jobs) = self.options.jobs.filter(|_| !arguments.contains("--workers")) {
            all.push(format!("--workers={jobs}"));
        }
        let tuned = job.tune(&[&all, self.extra].concat()).context(job.experiment.name.clone())?;
        if let Some(folder) = &self.options.keep {
            fs::create_dir_all(folder)?;
            let path = folder.join(&job.experiment.name);
            fs::copy(tuned.winner(), path.with_extension("yaml"))?;
            fs::write(path.with_extension("json"), serde_json::to_vec(&tuned.summary)?)?;
        }
        Ok(tuned)
    }

    fn table(&self, title: &str, columns: &'static [&'static str]) -> Table {
        Table::new(&format!("{}: {title}", self.target), columns, self.options.json)
    }

    fn peers(&self, names: &[String], seconds: f64, seeds: u64) -> Result<()> {
        let mut table = self.table(
            &format!("percent gained in {seconds} CPU seconds; means of {seeds} seeds, but the median share"),
            &[
                "OpenTuner",
                "Cortune",
                "in a quarter",
                "share to match",
                "its evals",
                "our evals",
                "with its evals",
                "random",
            ],
        );
        const SHARE: usize = 3;
        let mut all = Vec::new();
        let summarise = |runs: &[Vec<f64>]| {
            let mut row = means(runs);
            row[SHARE] = median(runs.iter().map(|run| run[SHARE]).collect());
            row
        };
        for name in names {
            let job = Job::new(name, self.target)?;
            let runs = (1..=seeds).map(|seed| self.race(&job, seed, seconds));
            let runs: Vec<_> = runs.collect::<Result<_>>()?;
            table.row(name, summarise(&runs));
            all.extend(runs);
        }
        table.row("all", summarise(&all));
        Ok(())
    }

    fn race(&self, job: &Job, seed: u64, seconds: f64) -> Result<Vec<f64>> {
        let peer = opentuner::search(job, seed, seconds)?;
        let mut count = peer.evaluations_within(seconds) as f64 * FIRST_GUESS + 1.0;
        let ours = loop {
            let arguments = format!("--workers=1 --seed={seed} --evaluations={count:.0}");
            let ours = self.tune(job, &arguments)?.curve();
            if ours.seconds() >= seconds {
                break ours;
            }
            count *= seconds / ours.seconds() * MARGIN;
        };
        let [theirs, evaluations] = [&peer, &ours].map(|curve| curve.evaluations_within(seconds));
        let random = format!("--strategy=random --seed={seed} --evaluations={evaluations}");
        Ok(vec![
            peer.gain_within(seconds),
            ours.gain_within(seconds),
            ours.gain_within(seconds / 4.0),
            ours.seconds_to_reach(peer.gain_within(seconds)) / seconds,
            theirs as f64,
            evaluations as f64,
            ours.gain_after(theirs),
            self.tune(job, &random)?.curve().gain_after(evaluations),
        ])
    }

    fn kernels(&self, names: &[String], evaluations: usize) -> Result<()> {
        let mut table = self.table(
            &format!(
                "percent of modelled cycles gained over the default by {evaluations} evaluations"
            ),
            &["program", "kernel alone", "CPU seconds"],
        );
        let [elements, calls] = KERNEL_ARGS;
        let runs = [calls, "0"].map(|calls| vec![elements.to_owned(), calls.to_owned()]);
        for name in names {
            let job = Job::new(name, self.target)?;
            let tuned = self.tune(&job, &format!("--evaluations={evaluations}"))?;
            let before = job.cycles(Family::Cortune, &[], &runs)?;
            let after = job.cycles(Family::Cortune, &[pipeline_flag(&tuned.winner())], &runs)?;
            let ratios = [before[0] / after[0], (before[0] - before[1]) / (after[0] - after[1])];
            let [program, alone] = ratios.map(|ratio| (ratio - 1.0) * 100.0);
            table.row(&job.experiment.name, vec![program, alone, tuned.effort.cpu_seconds]);
        }
        table.row("mean", means(&table.rows));
        Ok(())
    }

    fn programs(&self, names: &[String], time: &str) -> Result<()> {
        let mut table = self.table(
            &format!("speed-ups in modelled cycles on held-out data, after at most {time}"),
            &[
                "over clang",
                "the plugin's",
                "the tuner's",
                "in training",
                "evaluations",
                "CPU seconds",
            ],
        );
        for name in names {
            let job = Job::new(name, self.target)?;
            let tuned = self.tune(&job, &format!("--time={time}"))?;
            let held_out = tuned.verdict().held_out.context("kernels have no held-out data")?;
            let clang =
                job.cycles(Family::Clang, &[], &[job.experiment.held_out[0].args.clone()])?[0];
            let training = tuned.verdict().training;
            let [plugin, winner, before, after] =
                [held_out.baseline, held_out.winner, training.baseline, training.winner]
                    .map(|measures| measures.get(Cycles).unwrap_or(f64::NAN));
            let spent = [(tuned.summary.trials.len() - 1) as f64, tuned.effort.cpu_seconds];
            let ratios = [clang / winner, clang / plugin, plugin / winner, before / after];
            table.row(name, [&ratios[..], &spent].concat());
        }
        let logarithms: Vec<Vec<f64>> =
            table.rows.iter().map(|row| row.iter().map(|it| it.ln()).collect()).collect();
        table.row("geometric mean", means(&logarithms).into_iter().map(f64::exp).collect());
        Ok(())
    }

    fn workers(&self, name: &str, evaluations: usize) -> Result<()> {
        let mut table = self.table(name, &["evals a second", "speed-up", "cores busy"]);
        let job = Job::new(name, self.target)?;
        for workers in [1, 2] {
            let tuned =
                self.tune(&job, &format!("--workers={workers} --evaluations={evaluations}"))?;
            let rate = evaluations as f64 / tuned.real_seconds;
            let alone = table.rows.first().map_or(rate, |row| row[0]);
            let busy = tuned.effort.cpu_seconds / tuned.real_seconds;
            table.row(&format!("{workers} workers"), vec![rate, rate / alone, busy]);
        }
        Ok(())
    }

    fn length(&self, name: &str, evaluations: usize) -> Result<()> {
        let mut table = self.table(name, &["CPU ms an eval", "in the last 1000", "peak MiB"]);
        let job = Job::new(name, self.target)?;
        for count in [evaluations / 10, evaluations] {
            let tuned = self.tune(&job, &format!("--evaluations={count}"))?;
            let (trials, cpu) = (&tuned.summary.trials, tuned.effort.cpu_seconds);
            let last = &trials[trials.len().saturating_sub(WINDOW + 1)..];
            let share = (last[last.len() - 1].elapsed - last[0].elapsed) / tuned.real_seconds;
            let each = [cpu / trials.len() as f64, cpu * share / last.len() as f64];
            let peak = tuned.effort.peak_bytes as f64 / f64::from(1 << 20);
            table.row(&format!("{count} evaluations"), vec![each[0] * 1e3, each[1] * 1e3, peak]);
        }
        Ok(())
    }
}

fn pipeline_flag(path: &Path) -> String {
    format!("--pipeline={}", path.display())
}

fn means(rows: &[Vec<f64>]) -> Vec<f64> {
    let mean =
        |column| rows.iter().map(|row: &Vec<f64>| row[column]).sum::<f64>() / rows.len() as f64;
    (0..rows.first().map_or(0, Vec::len)).map(mean).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Prints each row as it comes, since one may take minutes.
struct Table {
    columns: &'static [&'static str],
    json: bool,
    rows: Vec<Vec<f64>>,
}

impl Table {
    fn new(title: &str, columns: &'static [&'static str], json: bool) -> Self {
        if !json {
            let heads: String = columns.iter().map(|column| format!("{column:>17}")).collect();
            println!("{title}\n{:18}{heads}", "");
        }
        Self { columns, json, rows: Vec::new() }
    }

    fn row(&mut self, name: &str, values: Vec<f64>) {
        if self.json {
            let mut object = serde_json::json!({"name": name});
            self.columns
                .iter()
                .zip(&values)
                .for_each(|(column, value)| object[column] = (*value).into());
            println!("{object}");
        } else {
            println!(
                "{name:18}{}",
                values.iter().map(|it| format!("{it:>17.3}")).collect::<String>()
            );
        }
        self.rows.push(values);
    }
}
