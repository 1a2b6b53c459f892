//! Where things lie in the executor's memory. `executor.c` has the same table.

/// Places that can have code or a counter of their own: functions, loops and left-out parts.
pub const SITES: u64 = 1 << 20;
const TABLE: u64 = 0x1000_0000;
/// Code and constants, which the program shares with the loader.
pub const CODE: u64 = 0x1500_0000;
/// Variables. All of it lies below 2 GiB, where an address fits into an instruction.
pub const DATA: u64 = 0x2000_0000;
pub const STUB_BYTES: u64 = 32;

/// One of the table's arrays of words.
#[derive(Debug, Clone, Copy)]
pub enum Array {
    /// The best code of each site.
    Code,
    /// The tier of that code plus one, or zero.
    Rank,
    Counts(usize),
    Limits(usize),
    BranchCounts,
    /// A count, and that many sampled addresses.
    Samples,
    /// A count of words, and for each object the ranges of its code and its unwinding table.
    Frames,
}

/// The kind of processor that runs the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    X86,
    Arm,
}

impl Processor {
    pub fn word_bytes(self) -> usize {
        match self {
            Self::X86 => 8,
            Self::Arm => 4,
        }
    }

    /// Whether tier 0 tries our own generator before LLVM's.
    pub fn has_own_generator(self) -> bool {
        self == Self::X86
    }

    /// The limit of a counter that is not to ask again. One more means that it has asked.
    pub fn never(self) -> u64 {
        (u64::MAX >> (64 - 8 * self.word_bytes())) - 1
    }

    /// The end of the addresses that variables may take.
    pub fn data_end(self) -> u64 {
        match self {
            Self::X86 => 0x7f00_0000,
            Self::Arm => 0x4000_0000,
        }
    }

    pub fn address(self, array: Array, index: u32) -> u64 {
        let position = match array {
            Array::Code => 0,
            Array::Rank => 1,
            Array::Counts(tier) => 2 + tier as u64,
            Array::Limits(tier) => 4 + tier as u64,
            Array::BranchCounts => 6,
            Array::Samples => 7,
            Array::Frames => 8,
        };
        TABLE + (position * SITES + u64::from(index)) * self.word_bytes() as u64
    }

    /// The code at a function's address, which jumps to its best code; and the offset of what
    /// serves as that code until the first call. ORC has such stubs, but not for ARM.
    pub fn stub(self, site: u32, first_call: u64) -> (Vec<u8>, u64) {
        let slot = self.address(Array::Code, site) as u32;
        let (mut code, lazy) = match self {
            Self::X86 => {
                let jump = [&[0xff, 0x24, 0x25][..], &slot.to_le_bytes()].concat(); // jmp *slot
                let code = [
                    &jump[..],
                    &[0x68], // push $site
                    &site.to_le_bytes(),
                    &[0xff, 0x25, 0, 0, 0, 0], // jmp *first_call
                    &first_call.to_le_bytes(),
                ];
                (code.concat(), jump.len() as u64)
            }
            Self::Arm => {
                let words = [
                    0xe59f_c008, // ldr ip, =slot
                    0xe59c_f000, // ldr pc, [ip]
                    0xe59f_c004, // ldr ip, =site
                    0xe59f_f004, // ldr pc, =first_call
                    slot,
                    site,
                    first_call as u32,
                ];
                (words.into_iter().flat_map(u32::to_le_bytes).collect(), 8)
            }
        };
        code.resize(STUB_BYTES as usize, 0);
        (code, lazy)
    }
}
