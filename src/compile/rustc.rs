//! The steps of a build under `cortune cargo`.
//!
//! rustc cannot load the plugin. So it writes unoptimised bitcode where it would write objects, and
//! we compile that: in a library as soon as rustc has ended, and in a program on its way to the
//! linker. Under link-time optimisation the libraries keep their bitcode, which rustc merges with
//! the program's.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context as _, Result, ensure};
use inkwell::context::Context;
use object::read::archive::ArchiveFile;

use super::cargo::{LINKER, Settings, TARGETS};
use super::{Compilation, Language, toolchain};
use crate::llvm::{self, BITCODE_MAGIC, Module};

/// Tell the linker's step the crate's `opt-level`, its target and its [`Invocation::clang_flags`].
const LEVEL_VARIABLE: &str = "CORTUNE_RUST_LEVEL";
const TARGET_VARIABLE: &str = "CORTUNE_RUST_TARGET";
const FLAGS_VARIABLE: &str = "CORTUNE_RUST_FLAGS";
/// What the `cc` crate takes Rust's ARMv7 targets to have.
const SMALLEST_FPU: &str = "-mfpu=vfpv3-d16";
const NO: [&str; 4] = ["n", "no", "off", "false"];

/// The arguments that cargo gives rustc.
struct Invocation(Vec<String>);

impl Invocation {
    /// The values of an option, whether they are joined to it or follow it.
    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().enumerate().filter_map(move |(index, word)| {
            match word.strip_prefix(option)? {
                "" => self.0.get(index + 1).map(String::as_str),
                joined => Some(joined.strip_prefix('=').unwrap_or(joined)),
            }
        })
    }

    /// The values of an option under `-C`, each empty if it has none.
    fn settings(&self, name: &str) -> impl Iterator<Item = &str> {
        let all = self.values("-C").chain(self.values("--codegen"));
        let settings = all.map(|it| it.split_once('=').unwrap_or((it, "")));
        settings.filter(move |(key, _)| key.replace('_', "-") == name).map(|(_, value)| value)
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.settings(name).last()
    }

    fn is_on(&self, name: &str) -> bool {
        self.setting(name).is_some_and(|value| !NO.contains(&value))
    }

    /// Whether the last word on NEON takes it away, or something that it needs.
    fn refuses_neon(&self) -> bool {
        let features = self.settings("target-feature").flat_map(|list| list.split(','));
        let deciding = features.filter(|it| ["+neon", "-neon", "-d32", "-vfp3"].contains(it));
        deciding.last().is_some_and(|feature| feature != "+neon")
    }

    /// What the crate's settings ask of the passes, which rustc does not run.
    fn clang_flags(&self) -> Vec<&'static str> {
        let flags = [
            (self.refuses_neon(), SMALLEST_FPU),
            (self.is_on("no-vectorize-loops"), "-fno-vectorize"),
            (self.is_on("no-vectorize-slp"), "-fno-slp-vectorize"),
        ];
        flags.into_iter().filter_map(|(is_wanted, flag)| is_wanted.then_some(flag)).collect()
    }

    /// Refuses or warns of what needs rustc's own optimised code.
    fn check(&self) -> Result<()> {
        let linker = self.setting("linker").unwrap_or(LINKER);
        ensure!(
            Path::new(linker).ends_with(LINKER),
            "-Clinker={linker}: the code is compiled on its way to Cortune's linker; leave the \
             setting out, or choose one with -Clink-arg=-fuse-ld=NAME"
        );
        for kind in ["asm", "llvm-bc", "llvm-ir", "obj"] {
            if self.lists("--emit", kind) {
                eprintln!(
                    "cortune: warning: --emit={kind} writes the code before it is optimised; \
                     disassemble the program or the library instead"
                );
            }
        }
        Ok(())
    }

    fn lists(&self, option: &str, item: &str) -> bool {
        let mut items = self.values(option).flat_map(|list| list.split(','));
        items.any(|it| it.split('=').next() == Some(item))
    }

    /// The archives that rustc has written, and whose code no later step of it will read.
    fn finished_archives(&self) -> Vec<PathBuf> {
        let folder = Path::new(self.values("--out-dir").last().unwrap_or("."));
        let name = self.values("--crate-name").last().unwrap_or_default();
        let stem = format!("lib{name}{}", self.setting("extra-filename").unwrap_or_default());
        // Unless cargo says this, before the user's flags, a dependent crate wants the bitcode.
        let is_unwanted = self.settings("embed-bitcode").next().is_some_and(|it| NO.contains(&it));
        let is_final = is_unwanted && !self.is_on("lto");
        let kinds =
            [("lib", "rlib", is_final), ("rlib", "rlib", is_final), ("staticlib", "a", true)];
        let made =
            kinds.iter().filter(|(kind, _, wanted)| *wanted && self.lists("--crate-type", kind));
        made.map(|(_, extension, _)| folder.join(format!("{stem}.{extension}"))).collect()
    }
}

