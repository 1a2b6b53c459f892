//! Variables, addresses, loads and stores.

use super::super::code::{Address, Binary, Operand, Operation, sign_extend};
use super::super::constants::Steps;
use super::lowering::{Lowering, lane_count, lane_type};
use crate::llvm::jit::view::{Place, Type, TypeKind, Value};

/// That of the frame pointer.
const FRAME_ALIGNMENT: u64 = 16;
const MOST_FRAME_BYTES: u64 = 1 << 28;

/// The offsets and sizes of the accesses that cover `bytes`.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, u8)> {
    let piece =
        move |offset: u32| (offset < bytes).then(|| (offset, 1 << (bytes - offset).min(8).ilog2()));
    std::iter::successors(piece(0), move |&(offset, size)| piece(offset + u32::from(size)))
}

/// The bits of each lane and of all, for a vector whose lanes do not lie in memory like an array's
/// elements.
fn packing(whole: Type) -> Option<(u32, u32)> {
    (whole.kind() == TypeKind::LLVMVectorTypeKind).then_some(())?;
    let bits = lane_type(whole, 0)?.bits;
    (!matches!(bits, 8 | 16 | 32 | 64)).then_some((bits, bits.saturating_mul(whole.count() as u32)))
}

impl<'module> Lowering<'_, 'module> {
    pub fn variable(&mut self, variable: Value<'module>) -> Option<()> {
        let Operand::Constant(count) = self.lane(variable.operand(0), 0)? else { return None };
        let is_plain =
            self.function.blocks.is_empty() && !self.source.traits(Place::Function).GuardsArrays;
        is_plain.then_some(())?;
        let bytes = self.module.size_of(variable.inner_type()).checked_mul(count)?;
        let offset = self.reserve(bytes, variable.slot_alignment())?;
        self.define(variable, |_, _, _| Some(Operand::Frame(offset)))
    }

    /// Returns the offset from the frame pointer.
    pub fn reserve(&mut self, bytes: u64, alignment: u64) -> Option<i32> {
        (alignment <= FRAME_ALIGNMENT && bytes <= MOST_FRAME_BYTES).then_some(())?;
        let used =
            (u64::from(self.function.frame_bytes) + bytes.max(1)).next_multiple_of(alignment);
        self.function.frame_bytes = used as u32;
        (used <= MOST_FRAME_BYTES).then(|| -(used as i32))
    }

    /// `pointer + offset`. It takes in the sum that gave the pointer, unless that would keep two
    /// values alive beyond their block.
    fn address(&mut self, pointer: Operand, offset: u64) -> Address {
        let (zero, index) = (Operand::Constant(0), None);
        let (address, total) = match (pointer, self.origin(pointer)) {
            (Operand::Constant(at), _) => (Address { base: zero, index, offset: 0 }, at),
            (Operand::Frame(at), _) => (
                Address { base: Operand::Frame(0), index, offset: 0 },
                i64::from(at).cast_unsigned(),
            ),
            (_, Some((Operation::AddressOf { address, .. }, is_near)))
                if is_near || address.index.is_none() =>
            {
                (*address, i64::from(address.offset).cast_unsigned())
            }
            _ => (Address { base: pointer, index, offset: 0 }, 0),
        };
        match i32::try_from(total.wrapping_add(offset).cast_signed()) {
            Ok(offset) => Address { offset, ..address },
            Err(_) => Address {
                base: self.wide(Binary::Add, pointer, Operand::Constant(offset)),
                index,
                offset: 0,
            },
        }
    }

    fn pointer(&mut self, address: Address) -> Operand {
        match (address.base, address.index, address.offset) {
            (Operand::Frame(_), None, offset) => Operand::Frame(offset),
            (Operand::Constant(_), None, offset) => {
                Operand::Constant(i64::from(offset).cast_unsigned())
            }
            (base, None, 0) => base,
            _ => self.give(|result| Operation::AddressOf { result, address }),
        }
    }

    pub fn element(&mut self, user: Value<'module>, lane: usize) -> Option<Operand> {
        let mut pointer = self.lane(user.operand(0), lane)?;
        let (mut steps, mut offset) = (Steps::new(self.module, user), 0u64);
        for index in (1..user.operand_count()).map(|index| user.operand(index)) {
            let bits = lane_type(index.type_of(), 0)?.bits;
            let index = match self.lane(index, lane)? {
                Operand::Constant(index) => {
                    offset = offset.wrapping_add(steps.by(sign_extend(index, bits)));
                    continue;
                }
                index => self.extend(index, bits),
            };
            let index = match steps.by(1) {
                stride @ (1 | 2 | 4 | 8) => (index, stride as u8),
                stride => (self.wide(Binary::Multiply, index, Operand::Constant(stride)), 1),
            };
            let mut address = self.address(pointer, 0);
            if address.index.is_some() {
                address = Address { base: pointer, index: None, offset: 0 };
            }
            pointer = self.pointer(Address { index: Some(index), ..address });
        }
        if offset == 0 {
            return Some(pointer);
        }
        let address = self.address(pointer, offset);
        Some(self.pointer(address))
    }

    fn offset_of(&self, whole: Type<'module>, lane: usize) -> u64 {
        if whole.has_members() { self.module.member(whole, lane as u64).1 } else { 0 }
    }

    pub fn load_value(&mut self, load: Value<'module>) -> Option<()> {
        let pointer = self.lane(load.operand(0), 0)?;
        if let Some((bits, all_bits)) = packing(load.type_of()) {
            let whole =
                (all_bits <= 64).then(|| self.load_bytes(pointer, 0, all_bits.div_ceil(8)))?;
            return self.define(load, |this, lane, _| {
                let shifted = this.shift_right(whole, lane as u32 * bits);
                Some(this.truncate(shifted, 64, bits))
            });
        }
        self.define(load, |this, lane, scalar| {
            let (start, bytes) = (this.offset_of(load.type_of(), lane), scalar.bits.div_ceil(8));
            let whole = this.load_bytes(pointer, start, bytes);
            Some(this.truncate(whole, 8 * bytes, scalar.bits))
        })
    }

    /// A plain store is ordered enough for all atomics but the strongest.
    pub fn store_value(&mut self, store: Value<'module>) -> Option<()> {
        (!store.is_sequentially_consistent()).then_some(())?;
        let (value, pointer) = (store.operand(0), self.lane(store.operand(1), 0)?);
        if let Some((bits, all_bits)) = packing(value.type_of()) {
            (all_bits <= 64).then_some(())?;
            let whole = self.join(value, 0..lane_count(value.type_of())?, bits)?;
            self.store_bytes(whole, pointer, 0, all_bits.div_ceil(8));
            return Some(());
        }
        for lane in 0..lane_count(value.type_of())? {
            let bytes = lane_type(value.type_of(), lane)?.bits.div_ceil(8);
            let (start, whole) = (self.offset_of(value.type_of(), lane), self.lane(value, lane)?);
            self.store_bytes(whole, pointer, start, bytes);
        }
        Some(())
    }

    /// Loads any number of bytes from one to eight.
    pub fn load_bytes(&mut self, pointer: Operand, start: u64, bytes: u32) -> Operand {
        let mut whole = Operand::Constant(0);
        for (offset, size) in pieces(bytes) {
            let piece = self.load(pointer, start + u64::from(offset), size);
            let piece = self.shift_left(piece, 8 * offset);
            whole = if offset == 0 { piece } else { self.wide(Binary::Or, whole, piece) };
        }
        whole
    }

    pub fn store_bytes(&mut self, whole: Operand, pointer: Operand, start: u64, bytes: u32) {
        for (offset, size) in pieces(bytes) {
            let piece = self.shift_right(whole, 8 * offset);
            self.store(piece, pointer, start + u64::from(offset), size);
        }
    }

    pub fn load(&mut self, pointer: Operand, offset: u64, bytes: u8) -> Operand {
        let address = self.address(pointer, offset);
        self.give(|result| Operation::Load { result, bytes, address })
    }

    pub fn store(&mut self, input: Operand, pointer: Operand, offset: u64, bytes: u8) {
        let address = self.address(pointer, offset);
        self.push(Operation::Store { input, bytes, address });
    }

    /// The two areas may overlap.
    pub fn copy(&mut self, to: Operand, from: Operand, bytes: u32) {
        let loaded: Vec<_> =
            pieces(bytes).map(|(offset, size)| self.load(from, offset.into(), size)).collect();
        for ((offset, size), piece) in pieces(bytes).zip(loaded) {
            self.store(piece, to, offset.into(), size);
        }
    }

    pub fn fill(&mut self, to: Operand, byte: u8, bytes: u32) {
        let pattern = Operand::Constant(u64::from_le_bytes([byte; 8]));
        pieces(bytes).for_each(|(offset, size)| self.store(pattern, to, offset.into(), size));
    }
}
