//! A core that remembers timings must give exactly the results of one that does not.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::{Block, Code, Cpu, Decoder, NO_ACCESS, Word};
use crate::config::board::Board;
use crate::config::profile::Cost;

const BLOCKS: usize = 6;
const RUNS: usize = 1500;

/// ARM encodings, each with the bits that are chosen at random. Those keep to few registers.
const FORMS: [(u32, u32); 20] = [
    (0xe080_0000, 0x0013_3083), // add
    (0x1280_0001, 0x0003_3000), // addne
    (0xe020_0090, 0x0003_3303), // mla
    (0xe0a1_0090, 0x0002_2303), // umlal
    (0xe590_0000, 0x0073_3000), // ldr, ldrb, str, strb
    (0x1580_0000, 0x0013_3000), // ldrne, strne
    (0xe880_0030, 0x0033_004f), // ldm, stm
    (0xf5d0_f000, 0x0003_0000), // pld
    (0xf400_020d, 0x0023_6802), // vld1, vst1
    (0x1d80_0b00, 0x0013_7000), // vldrne, vstrne
    (0xf210_0840, 0x0006_6006), // vadd.i16
    (0xf380_0800, 0x0007_6007), // vmlal.u8
    (0xf200_0d10, 0x0007_7007), // vmla.f32
    (0xf3b0_0000, 0x0000_7007), // vrev64
    (0xee00_0a00, 0x0037_7007), // VFP's products and sums
    (0xee80_0b00, 0x0007_7007), // vdiv.f64
    (0xee00_0b10, 0x0017_3000), // vmov, in either direction
    (0xeef1_fa10, 0),           // vmrs
    (0xf57f_f05f, 0),           // dmb
    (0, u32::MAX),
];
/// `bne`, `bl`, `bx lr`, `pop {pc}` and `nop`.
const EXITS: [u32; 5] = [0x1a00_0000, 0xeb00_0000, 0xe12f_ff1e, 0xe49d_f004, 0xe320_f000];

fn random_code(random: &mut Pcg32) -> Vec<Code> {
    let forms: Vec<_> = FORMS.choose_multiple(random, 7).collect();
    let mut address = 0x8000;
    let block = |_| {
        let length = *[0, 1, 2, 3, 5, 8, 60].choose(random).unwrap();
        let exit = *EXITS.choose(random).unwrap();
        let body = (0..length).map(|_| {
            let (fixed, free) = forms.choose(random).unwrap();
            fixed ^ free & random.random::<u32>()
        });
        let word = |bits| Word { bits, size: 4, has_address: true };
        let code =
            Code { address, words: body.chain([exit]).map(word).collect(), ..Code::default() };
        address += 4 * code.words.len() as u32 + if random.random() { 0x400 } else { 0 };
        code
    };
    (0..BLOCKS).map(block).collect()
}

/// A board with tiny caches, and at times with waits too long for a key.
fn random_board(cpu: &str, random: &mut Pcg32) -> Board {
    let mut board = Board::for_cpu(cpu).unwrap();
    (board.l1i.kib, board.l1d.kib, board.l2.kib) = (1, 4, 16);
    board.dram.latency_ns = *[5.0, 100.0, 20_000.0].choose(random).unwrap();
    board.l1neon &= random.random::<bool>();
    board.core.issue_width = *[1, 2, 2, 3].choose(random).unwrap();
    board
}

fn costs(blocks: &[Block]) -> Vec<Cost> {
    blocks.iter().flat_map(Block::timed).map(|timed| timed.cost).collect()
}

fn check(cpu: &str, seed: u64) {
    let mut random = Pcg32::seed_from_u64(seed);
    let (board, code) = (random_board(cpu, &mut random), random_code(&mut random));
    let mut decoder = Decoder::new(&board.core).unwrap();
    let mut decode = || code.iter().map(|code| decoder.decode(code)).collect::<Vec<_>>();
    let (mut plain_blocks, mut blocks) = (decode(), decode());
    let capacity = *[50, 100_000].choose(&mut random).unwrap();
    let (mut plain, mut fast) = (Cpu::new(&board), Cpu::remembering(&board, capacity));
    fast.learn_at_any_cost();

    let (mut index, calm) = (0, *[20, 200, 2000].choose(&mut random).unwrap());
    for run in 0..RUNS {
        index = (index + *[0, 0, 1, 1, 1, 4].choose(&mut random).unwrap()) % BLOCKS;
        let address = |_| match random.random_range(0..calm) {
            0 => NO_ACCESS,
            1 => random.random(),
            2..6 => random.random_range(0..1 << 14),
            6..9 => 0x10_0000 + 16 * run as u32,
            _ => 16 * random.random_range(0..calm),
        };
        let addresses: Vec<_> = (0..blocks[index].addresses()).map(address).collect();
        plain.run(&mut plain_blocks, index, &addresses);
        fast.run(&mut blocks, index, &addresses);
        let counts = |cpu: &Cpu| (cpu.cycles(), cpu.instructions());
        assert_eq!(counts(&fast), counts(&plain), "{cpu}, seed {seed}, run {run}");
        match random.random_range(0..200) {
            0 => [&mut plain, &mut fast].into_iter().for_each(Cpu::switch_thread),
            1 => fast.settle(&mut blocks),
            _ => {}
        }
    }
    fast.settle(&mut blocks);
    assert!(costs(&blocks) == costs(&plain_blocks), "{cpu}, seed {seed}");
}

#[test]
fn replaying_changes_no_cycle_and_no_cost() {
    for cpu in ["cortex-a7", "cortex-a8", "cortex-a9", "cortex-a53"] {
        (0..25).for_each(|seed| check(cpu, seed));
    }
}
