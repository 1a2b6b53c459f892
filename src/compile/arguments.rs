//! Reads from a clang command line the little that the driver must know, and takes out its own options.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::sdk::Sdk;
use super::{bare_metal, gcc};
use crate::config::names;
use crate::llvm;

const PIPELINE: &str = "--pipeline";
const DISABLE_PASS: &str = "--disable-pass";
/// GCC's leave to write old values back, and its opposite. Clang has neither.
const STORE_RACES: [&str; 2] = ["-fallow-store-data-races", "-fno-allow-store-data-races"];
/// An option of GNU's linkers that lld lacks, so the driver takes it out and obeys it.
pub const NO_FIX: &str = "--no-fix-cortex-a8";

/// Options whose value is the next argument, and so is neither an input nor an option.
const TAKES_NEXT: [&str; 41] = [
    "--output",
    "--param",
    "--specs",
    "--sysroot",
    "--target",
    "-B",
    "-D",
    "-F",
    "-I",
    "-L",
    "-MF",
    "-MJ",
    "-MQ",
    "-MT",
    "-T",
    "-Tbss",
    "-Tdata",
    "-Ttext",
    "-U",
    "-Xassembler",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
    "-e",
    "-idirafter",
    "-imacros",
    "-include",
    "-include-pch",
    "-iprefix",
    "-iquote",
    "-isysroot",
    "-isystem",
    "-mllvm",
    "-o",
    "-specs",
    "-target",
    "-u",
    "-x",
    "-z",
    PIPELINE,
    DISABLE_PASS,
];
const STOPS_BEFORE_LINKING: [&str; 7] =
    ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--precompile"];

/// A command line, with response files read and each option joined to its value by `=`.
#[derive(Debug, Default)]
pub struct Arguments {
    /// What clang gets.
    pub for_clang: Vec<OsString>,
    pub pipeline: Option<PathBuf>,
    pub disabled_passes: Vec<String>,
    pub allows_store_races: bool,
    /// Whether the linker was to get [`NO_FIX`].
    pub refuses_erratum_fix: bool,
    /// Whether emitted bitcode goes straight to the code generator.
    pub has_final_bitcode: bool,
    /// The files to compile or link.
    pub inputs: Vec<PathBuf>,
    options: Vec<OsString>,
    has_linker_input: bool,
    /// The words after the one that is being read.
    unread: VecDeque<OsString>,
}

impl Arguments {
    /// Reads a command line, and what it implies: the flags of an SDK, or bare metal's target.
    pub fn parse(given: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let given = Vec::from_iter(given);
        let parsed = Self::parse_alone(&given)?;
        let specs = parsed.starting_with(&["--specs="]).filter_map(|it| after(it, "--specs="));
        let has_bare_specs = specs.map(Path::new).any(bare_metal::is_its_specs);
        let applies = |sdk: &Sdk| {
            parsed.is_for_arm_linux() && parsed.sysroot().is_none_or(|folder| sdk.is_at(folder))
        };
        let implied = if has_bare_specs && parsed.target().is_none() {
            vec![format!("--target={}", bare_metal::TRIPLE)]
        } else if let Some(sdk) = Sdk::from_environment().filter(applies) {
            optional(sdk.flags()?)
        } else {
            return Ok(parsed);
        };
        Self::parse_alone(&Vec::from_iter(implied.into_iter().map(OsString::from).chain(given)))
    }

    fn parse_alone(given: &[OsString]) -> Result<Self> {
        let expand = |argument: &OsString| match argument.as_bytes().starts_with(b"@") {
            true => llvm::expand_response_file(argument),
            false => Ok(vec![argument.clone()]),
        };
        let expanded = given.iter().map(expand).collect::<Result<Vec<_>>>()?;
        let mut parsed = Self { unread: expanded.concat().into(), ..Self::default() };
        let mut waiting = None;
        for (argument, words) in given.iter().zip(expanded) {
            let mut kept = Vec::new();
            for word in &words {
                parsed.unread.pop_front();
                kept.extend(parsed.read(word, &mut waiting)?);
            }
            // A response file may hold more than a command line can.
            parsed.for_clang.extend(if kept == words { vec![argument.clone()] } else { kept });
        }
        if let Some(option) = waiting {
            bail!("{option} needs a value");
        }
        Ok(parsed)
    }

    /// Takes in one word, and gives those for clang. `waiting` is an option that lacks its value.
    fn read(&mut self, word: &OsStr, waiting: &mut Option<&'static str>) -> Result<Vec<OsString>> {
        if let Some(option) = waiting.take() {
            let replaced = self.read_option([OsStr::new(option), word].join(OsStr::new("=")))?;
            let value = self.without_no_fix(word, option == "-Xlinker");
            return Ok(replaced.unwrap_or_else(|| vec![option.into(), value]));
        }
        *waiting = TAKES_NEXT.into_iter().find(|option| word == *option);
        if waiting.is_some() {
            return Ok(Vec::new());
        }
        if word.as_bytes().starts_with(b"-") && word != "-" {
            let replaced = self.read_option(word.to_owned())?;
            return Ok(replaced.unwrap_or_else(|| vec![self.without_no_fix(word, false)]));
        }
        let input = PathBuf::from(word);
        self.has_linker_input |= !self.is_header(&input);
        self.inputs.push(input);
        Ok(vec![word.to_owned()])
    }

