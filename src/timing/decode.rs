//! Turns machine code into [`Op`]s for one core.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::block::{Block, Code, Exit, ExitKind};
use super::bus::Access;
use super::op::{Kind, Op, Pipe, Port, Rest, Side, Tally, Vector, resource, slot};
use super::operands::{Classified, Ports};
use super::pipeline::MOST_ISSUE_WIDTH;
use crate::config::core::{Core, OpcodeRule, Pairing, Unit};
use crate::llvm::disassembler::{Decoded, Disassembler, Encoding};

/// An instruction that has no class is timed as this one, and reported.
const FALLBACK_OPCODE: &str = "HINT";
const UNDECODABLE: &str = "(undecodable)";
/// LLVM's encodings of an index register's shift that cost nothing: none, `lsl #0`, `lsl #2`.
const FREE_ARM_SHIFTS: [i64; 3] = [0, 2 << 13, 2 << 13 | 2];
const FREE_THUMB_SHIFTS: [i64; 2] = [0, 2];
/// In LLVM's encoding of an ARM index: the amount and the kind of shift.
const ARM_SHIFT_MASK: i64 = 0xefff;

/// Decodes blocks for one core.
pub struct Decoder {
    core: Core,
    disassembler: Disassembler,
    rules: &'static Rules,
    /// This decoder's own copy of the matches, which needs no lock.
    matched: HashMap<&'static str, Option<&'static OpcodeRule>>,
}

/// The rules of `opcodes.yaml`. A tuner's worker uses them for thousands of short runs.
struct Rules {
    patterns: Vec<(Regex, OpcodeRule)>,
    /// The rule that matched each opcode seen so far.
    matched: Mutex<HashMap<&'static str, Option<usize>>>,
}

impl Rules {
    fn shared() -> Result<&'static Self> {
        static RULES: OnceLock<Rules> = OnceLock::new();
        if let Some(rules) = RULES.get() {
            return Ok(rules);
        }
        let compile =
            |rule: OpcodeRule| Ok((Regex::new(&format!("^(?:{})$", rule.pattern))?, rule));
        let patterns = OpcodeRule::all()?.into_iter().map(compile).collect::<Result<_>>()?;
        Ok(RULES.get_or_init(|| Self { patterns, matched: Mutex::default() }))
    }

    fn find(&self, opcode: &'static str) -> Option<&OpcodeRule> {
        let search = || self.patterns.iter().position(|(pattern, _)| pattern.is_match(opcode));
        let mut matched = self.matched.lock().expect("no search panics");
        matched.entry(opcode).or_insert_with(search).map(|index| &self.patterns[index].1)
    }
}

impl Decoder {
    /// Fails if the core lacks a class that `opcodes.yaml` names, or has a width that no
    /// pipeline models.
    pub fn new(core: &Core) -> Result<Self> {
        ensure!(
            (1..=MOST_ISSUE_WIDTH).contains(&usize::from(core.issue_width)),
            "{}'s issue_width must be from 1 to {MOST_ISSUE_WIDTH}",
            core.name
        );
        let rules = Rules::shared()?;
        let needed = rules.patterns.iter().filter(|(_, rule)| !rule.optional);
        for (_, OpcodeRule { class, .. }) in needed {
            core.classes.get(class).with_context(|| format!("{} has no {class}", core.name))?;
        }
        let disassembler = Disassembler::default();
        Ok(Self { core: core.clone(), disassembler, rules, matched: HashMap::new() })
    }

    /// Decodes straight-line code, of which only the last instruction may branch.
    pub fn decode(&mut self, code: &Code) -> Block {
        let mut ops = Vec::with_capacity(code.words.len());
        let (mut address, mut it_state, mut addresses) = (code.address, code.it_state, 0);
        let mut exit = Exit::default();
        for word in &code.words {
            let it_condition = (it_state != 0).then_some(it_state >> 4);
            let encoding = Encoding { bits: word.bits, thumb: code.thumb, it_condition };
            it_state = encoding.it_state().unwrap_or(advance_it_state(it_state));

            let (mut op, kind, conditional) = self.decode_one(encoding, address);
            op.access.index = addresses;
            addresses += u16::from(word.has_address);
            if !word.has_address {
                (op.access.index, op.access.is_certain) = (u16::MAX, false);
            }
            let next = address.wrapping_add(word.size.into());
            exit = Exit { kind, conditional, address, next };
            ops.push(op);
            address = next;
        }
        Block { address: code.address, ops, exit, addresses: addresses.into(), runs: 0 }
    }

