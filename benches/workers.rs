//! Times the tuner's workers without a search: builds and runs candidates that all differ.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use cortune::config::Pipeline;
use cortune::config::experiment::{Limits, Program, Workload};
use cortune::config::pipeline::{Lto, Value};
use cortune::tune::worker::{Method, Outcome, Pool, Setup};

/// Times builds and runs of candidates, each with other options for the hottest functions
#[derive(Parser)]
struct Args {
    /// The program's sources
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// A flag for the compiler
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<String>,
    /// An argument for the program
    #[arg(long, allow_hyphen_values = true)]
    arg: Vec<String>,
    #[arg(long, default_value_t = 1)]
    workers: usize,
    /// Run the workers under Slurm
    #[arg(long)]
    slurm: bool,
    /// Candidates in each round
    #[arg(long, default_value_t = 100)]
    evaluations: usize,
    #[arg(long, default_value_t = 1)]
    rounds: usize,
    /// How many of the hottest functions each candidate changes
    #[arg(long, default_value_t = 1)]
    functions: usize,
    /// Make draft builds
    #[arg(long, conflicts_with = "driver")]
    draft: bool,
    /// Build each candidate by `cortune cc`
    #[arg(long)]
    driver: bool,
    /// Use a sample profile
    #[arg(long)]
    profile: bool,
    /// Use ThinLTO
    #[arg(long)]
    thin_lto: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    pool: Pool,
    program: Program,
    workloads: Vec<Workload>,
    pipeline: Pipeline,
    method: Method,
    hottest: Vec<String>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (mut bench, baseline) = Bench::prepare(&args)?;
    if args.driver {
        bench.method = Method::Driver;
    }
    println!("candidates  per second  CPU ms each  ms to build  ms to run  resident MiB");
    for round in 0..args.rounds {
        let (start, before) = (Instant::now(), Usage::now());
        let (next, end) =
            (AtomicUsize::new(round * args.evaluations), (round + 1) * args.evaluations);
        let work = || -> Result<[Duration; 2]> {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            numbers.take_while(|&number| number < end).try_fold(
                [Duration::ZERO; 2],
                |sum, number| {
                    let [build, run] = bench.evaluate(number, &baseline)?;
                    Ok([sum[0] + build, sum[1] + run])
                },
            )
        };
        let times = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..args.workers).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|it| it.join().expect("no panic")).collect::<Result<Vec<_>>>()
        })?;
        let (after, count) = (Usage::now(), args.evaluations as f64);
        let each = |step: usize| times.iter().map(|it| it[step]).sum::<Duration>().div_f64(count);
        println!(
            "{end:10}  {:10.2}  {:11.1}  {:11.1}  {:9.1}  {:12.1}",
            count / start.elapsed().as_secs_f64(),
            (after.seconds - before.seconds) * 1e3 / count,
            each(0).as_secs_f64() * 1e3,
            each(1).as_secs_f64() * 1e3,
            after.resident_mib,
        );
    }
    Ok(())
}

impl Bench {
    fn prepare(args: &Args) -> Result<(Self, Outcome)> {
        let setup = Setup {
            board: "am335x".into(),
            targets: Vec::new(),
            workers: args.workers,
            slurm: args.slurm.then(Vec::new),
            limits: Limits::default(),
        };
        let mut bench = Self {
            pool: Pool::start_from(Path::new(env!("CARGO_BIN_EXE_cortune")), setup)?,
            program: Program {
                folder: std::env::current_dir()?,
                sources: args.sources.clone(),
                flags: args.flag.clone(),
                ..Program::default()
            },
            workloads: vec![Workload { args: args.arg.clone(), ..Workload::default() }],
            pipeline: Pipeline::load(Path::new("default"), "cortex-a8")?,
            method: Method::Fast,
            hottest: Vec::new(),
        };
        if args.profile {
            let profile = || bench.pool.profile(&bench.program, &bench.pipeline, &bench.workloads);
            bench.pipeline.profile = Some(timed("profile", profile)?);
        }
        bench.pipeline.lto = args.thin_lto.then_some(Lto::Thin);
        let mut baseline = bench.baseline("baseline")?;
        if args.draft {
            let Self { pool, program, pipeline, workloads, .. } = &bench;
            let draft =
                timed("calibration", || pool.draft(program, pipeline, workloads, &baseline))?;
            bench.method = Method::Draft(draft.context("the program is too small for drafts")?);
            baseline = bench.baseline("draft of the baseline")?;
        }
        let own = bench.pool.modules(&bench.program)?;
        let names = baseline.functions.iter().map(|function| function.name.clone());
        bench.hottest = names.filter(|name| own.contains_key(name)).take(args.functions).collect();
        Ok((bench, baseline))
    }

    fn baseline(&self, name: &str) -> Result<Outcome> {
        let binary = timed(name, || self.pool.build(&self.program, &self.pipeline, &self.method))??;
        let outcome = self.pool.run(&binary, &self.workloads, None, None)??;
        println!("  {} modelled cycles", outcome.measures.cycles.unwrap_or_default());
        Ok(outcome)
    }

    /// Returns the time of the build and of the run.
    fn evaluate(&self, number: usize, baseline: &Outcome) -> Result<[Duration; 2]> {
        const LEAST_THRESHOLD: i64 = 300;
        let mut pipeline = self.pipeline.clone();
        for name in &self.hottest {
            // The threshold makes each candidate new, and the others make its code differ.
            let (count, number) = (number as i64 % 8 + 1, number as i64);
            let options = &mut pipeline.functions.entry(name.clone()).or_default().options;
            for (option, value) in [
                ("unroll-partial-threshold", LEAST_THRESHOLD + number),
                ("unroll-count", count),
                ("align-all-nofallthru-blocks", number / 8 % 8),
            ] {
                options.insert(option.to_owned(), Value::Integer(value));
            }
        }
        let start = Instant::now();
        let binary = self.pool.build(&self.program, &pipeline, &self.method)??;
        let built = start.elapsed();
        self.pool.run(&binary, &self.workloads, Some(baseline), None)??;
        Ok([built, start.elapsed() - built])
    }
}

fn timed<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = Usage::now();
    let result = work()?;
    println!("{name}: {:.2} CPU s", Usage::now().seconds - before.seconds);
    Ok(result)
}

/// What this process and all below it have used.
#[derive(Default)]
struct Usage {
    seconds: f64,
    resident_mib: f64,
}

impl Usage {
    fn now() -> Self {
        let mut usage = Self::default();
        usage.add(&std::process::id().to_string());
        usage
    }

    fn add(&mut self, process: &str) {
        const TICKS_PER_SECOND: f64 = 100.0;
        const PAGES_PER_MIB: f64 = 256.0;
        // The fields of /proc/PID/stat after the name: four times, own and children's, and pages.
        const TIMES: std::ops::Range<usize> = 11..15;
        const RESIDENT: usize = 21;
        let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
        let folder = Path::new("/proc").join(process);
        let stat = read(&folder.join("stat"));
        let Some((_, fields)) = stat.rsplit_once(") ") else { return };
        let fields: Vec<f64> = fields.split(' ').map(|it| it.parse().unwrap_or(0.0)).collect();
        self.seconds += fields[TIMES].iter().sum::<f64>() / TICKS_PER_SECOND;
        self.resident_mib += fields[RESIDENT] / PAGES_PER_MIB;
        for thread in std::fs::read_dir(folder.join("task")).into_iter().flatten().flatten() {
            read(&thread.path().join("children")).split_whitespace().for_each(|it| self.add(it));
        }
    }
}
