//! A build as separate compilations and one link.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::compile::Language;
use crate::config::board::Board;
use crate::config::experiment::Program;

const CXX_EXTENSIONS: [&str; 6] = ["cc", "cpp", "cxx", "c++", "C", "ii"];
const OTHER_IR_EXTENSIONS: [&str; 4] = ["c", "i", "bc", "ll"];
const ASSEMBLY_EXTENSIONS: [&str; 3] = ["s", "S", "sx"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub units: Vec<Unit>,
    pub link: Link,
}

/// The compilation of one source file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unit {
    pub language: Language,
    /// Where the compiler runs.
    pub folder: PathBuf,
    pub flags: Vec<String>,
    pub source: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub language: Language,
    pub folder: PathBuf,
    pub words: Vec<Word>,
}

/// One of the link's arguments.
#[derive(Clone, Serialize, Deserialize)]
pub enum Word {
    Text(String),
    /// The object of the unit with this index.
    Object(usize),
}

impl Plan {
    /// Does what `cortune cc` does with the [`arguments`] of a program that lists its sources.
    pub fn of_sources(program: &Program, board: &Board) -> Self {
        let (language, folder) = (Language::C, program.folder.clone());
        let flags = compile_flags(program, board);
        let mut words: Vec<_> = flags.iter().cloned().map(Word::Text).collect();
        let mut units = Vec::new();
        for source in sources(program) {
            if is_source(&source) {
                words.push(Word::Object(units.len()));
                units.push(Unit { language, folder: folder.clone(), flags: flags.clone(), source });
            } else {
                words.push(Word::Text(source.display().to_string()));
            }
        }
        words.extend(link_flags(program).map(Word::Text));
        Self { units, link: Link { language, folder, words } }
    }
}

impl Unit {
    /// Stands for a link, where only the files that its `flags` name matter.
    pub fn without_source(folder: &Path, flags: Vec<String>) -> Self {
        Self { language: Language::C, folder: folder.to_owned(), flags, source: PathBuf::new() }
    }

    /// Whether the source becomes LLVM IR, as assembly does not.
    pub fn has_ir(&self) -> bool {
        !has_extension(&self.source, &ASSEMBLY_EXTENSIONS)
    }
}

/// The arguments of the one `cortune cc` that builds a program from its sources.
pub fn arguments(program: &Program, board: &Board) -> Vec<String> {
    let sources = sources(program).map(|source| source.display().to_string());
    compile_flags(program, board).into_iter().chain(sources).chain(link_flags(program)).collect()
}

/// The flags that choose the board's core.
pub fn target_flags(board: &Board) -> Vec<String> {
    let small_fpu = (!board.neon).then(|| "-mfpu=vfpv3-d16".to_owned());
    [format!("-mcpu={}", board.core.name)].into_iter().chain(small_fpu).collect()
}

pub fn is_source(path: &Path) -> bool {
    let kinds = [&CXX_EXTENSIONS[..], &OTHER_IR_EXTENSIONS, &ASSEMBLY_EXTENSIONS];
    kinds.iter().any(|extensions| has_extension(path, extensions))
}

/// The sources as a user in the program's folder writes them, which `__FILE__` puts into the code.
fn sources(program: &Program) -> impl Iterator<Item = PathBuf> {
    program.sources.iter().map(|source| {
        let short = source.strip_prefix(&program.folder).unwrap_or(source);
        let looks_like_option = short.to_string_lossy().starts_with(['-', '@']);
        if looks_like_option { Path::new(".").join(short) } else { short.to_owned() }
    })
}

fn compile_flags(program: &Program, board: &Board) -> Vec<String> {
    [target_flags(board), vec!["-O3".to_owned()], program.flags.clone()].concat()
}

fn link_flags(program: &Program) -> impl Iterator<Item = String> {
    let has_cxx = program.sources.iter().any(|source| has_extension(source, &CXX_EXTENSIONS));
    let ours = ["-static"].into_iter().chain(has_cxx.then_some("-lstdc++")).chain(["-lm"]);
    program.link.iter().cloned().chain(ours.map(String::from))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found == *extension))
}
