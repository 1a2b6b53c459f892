//! Integrates standard input as a gyroscope's readings, and derives heading and tilt.
#![no_std]

mod workload;

use micromath::vector::{F32x3, Vector};
use micromath::{Quaternion, F32};

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut buffer = [0; 180_000];
    let mut attitude = Quaternion::IDENTITY;
    for readings in workload::input(&mut buffer).chunks(6000) {
        let mut sum = F32(0.0);
        for reading in readings.chunks_exact(6) {
            let [x, y, z] = [0, 2, 4]
                .map(|at| f32::from(i16::from_le_bytes([reading[at], reading[at + 1]])) * 1e-6);
            attitude = (attitude * Quaternion::new(1.0, x, y, z)).normalize();
            let nose = attitude.rotate(F32x3 { x: 1.0, y: 0.0, z: 0.0 });
            let heading = F32(nose.y).atan2(F32(nose.x));
            let tilt = F32(nose.z).atan2(F32(nose.x).hypot(F32(nose.y)));
            sum += heading.sin() * tilt.cos() * nose.magnitude();
        }
        workload::print(sum.0.to_bits());
    }
    0
}
