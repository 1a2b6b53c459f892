//! Long stretches of code without a loop.

use super::Forms;
use super::nests::butterflies;
use super::parts::{axis, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (4, products),
    (2, transform),
    (2, hash_rounds),
    (3, long_words),
    (4, like_rounds),
    (2, tangle),
    (3, comparisons),
];

fn number_type(case: &mut Loop) -> Type {
    case.most_trips = 20;
    case.dice.pick(&[F32, F32, F32, F64, F64, I32, I16])
}

/// Products of complex numbers or quaternions, with their terms in any order.
fn products(case: &mut Loop) {
    let (ty, size) = (number_type(case), case.dice.pick(&[2, 4, 4]));
    let (count, shared) = (case.dice.between(1..=7), case.dice.between(1..=3));
    let number = case.structure(&format!("{ty} v[{size}];"));
    let mut body = String::new();
    for part in 0..size {
        let first = case.dice.between(0..=size - 1);
        let term = |k: usize| {
            let factor = |of: &str, k| Value::any(format!("{of}->v[{k}]"), ty);
            factor("a", k).times(&factor("b", k ^ part))
        };
        let mut sum = term(first);
        for k in (1..size).map(|k| (first + k) % size) {
            sum = sum.arithmetic(case.dice.pick(&['+', '+', '-']), &term(k));
        }
        body += &format!("\n    {sum},");
    }
    let times = format!("times_{}", case.number);
    case.declarations.push(format!(
        "static inline {number} {times}(const {number} *a, const {number} *b) {{\n  return ({number}){{{{{body}}}}};\n}}"
    ));
    let [out, a, b] = [count, shared, count].map(|count| {
        let buffer = case.own_buffer(ty, size * count);
        format!("({number} *){buffer}")
    });
    for k in 0..count {
        emit!(case, "({out})[{k}] = {times}({a} + {}, {b} + {k});", k % shared);
    }
}

/// An unrolled transform, perhaps in place, and perhaps between calls.
fn transform(case: &mut Loop) {
    let (ty, size) = (number_type(case), case.dice.pick(&[4, 8, 8, 16]));
    let source = case.array(ty, &[]);
    let target = if case.dice.percent(40) { source } else { case.array(ty, &[]) };
    let write = |case: &mut Loop| {
        let values = (0..size).map(|k| case.read(source, k)).collect();
        for (k, value) in (0..).zip(butterflies(case, values)) {
            let place = case.place(target, k);
            emit!(case, "{place} = {value};");
        }
    };
    if case.dice.percent(70) {
        return write(case);
    }
    let (helper, hash) = (case.helper(), case.state(U32));
    case.repeat("i", "m", |case| {
        emit!(case, "{hash} = {helper}({hash});");
        write(case);
    });
}

/// Additions, rotations and exclusive ors on more words than there are registers.
pub fn hash_rounds(case: &mut Loop) {
    case.most_trips = 20;
    let (ty, size) = (case.dice.pick(&[U32, U32, U32, U64]), case.dice.pick(&[4, 5, 8, 16]));
    let (state, message) = (case.array(ty, &[]), case.array(ty, &[]));
    let places: Vec<_> = (0..size).map(|k| case.place(state, k)).collect();
    let words: Vec<_> = places.iter().map(|place| case.variable(place)).collect();
    for round in 0..case.size.unwrap_or(case.dice.between(8..=40)) as usize {
        let [a, b, c] = [0, 1, 3].map(|k| &words[(round + k) % words.len()]);
        let (word, turn) =
            (case.read(message, round as i32 % 16), case.dice.between(1..=ty.bits() - 1));
        emit!(case, "{a} += ({b} {} {c}) + {word};", case.dice.pick(&["^", "&", "|", "& ~", "*"]));
        emit!(case, "{c} ^= {a} << {turn} | {a} >> {};", ty.bits() - turn);
    }
    for (place, word) in places.iter().zip(&words) {
        emit!(case, "{place} += {word};");
    }
}

/// Steps on 64-bit words that stay in variables, some under conditions or read in halves.
fn long_words(case: &mut Loop) {
    case.most_trips = 20;
    let (state, message) = (case.array(U64, &[]), case.array(U64, &[]));
    let places: Vec<_> = (0..case.dice.pick(&[4, 8, 16])).map(|k| case.place(state, k)).collect();
    let words: Vec<_> = places.iter().map(|place| case.variable(place)).collect();
    case.repeat("round", "n", |case| {
        for step in 0..case.dice.between(16..=60) {
            let [a, b, c] = [(); 3].map(|()| case.dice.pick(&words));
            let (word, any) = (case.read(message, step % 16), case.dice.between(1..=63));
            let k = case.dice.pick(&[any, any, 8 * (any / 8).max(1)]);
            let forms = [
                (8, format!("{a} += {b} + {word};")),
                (8, format!("{a} ^= {b} << {k} | {b} >> (64 - {k});")),
                (3, format!("{a} -= {b} << {k} | {c} >> (64 - {k});")),
                (3, format!("{a} ^= ~{b} & {c} >> {k};")),
                (2, format!("{a} += (int64_t){b} >> {k} ^ 0x9e3779b97f4a7c15;")),
                (2, format!("{a} += __builtin_bswap64({b});")),
                (1, format!("if (m & {k}) {a} ^= {b} + (uint32_t){word};")),
                (1, format!("{} ^= {a};", case.dice.pick(&places))),
            ];
            emit!(case, "{}", case.dice.weighted(&forms));
        }
    });
    for (place, word) in places.iter().zip(&words) {
        emit!(case, "{place} += {word};");
    }
}

