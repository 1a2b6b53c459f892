//! The program's memory in the executor: its stubs, its variables and each piece of code.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustc_hash::FxHashMap;

use super::baseline::{Blob, Symbols, Variables};
use super::compiler::Output;
use super::executor::layout::{self, Array, STUB_BYTES};
use super::executor::{Channel, Start};
use crate::llvm::jit::{Linker, Process};
use crate::llvm::symbols::demangle;

/// Asked for along with the imports, which spares a small program a few round trips.
const USUAL_SYMBOLS: [&str; 5] =
    ["cortune_first_call", "cortune_export", "cortune_hot", "memcpy", "memset"];
const OPEN_ON_DEMAND: [&str; 2] = ["libstdc++.so.6", "libatomic.so.1"];
/// Code that is new never shares a cache line with code that has run.
const CODE_ALIGNMENT: u64 = 64;
const FULL: &str = "no memory is left for it";
const SYMBOLS_NAMED: usize = 5;
/// The frames of one object take this many words of the table.
const FRAME_WORDS: u32 = 4;
const MOST_OBJECTS: u32 = layout::SITES as u32 / FRAME_WORDS - 1;

pub struct Image {
    linker: Linker,
    memory: Memory,
    frame_words: u32,
    /// The middle of the room for code. Only tier 0 may go beyond it.
    reserve_start: u64,
}

struct Memory {
    channel: Channel,
    /// The index of each function that assembly might name.
    functions: FxHashMap<String, usize>,
    /// The top tier's code of each function, if it has any.
    finals: Vec<Option<u64>>,
    /// The variables, and what libraries define, with zero for what they lack.
    found: FxHashMap<String, u64>,
    free_code: u64,
    /// How far the object that is being linked may go.
    code_end: u64,
    /// None once the variables have been placed.
    free_data: Option<u64>,
    /// Those of the last object.
    sections: BTreeMap<String, Range<u64>>,
    data_sections: BTreeMap<String, Range<u64>>,
}

impl Image {
    pub fn new(channel: Channel, triple: &str, functions: &[String]) -> Result<Self> {
        let memory = Memory {
            channel,
            functions: functions.iter().cloned().zip(0..).collect(),
            finals: vec![None; functions.len()],
            found: FxHashMap::default(),
            free_code: stub(functions.len()),
            code_end: layout::DATA,
            free_data: Some(layout::DATA),
            sections: BTreeMap::new(),
            data_sections: BTreeMap::new(),
        };
        Ok(Self {
            linker: Linker::new(triple)?,
            memory,
            frame_words: 0,
            reserve_start: layout::DATA,
        })
    }

    pub fn channel(&mut self) -> &mut Channel {
        &mut self.memory.channel
    }

    /// Opens the libraries, and refuses a program that uses something that none of them has.
    pub fn import(
        &mut self,
        libraries: &[OsString],
        imports: &[String],
        is_used: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for library in libraries {
            self.channel().open_library(library).context("cannot open a library")?;
        }
        let imports = imports.iter().map(String::as_str).chain(USUAL_SYMBOLS);
        let mut missing: Vec<_> = imports.filter(|name| section_end(name).is_none()).collect();
        let mut spare = OPEN_ON_DEMAND.iter();
        loop {
            self.memory.look_up(&missing)?;
            missing.retain(|name| self.memory.found[*name] == 0);
            let Some(library) = spare.next().filter(|_| !missing.is_empty()) else { break };
            // A machine that lacks it lacks its symbols, which is what the user hears.
            _ = self.channel().open_library(OsStr::new(library));
        }
        missing.retain(|name| is_used(name));
        let mut names: Vec<_> = missing.iter().take(SYMBOLS_NAMED).map(|it| demangle(it)).collect();
        if missing.len() > SYMBOLS_NAMED {
            names.push(format!("and {} more", missing.len() - SYMBOLS_NAMED));
        }
        if !names.is_empty() {
            let noun = if missing.len() == 1 { "symbol" } else { "symbols" };
            bail!(
                "unresolved {noun} {}; name its library with -l, or link its bitcode in",
                names.join(", ")
            );
        }
        Ok(())
    }

