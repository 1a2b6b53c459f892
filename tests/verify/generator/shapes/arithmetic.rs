//! Integer loops without conditions or divisions, whose work cannot depend on their data.

use super::Forms;
use super::parts::{INTEGERS, axis, emit};
use crate::generator::Loop;
use crate::generator::value::{Type::U32, Value};

pub const FORMS: Forms = &[(1, mixture)];

/// The members of interleaved records, combined with invariants and then stored or summed.
fn mixture(case: &mut Loop) {
    let (ty, members) = (case.integer_theme(), case.dice.pick(&[1, 1, 1, 2, 3, 4]));
    let source = case.array(ty, &[axis("i", members, "n")]);
    let mut value = term(case, source, 0);
    for member in 1..members {
        let next = term(case, source, member);
        value = match case.dice.pick(&['+', '+', '-', '^', '|']) {
            operator @ ('+' | '-') => value.arithmetic(operator, &next),
            operator => value.bitwise(operator, &next),
        };
    }
    let (value, result_type) = (case.scaled(&value), case.dice.pick(&INTEGERS));
    let (place, value) = match case.dice.percent(75) {
        true => (case.next_output(result_type), value),
        false => {
            let total = case.state(result_type);
            (total.clone(), total.plus(&value))
        }
    };
    case.repeat("i", "n", |case| emit!(case, "{place} = {value};"));
}

fn term(case: &mut Loop, source: usize, member: i32) -> Value {
    let (element, ty) = (case.read(source, member), case.dice.pick(&INTEGERS));
    match case.dice.between(0..=6) {
        0 => element,
        1 => element.bitwise('&', &case.scalar(ty)),
        2 => element.times(&case.next_input(element.ty)),
        3 => {
            let (relation, limit) = (case.dice.pick(&["<", ">=", "==", "!="]), case.scalar(U32));
            element.bitwise(
                '&',
                &Value::any(format!("-(uint32_t)((uint32_t)i {relation} {limit})"), U32),
            )
        }
        _ => element.times(&case.scalar(ty)),
    }
}
