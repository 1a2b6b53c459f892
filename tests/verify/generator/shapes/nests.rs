//! Loops up to five deep: filters over channels and rows, matrices and block transforms.

use super::Forms;
use super::parts::{axis, counter, emit};
use crate::generator::Loop;
use crate::generator::stream::Dimension;
use crate::generator::value::Type::*;
use crate::generator::value::{Value, constant};

pub const FORMS: Forms = &[
    (12, filter),
    (2, matrix_product),
    (3, blocked_product),
    (2, passes),
    (2, block_transform),
    (2, subsampled),
    (2, total_over_rows),
    (2, whole_image),
];

const MOST_TRIPS: u32 = 48;
/// Counts that the compiler does not know, and that are never zero.
const SHORT_COUNTS: [&str; 2] = ["((m & 3) + 1)", "((m >> 1 & 1) + 1)"];

/// The loops around the inner ones: perhaps rows, then `i`, then perhaps channels.
struct Outer {
    rows: Option<&'static str>,
    channels: u32,
}

impl Outer {
    /// The axes of an image whose rows have `margin` further pixels.
    fn image(&self, margin: &str) -> Vec<Dimension> {
        let channels = self.channels;
        let row = self.rows.map(|rows| axis("y", self.pitch(margin), rows));
        let channel = (channels > 1).then(|| axis("c", 1, channels));
        row.into_iter().chain([axis("i", channels, "n")]).chain(channel).collect()
    }

    fn pitch(&self, margin: &str) -> String {
        format!("({} * (n + {margin}))", self.channels)
    }

    fn around(&self, case: &mut Loop, write: impl FnOnce(&mut Loop)) {
        let pixel = |case: &mut Loop| match self.channels {
            1 => write(case),
            channels => case.repeat("c", channels, write),
        };
        let row = |case: &mut Loop| case.repeat("i", "n", pixel);
        match self.rows {
            Some(rows) => case.repeat("y", rows, row),
            None => row(case),
        }
    }
}

/// One to six inner loops, whose results make an output.
fn filter(case: &mut Loop) {
    case.most_trips = MOST_TRIPS;
    let rows = case.dice.percent(25).then_some(SHORT_COUNTS[1]);
    let outer = Outer { rows, channels: case.dice.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4, 4]) };
    let inner_loops = match outer.channels {
        1 => case.dice.pick(&[1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 6]),
        _ => 1,
    };
    let output_type = case.element_type();
    let out = case.output_at(output_type, &outer.image("0"));
    let taps = case.dice.pick(&["m", "m", "m", "3", "5", SHORT_COUNTS[0], SHORT_COUNTS[0]]);
    let mut histories = Vec::new();
    outer.around(case, |case| {
        let mut write = |_| inner_loop(case, &outer, taps, &out, &mut histories);
        let results: Vec<_> = (0..inner_loops).filter_map(&mut write).collect();
        if let Some(sum) = results.into_iter().reduce(|sum, next| sum.plus(&next)) {
            let value = case.scaled(&sum);
            case.put(&out, &value);
        }
        for (previous, left) in &histories {
            emit!(case, "{previous} = {left};");
        }
    });
}

