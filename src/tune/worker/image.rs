//! What the tuner needs from an executable: its identity, its size and its functions.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use object::LittleEndian as LE;
use object::elf::{SHF_ALLOC, SHT_NOBITS, SHT_NOTE, STT_FUNC};
use object::read::elf::{ElfFile32, ElfSection32, ElfSymbol32, SectionHeader};
use object::{Object, ObjectSection, ObjectSymbol};
use xxhash_rust::xxh3::Xxh3;

use super::FunctionCost;

pub struct Image<'a> {
    bytes: &'a [u8],
    elf: ElfFile32<'a, LE>,
}

/// A function's symbol.
pub struct Symbol<'a> {
    pub name: &'a str,
    /// Where its code is in the file.
    pub place: Range<usize>,
}

/// What the bytes are that follow one of ARM's mapping symbols.
#[derive(Clone, Copy)]
enum Content {
    Arm,
    Thumb,
    Data,
}

/// The function that a symbol such as `f.specialized.1` or `f.llvm.123` comes from.
pub fn base_name(symbol: &str) -> &str {
    symbol.split('.').next().unwrap_or(symbol)
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = ElfFile32::parse(bytes).ok().context("the build made no 32-bit ARM program")?;
        let image = Self { bytes, elf };
        ensure!(image.loaded().next().is_some(), "the program has no section headers");
        Ok(image)
    }

    /// The sections in memory, but for notes: the build ID there is a hash of the symbols too.
    fn loaded(&self) -> impl Iterator<Item = ElfSection32<'a, '_, LE>> {
        self.elf.sections().filter(|section| {
            let header = section.elf_section_header();
            header.sh_flags(LE).contains(SHF_ALLOC) && header.sh_type(LE) != SHT_NOTE
        })
    }

    pub fn hash(&self) -> Result<String> {
        let mut hash = Xxh3::new();
        for section in self.loaded() {
            hash.update(&section.address().to_le_bytes());
            hash.update(&section.size().to_le_bytes());
            hash.update(section.data()?);
        }
        Ok(format!("{:032x}", hash.digest128()))
    }

    pub fn size(&self) -> u64 {
        let stored = self.loaded().filter(|it| it.elf_section_header().sh_type(LE) != SHT_NOBITS);
        stored.map(|section| section.size()).sum()
    }

    /// The functions in order of place. Aliases share one.
    pub fn functions(&self) -> Vec<Symbol<'a>> {
        let is_function = |it: &ElfSymbol32<LE>| it.elf_symbol().st_type() == STT_FUNC;
        let describe = |symbol: ElfSymbol32<'a, '_, LE>| {
            // The lowest bit marks Thumb code.
            let start = self.offset_of(&symbol)? & !1;
            let place = start..start + symbol.size() as usize;
            Some(Symbol { name: base_name(symbol.name().ok()?), place })
        };
        let mut all: Vec<_> = self.elf.symbols().filter(is_function).filter_map(describe).collect();
        all.sort_unstable_by_key(|symbol| (symbol.place.start, symbol.place.end, symbol.name));
        all
    }

    fn offset_of(&self, symbol: &ElfSymbol32<LE>) -> Option<usize> {
        let section = self.elf.section_by_index(symbol.section_index()?).ok()?;
        let inside = symbol.address().checked_sub(section.address())?;
        Some((section.file_range()?.0 + inside) as usize)
    }

    /// Sums by function the cycles and instructions of blocks, which are given by their offsets.
    pub fn function_costs(&self, blocks: &BTreeMap<u32, (f64, f64)>) -> Vec<FunctionCost> {
        let (symbols, contents) = (self.functions(), self.contents());
        let mut by_name = BTreeMap::<&str, FunctionCost>::new();
        for aliases in symbols.chunk_by(|one, other| one.place.start == other.place.start) {
            // Of C++'s two constructors, the later name is the one with a body.
            let Symbol { name, place } = &aliases[aliases.len() - 1];
            let mut inside = blocks.range(place.start as u32..place.end as u32).peekable();
            if inside.peek().is_none() {
                continue;
            }
            let function = by_name.entry(name).or_default();
            function.code = function.code.wrapping_add(self.code_hash(place, &contents));
            for (_, (cycles, instructions)) in inside {
                function.cycles += cycles;
                function.instructions += instructions;
            }
        }
        let named = |(name, cost): (&str, _)| FunctionCost { name: name.to_owned(), ..cost };
        let mut functions: Vec<_> = by_name.into_iter().map(named).collect();
        functions.sort_by(|one, other| other.cycles.total_cmp(&one.cycles));
        functions
    }

    /// A hash of each function's code, which does not change when it or others move.
    pub fn code_hashes(&self) -> BTreeMap<String, u64> {
        let (mut hashes, contents) = (BTreeMap::<String, u64>::new(), self.contents());
        for Symbol { name, place } in self.functions() {
            let sum = hashes.entry(name.to_owned()).or_default();
            *sum = sum.wrapping_add(self.code_hash(&place, &contents));
        }
        hashes
    }

    fn contents(&self) -> BTreeMap<usize, Content> {
        let mapping = |symbol: ElfSymbol32<LE>| {
            let content = match symbol.name_bytes().ok()?.get(..2)? {
                b"$a" => Content::Arm,
                b"$t" => Content::Thumb,
                b"$d" => Content::Data,
                _ => return None,
            };
            Some((self.offset_of(&symbol)?, content))
        };
        self.elf.symbols().filter_map(mapping).collect()
    }

    /// Hashes code without the fields that hold addresses, and without its literal pools.
    fn code_hash(&self, place: &Range<usize>, contents: &BTreeMap<usize, Content>) -> u64 {
        let mut hash = Xxh3::new();
        let mut at = place.start;
        while at < place.end {
            let end = contents.range(at + 1..place.end).next().map_or(place.end, |(&end, _)| end);
            let code = self.bytes.get(at..end).unwrap_or_default();
            let inside = place.start as i64 - at as i64..place.end as i64 - at as i64;
            match contents.range(..=at).next_back() {
                Some((_, Content::Arm)) | None => hash_arm(code, &inside, &mut hash),
                Some((_, Content::Thumb)) => hash_thumb(code, &inside, &mut hash),
                Some((_, Content::Data)) => {}
            }
            at = end;
        }
        hash.digest()
    }
}

