//! Look-ups in tables that fit in registers, or that are arithmetic in disguise.

use super::Forms;
use super::parts::{at, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::Value;

pub const FORMS: Forms = &[(5, always), (3, under_condition), (1, clamp), (3, characters)];

const SIZES: [u32; 14] = [2, 3, 4, 8, 10, 16, 16, 17, 32, 33, 64, 100, 128, 256];

/// Stores the entry, works on it or sums it.
fn consume(case: &mut Loop, entry: &Value) {
    if case.dice.percent(20) {
        let ty = case.total_type(entry.ty);
        let total = case.state(ty);
        return case.fold(&total, entry, 80);
    }
    let out = case.next_output(entry.ty);
    if case.dice.percent(60) {
        case.put(&out, entry);
    } else {
        case.assign(&out, &[entry.clone(), entry.clone(), out.clone()]);
    }
}

fn always(case: &mut Loop) {
    let (ty, size) = (case.theme, case.dice.pick(&SIZES));
    let (table, key_type) = (case.buffer(ty, size), case.dice.pick(&[U8, U8, U8, U16, U32]));
    let keys = case.own_buffer(key_type, "n");
    let (x, bits) = (at(&keys, "i", key_type), size.ilog2());
    case.either_way(|case| {
        for _ in 0..case.dice.pick(&[1, 1, 2]) {
            let index = match case.dice.between(0..=5) {
                0 => format!("{x} % {size}"),
                1 => format!("MIN({x}, {size} - 1)"),
                2 => format!("{x} >> {}", key_type.bits() - bits),
                3 => {
                    // Only the data says how large the table is.
                    case.prepare([format!("for (int i = 0; i < n; i++) {x} %= {size};")]);
                    x.to_string()
                }
                _ => format!("{x} & {}", (1 << bits) - 1),
            };
            let entry = at(&table, index, ty);
            if ty == key_type && case.dice.percent(25) {
                return emit!(case, "{x} = {entry};");
            }
            consume(case, &entry);
        }
    });
}

/// The condition keeps the index within the table, or keeps the loop from a table of no entries.
fn under_condition(case: &mut Loop) {
    let (ty, size) = (case.theme, case.dice.pick(&SIZES));
    let key_type = case.dice.pick(&[U8, U8, I8, I16, U32]);
    let keys = case.own_buffer(key_type, "n");
    let x = at(&keys, "i", key_type);
    case.prepare([format!("for (int i = 0; i < n; i++) if (random_below(4)) {x} %= {size} + 1;")]);
    let (length, test, index) = match case.dice.between(0..=3) {
        0 => {
            let length = format!("{size} * MIN(m, 4) / 4");
            let bound = case.parameter(U32, &length);
            (length, format!("{x} < {bound}"), x.to_string())
        }
        1 => {
            case.prepare([format!("if (!m) for (int i = 0; i < n; i++) {x} = 0;")]);
            let mask = (1 << size.ilog2()) - 1;
            (format!("(m ? {size} : 0)"), x.to_string(), format!("{x} & {mask}"))
        }
        2 => (size.to_string(), format!("{x} >= 1 && {x} <= {size}"), format!("{x} - 1")),
        _ => (size.to_string(), format!("(unsigned){x} < {size}"), x.to_string()),
    };
    let entry = at(&case.buffer(ty, length), index, ty);
    case.either_way(|case| {
        if case.dice.percent(40) {
            return case.nested(format!("if ({test})"), |case| consume(case, &entry));
        }
        let fallback = case.scalar(ty);
        consume(case, &Value::any(format!("({ty})({test} ? {entry} : {fallback})"), ty));
    });
}

/// Declares `table`. In some cases one entry breaks the rule that the others follow.
fn declare(case: &mut Loop, ty: impl ToString, mut entries: Vec<i32>) {
    if case.dice.percent(25) {
        let last = entries.len() - 1;
        let any = case.dice.between(0..=last);
        entries[case.dice.pick(&[0, any, last])] ^= 1;
    }
    let entries: Vec<_> = entries.iter().map(i32::to_string).collect();
    emit!(case, "static const {} table[] = {{{}}};", ty.to_string(), entries.join(", "));
}

/// The range limit of a JPEG or video decoder.
fn clamp(case: &mut Loop) {
    let (least, most) = case.dice.pick(&[(0, 255), (0, 255), (16, 235), (0, 63)]);
    declare(case, U8, (-256..768).map(|value: i32| value.clamp(least, most)).collect());
    let (a, b, wide) = (case.next_input(U8), case.next_input(I8), case.next_input(I16));
    let spellings = [
        format!("(table + 256)[{a} + {b}]"),
        format!("table[256 + 2 * {a} - {b}]"),
        format!("table[({wide} >> 6) + 512]"),
        format!("table[{wide} & 1023]"),
    ];
    let entry = Value::any(case.dice.pick(&spellings), U8);
    case.either_way(|case| consume(case, &entry));
}

/// Counts of bits, and case maps and classes as in `ctype.h`.
fn characters(case: &mut Loop) {
    let rules: [fn(u8) -> u8; 13] = [
        u8::reverse_bits,
        |c| c.count_ones() as u8,
        |c| c.leading_zeros() as u8,
        |c| 8 - c.leading_zeros() as u8,
        |c| c.checked_ilog2().map_or(255, |log| log as u8),
        |c| (c / 4).checked_ilog2().unwrap_or(0) as u8,
        |c| c.to_ascii_lowercase(),
        |c| c.to_ascii_uppercase(),
        |c| c.is_ascii_digit().into(),
        |c| c.is_ascii_whitespace().into(),
        |c| (c.is_ascii_alphanumeric() || c == b'_').into(),
        |c| char::from(c).to_digit(16).map_or(255, |digit| digit as u8),
        |c| u8::from(c.is_ascii_uppercase()) | (u8::from(c.is_ascii_punctuation()) << 2),
    ];
    let (rule, ty) = (case.dice.pick(&rules), case.dice.pick(&[U8, U8, U8, U16, I32]));
    let (last, mask) = case.dice.pick(&[(255, ""), (255, ""), (127, " & 127")]);
    declare(case, ty, (0..=last).map(|c| rule(c).into()).collect());
    let x = case.next_output(U8);
    let entry = at("table", format!("{x}{mask}"), ty);
    case.either_way(|case| match case.dice.between(0..=4) {
        0 => emit!(case, "{x} = {entry};"),
        1 => {
            let (count, class) = (case.result(I32, 0), case.dice.pick(&[1, 4, 5]));
            emit!(case, "if ({entry} & {class}) {count}++;");
        }
        _ => consume(case, &entry),
    });
}
