//! State machines and interpreters: loops with many ways back to their start.

use super::Forms;
use super::parts::{counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::Value;

pub const FORMS: Forms = &[(3, state_machine), (1, interpreter)];

/// One statement that changes a variable, from the variables and the inputs.
fn act(case: &mut Loop, variables: &[Value], inputs: &[Value]) {
    let variable = case.dice.pick(variables);
    let is_alike = |input: &&Value| input.ty.is_float() == variable.ty.is_float();
    let mut operands: Vec<_> = inputs.iter().filter(is_alike).cloned().collect();
    if case.dice.percent(25) {
        operands.push(variable.clone());
        return case.assign(&variable, &operands);
    }
    let kept = match variable.ty.is_float() {
        true => variable.times(&case.float_constant(variable.ty)),
        false => variable.clone(),
    };
    let operator = case.dice.pick(&['+', '+', '-']);
    emit!(case, "{variable} = {};", kept.arithmetic(operator, &case.dice.pick(&operands)));
}

/// Each state takes an input, does some work and chooses the next.
pub fn state_machine(case: &mut Loop) {
    case.most_trips = 200;
    let states = case.size.unwrap_or(case.dice.pick(&[2, 3, 3, 3, 4, 4, 6]));
    let integer = case.integer_theme();
    let mut inputs = vec![case.next_input(integer), counter("i")];
    let mut variables = vec![case.state(U32)];
    let mut tested = vec![inputs[0].clone()];
    if case.dice.percent(70) {
        let sample = case.next_input(F32);
        tested.extend([sample.clone(), Value::any(format!("__builtin_fabsf({sample})"), F32)]);
        inputs.push(sample);
        variables.push(case.state(F32));
    }
    let out = case.dice.percent(25).then(|| case.next_output(variables[variables.len() - 1].ty));
    let first = case.dice.pick(&["0".to_owned(), "0".to_owned(), format!("m % {states}")]);
    let state = case.result(I32, first);
    let states_advance = case.dice.percent(65);

    let leave = |case: &mut Loop| {
        if case.dice.percent(60) {
            act(case, &variables, &inputs);
        }
        emit!(case, "{state} = {};", case.dice.between(0..=states - 1));
    };
    let work = |case: &mut Loop, number: u32| {
        if states_advance {
            emit!(case, "if (++i >= n) goto done;");
        }
        act(case, &variables, &inputs);
        if let Some(out) = &out {
            case.assign(out, &variables);
        }
        let subject = case.dice.pick(&tested);
        let condition = subject.compared(case.dice.pick(&["<", ">"]), &case.scalar(subject.ty));
        case.nested(format!("if {condition}"), |case| {
            act(case, &variables, &inputs);
            let next = if case.dice.percent(80) { number + 1 } else { number };
            emit!(case, "{state} = {};", next % states);
        });
        if case.dice.percent(35) {
            case.nested("else", leave);
        }
        emit!(case, "break;");
    };
    emit!(case, "int i = -1;");
    case.nested(if states_advance { "for (;;)" } else { "while (++i < n)" }, |case| {
        case.nested(format!("switch ({state})"), |case| {
            (0..states).for_each(|it| case.nested(format!("case {it}:"), |case| work(case, it)));
        });
    });
    emit!(case, "done:;");
}

/// Runs byte code that only jumps forwards, by a `switch` or by computed gotos.
pub fn interpreter(case: &mut Loop) {
    case.most_trips = 200;
    let operations = case.size.unwrap_or(case.dice.pick(&[4, 8, 12, 16, 20, 24, 40]));
    let unit = if operations < 256 { U8 } else { U16 };
    let (code, memory) = (case.own_buffer(unit, "n + 2"), case.buffer(U32, 16));
    case.preparation.push(format!(
        "for (int k = 0; k < n + 2; k++) \
         (({unit} *){code})[k] = k < n ? (({unit} *){code})[k] % {operations} : {operations};"
    ));
    let cell = Value::any(format!("{memory}[*pc & 15]"), U32);
    let mut variables = vec![case.state(U32), case.state(I32), cell.clone()];
    let mut inputs =
        vec![Value::any("*pc", unit), cell, variables[0].clone(), variables[1].clone()];
    if case.dice.percent(30) {
        variables.push(case.state(F32));
        inputs.push(case.scalar(F32));
    }
    let helper = case.helper();
    let operate = |case: &mut Loop| match case.dice.between(0..=9) {
        0 => emit!(case, "if {} pc++;", case.test(&inputs)),
        1 => emit!(case, "{0} = {helper}({0} + *pc++);", variables[0]),
        _ => act(case, &variables, &inputs),
    };

    emit!(case, "const {unit} *pc = {code};");
    if case.dice.percent(40) {
        let labels: String = (0..operations).map(|it| format!("&&op{it}, ")).collect();
        emit!(case, "static const void *const next[] = {{{labels}&&done}};");
        for operation in 0..operations {
            emit!(case, "goto *next[*pc++];");
            case.nested(format!("op{operation}:"), operate);
        }
        emit!(case, "goto *next[*pc++];");
    } else {
        case.nested("for (;;) switch (*pc++)", |case| {
            for operation in 0..operations {
                case.between(&format!("case {operation}: {{"), "} break;", operate);
            }
            emit!(case, "default: goto done;");
        });
    }
    emit!(case, "done:;");
}

impl Loop {
    /// The name of a function from `uint32_t` to `uint32_t` that stays a call.
    pub(super) fn helper(&mut self) -> String {
        let (name, factor) = (format!("helper_{}", self.number), self.dice.between(3..=99));
        self.declarations.push(format!(
            "__attribute__((noinline, weak)) uint32_t {name}(uint32_t x) {{ return x * {factor} >> 3; }}"
        ));
        name
    }
}
