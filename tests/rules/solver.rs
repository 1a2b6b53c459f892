//! Asks z3 about the cases of a rule.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::claim::Claim;
use crate::formula::{Int, Theory};
use crate::library::Library;
use crate::syntax::Term;

/// z3's own measure of work, which does not depend on the machine or its load.
const WORK_LIMIT: u32 = 20_000_000;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Proved,
    /// With the counter-example.
    Refuted(String),
    /// With the case that z3 could not finish.
    Undecided(String),
    /// Its conditions contradict each other, so its proof would say nothing.
    NeverApplies,
}

pub struct Solver {
    z3: Child,
    answers: BufReader<ChildStdout>,
}

impl Solver {
    pub fn start() -> Self {
        let mut z3 = Command::new("z3")
            .arg("-in")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the proofs need z3: apt-get install z3");
        let answers = BufReader::new(z3.stdout.take().unwrap());
        let mut solver = Self { z3, answers };
        solver.ask("(push)");
        solver
    }

    pub fn prove(&mut self, library: &Library, rule: &Term) -> Verdict {
        let mut proved = HashSet::new();
        let mut applies = false;
        for case in library.cases(rule) {
            let mut claim = Claim::new(library, &case);
            let (reached, wrong) = claim.of(rule);
            if wrong != Int::Known(0) && proved.insert((claim.formula.clone(), wrong)) {
                match self.satisfiable(&claim, wrong) {
                    Some(false) => {}
                    Some(true) => {
                        let model = self.ask("(get-model)");
                        return Verdict::Refuted(format!("{case:?} {model}"));
                    }
                    None => return Verdict::Undecided(format!("{case:?}")),
                }
            }
            if !applies && reached != Int::Known(0) {
                applies = self.satisfiable(&claim, reached) == Some(true);
            }
        }
        if applies { Verdict::Proved } else { Verdict::NeverApplies }
    }

    /// Nothing if z3 cannot tell.
    fn satisfiable(&mut self, claim: &Claim, condition: Int) -> Option<bool> {
        let (theory, tactic) = approach(claim);
        let assertion = claim.formula.assertion(condition, theory);
        let answer = self.ask(&format!(
            "(pop) (push) {assertion} (set-option :rlimit {WORK_LIMIT}) \
             (check-sat-using (then simplify propagate-values {tactic})) (set-option :rlimit 0)"
        ));
        match answer.as_str() {
            "sat" => Some(true),
            "unsat" => Some(false),
            "unknown" => None,
            _ => panic!("z3 says {answer} to:\n{assertion}"),
        }
    }

    fn ask(&mut self, commands: &str) -> String {
        writeln!(self.z3.stdin.as_ref().unwrap(), "{commands} (echo \"end\")").unwrap();
        let lines = self.answers.by_ref().lines().map(Result::unwrap);
        let lines = lines.take_while(|line| line != "end").map(|line| line.trim().to_owned());
        lines.collect::<Vec<_>>().join(" ")
    }
}

/// The theory and the tactic with which z3 is quickest.
fn approach(claim: &Claim) -> (Theory, &'static str) {
    match [Theory::Integers, Theory::Vectors].map(|theory| claim.formula.is_in(theory)) {
        [true, false] => {
            (Theory::Integers, "ctx-simplify solve-eqs (with smt :arith.solver 2 :relevancy 0)")
        }
        [true, true] if !claim.has_lanes => (Theory::Integers, "solve-eqs smt"),
        [_, true] => (Theory::Vectors, "solve-eqs simplify bit-blast sat"),
        _ => panic!("a product goes with neither bitwise operations nor counts outside `cases`"),
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // Closes z3's input first, which ends it.
        let _ = self.z3.wait();
    }
}