/// `inside` holds the offsets from the start of `code` that belong to the function.
fn hash_arm(code: &[u8], inside: &Range<i64>, hash: &mut Xxh3) {
    const PIPELINE_BYTES: i64 = 8;
    for (index, bytes) in code.as_chunks::<4>().0.iter().enumerate() {
        let word = u32::from_le_bytes(*bytes);
        let is_branch = word & 0x0e00_0000 == 0x0a00_0000;
        let is_call = is_branch && (word & 0x0100_0000 != 0 || word >> 28 == 0xf);
        let is_move_wide = word & 0x0fb0_0000 == 0x0300_0000 && word >> 28 != 0xf;
        let target = 4 * index as i64 + PIPELINE_BYTES + i64::from((word << 8).cast_signed() >> 6);
        let kept = match () {
            // BL and BLX are alike: the callee's instruction set chooses between them.
            () if is_call => 0,
            () if is_branch && !inside.contains(&target) => word & 0xff00_0000,
            () if is_move_wide => word & 0xfff0_f000,
            () => word,
        };
        hash.update(&kept.to_le_bytes());
    }
}

fn hash_thumb(code: &[u8], inside: &Range<i64>, hash: &mut Xxh3) {
    /// Halfwords from this one up begin a 32-bit instruction.
    const FIRST_WIDE: u32 = 0xe800;
    const PIPELINE_BYTES: i64 = 4;
    let halves = code.as_chunks::<2>().0.iter().map(|bytes| u32::from(u16::from_le_bytes(*bytes)));
    let mut halves = halves.enumerate();
    while let Some((index, first)) = halves.next() {
        let second = if first >= FIRST_WIDE { halves.next().map_or(0, |it| it.1) } else { 0 };
        let word = first << 16 | second;
        let is_call = word & 0xf800_c000 == 0xf000_c000;
        let is_jump = word & 0xf800_d000 == 0xf000_9000;
        let is_move_wide = word & 0xfb70_8000 == 0xf240_0000;
        let target = 2 * index as i64 + PIPELINE_BYTES + thumb_jump_distance(word);
        let kept = match () {
            () if is_call || is_jump && !inside.contains(&target) => 0,
            () if is_move_wide => word & 0xfbf0_8f00,
            () => word,
        };
        hash.update(&kept.to_le_bytes());
    }
}

/// The distance of a `B.W`: a sign, two bits that are stored relative to it, and two fields.
fn thumb_jump_distance(word: u32) -> i64 {
    let sign = word >> 26 & 1;
    let [first, second] = [13, 11].map(|bit| !(word >> bit ^ sign) & 1);
    let bits = sign << 24 | first << 23 | second << 22 | (word >> 16 & 0x3ff) << 12;
    i64::from(((bits | (word & 0x7ff) << 1) << 7).cast_signed() >> 7)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    type Hasher = fn(&[u8], &Range<i64>, &mut Xxh3);
    type Encoder = fn(i64) -> [u8; 4];

    fn arm_jump(target: i64) -> [u8; 4] {
        (0xea00_0000 | ((target - 8) >> 2) as u32 & 0x00ff_ffff).to_le_bytes()
    }

    fn thumb_jump(target: i64) -> [u8; 4] {
        let field = |low: u32, bits: u32| ((target - 4) >> low) as u32 & ((1 << bits) - 1);
        let sign = field(24, 1);
        let [first, second] = [23, 22].map(|bit| field(bit, 1) ^ sign ^ 1);
        let upper = 0xf000 | sign << 10 | field(12, 10);
        let lower = 0x9000 | first << 13 | second << 11 | field(1, 11);
        (lower << 16 | upper).to_le_bytes()
    }

    #[test]
    fn only_jumps_within_a_function_are_hashed_with_their_targets() {
        const REACH_WORDS: i64 = 1 << 21;
        let mut dice = rand_pcg::Pcg32::seed_from_u64(1);
        let sets: [(Hasher, Encoder); 2] = [(hash_arm, arm_jump), (hash_thumb, thumb_jump)];
        for (hasher, jump) in sets.repeat(500) {
            let inside =
                -4 * dice.random_range(0..REACH_WORDS)..4 * dice.random_range(1..REACH_WORDS);
            let targets = [(); 2].map(|()| 4 * dice.random_range(-REACH_WORDS..REACH_WORDS));
            let [one, other] = targets.map(|target| {
                let mut hash = Xxh3::new();
                hasher(&jump(target), &inside, &mut hash);
                hash.digest()
            });
            let both_leave = !targets.iter().any(|target| inside.contains(target));
            assert_eq!(one == other, both_leave, "{targets:?} in {inside:?}");
        }
    }
}
