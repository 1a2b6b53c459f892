//! Loops that are plain within stretches of their counter, or for some values of a parameter.

use super::Forms;
use super::parts::{at, axis, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (4, borders),
    (3, convolution),
    (3, special_stretch),
    (3, ring),
    (3, periodic),
    (2, run_time_stride),
    (2, channels),
    (1, overlapping_stores),
    (1, column_order),
];

/// An element of an array of `n`, at an index that may lie outside: clamped, wrapped or zero.
fn bordered(style: u32, array: &str, index: &str, ty: Type) -> Value {
    let j = format!("({index})");
    let text = match style {
        0 => format!("{array}[MIN(MAX({j}, 0), n - 1)]"),
        1 => format!("{array}[{j} < 0 ? 0 : {j} >= n ? n - 1 : {j}]"),
        2 => format!("{array}[{j} < 0 ? n - 1 : {j} >= n ? 0 : {j}]"),
        3 => format!("({ty})({j} >= 0 && {j} < n ? {array}[{j}] : 0)"),
        _ => format!("({ty})((unsigned){j} < (unsigned)n ? {array}[{j}] : 0)"),
    };
    Value::any(text, ty)
}

fn borders(case: &mut Loop) {
    let (ty, style) = (case.theme, case.dice.between(0..=4));
    let (array, out) = (case.buffer(ty, "n"), case.next_output(ty));
    let shift = format!("i + {}", case.parameter(I32, "3 * m - 9"));
    let indices = case
        .dice
        .pick::<&[&str]>(&[
            &["i - 1", "i + 1"],
            &["i - 1", "i", "i + 1"],
            &["i - 2", "i + 3"],
            &["i", &shift],
            &["2 * i", "2 * i + 1"],
        ])
        .iter()
        .map(|index| bordered(style, &array, index, ty))
        .collect::<Vec<_>>();
    case.either_way(|case| {
        let taps: Vec<_> = indices.iter().map(|tap| case.variable(tap)).collect();
        let sum = taps[1..].iter().fold(taps[0].clone(), |sum, tap| sum.plus(tap));
        let value = case.scaled(&sum);
        case.put(&out, &value);
    });
}

/// The inner loop tests each index.
fn convolution(case: &mut Loop) {
    case.most_trips = 150;
    let (ty, taps) = (case.theme, case.dice.pick(&["m", "m", "3", "5", "(4 * m)"]));
    let (array, out) = (case.buffer(ty, "n"), case.next_output(ty));
    let (weight, total_type) = (case.input(ty, &[axis("k", 1, taps)]), case.total_type(ty));
    let dilated = format!("i + k * {} - 3", case.parameter(I32, "random_below(9) - 3"));
    let index =
        case.dice.pick(&["i - k".into(), "i + k".into(), format!("i + k - {taps} / 2"), dilated]);
    case.repeat("i", "n", |case| {
        let sum = case.variable(&Value::any("0", total_type));
        case.repeat("k", taps, |case| {
            emit!(case, "int j = {index};");
            let x = match case.dice.between(0..=5) {
                0..2 => bordered(case.dice.between(0..=4), &array, "j", ty),
                choice => {
                    let is_outside = if choice < 4 { "j < 0 || j >= n" } else { "(size_t)j >= n" };
                    emit!(case, "if ({is_outside}) continue;");
                    at(&array, "j", ty)
                }
            };
            case.fold(&sum, &x.times(&weight), 100);
        });
        let value = case.scaled(&sum);
        case.put(&out, &value);
    });
}

/// The first or last element, or those on one side of a bound, are treated differently.
fn special_stretch(case: &mut Loop) {
    let (ty, counter) = (case.theme, case.dice.pick(&[I32, I32, U32]));
    let (array, out) = (case.buffer(ty, "n"), case.next_output(ty));
    let argument = case.dice.pick(&["m", "n - m", "n / 2", "5 * m - 12"]);
    let bound_type = case.dice.pick(&[I32, I32, U32]);
    let bound = case.parameter(bound_type, argument);
    let order = case.dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
    let (test, index) = case.dice.weighted(&[
        (2, ("i > 0".to_owned(), "i - 1")),
        (1, ("i != n - 1".to_owned(), "i + 1")),
        (1, ("i + 2 < n".to_owned(), "i + 2")),
        (1, ("i != 0 && i != n - 1".to_owned(), "i + 1")),
        (4, (format!("i {order} {bound}"), "i")),
        (2, (format!("i >= m && i < {bound}"), "i - m")),
    ]);
    let (x, near) = (at(&array, "i", ty), at(&array, index, ty));
    case.nested(format!("for ({counter} i = 0; i < n; i++)"), |case| {
        case.nested(format!("if ({test})"), |case| case.assign(&out, &[near, x.clone()]));
        if case.dice.percent(70) {
            case.nested("else", |case| case.assign(&out, &[x]));
        }
    });
}

