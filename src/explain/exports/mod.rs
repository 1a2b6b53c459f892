//! Compares what a library exports with what its public headers declare.

mod library;
mod script;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Serialize;

use self::library::{Export, Library};
use super::build::finish;
use crate::compile::{DEFAULT_CPU, toolchain};
use crate::llvm::headers::{Interface, Reader};
use crate::llvm::ir::Place;
use crate::llvm::symbols::{demangle, short_name};

/// Symbols that linkers and start-up files define, without their underscores at both ends.
const LINKER_MADE: [&str; 18] = [
    "init",
    "fini",
    "edata",
    "end",
    "etext",
    "bss_start",
    "bss_end",
    "data_start",
    "dso_handle",
    "exidx_start",
    "exidx_end",
    "executable_start",
    "ehdr_start",
    "gmon_start",
    "DYNAMIC",
    "GLOBAL_OFFSET_TABLE",
    "PROCEDURE_LINKAGE_TABLE",
    "TMC_END",
];
/// The bounds of a section, and what LLVM and GCC keep for themselves.
const LINKER_MADE_STARTS: [&str; 5] = ["__start_", "__stop_", "__gnu_lto_", "llvm.", "DW.ref."];
/// The C library's allocator, which a library may replace for the whole process.
const ALLOCATOR: [&str; 11] = [
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "free",
    "aligned_alloc",
    "memalign",
    "posix_memalign",
    "valloc",
    "pvalloc",
    "malloc_usable_size",
];
/// The global operators `new`, `new[]`, `delete` and `delete[]`.
const ALLOCATOR_STARTS: [&str; 4] = ["_Znw", "_Zna", "_Zdl", "_Zda"];

/// The verdict on a library. It is also the JSON.
#[derive(Debug, Serialize)]
pub struct Audit {
    /// Exports that the headers declare or need.
    pub declared: usize,
    /// Exports that a linker made, which are no mismatch.
    pub linker_made: Vec<String>,
    pub undeclared: Vec<Undeclared>,
    pub missing: Vec<Missing>,
    /// The version script that hides `undeclared`.
    pub script: String,
}

#[derive(Debug, Serialize)]
pub struct Undeclared {
    pub symbol: String,
    pub name: String,
    pub version: Option<String>,
    pub is_weak: bool,
}

#[derive(Debug, Serialize)]
pub struct Missing {
    pub symbol: String,
    pub name: String,
    pub place: Place,
    /// What the library has in its place, if anything.
    pub hint: Option<String>,
}

impl Audit {
    /// `flags` are clang's, for the headers. No other thread may be running.
    pub fn new(path: &Path, headers: &[PathBuf], flags: &[String]) -> Result<Self> {
        let library = Library::read(path)?;
        let interface = read_headers(&library, headers, flags)?;
        let declared: HashSet<_> =
            interface.declarations.values().flat_map(|it| &it.symbols).collect();
        let readable: HashSet<_> = declared.iter().map(|symbol| demangle(symbol)).collect();
        let (mut kept, mut extra, mut linker_made) = (Vec::new(), Vec::new(), Vec::new());
        for export in &library.exports {
            // An old version serves programs that were built with older headers.
            if declared.contains(&export.symbol)
                || !export.is_default
                || replaces_allocator(&export.symbol)
                || is_implied(export, &interface, &readable)
            {
                kept.push(export);
            } else if is_linker_made(&export.symbol) {
                linker_made.push(export.symbol.clone());
            } else {
                extra.push(export);
            }
        }
        let describe = |export: &&Export| Undeclared {
            symbol: export.symbol.clone(),
            name: demangle(&export.symbol),
            version: export.version.clone(),
            is_weak: export.is_weak,
        };
        Ok(Self {
            declared: kept.len(),
            linker_made,
            undeclared: extra.iter().map(describe).collect(),
            missing: missing(&library, &interface),
            script: script::write(&library.versions, &kept, &extra),
        })
    }

    pub fn is_clean(&self) -> bool {
        self.undeclared.is_empty() && self.missing.is_empty()
    }
}

/// A `.h` may be C or C++, so the likelier is tried first.
fn read_headers(library: &Library, headers: &[PathBuf], flags: &[String]) -> Result<Interface> {
    let resolve = |path: &PathBuf| {
        path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
    };
    let headers = headers.iter().map(resolve).collect::<Result<Vec<_>>>()?;
    headers.iter().try_for_each(crate::config::names::check_text)?;
    let clang = toolchain::llvm_tool("clang")?;
    let resources = finish(Command::new(&clang).arg("-print-resource-dir"))?;
    let mut common = vec![format!("-resource-dir={}", String::from_utf8_lossy(&resources).trim())];
    // Cross compilers' headers are found from where clang is.
    common.extend(["-ccc-install-dir".to_owned(), clang.with_file_name("").display().to_string()]);
    if library.is_arm {
        common.extend([format!("--target={}", toolchain::TRIPLE), format!("-mcpu={DEFAULT_CPU}")]);
    }
    let reader = Reader::load(&clang.with_file_name("../lib"))?;
    let read = |language: &str| {
        reader.read(&headers, &[&common[..], &[language.to_owned()], flags].concat())
    };
    let is_cxx = library.exports.iter().any(|export| export.symbol.starts_with("_Z"))
        || headers
            .iter()
            .any(|header| header.extension().is_none_or(|it| !it.eq_ignore_ascii_case("h")));
    let (first, second) = if is_cxx { ("-xc++", "-xc") } else { ("-xc", "-xc++") };
    read(first).or_else(|error| read(second).map_err(|_| error))
}

