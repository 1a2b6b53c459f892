//! Compiles source files: each is parsed once, and optimised once for each pipeline that differs
//! within it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use inkwell::context::Context;

use super::plan::Unit;
use super::{QUIET_FLAGS, Shop};
use crate::compile::{self, Compilation};
use crate::config::{Pipeline, plugin_override};
use crate::llvm::{self, Definition, Effort, Format, Module};
use crate::tune::worker::cache::{Patience, key};
use crate::tune::worker::image::base_name;
use crate::tune::worker::{Draft, child};

/// The starts of flags whose whole effect is in the bitcode. With any other, such as
/// `-ffunction-sections` or `-ffast-math`, only clang gives the same code, and only from the source.
const FRONT_END_FLAGS: &[&str] = &[
    "-D",
    "-I",
    "-L",
    "-O",
    "-U",
    "-W",
    "-fPIC",
    "-fPIE",
    "-ffile-prefix-map=",
    "-fno-common",
    "-fno-exceptions",
    "-fno-math-errno",
    "-fno-omit-frame-pointer",
    "-fno-pic",
    "-fno-rtti",
    "-fno-strict-aliasing",
    "-fomit-frame-pointer",
    "-fpic",
    "-fsigned-char",
    "-fvisibility",
    "-fwrapv",
    "-g",
    "-include",
    "-iquote",
    "-isystem",
    "-l",
    "-marm",
    "-mcpu=cortex-a",
    "-mfloat-abi=hard",
    "-mfpu=neon",
    "-mthumb",
    "-pedantic",
    "-pipe",
    "-pthread",
    "-static",
    "-std=",
    "-w",
];
/// Those of them that also reach the passes or the assembler.
const EXCEPTIONS: [&str; 2] = ["-Ofast", "-Wa,"];

/// A source file's bitcode before any pass.
pub struct Parsed {
    key: String,
    path: PathBuf,
    pub functions: Vec<Definition>,
}

impl Parsed {
    pub fn fingerprint(&self) -> Result<String> {
        let bitcode = Module::read(&Context::create(), &self.path)?.nameless_bitcode();
        Ok(crate::config::cache::hash(bitcode))
    }
}

/// A pipeline, and the same with a hash in place of its profile, which is long.
pub struct Recipe<'a> {
    pub pipeline: &'a Pipeline,
    pub identity: Pipeline,
    pub draft: Option<&'a Draft>,
}

impl<'a> Recipe<'a> {
    pub fn new(pipeline: &'a Pipeline, draft: Option<&'a Draft>) -> Self {
        let profile = pipeline.profile.as_ref().map(crate::config::cache::hash);
        Self { pipeline, identity: Pipeline { profile, ..pipeline.clone() }, draft }
    }
}

/// The files that this worker has seen parsed.
#[derive(Default)]
pub struct Units(HashMap<String, Parsed>);

impl Units {
    /// Gives nothing if another worker is parsing the file and `patience` says to skip it.
    pub fn parse(
        &mut self,
        shop: &Shop,
        unit: &Unit,
        recipe: &Recipe,
        patience: Patience,
    ) -> Result<Option<&Parsed>> {
        let key = key(&(unit, recipe.pipeline.level(), &recipe.identity.profile))?;
        if !self.0.contains_key(&key) {
            let path = shop.own.join(&key).with_extension("bc");
            let parse = || {
                let Pipeline { level, profile, .. } = recipe.pipeline.clone();
                let source = unit.source.as_os_str();
                let words = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"].map(OsStr::new);
                let front_end = Pipeline { level, profile, ..Pipeline::default() };
                clang(shop, unit, &front_end, &[&words[..], &[source]].concat(), &path)
            };
            if !shop.lasting.fetch(&key, &path, patience, parse)? {
                return Ok(None);
            }
            let functions = Module::read(&Context::create(), &path)?.definitions();
            self.0.insert(key.clone(), Parsed { key: key.clone(), path, functions });
        }
        Ok(self.0.get(&key))
    }