    fn rule_for(&mut self, opcode: &'static str) -> Option<&'static OpcodeRule> {
        let is_timed = |rule: &&OpcodeRule| self.core.classes.contains_key(&rule.class);
        *self.matched.entry(opcode).or_insert_with(|| self.rules.find(opcode).filter(is_timed))
    }

    fn decode_one(&mut self, encoding: Encoding, address: u32) -> (Op, ExitKind, bool) {
        let bare = |opcode| Decoded { opcode, operands: Vec::new() };
        let mut decoded = self.disassembler.decode(encoding).unwrap_or(bare(UNDECODABLE));
        let unknown = self.rule_for(decoded.opcode).is_none().then_some(decoded.opcode);
        if unknown.is_some() {
            decoded = bare(FALLBACK_OPCODE);
        }
        let rule = self.rule_for(decoded.opcode).expect("the fallback has a class");
        let (class, alu) = (&self.core.classes[&rule.class], &self.core.classes["alu"]);
        let (decoded, core) = (&decoded, &self.core);
        let mut instruction = Classified { decoded, rule, class, core, alu, issue: 0, result: 0 };
        (instruction.issue, instruction.result) = issue_and_result(&instruction);

        let ports = instruction.ports();
        let exit = exit_kind(&instruction, &ports);
        let conditional = instruction.is_conditional() || decoded.opcode.starts_with("tCB");
        let mut op = assemble(&instruction, ports, encoding);
        (op.rest.address, op.rest.unknown) = (address, unknown);
        set_pairing(&mut op, exit, &instruction);
        (op, exit, conditional)
    }
}

/// The state of an IT block after one more instruction.
fn advance_it_state(state: u8) -> u8 {
    if state & 7 == 0 { 0 } else { state & 0xe0 | state << 1 & 0x1f }
}

/// The class's figures, corrected for list length, width, alignment hint and addressing.
fn issue_and_result(instruction: &Classified) -> (u8, u8) {
    let Classified { class, core, rule, .. } = instruction;
    let listed = instruction.list_length();
    match class.unit {
        Unit::Load | Unit::Store if listed > 0 => {
            ((listed + class.issue).div_ceil(2), class.result)
        }
        Unit::Load | Unit::Store if has_costly_index(instruction.decoded) => {
            let extra = core.load_store.shifted_index;
            (class.issue + extra, class.result + extra)
        }
        Unit::NeonLoad | Unit::NeonStore if listed > 0 => {
            let transfers = listed.saturating_mul(rule.bytes).div_ceil(core.neon.bytes_per_cycle);
            (class.issue + transfers, class.result + transfers)
        }
        _ if class.hint.is_some_and(|needed| hint(instruction.decoded) >= needed.into()) => {
            (class.issue - 1, class.result - 1)
        }
        _ if instruction.is_quad() => (class.issue + class.quad, class.result + class.quad),
        _ => (class.issue, class.result),
    }
}

/// A NEON access's alignment hint in bytes, which is its first immediate.
fn hint(decoded: &Decoded) -> i64 {
    let first = decoded.operands.iter().find(|operand| operand.register.is_none());
    first.map_or(0, |operand| operand.immediate)
}

fn has_costly_index(decoded: &Decoded) -> bool {
    let shift = hint(decoded);
    if decoded.opcode.ends_with("rs") || decoded.opcode.ends_with("_PRE_REG") {
        !FREE_ARM_SHIFTS.contains(&(shift & ARM_SHIFT_MASK))
    } else {
        decoded.opcode.ends_with('s') && !FREE_THUMB_SHIFTS.contains(&shift)
    }
}

fn exit_kind(instruction: &Classified, ports: &Ports) -> ExitKind {
    let reads = |slot| ports.sources.iter().any(|port| port.slot == slot);
    let writes_pc = ports.results.iter().any(|port| port.slot == slot::PC);
    match instruction.rule.class.as_str() {
        "branch" => ExitKind::Jump,
        "call" | "call_register" => ExitKind::Call,
        "branch_table" => ExitKind::IndirectJump,
        class if class != "branch_register" && !writes_pc => ExitKind::None,
        _ if instruction.class.unit == Unit::Load && reads(slot::SP) => ExitKind::Return,
        _ if instruction.class.unit != Unit::Load && reads(slot::LR) => ExitKind::Return,
        _ => ExitKind::IndirectJump,
    }
}

fn kind(instruction: &Classified) -> Kind {
    match instruction.class.unit {
        Unit::Alu => Kind::Alu,
        Unit::Multiply => Kind::Multiply,
        Unit::Branch => Kind::Branch,
        Unit::System => Kind::System,
        Unit::Load if instruction.rule.class == "preload" => Kind::Preload,
        Unit::Load => Kind::Load,
        Unit::Store => Kind::Store,
        Unit::Vfp | Unit::Neon | Unit::Permute | Unit::FromCore => Kind::Vector,
        Unit::NeonLoad => Kind::VectorLoad,
        Unit::NeonStore => Kind::VectorStore,
        Unit::ToCore => Kind::ToCore,
    }
}

/// Takes the first `N` ports out of a list.
fn take<const N: usize>(ports: &mut Vec<Port>, absent: Port) -> [Port; N] {
    let mut first = ports.drain(..N.min(ports.len()));
    std::array::from_fn(|_| first.next().unwrap_or(absent))
}

fn assemble(instruction: &Classified, mut ports: Ports, encoding: Encoding) -> Op {
    let Classified { class, core, rule, issue, .. } = *instruction;
    let kind = kind(instruction);
    let listed = instruction.list_length();
    let bytes = rule.bytes.saturating_mul(listed.max(1));
    let vector = vector_part(instruction, bytes, &mut ports);

    let sources = take(&mut ports.sources, Port::NO_SOURCE);
    let results = match ports.writeback {
        None if kind != Kind::Load => take(&mut ports.results, Port::NO_RESULT),
        writeback => {
            let [first] = take(&mut ports.results, Port::NO_RESULT);
            [first, writeback.unwrap_or(Port::NO_RESULT)]
        }
    };

    let rules = core.load_store;
    let alignment = match kind {
        Kind::VectorLoad | Kind::VectorStore if core.neon.needs_hints => 1,
        Kind::VectorLoad | Kind::VectorStore => {
            bytes.min(core.neon.bytes_per_cycle).next_power_of_two()
        }
        _ if rules.moves_pairs && bytes.is_multiple_of(8) => 8,
        _ => rule.bytes.clamp(1, 4),
    };
    let integer_issue = match kind {
        _ if class.pairs == Some(Pairing::Alone) && !class.divider => issue,
        Kind::Vector | Kind::ToCore => 1,
        Kind::VectorLoad | Kind::VectorStore if core.neon.shares_memory_port => 1,
        Kind::VectorLoad | Kind::VectorStore => vector.trips,
        _ => issue,
    };
    let list_slots = if matches!(kind, Kind::Load | Kind::Store) { listed } else { 0 };
    let is_certain = bytes > 0 && !instruction.is_conditional() && rule.class != "store_exclusive";
    Op {
        access: Access {
            kind,
            bytes: bytes.max(1),
            alignment_mask: alignment - 1,
            is_certain,
            index: 0,
        },
        issue: integer_issue,
        slots: class.slots.unwrap_or(1) + list_slots,
        has_more: !(ports.sources.is_empty() && ports.results.is_empty()),
        sources,
        results,
        conflicts: 0,
        occupies: 0,
        vector,
        tally: Tally::default(),
        rest: Box::new(Rest {
            sources: ports.sources,
            results: ports.results,
            vector_sources: ports.vector_sources,
            vector_results: ports.vector_results,
            address: 0,
            encoding,
            unknown: None,
        }),
    }
}

fn vector_part(instruction: &Classified, bytes: u8, ports: &mut Ports) -> Vector {
    let Classified { class, core, rule, issue, .. } = *instruction;
    let alternates = core.neon.twin_units && !instruction.is_quad() && issue == 1;
    let pipes = match class.unit {
        _ if alternates => [Pipe::Arithmetic; 2],
        Unit::Neon if core.neon.dual_issue => [Pipe::Arithmetic; 2],
        unit if core.neon.dual_issue && unit != Unit::Vfp => [Pipe::Movement; 2],
        _ => [Pipe::Arithmetic, Pipe::Movement],
    };
    // Transfers, and VFP's own loads and stores, serve both sides.
    let is_neon = ["neon", "vld", "vst"].iter().any(|start| rule.class.starts_with(start));
    let (side, waits_for) = match class.unit {
        Unit::Vfp if core.neon.exclusive_with_vfp => (Side::Vfp, Side::Neon),
        _ if is_neon && core.neon.exclusive_with_vfp => (Side::Neon, Side::Vfp),
        _ => (Side::Neither, Side::Empty),
    };
    Vector {
        sources: take(&mut ports.vector_sources, Port::NO_SOURCE),
        results: take(&mut ports.vector_results, Port::NO_RESULT),
        has_more: !(ports.vector_sources.is_empty() && ports.vector_results.is_empty()),
        accumulators: take(&mut ports.accumulators, Port::NO_SOURCE),
        forwards: class.forwards,
        pipes,
        alternates,
        issue: if class.divider { 1 } else { issue },
        divider_cycles: if class.divider { issue } else { 0 },
        latency: instruction.result,
        trips: trips(instruction, bytes),
        side,
        waits_for,
        uses_core_registers: !(ports.sources.is_empty() && ports.results.is_empty()),
    }
}

/// Trips to L1 by a NEON load or store: one more than its size needs if it lacks a hint that the
/// core needs. VFP takes no hints, and its classes already say how many trips it makes.
fn trips(instruction: &Classified, bytes: u8) -> u8 {
    let Classified { class, core, rule, issue, result, .. } = *instruction;
    if rule.class.starts_with("vfp") {
        return issue;
    }
    let lacks_hint = core.neon.needs_hints && result == class.result;
    bytes.div_ceil(core.neon.bytes_per_cycle) + u8::from(lacks_hint)
}

fn set_pairing(op: &mut Op, exit: ExitKind, instruction: &Classified) {
    let Classified { class, core, .. } = instruction;
    let results = op.results.iter().chain(&op.rest.results).filter(|port| port.slot < slot::PC);
    let mut shared = results.fold(0, |registers, port| registers | 1 << port.slot);
    let takes_memory_port = match op.access.kind {
        Kind::Load | Kind::Store | Kind::Preload | Kind::VectorLoad | Kind::VectorStore => true,
        Kind::Vector | Kind::ToCore => core.neon.shares_memory_port,
        Kind::Alu | Kind::Multiply | Kind::Branch | Kind::System => false,
    };
    if takes_memory_port {
        shared |= resource::MEMORY;
    }
    if exit != ExitKind::None {
        shared |= resource::BRANCH;
    }
    if op.access.kind == Kind::Multiply {
        shared |= resource::MULTIPLIER;
    }
    let fills_twins = core.neon.twin_units && instruction.is_quad();
    let pairing = class.pairs.unwrap_or(match op.access.kind {
        Kind::System => Pairing::Alone,
        kind if kind == Kind::Multiply || op.issue > 1 || fills_twins => Pairing::First,
        _ => Pairing::Either,
    });
    let goes_first = matches!(pairing, Pairing::First | Pairing::Alone);
    op.conflicts = shared | resource::ALL_SLOTS | if goes_first { resource::FIRST_SLOT } else { 0 };
    op.occupies = shared | resource::FIRST_SLOT;
    if matches!(pairing, Pairing::Last | Pairing::Alone) {
        op.occupies |= resource::ALL_SLOTS;
    }
}
