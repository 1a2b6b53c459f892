//! Parameters, calls and returns, by the System V convention.

use super::super::code::{Call, Callee, FIRST_ARGUMENT, Operand, Operation, Passed};
use super::super::constants::Scalar;
use super::super::emit::SAVE_AREA_BYTES;
use super::lowering::{Lowering, lane_count, lane_type};
use super::places::{FLOAT_REGISTERS, INTEGER_REGISTERS, Places, RESULT_REGISTERS, Variadic};
use crate::llvm::jit::view::{Opcode, Place, Traits, Type, TypeKind, Value};

/// LLVM's `ccc` and `fastcc`, which are the same here.
const CONVENTIONS: [u32; 2] = [0, 8];
const VECTOR_BYTES: u64 = 16;
/// A call that copies a larger argument is left to LLVM.
const MOST_COPIED_BYTES: u32 = 1024;
/// The executor's function for a counter that has reached its limit.
const RARE_CALLEE: &str = "cortune_hot";

fn places_of_results(whole: Type) -> Option<Vec<(Passed, Scalar)>> {
    let mut places = Places::default();
    let scalars = (0..lane_count(whole)?).map(|lane| lane_type(whole, lane));
    let results = scalars.map(|scalar| Some((places.next(scalar?), scalar?))).collect();
    let fits = places.integers.max(places.floats) <= RESULT_REGISTERS;
    (fits && whole.kind() != TypeKind::LLVMVectorTypeKind).then_some(results)?
}

fn usual(user: Value, place: Place) -> Option<Traits> {
    Some(user.traits(place)).filter(|traits| !traits.IsUnusual)
}

