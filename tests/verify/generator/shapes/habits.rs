//! Habits of libraries: rows by pointer, rings and limits in structs, cursors that pass through nests.

use super::Forms;
use super::parts::{INTEGERS, at, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (4, row_pointers),
    (3, delay_line),
    (3, bordered_channels),
    (2, cursor_through_nest),
    (3, transposition),
    (3, sums_in_memory),
    (2, limit_in_a_field),
    (2, start_code),
    (1, search_with_fields),
    (1, polygon),
    (1, unpacked_bits),
    (3, resized_in_place),
    (2, checked_sum),
    (1, reversed_bits),
    (2, sums_of_bytes),
    (2, classes_of_slopes),
    (1, row_from_row),
    (3, checked_nest),
    (2, channels_go_round),
    (2, duffs_device),
    (1, changes),
    (2, strided_members),
    (4, state_goes_round),
    (4, chained_comparisons),
];

/// Declares `rows`: `MOST_INNER_TRIPS` pointers, each to `n + 2` elements of one buffer.
fn rows_of(case: &mut Loop) -> String {
    let ty = case.theme;
    let pool = case.aliased_buffer(ty, "3 * n + 2");
    case.preparation.extend([
        format!("{ty} *rows[MOST_INNER_TRIPS];"),
        "for (int k = 0; k < MOST_INNER_TRIPS; k++)".to_owned(),
        format!(
            "  rows[k] = ({ty} *){pool} + (random_below(2) ? 2 * n : random_below(2 * n + 1));"
        ),
    ]);
    case.parameter(format!("{ty} **"), "rows")
}

fn row_pointers(case: &mut Loop) {
    case.most_trips = 100;
    let (ty, rows) = (case.theme, rows_of(case));
    let weight = at(&case.buffer(ty, "m"), "k", ty);
    let total_type = case.total_type(ty);
    let out_type = case.dice.pick(&[ty, total_type]);
    let out = case.next_output(out_type);
    let row = format!("{rows}[{}]", case.dice.pick(&["k", "k", "m - 1 - k"]));
    let reach = case.dice.pick(&["1", "1", "3", "(1 + m % 3)"]);
    case.either_way(|case| {
        let sum = case.variable(&Value::any("0", total_type));
        case.repeat("k", "m", |case| {
            case.repeat("t", reach, |case| {
                let term = case.summand(&[at(&row, "i + t", ty), weight]);
                case.fold(&sum, &term, 90);
            });
        });
        case.put(&out, &sum);
    });
}

fn delay_line(case: &mut Loop) {
    let ty = case.theme;
    let (advance, length) = case.dice.pick(&[
        ("if (++@->at >= @->size) @->at = 0;", "(13 * m + 1)"),
        ("if (++@->at == @->size) @->at = 0;", "(13 * m + 1)"),
        ("@->at = (@->at + 1) % @->size;", "(13 * m + 1)"),
        ("@->at = (@->at + 1) & (@->size - 1);", "(1 << m % 10)"),
    ]);
    let (line, gain) = (case.aliased_buffer(ty, length), case.scalar(ty));
    let index = case.dice.pick(&[I32, U32]);
    let s = case.object(
        &format!("{ty} *line, gain; {index} at, size;"),
        &format!("{line}, {gain}, random_below({length}), {length}"),
    );
    case.inspection.push("record(I32, &object.at);".to_owned());
    let (x, out) = (case.next_input(ty), case.next_output(ty));
    let entry = at(&format!("{s}->line"), format!("{s}->at"), ty);
    let gain = Value::any(format!("{s}->gain"), ty);
    case.repeat("i", "n", |case| {
        let delayed = case.variable(&entry);
        case.put(&entry, &x.plus(&delayed.times(&gain)));
        emit!(case, "{}", advance.replace('@', &s));
        case.put(&out, &delayed);
    });
}

