//! The headers, start files and libraries of `arm-none-eabi-gcc`.
//!
//! Which they are depends on its table of multilibs and on the user's specs files, so it is asked.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::arguments::{Arguments, joined};
use super::processor::Processor;
use crate::config::cache;

pub const TRIPLE: &str = "arm-none-eabi";
const GCC: &str = "arm-none-eabi-gcc";
const PACKAGES: &str = "gcc-arm-none-eabi and libnewlib-arm-none-eabi";
/// Options that only GCC's driver understands.
pub const OPTIONS: [&str; 5] =
    ["--specs", "--oslib", "--crt0", "--picolibc-prefix", "--picolibc-buildtype"];
/// Libraries that a specs file may replace, as `nano.specs` does.
const REPLACEABLE: [&str; 5] = ["-lc", "-lg", "-lrdimon", "-lstdc++", "-lsupc++"];
/// The user's other options that bear on GCC's answer.
const DECIDING: [&str; 6] =
    ["-mthumb", "-mbig-endian", "-nostdlib", "-nostartfiles", "-nodefaultlibs", "-nolibc"];
/// Stands for the user's files in GCC's link.
const INPUTS: &str = "--cortune-inputs";
const USERS_SCRIPT: &str = "cortune-script";

/// Whether the flags ask for ARM code without an operating system.
pub fn is_wanted(arguments: &Arguments) -> bool {
    let is_bare = |triple: &str| {
        (triple.starts_with("arm") || triple.starts_with("thumb"))
            && !triple.contains("linux")
            && (triple.ends_with("-eabi") || triple.ends_with("-eabihf"))
    };
    arguments.target().is_some_and(is_bare)
}

/// Whether a specs file of this name comes with newlib or picolibc.
pub fn is_its_specs(file: &Path) -> bool {
    let names = ["nano", "nosys", "rdimon", "picolibc", "picolibcpp"];
    file.file_stem().is_some_and(|stem| names.iter().any(|name| stem == *name))
}

/// GCC for bare metal, set up for one command line.
pub struct BareMetal {
    gcc: PathBuf,
    options: Vec<OsString>,
    has_picolibc: bool,
}

impl BareMetal {
    /// Gives nothing for a command line that needs no C library, if GCC is not there.
    pub fn find(arguments: &Arguments) -> Result<Option<Self>> {
        let mut options: Vec<_> = arguments.starting_with(&OPTIONS).cloned().collect();
        let Ok(gcc) = which::which(GCC) else {
            let needs_it = !options.is_empty() || arguments.links() && !arguments.has("-nostdlib");
            ensure!(!needs_it, "there is no {GCC} to take the C library from; install {PACKAGES}");
            return Ok(None);
        };
        let mentions = |name| options.iter().any(|it| it.to_string_lossy().contains(name));
        let has_picolibc = mentions("picolibc");
        let has_script = arguments.has_linker_script();
        // A program that has said nothing of its board talks to the debugger, or to the emulator.
        let knows_its_board = options.iter().any(|option| option != "--specs=nano.specs")
            || has_script
            || arguments.has("-nostartfiles");
        if !knows_its_board && arguments.links() && !arguments.has("-nostdlib") {
            // Parts of libstdc++ that few programs use call functions that newlib lacks.
            options.extend(["--specs=rdimon.specs", "-Wl,--gc-sections"].map(OsString::from));
        }
        let Some(processor) = Processor::of(arguments).flags_for_gcc() else { return Ok(None) };
        options.extend(processor.into_iter().map(OsString::from));
        options.extend(DECIDING.iter().filter(|it| arguments.has(it)).map(OsString::from));
        options.extend(arguments.starting_with(&["-DPICOLIBC_"]).cloned());
        // GCC only has to know that there is one.
        options.extend(has_script.then(|| format!("-T{USERS_SCRIPT}").into()));
        Ok(Some(Self { gcc, options, has_picolibc }))
    }

    /// What GCC prints about its work.
    fn ask(&self, program: &Path, question: &[&str]) -> Result<String> {
        let mut gcc = Command::new(program);
        gcc.args(&self.options).args(question).env("LC_ALL", "C").stdin(Stdio::null());
        let output = gcc.output().with_context(|| format!("cannot run {}", program.display()))?;
        let printed = String::from_utf8_lossy(&output.stderr).into_owned();
        let cause = printed.lines().find(|line| line.contains("error: ")).unwrap_or(&printed);
        ensure!(output.status.success(), "cannot find the C library for bare metal: {cause}");
        Ok(printed)
    }

