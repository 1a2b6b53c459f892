//! Loops as Rust spells them: iterators, zips, chunks, windows and checked indices.

use super::Forms;
use super::parts::emit;
use crate::generator::value::Type;
use crate::generator::{Loop, indented};

pub const FORMS: Forms = &[(4, zip), (3, chunks), (3, fold), (3, indexing), (1, windows)];

const PRELUDE: &str = "#![no_std]\n\
    extern \"C\" { fn abort() -> !; }\n\
    #[panic_handler]\n\
    fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { abort() } }\n";

pub fn file(cases: &[Loop]) -> String {
    PRELUDE.to_owned() + &cases.iter().map(definition).collect::<String>()
}

fn spelt(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

/// A function for C to call, which hands slices to one of safe Rust.
fn definition(case: &Loop) -> String {
    // Each parameter as C passes it, as safe Rust takes it, and the way from one to the other.
    let mut parameters = Vec::new();
    for stream in &case.streams {
        let (name, ty, count) = (&stream.name, spelt(stream.ty), &stream.dimensions[0].count);
        let slice = format!("core::slice::from_raw_parts_mut({name}, {count})");
        parameters.push([format!("{name}: *mut {ty}"), format!("{name}: &mut [{ty}]"), slice]);
    }
    let scalars = case.scalars.iter().map(|value| (value.text.clone(), spelt(value.ty)));
    let results = case
        .results
        .iter()
        .map(|(value, _)| (value.text.clone(), format!("&mut {}", spelt(value.ty))));
    for (name, ty) in scalars.chain(results).chain(["n", "m"].map(|it| (it.into(), "usize".into())))
    {
        parameters.push([format!("{name}: {ty}"), format!("{name}: {ty}"), name]);
    }
    let [outer, inner, arguments] = [0, 1, 2]
        .map(|k| parameters.iter().map(|it| it[k].as_str()).collect::<Vec<_>>().join(", "));
    let (title, body) = (case.title(), indented(case.body.clone()).join("\n"));
    format!(
        "\n#[inline(never)]\nfn safe_{title}({inner}) {{\n{body}\n}}\n\
         #[no_mangle]\nunsafe extern \"C\" fn {title}({outer}) {{ safe_{title}({arguments}) }}\n"
    )
}

/// An expression of type `ty`, which cannot panic, over operands of that type.
fn expression(case: &mut Loop, ty: Type, operands: &[&str], depth: u32) -> String {
    if depth == 0 {
        return match case.dice.percent(85) {
            true => case.dice.pick(operands).to_owned(),
            false => case.scalar(ty).text,
        };
    }
    let other_depth = case.dice.between(0..=depth - 1);
    let (a, b) =
        (expression(case, ty, operands, depth - 1), expression(case, ty, operands, other_depth));
    let (name, chosen) = (spelt(ty), format!("(if {a} < {b} {{ {a} }} else {{ {b} }})"));
    if ty.is_float() {
        let arithmetic = format!("({a} {} {b})", case.dice.pick(&['+', '-', '*']));
        let through_integers = format!("(({a} * {b}) as i16 as {name})");
        let others = [chosen, format!("({a}.abs() * {b})"), through_integers];
        return if case.dice.percent(70) { arithmetic } else { case.dice.pick(&others) };
    }
    let (wide, shift) =
        (spelt(Type::integer(2 * ty.bits(), ty.is_signed())), case.dice.between(1..=ty.bits() - 1));
    let methods =
        ["wrapping_add", "wrapping_sub", "wrapping_mul", "saturating_add", "saturating_sub", "max"];
    let method = format!("{a}.{}({b})", case.dice.pick(&methods));
    let others = [
        chosen,
        format!("({a}.abs_diff({b}) as {name})"),
        format!("({a}.rotate_left({shift}) ^ {b})"),
        format!("((({a} as {wide} + {b} as {wide} + 1) >> 1) as {name})"),
        format!(
            "((({a} as {wide} * {b} as {wide}) >> {shift}).clamp({name}::MIN as _, {name}::MAX as _) as {name})"
        ),
        format!("{a}.checked_div({b}).unwrap_or(0)"),
        format!("({a}.count_ones() as {name} & {b})"),
    ];
    if case.dice.percent(50) { method } else { case.dice.pick(&others) }
}

fn formula(case: &mut Loop, operands: &[&str]) -> String {
    let depth = case.dice.between(1..=2);
    expression(case, case.theme, operands, depth)
}

fn zip(case: &mut Loop) {
    let (ty, result) = (case.theme, case.element_type());
    let (a, b, out) =
        (case.own_buffer(ty, "n"), case.own_buffer(ty, "n"), case.own_buffer(result, "n"));
    let order =
        case.dice.pick(&["", "", "", ".rev()", ".skip(m)", ".step_by(2)", ".cycle().skip(1)"]);
    let value = formula(case, &["x", "y"]);
    emit!(case, "for ((o, &x), &y) in {out}.iter_mut().zip({a}.iter(){order}).zip({b}.iter()) {{");
    emit!(case, "  *o = {value} as _;\n}}");
}

fn chunks(case: &mut Loop) {
    case.most_trips = 200;
    let (ty, from, to) = (case.theme, case.dice.between(2..=4), case.dice.between(1..=4));
    let (a, out) =
        (case.own_buffer(ty, format!("{from} * n")), case.own_buffer(ty, format!("{to} * n")));
    let method = case.dice.pick(&["chunks_exact", "chunks_exact", "chunks"]);
    case.nested(
        format!("for (o, p) in {out}.{method}_mut({to}).zip({a}.{method}({from}))"),
        |case| {
            for k in 0..to {
                emit!(
                    case,
                    "o[{k}] = {};",
                    formula(case, &["p[0]", "p[1]", "p[2]", "p[3]"][..from])
                );
            }
        },
    );
}

fn fold(case: &mut Loop) {
    let ty = case.theme;
    let total_type = case.total_type(ty);
    let (a, b, total) =
        (case.own_buffer(ty, "n"), case.own_buffer(ty, "n"), case.result(total_type, 0));
    let (name, term) = (spelt(total_type), formula(case, &["x", "y"]));
    let step = match ty.is_float() {
        true => case.dice.pick(&["s + t", "if t > s { t } else { s }"]),
        false => case.dice.pick(&[
            "s.wrapping_add(t)",
            "s.wrapping_add(t)",
            "s.max(t)",
            "s.saturating_add(t)",
        ]),
    };
    let filter =
        case.dice.pick(&["", "", ".filter(|(x, y)| x > y)", ".take_while(|(x, y)| x != y)"]);
    emit!(case, "*{total} = {a}.iter().zip({b}.iter()){filter}.map(|(&x, &y)| {term} as {name})");
    emit!(case, "  .fold(0 as {name}, |s, t| {step});");
}

/// Indices with their checks of bounds, none of which fails.
fn indexing(case: &mut Loop) {
    let ty = case.theme;
    let (a, key, out) =
        (case.own_buffer(ty, "n + 1"), case.own_buffer(ty, "256"), case.own_buffer(ty, "n"));
    let index = case.dice.pick(&[
        "i & 63",
        "i % 4",
        "i as u8 as usize",
        "(i as u8).wrapping_add(m as u8) as usize",
    ]);
    let operands = [format!("{a}[i]"), format!("{a}[i + 1]"), format!("{key}[{index}]")];
    let value = formula(case, &operands.each_ref().map(String::as_str));
    let range = case.dice.pick(&["0..n", "0..n", "(0..n).rev()", "(0..n as u16).map(usize::from)"]);
    case.nested(format!("for i in {range}"), |case| emit!(case, "{out}[i] = {value};"));
}

fn windows(case: &mut Loop) {
    case.most_trips = 100;
    let ty = case.theme;
    let (a, taps, out) =
        (case.own_buffer(ty, "n + m"), case.own_buffer(ty, "m + 1"), case.own_buffer(ty, "n"));
    let (zero, sum) = match ty.is_float() {
        true => ("0f32", "s + x * y"),
        false => ("0i32", "s.wrapping_add((x as i32).wrapping_mul(y as i32))"),
    };
    case.nested(format!("for (o, w) in {out}.iter_mut().zip({a}.windows(m + 1))"), |case| {
        emit!(case, "*o = w.iter().zip({taps}.iter()).fold({zero}, |s, (&x, &y)| {sum}) as _;");
    });
}