/// A window over pixels of `n` channels, which may lie partly or wholly outside.
fn bordered_channels(case: &mut Loop) {
    case.most_trips = 40;
    let ty = case.theme;
    let (image, weights) = (case.buffer(ty, "25 * n"), case.buffer(ty, "16 * n"));
    let [left, top] = [(); 2].map(|()| case.parameter(I32, "random_below(11) - 5"));
    let (side, size) = (case.parameter(I32, "5"), case.parameter(I32, "m % 5"));
    let size = case.dice.pick(&[size, "3".to_owned()]);
    let step = case.dice.pick(&["1", "1", "2", "-1"]);
    let height = case.dice.pick(&["1", &size]);
    let outside = case.dice.pick(&[
        format!("x < 0 || x >= {side} || y < 0 || y >= {side}"),
        format!("(unsigned)x >= {side} || (unsigned)y >= {side}"),
    ]);
    let total_type = case.total_type(ty);
    let out = case.next_output(total_type);
    let pixel = at(&image, format!("(y * {side} + x) * n + i"), ty);
    let term = pixel.times(&at(&weights, format!("(r * {size} + k) * n + i"), ty));
    case.repeat("i", "n", |case| {
        let sum = case.variable(&Value::any("0", total_type));
        case.repeat("r", height, |case| {
            case.repeat("k", &size, |case| {
                emit!(case, "int y = {top} + r, x = {left} + {step} * k;");
                emit!(case, "if ({outside}) continue;");
                case.fold(&sum, &term, 90);
            });
        });
        case.put(&out, &sum);
    });
}

fn cursor_through_nest(case: &mut Loop) {
    case.most_trips = 200;
    let (ty, rows) = (case.theme, rows_of(case));
    let (packed, count) = (case.buffer(ty, "n * (m % 5)"), case.parameter(I32, "m % 5"));
    let plane = at(&format!("{rows}[c]"), "i", ty);
    let cursor = Value::any(format!("*{packed}++"), ty);
    case.repeat("i", "n", |case| case.repeat("c", count, |case| case.assign(&cursor, &[plane])));
}

fn transposition(case: &mut Loop) {
    case.most_trips = 60;
    let (from, to) = (case.theme, case.dice.pick(&[case.theme, case.theme, I16, F32]));
    let (source, target) = (case.buffer(from, "n * m"), case.buffer(to, "n * m"));
    // A pitch that is too small makes rows overlap.
    let pitch = |case: &mut Loop, full| {
        case.parameter(I32, format!("random_below(4) ? {full} : {full} / 2"))
    };
    let (along, down) = (format!("r * {} + i", pitch(case, "n")), pitch(case, "m"));
    let down = format!("{} * {down} + r", case.dice.pick(&["i", "i", "(n - 1 - i)"]));
    let (read, written) = if case.dice.percent(50) { (along, down) } else { (down, along) };
    let (x, out) = (at(&source, read, from), at(&target, written, to));
    case.repeat("r", "m", |case| case.repeat("i", "n", |case| case.put(&out, &x)));
}

/// `c[i] += a[k] * b[k][i]`, where `c` may be a row of `b`.
fn sums_in_memory(case: &mut Loop) {
    case.most_trips = 60;
    let ty = case.dice.pick(&[F32, F32, U32]);
    let pitch = case.dice.pick(&["n", "64"]);
    let matrix = case.buffer(ty, format!("(m + 1) * {pitch}"));
    let factor = at(&case.buffer(ty, "m"), "k", ty);
    let out = match case.dice.between(0..=2) {
        0 => at(&matrix, format!("{} * {pitch} + i", case.parameter(I32, "m - (m > 6)")), ty),
        _ => case.next_output(ty),
    };
    let term = factor.times(&at(&matrix, format!("k * {pitch} + i"), ty));
    case.repeat("i", "n", |case| {
        if case.dice.percent(60) {
            emit!(case, "{out} = 0;");
        }
        case.repeat("k", "m", |case| case.fold(&out, &term, 100));
    });
}

