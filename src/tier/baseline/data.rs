//! Lays out and fills plain variables, so that a small program starts without LLVM's generator.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::constants::{Scalar, Symbols, evaluate};
use super::function::compile;
use crate::llvm::jit::view::{Kind, TypeKind, Value, View};

/// Variables in place.
pub struct Variables {
    /// Constants, followed by the code that runs at the start; and what the program may write.
    pub areas: [Area; 2],
    pub addresses: Vec<(String, u64)>,
    pub sections: BTreeMap<String, Range<u64>>,
}

pub struct Area {
    pub start: u64,
    /// Zeros follow these.
    pub bytes: Vec<u8>,
    pub size: u64,
}

struct Placed<'a, 'module> {
    own: FxHashMap<&'module str, u64>,
    others: &'a mut dyn Symbols,
}

impl Symbols for Placed<'_, '_> {
    fn address(&mut self, symbol: &str) -> Option<u64> {
        self.own.get(symbol).copied().or_else(|| self.others.address(symbol))
    }

    fn slot(&self, symbol: &str) -> Option<u64> {
        self.others.slot(symbol)
    }
}

/// Puts the module's constants and its other variables at `starts`, unless any is unusual.
pub fn place_variables(
    module: View,
    symbols: &mut dyn Symbols,
    starts: [u64; 2],
) -> Option<Variables> {
    let mut variables: Vec<_> = module.variables().filter(|it| !it.is_declaration()).collect();
    let is_unusual =
        |it: &Value| it.is_thread_local() || it.name().is_empty() || it.name().starts_with("llvm.");
    if module.has_assembly() || variables.iter().any(is_unusual) {
        return None;
    }
    let is_zero = |variable: &Value| variable.operand(0).is_zero_or_undefined();
    // A section's variables lie side by side, so those that are constant are not set apart.
    let area_of =
        |variable: &Value| usize::from(!variable.is_constant() || variable.section().is_some());
    variables.sort_by_cached_key(|it| (it.section().is_none() && is_zero(it), it.section()));

    let mut areas = starts.map(|start| Area { start, bytes: Vec::new(), size: 0 });
    let mut placed = Placed { own: FxHashMap::default(), others: symbols };
    let mut sections = BTreeMap::new();
    for variable in &variables {
        let area = &mut areas[area_of(variable)];
        let address = (area.start + area.size).next_multiple_of(variable.alignment().max(1));
        let size = module.size_of(variable.inner_type());
        area.size =
            (address - area.start).checked_add(size.max(variable.section().is_none().into()))?;
        // A linker says what is wrong with more.
        u32::try_from(area.size).ok()?;
        placed.own.insert(variable.name(), address);
        if let Some(name) = variable.section() {
            sections.entry(name.to_owned()).or_insert(address..address).end = address + size;
        }
    }
    let code_offset = areas[0].size as usize;
    placed.own.insert(module.function()?.name(), areas[0].start + areas[0].size);
    for variable in variables.iter().filter(|it| !is_zero(it)) {
        let area = &mut areas[area_of(variable)];
        let offset = (placed.own[variable.name()] - area.start) as usize;
        area.bytes.resize(offset + module.size_of(variable.inner_type()) as usize, 0);
        fill(module, &mut placed, variable.operand(0), &mut area.bytes[offset..])?;
    }
    areas[0].bytes.resize(code_offset, 0);
    areas[0].bytes.extend(compile(module, &mut placed)?.bytes);
    areas[0].size = areas[0].bytes.len() as u64;
    let addresses = placed.own.into_iter().map(|(name, address)| (name.to_owned(), address));
    Some(Variables { areas, addresses: addresses.collect(), sections })
}

fn fill<'m>(
    module: View<'m>,
    symbols: &mut dyn Symbols,
    constant: Value<'m>,
    bytes: &mut [u8],
) -> Option<()> {
    let whole = constant.type_of();
    match constant.kind() {
        _ if constant.is_zero_or_undefined() => {}
        Kind::LLVMConstantDataArrayValueKind | Kind::LLVMConstantDataVectorValueKind => {
            bytes[..constant.bytes().len()].copy_from_slice(constant.bytes());
        }
        // The lanes of other vectors may be packed more tightly than bytes.
        _ if whole.has_members() && whole.kind() != TypeKind::LLVMVectorTypeKind => {
            for index in 0..whole.count() {
                let offset = module.member(whole, index).1 as usize;
                fill(module, symbols, constant.member(index as usize)?, &mut bytes[offset..])?;
            }
        }
        _ => {
            let size = Scalar::of(whole)?.bits.div_ceil(8) as usize;
            bytes[..size]
                .copy_from_slice(&evaluate(module, symbols, constant)?.to_le_bytes()[..size]);
        }
    }
    Some(())
}
