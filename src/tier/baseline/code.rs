//! Operations on 64-bit values, each of which is defined once.
//!
//! A narrower value always has zeros above its own bits.

pub type ValueId = u32;
pub type BlockId = u32;

/// The return address and the old frame pointer lie between a frame and its arguments.
pub const FIRST_ARGUMENT: i32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Value(ValueId),
    Constant(u64),
    /// The address at this offset from the frame pointer.
    Frame(i32),
}

/// `base + index * scale + offset`, where the base is a value, the frame pointer or zero.
#[derive(Debug, Clone, Copy)]
pub struct Address {
    pub base: Operand,
    pub index: Option<(Operand, u8)>,
    pub offset: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Multiply,
    /// The upper half of the product.
    MultiplyHigh {
        is_signed: bool,
    },
    Divide {
        is_signed: bool,
    },
    Remainder {
        is_signed: bool,
    },
    ShiftLeft,
    ShiftRight {
        is_signed: bool,
    },
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    /// From 8, 16 or 32 bits.
    Extend {
        bits: u8,
        is_signed: bool,
    },
    SwapBytes,
    /// The index of the lowest or highest bit that is set, of which there must be one.
    LowestBit,
    HighestBit,
    SquareRoot,
    /// To a float of this width from one of the other.
    ConvertFloat,
    /// Between a float of this width and a signed integer of 64 bits.
    IntegerToFloat,
    FloatToInteger,
}

/// The processor's own condition codes. After a comparison of floats, unordered counts as below
/// and as equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Below = 2,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Unordered = 10,
    Ordered,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

#[derive(Debug, Clone, Copy)]
pub struct Condition {
    pub test: Test,
    pub is_float: bool,
    pub is_wide: bool,
    pub left: Operand,
    pub right: Operand,
}

/// Where the calling convention puts a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    Integer(u8),
    Float(u8),
    /// In the word with this index.
    OnStack(u32),
}

#[derive(Debug, Clone, Copy)]
pub enum Callee {
    At(Operand),
    /// Through the pointer at this address.
    Slot(i32),
}

#[derive(Debug, Clone)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<(Passed, Operand)>,
    pub results: Vec<(Passed, ValueId)>,
    pub is_variadic: bool,
    /// Whether it is so seldom made that it saves the registers in use itself.
    pub is_rare: bool,
}

/// `is_wide` chooses between 64 and 32 bits.
#[derive(Debug, Clone)]
pub enum Operation {
    Binary {
        result: ValueId,
        kind: Binary,
        is_wide: bool,
        left: Operand,
        right: Operand,
    },
    Unary {
        result: ValueId,
        kind: Unary,
        is_wide: bool,
        input: Operand,
    },
    Set {
        result: ValueId,
        condition: Condition,
    },
    Select {
        result: ValueId,
        condition: Condition,
        then: Operand,
        otherwise: Operand,
    },
    AddressOf {
        result: ValueId,
        address: Address,
    },
    Load {
        result: ValueId,
        bytes: u8,
        address: Address,
    },
    Store {
        input: Operand,
        bytes: u8,
        address: Address,
    },
    Call(Box<Call>),
    Nothing,

    Jump(BlockId),
    Branch {
        condition: Condition,
        then: BlockId,
        otherwise: BlockId,
    },
    /// The cases are in order.
    Switch {
        input: Operand,
        cases: Box<[(u64, BlockId)]>,
        otherwise: BlockId,
    },
    Return(Vec<(Passed, Operand)>),
    TailCall(Box<Call>),
    Trap,
}

/// A phi's value on one edge.
#[derive(Debug, Clone, Copy)]
pub struct EdgeMove {
    pub to: BlockId,
    pub result: ValueId,
    pub input: Operand,
}

#[derive(Debug, Clone, Default)]
pub struct Block {
    /// Its operations, of which the last leaves it.
    pub operations: std::ops::Range<usize>,
    pub phis: std::ops::Range<ValueId>,
    /// Ordered by the block that they lead to.
    pub moves: Vec<EdgeMove>,
    pub predecessors: Vec<BlockId>,
    /// Whether it makes a rare call, or follows only from such blocks.
    pub is_rare: bool,
}

#[derive(Debug, Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub operations: Vec<Operation>,
    pub value_count: u32,
    pub parameters: Vec<(Passed, ValueId)>,
    /// What its variables take of the frame.
    pub frame_bytes: u32,
    /// Where a variadic function keeps the vector registers that it was given.
    pub vector_area: Option<i32>,
    /// Whether it calls `setjmp` or its like, after which dead values come back to life.
    pub returns_twice: bool,
}

impl Operation {
    pub fn for_each_result(&self, mut visit: impl FnMut(ValueId)) {
        match self {
            Self::Load { result, .. } => visit(*result),
            Self::Call(call) => call.results.iter().for_each(|result| visit(result.1)),
            _ => self.pure_result().into_iter().for_each(visit),
        }
    }

    /// The result of an operation that does nothing else.
    fn pure_result(&self) -> Option<ValueId> {
        match self {
            Self::Binary { result, .. }
            | Self::Unary { result, .. }
            | Self::Set { result, .. }
            | Self::Select { result, .. }
            | Self::AddressOf { result, .. } => Some(*result),
            _ => None,
        }
    }

    pub fn for_each_input(&self, mut visit: impl FnMut(ValueId)) {
        let mut visit = |operands: &[Operand]| {
            for operand in operands {
                if let Operand::Value(value) = operand {
                    visit(*value);
                }
            }
        };
        let index = |address: &Address| address.index.map_or(Operand::Constant(0), |it| it.0);
        match self {
            Self::Binary { left, right, .. } => visit(&[*left, *right]),
            Self::Unary { input, .. } | Self::Switch { input, .. } => visit(&[*input]),
            Self::Set { condition, .. } | Self::Branch { condition, .. } => {
                visit(&[condition.left, condition.right]);
            }
            Self::Select { condition, then, otherwise, .. } => {
                visit(&[condition.left, condition.right, *then, *otherwise]);
            }
            Self::AddressOf { address, .. } | Self::Load { address, .. } => {
                visit(&[address.base, index(address)]);
            }
            Self::Store { input, address, .. } => visit(&[*input, address.base, index(address)]),
            Self::Call(call) | Self::TailCall(call) => {
                if let Callee::At(callee) = call.callee {
                    visit(&[callee]);
                }
                call.arguments.iter().for_each(|argument| visit(&[argument.1]));
            }
            Self::Return(results) => results.iter().for_each(|result| visit(&[result.1])),
            Self::Nothing | Self::Jump(_) | Self::Trap => {}
        }
    }
}

impl Function {
    /// Drops the addresses and conditions that all of their users have taken in.
    pub fn drop_unused(&mut self) {
        let mut is_used = vec![false; self.value_count as usize];
        for edge in self.blocks.iter().flat_map(|block| &block.moves) {
            if let Operand::Value(value) = edge.input {
                is_used[value as usize] = true;
            }
        }
        for operation in self.operations.iter_mut().rev() {
            if operation.pure_result().is_some_and(|result| !is_used[result as usize]) {
                *operation = Operation::Nothing;
            }
            operation.for_each_input(|value| is_used[value as usize] = true);
        }
    }
}

/// The bits that a value of `bits` may have set.
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)).cast_signed() >> (64 - bits)).cast_unsigned()
}