/// The same steps on four columns or diagonals of a state, with a few that break the pattern.
fn like_rounds(case: &mut Loop) {
    case.most_trips = 20;
    let (ty, rows) = (case.dice.pick(&[U32, U32, U64]), case.dice.between(2..=4));
    let (state, message) = (case.array(ty, &[]), case.array(ty, &[]));
    let places: Vec<_> = (0..4 * rows).map(|k| case.place(state, k)).collect();
    let in_memory = case.dice.percent(30);
    let words: Vec<_> =
        places.iter().map(|it| if in_memory { it.clone() } else { case.variable(it) }).collect();
    case.repeat("round", "n", |case| {
        for _ in 0..case.dice.between(1..=3) {
            let (slant, spread) = (case.dice.between(0..=3), case.dice.pick(&[1, 1, 1, 2, 3]));
            let mut statements = Vec::new();
            for step in 0..case.dice.between(3..=8) {
                let chosen = [(); 3].map(|()| case.dice.between(0..=rows - 1));
                let (form, any) = (case.dice.between(0..=9), case.dice.between(1..=ty.bits() - 1));
                let k = case.dice.pick(&[any, 8 * (any / 8).max(1), ty.bits() / 2]);
                let rest = ty.bits() - k;
                for lane in 0..4 {
                    let [a, b, c] =
                        chosen.map(|row| &words[(4 * row + (lane + slant * row) % 4) as usize]);
                    let word = case.read(message, (4 * step + lane * spread) % 16);
                    let text = match if case.dice.percent(2) { 10 } else { form } {
                        0..=2 => format!("{a} ^= {b}, {a} = {a} << {k} | {a} >> {rest};"),
                        3 => format!("{a} -= {b} << {k} | {c} >> {rest};"),
                        4 | 5 => format!("{a} += {b} + {word};"),
                        6 => format!("{a} ^= ~{b} & {c} >> {k};"),
                        7 => format!("{a} += {b} * 0x9e3779b1u;"),
                        8 => format!("{a} += __builtin_bswap{}({b});", ty.bits()),
                        9 => format!("{} = {a};", case.place(message, (4 * step + lane) % 16)),
                        _ => format!("{a} ^= round;"),
                    };
                    statements.push((lane, text));
                }
            }
            if case.dice.percent(60) {
                statements.sort_by_key(|(lane, _)| *lane);
            }
            for (_, text) in statements {
                emit!(case, "{text}");
            }
            if case.dice.percent(25) {
                let (a, b) = (case.dice.pick(&words), case.dice.pick(&words));
                emit!(case, "if (round & 2) {{ {ty} kept = {a}; {a} = {b} ^ round; {b} = kept; }}");
            }
        }
    });
    for (place, word) in places.iter().zip(&words) {
        emit!(case, "{place} += {word};");
    }
}

/// Random statements over the members of a few records, each free to use any earlier value.
pub fn tangle(case: &mut Loop) {
    case.theme = number_type(case);
    let ty = case.theme;
    let step = case.dice.pick(&["0", "m"]);
    let records = [(); 3].map(|()| case.array(ty, &[axis("1", step, 2)]));
    let mut values: Vec<_> = (0..8).map(|k| case.read(records[k as usize % 2], k / 2)).collect();
    for k in 0..case.size.unwrap_or(case.dice.between(6..=24)) as i32 {
        let value = case.formula(ty, &values);
        let value = case.variable(&value);
        if case.dice.percent(50) {
            let record = case.dice.pick(&[records[0], records[2], records[2]]);
            let place = case.place(record, k % 12);
            emit!(case, "{place} = {value};");
        }
        values.push(value);
    }
}

/// The same comparison of neighbouring floats, which LLVM would like to do four at a time.
fn comparisons(case: &mut Loop) {
    case.most_trips = 20;
    let (size, result_type) =
        (case.dice.pick(&[2, 4, 4, 8, 16]), case.dice.pick(&[I32, I32, U8, F32]));
    let (left, right, out) =
        (case.array(F32, &[]), case.array(F32, &[]), case.array(result_type, &[]));
    let operator = case.dice.pick(&["<", ">", "<=", "==", "!="]);
    let (with_zero, combines) = (case.dice.percent(50), case.dice.pick(&["", "", "|=", "+="]));
    let all = case.result(I32, 0);
    for k in 0..size {
        let (a, b) = (case.read(left, k), case.read(right, k));
        let holds =
            a.compared(operator, &if with_zero { Value::any("0.0f", F32) } else { b.clone() });
        let value = if result_type == F32 { holds.selects(&a, &b) } else { holds.clone() };
        match combines {
            "" => emit!(case, "{} = {value};", case.place(out, k)),
            _ => emit!(case, "{all} {combines} {holds};"),
        }
    }
}
