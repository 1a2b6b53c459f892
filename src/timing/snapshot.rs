//! The state of the pipelines as a few bytes, which do not depend on the time of day.
//!
//! Each part lists its fields once, for a [`Visitor`] that saves or restores them. A time comes
//! with a floor, at or below which its value can no longer matter. Such times are saved alike, so
//! that states which behave the same have the same bytes.

use super::time::Cycle;

pub trait Visitor {
    /// Visits a number that is not negative.
    fn number(&mut self, number: &mut u64);

    /// Clears times that are not all going to be visited, if they are being restored.
    fn forget(&mut self, times: &mut [Cycle]);

    /// The index of the first of `times` that is above `floor`.
    fn next_above(&mut self, times: &[Cycle], floor: Cycle) -> Option<usize>;

    #[inline(always)]
    fn time(&mut self, time: &mut Cycle, floor: Cycle) {
        let mut ahead = (*time - floor).max(0).cast_unsigned();
        self.number(&mut ahead);
        *time = floor + ahead.cast_signed();
    }

    /// Visits a time that matters however far before or after `base` it is.
    #[inline(always)]
    fn exact(&mut self, time: &mut Cycle, base: Cycle) {
        let offset = *time - base;
        let mut folded = (offset << 1 ^ offset >> (Cycle::BITS - 1)).cast_unsigned();
        self.number(&mut folded);
        *time = base + ((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed());
    }

    /// Visits a table in which few times are above `floor`, and calls `also` with their indices.
    #[inline(always)]
    fn few(&mut self, times: &mut [Cycle], floor: Cycle, mut also: impl FnMut(&mut Self, usize)) {
        self.forget(times);
        let mut index = 0;
        while let Some(skipped) = self.next_above(&times[index..], floor) {
            index += skipped;
            self.time(&mut times[index], floor);
            also(self, index);
            index += 1;
        }
    }
}

/// Set in each byte of a number but the last, which has its highest bits.
const CONTINUES: u8 = 0x80;

pub struct Saver<'a>(pub &'a mut Vec<u8>);

impl Visitor for Saver<'_> {
    #[inline(always)]
    fn number(&mut self, number: &mut u64) {
        let mut rest = *number;
        while rest >= CONTINUES.into() {
            self.0.push(rest as u8 | CONTINUES);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    fn forget(&mut self, _: &mut [Cycle]) {}

    #[inline(always)]
    fn next_above(&mut self, times: &[Cycle], floor: Cycle) -> Option<usize> {
        // The sign of a difference is found several at a time even by SSE2.
        let is_past = |group: &&[Cycle; 8]| group.iter().fold(0, |all, it| all | (floor - it)) >= 0;
        let past = 8 * times.as_chunks().0.iter().take_while(is_past).count();
        let index = times[past..].iter().position(|&time| time > floor).map(|index| past + index);
        self.number(&mut index.map_or(0, |index| index as u64 + 1));
        index
    }
}

pub struct Restorer<'a>(pub &'a [u8]);

impl Visitor for Restorer<'_> {
    #[inline(always)]
    fn number(&mut self, number: &mut u64) {
        *number = 0;
        for shift in (0..).step_by(7) {
            let byte = *self.0.split_off_first().expect("what is restored was saved");
            *number |= u64::from(byte & !CONTINUES) << shift;
            if byte < CONTINUES {
                break;
            }
        }
    }

    fn forget(&mut self, times: &mut [Cycle]) {
        times.fill(0);
    }

    #[inline(always)]
    fn next_above(&mut self, _: &[Cycle], _: Cycle) -> Option<usize> {
        let mut number = 0;
        self.number(&mut number);
        (number as usize).checked_sub(1)
    }
}
