//! A function's IR as plain data, in the source's words and with the answers of alias analysis.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Result;
use inkwell::values::AsValueRef;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Module, shim};

/// The symbols of the user's inline assembly, and of the plugin's.
pub const ASSEMBLY: &str = "asm";
pub const BARRIER: &str = "barrier";
const READS: u8 = 1;
const WRITES: u8 = 2;

/// A point in the source.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    #[serde(deserialize_with = "read_file_name", serialize_with = "write_file_name")]
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

impl Place {
    /// Tools spell one file in different ways, so its canonical path is kept.
    pub fn new(file: &str, line: u32, column: u32) -> Self {
        Self { file: canonical(file), line, column }
    }

    pub fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file_name(), self.line)
    }
}

fn canonical(file: &str) -> Arc<str> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Arc<str>>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().expect("no thread panics while it holds the names");
    let resolve = || match Path::new(file).canonicalize() {
        Ok(path) => path.to_string_lossy().into(),
        Err(_) => file.into(),
    };
    known.entry(file.to_owned()).or_insert_with(resolve).clone()
}

fn read_file_name<'de, D: Deserializer<'de>>(input: D) -> Result<Arc<str>, D::Error> {
    Ok(canonical(&String::deserialize(input)?))
}

fn write_file_name<S: serde::Serializer>(file: &str, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(file)
}

/// A function. Its parts refer to each other by index, and block 0 is the entry.
#[derive(Debug, Default, Deserialize)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub values: Vec<Value>,
    /// Outer loops come before those inside them.
    pub loops: Vec<Loop>,
    pub locations: Vec<Location>,
}

#[derive(Debug, Deserialize)]
pub struct Block {
    pub code: Vec<usize>,
    pub successors: Vec<usize>,
    /// The values that it passes to the phis of its successors.
    pub passed: Vec<usize>,
    /// The innermost loop around it.
    pub within: Option<usize>,
}

#[derive(Debug, Deserialize)]
pub struct Loop {
    pub parent: Option<usize>,
    /// Where the statement starts, and the calls that inlined it.
    pub start: Vec<Place>,
    pub end: Vec<Place>,
}

impl Loop {
    /// Whether it has lost its statement, and `start` is only the place of a branch near it.
    pub fn is_vague(&self) -> bool {
        self.start == self.end
    }
}

/// The bytes that a load or a store accesses.
#[derive(Debug, Deserialize)]
pub struct Location {
    pub name: String,
    /// The same without temporaries, for which it has `...`.
    pub phrase: String,
    pub bytes: u64,
    /// Whether they are gone when the function returns.
    pub is_local: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// This includes the address of a variable.
    Constant,
    Argument,
    Phi,
    /// A cast, or a step from one address to another.
    Conversion,
    Arithmetic,
    Load,
    Store,
    Call,
    Branch,
    /// Such as a volatile access.
    #[default]
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Value {
    /// Its variable or a temporary's name; empty if it has no result.
    pub name: String,
    pub kind: Kind,
    /// The operation; in optimised IR, on named operands.
    pub text: String,
    /// The whole expression.
    pub phrase: String,
    /// The operator alone.
    pub symbol: String,
    /// Equal for operations that give equal results from equal operands.
    pub signature: String,
    /// A store's are the value and then the address.
    pub operands: Vec<usize>,
    /// Its place and those of the calls that inlined it, innermost first.
    pub frames: Vec<Place>,
    /// What a load or a store accesses.
    pub location: Option<usize>,
    effects: String,
}

impl Value {
    /// The locations that it may read. A load names only those that the function stores to.
    pub fn may_read(&self) -> impl Iterator<Item = usize> {
        self.affected(READS)
    }

    pub fn may_write(&self) -> impl Iterator<Item = usize> {
        self.affected(WRITES)
    }

    fn affected(&self, effect: u8) -> impl Iterator<Item = usize> {
        let digits = self.effects.bytes().enumerate();
        digits.filter(move |(_, digit)| (digit - b'0') & effect != 0).map(|(location, _)| location)
    }
}

impl Function {
    /// The loops around a block, innermost first.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.blocks[block].within, |&inner| self.loops[inner].parent)
    }
}

impl Module<'_> {
    /// The function with this symbol, if it has a body here.
    pub(crate) fn describe(&self, symbol: &str, is_optimised: bool) -> Result<Option<Function>> {
        let found = self.0.get_function(symbol).filter(|it| it.count_basic_blocks() > 0);
        let Some(function) = found else { return Ok(None) };
        // SAFETY: the function and the sink outlive the call.
        let json = shim::collect_text(|sink| unsafe {
            shim::cortuneDescribeFunction(function.as_value_ref(), is_optimised.into(), sink);
        });
        Ok(Some(serde_json::from_str(&json.concat())?))
    }
}