    /// Puts an option that every linker ignores in the place of [`NO_FIX`].
    fn without_no_fix(&mut self, word: &OsStr, is_for_linker: bool) -> OsString {
        const HARMLESS: &str = "-g";
        match word.to_str().filter(|text| is_for_linker || text.starts_with("-Wl,")) {
            Some(text) if text.split(',').any(|option| option == NO_FIX) => {
                self.refuses_erratum_fix = true;
                text.replace(NO_FIX, HARMLESS).into()
            }
            _ => word.to_owned(),
        }
    }

    /// Gives what clang gets in the place of an option, if not the option itself.
    fn read_option(&mut self, option: OsString) -> Result<Option<Vec<OsString>>> {
        let text = option.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        let value = || after(&option, &format!("{name}=")).filter(|value| !value.is_empty());
        let missing = || format!("{name} needs a value");
        if name == PIPELINE {
            self.pipeline = Some(value().with_context(missing)?.into());
        } else if name == DISABLE_PASS {
            let passes = value().with_context(missing)?.to_string_lossy();
            self.disabled_passes.extend(passes.split(',').map(|pass| pass.trim().to_owned()));
        } else if STORE_RACES.contains(&&*text) {
            self.allows_store_races = text == STORE_RACES[0];
        } else if [PIPELINE, DISABLE_PASS].iter().any(|ours| is_slip_of(name, ours)) {
            bail!(names::unknown("option", name, [PIPELINE, DISABLE_PASS]));
        } else if name == "-specs" || bare_metal::OPTIONS.contains(&name) {
            let name = format!("--{}=", name.trim_start_matches('-'));
            self.options.push(joined(&name, value().with_context(missing)?.as_ref()));
        } else if gcc::is_void(&text, self.unread.iter()) {
            // Clang must not see it.
        } else if let Some(architecture) = gcc::architecture_for(&text) {
            let architecture = self.value(&["-march="]).is_none().then_some(architecture);
            let mut words = Vec::new();
            for word in ["-mcpu=generic".to_owned()].into_iter().chain(architecture) {
                words.extend(self.read_option((&word).into())?.unwrap_or(vec![word.into()]));
            }
            return Ok(Some(words));
        } else {
            self.has_linker_input |=
                ["-l", "-Wl,", "-Xlinker"].iter().any(|start| text.starts_with(start));
            let replaced =
                gcc::translate(&text)?.map(|it| Vec::from_iter(it.into_iter().map(Into::into)));
            // The driver asks about both forms. Only the first tells the FPU of an architecture.
            let is_architecture = name == "-march";
            self.options.push(option);
            self.options.extend(replaced.iter().flatten().filter(|_| !is_architecture).cloned());
            return Ok(replaced);
        }
        Ok(Some(Vec::new()))
    }