    /// Flags that compile against the C library.
    pub fn flags(&self, arguments: &Arguments) -> Result<Vec<OsString>> {
        let mut flags = Vec::from_iter(self.has_picolibc.then(|| "-ftls-model=local-exec".into()));
        if arguments.has("-nostdinc") || arguments.has("-nostdlibinc") {
            return Ok(flags);
        }
        let printed = match self.ask(&self.gcc, &["-xc++", "-E", "-v", "-"]) {
            // Clang knows CPUs that GCC does not, and the source may need no library.
            Err(_) if arguments.starting_with(&OPTIONS).next().is_none() => return Ok(flags),
            printed => printed?,
        };
        let list = printed.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        let folders = list.map_while(|line| line.strip_prefix(' '));
        let folders: Vec<_> = folders.flat_map(|it| Path::new(it).canonicalize()).collect();
        // Clang has its own intrinsics and limits, and its headers come between these two kinds.
        let is_gccs =
            |folder: &Path| folder.ends_with("include-fixed") || folder.join("arm_neon.h").exists();
        flags.push("-nostdlibinc".into());
        for folder in folders.iter().filter(|folder| !is_gccs(folder)) {
            let is_cxx = folder.iter().any(|part| part == "c++");
            flags.push(joined(if is_cxx { "-stdlib++-isystem" } else { "-idirafter" }, folder));
        }
        Ok(flags)
    }

    /// Whether [`Self::linker_words`] stand for this argument.
    pub fn links_itself(argument: &OsString) -> bool {
        REPLACEABLE.iter().any(|library| argument == library)
    }

    /// What the linker needs before the user's files, and after them.
    pub fn linker_words(
        &self,
        arguments: &Arguments,
        is_cxx: bool,
        is_lld: bool,
    ) -> Result<[Vec<OsString>; 2]> {
        let driver = self.gcc.with_file_name(if is_cxx { "arm-none-eabi-g++" } else { GCC });
        let mut question = vec!["-###", "-fno-use-linker-plugin", "-Xlinker", INPUTS];
        question.extend(REPLACEABLE.iter().filter(|library| arguments.has(library)));
        let printed = self.ask(&driver, &question)?;
        let unclear = || format!("{} does not say how it would link", driver.display());
        let line = printed.lines().rfind(|line| line.starts_with(' ') && line.contains(INPUTS));
        let words = line.and_then(shlex::split).with_context(unclear)?;
        let split = words.iter().position(|word| word == INPUTS).with_context(unclear)?;

        let folders: Vec<_> = words.iter().filter_map(|word| word.strip_prefix("-L")).collect();
        let adapt = |word: &String| match word.strip_prefix("-T") {
            Some(script) if is_lld => script_for_lld(script, &folders),
            _ => Ok(word.into()),
        };
        let adapted = |words: &[String]| -> Result<Vec<OsString>> {
            let is_placeholder = |word: &&String| *word == "-T" || word.ends_with(USERS_SCRIPT);
            // lld needs no groups, and refuses those within others.
            let is_group = |word: &&String| is_lld && word.ends_with("-group");
            words
                .iter()
                .filter(|word| !is_placeholder(word) && !is_group(word))
                .map(adapt)
                .collect()
        };
        let (mut before, after) = (adapted(&words[1..split])?, adapted(&words[split + 1..])?);
        if is_lld && !self.has_picolibc && !arguments.has_linker_script() {
            before.push(cache::unpack("bare_metal.ld", include_bytes!("bare_metal.ld"))?.into());
        }
        // As in GNU's linker for this target, exception tables hold relative addresses. It
        // would warn that clang's objects speak of the stack while GCC's do not.
        before.extend(["--target2=rel", "-znoexecstack"].map(OsString::from));
        Ok([before, after])
    }
}

/// The option for a library's own script, less the one keyword of picolibc's that lld lacks.
fn script_for_lld(name: &str, folders: &[&str]) -> Result<OsString> {
    let mut places = folders.iter().map(|folder| Path::new(folder).join(name));
    let script = places.find_map(|path| std::fs::read_to_string(path).ok());
    let script = script.with_context(|| format!("cannot find the linker script {name}"))?;
    let adapted = cache::unpack("script.ld", script.replace("ALIGN_WITH_INPUT", "").as_bytes())?;
    Ok(joined("-T", &adapted))
}
