//! What the tracer must know about an instruction's bits. The driver does the real decoding.
//!
//! A 32-bit Thumb encoding has its first halfword on top, as in ARM's manual.

const PC: u32 = 15;

/// Turns an instruction's bytes, read as one little-endian word, into its encoding.
pub fn as_in_manual(stored: u32, size: usize, thumb: bool) -> u32 {
    if thumb && size == 4 { stored.rotate_left(16) } else { stored }
}

/// True for NEON's `vfma` and `vfms`.
pub fn is_fused_neon(bits: u32, thumb: bool) -> bool {
    bits & 0xff80_0f10 == if thumb { 0xef00_0c10 } else { 0xf200_0c10 }
}

/// True for every load, store and preload, and for little else.
pub fn may_access_memory(bits: u32, size: usize, thumb: bool) -> bool {
    if thumb && size == 2 {
        return matches!(bits >> 8, 0x48..=0x9f | 0xb4 | 0xb5 | 0xbc | 0xbd | 0xc0..=0xcf);
    }
    if thumb {
        return matches!(bits >> 24, 0xe8 | 0xe9 | 0xec | 0xed | 0xf8 | 0xf9);
    }
    match bits >> 25 & 7 {
        0 => bits & 0x90 == 0x90 && bits & 0x0100_0060 != 0,
        3 => bits & 0x10 == 0,
        2 | 4 | 6 => true,
        _ => false,
    }
}

/// The base register of a `vld2`, `vld3` or `vld4` of whole registers, or of such a store.
/// QEMU reports these an element at a time, which is slower than reading the register.
pub fn interleaved_base(bits: u32, thumb: bool) -> Option<usize> {
    let is_neon_access = bits >> 23 == if thumb { 0xf9 << 1 } else { 0xf4 << 1 };
    let interleaves = matches!(bits >> 8 & 15, 0 | 1 | 3 | 4 | 5 | 8 | 9);
    (is_neon_access && bits >> 20 & 1 == 0 && interleaves).then_some((bits >> 16 & 15) as usize)
}

/// How a `pld` forms its address: base + offset ± (index shifted).
#[derive(Debug, Default, PartialEq)]
pub struct Preload {
    base: Option<usize>,
    offset: u32,
    index: Option<Index>,
}

#[derive(Debug, PartialEq)]
struct Index {
    register: usize,
    shift_kind: u32,
    shift: u32,
    subtract: bool,
}

impl Preload {
    /// Decodes `pld` and `pldw`, which stand at `address`.
    pub fn decode(bits: u32, thumb: bool, address: u32) -> Option<Self> {
        let base = bits >> 16 & 15;
        let subtract = bits >> 23 & 1 == 0;
        let signed = |value: u32| if subtract { value.wrapping_neg() } else { value };
        let register = (bits & 15) as usize;
        let mut preload = Self::default();
        if thumb && bits & 0xff50_f000 == 0xf810_f000 {
            if base == PC || !subtract {
                preload.offset = signed(bits & 0xfff);
            } else if bits & 0xf00 == 0xc00 {
                preload.offset = signed(bits & 0xff);
            } else {
                let shift = bits >> 4 & 3;
                preload.index = Some(Index { register, shift_kind: 0, shift, subtract: false });
            }
        } else if !thumb && bits & 0xff30_f000 == 0xf510_f000 {
            preload.offset = signed(bits & 0xfff);
        } else if !thumb && bits & 0xff30_f010 == 0xf710_f000 {
            let (shift_kind, shift) = (bits >> 5 & 3, bits >> 7 & 31);
            preload.index = Some(Index { register, shift_kind, shift, subtract });
        } else {
            return None;
        }
        if base == PC {
            let ahead = if thumb { 4 } else { 8 };
            preload.offset = preload.offset.wrapping_add(address.wrapping_add(ahead) & !3);
        } else {
            preload.base = Some(base as usize);
        }
        Some(preload)
    }

    /// The address, given a way to read registers.
    pub fn address(&self, mut read: impl FnMut(usize) -> u32) -> u32 {
        let base = self.base.map_or(0, &mut read).wrapping_add(self.offset);
        let Some(index) = &self.index else { return base };
        let value = read(index.register);
        let right = if index.shift == 0 { 32 } else { index.shift };
        let shifted = match index.shift_kind {
            0 => value << index.shift,
            1 => value.unbounded_shr(right),
            2 => value.cast_signed().unbounded_shr(right).cast_unsigned(),
            _ => value.rotate_right(index.shift),
        };
        if index.subtract { base.wrapping_sub(shifted) } else { base.wrapping_add(shifted) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Register n holds n * 0x1000, and the instruction stands at 0x502 or 0x500.
    fn target(bits: u32, thumb: bool) -> Option<u32> {
        assert!(may_access_memory(bits, 4, thumb));
        let preload = Preload::decode(bits, thumb, if thumb { 0x502 } else { 0x500 })?;
        Some(preload.address(|register| register as u32 * 0x1000))
    }

    #[test]
    fn tells_fused_products_from_rounded_ones() {
        assert!(is_fused_neon(0xf202_0c54, false)); // vfma.f32 q0, q1, q2
        assert!(is_fused_neon(as_in_manual(0x0c12_ef21, 4, true), true)); // vfms.f32 d0, d1, d2
        assert!(!is_fused_neon(0xf202_0d54, false)); // vmla.f32 q0, q1, q2
    }

    #[test]
    fn tells_interleaved_accesses_from_plain_ones() {
        assert_eq!(interleaved_base(0xf423_040d, false), Some(3)); // vld3.8 {d0-d2}, [r3]!
        assert_eq!(interleaved_base(0xf901_000f, true), Some(1)); // vst4.8 {d0-d3}, [r1]
        assert_eq!(interleaved_base(0xf421_026d, false), None); // vld1.16 {d0-d3}, [r1:128]!
        assert_eq!(interleaved_base(0xf450_f000, false), None); // pli [r0]
    }

    #[test]
    fn finds_the_address_of_each_arm_form() {
        assert_eq!(target(0xf5d1_f040, false), Some(0x1040)); // pld [r1, #64]
        assert_eq!(target(0xf551_f040, false), Some(0x0fc0)); // pld [r1, #-64]
        assert_eq!(target(0xf7d1_f102, false), Some(0x9000)); // pld [r1, r2, lsl #2]
        assert_eq!(target(0xf753_f0a2, false), Some(0x2000)); // pld [r3, -r2, lsr #1]
        assert_eq!(target(0xf5df_f010, false), Some(0x0518)); // pld [pc, #16]
        assert_eq!(target(0xe5d1_0040, false), None); // ldrb r0, [r1, #64]
    }

    #[test]
    fn finds_the_address_of_each_thumb_form() {
        assert_eq!(target(0xf891_f140, true), Some(0x1140)); // pld [r1, #320]
        assert_eq!(target(0xf811_fc40, true), Some(0x0fc0)); // pld [r1, #-64]
        assert_eq!(target(0xf811_f022, true), Some(0x9000)); // pld [r1, r2, lsl #2]
        assert_eq!(target(0xf89f_f010, true), Some(0x0514)); // pld [pc, #16]
        assert_eq!(target(0xf891_0140, true), None); // ldrb.w r0, [r1, #320]
    }
}
