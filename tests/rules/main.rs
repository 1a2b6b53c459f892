//! Proves the rules of `configs/rules/` with z3; see `docs/rules.md`.

mod claim;
mod formula;
mod library;
mod solver;
mod syntax;

use std::time::Instant;
use std::{env, fs};

use library::{FOLDER, Library, SHARED, text_of};
use solver::{Solver, Verdict};
use syntax::Term;

/// Proves the rules of a file, or those whose names contain `$RULE`.
fn prove_file(file: &str) {
    let library = Library::new(&text_of(file));
    let wanted = env::var("RULE").unwrap_or_default();
    let mut solver = Solver::start();
    let mut failures = Vec::new();
    for rule in library.rules.iter().filter(|rule| rule.operands[0].name.contains(&wanted)) {
        let start = Instant::now();
        let verdict = solver.prove(&library, rule);
        println!("{file} {} {:.2?}: {verdict:?}", rule.operands[0], start.elapsed());
        if verdict != Verdict::Proved {
            failures.push(&rule.operands[0].name);
        }
    }
    assert!(failures.is_empty(), "{file}.rules: no proof of {failures:?}");
}

macro_rules! prove_files {
    ($($file:ident),*) => {
        const PROVED: &[&str] = &[$(stringify!($file)),*];
        $(#[test]
        fn $file() {
            prove_file(stringify!($file));
        })*
    };
}

prove_files!(simplify, respell, divide, loosen, lower, saturate);

#[test]
fn no_rule_is_left_out() {
    for entry in fs::read_dir(FOLDER).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(PROVED.contains(&name) || SHARED.contains(&name), "nothing proves {name}.rules");
    }
    assert!(Library::new("(ensures 1)").rules.is_empty(), "a shared file holds a rule");
}

/// The terms of a form that the plugin evaluates.
fn evaluated(form: &Term) -> Vec<&Term> {
    match (form.name.as_str(), &form.operands[..]) {
        ("define" | "instruction", [_, code, ..]) | ("let" | "pick", [_, code]) => vec![code],
        ("if" | "when", tests) => tests.iter().collect(),
        ("rule", [_, _, clauses @ .., result]) => {
            clauses.iter().flat_map(evaluated).chain([result]).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_plugin_has_every_function_that_is_called() {
    let graph = include_str!("../../llvm-passes/plan/ir/graph/Rules.cpp");
    let neon = include_str!("../../llvm-passes/plan/emit/neon/Idioms.cpp");
    for file in PROVED {
        let emits = neon.contains(&format!("rules/{file}.rules"));
        let shared =
            if matches!(*file, "lower" | "saturate") { text_of("neon") } else { String::new() };
        let forms = syntax::parse(&(text_of("common") + &shared + &text_of(file)));
        let defines = |form: &Term, name| {
            matches!(&*form.name, "define" | "instruction") && form.operands[0].name == name
        };
        let terms = forms.iter().flat_map(evaluated).flat_map(Term::descendants);
        for call in terms.filter(|term| term.is_list && term.name != "?") {
            let name = call.name.as_str();
            let known = forms.iter().any(|form| defines(form, name))
                || graph.contains(&format!("CORTUNE_PRIMITIVE(\"{name}\""))
                || emits && neon.contains(&format!("ON_LANES(\"{name}\""));
            assert!(known, "{file}.rules: the plugin cannot evaluate {call}");
        }
    }
}

/// The verdict on a rule after the first `right` in it has become `wrong`.
fn spoiled(file: &str, name: &str, right: &str, wrong: &str) -> Verdict {
    let library = Library::new(&text_of(file));
    let rule = library.rules.iter().find(|rule| rule.operands[0].name == name).unwrap().to_string();
    assert!(rule.contains(right), "no {right} in {rule}");
    Solver::start().prove(&library, &syntax::parse(&rule.replacen(right, wrong, 1))[0])
}

#[track_caller]
fn assert_refuted(verdict: Verdict) {
    assert!(matches!(verdict, Verdict::Refuted(_)), "{verdict:?}");
}

#[test]
fn a_wrong_result_is_refuted() {
    assert_refuted(spoiled("simplify", "mean-rounded-up", "(add (add x y) 1)", "(add x y)"));
}

#[test]
fn a_range_that_is_off_by_one_is_refuted() {
    assert_refuted(spoiled("simplify", "less-always", "(< (hi x)", "(<= (hi x)"));
}

#[test]
fn a_condition_under_when_proves_nothing() {
    assert_refuted(spoiled("simplify", "or-disjoint", "(if", "(when"));
}

#[test]
fn a_product_that_saturates_is_refuted() {
    assert_refuted(spoiled("lower", "high-product", "(! (may-overflow a b W))", "1"));
}

#[test]
fn an_instruction_that_neon_lacks_is_refuted() {
    assert_refuted(spoiled("lower", "absolute", "(<= W 32)", "(<= W 64)"));
}

#[test]
fn contradictory_conditions_are_no_proof() {
    let verdict = spoiled("simplify", "abs-positive", "(if", "(if (< (hi x) 0)");
    assert_eq!(verdict, Verdict::NeverApplies);
}
