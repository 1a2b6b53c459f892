//! Looks for erratum 657417 of the Cortex-A8, which the emulator does not have.
//!
//! A 32-bit Thumb-2 branch may go astray if it spans two pages, leads into the first of them, and
//! follows a 32-bit instruction that is not a branch.

use std::path::Path;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol};

const PAGE_BYTES: u64 = 4096;

pub fn check(program: &Path) -> Result<()> {
    let bytes = std::fs::read(program)?;
    let file = object::File::parse(&*bytes)?;
    for section in file.sections() {
        // Symbols such as $t, $a and $d mark where Thumb-2, ARM and data begin.
        let mut marks: Vec<_> = file
            .symbols()
            .filter(|symbol| symbol.section_index() == Some(section.index()))
            .filter_map(|it| Some((it.address(), it.name().ok()?.strip_prefix('$')?)))
            .collect();
        marks.sort_by_key(|mark| mark.0);
        marks.push((section.address() + section.size(), ""));
        for pair in marks.windows(2).filter(|pair| pair[0].1.starts_with('t')) {
            let (start, end) = (pair[0].0, pair[1].0);
            check_thumb(start, section.data_range(start, end - start)?.unwrap_or_default())?;
        }
    }
    Ok(())
}

fn check_thumb(mut address: u64, code: &[u8]) -> Result<()> {
    let mut halves = code.chunks_exact(2).map(|it| i64::from(u16::from_le_bytes([it[0], it[1]])));
    let mut follows_wide = false;
    while let Some(first) = halves.next() {
        let second = if first >= 0xe800 { halves.next() } else { None };
        let distance = second.and_then(|second| branch_distance(first, second));
        if let Some(distance) = distance.filter(|_| follows_wide) {
            let target = (address + 4).wrapping_add_signed(distance);
            ensure!(
                address % PAGE_BYTES != PAGE_BYTES - 2
                    || target / PAGE_BYTES != address / PAGE_BYTES,
                "the branch at {address:#x} meets erratum 657417 of the Cortex-A8"
            );
        }
        follows_wide = second.is_some() && distance.is_none();
        address += if second.is_some() { 4 } else { 2 };
    }
    Ok(())
}

/// Decodes `b`, `bl` and `blx` with a label.
fn branch_distance(first: i64, second: i64) -> Option<i64> {
    let is_conditional = second & 0x5000 == 0;
    if first >> 11 != 0b11110 || second >> 15 == 0 || is_conditional && first >> 7 & 7 == 7 {
        return None;
    }
    let (sign, j1, j2) = (first >> 10 & 1, second >> 13 & 1, second >> 11 & 1);
    let high = match is_conditional {
        true => -sign << 8 | j2 << 7 | j1 << 6 | first & 0x3f,
        false => -sign << 12 | (j1 ^ sign ^ 1) << 11 | (j2 ^ sign ^ 1) << 10 | first & 0x3ff,
    };
    // With blx, the distance counts from a whole word.
    let rounding = if second & 0x5000 == 0x4000 { 2 } else { 0 };
    Some((high << 12 | (second & 0x7ff) << 1) - rounding)
}
