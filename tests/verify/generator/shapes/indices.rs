//! Counters that are narrower or wider than their bounds, and indices that wrap or are masked.

use super::Forms;
use super::parts::{INTEGERS, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[(6, wrapped_index), (2, ring), (1, wrapping_counter)];

/// The header of a loop in which `i` rises from 0 to at most `n`, with types that need not match.
fn mismatched_header(case: &mut Loop) -> String {
    let counter = case.dice.pick(&[U8, U16, U16, U16, I16, I32, U32, U32, U32, I64, U64]);
    let bound_type = case.dice.pick(&[U8, U16, I32, U32, U32, U32, U64, U64, I64]);
    let most = counter.limits().1.min(bound_type.limits().1).min(case.most_trips.into());
    let bound = case.parameter(bound_type, format!("MIN(n, {most})"));
    let comparison = case.dice.pick(&["<", "<", "<", "!="]);
    format!("for ({counter} i = 0; i {comparison} {bound}; i++)")
}

/// An index that follows `i` until it wraps, and the number of its values.
fn wrapped(case: &mut Loop) -> (String, u32) {
    let size = case.dice.pick(&[2, 4, 4, 4, 8, 16, 32, 64, 64, 128, 256]);
    let offset = case.scalar(U8);
    let base = case.dice.weighted(&[
        (6, "i".to_owned()),
        (2, format!("(i + {offset})")),
        (1, "(i + 1)".to_owned()),
        (1, "(2 * i)".to_owned()),
        (1, format!("({offset} + 1024 - i)")),
    ]);
    case.dice.weighted(&[
        (5, (format!("{base} & {}", size - 1), size)),
        (3, (format!("{base} % {size}"), size)),
        (1, (format!("{base} % {}", size + 1), size + 1)),
        (2, (format!("(uint8_t){base}"), 256)),
        (1, (format!("(int8_t){base} + 128"), 256)),
    ])
}

/// An array of `size` elements: the caller's, or a local copy such as a key.
fn table(case: &mut Loop, ty: Type, size: u32) -> String {
    let source = case.buffer(ty, size);
    if size > 64 || case.dice.percent(60) {
        return source;
    }
    let key = case.name("key");
    emit!(case, "{ty} {key}[{size}];");
    emit!(case, "__builtin_memcpy({key}, {source}, sizeof {key});");
    key
}

fn wrapped_index(case: &mut Loop) {
    let (ty, header) = (case.theme, mismatched_header(case));
    let (index, size) = wrapped(case);
    let out = case.next_output(ty);
    if case.dice.percent(20) {
        let entry = Value::any(format!("{}[{index}]", case.buffer(ty, size)), ty);
        return case.nested(header, |case| case.assign(&entry, &[out]));
    }
    let entry = Value::any(format!("{}[{index}]", table(case, ty, size)), ty);
    case.nested(header, |case| match case.dice.between(0..=4) {
        0 => {
            let total_type = case.total_type(ty);
            let total = case.state(total_type);
            case.fold(&total, &entry.times(&out), 90);
        }
        1 | 2 if !ty.is_float() => emit!(case, "{out} ^= {entry};"),
        1 | 2 => emit!(case, "{out} *= {entry};"),
        _ => case.assign(&out, &[entry]),
    });
}

/// A delay line whose position is a variable of its own.
fn ring(case: &mut Loop) {
    let (ty, header) = (case.theme, mismatched_header(case));
    let size = case.dice.pick(&[16, 64, 256, 256]);
    let (ring, position_type) = (case.buffer(ty, size), case.dice.pick(&[U8, U16, U32]));
    let first = format!("{} % {size}", case.scalar(U8));
    let position = case.result(position_type, first);
    let (index, advance) = case.dice.pick(&[
        (format!("{position} & {}", size - 1), format!("{position}++;")),
        (format!("{position} % {size}"), format!("{position}--;")),
        (position.to_string(), format!("{position} = ({position} + 1) % {size};")),
        (position.to_string(), format!("if (++{position} == {size}) {position} = 0;")),
    ]);
    let entry = Value::any(format!("{ring}[{index}]"), ty);
    let (sample, out) = (case.next_input(ty), case.next_output(ty));
    case.nested(header, |case| {
        case.put(&out, &entry.plus(&sample));
        if case.dice.percent(40) {
            emit!(case, "{entry} = {sample};");
        }
        emit!(case, "{advance}");
    });
}

/// The counter itself runs through the end of its type, and is also a value.
fn wrapping_counter(case: &mut Loop) {
    let (ty, counter) = (case.theme, case.dice.pick(&INTEGERS[..4]));
    let first = case.scalar(counter);
    let last = case.parameter(counter, format!("{first} + n"));
    let step = case.dice.pick(&[1, 1, 1, 3, -1]);
    let [source, target] = [(); 2].map(|()| case.buffer(ty, 256));
    // Only a byte is sure to meet its end soon, whatever the step.
    let step = if counter.bits() == 8 { step } else { 1 };
    case.nested(format!("for ({counter} i = {first}; i != {last}; i += {step})"), |case| {
        let [entry, out] = [source, target].map(|it| Value::any(format!("{it}[(uint8_t)i]"), ty));
        case.assign(&out, &[entry, Value::any("i", counter)]);
    });
}
