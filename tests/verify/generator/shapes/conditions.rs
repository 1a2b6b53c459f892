//! Loads and stores that only some iterations make.

use super::Forms;
use super::parts::{at, axis, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::{Value, constant};

pub const FORMS: Forms =
    &[(6, stores), (4, loads), (3, in_place), (2, local_array), (2, selected_pointer), (2, bits)];

/// A condition that holds seldom, often or in runs, and never from element `reach` on.
fn mask(case: &mut Loop, ty: Type, reach: &str) -> String {
    let ty = case.dice.pick(&[ty, ty, U8, U8, I16, I32]);
    let flags = if reach == "n" { case.buffer(ty, "n") } else { case.own_buffer(ty, "n") };
    case.prepare([
        format!("clear_some({ty:?}, {flags}, n);"),
        format!("for (int i = {reach}; i < n; i++) {flags}[i] = 0;"),
    ]);
    let test = case.dice.pick(&["!= 0", "!= 0", "> 0", if ty.is_float() { "< 0" } else { "& 1" }]);
    format!("({flags}[i] {test})")
}

/// How many iterations have an element in the arrays that are under the condition.
fn reach(case: &mut Loop) -> &'static str {
    case.dice.pick(&["n", "n", "MAX(n - m, 0)", "n / 2"])
}

fn strided(case: &mut Loop, ty: Type, reach: &str) -> usize {
    let step =
        case.dice.weighted(&[(12, "1"), (2, "2"), (1, "3"), (1, "4"), (2, "(-1)"), (1, "m")]);
    case.array(ty, &[axis("i", step, reach)])
}

fn stores(case: &mut Loop) {
    let ty = case.long_running_type();
    let x = case.next_input(ty);
    case.either_way(|case| {
        for _ in 0..case.dice.pick(&[1, 1, 1, 2, 3]) {
            let reach = reach(case);
            let mut test = mask(case, ty, reach);
            if case.dice.percent(20) {
                test += &format!(" && {}", case.test(std::slice::from_ref(&x)));
            }
            let target_type = case.dice.pick(&[ty, ty, ty, ty, U8, I16, U32]);
            let target = strided(case, target_type, reach);
            case.nested(format!("if ({test})"), |case| {
                for member in 0..case.dice.pick(&[1, 1, 1, 1, 2]) {
                    let place = case.place(target, member);
                    let operands = [x.clone(), place.clone()];
                    let count = case.dice.between(1..=2);
                    case.assign(&place, &operands[..count]);
                }
            });
            if case.dice.percent(15) {
                let other = case.next_output(ty);
                case.nested("else", |case| case.put(&other, &x));
            }
        }
    });
}

fn loads(case: &mut Loop) {
    let (ty, reach) = (case.long_running_type(), reach(case));
    let (test, source) = (mask(case, ty, reach), strided(case, ty, reach));
    let x = case.read(source, 0);
    case.either_way(|case| {
        if case.dice.percent(35) {
            let total_type = case.total_type(ty);
            let total = case.state(total_type);
            return case.nested(format!("if {test}"), |case| case.fold(&total, &x, 70));
        }
        let fallback = if case.dice.percent(50) { case.scalar(ty) } else { case.next_input(ty) };
        let (value, out) = (case.variable(&fallback), case.next_output(ty));
        case.nested(format!("if {test}"), |case| case.assign(&value, &[x, fallback]));
        case.put(&out, &value);
    });
}

/// The element decides whether it is replaced, as in a gate or a clip.
fn in_place(case: &mut Loop) {
    let ty = if case.dice.percent(40) { F32 } else { case.long_running_type() };
    let array = strided(case, ty, "n");
    let operands = [case.place(array, 0), case.next_input(ty)];
    let operands = &operands[..case.dice.between(1..=2)];
    case.either_way(|case| {
        let tests: Vec<_> = (0..case.dice.between(1..=2)).map(|_| case.test(operands)).collect();
        for (keyword, test) in ["if", "else if"].into_iter().zip(tests) {
            case.nested(format!("{keyword} ({test})"), |case| case.assign(&operands[0], operands));
        }
    });
}

/// No other thread can see this array, and its size is known.
fn local_array(case: &mut Loop) {
    let (ty, size) = (case.theme, case.dice.pick(&[8, 16, 37, 64, 100]));
    let (test, x, outside) = (mask(case, ty, "n"), case.next_input(ty), case.buffer(ty, size));
    emit!(case, "{ty} local[{size}];");
    emit!(case, "__builtin_memcpy(local, {outside}, sizeof local);");
    let entry = at("local", "i", ty);
    let (count, test) = case.dice.pick(&[
        (format!("MIN(n, {size})"), test.clone()),
        ("n".into(), format!("({test} && i < {size})")),
    ]);
    case.repeat("i", count, |case| {
        case.nested(format!("if {test}"), |case| case.assign(&entry, &[x, entry.clone()]));
    });
    emit!(case, "__builtin_memcpy({outside}, local, sizeof local);");
}

fn selected_pointer(case: &mut Loop) {
    let (ty, reach) = (case.long_running_type(), reach(case));
    let test = mask(case, ty, reach);
    let (a, b, other) = (case.buffer(ty, reach), case.buffer(ty, "n"), case.next_output(ty));
    let spellings =
        [format!("({test} ? {a} : {b})[i]"), format!("(*({test} ? &{a}[i] : &{b}[i]))")];
    let chosen = Value::any(case.dice.pick(&spellings), ty);
    case.either_way(|case| match case.dice.between(0..=3) {
        0 => case.assign(&chosen, &[other]),
        1 => case.assign(&other, &[chosen]),
        _ => emit!(case, "{other} = {test} ? {a}[i] : {b}[i];"),
    });
}

/// Conditions become the bits of words, or bits decide about stores.
fn bits(case: &mut Loop) {
    let (ty, word) = (case.theme, case.dice.pick(&[U8, U8, U16, U32]));
    let width = word.bits();
    let words = case.buffer(word, format!("(n + {width} - 1) / {width}"));
    let x = case.next_output(ty);
    let test = |case: &mut Loop| case.test(std::slice::from_ref(&x)).compared("!=", &constant(0));
    match case.dice.between(0..=4) {
        0 => case.repeat("i", "n", |case| {
            let header = format!("if ({words}[i / {width}] >> i % {width} & 1)");
            case.nested(header, |case| case.assign(&x, std::slice::from_ref(&x)));
        }),
        1 => case.repeat("i", "n", |case| {
            emit!(case, "if {} {words}[i / {width}] |= 1u << i % {width};", test(case));
        }),
        _ => case.repeat("w", format!("n / {width}"), |case| {
            emit!(case, "uint32_t packed = 0;");
            case.repeat("k", width, |case| {
                emit!(case, "int i = {width} * w + k;");
                let test = test(case);
                let spellings = [
                    format!("packed |= (uint32_t){test} << k;"),
                    format!("packed = packed << 1 | {test};"),
                    format!("if {test} packed |= 1u << k;"),
                ];
                emit!(case, "{}", case.dice.pick(&spellings));
            });
            emit!(case, "{words}[w] = packed;");
        }),
    }
}
