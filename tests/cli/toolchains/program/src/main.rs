//! Runs the workload that the argument names, and prints a sum of its results.

use std::hint::black_box;

use workloads::*;

fn floats(work: fn(&mut [f32], &[f32])) -> u64 {
    let a = Vec::from_iter((0..1024).map(|i| (i % 97) as f32 / 8.0 + 1.0));
    let mut out = vec![1.0; a.len()];
    for _ in 0..1000 {
        work(black_box(&mut out), black_box(&a));
    }
    out.iter().map(|it| u64::from(it.to_bits())).sum()
}

fn text() -> Vec<u8> {
    let words = Vec::from_iter(include_str!("lib.rs").split(' '));
    let states =
        std::iter::successors(Some(1u32), |it| Some(it.wrapping_mul(69069).wrapping_add(1)));
    states.flat_map(|it| words[(it >> 16) as usize % words.len()].bytes()).take(100_000).collect()
}

fn inflate() -> u64 {
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(&text(), 1);
    let unpack = |_| miniz_oxide::inflate::decompress_to_vec_zlib(black_box(&packed)).unwrap();
    (0..20).map(unpack).map(|bytes| bytes.len() as u64).sum()
}

fn zlib() -> u64 {
    let text = text();
    let (mut packed, mut size) = (text.clone(), text.len() as _);
    // SAFETY: each buffer has the length that is given with it.
    unsafe { libz_sys::compress(packed.as_mut_ptr(), &mut size, text.as_ptr(), text.len() as _) };
    size.into()
}

fn main() {
    let sum = match std::env::args().nth(1).as_deref() {
        Some("indexed") => floats(indexed),
        Some("short") => floats(|out, a| a.chunks(6).for_each(|a| indexed(out, a))),
        Some("from_pointers") => floats(from_pointers),
        Some("zipped") => floats(zipped),
        Some("dot") => floats(dot),
        Some("stencil") => floats(stencil),
        Some("fir") => floats(fir),
        Some("matrix") => floats(matrix),
        Some("recursive") => floats(recursive),
        Some("strided") => floats(strided),
        Some("inflate") => inflate(),
        Some("zlib") => zlib(),
        _ => miniz_oxide::deflate::compress_to_vec_zlib(&text(), 6).len() as u64,
    };
    println!("sum {sum}");
}