fn limit_in_a_field(case: &mut Loop) {
    let ty = case.dice.pick(&[U8, U8, U32]);
    let (source, target) = (case.aliased_buffer(ty, "n"), case.aliased_buffer(ty, "n"));
    let s = case.object("unsigned length;", "n");
    let element = |array: &str, offset| at(array, format!("i + {offset}"), ty);
    if case.dice.percent(50) {
        let x = element(&source, 0);
        return case.nested(format!("for (unsigned i = 0; i < {s}->length; i++)"), |case| {
            let test = case.test(std::slice::from_ref(&x));
            case.nested(format!("if {test}"), |case| case.assign(&element(&target, 0), &[x]));
        });
    }
    let step = case.dice.between(1..=4);
    case.nested(format!("for (unsigned i = 0; i + {step} <= {s}->length; i += {step})"), |case| {
        for offset in 0..step {
            case.put(&element(&target, offset), &element(&source, offset));
        }
    });
}

/// Each neighbour is read only if those before it match. The buffer ends with the match.
fn start_code(case: &mut Loop) {
    case.most_trips = 0;
    let (ty, length) = (case.dice.pick(&[U8, U8, I16]), case.dice.between(2..=4));
    let text = case.buffer(ty, format!("n + {length}"));
    case.prepare([
        format!("for (int i = 0; i < n; i++) {text}[i] &= 3;"),
        format!("for (int k = 0; k < {length}; k++) {text}[n + k] = k == {length} - 1 ? 7 : 0;"),
    ]);
    let tests: Vec<_> = (0..length)
        .map(|k| format!("{text}[i + {k}] == {}", if k == length - 1 { 7 } else { 0 }))
        .collect();
    let (found, limit) = (case.result(I32, -1), case.dice.pick(&["", "i < n", "i < n + 50"]));
    case.nested(format!("for (int i = 0; {limit}; i++)"), |case| {
        emit!(case, "if ({}) {{ {found} = i; break; }}", tests.join(" && "));
    });
}

fn search_with_fields(case: &mut Loop) {
    let ty = case.integer_theme();
    let values = case.aliased_buffer(ty, "n");
    case.prepare([format!("for (int i = random_below(n + 1); i < n; i++) {values}[i] &= 7;")]);
    let s = case.object(&format!("{ty} *values, floor;"), &format!("{values}, 7"));
    let last = case.result(I32, 0);
    emit!(case, "for ({last} = n - 1; {last} >= 0; {last}--)");
    emit!(case, "  if ({s}->values[{last}] > {s}->floor) break;");
}

/// Remainders whose quotient is mostly, but not always, 0 or 1.
fn polygon(case: &mut Loop) {
    let (ty, index) = (case.theme, case.dice.pick(&[I32, U32]));
    let (corners, out) = (case.buffer(ty, "n"), case.next_output(ty));
    let any = case.parameter(index, "random_below(4 * n + 1) - n");
    let (total, other) = (case.result(U32, 0), case.dice.pick(&["i + 1", "i + 3", "i + n - 1"]));
    case.nested(format!("for ({index} i = 0; i < n; i++)"), |case| {
        case.put(&out, &at(&corners, format!("({other}) % n"), ty));
    });
    emit!(case, "if (n) {total} = ({any} + 1) % n + 3 * (({any} + 2) % -n);");
}

fn unpacked_bits(case: &mut Loop) {
    let (ty, bits) = (case.theme, case.buffer(U8, "(n + 7) / 8"));
    let (out, ink, paper) = (case.next_output(ty), case.scalar(ty), case.scalar(ty));
    let is_set = case.dice.pick(&[
        format!("{bits}[i >> 3] & 0x80 >> (i & 7)"),
        format!("{bits}[i / 8] >> i % 8 & 1"),
    ]);
    case.repeat("i", "n", |case| {
        emit!(case, "if ({is_set}) {out} = {ink};");
        if case.dice.percent(60) {
            emit!(case, "else {out} = {paper};");
        }
    });
}

