//! Code that gets faster only in another shape: split, jammed, rolled up, written out or copied.

use super::Forms;
use super::parts::{at, axis, counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::{Value, constant};

pub const FORMS: Forms = &[
    (7, partly_parallel),
    (3, dense_layer),
    (4, row_updates),
    (5, like_statements),
    (3, constant_count),
    (2, variable_step),
    (4, frames_of_channels),
    (3, stores_in_both_arms),
    (4, short_floats),
];

/// A tree of so many sums, differences and products.
fn polynomial(case: &mut Loop, operands: &[Value], operations: u32) -> Value {
    if operations == 0 {
        return case.dice.pick(operands);
    }
    let on_left = case.dice.between(0..=operations - 1);
    let left = polynomial(case, operands, on_left);
    let right = polynomial(case, operands, operations - 1 - on_left);
    left.arithmetic(case.dice.pick(&['+', '+', '-', '*', '*']), &right)
}

/// A value that takes enough work to be worth vectors, with a share of each element.
fn computed(case: &mut Loop, elements: &[Value]) -> Value {
    let mut sum = case.formula(elements[0].ty, elements);
    for element in elements {
        let factor = match element.ty.is_float() {
            true => case.scalar(element.ty),
            false => constant(case.dice.between(3..=150)),
        };
        sum = sum.plus(&element.times(&factor));
    }
    let value = case.scaled(&sum);
    case.variable(&value)
}

/// A call that may set `errno`, which is checked.
fn library_call(case: &mut Loop, argument: &Value) -> Value {
    case.declarations.push("#include <errno.h>".to_owned());
    case.preparation.push("errno = 0;".to_owned());
    case.inspection.push("record(I32, &errno);".to_owned());
    let function = case.dice.pick(&["expf", "expf", "tanhf", "logf", "atanf"]);
    Value::any(format!("__builtin_{function}({argument})"), F32)
}

/// Lanes could compute each value, but not do what is then done with it.
fn partly_parallel(case: &mut Loop) {
    let ty = case.dice.pick(&[F32, F32, case.theme]);
    let members = case.dice.pick(&[1, 1, 1, 2, 3, 4]);
    let source = case.array(ty, &[axis("i", members, "n")]);
    let mut elements: Vec<_> = (0..members).map(|member| case.read(source, member)).collect();
    if members == 1 || case.dice.percent(20) {
        elements.push(case.next_input(ty));
    }
    let uses: [fn(&mut Loop, &Value, usize); 5] =
        [histogram, compaction, run_lengths, hash, transcendental];
    case.either_way(|case| {
        for _ in 0..case.dice.pick(&[1, 1, 1, 1, 2]) {
            let value = computed(case, &elements);
            case.dice.pick(&uses)(case, &value, source);
        }
    });
}

/// An element of another array, or one of `source` that is read now, sooner or later.
fn destination(case: &mut Loop, source: usize) -> Value {
    match case.dice.weighted(&[(6, None), (4, Some(0)), (1, Some(-1)), (1, Some(5))]) {
        Some(offset) => case.place(source, offset),
        None => case.next_output(case.streams[source].ty),
    }
}

fn histogram(case: &mut Loop, value: &Value, source: usize) {
    let (ty, size) = (case.dice.pick(&[U32, U32, U16, U8]), case.dice.pick(&[16, 64, 256]));
    let index = case.fitted(value, U8).bitwise('&', &constant(size - 1));
    let bins = case.buffer(ty, size);
    emit!(case, "{bins}[{index}] += {};", case.dice.pick(&["1", "1", "1", "i"]));
    if case.dice.percent(25) {
        let place = destination(case, source);
        case.put(&place, value);
    }
}

fn compaction(case: &mut Loop, value: &Value, source: usize) {
    let (ty, used) = (case.streams[source].ty, case.result(I32, 0));
    let out = if case.dice.percent(25) {
        case.streams[source].is_written = true;
        case.streams[source].name.clone()
    } else {
        case.buffer(ty, "n")
    };
    let limit = case.scalar(ty);
    let test = value.compared(case.dice.pick(&["<", ">", ">=", "!="]), &limit);
    let kept = case.dice.weighted(&[(4, value.clone()), (1, counter("i"))]);
    if case.dice.percent(75) {
        case.nested(format!("if {test}"), |case| {
            case.put(&at(&out, format!("{used}++"), ty), &kept)
        });
    } else {
        case.put(&at(&out, &used, ty), &kept);
        emit!(case, "{used} += {test};");
    }
}

fn run_lengths(case: &mut Loop, value: &Value, _source: usize) {
    let ty = case.dice.pick(&[I16, I16, U8, I32]);
    let level = case.fitted(value, I16).shifted_right(case.dice.between(0..=7));
    let (level, out) = (case.variable(&level), case.buffer(ty, "2 * n"));
    let (used, run, last) = (case.result(I32, 0), case.result(I32, 0), case.result(level.ty, 0));
    emit!(case, "if ({level} == {}) {run}++;", case.dice.pick(&["0", &last.text]));
    emit!(case, "else {out}[{used}++] = {run}, {out}[{used}++] = {last} = {level}, {run} = 0;");
}

fn hash(case: &mut Loop, value: &Value, source: usize) {
    let (word, state) = (case.fitted(value, U16).cast(U32), case.state(U32));
    let steps = [
        format!("{state} * 33 ^ {word}"),
        format!("({state} ^ {word}) * 16777619"),
        format!("({state} << 5 | {state} >> 27) + {word}"),
    ];
    emit!(case, "{state} = {};", case.dice.pick(&steps));
    if case.dice.percent(60) {
        let (place, stored) = (destination(case, source), case.dice.pick(&[value, value, &state]));
        case.put(&place, stored);
    }
}

fn transcendental(case: &mut Loop, value: &Value, source: usize) {
    let call = library_call(case, value);
    if case.dice.percent(30) {
        let total = case.state(F32);
        return emit!(case, "{total} += {call};");
    }
    let place = destination(case, source);
    case.put(&place, &call);
}

/// Without inputs, the loop may not read the pointer to the weights, nor follow it.
fn dense_layer(case: &mut Loop) {
    case.most_trips = 150;
    // A byte that is stored may be one of the layer's own.
    let result_type = case.dice.pick(&[F32, F32, U8]);
    let (x, y) = (case.input(F32, &[axis("k", 1, "m")]), case.next_output(result_type));
    let (weights, biases) = (case.aliased_buffer(F32, "n * m"), case.aliased_buffer(F32, "n"));
    let s = case.object(
        "int outputs, inputs; float *weights, *biases;",
        &format!("n, m, m ? {weights} : 0, {biases}"),
    );
    let [outputs, inputs] = [("outputs", "n"), ("inputs", "m")].map(|(member, plain)| {
        case.dice.weighted(&[(4, format!("{s}->{member}")), (1, plain.to_owned())])
    });
    let index =
        case.dice.weighted(&[(3, format!("i * {inputs} + k")), (1, format!("k * {outputs} + i"))]);
    let weight = at(&format!("{s}->weights"), index, F32);
    let (bias, starts_biased) = (format!("{s}->biases[i]"), case.dice.percent(50));
    case.repeat("i", outputs, |case| {
        let sum = case.variable(&Value::any(if starts_biased { &bias } else { "0" }, F32));
        case.repeat("k", inputs, |case| emit!(case, "{sum} += {};", case.summand(&[weight, x])));
        if !starts_biased {
            emit!(case, "{sum} += {bias};");
        }
        let activation = match case.dice.between(0..=5) {
            0 => format!("{sum} > 0 ? {sum} : 0"),
            1 => format!("{sum} > 0 ? {sum} : {sum} * {}", case.scalar(F32)),
            2 => format!("{sum} / (1 + __builtin_fabsf({sum}))"),
            3 => format!("1 / (1 + {})", library_call(case, &sum)),
            _ => library_call(case, &sum).text,
        };
        let activation = case.variable(&Value::any(format!("({activation})"), F32));
        case.put(&y, &activation);
    });
}

/// Each pass of the loop over `k` updates the same row.
fn row_updates(case: &mut Loop) {
    case.most_trips = 100;
    let ty = case.dice.pick(&[case.theme, case.theme, F32, F64]);
    let (depth, rows) = (case.dice.pick(&["m", "m", "(m + 3)", "7", "24"]), "(m % 3 + 1)");
    let (is_product, step) = (case.dice.percent(50), case.dice.pick(&["1", "1", "1", "2", "(-1)"]));
    let (mut row, mut factors) = (vec![axis("i", step, "n")], vec![axis("k", 1, depth)]);
    if is_product {
        row.push(axis("y", "2 * n", rows));
        factors.push(axis("y", depth, rows));
    }
    let pitch = if is_product { "n" } else { case.dice.pick(&["1", "1", "(-1)", "2"]) };
    let row_type = case.total_type(ty);
    let (row, factor) = (case.array(row_type, &row), case.input(ty, &factors));
    let operands = [factor, case.input(ty, &[axis("k", pitch, depth), axis("i", 1, "n")])];
    // An update that reads its neighbour must keep its own pass.
    let offset = case.dice.weighted(&[(14, 0), (1, 1), (1, -1)]);
    let (place, old) = (case.place(row, 0), case.read(row, offset));
    case.repeat("y", if is_product { rows } else { "1" }, |case| {
        case.repeat("k", depth, |case| {
            let mut operands = operands;
            if case.dice.percent(30) {
                operands[0] = case.variable(&operands[0]);
            }
            case.either_way(|case| {
                let term = operands[0].times(&operands[1]);
                let next = match case.dice.between(0..=9) {
                    0 => case.formula(row_type, &operands).plus(&old),
                    1 => old.times(&operands[0]).plus(&operands[1]),
                    2 => case.scaled(&term).minus(&old),
                    _ => old.arithmetic(case.dice.pick(&['+', '+', '-']), &term),
                };
                emit!(case, "{place} = {next};");
            });
        });
    });
}

/// A loop that was unrolled by hand, on arrays that may overlap.
fn like_statements(case: &mut Loop) {
    (case.most_trips, case.restrict_percent) = (40, 0);
    let any = case.dice.between(4..=32);
    let (ty, count) = (case.theme, case.dice.pick(&[8, 16, 16, 32, any, any]));
    let is_in_loop = case.dice.percent(50);
    let array = |case: &mut Loop, step: i32| {
        let mut axes = vec![axis("k", format!("({step})"), count)];
        if is_in_loop {
            let pitch = case.dice.pick(&[count.to_string(), format!("({count} + m)"), "m".into()]);
            axes.push(axis("i", pitch, "n"));
        }
        case.array(ty, &axes)
    };
    let [first, second] = [(); 2].map(|()| {
        let step = case.dice.weighted(&[(20, 1), (2, 2), (1, 3), (1, -1), (1, 0)]);
        array(case, step)
    });
    let target = if case.dice.percent(10) { first } else { array(case, 1) };
    let (place, mut operands) = (case.place(target, 0), vec![case.read(first, 0)]);
    let others = [(60, second, 0), (30, first, 1), (20, target, 0), (4, target, -1)];
    for (chance, array, offset) in others {
        if case.dice.percent(chance) {
            operands.push(case.read(array, offset));
        }
    }
    let [usual, unlike] = [(); 2].map(|()| {
        case.block(|case| {
            let value = computed(case, &operands);
            case.put(&place, &value);
        })
    });
    let odd_one = case.dice.percent(25).then(|| case.dice.between(0..=count - 1));
    let mut order: Vec<_> = (0..count).collect();
    if case.dice.percent(15) {
        order.reverse();
    }
    case.nested(if is_in_loop { "for (int i = 0; i < n; i++)" } else { "" }, |case| {
        for k in order {
            let lines = if odd_one == Some(k) { &unlike } else { &usual };
            let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
            emit!(case, "{{ enum {{ k = {k} }}; {} }}", lines.join(" "));
        }
    });
}

/// The name of a constant table of `size` indices below `size`.
fn index_table(case: &mut Loop, size: u32) -> String {
    let name = case.name(&format!("order{}_", case.number));
    let entries: Vec<_> = (0..size).map(|_| case.dice.between(0..=size - 1).to_string()).collect();
    let ty = case.dice.pick(&[U8, U8, I16, I32]);
    case.declarations.push(format!("static const {ty} {name}[] = {{{}}};", entries.join(", ")));
    name
}

/// Look-ups and tests on the counter vanish if the loop over `k` is written out.
fn constant_count(case: &mut Loop) {
    case.most_trips = 10;
    let (ty, size) = (case.theme, case.dice.pick(&[12, 16, 16, 24, 25, 32, 48, 64]));
    let [order, other] = [(); 2].map(|()| index_table(case, size));
    let [from, to] = [(); 2].map(|()| case.buffer(ty, size));
    let (is_local, total) = (case.dice.percent(40), case.state(ty));
    let source = if is_local { "local" } else { &from };
    if is_local {
        emit!(case, "{ty} local[{size}];");
        emit!(case, "__builtin_memcpy(local, {from}, sizeof local);");
    }
    let neighbour = format!("(k + {}) % {size}", case.dice.between(1..=size));
    let indices = [format!("{order}[k]"), format!("{other}[{order}[k]]"), neighbour];
    let operands = indices.map(|index| at(source, index, ty));
    let rounds = case.dice.pick(&["1", "n"]);
    case.repeat("i", rounds, |case| {
        case.repeat("k", size, |case| {
            let (sum, other_way) = (computed(case, &operands[..2]), &operands[2]);
            let test = case.dice.pick(&["1", "(k & 3)", "(k < 5)"]);
            let value = Value::any(test, I32).selects(&sum, other_way).plus(&total);
            let index = case.dice.pick(&["k".to_owned(), format!("{other}[k]")]);
            let array = if is_local && case.dice.percent(60) { source } else { &to };
            case.put(&at(array, index, ty), &value);
            case.put(&total, &value);
            if case.dice.percent(15) {
                emit!(case, "if {} break;", case.test(&operands));
            }
        });
    });
    if is_local {
        emit!(case, "__builtin_memcpy({from}, local, sizeof local);");
    }
}

/// A filter over one channel, whose stores might reach its state. In some trials they do.
fn variable_step(case: &mut Loop) {
    (case.most_trips, case.restrict_percent) = (200, 0);
    let ty = case.theme;
    let step = case.dice.pick(&["m", "(m + 1)", "(-m)", "(m - 3)"]);
    let source_step = case.dice.pick(&[step, step, "1"]);
    let x = case.input(ty, &[axis("i", source_step, "n")]);
    let y = case.output_at(ty, &[axis("i", step, "n")]);
    let (record, home) = (case.structure(&format!("{ty} last, gain;")), case.buffer(ty, 2));
    let s = case.parameter(format!("{record} *"), home);
    let [last, gain] = ["last", "gain"].map(|member| Value::any(format!("{s}->{member}"), ty));
    case.either_way(|case| {
        let next = case.scaled(&last.times(&gain)).plus(&x);
        case.put(&last, &next);
        case.assign(&y, &[last, x]);
    });
}

/// The inner loop is as long as a frame, and may have a gain or a state for each channel.
fn frames_of_channels(case: &mut Loop) {
    case.most_trips = 150;
    let ty = case.dice.pick(&[case.theme, U8, I16, F32]);
    let channels = case.dice.pick(&["(m % 5)", "(m % 5)", "(m % 3)", "(m % 3 + 1)"]);
    let frames = [axis("i", channels, "n"), axis("c", 1, channels)];
    let source = case.array(ty, &frames);
    let target = if case.dice.percent(40) { source } else { case.array(ty, &frames) };
    let each = case.array(ty, &[axis("c", 1, channels)]);
    let (place, state) = (case.place(target, 0), case.place(each, 0));
    let mut operands = vec![case.read(source, 0), case.read(each, 0)];
    if case.dice.percent(30) {
        operands.push(case.input(ty, &[axis("c", "n", channels), axis("i", 1, "n")]));
    }
    case.repeat("i", "n", |case| {
        case.repeat("c", channels, |case| {
            let value = computed(case, &operands);
            case.put(&place, &value);
            if case.dice.percent(15) {
                case.put(&state, &value);
            }
        });
    });
}

/// LLVM merges such stores into one, whose address is chosen.
fn stores_in_both_arms(case: &mut Loop) {
    let (ty, arms) = (case.theme, case.dice.pick(&[2, 2, 3, 3, 3, 3, 4]));
    case.restrict_percent = case.dice.pick(&[case.restrict_percent, 100]);
    let operands = [case.next_input(ty), case.next_input(ty)];
    let pairs = case.dice.percent(12).then(|| case.array(ty, &[axis("i", 2, "n")]));
    let both_members = case.dice.percent(50);
    let arrays = [(); 2].map(|()| case.array(ty, &[axis("i", 1, "n")]));
    let place = |case: &mut Loop, member: i32| match pairs {
        Some(pairs) => case.place(pairs, member),
        None => case.place(arrays[member as usize], 0),
    };
    case.either_way(|case| {
        let mut headers: Vec<_> =
            (1..arms).map(|_| format!("if {}", case.test(&operands))).collect();
        headers.push(String::new());
        for (arm, header) in (0..).zip(headers) {
            let keyword = if arm == 0 { "" } else { "else " };
            case.nested(format!("{keyword}{header}").trim(), |case| {
                for member in arm..=arm + i32::from(both_members) {
                    let place = place(case, member % 2);
                    case.assign(&place, &operands);
                }
            });
        }
    });
}

/// Each kind of comparison, of which some hold for NaNs.
fn comparison(case: &mut Loop, left: &Value, right: &Value) -> String {
    let relation = case.dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
    let quiet = case.dice.pick(&["isunordered", "islessgreater", "isless", "isgreaterequal"]);
    let test = case.dice.weighted(&[
        (3, left.compared(relation, right).text),
        (1, format!("__builtin_{quiet}({left}, {right})")),
    ]);
    format!("({}{test})", case.dice.pick(&["", "", "!"]))
}

/// A function of a float that stays a call.
fn float_helper(case: &mut Loop) -> String {
    let name = format!("halved_{}", case.number);
    case.declarations
        .push(format!("__attribute__((noinline, weak)) float {name}(float x) {{ return x / 2; }}"));
    name
}

/// A few operations that no loop's guard can cover.
fn short_floats(case: &mut Loop) {
    case.most_trips = 100;
    let is_in_loop = case.dice.percent(50);
    let axes = if is_in_loop { vec![axis("i", 1, "n")] } else { Vec::new() };
    let (source, target) = (case.array(F32, &axes), case.array(F32, &axes));
    let mut operands: Vec<_> =
        (0..case.dice.between(1..=4)).map(|k| case.read(source, k)).collect();
    operands.extend((0..case.dice.between(1..=3)).map(|_| case.scalar(F32)));
    let helper = float_helper(case);
    case.nested(if is_in_loop { "for (int i = 0; i < n; i++)" } else { "" }, |case| {
        for member in 0..case.dice.pick(&[1, 1, 2, 3]) {
            let operations = case.dice.between(4..=12);
            let value = polynomial(case, &operands, operations);
            let (value, place) = (case.variable(&value), case.place(target, member));
            let limits =
                [case.scalar(F32), case.float_constant(F32), polynomial(case, &operands, 1)];
            let limit = case.dice.pick(&limits);
            let test = comparison(case, &value, &limit);
            match case.dice.between(0..=7) {
                0 | 1 => emit!(case, "{} += {test};", case.result(I32, 0)),
                2 => emit!(case, "if {test} {place} = {helper}({});", operands[0]),
                3 => emit!(case, "{place} = {test} ? {value} : {limit};"),
                4 if is_in_loop => emit!(case, "if {test} continue; else {place} = {value};"),
                4 | 5 => emit!(case, "{place} = {helper}({value});"),
                _ => emit!(case, "{place} = {value};"),
            }
            if case.dice.percent(30) {
                operands.push(value);
            }
        }
        if is_in_loop {
            emit!(case, "{helper}(i);");
        }
    });
}
