//! Independent random points.

use super::{Point, Sampler, Score, Strategy};

/// Points under way. The number bounds memory, and has no effect on the points.
const USUAL_WIDTH: usize = 256;

pub struct Random {
    sampler: Sampler,
    room: usize,
}

impl Random {
    pub fn new(width: Option<usize>, sampler: Sampler) -> Self {
        Self { sampler, room: width.unwrap_or(USUAL_WIDTH) }
    }
}

impl Strategy for Random {
    fn ask(&mut self) -> Option<Point> {
        self.room = self.room.checked_sub(1)?;
        Some(self.sampler.point())
    }

    fn tell(&mut self, _: &Point, _: Option<&Score>) {
        self.room += 1;
    }
}