/// One array is read and written in different steps, from places that may or may not be safe.
fn resized_in_place(case: &mut Loop) {
    let ty = case.theme;
    let array = case.buffer(ty, "4 * n + 12");
    let [from, to] = [(); 2].map(|()| case.dice.between(1..=4));
    let [source, target] = [from, to].map(|step| {
        let start = case.parameter(I32, "random_below(2) * random_below(9)");
        format!("{} + {step} * i", case.dice.pick(&["0", "0", "2", &start]))
    });
    let members: Vec<_> = (0..from).map(|k| at(&array, format!("{source} + {k}"), ty)).collect();
    let header = match case.dice.percent(85) == (from >= to) {
        true => "for (int i = 0; i < n; i++)",
        false => "for (int i = n - 1; i >= 0; i--)",
    };
    case.nested(header, |case| {
        let reads_first = case.dice.percent(50);
        let members: Vec<_> =
            members.into_iter().map(|x| if reads_first { case.variable(&x) } else { x }).collect();
        for k in 0..to {
            case.assign(&at(&array, format!("{target} + {k}"), ty), &members);
        }
    });
}

fn checked_sum(case: &mut Loop) {
    let ty = case.dice.pick(&INTEGERS);
    let (x, y, out) = (case.next_input(ty), case.next_input(ty), case.next_output(ty));
    let (spare, seen, count) = (case.scalar(ty), case.result(I32, 0), case.result(I32, 0));
    let test = format!("__builtin_{}_overflow({x}, {y}, &sum)", case.dice.pick(&["add", "sub"]));
    let consequence = case.dice.pick(&[
        format!("sum = {spare};"),
        format!("{count}++;"),
        format!("{seen} = 1; else if (sum == {spare}) {seen} = 1;"),
        format!("{seen} = 1; else if (sum > {spare}) {seen} = 2;"),
    ]);
    case.either_way(|case| {
        emit!(case, "{ty} sum;");
        emit!(case, "if ({test}) {consequence}");
        emit!(case, "{out} = sum;");
    });
}

fn reversed_bits(case: &mut Loop) {
    let (ty, bits) = case.dice.pick(&[(U8, 8), (U16, 16), (U32, 32), (U64, 64)]);
    let from = case.dice.pick(&[ty, ty, I8, I32]);
    let (x, out) = (case.next_input(from), case.next_output(ty));
    let reversed = Value::any(format!("__builtin_bitreverse{bits}({x})"), ty);
    case.either_way(|case| case.assign(&out, &[reversed]));
}

/// Rows of a block, written out, with a test after each.
fn sums_of_bytes(case: &mut Loop) {
    case.most_trips = 40;
    let [a, b, out] = [(); 3].map(|()| case.buffer(U8, "3 * n + 20"));
    let (sum, limit) = (case.result(U32, 0), case.parameter(U32, "random_below(9000)"));
    let is_distance = case.dice.percent(70);
    case.nested(format!("for (short i = 0; i < n && {sum} < {limit}; i++)"), |case| {
        for k in 0..case.dice.between(4..=17) {
            let k = if case.dice.percent(95) { k } else { case.dice.between(0..=17) };
            let other = if case.dice.percent(95) { k } else { 17 - k };
            let (x, y) = (format!("{a}[3 * i + {k}]"), format!("{b}[i + {other}]"));
            match is_distance {
                true => emit!(case, "{sum} += __builtin_abs({x} - {y});"),
                false => emit!(case, "{sum} += {x};"),
            }
            if case.dice.percent(4) {
                emit!(case, "{out}[i] = {sum};");
            }
        }
    });
}

/// Two histograms in one array, which may overlap each other or the input.
fn classes_of_slopes(case: &mut Loop) {
    let (ty, bin) = (case.dice.pick(&[U8, U8, I16, U32]), case.dice.pick(&[U8, U32]));
    let (x, bins) = (case.buffer(ty, "n + 2"), case.buffer(bin, "12"));
    let second = case.dice.pick(&["5", "5", "3", "m % 7"]);
    let sign = |k| format!("({x}[i + 1] > {x}[i + {k}]) - ({x}[i + 1] < {x}[i + {k}])");
    case.repeat("i", "n", |case| {
        emit!(case, "int class = 2 + ({}) + ({});", sign(0), sign(2));
        emit!(case, "{bins}[class]++;");
        if case.dice.percent(50) {
            emit!(case, "{bins}[{second} + class] += {x}[i];");
        }
    });
}

