//! Loops as C++ spells them: algorithms, containers, iterators, complex numbers and coroutines.

use super::Forms;
use super::parts::emit;
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (4, transformation),
    (3, accumulation),
    (3, algorithm),
    (3, container),
    (2, complex_numbers),
    (1, coroutine),
];

const HEADERS: [&str; 6] = ["algorithm", "array", "complex", "coroutine", "numeric", "vector"];
/// What a coroutine returns. Its caller resumes it, and destroys it at the end.
const TASK: &str = "
struct Task : std::coroutine_handle<> {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
";

pub fn file(cases: &[Loop]) -> String {
    let headers: String = HEADERS.map(|header| format!("#include <{header}>\n")).concat();
    let definitions: String = cases.iter().map(Loop::definition).collect();
    format!(
        "{headers}#include \"harness.h\"\n#define restrict __restrict\n{TASK}\nextern \"C\" {{\n{definitions}}}\n"
    )
}

/// An array that holds `n` elements and overlaps no other, as most algorithms demand.
fn range(case: &mut Loop, ty: Type) -> String {
    case.own_buffer(ty, "n")
}

/// Defines a function object, and returns its name.
fn lambda(
    case: &mut Loop,
    types: &[Type],
    write: impl FnOnce(&mut Loop, &[Value]) -> Value,
) -> String {
    let values: Vec<_> =
        ["x", "y"].iter().zip(types).map(|(name, ty)| Value::any(*name, *ty)).collect();
    let parameters: Vec<_> = values.iter().map(|value| format!("{} {value}", value.ty)).collect();
    let name = case.name("f");
    case.between(&format!("auto {name} = [=]({}) {{", parameters.join(", ")), "};", |case| {
        let result = write(case, &values);
        emit!(case, "return ({}){result};", result.ty);
    });
    name
}

fn mapping(case: &mut Loop, types: &[Type], result: Type) -> String {
    lambda(case, types, |case, operands| case.formula(result, operands).cast(result))
}

fn transformation(case: &mut Loop) {
    let (ty, result) = (case.theme, case.element_type());
    let (a, out) = (range(case, ty), range(case, result));
    let inputs = case.dice.pick(&[
        format!("{a}, {a} + n"),
        format!("std::make_reverse_iterator({a} + n), std::make_reverse_iterator({a})"),
    ]);
    if case.dice.percent(50) {
        let (b, function) = (range(case, ty), mapping(case, &[ty, ty], result));
        emit!(case, "std::transform({inputs}, {b}, {out}, {function});");
    } else {
        let function = mapping(case, &[ty], result);
        emit!(case, "std::transform({inputs}, {out}, {function});");
    }
}

fn accumulation(case: &mut Loop) {
    let ty = case.theme;
    let total_type = case.total_type(ty);
    let (a, total) = (range(case, ty), case.state(total_type));
    let adding = |case: &mut Loop, term| {
        lambda(case, &[total_type, term], |case, operands| {
            case.fold(&operands[0], &operands[1], 70);
            operands[0].clone()
        })
    };
    if case.dice.percent(40) {
        let add = adding(case, ty);
        return emit!(case, "{total} = std::accumulate({a}, {a} + n, {total}, {add});");
    }
    let (b, add) = (range(case, ty), adding(case, total_type));
    let term = lambda(case, &[ty, ty], Loop::summand);
    emit!(case, "{total} = std::inner_product({a}, {a} + n, {b}, {total}, {add}, {term});");
}

fn algorithm(case: &mut Loop) {
    let ty = case.theme;
    let (a, b, found) = (range(case, ty), range(case, ty), case.result(I32, 0));
    let (value, all) = (case.scalar(ty), format!("{a}, {a} + n"));
    let (test, combine) = (lambda(case, &[ty], Loop::test), mapping(case, &[ty, ty], ty));
    let statement = case.dice.pick(&[
        format!("{found} = std::count_if({all}, {test})"),
        format!("{found} = std::find_if({all}, {test}) - {a}"),
        format!("{found} = std::copy_if({all}, {b}, {test}) - {b}"),
        format!("{found} = std::max_element({all}) - {a}"),
        format!("{found} = std::mismatch({all}, {b}).first - {a}"),
        format!("std::replace_copy_if({all}, {b}, {test}, {value})"),
        format!("std::adjacent_difference({all}, {b}, {combine})"),
        format!("std::partial_sum({all}, {b}, {combine})"),
        format!("std::reverse({all})"),
        format!("std::swap_ranges({all}, {b})"),
        format!("std::fill({all}, {value})"),
    ]);
    emit!(case, "{statement};");
}

/// The data passes through a vector or an array.
fn container(case: &mut Loop) {
    let (ty, size) = (case.theme, case.dice.pick(&[4, 7, 16, 33]));
    let is_vector = case.dice.percent(60);
    let count = if is_vector { "n".to_owned() } else { size.to_string() };
    let (a, out) = (case.own_buffer(ty, &count), case.own_buffer(ty, &count));
    match is_vector {
        true => emit!(case, "std::vector<{ty}> v({a}, {a} + n);"),
        false => emit!(case, "std::array<{ty}, {size}> v; std::copy_n({a}, {size}, v.begin());"),
    }
    let (header, element, other) = case.dice.pick(&[
        ("for (auto &x : v)", "x", "x"),
        ("for (size_t i = 0; i < v.size(); i++)", "v[i]", "v.front()"),
        ("for (size_t i = 1; i < v.size(); i++)", "v.at(i - 1)", "v[i]"),
        ("for (auto it = v.rbegin(); it != v.rend(); ++it)", "(*it)", "(*it)"),
    ]);
    let operands = [element, other].map(|text| Value::any(text, ty));
    case.nested(header, |case| case.assign(&operands[0], &operands));
    emit!(case, "std::copy(v.begin(), v.end(), {out});");
}

fn complex_numbers(case: &mut Loop) {
    case.most_trips = 200;
    let ty = case.dice.pick(&[F32, F32, F32, F64]);
    for name in ["a", "b", "out"] {
        let parts = case.own_buffer(ty, "2 * n");
        emit!(case, "auto *{name} = reinterpret_cast<std::complex<{ty}> *>({parts});");
    }
    let gain = case.scalar(ty);
    let value = case.dice.pick(&[
        "a[i] * b[i]".to_owned(),
        "a[i] - std::conj(b[i])".to_owned(),
        format!("a[i] * {gain} + b[i]"),
        "a[i].real() * b[i] + a[i].imag()".to_owned(),
    ]);
    let store = case.dice.pick(&["out[i] =", "out[i] +=", "out[0] +="]);
    case.repeat("i", "n", |case| emit!(case, "{store} {value};"));
}

/// A coroutine works through one piece of an array each time that it is resumed.
fn coroutine(case: &mut Loop) {
    let (ty, piece) = (case.theme, case.dice.pick(&[1, 7, 32, 100]));
    let (sample, out, pauses) = (case.next_input(ty), case.next_output(ty), case.result(I32, 0));
    case.between("auto work = [=]() -> Task {", "};", |case| {
        case.nested(format!("for (int at = 0; at < n; at += {piece})"), |case| {
            let header = format!("for (int i = at; i < MIN(at + {piece}, n); i++)");
            case.nested(header, |case| case.assign(&out, &[sample, out.clone()]));
            emit!(case, "co_await std::suspend_always();");
        });
    });
    emit!(case, "Task task = work();");
    emit!(case, "while (task.resume(), !task.done()) {pauses}++;");
    emit!(case, "task.destroy();");
}
