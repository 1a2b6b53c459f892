//! Families of functions that are more than one plain loop. Each lists its forms, with weights.

mod arithmetic;
mod blocks;
mod calls;
mod carried;
mod conditions;
mod cxx;
mod floats;
mod habits;
mod indices;
mod machines;
mod misaligned;
mod nests;
mod parts;
mod ranges;
mod reshaped;
mod rust;
mod scalar;
mod searches;
mod structs;
mod tables;
mod winners;

use super::value::Type::*;
use super::{Language, Loop, Sources, c_file};
use crate::cases::CASES_PER_FILE;

type Form = fn(&mut Loop);
type Forms = &'static [(u32, Form)];
type Family = (&'static str, Forms);

/// Enough for a float guard to take several strips.
const USUAL_MOST_TRIPS: u32 = 600;
/// Of this many files, one is in C++ and one in Rust.
const LANGUAGE_PERIOD: u64 = 11;

const MISALIGNED: Family = ("misaligned", misaligned::FORMS);
const CXX: Family = ("cxx", cxx::FORMS);
const RUST: Family = ("rust", rust::FORMS);
/// Cases in C take turns at these.
const IN_C: [Family; 17] = [
    ("nests", nests::FORMS),
    ("machines", machines::FORMS),
    ("carried", carried::FORMS),
    ("floats", floats::FORMS),
    ("indices", indices::FORMS),
    ("structs", structs::FORMS),
    ("blocks", blocks::FORMS),
    ("scalar", scalar::FORMS),
    ("searches", searches::FORMS),
    ("winners", winners::FORMS),
    ("conditions", conditions::FORMS),
    ("ranges", ranges::FORMS),
    ("tables", tables::FORMS),
    ("calls", calls::FORMS),
    ("reshaped", reshaped::FORMS),
    ("habits", habits::FORMS),
    MISALIGNED,
];

pub fn families() -> impl Iterator<Item = &'static str> {
    IN_C.into_iter().chain([CXX, RUST]).map(|family| family.0)
}

fn kind_of(number: u64) -> (Language, Family) {
    match number / CASES_PER_FILE % LANGUAGE_PERIOD {
        4 => (Language::Cxx, CXX),
        9 => (Language::Rust, RUST),
        _ => (Language::C, IN_C[number as usize % IN_C.len()]),
    }
}

pub fn family_of(number: u64) -> &'static str {
    kind_of(number).1.0
}

/// Whether the case of this name breaks a rule of C, and so need only run where stock clang's does.
pub fn may_fault(name: &str) -> bool {
    name.starts_with(MISALIGNED.0)
}

/// The cases of the given numbers, which belong to one file.
pub fn sources(numbers: &[u64]) -> Sources {
    let cases: Vec<_> = numbers.iter().map(|number| case(*number, kind_of(*number).1)).collect();
    let language = kind_of(numbers[0]).0;
    let foreign = match language {
        Language::C => None,
        Language::Cxx => Some((language, cxx::file(&cases))),
        Language::Rust => Some((language, rust::file(&cases))),
    };
    Sources { c: c_file(&cases, foreign.is_none()), foreign }
}

/// Loops on integers that neither branch on their data nor divide, in C.
pub fn branch_free(numbers: &[u64]) -> String {
    let family = ("arithmetic", arithmetic::FORMS);
    c_file(&numbers.iter().map(|number| case(*number, family)).collect::<Vec<_>>(), true)
}

/// One function of hundreds of operations, states or statements, in C.
pub fn giant(number: u64) -> String {
    let forms: [Form; 4] =
        [machines::interpreter, machines::state_machine, blocks::tangle, blocks::hash_rounds];
    let mut case = Loop::new(number);
    case.size = Some(case.dice.between(300..=1000));
    forms[number as usize % forms.len()](&mut case);
    c_file(&[case], true)
}

fn case(number: u64, (family, forms): Family) -> Loop {
    let mut case = Loop { family, most_trips: USUAL_MOST_TRIPS, ..Loop::new(number) };
    case.restrict_percent = case.dice.pick(&[0, 50, 100, 100, 100]);
    case.theme = case.dice.pick(&[I8, U8, U8, U8, I16, I16, I16, U16, I32, U32, F32, F32, F32]);
    case.dice.weighted(forms)(&mut case);
    case
}
