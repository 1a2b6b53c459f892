//! A build's machine code with its loops and source places: what ran or, without a run, what is
//! there.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use regex_lite::Regex;

use super::build::finish;
use crate::compile::toolchain;
use crate::config::profile::{Cost, Function, Instruction, Loop, Profile};
use crate::llvm::ir::Place;
use crate::llvm::symbols::{demangle, owner_of};
use crate::target::profile::{loops, symbols};

/// Without a run, a loop is taken to go round so often.
const GUESSED_TURNS: u64 = 8;
/// Without a run, deeper loops are taken to be no hotter.
const DEEPEST_GUESS: u32 = 3;

/// A function that holds an instruction, perhaps by being inlined.
#[derive(Debug)]
pub struct Frame {
    /// The function's symbol.
    pub function: String,
    /// Where it is defined.
    pub definition: Option<Place>,
    /// Where in it the instruction or the inlined call is.
    pub place: Option<Place>,
}

pub struct Code {
    /// Without a run there are no cycles, and each instruction's runs are a guess.
    pub profile: Profile,
    pub has_run: bool,
    /// For each address, innermost first.
    frames: HashMap<u32, Vec<Frame>>,
}

impl Code {
    pub fn from_run(program: &Path, profile: Profile) -> Result<Self> {
        Self::new(program, profile, true)
    }

    /// Reads the functions that `is_wanted` accepts by symbol, and the `most` others that look
    /// hottest.
    pub fn from_image(image: &Path, most: usize, is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut functions = disassemble(image)?;
        functions.sort_by_key(|(function, _)| Reverse(function.cost.instructions));
        let mut profile = Profile::default();
        for (rank, (mut function, loops)) in functions.into_iter().enumerate() {
            if rank < most || is_wanted(&function.name) {
                function.name = demangle(&function.name);
                profile.functions.push(function);
                profile.loops.extend(loops);
            }
        }
        Self::new(image, profile, false)
    }

    fn new(program: &Path, profile: Profile, has_run: bool) -> Result<Self> {
        let code = profile.functions.iter().flat_map(|function| &function.code);
        let addresses: Vec<_> = code.map(|instruction| instruction.address).collect();
        // The symboliser misses the file of some of gcc's definitions.
        let home = |frame: &symbols::Frame| match frame.start_file_name.as_str() {
            "" => Place::new(&frame.file_name, frame.start_line, 0),
            file => Place::new(file, frame.start_line, 0),
        };
        let aliases = library_aliases(program)?;
        let convert = |frame: symbols::Frame| Frame {
            definition: (frame.start_line > 0).then(|| home(&frame)),
            place: (frame.line > 0).then(|| Place::new(&frame.file_name, frame.line, frame.column)),
            function: match aliases.get(&frame.function_name) {
                Some(plainest) if frame.start_line == 0 => plainest.clone(),
                _ => frame.function_name,
            },
        };
        let found = symbols::frames(program, &addresses, "--no-demangle")?.into_iter();
        let found = found.map(|frames| frames.into_iter().map(convert).collect());
        Ok(Self { frames: addresses.into_iter().zip(found).collect(), profile, has_run })
    }

    pub fn frames(&self, instruction: &Instruction) -> &[Frame] {
        &self.frames[&instruction.address]
    }

    /// An instruction's place and those of the calls that inlined it, innermost first.
    pub fn places(&self, instruction: &Instruction) -> Vec<Place> {
        self.frames(instruction).iter().filter_map(|frame| frame.place.clone()).collect()
    }

    /// The frame of the function itself.
    pub fn outermost(&self, function: &Function) -> Option<&Frame> {
        self.frames(function.code.first()?).last()
    }

    pub fn symbol<'a>(&'a self, function: &'a Function) -> &'a str {
        let known = self.outermost(function).filter(|frame| !frame.function.is_empty());
        known.map_or(&function.name, |frame| &frame.function)
    }

    pub fn function_at(&self, address: u32) -> Option<&Function> {
        let holds =
            |it: &&Function| it.code.binary_search_by_key(&address, |it| it.address).is_ok();
        self.profile.functions.iter().find(holds)
    }

    /// What to rank by.
    pub fn weight(&self, cost: &Cost) -> u64 {
        if self.has_run { cost.cycles } else { cost.instructions }
    }
}