    /// Puts the unit's object at `object`. Returns false if it was left to another worker.
    pub fn compile(
        &mut self,
        shop: &Shop,
        unit: &Unit,
        recipe: &Recipe,
        object: &Path,
        patience: Patience,
    ) -> Result<bool> {
        if !unit.has_ir() {
            let source = [unit.source.as_os_str()];
            let assemble = || clang(shop, unit, &Pipeline::default(), &source, object);
            return shop.lasting.fetch(&key(unit)?, object, patience, assemble);
        }
        let Some(parsed) = self.parse(shop, unit, recipe, patience)? else { return Ok(false) };
        let draft = recipe.draft.map(|draft| draft.within(parsed));
        let source = unit.folder.join(&unit.source);
        let defines =
            |name: &str| parsed.functions.iter().any(|it| it.symbol == name || it.readable == name);
        let narrow = |pipeline: &Pipeline| match &draft {
            Some(draft) if draft.hot.is_empty() => {
                Pipeline { level: pipeline.level, lto: pipeline.lto, ..Pipeline::default() }
            }
            _ => pipeline.within(&source, defines),
        };
        let key = key(&(&parsed.key, narrow(&recipe.identity), &draft))?;
        shop.recent.fetch(&key, object, patience, || {
            let pipeline = narrow(recipe.pipeline);
            let bitcode = match &draft {
                Some(draft) => drafted(shop, parsed, draft, object.with_extension("bc"))?,
                None if bitcode_says_all(unit) => parsed.path.clone(),
                None => return clang(shop, unit, &pipeline, &[unit.source.as_os_str()], object),
            };
            optimise(shop, unit, &pipeline, &bitcode, object)
        })
    }
}

impl Draft {
    fn within(&self, parsed: &Parsed) -> Self {
        let names = parsed.functions.iter().map(|function| base_name(&function.symbol));
        let among = |set: &BTreeSet<String>| {
            names.clone().filter_map(|name| set.get(name).cloned()).collect()
        };
        Self { hot: among(&self.hot), unused: among(&self.unused) }
    }

    fn effort(&self, symbol: &str) -> Effort {
        match base_name(symbol) {
            name if self.hot.contains(name) => Effort::Full,
            name if self.unused.contains(name) => Effort::Unused,
            _ => Effort::Least,
        }
    }
}

/// Has LLVM and the plugin build their tables now, so that each fork finds them ready.
pub fn warm_up(shop: &Shop) -> Result<()> {
    let (path, context) = (shop.own.join("warm-up.ll"), Context::create());
    fs::write(&path, include_str!("warm-up.ll"))?;
    // This pipeline sets no option, which would stay set for every candidate.
    let (module, pipeline) = (Module::read(&context, &path)?, Pipeline::default());
    compile::compile_bitcode(module, &pipeline, &shop.board.core.name, Format::Object).map(drop)
}

fn drafted(shop: &Shop, parsed: &Parsed, draft: &Draft, path: PathBuf) -> Result<PathBuf> {
    shop.lasting.fetch(&key(&(&parsed.key, draft))?, &path, Patience::Wait, || {
        let context = Context::create();
        let bitcode = Module::read(&context, &parsed.path)?.draft(|symbol| draft.effort(symbol));
        Ok(fs::write(&path, bitcode)?)
    })?;
    Ok(path)
}

fn bitcode_says_all(unit: &Unit) -> bool {
    let starts = |starts: &[&str], flag: &str| starts.iter().any(|start| flag.starts_with(start));
    let groups = compile::group(unit.flags.iter().map(String::as_str));
    groups.iter().all(|words| starts(FRONT_END_FLAGS, &words[0]) && !starts(&EXCEPTIONS, &words[0]))
}

fn optimise(
    shop: &Shop,
    unit: &Unit,
    pipeline: &Pipeline,
    bitcode: &Path,
    object: &Path,
) -> Result<()> {
    if !bitcode_says_all(unit) || pipeline.optimises_at_link() || plugin_override().is_some() {
        return clang(shop, unit, pipeline, &["-xir".as_ref(), bitcode.as_os_str()], object);
    }
    let what = format!("compiling {}", unit.source.display());
    let compile = || {
        llvm::exit_on_failure("error")?;
        std::env::set_current_dir(&unit.folder)?;
        let context = Context::create();
        let module = Module::read(&context, bitcode)?;
        let cpu = module.cpu().unwrap_or_else(|| shop.board.core.name.clone());
        Ok(fs::write(object, compile::compile_bitcode(module, pipeline, &cpu, Format::Object)?)?)
    };
    child::run(&what, &shop.limits, compile).map(drop)
}

/// Runs the driver with the unit's flags and `more`.
pub fn clang(
    shop: &Shop,
    unit: &Unit,
    pipeline: &Pipeline,
    more: &[&OsStr],
    output: &Path,
) -> Result<()> {
    let flags = unit.flags.iter().map(String::as_str).chain(QUIET_FLAGS).chain(["-c", "-o"]);
    let arguments = flags.map(OsStr::new).chain([output.as_os_str()]).chain(more.iter().copied());
    let mut command = Compilation::with_pipeline(unit.language, arguments, pipeline)?.command()?;
    let what = format!("compiling {}", unit.source.display());
    child::execute(&what, &shop.limits, command.current_dir(&unit.folder)).map(drop)
}
