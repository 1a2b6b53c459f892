//! Loops with library calls, intrinsics, assembly, or operations that NEON lacks.

use super::Forms;
use super::parts::{at, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (5, rounding),
    (2, square_root),
    (4, division),
    (2, complex_product),
    (3, small_memory),
    (3, intrinsics),
    (3, assembly),
];

/// SIMD32 instructions and their like, with the number of operands.
const INSTRUCTIONS: [(usize, &str); 3] = [
    (1, "sxtb16 uxtb16"),
    (
        2,
        "qadd qsub qadd8 qsub8 qadd16 qsub16 uqadd8 uqsub8 uqadd16 uqsub16 sadd8 sadd16 ssub16 \
         uadd8 usub8 uadd16 shadd8 shadd16 shsub16 uhadd8 uhadd16 uhsub8 qasx qsax shasx shsax \
         smuad smuadx smusd smusdx usad8 sxtab16 uxtab16",
    ),
    (3, "smlad smladx smlsd smlsdx usada8 smlabb smlatt smlawb"),
];

/// A float as it is loaded, or scaled.
fn sample(case: &mut Loop) -> Value {
    let x = case.next_input(F32);
    let value = match case.dice.between(0..=4) {
        0 => x.times(&case.scalar(F32)),
        1 => x.plus(&Value::any("0.5f", F32)),
        _ => x,
    };
    case.variable(&value)
}

fn rounding(case: &mut Loop) {
    let function =
        case.dice.pick(&["floorf", "ceilf", "truncf", "roundf", "rintf", "lroundf", "lrintf"]);
    let is_converted = function.starts_with('l') || case.dice.percent(50);
    let ty = if is_converted { case.dice.pick(&[I32, I32, I16, U8, F32]) } else { F32 };
    let out = case.next_output(ty);
    case.either_way(|case| {
        let x = sample(case);
        if !is_converted {
            return case.assign(&out, &[Value::any(format!("__builtin_{function}({x})"), F32)]);
        }
        // An integer must hold the result: the loop sees to that, or the trial does.
        let limit = case.dice.pick(&["32767.0f", "2e9f"]);
        let argument = if case.dice.percent(50) {
            format!("{x} > -{limit} ? ({x} < {limit} ? {x} : {limit}) : -{limit}")
        } else {
            let y = at(&case.own_buffer(F32, "n"), "i", F32);
            let tie = format!("if (!({y} > -{limit} && {y} < {limit})) {y} = i - 20.5f;");
            case.prepare([format!("for (int i = 0; i < n; i++) {tie}")]);
            y.text
        };
        emit!(case, "{out} = (int32_t)__builtin_{function}({argument});");
    });
}

/// `errno` must tell whether any argument was negative, so in many trials none or one is.
fn square_root(case: &mut Loop) {
    case.declarations.push("#include <errno.h>".to_owned());
    case.preparation.push("errno = 0;".to_owned());
    case.inspection.push("record(I32, &errno);".to_owned());
    let array = case.buffer(F32, "n");
    let x = at(&array, "i", F32);
    case.prepare([
        format!("if (random_below(4)) for (int i = 0; i < n; i++) {x} = __builtin_fabsf({x});"),
        format!("if (n && !random_below(3)) {array}[random_below(n)] = -1;"),
    ]);
    let (y, out) = (case.next_input(F32), case.next_output(F32));
    let spellings = [
        format!("__builtin_sqrtf({x})"),
        format!("__builtin_sqrtf({x} * {x} + {y} * {y})"),
        format!("{y} / __builtin_sqrtf({x})"),
        format!("{x} > 0 ? __builtin_sqrtf({x}) : {y}"),
        format!("{y} > 0 ? __builtin_sqrtf({x}) : 0"),
    ];
    case.either_way(|case| emit!(case, "{out} = {};", case.dice.pick(&spellings)));
}

fn division(case: &mut Loop) {
    const CONSTANTS: [&str; 7] =
        ["3.0f", "255.0f", "0.1f", "-7.0f", "32767.0f", "0x1p127f", "1e-38f"];
    let divisor = match case.dice.between(0..=4) {
        0 => case.scalar(F32),
        1 => Value::any(case.dice.pick(&CONSTANTS), F32),
        _ => {
            let ty = case.dice.pick(&[F32, F32, F32, U8, I16]);
            let array = case.buffer(ty, "n");
            case.preparation.push(format!("if (m > 3) clear_some({ty:?}, {array}, n);"));
            at(&array, "i", ty).cast(F32)
        }
    };
    let out = case.next_output(F32);
    case.either_way(|case| {
        let dividend = match case.dice.between(0..=5) {
            0 => Value::any("1.0f", F32),
            1 => case.next_input(I16).cast(F32),
            2 => out.clone(),
            _ => sample(case),
        };
        let quotient = dividend.arithmetic('/', &divisor);
        match case.dice.between(0..=5) {
            0 | 1 => emit!(case, "{out} = {divisor} != 0 ? {quotient} : 0;"),
            2 => case.assign(&out, &[quotient]),
            _ => emit!(case, "{out} = {quotient};"),
        }
    });
}