/// Hidden, it would make blocks that the rest of the process frees with another allocator.
fn replaces_allocator(symbol: &str) -> bool {
    ALLOCATOR.contains(&symbol) || ALLOCATOR_STARTS.iter().any(|it| symbol.starts_with(it))
}

fn is_linker_made(symbol: &str) -> bool {
    symbol.starts_with('_') && LINKER_MADE.contains(&symbol.trim_matches('_'))
        || LINKER_MADE_STARTS.iter().any(|start| symbol.starts_with(start))
}

/// Whether C++ makes a symbol for something that is declared: a thunk, a class's virtual table,
/// type information or implicit member, a template's instance, or an inline function's static.
fn is_implied(export: &Export, interface: &Interface, declared: &HashSet<String>) -> bool {
    if !export.symbol.starts_with("_Z") {
        return false;
    }
    let whole = demangle(&export.symbol);
    if whole.split_once("thunk to ").is_some_and(|(_, target)| declared.contains(target)) {
        return true;
    }
    let short = short_name(&export.symbol);
    let special = [" for ", "thunk to "].iter().find_map(|mark| short.split_once(mark));
    let is_special = ["_ZT", "_ZG"].iter().any(|start| export.symbol.starts_with(start));
    let name = bare(special.filter(|_| is_special).map_or(&short, |(_, subject)| subject));
    let name = name.split("-in-").next().unwrap_or_default();
    let mut scopes = name.match_indices("::").map(|(end, _)| &name[..end]).chain([name]);
    let owner = name.rsplit_once("::").map_or("", |(owner, _)| owner);
    let is_instance = export.is_weak || is_special || short.contains('<');
    is_instance && scopes.any(|scope| interface.shared.contains(scope))
        || is_special && interface.classes.contains(name)
        || is_special && declared.contains(name)
        || export.is_weak && interface.classes.contains(owner)
}

/// A C++ name without template arguments, parameters, tags or qualifiers.
fn bare(name: &str) -> String {
    let (name, operator) = name.find("operator").map_or((name, ""), |at| name.split_at(at));
    let (mut text, mut depth) = (String::new(), 0);
    for character in name.chars() {
        depth += i32::from("<([".contains(character));
        text.extend((depth == 0).then_some(character));
        depth -= i32::from(">)]".contains(character));
    }
    // The arguments of `operator<<<int>` start at the last bracket before a name.
    let arguments = operator.rfind('>').and(
        operator
            .find('<')
            .map(|at| at + operator[at..].chars().take_while(|&c| c == '<').count() - 1),
    );
    text.replace(" const", "") + operator[..arguments.unwrap_or(operator.len())].trim_end()
}

fn missing(library: &Library, interface: &Interface) -> Vec<Missing> {
    let usable: HashSet<_> =
        library.exports.iter().filter(|it| it.is_default).map(|it| &it.symbol).collect();
    let hidden = BTreeSet::from_iter(&library.hidden);
    let short_names: Vec<_> = library.exports.iter().map(|it| short_name(&it.symbol)).collect();
    let mut found = Vec::new();
    for (symbol, declaration) in interface.declarations.iter().filter(|(_, it)| it.is_required) {
        if declaration.symbols.iter().any(|symbol| usable.contains(symbol)) {
            continue;
        }
        let short = short_name(symbol);
        let namesake = short_names.iter().position(|name| *name == short);
        let hint = match namesake.map(|index| &library.exports[index]) {
            Some(old) if old.symbol == *symbol => {
                Some("only an old version is exported".to_owned())
            }
            _ if hidden.contains(symbol) => Some("it is defined, but hidden".to_owned()),
            Some(other) if !other.symbol.starts_with("_Z") || !symbol.starts_with("_Z") => Some(
                format!("the library has {}; is an extern \"C\" missing?", demangle(&other.symbol)),
            ),
            _ => None,
        };
        let (name, place) = (demangle(symbol), declaration.place.clone());
        found.push(Missing { symbol: symbol.clone(), name, place, hint });
    }
    found.sort_by(|a, b| a.place.cmp(&b.place));
    found
}
