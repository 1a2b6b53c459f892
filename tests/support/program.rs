//! The real programs of `benches/programs/` and `benches/yardstick/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cortune::config::cache;
use cortune::config::yaml::Document;
use rayon::prelude::*;
use serde::Deserialize;

use super::compiler::{Compiler, Effort};
use super::{files, output_of, repository, rust};
use cortune::config::experiment::Package;
use cortune::tune::package::{fetch, made_once};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    pub package: Package,
    /// The program's folder within the package.
    #[serde(default)]
    folder: PathBuf,
    /// The arguments of its `configure`, if that must write headers first.
    #[serde(default)]
    configure: Vec<String>,
    /// Without any, the library is a crate or all headers, and the workload stands for it.
    #[serde(default)]
    sources: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    includes: Vec<String>,
    #[serde(default)]
    flags: Vec<String>,
    /// The text of short headers that its build system would write.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    pub args: Vec<String>,
    /// The files that a run finds in its folder.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// Keeps a program of the yardstick in the open half.
    #[serde(default)]
    pub is_studied: bool,
    /// The folder of its list, its workload and any headers that its build system would write.
    #[serde(skip)]
    home: PathBuf,
}

/// A program's library, compiled.
pub struct Library {
    pub objects: Vec<PathBuf>,
    pub effort: Effort,
}

impl Program {
    pub fn all() -> Result<Vec<Self>> {
        Self::listed_in(repository("benches/programs"))
    }

    /// A second group, which is measured only on request.
    pub fn more() -> Result<Vec<Self>> {
        Self::listed_in(repository("benches/programs/more"))
    }

    pub fn listed_in(home: PathBuf) -> Result<Vec<Self>> {
        let programs: Vec<Self> = Document::read(&home.join("programs.yaml"))?.parse()?;
        Ok(programs.into_iter().map(|program| Self { home: home.clone(), ..program }).collect())
    }

    /// The file whose `main` uses the library, unless one of its sources has that.
    pub fn workload(&self) -> Option<PathBuf> {
        let file = |language| self.home.join(format!("{}.{language}", self.name));
        ["c", "cpp", "rs"].into_iter().map(file).find(|file| file.exists())
    }

    /// The headers in folders beside its list.
    pub fn own_headers(&self) -> Vec<PathBuf> {
        files(&self.home, &format!("{}/**/*.h", self.name))
    }

    pub fn is_in(&self, folder: &str) -> bool {
        self.home.starts_with(repository(folder))
    }

    pub fn is_rust(&self) -> bool {
        self.workload().is_some_and(|file| file.extension().is_some_and(|it| it == "rs"))
    }

    /// The workload, if it is compiled apart from the library that is measured.
    pub fn driver(&self) -> Option<PathBuf> {
        self.workload().filter(|_| !self.sources.is_empty())
    }

    pub fn source_folder(&self) -> Result<PathBuf> {
        Ok(fetch(&self.package)?.join(&self.folder))
    }

    /// A file beside the program's list, or else in its package.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let own = self.home.join(name);
        Ok(if own.exists() { own } else { self.source_folder()?.join(name) })
    }

    /// The files that each contender compiles.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let folder = self.source_folder()?;
        if let Some(main) = self.workload().filter(|_| self.sources.is_empty()) {
            return Ok(vec![main]);
        }
        let matching = |patterns: &[String]| -> Vec<PathBuf> {
            patterns.iter().flat_map(|pattern| files(&folder, pattern)).collect()
        };
        let (mut sources, excluded) = (matching(&self.sources), matching(&self.exclude));
        sources.retain(|source| !excluded.contains(source));
        ensure!(!sources.is_empty(), "{} has no sources in {}", self.name, folder.display());
        Ok(sources)
    }

    /// Adds the program's flags, which are the same for every compiler.
    pub fn prepare(&self, compiler: &Compiler) -> Result<Compiler> {
        Ok(compiler.clone().with(&self.flags()?))
    }

    pub fn flags(&self) -> Result<Vec<String>> {
        if self.is_rust() {
            return Ok(vec!["-w".to_owned()]);
        }
        let folder = self.source_folder()?;
        let mut includes = vec![folder.clone(), repository("benches/programs"), self.home.clone()];
        includes.dedup();
        includes.extend(self.includes.iter().map(|include| folder.join(include)));
        for (name, text) in &self.headers {
            includes.extend(cache::unpack(name, text.as_bytes())?.parent().map(Path::to_owned));
        }
        if !self.configure.is_empty() {
            includes.push(self.configured(&folder)?);
        }
        let includes: Vec<_> =
            includes.iter().map(|path| format!("-I{}", path.display())).collect();
        Ok([includes, self.flags.clone(), vec!["-w".to_owned()]].concat())
    }

    fn configured(&self, source: &Path) -> Result<PathBuf> {
        let name = format!(
            "{}-{}",
            self.name,
            cache::hash(format!("{:?}", (&self.package, &self.configure)))
        );
        made_once(&name, |scratch| {
            let build = scratch.join("build");
            std::fs::create_dir(&build)?;
            let mut configure = Command::new(source.join("configure"));
            output_of(configure.args(&self.configure).env_remove("CC").current_dir(&build))?;
            Ok(build)
        })
    }

    /// Compiles the library into `folder`, with a compiler from [`Self::prepare`].
    pub fn compile(&self, compiler: &Compiler, folder: &Path) -> Result<Library> {
        let mut sources = self.sources()?;
        if self.is_rust() {
            let root = self.source_folder()?.join("src/lib.rs");
            let library = (&*self.package.name, &*root, &*self.flags);
            sources = rust::program_to_bitcode(&sources[0], library, compiler.target, folder)?;
        }
        let objects: Vec<_> =
            (0..sources.len()).map(|index| folder.join(format!("{index}.o"))).collect();
        let jobs = sources.par_iter().zip(&objects);
        let efforts: Vec<_> =
            jobs.map(|(source, object)| compiler.compile(source, object)).collect::<Result<_>>()?;
        let effort = Effort {
            cpu_seconds: efforts.iter().map(|effort| effort.cpu_seconds).sum(),
            peak_bytes: efforts.iter().map(|effort| effort.peak_bytes).max().unwrap_or(0),
        };
        Ok(Library { objects, effort })
    }
}
