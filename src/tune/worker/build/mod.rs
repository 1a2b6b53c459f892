//! Makes a candidate's executable, doing again only what its pipeline changes.

mod dependencies;
mod link;
pub mod plan;
pub mod project;
mod recording;
pub mod script;
mod unit;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::cache::{Cache, Patience, key};
use super::image::Image;
use super::protocol::Candidate;
use super::run::PROGRAM_NAME;
use super::scratch::{self, Scratch};
use super::{Dependencies, Method, Setup};
use crate::config::board::Board;
use crate::config::experiment::Limits;
use link::Linker;
use plan::{Plan, Unit};
use unit::{Parsed, Recipe, Units};

/// Each step gets the flags of all steps, and a crash needs no report from clang.
const QUIET_FLAGS: [&str; 2] = ["-Qunused-arguments", "-fno-crash-diagnostics"];

/// What every step of a build works with.
struct Shop {
    board: Board,
    limits: Limits,
    shared: PathBuf,
    own: PathBuf,
    /// What does not depend on the candidate, such as parsed sources.
    lasting: Cache,
    /// Objects and executables.
    recent: Cache,
}

pub struct Builder {
    shop: Shop,
    /// By program. A project whose build is not understood has no plan.
    plans: HashMap<String, Option<Rc<Plan>>>,
    units: Units,
    linker: Linker,
}

impl Builder {
    pub fn new(setup: &Setup, scratch: &Scratch) -> Result<Self> {
        let shop = Shop {
            board: Board::load(&setup.board)?,
            limits: setup.limits,
            shared: scratch.shared.clone(),
            own: scratch.own.clone(),
            lasting: Cache::open(scratch.shared.join("lasting"), false)?,
            recent: Cache::open(scratch.shared.join("recent"), true)?,
        };
        unit::warm_up(&shop)?;
        Ok(Self { shop, plans: HashMap::new(), units: Units::default(), linker: Linker::default() })
    }

    /// Returns the executable. An error that is the candidate's fault is a `Failure`.
    pub fn build(&mut self, candidate: &Candidate, method: &Method) -> Result<Vec<u8>> {
        let plan = if *method == Method::Driver { None } else { self.plan(candidate)? };
        match plan {
            Some(plan) => self.follow(&plan, &recipe(candidate, method)),
            None => self.drive(candidate, None),
        }
    }

    /// Builds with more flags for each source, without recording a project's build again.
    pub fn build_with_flags(
        &mut self,
        mut candidate: Candidate,
        flags: &[String],
    ) -> Result<Vec<u8>> {
        let Some(mut plan) = self.plan(&candidate)?.map(Rc::unwrap_or_clone) else {
            candidate.program.flags.extend_from_slice(flags);
            return self.drive(&candidate, None);
        };
        for unit in &mut plan.units {
            unit.flags.extend_from_slice(flags);
        }
        self.follow(&plan, &Recipe::new(&candidate.pipeline, None))
    }

    /// Compiles those of a build's modules on which no other worker is busy.
    pub fn help(&mut self, candidate: &Candidate, method: &Method) -> Result<()> {
        let Some(plan) = self.plan(candidate)? else { return Ok(()) };
        self.compile(&plan, &recipe(candidate, method), &[Patience::Skip]).map(drop)
    }

    /// The source file of each function that a pipeline can change.
    pub fn modules(&mut self, candidate: &Candidate) -> Result<BTreeMap<String, PathBuf>> {
        let mut modules = BTreeMap::new();
        let Some(plan) = self.plan(candidate)? else { return Ok(modules) };
        let recipe = Recipe::new(&candidate.pipeline, None);
        let copy = self.shop.project_folder(candidate)?.join(script::COPY);
        for unit in plan.units.iter().filter(|unit| unit.has_ir()) {
            let source = unit.folder.join(&unit.source);
            let source = source.strip_prefix(&copy).unwrap_or(&source);
            let parsed = self.units.parse(&self.shop, unit, &recipe, Patience::Wait)?;
            let functions = parsed.iter().flat_map(|parsed| &parsed.functions);
            for function in functions.filter(|function| !function.is_borrowed) {
                modules.entry(function.symbol.clone()).or_insert_with(|| source.to_owned());
            }
        }
        Ok(modules)
    }

    /// What the build reads. For a project, that is noted when its build is recorded.
    pub fn dependencies(&mut self, candidate: &Candidate) -> Result<Dependencies> {
        let (plan, program) = (self.plan(candidate)?, &candidate.program);
        if program.build.is_some() {
            return Ok(serde_json::from_slice(&fs::read(
                self.shop.dependencies_file(candidate)?,
            )?)?);
        }
        let mut steps = plan.map(|plan| plan.units.clone()).unwrap_or_default();
        steps.push(Unit::without_source(&program.folder, program.link.clone()));
        dependencies::of(&self.shop, &steps, None)
    }