/// Returns its result, unless it only stores. Adds what the next outer iteration is to see.
fn inner_loop(
    case: &mut Loop,
    outer: &Outer,
    taps: &'static str,
    out: &Value,
    histories: &mut Vec<(Value, Value)>,
) -> Option<Value> {
    let theme = case.theme;
    let lines = case.dice.percent(15).then(|| case.dice.pick(&["2", SHORT_COUNTS[1]]));
    let line = |step: String| lines.map(|lines| axis("l", step, lines));
    let mut window = outer.image(taps);
    window.push(axis("k", outer.channels, taps));
    window.extend(line(outer.pitch(taps)));
    let second = match case.dice.between(0..=5) {
        0 => window.clone(),
        1 => vec![axis("k", "n", taps), axis("i", 1, "n")],
        _ => [axis("k", 1, taps)].into_iter().chain(line(taps.to_owned())).collect(),
    };
    let weight_type = if theme.is_float() { theme } else { case.dice.pick(&[theme, I16]) };
    let mut operands = vec![case.input(theme, &window), case.input(weight_type, &second)];

    let total_type = case.total_type(theme);
    let total = case.variable(&Value::any("0", total_type));
    let last = case.dice.percent(20).then(|| case.variable(&Value::any("0", theme)));
    if let Some(last) = &last {
        let left = case.dice.pick(&[last, last, &total]).clone();
        let previous = case.result(left.ty, 0);
        operands.push(previous.clone());
        histories.push((previous, left));
    }
    let stores = case.dice.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 2, 3]);
    let sums = stores == 0 || last.is_some() || case.dice.percent(25);
    let body = |case: &mut Loop| {
        if let Some(last) = &last {
            emit!(case, "{last} = {};", operands[0]);
        }
        if sums {
            let term = case.summand(&operands);
            case.fold(&total, &term, 85);
        }
        store_repeatedly(case, out, &operands, stores);
    };
    let over_taps = |case: &mut Loop| match SHORT_COUNTS.contains(&taps) {
        true => case.between("{ int k = 0; do {", &format!("}} while (++k < {taps}); }}"), body),
        false => case.repeat("k", taps, body),
    };
    match lines {
        Some(lines) => case.repeat("l", lines, over_taps),
        None => over_taps(case),
    }
    sums.then_some(total)
}

fn store_repeatedly(case: &mut Loop, out: &Value, operands: &[Value], times: u32) {
    for time in 0..times {
        let mut value = case.dice.pick(operands);
        if case.dice.percent(30) {
            value = value.plus(case.dice.pick(&[out, &operands[1]]));
        }
        if case.dice.percent(if time == 0 { 10 } else { 70 }) {
            let condition = case.test(operands);
            case.nested(format!("if {condition}"), |case| case.put(out, &value));
        } else {
            case.put(out, &value);
        }
    }
}

/// A matrix times a vector or a matrix, in any order of the loops.
fn matrix_product(case: &mut Loop) {
    case.most_trips = MOST_TRIPS;
    let (theme, columns) = (case.theme, case.dice.pick(&["1", "1", "4", SHORT_COUNTS[0]]));
    let (rows, depth) = case.dice.pick(&[("n", "m"), ("m", "n"), ("m", "n"), ("8", "n")]);
    let left = case.input(theme, &[axis("i", depth, rows), axis("k", 1, depth)]);
    let (down, across) = case.dice.pick(&[(columns, "1"), ("1", depth)]);
    let right = case.input(theme, &[axis("k", down, depth), axis("j", across, columns)]);
    let total_type = case.total_type(theme);
    let out = case.output_at(total_type, &[axis("j", rows, columns), axis("i", 1, rows)]);
    let term = match !theme.is_float() && case.dice.percent(40) {
        true => {
            let [p, q] = [(); 2].map(|()| case.scalar(U32));
            Value::any(format!("(({U32}){left} - {p}) * (({U32}){right} + {q})"), U32)
        }
        false => left.times(&right),
    };
    case.repeat("j", columns, |case| {
        if case.dice.percent(25) {
            let column =
                |case: &mut Loop| case.repeat("i", rows, |case| case.fold(&out, &term, 100));
            return case.repeat("k", depth, column);
        }
        case.repeat("i", rows, |case| {
            let sum = case.variable(&Value::any("0", total_type));
            case.repeat("k", depth, |case| case.fold(&sum, &term, 100));
            emit!(case, "{out} = {sum};");
        });
    });
}

