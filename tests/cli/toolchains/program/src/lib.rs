//! Loops over floats whose indices are checked.

use std::slice::{from_raw_parts, from_raw_parts_mut};

/// ```
/// let mut out = [1.0];
/// workloads::indexed(&mut out, &[10.0]);
/// assert_eq!(out, [4.0]);
/// ```
#[inline(never)]
pub fn indexed(out: &mut [f32], a: &[f32]) {
    for i in 0..a.len() {
        out[i] += a[i] * 0.3;
    }
}

/// As when C calls Rust: the optimiser does not know that the slices lie apart.
#[inline(never)]
pub fn from_pointers(out: &mut [f32], a: &[f32]) {
    let (to, from) = std::hint::black_box((out.as_mut_ptr(), a.as_ptr()));
    // SAFETY: these are the same slices.
    let (out, a) = unsafe { (from_raw_parts_mut(to, out.len()), from_raw_parts(from, a.len())) };
    for i in 0..a.len() {
        out[i] += a[i] * 0.3;
    }
}

#[inline(never)]
pub fn zipped(out: &mut [f32], a: &[f32]) {
    for (out, a) in out.iter_mut().zip(a) {
        *out += a * 0.3;
    }
}

#[inline(never)]
pub fn dot(out: &mut [f32], a: &[f32]) {
    let mut sum = 0.0;
    for i in 0..a.len() {
        sum += out[i] * a[i];
    }
    out[0] = sum * 1e-6;
}

#[inline(never)]
pub fn stencil(out: &mut [f32], a: &[f32]) {
    for i in 1..out.len() - 1 {
        out[i] = 0.25 * a[i - 1] + 0.5 * a[i] + 0.25 * a[i + 1];
    }
}

#[inline(never)]
pub fn fir(out: &mut [f32], a: &[f32]) {
    let taps = &a[..a.len() / 64];
    for i in 0..out.len() / 8 {
        let mut sum = 0.0;
        for k in 0..taps.len() {
            sum += taps[k] * a[i + k];
        }
        out[i] = sum;
    }
}

#[inline(never)]
pub fn matrix(out: &mut [f32], a: &[f32]) {
    let n = a.len() / 64;
    for i in 0..n {
        for k in 0..n {
            for j in 0..n {
                out[i * n + j] += a[i * n + k] * a[k * n + j];
            }
        }
    }
}

#[inline(never)]
pub fn recursive(out: &mut [f32], a: &[f32]) {
    for i in 1..a.len() {
        out[i] = 0.9 * out[i - 1] + 0.1 * a[i];
    }
}

#[inline(never)]
pub fn strided(out: &mut [f32], a: &[f32]) {
    for i in 0..a.len() / 2 {
        out[i] = (a[2 * i] + a[2 * i + 1]) * 0.5;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_failed_check_unwinds_after_the_stores_before_it() {
        let mut out = [0.0; 70];
        let work = std::panic::AssertUnwindSafe(|| super::indexed(&mut out, &[10.0; 99]));
        assert!(cfg!(target_arch = "arm") && std::panic::catch_unwind(work).is_err());
        assert_eq!(out, [3.0; 70]);
    }
}