/// C's own complex type, whose product calls the run-time library if both parts are NaN.
fn complex_product(case: &mut Loop) {
    case.most_trips = 300;
    for name in ["x", "y", "z"] {
        let array = case.own_buffer(F32, "2 * n");
        emit!(case, "float _Complex *{name} = (float _Complex *){array};");
    }
    let (re, im) = (case.state(F32), case.state(F32));
    emit!(case, "float _Complex w = __builtin_complex({re}, {im});");
    let statement = case.dice.pick(&[
        "z[i] = x[i] * y[i];",
        "z[i] = x[i] * ~y[i];",
        "z[i] += x[i] * y[i];",
        "z[i] *= x[i];",
        "z[i] = x[i] * w;",
        "w += x[i] * y[i];",
    ]);
    case.either_way(|case| emit!(case, "{statement}"));
    emit!(case, "{re} = __real__ w, {im} = __imag__ w;");
}

/// A few bytes of each record are copied, set or compared.
fn small_memory(case: &mut Loop) {
    let size = case.dice.pick(&[2, 3, 3, 4, 4, 6, 8, 12, 16]);
    let [from, to] = [(); 2].map(|()| {
        let step = size + case.dice.pick(&[0, 0, 1, 4]);
        format!("{} + {step} * i", case.buffer(U8, format!("(n ? {step} * (n - 1) + {size} : 0)")))
    });
    let (copy, comparison) =
        (format!("({to}, {from}, {size})"), case.dice.pick(&["==", "!=", "<"]));
    case.either_way(|case| match case.dice.between(0..=5) {
        0 => {
            case.keep_apart();
            emit!(case, "__builtin_memcpy{copy};");
        }
        1 => emit!(case, "__builtin_memset({to}, *({from}), {size});"),
        2 | 3 => {
            case.prepare([
                format!("for (int i = 0; i < n; i++) __builtin_memmove{copy};"),
                format!(
                    "for (int i = 0; i < n; i++) ({to})[random_below({size})] += random_below(2);"
                ),
            ]);
            let out = case.next_output(U8);
            emit!(case, "{out} = __builtin_memcmp{copy} {comparison} 0;");
        }
        _ => {
            let word = case.variable(&Value::any("0", if size > 4 { U64 } else { U32 }));
            emit!(case, "__builtin_memcpy(&{word}, {from}, {});", size.min(8));
            case.assign(&word, std::slice::from_ref(&word));
            emit!(case, "__builtin_memcpy({to}, &{word}, {});", size.min(8));
        }
    });
}

fn instruction(case: &mut Loop) -> (usize, &'static str) {
    let (count, names) = INSTRUCTIONS[case.dice.pick(&[0, 1, 1, 1, 1, 1, 2, 2])];
    (count, case.dice.pick(&names.split(' ').collect::<Vec<_>>()))
}

/// A chain of operations on words. `apply` gets two words and an addend, which may be a total.
fn packed_chain(case: &mut Loop, apply: fn(&mut Loop, [&str; 3]) -> String) {
    let (x, y) = (case.next_input(U32), case.next_input(U32));
    let is_reduction = case.dice.percent(30);
    let out = if is_reduction { case.state(U32) } else { case.next_output(U32) };
    case.either_way(|case| {
        let mut value = x;
        for _ in 0..case.dice.pick(&[1, 1, 2, 3]) {
            let other = if case.dice.percent(75) { y.clone() } else { case.scalar(U32) };
            let next = apply(case, [&value.text, &other.text, &out.text]);
            value = case.variable(&Value::any(next, U32));
        }
        let adds = is_reduction && !case.body.iter().any(|line| line.contains(&out.text));
        emit!(case, "{out} {}= {value};", if adds { "+" } else { "" });
    });
}

fn intrinsics(case: &mut Loop) {
    case.declarations.push("#include <arm_acle.h>".to_owned());
    packed_chain(case, |case, operands| {
        let ([x, y, addend], bits) = (operands, case.dice.pick(&[1, 8, 12, 15]));
        match case.dice.between(0..=11) {
            0 => {
                format!("__{}({x}, {bits})", case.dice.pick(&["ssat", "usat", "ssat16", "usat16"]))
            }
            1 => format!("(__usub8({x}, {y}), __sel({x}, {y}))"),
            2 => format!("__smlald({x}, {y}, {addend}) >> {bits}"),
            _ => {
                let (count, name) = instruction(case);
                format!("__{name}({})", operands[..count].join(", "))
            }
        }
    });
}

/// One instruction a statement, as in `cmsis_gcc.h`.
fn assembly(case: &mut Loop) {
    packed_chain(case, |case, operands| {
        let (count, text) = if case.dice.percent(25) {
            case.dice.pick(
                &[
                    (1, "ssat %0, #16, %1"),
                    (1, "usat %0, #8, %1"),
                    (1, "rev16 %0, %1"),
                    (1, "rbit %0, %1"),
                    (2, "pkhbt %0, %1, %2, lsl #16"),
                    (2, "pkhtb %0, %1, %2, asr #16"),
                    (3, "smmla %0, %1, %2, %3"),
                ]
                .map(|(count, text)| (count, text.to_owned())),
            )
        } else {
            let (count, name) = instruction(case);
            (count, format!("{name} {}", ["%0", "%1", "%2", "%3"][..=count].join(", ")))
        };
        let inputs: Vec<_> = operands[..count].iter().map(|it| format!("\"r\"({it})")).collect();
        let (inputs, volatile) = (inputs.join(", "), case.dice.pick(&["", " volatile"]));
        format!("({{ uint32_t r; __asm{volatile}(\"{text}\" : \"=r\"(r) : {inputs}); r; }})")
    });
}