/// The plainest name of each function that has several, such as `malloc` for `__libc_malloc`.
fn library_aliases(program: &Path) -> Result<HashMap<String, String>> {
    let bytes = std::fs::read(program)?;
    let mut by_address = HashMap::<_, Vec<_>>::new();
    for symbol in object::File::parse(&*bytes)?.symbols() {
        if symbol.kind() == SymbolKind::Text && symbol.is_definition() {
            by_address.entry(symbol.address()).or_default().push(symbol.name()?);
        }
    }
    let mut aliases = HashMap::new();
    for mut names in by_address.into_values().filter(|names| names.len() > 1) {
        names.sort_by_key(|name| (name.starts_with('_'), name.len(), *name));
        aliases.extend(names.iter().map(|name| (name.to_string(), names[0].to_owned())));
    }
    Ok(aliases)
}

/// Each function, under its symbol, with its loops.
fn disassemble(image: &Path) -> Result<Vec<(Function, Vec<Loop>)>> {
    let mut objdump = Command::new(toolchain::llvm_tool("llvm-objdump")?);
    let listing =
        finish(objdump.args(["-d", "--no-show-raw-insn", "--no-print-imm-hex"]).arg(image))?;
    let mut functions = Vec::<Function>::new();
    for line in String::from_utf8_lossy(&listing).lines() {
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once(" <")) {
            if owner_of(name) != name {
                continue;
            }
            let (code, calls, cost) = (Vec::new(), Vec::new(), Cost::default());
            functions.push(Function {
                name: name.into(),
                object: String::new(),
                cost,
                code,
                calls,
            });
        } else if let (Some(function), Some(read)) = (functions.last_mut(), instruction(line)) {
            function.code.push(read);
        }
    }
    functions.retain(|function| !function.code.is_empty());
    let jump = Regex::new(
        r"^(?:b|cbn?z)(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(?:\.w)? (r\d+, )?0x(\w+)",
    )?;
    Ok(functions.into_iter().map(|function| with_loops(function, &jump)).collect())
}

fn instruction(line: &str) -> Option<Instruction> {
    let (address, text) = line.split_once(':')?;
    let address = u32::from_str_radix(address.trim(), 16).ok()?;
    let text = text.split('@').next()?.trim().replace('\t', " ");
    let is_data = [".word", ".short", ".byte"].iter().any(|directive| text.contains(directive));
    let cost = Cost { instructions: 1, ..Cost::default() };
    (!is_data).then_some(Instruction { address, text, source: None, step: None, cost })
}

fn with_loops(mut function: Function, jump: &Regex) -> (Function, Vec<Loop>) {
    let code = &mut function.code;
    let mut edges = Vec::new();
    for (index, Instruction { text, .. }) in code.iter().enumerate() {
        let is_return = text.starts_with("bx ")
            || text.ends_with("pc}") && (text.starts_with("pop ") || text.starts_with("pop.w "));
        let mut goes_on = !is_return && index + 1 < code.len();
        if let Some(parts) = text.starts_with(['b', 'c']).then(|| jump.captures(text)).flatten() {
            goes_on &= parts.get(1).or(parts.get(2)).is_some();
            let target = u32::from_str_radix(&parts[3], 16).unwrap_or(0);
            edges.extend(code.binary_search_by_key(&target, |it| it.address).map(|to| (index, to)));
        }
        edges.extend(goes_on.then_some((index, index + 1)));
    }
    let has_loops = edges.iter().any(|(from, to)| to <= from);
    let found = if has_loops { loops::find(&edges) } else { Vec::new() };
    for inner in found.iter().filter(|it| it.depth <= DEEPEST_GUESS) {
        inner.nodes.iter().for_each(|&node| code[node].cost.instructions *= GUESSED_TURNS);
    }
    let describe = |found: &loops::Found| Loop {
        function: String::new(),
        address: code[found.entry].address,
        depth: found.depth,
        iterations: 0,
        entries: 0,
        members: found.nodes.iter().map(|&node| code[node].address).collect(),
        source: None,
        cost: Cost::default(),
    };
    let loops = found.iter().map(describe).collect();
    function.cost = code.iter().map(|instruction| instruction.cost).sum();
    (function, loops)
}