fn row_from_row(case: &mut Loop) {
    let ty = case.dice.pick(&[F64, F64, U64]);
    let (matrix, factor) = (case.buffer(ty, "3 * n"), case.scalar(ty));
    let [target, source] = [(); 2].map(|()| {
        let start =
            case.parameter(I32, "random_below(2) ? random_below(3) * n : random_below(n + 1)");
        at(&matrix, format!("{start} + i"), ty)
    });
    case.either_way(|case| case.put(&target, &target.minus(&source.times(&factor))));
}

/// Some states start off their cycle, and some never come back.
fn state_goes_round(case: &mut Loop) {
    let (first, is_over, advance) = case.dice.pick(&[
        (128, "!(state >>= 1)", "state = 128;"),
        (32, "!(state >>= 1)", "state = 128;"),
        (6, "(state -= 2) < 0", "state = 6;"),
        (0, "++state == 3", "state = 0;"),
        (1, "++state >= 8", "state = 0;"),
        (1, "(state = !state)", ""),
        (1, "!(i & 3)", ""),
        (1, "i % 3 == 2", ""),
        (1, "(state = -state) > 0", ""),
    ]);
    let ty = case.integer_theme();
    let (packed, x) = (case.buffer(U8, "n + 1"), case.next_input(ty));
    let (state, held) = (Value::any("state", I32).within((-1, 128)), case.state(U32));
    let (last, out) = (case.result(I32, 0), case.next_output(ty));
    let (packs, depends) = (case.dice.percent(50), case.dice.percent(10));
    emit!(case, "int state = {first};");
    case.repeat("i", "n", |case| {
        match packs {
            true => case.assign(&held, &[held.clone(), x.clone(), state]),
            false => case.assign(&out, &[at(&packed, 0, U8), state]),
        }
        let step = if packs {
            format!("*{packed}++ = {held}; {held} = 0;")
        } else {
            format!("{packed}++;")
        };
        let also = if depends { format!(" || {x} == 1") } else { String::new() };
        emit!(case, "if (({is_over}){also}) {{ {step} {advance} }}");
    });
    emit!(case, "{last} = state;");
}

/// As in clipping, where each test is reached only by some of the elements.
fn chained_comparisons(case: &mut Loop) {
    let ty = case.dice.pick(&[F32, F32, F64]);
    let mut operands = vec![case.next_input(ty), case.next_input(ty), case.scalar(ty)];
    operands.push(operands[0].plus(&operands[2]));
    let (out, outcomes) = (case.next_output(ty), case.state(U32));
    case.repeat("i", "n", |case| {
        for _ in 0..case.dice.between(2..=7) {
            let [a, b] = [(); 2].map(|()| case.dice.pick(&operands));
            let b = if case.dice.percent(20) { "0".to_owned() } else { b.to_string() };
            let relation = case.dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
            let test = match case.dice.between(0..=9) {
                0 => format!("__builtin_isunordered({a}, ({ty}){b})"),
                1 => format!("__builtin_islessgreater({a}, ({ty}){b})"),
                2..5 => format!("!({a} {relation} {b})"),
                _ => format!("{a} {relation} {b}"),
            };
            let store = format!("{out} = {a};");
            let effect = case.dice.pick(&["continue;", "", &store]);
            emit!(case, "if ({test}) {{ {outcomes} = {outcomes} * 31 + i; {effect} }}");
        }
    });
}

/// Records that lie a variable step apart.
fn strided_members(case: &mut Loop) {
    let (ty, members) = (case.dice.pick(&[U64, U64, U32, I16, U8, F32]), case.dice.between(1..=6));
    let step = case.parameter(I32, format!("{members} + m % 3"));
    let (records, x) = (case.own_buffer(ty, format!("({members} + 2) * n")), case.next_input(ty));
    case.either_way(|case| {
        let x = case.variable(&x);
        for member in 0..members {
            case.assign(
                &at(&records, format!("i * {step} + {member}"), ty),
                std::slice::from_ref(&x),
            );
        }
    });
}