    /// Where constants and other variables would go.
    pub fn data_starts(&self) -> [u64; 2] {
        [self.memory.free_code.next_multiple_of(CODE_ALIGNMENT), layout::DATA]
    }

    /// Places the stubs and the variables, and says how to start `main`.
    pub fn load(&mut self, data: Output<Variables>, symbol: &str, main: usize) -> Result<Start> {
        let first_call =
            self.memory.find("cortune_first_call").context("the executor is damaged")?;
        let processor = self.channel().processor;
        let (mut stubs, mut slots) = (Vec::new(), Vec::new());
        for function in 0..self.memory.finals.len() {
            let (code, lazy) = processor.stub(function as u32, first_call);
            stubs.extend(code);
            slots.push(stub(function) + lazy);
        }
        self.channel().write(stub(0), &stubs);
        self.channel().set(Array::Code, 0, &slots);

        match data {
            Output::Object(object) => {
                _ = self.linker.link(&mut self.memory, &object, symbol).map_err(reword)?
            }
            Output::Ready(Variables { areas, addresses, sections }) => {
                for (area, is_writable) in areas.iter().zip([false, true]) {
                    self.memory.reserve(area.size, 1, is_writable).context(FULL)?;
                    self.memory.write(area.start, &area.bytes);
                }
                self.memory.found.extend(addresses);
                self.memory.sections = sections;
            }
        }
        self.memory.data_sections = std::mem::take(&mut self.memory.sections);
        self.memory.free_data = None;
        self.reserve_start = self.memory.free_code.midpoint(layout::DATA);
        Ok(Start {
            main: stub(main),
            is_blocking: false,
            is_sampled: false,
            core: None,
            constructors: [".preinit_array", ".init_array"]
                .map(|kind| self.arrays_by_priority(kind))
                .concat(),
            destructors: self.arrays_by_priority(".fini_array"),
        })
    }

    fn arrays_by_priority(&self, kind: &str) -> Vec<Range<u64>> {
        let priority = |name: &str| {
            Some(name.strip_prefix(kind)?.trim_start_matches('.').parse().unwrap_or(u32::MAX))
        };
        let sections = self.memory.data_sections.iter();
        let arrays: BTreeMap<_, _> = sections
            .filter_map(|(name, range)| Some(((priority(name)?, name), range.clone())))
            .collect();
        arrays.into_values().collect()
    }

    /// Links code. Returns the address of `symbol`, and the addresses that the object takes. Code
    /// that the program can do without leaves a reserve for the code that it cannot.
    pub fn link(
        &mut self,
        code: &Output<Blob>,
        symbol: &str,
        is_needed: bool,
    ) -> Result<(u64, Range<u64>)> {
        let (start, objects) = (self.memory.free_code, self.frame_words / FRAME_WORDS);
        let (most_objects, end) = match is_needed {
            true => (MOST_OBJECTS, layout::DATA),
            false => (MOST_OBJECTS / 2, self.reserve_start),
        };
        ensure!(objects < most_objects, FULL);
        self.memory.code_end = end;
        self.memory.sections.clear();
        let address = match code {
            Output::Object(object) => {
                self.linker.link(&mut self.memory, object, symbol).map_err(reword)?
            }
            Output::Ready(Blob { bytes, unwinding_offset }) => {
                let address = self.memory.reserve(bytes.len() as u64, 1, false).context(FULL)?;
                self.memory.write(address, bytes);
                self.memory.note_section(
                    ".eh_frame",
                    address + *unwinding_offset as u64..self.memory.free_code,
                );
                address
            }
        };
        let code = start..self.memory.free_code;
        let is_unwinding = |name: &str| name == ".eh_frame" || name.starts_with(".ARM.exidx");
        if let Some((_, table)) = self.memory.sections.iter().find(|(name, _)| is_unwinding(name)) {
            let frames = [code.start, code.end, table.start, table.end];
            self.memory.channel.set(Array::Frames, 1 + self.frame_words, &frames);
            self.frame_words += FRAME_WORDS;
            self.memory.channel.set(Array::Frames, 0, &[self.frame_words.into()]);
        }
        Ok((address, code))
    }