/// A product with rows enough to block, perhaps with work before and after each row's sums.
fn blocked_product(case: &mut Loop) {
    case.most_trips = 24;
    let theme = case.theme;
    let rows = case.dice.pick(&["((m & 7) + 1)", "((n & 3) + 4)", "4", "5"]);
    let (depth, columns) = case.dice.pick(&[("(m + 8)", "n"), ("n", "(m + 8)"), ("n", "n")]);
    // Rows this long make tiles of 16.
    let pitch = |case: &mut Loop, length: &str| {
        case.dice.pick(&[length.to_owned(), "4099".to_owned(), format!("({length} + 4096)")])
    };
    let left = case.input(theme, &[axis("i", depth, rows), axis("k", 1, depth)]);
    let right_axes = match case.dice.percent(70) {
        true => [axis("k", pitch(case, columns), depth), axis("j", 1, columns)],
        false => [axis("j", pitch(case, depth), columns), axis("k", 1, depth)],
    };
    let term = left.times(&case.input(theme, &right_axes));
    let total_type = case.total_type(theme);
    // The rows of the result may reach into each other.
    let out_pitch = case.dice.pick(&[columns, columns, columns, "m"]);
    let out = case.output_at(total_type, &[axis("i", out_pitch, rows), axis("j", 1, columns)]);
    let zero = Value::any("0", total_type);
    let rescale = |case: &mut Loop| {
        if case.dice.percent(30) {
            let value = case.dice.pick(&[zero.clone(), out.plus(&out)]);
            case.repeat("j", columns, |case| case.put(&out, &value));
        }
    };
    case.repeat("i", rows, |case| {
        rescale(case);
        if case.dice.percent(40) {
            let row =
                |case: &mut Loop| case.repeat("j", columns, |case| case.fold(&out, &term, 90));
            case.repeat("k", depth, row);
        } else {
            case.repeat("j", columns, |case| {
                let start = case.dice.pick(&[&zero, &zero, &out]);
                let sum = case.variable(start);
                case.repeat("k", depth, |case| case.fold(&sum, &term, 90));
                let result = case.dice.pick(&[sum.clone(), sum.plus(&sum), sum.plus(&out)]);
                case.put(&out, &result);
            });
        }
        if case.dice.percent(25) {
            case.repeat("j", columns, |case| case.put(&out, &out.plus(&out)));
        }
    });
}

/// Loops over one range, which read what those before them stored, there or nearby.
fn passes(case: &mut Loop) {
    let theme = case.theme;
    let arrays: Vec<_> = (0..3).map(|_| case.array(theme, &[axis("i", 1, "n")])).collect();
    for _ in 0..case.dice.between(2..=4) {
        let total_type = case.total_type(theme);
        let total = case.dice.percent(20).then(|| case.state(total_type));
        case.repeat("i", "n", |case| {
            let somewhere = |case: &mut Loop| {
                (case.dice.pick(&arrays), case.dice.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 0, 2]))
            };
            let mut read = |_| {
                let (array, offset) = somewhere(case);
                case.read(array, offset)
            };
            let operands: Vec<_> = (0..2).map(&mut read).collect();
            let value = operands[0].plus(&operands[1]);
            if let Some(total) = &total {
                return case.fold(total, &value, 90);
            }
            let (array, offset) = somewhere(case);
            let place = case.place(array, offset);
            case.put(&place, &value);
        });
    }
}

/// Butterflies along the rows of a block into a local array, and then along its columns.
fn block_transform(case: &mut Loop) {
    case.most_trips = 12;
    let (size, theme) = (case.dice.pick(&[4, 4, 4, 8]), case.theme);
    let middle = if theme.is_float() { theme } else { case.dice.pick(&[I16, I16, I32]) };
    let pitch = case.dice.pick(&[size.to_string(), format!("({size} + m)")]);
    let blocks = case.dice.pick(&["1", "(n >> 2)"]);
    let block = axis("b", size * size, blocks);
    let source = case.array(theme, &[block.clone(), axis("i", pitch, size)]);
    let target = case.array(middle, &[block, axis("i", 1, size)]);
    let (along, across) = case.dice.pick(&[(1, size), (size, 1)]);
    case.repeat("b", blocks, |case| {
        emit!(case, "{middle} between[{}];", size * size);
        let local = |step, offset| Value::any(format!("between[{step} * i + {offset}]"), middle);
        case.repeat("i", size, |case| {
            let row = (0..size).map(|k| case.read(source, k)).collect();
            for (k, value) in (0..).zip(butterflies(case, row)) {
                emit!(case, "{} = {value};", local(across, k * along));
            }
        });
        case.repeat("i", size, |case| {
            let column = (0..size).map(|k| local(along, k * across)).collect();
            for (k, value) in (0..).zip(butterflies(case, column)) {
                let place = case.place(target, k * size);
                emit!(case, "{place} = {value};");
            }
        });
    });
}