    /// A hash of the sources as the front end sees them.
    pub fn fingerprint(&mut self, candidate: &Candidate) -> Result<String> {
        let mut hashes = Vec::new();
        let (plan, recipe) = (self.plan(candidate)?, Recipe::new(&candidate.pipeline, None));
        for unit in plan.iter().flat_map(|plan| &plan.units).filter(|unit| unit.has_ir()) {
            let parsed = self.units.parse(&self.shop, unit, &recipe, Patience::Wait)?;
            hashes.extend(parsed.map(Parsed::fingerprint).transpose()?);
        }
        key(&hashes)
    }

    fn plan(&mut self, candidate: &Candidate) -> Result<Option<Rc<Plan>>> {
        let key = key(&candidate.program)?;
        if !self.plans.contains_key(&key) {
            let plan = match candidate.program.build {
                Some(_) => self.shared_recording(&key, candidate)?,
                None => Some(Plan::of_sources(&candidate.program, &self.shop.board)),
            };
            self.plans.insert(key.clone(), plan.map(Rc::new));
        }
        Ok(self.plans[&key].clone())
    }

    fn shared_recording(&mut self, key: &str, candidate: &Candidate) -> Result<Option<Plan>> {
        let path = self.shop.own.join(key).with_extension("json");
        self.shop.lasting.clone().fetch(key, &path, Patience::Wait, || {
            Ok(fs::write(&path, serde_json::to_vec(&self.record(candidate)?)?)?)
        })?;
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    /// Runs a project's command, and returns a plan if there is one that gives the same code.
    fn record(&mut self, candidate: &Candidate) -> Result<Option<Plan>> {
        let work = scratch::empty(self.shop.project_folder(candidate)?)?;
        scratch::empty(work.join(script::CALLS))?;
        let executable = self.drive(candidate, Some(&work))?;
        project::check_calls(&work)?;
        let wanted = Image::parse(&executable)?.hash()?;
        let original = candidate.snapshot.as_ref().unwrap_or(&candidate.program.folder);
        let (copy, steps) = (work.join(script::COPY), recording::steps(&work));
        let read = dependencies::of(&self.shop, &steps, Some((&copy, original)))?;
        fs::write(self.shop.dependencies_file(candidate)?, serde_json::to_vec(&read)?)?;
        let plan = recording::plan(&work, original, &wanted).filter(|plan| {
            let replayed = self.follow(plan, &Recipe::new(&candidate.pipeline, None));
            replayed.and_then(|bytes| Image::parse(&bytes)?.hash()).is_ok_and(|hash| hash == wanted)
        });
        if plan.is_none() {
            eprintln!(
                "cortune: warning: the build cannot be replayed, so each candidate runs all of it"
            );
            scratch::remove(&work);
        }
        Ok(plan)
    }

    /// Builds by `cortune cc`. A project's build is left in the folder `keep`, if there is one.
    fn drive(&self, candidate: &Candidate, keep: Option<&Path>) -> Result<Vec<u8>> {
        let folder = self.shop.fresh_folder()?;
        script::write(&folder, &candidate.program, &candidate.pipeline, &self.shop.board, &[])?;
        project::run_script(&folder, keep, candidate.snapshot.as_deref(), &self.shop.limits)
    }

    fn follow(&mut self, plan: &Plan, recipe: &Recipe) -> Result<Vec<u8>> {
        let objects = self.compile(plan, recipe, &[Patience::Skip, Patience::Wait])?;
        let output = self.shop.build_folder().join(PROGRAM_NAME);
        self.linker.link(&self.shop, &plan.link, recipe, &objects, &output)?;
        Ok(fs::read(output)?)
    }

    /// Makes one round over the missing objects for each of `rounds`.
    fn compile(
        &mut self,
        plan: &Plan,
        recipe: &Recipe,
        rounds: &[Patience],
    ) -> Result<Vec<PathBuf>> {
        let folder = self.shop.fresh_folder()?;
        let objects: Vec<_> =
            (0..plan.units.len()).map(|it| folder.join(format!("{it}.o"))).collect();
        for &patience in rounds {
            for (unit, object) in plan.units.iter().zip(&objects).filter(|(_, it)| !it.exists()) {
                self.units.compile(&self.shop, unit, recipe, object, patience)?;
            }
        }
        Ok(objects)
    }
}

fn recipe<'a>(candidate: &'a Candidate, method: &'a Method) -> Recipe<'a> {
    let draft = match method {
        Method::Draft(draft) => Some(draft),
        Method::Fast | Method::Driver => None,
    };
    Recipe::new(&candidate.pipeline, draft)
}

impl Shop {
    fn build_folder(&self) -> PathBuf {
        self.own.join("build")
    }

    fn fresh_folder(&self) -> Result<PathBuf> {
        scratch::empty(self.build_folder())
    }

    fn dependencies_file(&self, candidate: &Candidate) -> Result<PathBuf> {
        Ok(self.project_folder(candidate)?.with_extension("read"))
    }

    /// Where a project's recorded build stays.
    fn project_folder(&self, candidate: &Candidate) -> Result<PathBuf> {
        Ok(self.shared.join(key(&candidate.program)?))
    }
}
