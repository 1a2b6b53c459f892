use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::cli::output::{Destination, Kind, TEN_HEADING};
use crate::cli::print;
use crate::cli::tune::{self, Common, Sources};
use crate::config::best10::Ten;
use crate::config::board::Board;
use crate::config::experiment::{Budget, Corpus, Experiment, Method, Objective};
use crate::config::{Pipeline, builtin};
use crate::report::best10::{self, Table};
use crate::report::search::Progress;
use crate::tune::best10::study::Study;
use crate::tune::best10::train::{self, News};
use crate::tune::store::Store;
use crate::tune::subject::Subject;
use crate::tune::worker::Pool;
use crate::tune::{package, subject};

const SOURCE_EXTENSIONS: [&str; 5] = ["c", "c++", "cc", "cpp", "cxx"];
const DEFAULT_TEN: &str = "ten.yaml";

/// Learn ten pipelines from a corpus of programs
///
/// Results are stored as they arrive: after an interruption, the same command resumes.
#[derive(clap::Args)]
pub struct Args {
    /// A folder in which each C or C++ file is a program, or a corpus's YAML file
    corpus: PathBuf,
    /// With a folder: another, whose programs only test the result
    #[arg(long, value_name = "FOLDER")]
    test: Option<PathBuf>,
    /// Where to write the ten, for `apply --ten` [default: ten.yaml]
    #[arg(short, long, value_name = "TEN.yaml")]
    output: Option<PathBuf>,
    /// How to learn them: default, adapt, stock, paper, paper-small, or a file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    method: PathBuf,
    /// The candidates of each search [default: the method's]
    #[arg(long, value_name = "N")]
    evaluations: Option<usize>,
    /// What to minimise [default: the method's]
    #[arg(long, ignore_case = true)]
    objective: Option<Objective>,
    /// The store of results [default: TEN.db]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Where to write the report [default: TEN.html]
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    sources: Sources,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let method = self.method()?;
        let corpus = self.corpus(&method)?;
        let output = Destination::or_usual(Kind::Ten, self.output.as_deref(), DEFAULT_TEN);
        let beside = |extension| output.file_or(DEFAULT_TEN).with_extension(extension);
        let store = Destination::or_usual(Kind::Store, self.db.as_deref(), beside("db"));
        let page = Destination::or_usual(Kind::Report, self.html.as_deref(), beside("html"));
        let programs = corpus.training.iter().chain(&corpus.test);
        tune::check_destinations(&[&store, &output, &page], programs, &self.common)?;
        let store = Store::open(store.path())?;

        let progress = Progress::new("starting the workers");
        let pool = Pool::start(subject::setup(&corpus.training[0]))?;
        let admit = |subject: &Subject| tune::admit(subject, &progress);
        let study = train::train(&corpus, &method, (&pool, &store), &admit, &|news| match news {
            News::Note(line) => progress.note(line),
            News::Progress { stage, done: 0, total } => {
                progress.note(&format!("{stage} ({total})"))
            }
            News::Progress { done, total, .. } => progress.step(&format!("{done} of {total}")),
        })
        .context("training has stopped; its results are kept, and the same command resumes it")?;
        drop(progress);

        let count = Self::write_ten(&method, &study, &output)?;
        let name = self.corpus.file_stem().unwrap_or(self.corpus.as_os_str()).to_string_lossy();
        page.write(best10::html(&name, &study)?)?;
        if self.common.json {
            return print(&(serde_json::to_string(&study)? + "\n"));
        }
        let advice = match count {
            0 => format!("No pipeline beat the baseline, so {output} holds none."),
            _ => format!("Try the {count} with `cortune best10 apply --ten {output}`."),
        };
        let piped = if page.is_standard_output() { &page } else { &output };
        tune::conclude(piped, &format!("{}{advice} The report is {page}.\n", Table(&study)))
    }

    fn method(&self) -> Result<Method> {
        let mut method = Method::load(&self.method)?;
        method.objective = self.objective.unwrap_or(method.objective);
        if let Some(baseline) = &self.sources.baseline {
            method.baseline = builtin::locate("pipelines", baseline, &std::env::current_dir()?);
        }
        if self.evaluations.is_some() {
            for search in method.pools.iter_mut().filter_map(|pool| pool.search.as_mut()) {
                search.budget = Budget { evaluations: self.evaluations, minutes: None };
            }
        }
        Ok(method)
    }

    fn corpus(&self, method: &Method) -> Result<Corpus> {
        let Sources { cpu, baseline, held_out, .. } = &self.sources;
        ensure!(held_out.is_none(), "--held-out is for one program; give a folder with --test");
        let mut corpus = if tune::is_yaml(&self.corpus) && !self.corpus.is_dir() {
            let mut allowed = Sources::default();
            (allowed.cpu, allowed.baseline) = (cpu.clone(), baseline.clone());
            ensure!(
                self.sources == allowed && self.test.is_none(),
                "{} describes the programs, their runs and the board; put those there",
                self.corpus.display()
            );
            Corpus::load(&self.corpus, cpu.as_deref(), package::fetch)?
        } else {
            let test = self.test.as_deref().map(|folder| self.programs_in(folder)).transpose()?;
            Corpus { training: self.programs_in(&self.corpus)?, test: test.unwrap_or_default() }
        };
        check_that_sets_are_apart(&corpus)?;

        let cpu = Board::load(&corpus.training[0].board)?.core.name;
        let baseline = Pipeline::load(&method.baseline, &cpu)?;
        for experiment in corpus.training.iter_mut().chain(&mut corpus.test) {
            experiment.baseline = baseline.clone();
            experiment.objectives = vec![method.objective];
            self.common.set_workers(experiment);
        }
        Ok(corpus)
    }

    fn programs_in(&self, folder: &Path) -> Result<Vec<Experiment>> {
        let cannot_read = || format!("cannot read the folder {}", folder.display());
        let mut files = Vec::new();
        for entry in fs::read_dir(folder).with_context(cannot_read)? {
            let path = entry?.path();
            let extension = path.extension().unwrap_or_default();
            let is_source = SOURCE_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it));
            files.extend((is_source && path.is_file()).then_some(path));
        }
        ensure!(!files.is_empty(), "{} holds no C or C++ file", folder.display());
        files.sort();
        let program = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Experiment { name, ..self.sources.experiment(std::slice::from_ref(file))? })
        };
        files.iter().map(program).collect()
    }

    /// Writes the last pool's pick, and says how many that is.
    fn write_ten(method: &Method, study: &Study, output: &Destination) -> Result<usize> {
        let picked = study.pools.last().into_iter().flat_map(|pool| &pool.ten);
        let ten = Ten {
            baseline: method.baseline.clone(),
            objective: method.objective,
            pipelines: picked.map(|entry| entry.changes.clone()).collect(),
        };
        let programs = study.training.len();
        let heading = format!("{TEN_HEADING} from {programs} programs.\n");
        output.write(heading + &serde_yaml::to_string(&ten)?)?;
        Ok(ten.pipelines.len())
    }
}

fn check_that_sets_are_apart(corpus: &Corpus) -> Result<()> {
    let sources = |experiment: &Experiment| -> Vec<PathBuf> {
        experiment.program.sources.iter().flat_map(|path| path.canonicalize()).collect()
    };
    let trained: HashSet<_> = corpus.training.iter().map(sources).collect();
    for experiment in corpus.test.iter().filter(|it| !it.program.sources.is_empty()) {
        let is_new = !trained.contains(&sources(experiment));
        ensure!(is_new, "{} is both a training and a test program", experiment.name);
    }
    Ok(())
}