/// A transform like Hadamard's, with some differences scaled. The count is a power of two.
pub fn butterflies(case: &mut Loop, mut values: Vec<Value>) -> Vec<Value> {
    for _ in 0..values.len().ilog2() {
        let (low, high) = values.split_at(values.len() / 2);
        let mut next = Vec::new();
        for (a, b) in low.iter().zip(high) {
            let difference = match case.dice.between(0..=5) {
                0 if a.ty.is_float() => a.minus(b).times(&case.float_constant(a.ty)),
                0 => a.shifted_right(1).minus(b),
                1 => a.times(&constant(2)).minus(b),
                _ => a.minus(b),
            };
            next.extend([case.variable(&a.plus(b)), case.variable(&difference)]);
        }
        values = next;
    }
    values
}

/// Some arrays advance only every second or fourth iteration, as chroma does.
fn subsampled(case: &mut Loop) {
    let theme = case.theme;
    let (index, ratio) = case.dice.pick(&[("i / 2", 2), ("i >> 1", 2), ("i / 4", 4), ("i / 3", 3)]);
    let mut operands = vec![case.next_input(theme)];
    for _ in 0..case.dice.between(1..=2) {
        let coarse = case.buffer(theme, format!("(n + {ratio} - 1) / {ratio}"));
        operands.push(Value::any(format!("{coarse}[{index}]"), theme));
    }
    let channels = case.dice.pick(&[1, 1, 2, 3, 4]);
    let out = case.array(theme, &[axis("i", channels, "n")]);
    case.repeat("i", "n", |case| {
        for channel in 0..channels {
            let value = operands[0].plus(&case.formula(theme, &operands[1..]));
            let place = case.place(out, channel);
            case.put(&place, &value);
        }
    });
}

/// Rows without gaps, which may become one loop, and now and then a reason why they may not.
fn whole_image(case: &mut Loop) {
    case.most_trips = 60;
    let theme = case.theme;
    let width = case.dice.pick(&["n", "n", "n", "m", "20"]);
    let axes = |case: &mut Loop| {
        let step = case.dice.pick(&[1, 1, 1, 2, 3]);
        let gap = case.dice.weighted(&[(9, 0), (1, 1)]);
        [axis("y", format!("({step} * {width} + {gap})"), "m"), axis("i", step, width)]
    };
    let (source, target) = (axes(case), axes(case));
    let mut operands = vec![case.input(theme, &source)];
    operands.extend(case.dice.percent(15).then(|| counter(case.dice.pick(&["y", "i"]))));
    let out = case.dice.percent(70).then(|| case.output_at(theme, &target));
    let total_type = case.total_type(theme);
    let total = (out.is_none() || case.dice.percent(30)).then(|| case.state(total_type));
    case.repeat("y", "m", |case| {
        case.repeat("i", width, |case| {
            if let Some(total) = &total {
                let term = case.summand(&operands);
                case.fold(total, &term, 75);
            }
            if let Some(out) = &out {
                case.assign(out, &operands);
            }
        });
    });
}

/// Totals that run on through all rows, and perhaps all planes.
fn total_over_rows(case: &mut Loop) {
    case.most_trips = 100;
    let theme = case.theme;
    let width = case.dice.pick(&["n", "n", "n", "8", "16", "4"]);
    let planes = case.dice.pick(&["1", SHORT_COUNTS[1]]);
    let mut image = |margin| {
        let pitch = format!("({width} + {margin})");
        case.input(theme, &[axis("z", 1, planes), axis("y", pitch, "m"), axis("i", 1, width)])
    };
    let operands = [image("m"), image("0")];
    let total_type = case.total_type(theme);
    let totals: Vec<_> = (0..case.dice.between(1..=2)).map(|_| case.state(total_type)).collect();
    let pixel = |case: &mut Loop| {
        for total in &totals {
            let term = case.summand(&operands);
            case.fold(total, &term, 75);
        }
    };
    case.repeat("z", planes, |case| {
        case.repeat("y", "m", |case| {
            case.repeat("i", width, pixel);
            if case.dice.percent(15) {
                let so_far = case.output_at(total_type, &[axis("y", 1, "m")]);
                emit!(case, "{so_far} = {};", totals[0]);
            }
        });
    });
}
