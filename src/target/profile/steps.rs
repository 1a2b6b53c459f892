//! Finds by how much the address of each load and store usually moves from one run to the next.

use crate::timing::NO_ACCESS;

/// Fewer runs than this show no habit.
const FEWEST_RUNS: u64 = 16;

/// Boyer and Moore's vote for a majority, among the steps of one access.
#[derive(Default, Clone)]
struct Vote {
    last: u32,
    step: i32,
    lead: u64,
    runs: u64,
}

impl Vote {
    fn note(&mut self, address: u32) {
        let step = address.wrapping_sub(self.last) as i32;
        if self.lead == 0 {
            self.step = step;
        }
        self.lead = if step == self.step { self.lead + 1 } else { self.lead - 1 };
        (self.last, self.runs) = (address, self.runs + 1);
    }

    /// A lead of a third needs about two steps in three to agree.
    fn winner(&self) -> Option<i32> {
        (self.runs >= FEWEST_RUNS && 3 * self.lead > self.runs).then_some(self.step)
    }
}

/// The votes of all accesses, by the index of their block and their place among its addresses.
#[derive(Default)]
pub struct Steps(Vec<Vec<Vote>>);

impl Steps {
    /// The accesses of one run of a block went to `addresses`.
    pub fn note(&mut self, block: usize, addresses: &[u32]) {
        if self.0.len() <= block {
            self.0.resize_with(block + 1, Vec::new);
        }
        let votes = &mut self.0[block];
        votes.resize(addresses.len(), Vote::default());
        for (vote, &address) in votes.iter_mut().zip(addresses) {
            if address != NO_ACCESS {
                vote.note(address);
            }
        }
    }

    /// The usual step of an access in bytes, if it has one.
    pub fn of(&self, block: usize, access: usize) -> Option<i32> {
        self.0.get(block)?.get(access)?.winner()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step_of(addresses: impl Iterator<Item = u32>) -> Option<i32> {
        let mut steps = Steps::default();
        addresses.for_each(|address| steps.note(3, &[NO_ACCESS, address]));
        assert_eq!(steps.of(3, 0), None);
        steps.of(3, 1)
    }

    #[test]
    fn rows_have_the_step_of_their_elements() {
        assert_eq!(step_of((0..400).map(|at| 4096 + at / 8 * 1000 + at % 8 * 6)), Some(6));
        assert_eq!(step_of((0..400).map(|at| 4096 - 2 * at)), Some(-2));
    }

    #[test]
    fn scattered_or_rare_accesses_have_none() {
        assert_eq!(step_of((0..400).map(|at| 4096 + at * at % 97)), None);
        assert_eq!(step_of((0..8).map(|at| 4096 + at)), None);
    }
}