    fn is_header(&self, input: &Path) -> bool {
        match self.value(&["-x=", "-x"]).filter(|language| *language != "none") {
            Some(language) => language.ends_with("-header"),
            None => input
                .extension()
                .is_some_and(|end| ["h", "hh", "hpp", "hxx"].iter().any(|h| end == *h)),
        }
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|given| given == option)
    }

    /// Whether the last of the options `-fNAME` and `-fno-NAME`, under any of `names`, says no.
    pub fn turns_off(&self, names: &[&str]) -> bool {
        let says_no = |option: &OsString| {
            let flag = option.to_str()?.strip_prefix("-f")?;
            names.contains(&flag.trim_start_matches("no-")).then(|| flag.starts_with("no-"))
        };
        self.options.iter().rev().find_map(says_no).unwrap_or(false)
    }

    /// What follows the last option that starts with one of `spellings`.
    pub fn path(&self, spellings: &[&str]) -> Option<&Path> {
        let mut newest_first = self.options.iter().rev();
        newest_first
            .find_map(|option| spellings.iter().find_map(|start| after(option, start)))
            .map(Path::new)
    }

    /// Like [`Self::path`], for text.
    pub fn value(&self, spellings: &[&str]) -> Option<&str> {
        self.path(spellings)?.to_str()
    }

    /// All options that start with one of `spellings`, in their order.
    pub fn starting_with(&self, spellings: &[&str]) -> impl Iterator<Item = &OsString> {
        self.options.iter().filter(|option| spellings.iter().any(|it| after(option, it).is_some()))
    }

    /// Whether the linker gets a script, in any spelling.
    pub fn has_linker_script(&self) -> bool {
        const ADDRESSES: [&str; 6] =
            ["-Tbss", "-Tdata", "-Tldata-segment", "-Trodata-segment", "-Ttext", "-Ttext-segment"];
        let is_script = |word: &str| {
            let name = word.split('=').next().unwrap_or(word);
            ["--script", "-script", "--default-script", "-dT"].contains(&name)
                || name.starts_with("-T") && !ADDRESSES.contains(&name)
        };
        self.starting_with(&["-T", "-Wl,", "-Xlinker="]).any(|option| {
            let text = option.to_string_lossy();
            text.trim_start_matches("-Xlinker=").split(',').any(is_script)
        })
    }

    pub fn target(&self) -> Option<&str> {
        self.value(&["--target=", "-target="])
    }

    pub fn is_for_arm_linux(&self) -> bool {
        self.target().is_none_or(|triple| {
            (triple.starts_with("arm") || triple.starts_with("thumb")) && triple.contains("linux")
        })
    }

    pub fn sysroot(&self) -> Option<&Path> {
        self.path(&["--sysroot="])
    }

    pub fn float_abi(&self) -> Option<&str> {
        self.value(&["-mfloat-abi="])
    }

    pub fn links(&self) -> bool {
        self.has_linker_input && !STOPS_BEFORE_LINKING.iter().any(|option| self.has(option))
    }

    /// The files that clang will write, and delete if it fails.
    pub fn outputs(&self) -> Vec<PathBuf> {
        if let Some(output) = self.path(&["-o=", "--output=", "-o"]) {
            return vec![output.to_owned()];
        }
        if self.links() {
            return vec!["a.out".into()];
        }
        let extension = match (self.has("-S"), self.has("-emit-llvm")) {
            (true, true) => "ll",
            (true, false) => "s",
            (false, true) => "bc",
            (false, false) => "o",
        };
        let names = self.inputs.iter().filter_map(|input| input.file_name());
        names.map(|name| Path::new(name).with_extension(extension)).collect()
    }
}

/// Splits a command line into inputs and options, each option with its value.
pub fn group<'a>(mut words: impl Iterator<Item = &'a str>) -> Vec<Vec<String>> {
    let mut groups = Vec::new();
    while let Some(word) = words.next() {
        let value = TAKES_NEXT.contains(&word).then(|| words.next()).flatten();
        groups.push([word].into_iter().chain(value).map(String::from).collect());
    }
    groups
}

/// Marks flags as ones that clang may have no use for, without a warning.
pub fn optional<S: From<&'static str>>(mut flags: Vec<S>) -> Vec<S> {
    if !flags.is_empty() {
        flags.insert(0, "--start-no-unused-arguments".into());
        flags.push("--end-no-unused-arguments".into());
    }
    flags
}

/// An option and its value as one word.
pub fn joined(option: &str, path: &Path) -> OsString {
    [OsStr::new(option), path.as_os_str()].join(OsStr::new(""))
}

fn after<'a>(option: &'a OsStr, start: &str) -> Option<&'a OsStr> {
    option.as_bytes().strip_prefix(start.as_bytes()).map(OsStr::from_bytes)
}

/// Whether `name` is a typing slip of one of the driver's options, which clang could not suggest.
fn is_slip_of(name: &str, ours: &str) -> bool {
    const MOST_SLIPS: usize = 2;
    name.len().abs_diff(ours.len()) <= MOST_SLIPS && strsim::osa_distance(name, ours) <= MOST_SLIPS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(line.split(' ').map(OsString::from)).unwrap()
    }

    #[test]
    fn takes_out_its_own_options_in_both_spellings() {
        let arguments = parse("--pipeline stock -c --disable-pass=a,b x.c --disable-pass c");
        assert_eq!(arguments.for_clang, ["-c", "x.c"]);
        assert_eq!(arguments.pipeline, Some("stock".into()));
        assert_eq!(arguments.disabled_passes, ["a", "b", "c"]);
    }

    #[test]
    fn the_value_of_an_option_is_no_option() {
        let arguments = parse("-O2 -Xlinker -O1 -o -c x.c");
        assert_eq!(arguments.value(&["-O"]), Some("2"));
        assert!(arguments.links());
        assert_eq!(arguments.outputs(), [Path::new("-c")]);
    }

    #[test]
    fn a_linker_script_is_seen_in_any_spelling_and_an_address_is_none() {
        for line in
            ["-T l", "-Ttext.ld", "-Wl,-Map=m,-T,l", "-Xlinker -T -Xlinker l", "-Wl,--script=l"]
        {
            assert!(parse(line).has_linker_script(), "{line}");
        }
        for line in ["-Wl,-Ttext=0x8000", "-Wl,-Tbss,0", "-Ttext=0", "-Wl,-Map=m"] {
            assert!(!parse(line).has_linker_script(), "{line}");
        }
    }

    #[test]
    fn queries_and_headers_do_not_link() {
        for line in ["-v", "-print-search-dirs -I dir", "a.h -o a.pch", "-x c++-header a -o a.pch"]
        {
            assert!(!parse(line).links(), "{line}");
        }
    }
}