    /// From now on, new code may call `address` in place of the function's stub.
    pub fn set_final(&mut self, function: usize, address: u64) {
        self.memory.finals[function] = Some(address);
    }

    pub fn is_final(&self) -> Vec<bool> {
        self.memory.finals.iter().map(Option::is_some).collect()
    }
}

impl Symbols for Image {
    fn address(&mut self, symbol: &str) -> Option<u64> {
        self.memory.find(symbol)
    }

    fn slot(&self, symbol: &str) -> Option<u64> {
        let function = symbol.strip_prefix(".stub.")?.parse().ok()?;
        Some(self.memory.channel.processor.address(Array::Code, function))
    }
}

fn stub(function: usize) -> u64 {
    layout::CODE + function as u64 * STUB_BYTES
}

/// The section that a linker's `__start_NAME` or `__stop_NAME` means, and whether it is the end.
fn section_end(symbol: &str) -> Option<(&str, bool)> {
    let start = symbol.strip_prefix("__start_").map(|name| (name, false));
    start.or(symbol.strip_prefix("__stop_").map(|name| (name, true)))
}

/// ORC says "Symbols not found: [ a, b ]".
fn reword(error: anyhow::Error) -> anyhow::Error {
    match error.to_string().strip_prefix("Symbols not found: ") {
        Some(list) => anyhow!("unresolved symbol {}", list.trim_matches(['[', ']', ' ', '\n'])),
        None => error,
    }
}

impl Memory {
    fn look_up(&mut self, names: &[&str]) -> Result<()> {
        let addresses = self.channel.find(names)?;
        self.found.extend(names.iter().map(|&name| name.to_owned()).zip(addresses));
        Ok(())
    }
}

impl Process for Memory {
    fn find(&mut self, symbol: &str) -> Option<u64> {
        if let Some(function) = symbol.strip_prefix(".stub.") {
            return function.parse().ok().map(stub);
        }
        if let Some(function) = symbol.strip_prefix(".final.") {
            return *self.finals.get(function.parse::<usize>().ok()?)?;
        }
        if let Some((name, is_end)) = section_end(symbol)
            && let Some(range) = self.data_sections.get(name).or(self.sections.get(name))
        {
            return Some(if is_end { range.end } else { range.start });
        }
        if !self.found.contains_key(symbol) {
            self.look_up(&[symbol]).ok()?;
        }
        // Libraries come first, or a program's own memcpy could be made to call itself.
        let in_library = Some(self.found[symbol]).filter(|&address| address != 0);
        in_library.or_else(|| self.functions.get(symbol).copied().map(stub))
    }

    fn reserve(&mut self, bytes: u64, alignment: u64, is_writable: bool) -> Option<u64> {
        let (free, end) = match is_writable {
            true => (self.free_data.as_mut()?, self.channel.processor.data_end()),
            false => (&mut self.free_code, self.code_end),
        };
        let start = free.next_multiple_of(alignment.max(CODE_ALIGNMENT));
        *free = start.checked_add(bytes).filter(|&used| used <= end)?;
        if is_writable {
            self.channel.map_data(*free - layout::DATA + 1).ok()?;
        }
        Some(start)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.channel.write(address, bytes);
    }

    fn note_symbol(&mut self, name: &str, address: u64) {
        if self.free_data.is_some() {
            self.found.insert(name.to_owned(), address);
        }
    }

    fn note_section(&mut self, name: &str, range: Range<u64>) {
        if !range.is_empty() {
            self.sections.insert(name.to_owned(), range);
        }
    }
}
