//! A profile in LLVM's text format for sample profiles, which `-fprofile-sample-use` reads.
//!
//! ```text
//! filter:9000:10          function : sum of its counts : calls to it
//!  2: 10                  line, counted from the function's first : runs
//!  4: 1000 report:1000    ... and the calls made there
//!  5: clamp:7000          a function inlined there, with its own lines one deeper
//!   1: 7000
//! # step clamp 1 12 6     for the plugin: the access at line 1, column 12, moves by 6 bytes
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::symbols::{self, Frame};
use crate::compile::STEP_LINE;
use crate::config::profile::{Function, Instruction, Profile};

/// Code that never ran is sought up to this far behind a function's last instruction that did.
const BYTES_SOUGHT_BEYOND: u32 = 2048;
const INSTRUCTION_BYTES: usize = 4;
/// No vector loop is made for a longer step.
const LONGEST_STEP: u32 = 64;

/// A line's distance from the start of its function, and its discriminator.
type Place = (u16, u32);

/// A function, a line's distance from its start, and a column.
type Spot<'a> = (&'a str, u16, u32);

/// The counts of a function, or of one inlined copy of it.
#[derive(Default)]
struct Samples {
    lines: BTreeMap<Place, u64>,
    calls: BTreeMap<Place, BTreeMap<String, u64>>,
    inlined: BTreeMap<(Place, String), Samples>,
    /// If so, a loop's test may be left only in a scalar copy that never ran. A zero for it would
    /// make the whole loop cold.
    is_vectorised: bool,
}

/// The inlined frames of each address of an object, innermost first.
type Stacks = HashMap<u32, Vec<Frame>>;

/// Converts a profile. Its objects are read again for their debug information.
pub fn sample_profile(profile: &Profile) -> Result<String> {
    let stacks = stacks(profile)?;
    let symbol = |function: &Function| {
        let stack = stacks.get(function.object.as_str())?.get(&function.code.first()?.address)?;
        stack.last().map(|frame| frame.function_name.clone()).filter(|name| !name.is_empty())
    };

    let has_discriminators =
        |stacks: &Stacks| stacks.values().flatten().any(|it| it.discriminator > 0);
    let with_factors: BTreeSet<_> = stacks
        .iter()
        .filter(|(_, all)| has_discriminators(all))
        .map(|(object, _)| *object)
        .collect();

    // Local functions of different files may share a name, and then share their counts.
    let mut by_name = BTreeMap::<String, (u64, Samples)>::new();
    let mut steps = BTreeMap::<Spot, (u64, i32)>::new();
    for function in &profile.functions {
        let Some(name) = symbol(function) else { continue };
        let stack_at = |address| {
            let stack = stacks[function.object.as_str()].get(&address)?;
            stack.last().filter(|outer| outer.function_name == name && outer.start_line > 0)?;
            stack.iter().all(|frame| frame.line > 0).then_some(stack.as_slice())
        };
        let (entries, samples) = by_name.entry(name.clone()).or_default();
        *entries += function.code[0].cost.instructions;

        let has_factors = with_factors.contains(function.object.as_str());
        for instruction in &function.code {
            let Some(stack) = stack_at(instruction.address) else { continue };
            let factor = match has_factors {
                true => fields(stack[0].discriminator)[1].max(1).into(),
                false => guessed_factor(instruction),
            };
            let own = samples.innermost(stack);
            own.is_vectorised |= factor > 1 && instruction.text.starts_with('v');
            let known = own.lines.entry(place(&stack[0])).or_default();
            *known = (instruction.cost.instructions * factor).max(*known);
        }
        let located = function.code.iter().filter_map(|it| Some((it, &stack_at(it.address)?[0])));
        for (spot, seen) in source_steps(located) {
            let known = steps.entry(spot).or_default();
            *known = seen.max(*known);
        }
        for stack in surroundings(function).filter_map(stack_at) {
            let own = samples.innermost(stack);
            if !own.is_vectorised {
                own.lines.entry(place(&stack[0])).or_default();
            }
        }
        for call in &function.calls {
            if let (Some(stack), Some(callee)) =
                (stack_at(call.address), symbol(&profile.functions[call.callee]))
            {
                let targets = samples.innermost(stack).calls.entry(place(&stack[0])).or_default();
                *targets.entry(callee).or_default() += call.count;
            }
        }
    }

    let mut text = String::new();
    for (name, (entries, samples)) in by_name.iter().filter(|(_, (_, samples))| samples.total() > 0)
    {
        writeln!(text, "{name}:{}:{entries}", samples.total())?;
        samples.write(&mut text, 1)?;
    }
    ensure!(!text.is_empty(), "no code that ran has debug information; build the program with -g");
    for ((function, line, column), (_, bytes)) in steps {
        if (1..=LONGEST_STEP).contains(&bytes.unsigned_abs()) {
            writeln!(text, "{STEP_LINE}{function} {line} {column} {bytes}")?;
        }
    }
    Ok(text)
}