/// Runs `command`, which is rustc and its arguments, and compiles the libraries that it writes.
pub fn wrap(settings: &Settings, command: &[OsString]) -> Result<ExitStatus> {
    let (program, arguments) = command.split_first().context("the command of rustc is missing")?;
    let mut rustc = Command::new(program);
    rustc.args(arguments);
    let run = |rustc: &mut Command| {
        rustc.status().with_context(|| format!("cannot run {}", program.display()))
    };
    let given = Invocation(arguments.iter().flat_map(rustc_words).collect());
    let target = given.values("--target").last();
    let Some(target) = target.filter(|_| given.lists("--emit", "link")) else {
        return run(&mut rustc);
    };
    if !TARGETS.contains(&target) {
        if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
            eprintln!("cortune: warning: {target} is left to rustc; try --target {}", TARGETS[0]);
        }
        return run(&mut rustc);
    }
    rustc.env(TARGET_VARIABLE, target);
    if given.setting("target-cpu").is_none() {
        rustc.arg(format!("-Ctarget-cpu={}", settings.cpu()));
    }
    let Some(level) = given.setting("opt-level").filter(|level| *level != "0") else {
        return run(&mut rustc);
    };
    given.check()?;
    let flags = &given.clang_flags().join(" ");
    // One unit, as nothing would inline across several.
    rustc.args(["-Clinker-plugin-lto", "-Cno-prepopulate-passes", "-Ccodegen-units=1"]);
    // rustc leaves thin LTO to the linker, whose half of the pipeline expects optimised code.
    rustc.args(given.is_on("lto").then_some("-Clto=fat"));
    let status = run(rustc.env(LEVEL_VARIABLE, level).env(FLAGS_VARIABLE, flags))?;
    if status.success() {
        for archive in given.finished_archives() {
            Compiler { settings, target, level, flags }.compile_members(&archive)?;
        }
    }
    Ok(status)
}

/// Cargo passes a long command line in a file, one word a line.
fn rustc_words(argument: &OsString) -> Vec<String> {
    let argument = argument.to_string_lossy();
    match argument.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok()) {
        Some(text) => text.lines().map(String::from).collect(),
        None => vec![argument.into_owned()],
    }
}

/// Links as `cortune cc` does, once the bitcode among the `arguments` is compiled.
pub fn link(settings: &Settings, arguments: &[OsString]) -> Result<ExitStatus> {
    let scratch = tempfile::tempdir()?;
    let [target, level, flags] =
        [TARGET_VARIABLE, LEVEL_VARIABLE, FLAGS_VARIABLE].map(|name| env::var(name).ok());
    let compiler = Compiler {
        settings,
        target: target.as_deref().unwrap_or(TARGETS[0]),
        level: level.as_deref().unwrap_or("3"),
        flags: flags.as_deref().unwrap_or_default(),
    };
    let mut words = Vec::from_iter(settings.target_flags().into_iter().map(OsString::from));
    words.extend(target.iter().map(|target| clang_target(target).into()));
    for argument in arguments {
        for word in llvm::expand_response_file(argument)? {
            if is_bitcode_object(word.as_ref()) {
                let object = scratch.path().join(format!("{}.o", words.len()));
                compiler.compile(word.as_ref(), &object)?;
                words.push(object.into());
            } else {
                words.push(word);
            }
        }
    }
    // rustc expects a linker that reads bitcode, and GNU's refuse the options for that.
    if !Compilation::new(Language::C, &words)?.links_with_lld() {
        words.retain(|word| !word.as_encoded_bytes().starts_with(b"-Wl,-plugin-opt"));
    }
    Compilation::new(Language::C, words)?.run()
}

