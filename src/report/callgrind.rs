//! Writes a profile in callgrind's format, for KCachegrind and `callgrind_annotate`.
//!
//! The format is described in Valgrind's manual, under "Callgrind Format Specification".

use std::collections::HashMap;
use std::fmt::{self, Write};

use crate::config::profile::{Cost, Function, Instruction, Profile, Stall};

const UNKNOWN_FILE: &str = "???";
const EVENTS: [(&str, &str); 5] = [
    ("Cycles", "Modelled cycles"),
    ("Ir", "Instructions"),
    ("D1miss", "Modelled L1 data misses"),
    ("L2miss", "Modelled L2 data misses"),
    ("Mispredicts", "Modelled branch mispredictions"),
];

/// A profile, and the command that it is of.
pub struct Callgrind<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// The program and its arguments.
    pub command: &'a str,
}

/// Gives each name a number. A name written without one could be taken for a reference.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, usize>);

impl<'a> Names<'a> {
    fn refer_to(&mut self, name: &'a str) -> String {
        let next = self.0.len() + 1;
        match *self.0.entry(name).or_insert(next) {
            number if number == next => format!("({number}) {}", one_line(name)),
            number => format!("({number})"),
        }
    }
}

impl fmt::Display for Callgrind<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_header(out)?;
        let (mut objects, mut files, mut functions) =
            (Names::default(), Names::default(), Names::default());
        for function in &self.profile.functions {
            let mut file = home(function);
            writeln!(out, "\nob={}", objects.refer_to(&function.object))?;
            writeln!(out, "fl={}", files.refer_to(file))?;
            writeln!(out, "fn={}", functions.refer_to(&function.name))?;
            let mut calls = function.calls.iter().peekable();
            for instruction in &function.code {
                if let Some(source) = instruction.source.as_ref().filter(|it| it.file != file) {
                    file = &source.file;
                    writeln!(out, "fi={}", files.refer_to(file))?;
                }
                writeln!(out, "{} {}", position(instruction), costs(&instruction.cost))?;
                while let Some(call) = calls.next_if(|call| call.address == instruction.address) {
                    let callee = &self.profile.functions[call.callee];
                    writeln!(out, "cob={}", objects.refer_to(&callee.object))?;
                    writeln!(out, "cfi={}", files.refer_to(home(callee)))?;
                    writeln!(out, "cfn={}", functions.refer_to(&callee.name))?;
                    writeln!(out, "calls={} {}", call.count, position(&callee.code[0]))?;
                    writeln!(
                        out,
                        "{} {} {}",
                        position(instruction),
                        call.cycles,
                        call.instructions
                    )?;
                }
            }
        }
        Ok(())
    }
}

impl Callgrind<'_> {
    fn write_header(&self, out: &mut impl Write) -> fmt::Result {
        writeln!(out, "# callgrind format\nversion: 1\ncreator: cortune")?;
        writeln!(out, "cmd: {}\npositions: instr line", one_line(self.command))?;
        let stalls = Stall::ALL.map(|cause| {
            (
                format!("Stall{}", cause.name().replace('_', "")),
                format!("Modelled stall: {}", cause.name()),
            )
        });
        let fixed = EVENTS.map(|(name, meaning)| (name.to_owned(), meaning.to_owned()));
        let mut names = String::new();
        for (name, meaning) in fixed.iter().chain(&stalls) {
            writeln!(out, "event: {name} : {meaning}")?;
            write!(names, " {name}")?;
        }
        let total = self.profile.functions.iter().map(|function| function.cost).sum();
        writeln!(out, "events:{names}\nsummary: {}", costs(&total))
    }
}

/// The file that a function is said to be in.
fn home(function: &Function) -> &str {
    let first = function.code.iter().find_map(|instruction| instruction.source.as_ref());
    first.map_or(UNKNOWN_FILE, |source| &source.file)
}

fn position(instruction: &Instruction) -> String {
    let line = instruction.source.as_ref().map_or(0, |source| source.line);
    format!("{:#x} {line}", instruction.address)
}

fn costs(cost: &Cost) -> String {
    let fixed = [cost.cycles, cost.instructions, cost.l1_misses, cost.l2_misses, cost.mispredicts];
    let all = fixed.into_iter().chain(Stall::ALL.map(|cause| cost.stalls[cause]));
    all.map(|count| count.to_string()).collect::<Vec<_>>().join(" ")
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
