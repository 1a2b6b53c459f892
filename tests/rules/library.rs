//! A file of rules, with the functions and variables that it may use.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::formula::MAX_COUNT;
use crate::syntax::{Term, parse};

/// The files that hold functions, but no rules.
pub const SHARED: [&str; 3] = ["common", "meanings", "neon"];
pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/configs/rules");

/// What a variable may stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer,
    Count,
    Flag,
    Lane,
}

impl Kind {
    pub fn values(self) -> Vec<i128> {
        match self {
            Kind::Integer => panic!("integers are too many to list"),
            Kind::Count => (0..=MAX_COUNT.into()).collect(),
            Kind::Flag => vec![0, 1],
            Kind::Lane => vec![8, 16, 32, 64],
        }
    }
}

pub struct Function {
    pub parameters: Vec<Term>,
    pub needs: Vec<Term>,
    pub meaning: Term,
}

#[derive(Default)]
pub struct Library {
    pub rules: Vec<Term>,
    pub given: Vec<Term>,
    pub ensures: Vec<Term>,
    pub functions: HashMap<String, Function>,
    kinds: HashMap<String, Kind>,
}

/// The text of `configs/rules/NAME.rules`.
pub fn text_of(name: &str) -> String {
    let path = Path::new(FOLDER).join(name).with_extension("rules");
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

impl Library {
    pub fn new(text: &str) -> Self {
        let mut library = Self::default();
        for term in parse(&(SHARED.map(text_of).concat() + text)) {
            library.add(&term);
        }
        assert!(!library.ensures.is_empty(), "the file does not say what its rules ensure");
        library
    }

    fn add(&mut self, term: &Term) {
        match (term.name.as_str(), &term.operands[..]) {
            ("rule", _) => self.rules.push(term.clone()),
            ("given", variables) => self.given = variables.to_vec(),
            ("ensures", promises) => self.ensures = promises.to_vec(),
            ("define", [head, meaning]) => self.define(head, &[], meaning),
            ("primitive", [head, needs, meaning]) | ("instruction", [head, _, needs, meaning]) => {
                self.define(head, &needs.operands, meaning);
            }
            ("variables", [kind, names @ ..]) => {
                let kind = match kind.name.as_str() {
                    "integer" => Kind::Integer,
                    "count" => Kind::Count,
                    "flag" => Kind::Flag,
                    "lane" => Kind::Lane,
                    _ => panic!("unknown kind {kind}"),
                };
                self.kinds.extend(names.iter().map(|name| (name.name.clone(), kind)));
            }
            _ => panic!("unknown form {term}"),
        }
    }

    fn define(&mut self, head: &Term, needs: &[Term], meaning: &Term) {
        let (parameters, needs) = (head.operands.clone(), needs.to_vec());
        let function = Function { parameters, needs, meaning: meaning.clone() };
        let earlier = self.functions.insert(head.name.clone(), function);
        assert!(earlier.is_none(), "{} is defined twice", head.name);
    }

    pub fn kind(&self, name: &str) -> Kind {
        *self.kinds.get(name).unwrap_or_else(|| panic!("meanings.rules has no variable {name}"))
    }

    /// Every combination of values for the lane widths of `rule` and the variables under `cases`.
    pub fn cases<'a>(&'a self, rule: &'a Term) -> Vec<Vec<(&'a str, i128)>> {
        let listed = rule.operands.iter().filter(|clause| clause.name == "cases");
        let lanes = self.given.iter().chain(rule.descendants());
        let lanes = lanes.filter(|term| self.kinds.get(&term.name) == Some(&Kind::Lane));
        let mut names: Vec<&str> = listed
            .flat_map(|clause| &clause.operands)
            .chain(lanes)
            .map(|term| &*term.name)
            .collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().fold(vec![Vec::new()], |cases, name| {
            let values = self.kind(name).values();
            let extend = |case: &Vec<_>, value| [&case[..], &[(name, value)]].concat();
            cases.iter().flat_map(|case| values.iter().map(|&value| extend(case, value))).collect()
        })
    }
}