fn stacks(profile: &Profile) -> Result<HashMap<&str, Stacks>> {
    let mut wanted = BTreeMap::<&str, BTreeSet<u32>>::new();
    for function in
        profile.functions.iter().filter(|function| Path::new(&function.object).is_file())
    {
        let addresses = wanted.entry(&function.object).or_default();
        addresses.extend(function.code.iter().map(|instruction| instruction.address));
        if function.code.iter().any(|instruction| instruction.source.is_some()) {
            addresses.extend(surroundings(function));
        }
    }
    let mut stacks = HashMap::new();
    for (object, addresses) in wanted {
        let addresses = Vec::from_iter(addresses);
        let frames = symbols::frames(Path::new(object), &addresses, "--no-demangle")?;
        stacks.insert(object, addresses.into_iter().zip(frames).collect());
    }
    Ok(stacks)
}

/// Addresses that may belong to a function. A line without a count is unknown to LLVM, not cold.
fn surroundings(function: &Function) -> impl Iterator<Item = u32> {
    let [first, last] =
        [function.code.first(), function.code.last()].map(|end| end.map_or(0, |end| end.address));
    (first..last.saturating_add(BYTES_SOUGHT_BEYOND)).step_by(INSTRUCTION_BYTES)
}

/// The runs and the step of each access of the source. Where a loop has several copies of one, they
/// share out the elements, so each moves that many times as far.
fn source_steps<'a>(
    code: impl Iterator<Item = (&'a Instruction, &'a Frame)>,
) -> impl Iterator<Item = (Spot<'a>, (u64, i32))> {
    let mut copies = BTreeMap::<(Spot, i32), (u64, i32)>::new();
    for (instruction, frame) in code {
        // Whole vectors were made for a step that was known or guessed.
        let Some(step) = instruction.step.filter(|_| guessed_factor(instruction) == 1) else {
            continue;
        };
        let spot = (frame.function_name.as_str(), place(frame).0, frame.column);
        let (runs, count) = copies.entry((spot, step)).or_default();
        *runs += instruction.cost.instructions;
        *count += 1;
    }
    copies.into_iter().map(|((spot, step), (runs, count))| (spot, (runs, step / count)))
}

/// For how many of the source's steps an instruction stands, where no discriminator says so: a NEON
/// load or store moves many elements.
fn guessed_factor(instruction: &Instruction) -> u64 {
    const REGISTER_BITS: u64 = 128;
    let mnemonic = instruction.text.split_whitespace().next().unwrap_or_default();
    let moves_vectors = ["vld", "vst"].iter().any(|start| mnemonic.starts_with(start))
        && !instruction.text.contains("]}");
    let element_bits = mnemonic.rsplit_once('.').and_then(|(_, bits)| bits.parse::<u64>().ok());
    let lanes =
        element_bits.filter(|_| moves_vectors).and_then(|bits| REGISTER_BITS.checked_div(bits));
    lanes.unwrap_or(1)
}

/// LLVM keeps sixteen bits of the distance, which macros and `#line` can make negative.
fn place(frame: &Frame) -> Place {
    (frame.line.wrapping_sub(frame.start_line) as u16, fields(frame.discriminator)[0])
}

/// The first two fields that LLVM packs into a discriminator: the block's number, and the factor by
/// which its loop was unrolled or vectorised. In each, a set lowest bit stands for zero; otherwise
/// five bits follow, and a flag for seven more.
fn fields(mut packed: u32) -> [u32; 2] {
    const HAS_MORE: u32 = 1 << 6;
    [(); 2].map(|()| {
        let (low, high) = ((packed >> 1) & 0x1f, (packed >> 7) & 0x7f);
        let (value, bits) = match (packed & 1, packed & HAS_MORE) {
            (1, _) => (0, 1),
            (_, 0) => (low, 7),
            _ => ((high << 5) | low, 14),
        };
        packed >>= bits;
        value
    })
}

impl Samples {
    /// The inlined copy that holds the innermost frame of `stack`.
    fn innermost(&mut self, stack: &[Frame]) -> &mut Self {
        stack.windows(2).rev().fold(self, |samples, pair| {
            let (callee, caller) = (&pair[0], &pair[1]);
            samples.inlined.entry((place(caller), callee.function_name.clone())).or_default()
        })
    }

    fn total(&self) -> u64 {
        self.lines.values().copied().chain(self.inlined.values().map(Self::total)).sum()
    }

    fn write(&self, text: &mut String, depth: usize) -> std::fmt::Result {
        let start = |place: Place| match place {
            (line, 0) => format!("{:depth$}{line}:", ""),
            (line, discriminator) => format!("{:depth$}{line}.{discriminator}:", ""),
        };
        for (place, count) in &self.lines {
            write!(text, "{} {count}", start(*place))?;
            for (callee, count) in self.calls.get(place).into_iter().flatten() {
                write!(text, " {callee}:{count}")?;
            }
            writeln!(text)?;
        }
        for ((place, callee), samples) in &self.inlined {
            writeln!(text, "{} {callee}:{}", start(*place), samples.total())?;
            samples.write(text, depth + 1)?;
        }
        Ok(())
    }
}
