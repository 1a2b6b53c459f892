//! Values that an iteration hands to later ones: the best so far, prefixes and near dependences.

use super::Forms;
use super::parts::{at, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::{Value, constant};

pub const FORMS: Forms = &[
    (7, extremum),
    (2, extremum_by_position),
    (1, library_extremum),
    (2, last_match),
    (4, prefix),
    (2, near_dependence),
    (2, global_dependences),
];

const ORDERS: [&str; 4] = ["<", ">", "<=", ">="];

/// An array that in some trials has few different values, and so many ties.
fn contestants(case: &mut Loop, ty: Type) -> String {
    let array = case.buffer(ty, "n");
    let copy = format!("{array}[i] = {array}[random_below(MIN(n, 5))];");
    case.prepare([format!("if (!random_below(3)) for (int i = 0; i < n; i++) {copy}")]);
    array
}

/// A random value, zero, or a limit of the type.
fn start(case: &mut Loop, ty: Type) -> String {
    let limits = match ty {
        F32 | F64 => ["-__builtin_inff()", "__FLT_MAX__"].map(str::to_owned),
        _ => [ty.limits().0, ty.limits().1].map(|limit| constant(limit).text),
    };
    match case.dice.between(0..=4) {
        0 => "0".to_owned(),
        1 | 2 => case.dice.pick(&limits),
        _ => case.scalar(ty).text,
    }
}

/// An assignment that notes where the winner is, or something else about it.
fn trophy(case: &mut Loop, array: &str, ty: Type) -> String {
    match case.dice.between(0..=5) {
        0 => {
            let other_type = case.dice.pick(&[ty, U8, I16, U32]);
            format!("{} = {}", case.state(other_type), case.next_input(other_type))
        }
        1 => {
            let pointer = case.name("winner");
            emit!(case, "const {ty} *{pointer} = 0;");
            format!("{pointer} = {array} + i")
        }
        2 => {
            let index_type = case.dice.pick(&[U8, I16, U16, I32, U32, I64]);
            format!("{} = i", case.state(index_type))
        }
        _ => {
            let first = case.dice.pick(&[-1, 0]);
            format!("{} = i", case.result(I32, first))
        }
    }
}

/// Turns the pointer that a trophy may have set into a result.
fn hand_over(case: &mut Loop, trophy: &str, array: &str) {
    if let Some((pointer, _)) = trophy.split_once(&format!(" = {array} + ")) {
        let index = case.result(I32, -1);
        emit!(case, "if ({pointer}) {index} = {pointer} - {array};");
    }
}

fn extremum(case: &mut Loop) {
    let ty = case.long_running_type();
    let array = contestants(case, ty);
    let x = at(&array, "i", ty);
    let trophies: Vec<_> =
        (0..case.dice.pick(&[1, 1, 1, 2])).map(|_| trophy(case, &array, ty)).collect();
    case.either_way(|case| {
        let key = match case.dice.between(0..=5) {
            0 => x.minus(&case.scalar(ty)).times(&x),
            1 => {
                let operands = [x.clone(), case.next_input(ty)];
                case.formula(ty, &operands)
            }
            _ => x.clone(),
        };
        let key = case.variable(&key);
        let mut guard = String::new();
        if case.dice.percent(25) {
            let operands = [case.next_input(ty), x];
            guard = format!("{} && ", case.test(&operands));
        }
        let (first_order, mut joint) = (case.dice.between(0..=3), "");
        for (k, trophy) in trophies.iter().enumerate() {
            let first = start(case, key.ty);
            let (best, order) = (case.result(key.ty, first), ORDERS[first_order ^ k]);
            emit!(case, "{joint}if ({guard}{key} {order} {best}) {best} = {key}, {trophy};");
            joint = case.dice.pick(&["", "", "else "]);
        }
    });
    for trophy in &trophies {
        hand_over(case, trophy, &array);
    }
}

/// Only the winner's position is kept, and its value is loaded again.
fn extremum_by_position(case: &mut Loop) {
    let ty = case.long_running_type();
    let (array, order) = (contestants(case, ty), case.dice.pick(&ORDERS));
    let first = case.dice.pick(&["0", "0", "n / 2"]);
    let best = case.result(I32, first);
    if case.dice.percent(35) {
        emit!(case, "const {ty} *winner = {array} + {best};");
        let header = format!("for (const {ty} *p = {array}; p != {array} + n; p++)");
        case.nested(header, |case| emit!(case, "if (*p {order} *winner) winner = p;"));
        return emit!(case, "{best} = winner - {array};");
    }
    let header = format!("for (int i = {}; i < n; i++)", case.dice.between(0..=1));
    case.nested(header, |case| emit!(case, "if ({array}[i] {order} {array}[{best}]) {best} = i;"));
}

fn library_extremum(case: &mut Loop) {
    case.zeros_are_alike = true;
    let x = at(&contestants(case, F32), "i", F32);
    let key = case.dice.pick(&[x.text.clone(), format!("__builtin_fabsf({x})"), x.times(&x).text]);
    case.either_way(|case| {
        for function in case.dice.pick::<&[_]>(&[&["fmaxf"], &["fminf"], &["fminf", "fmaxf"]]) {
            let first = start(case, F32);
            let best = case.result(F32, first);
            emit!(case, "{best} = __builtin_{function}({best}, {key});");
        }
    });
}

fn last_match(case: &mut Loop) {
    let ty = case.long_running_type();
    let array = case.buffer(ty, "n");
    case.preparation.push(format!("clear_some({ty:?}, {array}, n);"));
    let (x, trophy) = (at(&array, "i", ty), trophy(case, &array, ty));
    case.either_way(|case| {
        let tests = [x.clone(), x.compared("==", &constant(0)), case.test(&[x])];
        emit!(case, "if ({}) {trophy};", case.dice.pick(&tests));
    });
    hand_over(case, &trophy, &array);
}

/// A sum, a bitwise total or an extremum that is used in every iteration.
fn prefix(case: &mut Loop) {
    let ty = case.long_running_type();
    let total_type = if case.dice.percent(60) { ty } else { case.total_type(ty) };
    let (x, total) = (at(&contestants(case, ty), "i", ty), case.state(total_type));
    let is_exclusive = case.dice.percent(30);
    case.either_way(|case| {
        let x_before = case.variable(&x);
        let before = case.variable(&total);
        if !ty.is_float() && case.dice.percent(15) {
            emit!(case, "{total} ^= {x_before};");
        } else {
            case.fold(&total, &x_before, 50);
        }
        let seen = if is_exclusive { before } else { total };
        match case.dice.between(0..=5) {
            0 => case.put(&x, &seen),
            1 => {
                let count = case.result(I32, 0);
                let others = [x_before, case.scalar(total_type)];
                let (order, other) = (case.dice.pick(&ORDERS), case.dice.pick(&others));
                emit!(case, "{count} += {seen} {order} {other};");
            }
            2 => {
                let out = case.next_output(ty);
                case.assign(&out, &[seen, x_before]);
            }
            _ => {
                let out = case.next_output(total_type);
                case.put(&out, &seen);
            }
        }
    });
}

fn combine(case: &mut Loop, place: &Value, operands: &[Value; 2]) {
    if case.dice.percent(60) {
        case.put(place, &operands[0].plus(&operands[1]));
    } else {
        case.assign(place, operands);
    }
}

/// `a[i] = a[i - d] + b[i]`, as in the filters of PNG and in delta coding.
fn near_dependence(case: &mut Loop) {
    let ty = case.long_running_type();
    let distance = match case.dice.between(0..=5) {
        0 => case.parameter(I32, "1 + m % 5"),
        distance => distance.to_string(),
    };
    let array = case.buffer(ty, "n");
    let place = at(&array, "i", ty);
    let term = if case.dice.percent(40) { place.clone() } else { case.next_input(ty) };
    let (header, sign) = case.dice.weighted(&[
        (4, (format!("for (int i = {distance}; i < n; i++)"), '-')),
        (1, (format!("for (int i = n - 1 - {distance}; i >= 0; i--)"), '+')),
    ]);
    let earlier = at(&array, format!("i {sign} {distance}"), ty);
    case.nested(header, |case| combine(case, &place, &[earlier, term]));
}

/// Statements that read what others wrote a little earlier, or will write a little later.
fn global_dependences(case: &mut Loop) {
    const MEMBERS: [&str; 3] = ["a", "b", "c"];
    let (ty, global) = (case.long_running_type(), format!("arrays_{}", case.number));
    let members = MEMBERS.map(|member| format!("{member}[MOST_TRIPS + 10]"));
    case.declarations.push(format!("struct {{ {ty} {}; }} {global};", members.join(", ")));
    let extent = "&(struct extent){0, n + 9, {{0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}}";
    case.preparation
        .extend(MEMBERS.map(|it| format!("use_global({ty:?}, {extent}, {global}.{it});")));
    let element = |case: &mut Loop, offset: i32| {
        at(&format!("{global}.{}", case.dice.pick(&MEMBERS)), format!("i + {offset}"), ty)
    };
    case.either_way(|case| {
        for _ in 0..case.dice.between(1..=3) {
            let offset = case.dice.pick(&[0, 1, 2, 3, 4, 4, 6, 7, 10]);
            let term = if case.dice.percent(40) { case.next_input(ty) } else { element(case, 5) };
            let (place, near) = (element(case, 5), element(case, offset));
            combine(case, &place, &[near, term]);
        }
    });
}
