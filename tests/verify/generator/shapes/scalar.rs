//! What the passes for scalar code look for: divisions, rounding, chains, walks and calls.

use super::Forms;
use super::parts::{INTEGERS, counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::{Value, constant};

pub const FORMS: Forms = &[
    (3, division),
    (1, rounding),
    (1, index_chain),
    (3, pointer_walk),
    (1, repeated_subtraction),
    (2, calls),
    (1, constant_table),
    (2, packed_pixels),
];

const WIDE_DIVISORS: [i128; 9] =
    [3, 7, 10, 1000, 86_400, 1_000_000_007, 1 << 32 | 1, 10_000_000_000_000, -1_000_003];

fn division(case: &mut Loop) {
    case.most_trips = 60;
    let ty = case.dice.pick(&[&INTEGERS[..], &[I64, U64, U32]].concat());
    let (dividend, out) = (case.next_input(ty), case.next_output(ty));
    let divisor_type = case.dice.pick(&[ty, ty, U8, U16, U32]);
    let divisor = match case.dice.between(0..=3) {
        0 => constant(case.dice.pick(&WIDE_DIVISORS)),
        1 => case.next_input(divisor_type),
        _ => case.scalar(divisor_type),
    };
    let divides = |case: &mut Loop| {
        let [quotient, remainder] = ['/', '%'].map(|operator| dividend.divided(operator, &divisor));
        let both = quotient.bitwise('^', &remainder);
        emit!(case, "{out} = {};", case.dice.pick(&[quotient, remainder, both]));
    };
    // The loop also runs with the divisors that it must not divide by.
    let guard = format!("if ({divisor} != 0 && {divisor} != -1)");
    case.repeat("i", "n", |case| case.nested(guard, divides));
}

fn rounding(case: &mut Loop) {
    let (ty, function) = case.dice.pick(&[(F32, "lrintf"), (F32, "lrintf"), (F64, "lrint")]);
    let output_type = case.dice.pick(&[I16, I32]);
    let (sample, out, gain) = (case.next_input(ty), case.next_output(output_type), case.scalar(ty));
    case.declarations.push(format!("long {function}({ty});"));
    case.repeat("i", "n", |case| {
        let x = case.variable(&sample.times(&gain));
        let rounded = format!("{function}({x} > -1e9f ? ({x} < 1e9f ? {x} : 1e9f) : -1e9f)");
        case.put(&out, &Value::any(rounded, I32));
    });
}

/// Each entry names the next, as in the hash chains of a compressor.
fn index_chain(case: &mut Loop) {
    case.most_trips = 100;
    let (ty, mask) = case.dice.pick(&[(U8, 255), (U16, 63), (U16, 255), (U32, 31)]);
    let (links, window) = (case.buffer(ty, mask + 1), case.buffer(U8, mask + 1));
    let (at, found) = (case.state(U32), case.result(U32, 0));
    let (wanted, limit) = (case.scalar(U8), case.dice.between(0..=2));
    let hidden_mask = case.parameter(U32, mask);
    let mask = case.dice.pick(&[mask.to_string(), hidden_mask]);
    emit!(case, "int left = n;");
    let closing = format!("}} while (({at} = {links}[{at} & {mask}]) > {limit} && left-- > 0);");
    case.between("do {", &closing, |case| {
        emit!(case, "if ({window}[{at} & {mask}] < {wanted}) continue;");
        emit!(case, "{found} = {found} * 3 + {at};");
    });
}

/// Loops that end when one pointer passes another, or a count runs out.
fn pointer_walk(case: &mut Loop) {
    let (ty, step) = (case.theme, case.dice.pick(&[1, 1, 2, 3, 4, 8]));
    case.most_trips /= step;
    // A spare step at each end keeps every pointer within its array.
    let [from, to] = [(); 2].map(|()| case.buffer(ty, format!("{step} * (n + 3)")));
    emit!(case, "{ty} *low = {from} + {step}, *high = low + {step} * n, *out = {to};");
    let down = format!("out += {step}, high -= {step};");
    let up = format!("out += {step}, low += {step};");
    let (opening, closing, cursor) = case.dice.pick(&[
        ("do {", format!("{down} }} while (high >= low);"), "high"),
        ("do {", format!("{down} }} while (high > low);"), "high"),
        ("while (high >= low) {", format!("{down} }}"), "high"),
        ("while (low < high) {", format!("{up} }}"), "low"),
        ("do {", format!("{up} }} while (low <= high);"), "low"),
        ("for (unsigned left = n; left--;) {", format!("{down} }}"), "high"),
        ("while (low < high) {", format!("low += {step}, high -= {step}; }}"), ""),
    ]);
    case.between(opening, &closing, |case| {
        let at = |pointer: &str, k| Value::any(format!("{pointer}[{k}]"), ty);
        for k in 0..step {
            if cursor.is_empty() {
                let kept = case.variable(&at("low", k));
                emit!(case, "low[{k}] = high[{k}], high[{k}] = {kept};");
            } else {
                case.assign(&at("out", k), &[at(cursor, k), at(cursor, 0)]);
            }
        }
    });
}

fn repeated_subtraction(case: &mut Loop) {
    let ty = case.dice.pick(&[I32, U32]);
    let (size, position) = (case.parameter(ty, "20 * m + 30"), case.result(ty, 0));
    let (advance, out) = (case.next_input(U8), case.next_output(I16));
    case.repeat("i", "n", |case| {
        emit!(case, "{position} += {advance};");
        emit!(case, "while ({position} >= {size}) {position} -= {size};");
        emit!(case, "{out} = {position};");
    });
}

/// Calls whose results are tested, with error exits and invariants that outlive the calls.
fn calls(case: &mut Loop) {
    case.most_trips = 60;
    let (ty, helper) = (case.theme, case.helper());
    let (sample, out) = (case.next_input(ty), case.next_output(ty));
    let (status, key) = (case.result(U32, 0), case.scalar(U32));
    let global = format!("seen_{}", case.number);
    case.declarations.push(format!("uint32_t {global}[8];"));
    case.repeat("i", "n", |case| {
        for _ in 0..case.dice.between(1..=4) {
            let offset = case.dice.between(1..=70_000);
            let argument = case.formula(U32, &[counter("i"), key.clone(), sample.clone()]);
            emit!(
                case,
                "{status} = {helper}({argument} + {offset}u) & {};",
                case.dice.pick(&[1, 63, 255])
            );
            match case.dice.between(0..=3) {
                0 => emit!(case, "if ({status} == 9) {{ {status} = -{offset}; break; }}"),
                1 => emit!(case, "if ({status}) {status} = {helper}({key} + {offset});"),
                2 => emit!(case, "{global}[i & 7] = {status};"),
                _ => {}
            }
            case.assign(&out, &[sample.clone(), status.clone()]);
        }
    });
}

/// Small constant tables, as for hexadecimal digits.
fn constant_table(case: &mut Loop) {
    let size = case.dice.pick(&[4, 8, 16, 16, 32, 64, 128]);
    let entries: Vec<_> = (0..size).map(|_| case.dice.between(0..=255).to_string()).collect();
    emit!(case, "static const uint8_t table[] = {{{}}};", entries.join(", "));
    let (sample, ty) = (case.next_input(U8), case.dice.pick(&[U8, U8, U16]));
    let out = case.next_output(ty);
    let indices = [format!("{sample} % {size}"), format!("{sample} / (256 / {size})")];
    let entries = indices.map(|index| Value::any(format!("table[{index}]"), U8));
    case.repeat("i", "n", |case| case.assign(&out, &entries));
}

/// Words that are taken apart into bytes or halves, worked on and put together again.
fn packed_pixels(case: &mut Loop) {
    let (word, part) = case.dice.pick(&[(U32, U8), (U32, U8), (U32, U16), (U16, U8)]);
    let (pixels, out) = ([case.next_input(word), case.next_input(word)], case.next_output(word));
    let mask = constant(part.limits().1);
    case.repeat("i", "n", |case| {
        let mut packed = constant(0);
        for shift in (0..word.bits()).step_by(part.bits() as usize) {
            let parts = pixels.clone().map(|pixel| pixel.shifted_right(shift).bitwise('&', &mask));
            let value = case.formula(part, &parts).cast(part).cast(U32);
            packed = packed.bitwise('|', &value.shifted_left(shift));
        }
        emit!(case, "{out} = {packed};");
    });
}
