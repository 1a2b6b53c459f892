//! A set-associative cache with random replacement.

use super::time::Cycle;

/// Lines of memory for each line of the cache that the table of places tells apart.
const PLACES_PER_LINE: usize = 4;
const EMPTY: u32 = u32::MAX;

/// A line that is in a cache or on its way there.
#[derive(Debug, Clone, Copy)]
pub struct Line {
    /// Its address, divided by the line length.
    pub number: u32,
    /// When its data arrives.
    pub ready: Cycle,
    pub from_dram: bool,
    pub dirty: bool,
    /// Whether the hardware prefetcher asked for it, and nothing has used it yet.
    pub prefetched: bool,
}

impl Line {
    #[inline(always)]
    pub fn new(number: u32, ready: Cycle, from_dram: bool) -> Self {
        Self { number, ready, from_dram, dirty: false, prefetched: false }
    }
}

/// What is known of the lines whose numbers end in the same bits.
#[derive(Clone, Copy)]
struct Place {
    /// The one that was last found, if it is still there, which saves searching the ways for it.
    number: u32,
    index: u32,
    /// How many of them are in the cache; if none, that saves the search too.
    present: u32,
}

pub struct Cache {
    lines: Vec<Line>,
    places: Vec<Place>,
    ways: usize,
    set_mask: usize,
    random: u32,
}

impl Cache {
    pub fn new(kib: u32, ways: u32, line_bytes: u32) -> Self {
        let (lines, ways) = (((kib << 10) / line_bytes) as usize, ways as usize);
        Self {
            lines: vec![Line::new(EMPTY, 0, false); lines],
            places: vec![
                Place { number: EMPTY, index: 0, present: 0 };
                (lines * PLACES_PER_LINE).next_power_of_two()
            ],
            ways,
            set_mask: lines / ways - 1,
            random: 1,
        }
    }

    #[inline(always)]
    pub fn find(&mut self, number: u32) -> Option<&mut Line> {
        let index = self.index_of(number)?;
        Some(&mut self.lines[index])
    }

    #[inline(always)]
    pub fn has(&mut self, number: u32) -> bool {
        self.index_of(number).is_some()
    }

    #[inline(always)]
    fn index_of(&mut self, number: u32) -> Option<usize> {
        match *self.place(number) {
            place if place.number == number => Some(place.index as usize),
            Place { present: 0, .. } => None,
            _ => self.search(number),
        }
    }

    #[cold]
    fn search(&mut self, number: u32) -> Option<usize> {
        let index = self.set(number).find(|&index| self.lines[index].number == number)?;
        let place = self.place(number);
        (place.number, place.index) = (number, index as u32);
        Some(index)
    }

    /// Adds a line that is absent. Returns the line that it displaced, if that was dirty.
    #[inline(always)]
    pub fn insert(&mut self, line: Line) -> Option<u32> {
        let index = self.make_room(line.number);
        let victim = &mut self.lines[index];
        let displaced = victim.dirty.then_some(victim.number);
        *victim = line;
        displaced
    }

    /// Chooses where a line goes. The ways of a set fill in order.
    fn make_room(&mut self, number: u32) -> usize {
        let mut set = self.set(number);
        let index = if self.lines[set.end - 1].number == EMPTY {
            set.find(|&index| self.lines[index].number == EMPTY).expect("the last one is")
        } else {
            let index = set.start + self.random_way();
            let place = self.place(self.lines[index].number);
            (place.number, place.present) = (EMPTY, place.present - 1);
            index
        };
        let place = self.place(number);
        *place = Place { number, index: index as u32, present: place.present + 1 };
        index
    }

    #[inline(always)]
    fn set(&self, number: u32) -> std::ops::Range<usize> {
        let start = (number as usize & self.set_mask) * self.ways;
        start..start + self.ways
    }

    #[inline(always)]
    fn place(&mut self, number: u32) -> &mut Place {
        let mask = self.places.len() - 1;
        &mut self.places[number as usize & mask]
    }

    /// Marsaglia's xorshift, with a fixed seed so that runs repeat.
    fn random_way(&mut self) -> usize {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 17;
        self.random ^= self.random << 5;
        ((u64::from(self.random) * self.ways as u64) >> 32) as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_table_of_places_agrees_with_a_full_search() {
        let (mut cache, mut random) = (Cache::new(1, 4, 32), rand_pcg::Pcg32::seed_from_u64(3));
        for _ in 0..20_000 {
            let number = random.random_range(0..12) << random.random_range(0..9);
            let is_present = cache.lines.iter().any(|line| line.number == number);
            assert_eq!(cache.find(number).is_some(), is_present);
            if !is_present {
                cache.insert(Line::new(number, 0, false));
            }
        }
    }
}