fn ring(case: &mut Loop) {
    let (ty, is_masked) = (case.theme, case.dice.percent(35));
    let sizes = if is_masked { ["16", "256", "(1 << m)"] } else { ["7", "100", "(13 * m + 1)"] };
    let length = case.dice.pick(&sizes);
    let (ring, position_type) = (case.buffer(ty, length), case.dice.pick(&[I32, U32]));
    let is_known = !length.contains('m') && case.dice.percent(70);
    let size = if is_known { length.to_owned() } else { case.parameter(position_type, length) };
    let first = case.parameter(position_type, format!("random_below({length})"));
    let position = case.result(position_type, first);
    let wrap = if is_masked { format!("& ({size} - 1)") } else { format!("% {size}") };
    let (index, advance) = case.dice.pick(&[
        (format!("({position} + i) {wrap}"), String::new()),
        (format!("({position} + i) {wrap}"), String::new()),
        (position.to_string(), format!("{position} = ({position} + 1) {wrap};")),
        (position.to_string(), format!("if (++{position} >= {size}) {position} = 0;")),
        (position.to_string(), format!("if (++{position} == {size}) {position} = 0;")),
        (position.to_string(), format!("{position} = ({position} ? {position} : {size}) - 1;")),
    ]);
    let (entry, x) = (at(&ring, index, ty), case.next_input(ty));
    case.repeat("i", "n", |case| {
        let (reads, writes) = case.dice.pick(&[(true, false), (false, true), (true, true)]);
        if reads {
            let out = case.next_output(ty);
            case.put(&out, &entry.plus(&x));
        }
        if writes {
            case.assign(&entry, &[x, entry.clone()]);
        }
        case.body.push(advance);
    });
}

/// A key, a pattern or a gain for each channel.
fn periodic(case: &mut Loop) {
    let (ty, period) = (case.theme, case.dice.pick(&[2, 3, 3, 4, 4, 4, 5, 6, 8, 16]));
    let offset = case.parameter(I32, "random_below(50)");
    let base =
        case.dice.pick(&["i".into(), "i".into(), "(i + 1)".into(), format!("(i + {offset})")]);
    let is_masked = u32::is_power_of_two(period) && case.dice.percent(60);
    let phase =
        if is_masked { format!("{base} & {}", period - 1) } else { format!("{base} % {period}") };
    let (entry, out) = (at(&case.buffer(ty, period), &phase, ty), case.next_output(ty));
    let x = if case.dice.percent(40) { out.clone() } else { case.next_input(ty) };
    case.either_way(|case| match case.dice.between(0..=6) {
        0 => case.put(&entry, &entry.plus(&x)),
        1 => {
            let header = format!("if (({phase}) != {})", case.dice.between(0..=period - 1));
            case.nested(header, |case| case.assign(&out, &[x]));
        }
        2 | 3 => case.assign(&out, &[x, entry]),
        4 => case.put(&out, &x.plus(&entry)),
        _ => case.put(&out, &x.times(&entry)),
    });
}

fn run_time_stride(case: &mut Loop) {
    let ty = case.theme;
    let element = |case: &mut Loop| {
        let stride = case.dice.pick(&["1 + m % 4", "1 + m % 4", "1 + m / 4", "m % 5 - 1"]);
        let array = case.array(ty, &[axis("i", stride, "n")]);
        case.place(array, 0);
        let (name, stride) = (case.streams[array].name.clone(), case.parameter(I32, stride));
        at(&name, format!("i * {stride}"), ty)
    };
    let x = element(case);
    let out = if case.dice.percent(50) { element(case) } else { case.next_output(ty) };
    case.either_way(|case| case.assign(&out, &[x.clone(), x, out.clone()]));
}

/// Frames of one to four channels, which are scaled, mixed down or taken apart.
fn channels(case: &mut Loop) {
    const COUNT: &str = "(1 + m % 4)";
    case.most_trips = 200;
    let (ty, count) = (case.theme, case.parameter(I32, COUNT));
    let interleaved = format!("i * {count} + c");
    let x = at(&case.buffer(ty, format!("n * {COUNT}")), &interleaved, ty);
    if case.dice.percent(30) {
        let (total_type, out) = (case.total_type(ty), case.next_output(ty));
        return case.repeat("i", "n", |case| {
            let sum = case.variable(&Value::any("0", total_type));
            case.repeat("c", count, |case| case.fold(&sum, &x, 90));
            case.put(&out, &sum);
        });
    }
    let index = case.dice.pick(&[&interleaved, &interleaved, "c * n + i"]);
    let out = at(&case.buffer(ty, format!("n * {COUNT}")), index, ty);
    let gain = at(&case.buffer(ty, COUNT), "c", ty);
    case.repeat("i", "n", |case| case.repeat("c", count, |case| case.assign(&out, &[x, gain])));
}

/// Each iteration's last store is overwritten by the next one's first.
fn overlapping_stores(case: &mut Loop) {
    let (ty, step) = (case.theme, case.dice.pick(&[3, 3, 3, 2, 1]));
    let source = case.array(ty, &[axis("i", step + 1, "n")]);
    let target = case.array(ty, &[axis("i", step, "n")]);
    case.either_way(|case| {
        for member in 0..=step {
            let (x, place) = (case.read(source, member), case.place(target, member));
            case.assign(&place, &[x]);
        }
    });
}

/// The inner loop runs down a column, and may read what the rows and columns beside it hold.
fn column_order(case: &mut Loop) {
    case.most_trips = 100;
    let ty = case.theme;
    let image = case.buffer(ty, "(n + 2) * (m + 2)");
    let pixel = |(y, x): (i32, i32)| at(&image, format!("(y + {y}) * (n + 2) + i + {x}"), ty);
    let near = pixel(case.dice.pick(&[(0, 1), (0, 1), (1, 1), (2, 1), (1, 0), (0, 2), (2, 0)]));
    let place = pixel((1, 1));
    case.repeat("i", "n", |case| {
        case.repeat("y", "m", |case| {
            let value = case.scaled(&place.plus(&near));
            case.put(&place, &value);
        });
    });
}
