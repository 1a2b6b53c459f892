//! What a run cost, and where. These types are the JSON that `cortune run` writes.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

/// Why a cycle went by in which nothing issued.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    /// An operand was not ready.
    Dependency,
    /// An instruction held its unit for several cycles.
    BusyUnit,
    /// Data came from L2, or its page was not in the TLB.
    L2,
    /// Data came from DRAM, or waited to go there.
    Dram,
    /// Instructions had not arrived: a cache miss or a taken branch.
    Fetch,
    /// A branch was mispredicted.
    Mispredict,
    /// A value went from NEON to a core register, or work went between NEON and VFP.
    Transfer,
    /// An access was unaligned, or met an earlier NEON access to the same memory.
    Hazard,
}

/// Cycles lost, by [`Stall`].
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "BTreeMap<&str, u64>", from = "BTreeMap<String, u64>")]
pub struct Stalls([u64; Stall::ALL.len()]);

impl Stall {
    /// Every cause.
    pub const ALL: [Self; 8] = [
        Self::Dependency,
        Self::BusyUnit,
        Self::L2,
        Self::Dram,
        Self::Fetch,
        Self::Mispredict,
        Self::Transfer,
        Self::Hazard,
    ];

    /// Its key in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dependency => "dependency",
            Self::BusyUnit => "busy_unit",
            Self::L2 => "l2",
            Self::Dram => "dram",
            Self::Fetch => "fetch",
            Self::Mispredict => "mispredict",
            Self::Transfer => "transfer",
            Self::Hazard => "hazard",
        }
    }
}

impl Index<Stall> for Stalls {
    type Output = u64;

    fn index(&self, cause: Stall) -> &u64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<Stall> for Stalls {
    fn index_mut(&mut self, cause: Stall) -> &mut u64 {
        &mut self.0[cause as usize]
    }
}

impl From<Stalls> for BTreeMap<&str, u64> {
    fn from(stalls: Stalls) -> Self {
        Stall::ALL.iter().map(|&cause| (cause.name(), stalls[cause])).collect()
    }
}

impl From<BTreeMap<String, u64>> for Stalls {
    fn from(map: BTreeMap<String, u64>) -> Self {
        Self(Stall::ALL.map(|cause| map.get(cause.name()).copied().unwrap_or(0)))
    }
}

/// What some code cost. Only the first three counts are exact; the others are modelled.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// Instructions executed, including those whose condition failed.
    pub instructions: u64,
    /// Those of them that are loads or preloads.
    pub loads: u64,
    /// Those of them that are stores.
    pub stores: u64,
    /// Cycles, stalls included.
    pub cycles: u64,
    /// Data accesses and preloads that missed L1.
    pub l1_misses: u64,
    /// Data accesses and preloads that missed L2.
    pub l2_misses: u64,
    /// Mispredicted branches.
    pub mispredicts: u64,
    /// Cycles in which nothing issued.
    pub stalls: Stalls,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.loads += other.loads;
        self.stores += other.stores;
        self.cycles += other.cycles;
        self.l1_misses += other.l1_misses;
        self.l2_misses += other.l2_misses;
        self.mispredicts += other.mispredicts;
        for cause in Stall::ALL {
            self.stalls[cause] += other.stalls[cause];
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let mut total = Self::default();
        costs.for_each(|cost| total += cost);
        total
    }
}

/// Where a run's cycles went. Each list but a function's code is sorted by cycles, most first.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Profile {
    /// Every function that ran.
    pub functions: Vec<Function>,
    /// Every loop that went round.
    pub loops: Vec<Loop>,
    /// Every source line that ran, of code with debug information.
    pub lines: Vec<Line>,
}

/// A place in the source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    /// The path that the debug information gives.
    pub file: String,
    /// The line, counted from one.
    pub line: u32,
}

/// A function, with whatever was inlined into it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// Its demangled name, or `sub_ADDRESS` if it has no symbol.
    pub name: String,
    /// The program or library that holds it.
    pub object: String,
    /// Its own cost, without that of the functions that it calls.
    #[serde(flatten)]
    pub cost: Cost,
    /// Its instructions that ran, by address.
    pub code: Vec<Instruction>,
    /// The calls that it made.
    pub calls: Vec<Call>,
}

/// One instruction.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instruction {
    /// Its address in its object, as `objdump` shows it.
    pub address: u32,
    /// Its assembly text.
    pub text: String,
    /// The line that it came from.
    #[serde(flatten)]
    pub source: Option<Source>,
    /// The bytes by which the address that it accesses usually moves from one run to the next.
    #[serde(skip)]
    pub step: Option<i32>,
    /// Its runs and their cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// The calls from one instruction to one function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    /// The address of the calling instruction.
    pub address: u32,
    /// The index of the callee in [`Profile::functions`].
    pub callee: usize,
    /// How many calls there were.
    pub count: u64,
    /// Instructions from call to return, in all.
    pub instructions: u64,
    /// Cycles from call to return, in all.
    pub cycles: u64,
}

/// A loop of the machine code, with the loops inside it but without the functions that it calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loop {
    /// The name of its function.
    pub function: String,
    /// The address at which it is entered.
    pub address: u32,
    /// One for an outermost loop.
    pub depth: u32,
    /// How often the instruction at `address` ran.
    pub iterations: u64,
    /// How often it was entered, at most.
    #[serde(skip)]
    pub entries: u64,
    /// The addresses of its instructions.
    #[serde(default)]
    pub members: Vec<u32>,
    /// The line of the branch that closes it.
    #[serde(flatten)]
    pub source: Option<Source>,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
}

/// A source line, wherever it was inlined.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    /// Which line.
    #[serde(flatten)]
    pub source: Source,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
}
