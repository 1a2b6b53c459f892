//! Loops that leave early. The trial shapes the data, as random data would end them at once.

use super::Forms;
use super::parts::{at, counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::{Value, constant};

pub const FORMS: Forms = &[
    (6, counted),
    (4, sentinel),
    (3, overstated_count),
    (2, neighbours),
    (2, running_sum),
    (2, second_lengths),
];

/// Chooses how many iterations pass: all of them, nearly all, or any number.
const STOP: &str =
    "int stop = random_below(3) ? random_below(n + 1) : n - random_below(MIN(n, 3) + 1);";

/// An operator, with a difference of its operands that makes it false and one that makes it true.
type Relation = (&'static str, i128, i128);

const EQUAL: Relation = ("==", 1, 0);
const RELATIONS: [(u32, Relation); 6] = [
    (4, EQUAL),
    (3, ("!=", 0, 1)),
    (2, (">", 0, 1)),
    (2, ("<", 0, -1)),
    (1, (">=", -1, 0)),
    (1, ("<=", 1, 0)),
];

/// A reason to leave, on element `i` of some arrays.
struct Exit {
    test: String,
    /// A statement after which the test is seldom true.
    passes: String,
    /// A statement after which it is sure to be.
    fires: String,
    /// The same test as the head of a `switch`.
    switch: Option<String>,
}

fn element(case: &mut Loop, ty: Type, length: &str) -> Value {
    at(&case.buffer(ty, length), "i", ty)
}

/// A scalar that has a neighbour on each side.
fn threshold(case: &mut Loop, ty: Type) -> Value {
    let value = case.scalar(ty);
    let (least, most) = if ty.is_float() { (-100_000, 100_000) } else { ty.limits() };
    let (least, most) = (constant(least), constant(most));
    case.preparation.push(format!("if (!({value} > {least} && {value} < {most})) {value} = 1;"));
    value
}

/// Compares with a constant, a scalar or another array.
fn comparison(case: &mut Loop, x: &Value, length: &str, relation: Relation) -> Exit {
    let (operator, passing, firing) = relation;
    let mut reset = String::new();
    let other = match case.dice.between(0..=2) {
        0 if operator == "<" && !x.ty.is_signed() => constant(32),
        0 => constant(case.dice.pick(&[0, 0, 0, 10, 100])),
        1 => threshold(case, x.ty),
        _ => {
            let other = element(case, x.ty, length);
            reset = format!("{other} = 1 + random_below(100); ");
            other
        }
    };
    let set = |distance| format!("{x} = {};", other.plus(&constant(distance)));
    let test = x.compared(operator, &other).text;
    Exit { test, passes: set(passing), fires: reset + &set(firing), switch: None }
}

fn three_streams(case: &mut Loop, x: &Value, length: &str) -> Exit {
    let [y, z] = [(); 2].map(|()| element(case, x.ty, length));
    let mixed = x.arithmetic(case.dice.pick(&['+', '-', '*']), &y).cast(x.ty);
    Exit {
        test: mixed.compared(case.dice.pick(&["!=", ">"]), &z).text,
        passes: format!("{z} = {mixed};"),
        fires: format!("{x} = 3, {y} = 1, {z} = 0;"),
        switch: None,
    }
}

fn character_class(case: &mut Loop, x: &Value) -> Exit {
    let letter = format!("({x} | 32) >= 'a' && ({x} | 32) <= 'z'");
    let (test, passing, firing) = case.dice.pick(&[
        (format!("{x} < '0' || {x} > '9'"), "0123456789", "/: "),
        (format!("!({letter}) && {x} != '_'"), "azAZ_m", "@[`{0"),
        (format!("{x} != ' ' && {x} != 9 && {x} != 10"), r" \t\n", r"\b\v!"),
        (format!("{x} == '\"' || {x} == 92 || {x} < 32"), " !#[]", r#"\"\\\37"#),
        (format!("{x} & 0x80"), r"a\177", r"\200\377"),
    ]);
    let set = |set| format!("{x} = \"{set}\"[random_below(sizeof \"{set}\" - 1)];");
    Exit { test, passes: set(passing), fires: set(firing), switch: None }
}

fn switch(case: &mut Loop, x: &Value) -> Exit {
    let spacing = case.dice.pick(&[1, 3, 11]);
    let first = case.dice.pick(&[0, 9, 34]);
    let labels: Vec<_> = (0..case.dice.between(2..=6)).map(|k| first + k * spacing).collect();
    let tests: Vec<_> = labels.iter().map(|label| format!("{x} == {label}")).collect();
    let cases: Vec<_> = labels.iter().map(|label| format!("case {label}:")).collect();
    Exit {
        test: tests.join(" || "),
        passes: format!("{x} = {};", first - 1),
        fires: format!("{x} = {first} + {spacing} * random_below({});", labels.len()),
        switch: Some(format!("switch ({x}) {}", cases.join(" "))),
    }
}

fn exits(case: &mut Loop, first: &Value, length: &str) -> Vec<Exit> {
    let count = case.dice.pick(&[1, 1, 1, 2, 2, 3]);
    let exit = |k| {
        let ty = case.dice.pick(&[first.ty, first.ty, U8, I16]);
        let is_shared = k == 0 || case.dice.percent(60);
        let x = if is_shared { first.clone() } else { element(case, ty, length) };
        let relation = case.dice.weighted(&RELATIONS);
        match case.dice.between(0..=9) {
            // Two broad tests of one element would let hardly any value pass.
            1.. if k > 0 && is_shared => comparison(case, &x, length, EQUAL),
            0 => three_streams(case, &x, length),
            1..4 if !x.ty.is_float() => character_class(case, &x),
            4 if !x.ty.is_float() => switch(case, &x),
            _ => comparison(case, &x, length, relation),
        }
    };
    (0..count).map(exit).collect()
}

/// Perhaps a store to a new array, and perhaps a sum.
fn work(case: &mut Loop, x: &Value, length: &str) {
    if case.dice.percent(25) {
        let out = element(case, x.ty, length);
        case.assign(&out, std::slice::from_ref(x));
    }
    if case.dice.percent(20) {
        let ty = case.total_type(x.ty);
        let total = case.state(ty);
        case.fold(&total, x, 80);
    }
}

fn counted(case: &mut Loop) {
    let headers = [
        "for (int i = 0; i < n; i++)",
        "for (size_t i = 0; i != (size_t)n; i++)",
        "for (int i = n - 1; i >= 0; i--)",
    ];
    search(case, &headers, false);
}

fn sentinel(case: &mut Loop) {
    let headers = ["for (int i = 0;; i++)", "for (size_t i = 0;; i++)", "for (int i = n;; i--)"];
    search(case, &headers, true);
}

/// As with `memchr` and `strnlen`, only the exit keeps the loop within its arrays.
fn overstated_count(case: &mut Loop) {
    let count = case.dice.pick(&["n + 1 + m", "n + 5000", "INT32_MAX"]);
    let count = case.parameter(I32, count);
    let up = format!("for (int i = 0; i < {count}; i++)");
    search(case, &[&up, &up, &format!("for (int i = n; i > n - {count}; i--)")], true);
}

/// If `must_exit`, the arrays have one more element, at which the first exit fires.
fn search(case: &mut Loop, headers: &[&str], must_exit: bool) {
    let (ty, header) = (case.long_running_type(), case.dice.pick(headers));
    let is_forwards = header.ends_with("i++)");
    let (length, last) = if must_exit { ("n + 1", "n") } else { ("n", "n - 1") };
    let x = element(case, ty, length);
    let exits = exits(case, &x, length);

    let index = |step: &str| if is_forwards { step.into() } else { format!("{last} - {step}") };
    let mut shaping = vec![STOP.to_owned(), "int i;".to_owned()];
    for Exit { test, passes, .. } in &exits {
        shaping.push(format!("for (i = 0; i < {length}; i++) if ({test}) {passes}"));
    }
    let early = &exits[case.dice.between(0..=exits.len() - 1)].fires;
    if must_exit {
        // Only a loop that gets to the end comes near the unmapped page.
        shaping.push("if (random_below(2)) stop = n;".to_owned());
    }
    shaping.push(format!("if (stop < n) {{ i = {}; {early} }}", index("stop")));
    if must_exit {
        shaping.push(format!("i = {}; {}", index("n"), exits[0].fires));
    }
    case.prepare(shaping);

    let (found, reason) = (case.result(I32, -1), case.result(I32, 0));
    let (tells_reason, walks) = (case.dice.percent(40), is_forwards && case.dice.percent(30));
    case.nested(header, |case| {
        work(case, &x, length);
        if !must_exit && case.dice.percent(8) {
            case.assign(&x, std::slice::from_ref(&x));
        }
        for (k, Exit { test, switch, .. }) in (1..).zip(&exits) {
            let head = switch.clone().unwrap_or_else(|| format!("if ({test})"));
            let note = if tells_reason { format!(" {reason} = {k};") } else { String::new() };
            emit!(case, "{head} {{ {found} = i;{note} goto done; }}");
        }
        // These stores never reach the sentinel's place, so their array may end before it.
        work(case, &x, if is_forwards { "n" } else { length });
        if case.dice.percent(15) {
            case.assign(&x, std::slice::from_ref(&x));
        }
        if walks {
            case.body.iter_mut().for_each(|line| *line = line.replace("[i]", "[0]"));
            case.body.extend(case.streams.iter().map(|stream| format!("{}++;", stream.name)));
        }
    });
    emit!(case, "done:;");
    if must_exit {
        case.keep_apart();
    }
}

/// The end of a sorted stretch or of a run, or the first repetition.
fn neighbours(case: &mut Loop) {
    let ty = case.long_running_type();
    let array = case.buffer(ty, "n + 1");
    let (earlier, x) = (at(&array, "i", ty), at(&array, "i + 1", ty));
    let (operator, passing, firing) = case.dice.weighted(&RELATIONS);
    let [passing, firing] = [passing, firing].map(|distance| earlier.plus(&constant(distance)));
    case.prepare([
        STOP.to_owned(),
        format!("for (int i = 0; i < stop; i++) if ({x} {operator} {earlier}) {x} = {passing};"),
        format!("if (stop < n) {{ int i = stop; {x} = {firing}; }}"),
    ]);
    let found = case.result(I32, -1);
    let kept = case.dice.percent(50).then(|| case.variable(&at(&array, 0, ty)));
    case.repeat("i", "n", |case| {
        let previous = kept.as_ref().unwrap_or(&earlier);
        emit!(case, "if ({x} {operator} {previous}) {{ {found} = i; break; }}");
        if let Some(kept) = &kept {
            emit!(case, "{kept} = {x};");
        }
        work(case, &x, "n");
    });
}

/// Leaves when a sum passes what it is at the chosen position.
fn running_sum(case: &mut Loop) {
    let ty = case.long_running_type();
    let total_type = case.total_type(ty);
    let x = element(case, ty, "n");
    let (total, limit) = (case.result(total_type, 0), case.scalar(total_type));
    let term = match ty {
        F32 | F64 => x.times(&x),
        _ if case.dice.percent(60) => x.bitwise('&', &constant(case.dice.pick(&[1, 15, 255]))),
        _ => x.clone(),
    };
    case.prepare([
        STOP.to_owned(),
        format!("{limit} = 0;"),
        format!("for (int i = 0; i < stop; i++) {limit} = {};", limit.plus(&term)),
    ]);
    let (found, operator) = (case.result(I32, -1), case.dice.pick(&[">", ">", ">=", "=="]));
    let mut steps = [
        format!("{total} = {};", total.plus(&term)),
        format!("if ({total} {operator} {limit}) {{ {found} = i; break; }}"),
    ];
    steps.rotate_left(case.dice.pick(&[0, 0, 1]));
    case.repeat("i", "n", |case| {
        case.body.extend(steps);
        work(case, &x, "n");
    });
}

/// Each array has a length of its own, which is checked before each access, as in safe languages.
fn second_lengths(case: &mut Loop) {
    let (ty, found) = (case.long_running_type(), case.result(I32, -1));
    let checked = |case: &mut Loop| {
        let length = case.dice.pick(&["n", "n + m", "MAX(n - m, 0)", "n * m / 8"]);
        let length_type = case.dice.pick(&[I32, U32]);
        let bound = case.parameter(length_type, length);
        let (operator, mark) = (case.dice.pick(&[">=", ">=", "=="]), case.dice.between(0..=3));
        emit!(case, "if (i {operator} {bound}) {{ {found} = 4 * i + {mark}; break; }}");
        element(case, ty, length)
    };
    case.repeat("i", "n", |case| {
        let mut operands = Vec::new();
        for _ in 0..case.dice.between(1..=2) {
            let x = checked(case);
            operands.push(case.variable(&x));
        }
        work(case, &operands[0], "n");
        if case.dice.percent(15) {
            operands.push(counter("i"));
        }
        let out = checked(case);
        case.assign(&out, &operands);
    });
}