impl<'module> Lowering<'_, 'module> {
    pub fn take_parameters(&mut self) -> Option<()> {
        let source = self.source;
        usual(source, Place::Function).filter(|_| CONVENTIONS.contains(&source.convention()))?;
        usual(source, Place::Result)?;
        // A result that needs more registers would bring a hidden first parameter.
        places_of_results(source.result_type())?;
        self.function.frame_bytes = SAVE_AREA_BYTES;
        let mut places = Places::default();
        for (index, parameter) in source.parameters().enumerate() {
            let traits = usual(source, Place::Parameter(index))?;
            if traits.CopyBytes > 0 {
                let copy = Operand::Frame(FIRST_ARGUMENT + 8 * places.next_copy(traits) as i32);
                self.define(parameter, |_, _, _| Some(copy))?;
                continue;
            }
            let scalar = Scalar::of(parameter.type_of())?;
            let whole = self.parameter(places.next(scalar));
            self.define(parameter, |this, _, _| Some(this.truncate(whole, 64, scalar.bits)))?;
        }
        if source.is_variadic() {
            let integer_bytes = 8 * u64::from(INTEGER_REGISTERS);
            let bytes = integer_bytes + VECTOR_BYTES * u64::from(FLOAT_REGISTERS);
            let registers = self.reserve(bytes, VECTOR_BYTES)?;
            for index in places.integers..INTEGER_REGISTERS {
                let unnamed = self.parameter(Passed::Integer(index));
                self.store(unnamed, Operand::Frame(registers), 8 * u64::from(index), 8);
            }
            self.function.vector_area = Some(registers + integer_bytes as i32);
            self.variadic = Some(Variadic { named: places, registers });
        }
        Some(())
    }

    fn parameter(&mut self, place: Passed) -> Operand {
        let value = self.new_value();
        self.function.parameters.push((place, value));
        Operand::Value(value)
    }

    pub fn start_list(&mut self, list: Operand) -> Option<()> {
        let Variadic { named, registers } = self.variadic?;
        let next_float = 8 * u64::from(INTEGER_REGISTERS) + VECTOR_BYTES * u64::from(named.floats);
        self.store(Operand::Constant(8 * u64::from(named.integers)), list, 0, 4);
        self.store(Operand::Constant(next_float), list, 4, 4);
        self.store(Operand::Frame(FIRST_ARGUMENT + 8 * named.words as i32), list, 8, 8);
        self.store(Operand::Frame(registers), list, 16, 8);
        Some(())
    }

    /// The parameter that says where a large result goes, which must also be returned.
    fn result_address(&self) -> Option<Value<'module>> {
        let mut candidates = self.source.parameters().enumerate().take(2);
        candidates
            .find(|(index, _)| self.source.traits(Place::Parameter(*index)).IsResultAddress)
            .map(|it| it.1)
    }

    pub fn leave(&mut self, exit: Value<'module>) -> Option<()> {
        let mut results = Vec::new();
        if let Some(value) =
            (exit.operand_count() > 0).then(|| exit.operand(0)).or_else(|| self.result_address())
        {
            let traits = self.source.traits(Place::Result);
            for (lane, (place, scalar)) in
                places_of_results(value.type_of())?.into_iter().enumerate()
            {
                let result = self.lane(value, lane)?;
                results.push((
                    place,
                    if traits.IsSigned { self.extend(result, scalar.bits) } else { result },
                ));
            }
        }
        self.push(Operation::Return(results))
    }

    /// `name` is empty for a call through a pointer.
    pub fn call(&mut self, call: Value<'module>, name: &str) -> Option<()> {
        let callee = call.callee();
        let has_bundles = call.operand_count() != call.argument_count() + 1;
        (CONVENTIONS.contains(&call.convention()) && !has_bundles).then_some(())?;
        self.function.returns_twice |= usual(call, Place::Function)?.ReturnsTwice;

        let (mut places, mut arguments) = (Places::default(), Vec::new());
        for index in 0..call.argument_count() {
            let (scalar, traits) =
                (Scalar::of(call.operand(index).type_of())?, usual(call, Place::Parameter(index))?);
            let argument = self.lane(call.operand(index), 0)?;
            if traits.CopyBytes > 0 {
                (traits.CopyBytes <= MOST_COPIED_BYTES).then_some(())?;
                let offsets = (0..traits.CopyBytes).step_by(8);
                for (word, offset) in (places.next_copy(traits)..).zip(offsets) {
                    let bytes = (traits.CopyBytes - offset).min(8);
                    let piece = self.load_bytes(argument, offset.into(), bytes);
                    arguments.push((Passed::OnStack(word), piece));
                }
                continue;
            }
            let argument =
                if traits.IsSigned { self.extend(argument, scalar.bits) } else { argument };
            arguments.push((places.next(scalar), argument));
        }
        let callee = match self.symbols.slot(name) {
            Some(slot) => Callee::Slot(slot.try_into().ok()?),
            None => Callee::At(self.lane(callee, 0)?),
        };
        let (is_variadic, is_rare) = (call.is_variadic(), name == RARE_CALLEE);
        let mut made = Call { callee, arguments, results: Vec::new(), is_variadic, is_rare };
        if call.must_be_jump() && self.variadic.is_some() {
            return None;
        }
        let results = places_of_results(call.type_of())?;
        if places.words == 0 && self.is_last(call) {
            return self.push(Operation::TailCall(made.into()));
        }
        (!call.must_be_jump()).then_some(())?;
        let values: Vec<_> = results.iter().map(|_| self.new_value()).collect();
        made.results = results.iter().map(|result| result.0).zip(values.iter().copied()).collect();
        self.push(Operation::Call(made.into()));
        self.define(call, |this, lane, scalar| {
            Some(this.truncate(Operand::Value(values[lane]), 64, scalar.bits))
        })
    }

    /// Whether the callee can return in our place.
    fn is_last(&self, call: Value<'module>) -> bool {
        let extension = |user: Value| {
            let traits = user.traits(Place::Result);
            (traits.IsSigned, traits.IsUnsigned)
        };
        let returns_it = |exit: Value| match exit.operand_count() {
            0 => self.result_address().is_none(),
            _ => exit.operand(0) == call && extension(call) == extension(self.source),
        };
        call.may_be_jump()
            && call.following().is_some_and(|it| it.opcode() == Opcode::LLVMRet && returns_it(it))
    }

    /// Calls a function of the C library whose arguments and result are all of one type.
    pub fn call_library(
        &mut self,
        name: &str,
        scalar: Scalar,
        arguments: &[Operand],
    ) -> Option<Operand> {
        let callee = Callee::At(Operand::Constant(self.symbols.address(name)?));
        let mut places = Places::default();
        let arguments = arguments.iter().map(|&argument| (places.next(scalar), argument)).collect();
        let result = self.new_value();
        let results = vec![(Places::default().next(scalar), result)];
        self.push(Operation::Call(
            Call { callee, arguments, results, is_variadic: false, is_rare: false }.into(),
        ));
        Some(self.truncate(Operand::Value(result), 64, scalar.bits))
    }

    /// `name` is that of the C library's function for `double`.
    pub fn call_mathematics(
        &mut self,
        name: &str,
        scalar: Scalar,
        arguments: &[Operand],
    ) -> Option<Operand> {
        let suffix = if scalar.bits == 32 { "f" } else { "" };
        self.call_library(&format!("{name}{suffix}"), scalar, arguments)
    }
}
