//! Pointers that are less aligned than their type says. C forbids that, but much code relies on it.

use super::Forms;
use super::parts::emit;
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[(4, conversion), (2, checksum), (1, copied_words)];

/// Element `i` of an array of `ty` that lies in one of a smaller type.
fn cast_element(case: &mut Loop, ty: Type) -> Value {
    // Even at -O0, doublewords need the alignment of a word.
    let unit = if ty.bits() == 64 { U32 } else { U8 };
    let size = ty.bits() / unit.bits();
    let step = case.dice.weighted(&[
        (6, size.to_string()),
        (2, (size - 1).to_string()),
        (1, (size + 1).to_string()),
        (1, format!("(m + {size})")),
    ]);
    let units = case.buffer(unit, format!("n ? {step} * (n - 1) + {size} : 0"));
    let alias = case.name(&format!("word{}_", case.number));
    case.declarations.push(format!("typedef {ty} CAST {alias};"));
    let element = match step == size.to_string() {
        true => format!("(({alias} *){units})[i]"),
        false => format!("(*({alias} *)({units} + {step} * i))"),
    };
    Value::any(element, ty)
}

fn word_type(case: &mut Loop) -> Type {
    case.dice.pick(&[I16, U16, I32, U32, U32, U64])
}

fn conversion(case: &mut Loop) {
    let ty = word_type(case);
    let (source, out) = match case.dice.between(0..=4) {
        0 => (case.next_input(ty), cast_element(case, ty)),
        1 => (cast_element(case, ty), cast_element(case, ty)),
        2 => (cast_element(case, F64), case.next_output(F64)),
        _ => {
            let output_type = case.dice.pick(&[ty, F32]);
            // Clang loads a word that it only converts with vldr, which faults.
            let word = cast_element(case, ty).shifted_left(case.dice.between(1..=8));
            (word, case.next_output(output_type))
        }
    };
    let operands = [source.clone(), case.dice.pick(&[&source, &out]).clone()];
    case.repeat("i", "n", |case| case.assign(&out, &operands));
}

fn checksum(case: &mut Loop) {
    let ty = word_type(case);
    let (word, hash) = (cast_element(case, ty), case.state(ty.common(U32).unsigned()));
    case.repeat("i", "n", |case| match case.dice.between(0..=2) {
        0 => emit!(case, "{hash} = ({hash} ^ {word}) * 16777619u;"),
        1 => emit!(case, "{hash} = ({hash} << 5 | {hash} >> 27) + {word};"),
        _ => {
            let term = case.summand(&[word]);
            case.fold(&hash, &term, 80);
        }
    });
}

/// The lawful way to the same end.
fn copied_words(case: &mut Loop) {
    let ty = word_type(case);
    let [from, to] = [(); 2].map(|()| case.buffer(U8, format!("n * {}", ty.bits() / 8)));
    case.repeat("i", "n", |case| {
        let word = case.variable(&Value::any("0", ty));
        emit!(case, "__builtin_memcpy(&{word}, {from} + i * sizeof {word}, sizeof {word});");
        case.assign(&word, std::slice::from_ref(&word));
        emit!(case, "__builtin_memcpy({to} + i * sizeof {word}, &{word}, sizeof {word});");
    });
}