/// Compiles C or C++ for a build script, with the FPU that the Rust code has.
pub fn compile_c(
    settings: &Settings,
    language: Language,
    arguments: &[OsString],
) -> Result<ExitStatus> {
    let is_optimised = env::var("OPT_LEVEL").is_ok_and(|level| level != "0");
    let pipeline = settings.pipeline_options().into_iter().filter(|_| is_optimised);
    let ours = settings.target_flags().into_iter().chain(pipeline).map(OsString::from);
    let rust_flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let rust = Invocation(rust_flags.split('\x1f').map(String::from).collect());
    let keeps_fpu = settings.keep_fpu || rust.refuses_neon();
    let given = arguments.iter().filter(|word| keeps_fpu || *word != SMALLEST_FPU);
    Compilation::new(language, ours.chain(given.cloned()))?.run()
}

fn is_bitcode_object(path: &Path) -> bool {
    let mut start = [0; BITCODE_MAGIC.len()];
    path.extension() == Some(OsStr::new("o"))
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == BITCODE_MAGIC
}

fn clang_target(rust_target: &str) -> String {
    format!("--target={}", rust_target.replace("v7neon", "v7"))
}

/// Compiles the bitcode of one crate.
struct Compiler<'a> {
    settings: &'a Settings,
    target: &'a str,
    level: &'a str,
    /// For clang, with spaces between them.
    flags: &'a str,
}

impl Compiler<'_> {
    fn compile_members(&self, archive: &Path) -> Result<()> {
        let unreadable = || format!("cannot read {}", archive.display());
        let bytes = fs::read(archive).with_context(unreadable)?;
        let scratch = tempfile::tempdir()?;
        let mut objects = Vec::new();
        for member in ArchiveFile::parse(&*bytes).with_context(unreadable)?.members() {
            let member = member.with_context(unreadable)?;
            let contents = member.data(&*bytes).with_context(unreadable)?;
            let name = String::from_utf8_lossy(member.name());
            if contents.starts_with(BITCODE_MAGIC) && name.ends_with(".rcgu.o") {
                let object = scratch.path().join(&*name);
                fs::write(&object, contents)?;
                self.compile(&object, &object)?;
                objects.push(object);
            }
        }
        let mut archiver = Command::new(toolchain::llvm_tool("llvm-ar")?);
        let status = archiver.arg("rs").arg(archive).args(objects).status()?;
        ensure!(status.success(), "cannot write {}", archive.display());
        Ok(())
    }

    /// Clang generates the code, since only it gives each function a section for the linker to drop.
    fn compile(&self, bitcode: &Path, object: &Path) -> Result<()> {
        let Self { settings, target, level, flags: asked } = *self;
        let context = Context::create();
        let module = Module::read(&context, bitcode)?;
        let cpu = module.cpu().unwrap_or_else(|| settings.cpu().to_owned());
        if !settings.keep_fpu && !asked.contains(SMALLEST_FPU) {
            module.give_rust_best_fpu(&cpu)?;
        }
        module.retarget(&cpu);
        let prepared = tempfile::Builder::new().suffix(".bc").tempfile()?;
        fs::write(&prepared, module.bitcode())?;
        drop(module);

        let mut flags = [settings.target_flags(), settings.pipeline_options()].concat();
        flags.extend([clang_target(target), format!("-mcpu={cpu}"), format!("-O{level}")]);
        flags.extend(settings.keep_fpu.then(|| SMALLEST_FPU.to_owned()));
        flags.extend(asked.split_whitespace().map(String::from));
        let as_rustc =
            ["-fPIC", "-ffunction-sections", "-fdata-sections", "-Xclang=-fmerge-functions"];
        let words = flags.iter().map(String::as_str).chain(as_rustc).chain(["-w", "-c", "-o"]);
        let words = words.map(OsStr::new).chain([object.as_os_str(), prepared.path().as_os_str()]);
        let status = Compilation::new(Language::C, words)?.run()?;
        ensure!(status.success(), "cannot compile rustc's bitcode: clang ended with {status}");
        Ok(())
    }
}