fn channels_go_round(case: &mut Loop) {
    let (ty, index) = (case.theme, case.dice.pick(&[I32, U32]));
    let (gains, channels) = (case.buffer(ty, "4"), case.parameter(index, "1 + m % 4"));
    let (x, out, at_end) = (case.next_input(ty), case.next_output(ty), case.result(index, 0));
    let (place, advance) = case.dice.pick(&[
        ("c", "if (++c >= @) c = 0;"),
        ("c", "if (__builtin_expect(++c == @, 0)) c = 0;"),
        ("c", "c = (c + 1) % @;"),
        ("i % @", ""),
    ]);
    let gain = at(&gains, place.replace('@', &channels), ty);
    emit!(case, "{index} c = 0;");
    case.repeat("i", "n", |case| {
        case.assign(&out, &[x, gain]);
        emit!(case, "{}", advance.replace('@', &channels));
    });
    emit!(case, "{at_end} = c;");
}

fn duffs_device(case: &mut Loop) {
    let (ty, ways) = (case.theme, case.dice.pick(&[2, 3, 4, 8]));
    let (x, out, total) = (case.next_input(ty), case.next_output(ty), case.state(U32));
    let step = case.block(|case| {
        case.nested("", |case| {
            let test = case.test(std::slice::from_ref(&x));
            case.assign(&out, &[x]);
            if case.dice.percent(40) {
                emit!(case, "if {test} {total} += i;");
            }
            emit!(case, "i++;");
        });
    });
    emit!(case, "int i = 0, left = (n + {ways} - 1) / {ways};");
    emit!(case, "if (n) switch (n % {ways}) {{ do {{");
    for entry in (1..=ways).rev() {
        emit!(case, "case {}:", entry % ways);
        case.body.extend(step.clone());
    }
    emit!(case, "}} while (--left); }}");
}

fn changes(case: &mut Loop) {
    let ty = case.integer_theme();
    let (x, last, count) = (case.next_input(ty), case.state(ty), case.result(U32, 0));
    let (out, then) = (case.next_output(ty), case.dice.pick(&["", "^= 1", "|= 3"]));
    case.repeat("i", "n", |case| {
        emit!(case, "if ({x} != {last}) {{ {count} += i; {out} = {last}; {last} = {x}; }}");
        emit!(case, "{last} {then};");
    });
}

/// Each index is checked, and the limit may lie within the nest's reach.
fn checked_nest(case: &mut Loop) {
    case.most_trips = 100;
    let (ty, index) = (case.theme, case.dice.pick(&[U32, U32, I32]));
    let (image, weights) = (case.buffer(ty, "(m + 1) * (n + 2)"), case.buffer(ty, "m"));
    let pitch = case.parameter(I32, "n + m % 3");
    let reach = "(m - 1) * (n + m % 3) + n";
    let limit = format!("{reach} + (random_below(3) ? random_below(3) - 1 : -random_below(n + 1))");
    let (limit, stopped) = (case.parameter(index, limit), case.result(I32, -1));
    let row = case.dice.pick(&["k", "k", "(m - 1 - k)"]);
    let relation = case.dice.pick(&[">=", ">=", ">", "=="]);
    let total_type = case.total_type(ty);
    let out = case.next_output(total_type);
    let term = at(&image, "at", ty).times(&at(&weights, "k", ty));
    case.either_way(|case| {
        let sum = case.variable(&Value::any("0", total_type));
        case.repeat("k", "m", |case| {
            emit!(case, "{index} at = {row} * {pitch} + i;");
            emit!(case, "if (at {relation} {limit}) {{ {stopped} = i; goto refused; }}");
            case.fold(&sum, &term, 90);
        });
        case.put(&out, &sum);
    });
    emit!(case, "refused:;");
}
