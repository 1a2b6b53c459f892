//! Turns one case of a rule into a formula that only a counter-example satisfies.
//!
//! The pattern is a formula for the node. What the plugin knows about a node, `lo`, `hi` and `ones`,
//! is any bounds that hold its value. `if` clauses are assumed, `when` clauses are ignored, and a
//! picked variable may have any value.

use std::collections::HashMap;

use crate::formula::{Formula, Int, MAX_COUNT, Op};
use crate::library::{Kind, Library};
use crate::syntax::Term;

/// Holds every signed and every unsigned value of the widest lane.
const OPERAND_BITS: u32 = 65;

#[derive(Clone, Copy)]
enum Value {
    Integer(Int),
    /// Lanes of `width` bits, which hold the low bits of `held`.
    Lanes {
        width: i128,
        held: Int,
    },
}

/// The formula of a case, as it is built.
pub struct Claim<'a> {
    library: &'a Library,
    case: &'a [(&'a str, i128)],
    pub formula: Formula,
    pub has_lanes: bool,
    bound: Vec<(&'a str, Value)>,
    facts: HashMap<(&'a str, Int), Int>,
    /// What is true of the variables whatever the rule says.
    axioms: Int,
    /// Whether the plugin gets as far as the present term.
    reached: Int,
    /// Whether nothing has gone wrong up to there.
    sound: Int,
    in_pattern: bool,
}

impl<'a> Claim<'a> {
    pub fn new(library: &'a Library, case: &'a [(&'a str, i128)]) -> Self {
        let yes = Int::Known(1);
        let (formula, bound, facts) = Default::default();
        Self {
            library,
            case,
            formula,
            has_lanes: false,
            bound,
            facts,
            axioms: yes,
            reached: yes,
            sound: yes,
            in_pattern: false,
        }
    }

    /// The conditions under which `rule` applies, and under which it is wrong.
    pub fn of(&mut self, rule: &'a Term) -> (Int, Int) {
        let [_, pattern, clauses @ .., result] = &rule.operands[..] else {
            panic!("a rule has a name, a pattern and a result: {rule}");
        };
        for given in &self.library.given {
            self.declare(&given.name);
        }
        let node = self.pattern(pattern);
        for clause in clauses {
            self.clause(clause);
        }
        if self.reached != Int::Known(0) {
            let result = self.evaluate(result);
            self.bound.extend([("node", node), ("result", result)]);
            for promise in &self.library.ensures {
                let kept = self.integer(promise);
                self.require(kept);
            }
        }
        let wrong = self.formula.not(self.sound);
        (self.formula.both(self.axioms, self.reached), self.formula.both(self.axioms, wrong))
    }

    fn clause(&mut self, clause: &'a Term) {
        match (clause.name.as_str(), &clause.operands[..]) {
            _ if self.reached == Int::Known(0) => {}
            ("cases", _) => {}
            ("when", tests) => tests.iter().for_each(|test| self.check_bound(test)),
            ("pick", [variable, choice]) => {
                self.check_bound(choice);
                self.declare(&variable.name);
            }
            ("if", tests) => {
                for test in tests {
                    if self.reached != Int::Known(0) {
                        let holds = self.integer(test);
                        self.assume(holds);
                    }
                }
            }
            ("let", [name, value]) if name.is_variable() && self.find(&name.name).is_none() => {
                let value = self.evaluate(value);
                self.bound.push((&name.name, value));
            }
            ("let", [pattern, value]) => {
                let sides = [self.integer(value), integer(self.pattern(pattern), pattern)];
                let same = self.formula.apply(Op::Equal, &sides);
                self.assume(same);
            }
            _ => panic!("unknown clause {clause}"),
        }
    }

    fn check_bound(&self, term: &Term) {
        for variable in term.descendants().into_iter().filter(|term| term.is_variable()) {
            assert!(self.find(&variable.name).is_some(), "{variable} is not bound in {term}");
        }
    }

    fn find(&self, name: &str) -> Option<Value> {
        self.bound.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    fn declare(&mut self, name: &'a str) -> Value {
        let kind = self.library.kind(name);
        let value = match self.case.iter().find(|(fixed, _)| *fixed == name) {
            Some(&(_, value)) => Int::Known(value),
            None if kind == Kind::Integer => self.formula.variable(name, OPERAND_BITS),
            None => {
                let most = kind.values().into_iter().max().unwrap();
                let variable = self.formula.variable(name, most.ilog2() + 2);
                let inside = self.between(Int::Known(0), variable, Int::Known(most));
                self.axioms = self.formula.both(self.axioms, inside);
                variable
            }
        };
        self.bound.push((name, Value::Integer(value)));
        Value::Integer(value)
    }

    fn between(&mut self, least: Int, value: Int, most: Int) -> Int {
        let (below, above) =
            (self.formula.at_most(least, value), self.formula.at_most(value, most));
        self.formula.both(below, above)
    }

    fn assume(&mut self, condition: Int) {
        self.reached = self.formula.both(self.reached, condition);
    }

    fn require(&mut self, condition: Int) {
        if self.in_pattern {
            return self.assume(condition);
        }
        let met = self.formula.implies(self.reached, condition);
        self.sound = self.formula.both(self.sound, met);
    }

    fn pattern(&mut self, term: &'a Term) -> Value {
        match (term.name.as_str(), &term.operands[..]) {
            (name, _) if term.is_variable() => {
                self.find(name).unwrap_or_else(|| self.declare(name))
            }
            (_, []) => self.evaluate(term),
            ("as", [name, inner]) => {
                assert!(self.find(&name.name).is_none(), "{name} is bound twice");
                let value = self.pattern(inner);
                self.bound.push((&name.name, value));
                value
            }
            (_, operands) => {
                let operands = operands.iter().map(|operand| self.pattern(operand)).collect();
                self.in_pattern = true;
                let value = self.call(term, operands);
                self.in_pattern = false;
                value
            }
        }
    }

    fn integer(&mut self, term: &'a Term) -> Int {
        integer(self.evaluate(term), term)
    }

    fn evaluate(&mut self, term: &'a Term) -> Value {
        if term.is_variable() {
            return self.find(&term.name).unwrap_or_else(|| panic!("{term} is not bound"));
        }
        match (term.name.as_str(), &term.operands[..]) {
            (number, _) if !term.is_list => Value::Integer(Int::Known(number.parse().unwrap())),
            ("?", [test, yes, no]) => self.choice(test, yes, no),
            (_, operands) => {
                let operands = operands.iter().map(|operand| self.evaluate(operand)).collect();
                self.call(term, operands)
            }
        }
    }

    fn choice(&mut self, test: &'a Term, yes: &'a Term, no: &'a Term) -> Value {
        let taken = self.integer(test);
        if let Int::Known(taken) = taken {
            return self.evaluate(if taken != 0 { yes } else { no });
        }
        let before = self.reached;
        let arms = [(yes, taken), (no, self.formula.not(taken))].map(|(arm, condition)| {
            self.assume(condition);
            let value = self.evaluate(arm);
            self.reached = before;
            value
        });
        let mut choose = |a, b| self.formula.apply(Op::Choose, &[taken, a, b]);
        match arms {
            [Value::Integer(a), Value::Integer(b)] => Value::Integer(choose(a, b)),
            [Value::Lanes { width, held: a }, Value::Lanes { width: other, held: b }]
                if width == other =>
            {
                Value::Lanes { width, held: choose(a, b) }
            }
            _ => panic!("the width depends on {test}; list its variables under `cases`"),
        }
    }

    fn call(&mut self, term: &'a Term, operands: Vec<Value>) -> Value {
        let Some(function) = self.library.functions.get(&term.name) else {
            return self.built_in(term, &operands);
        };
        assert_eq!(function.parameters.len(), operands.len(), "wrong operands in {term}");
        let outer = self.bound.len();
        self.bound.extend(function.parameters.iter().map(|name| name.name.as_str()).zip(operands));
        for need in &function.needs {
            let met = self.integer(need);
            self.require(met);
        }
        let result = self.evaluate(&function.meaning);
        self.bound.truncate(outer);
        result
    }

    fn built_in(&mut self, term: &'a Term, operands: &[Value]) -> Value {
        use Value::{Integer, Lanes};
        Integer(match (term.name.as_str(), operands) {
            ("pack", &[Integer(Int::Known(width)), Integer(held)]) => {
                self.has_lanes = true;
                return Lanes { width, held };
            }
            ("width", &[Lanes { width, .. }]) => Int::Known(width),
            ("held", &[Lanes { held, .. }]) => held,
            (
                "product",
                &[Integer(x), Integer(y), Integer(Int::Known(least)), Integer(Int::Known(most))],
            ) => self.product(x, y, least, most),
            ("any", []) => self.formula.variable("any", OPERAND_BITS),
            (fact @ ("lo" | "hi" | "ones"), &[Integer(node)]) => self.fact(fact, node),
            (name, &[Integer(a), Integer(b)]) => {
                let op = operation(name).unwrap_or_else(|| panic!("{term} has no meaning"));
                if matches!(op, Op::Shl | Op::Shr | Op::Low) {
                    let most = if let Int::Known(_) = b { 2 * MAX_COUNT } else { MAX_COUNT };
                    let is_count = self.between(Int::Known(0), b, Int::Known(most.into()));
                    self.require(is_count);
                }
                self.formula.apply(op, &[a, b])
            }
            _ => panic!("{term} has no meaning for these operands"),
        })
    }

    /// A stand-in for `x * y` with only linear bounds. The solver does not finish with the
    /// product itself.
    fn product(&mut self, x: Int, y: Int, least: i128, most: i128) -> Int {
        let product = self.formula.opaque_product(x, y);
        for least in [least, least + 1] {
            self.envelope(product, [x, y], Int::Known(least), Int::Known(most));
        }
        product
    }

    /// McCormick's bounds: the factors' distances from their limits have no negative product.
    fn envelope(&mut self, product: Int, [x, y]: [Int; 2], least: Int, most: Int) {
        let inside = [x, y].map(|factor| self.between(least, factor, most));
        let formula = &mut self.formula;
        let inside = formula.both(inside[0], inside[1]);
        for (a, b) in [(least, least), (least, most), (most, least), (most, most)] {
            let [ay, bx, ab] = [[a, y], [b, x], [a, b]].map(|pair| formula.apply(Op::Mul, &pair));
            let [left, right] = [[ay, bx], [product, ab]].map(|pair| formula.apply(Op::Add, &pair));
            let (small, large) = if a == b { (left, right) } else { (right, left) };
            let ordered = formula.at_most(small, large);
            let bound = formula.implies(inside, ordered);
            self.axioms = formula.both(self.axioms, bound);
        }
    }

    fn fact(&mut self, name: &'a str, node: Int) -> Int {
        if let Some(&known) = self.facts.get(&(name, node)) {
            return known;
        }
        let fact = self.formula.variable(name, self.formula.bits(node).max(OPERAND_BITS));
        let violated = match name {
            "lo" => self.formula.apply(Op::Less, &[node, fact]),
            "hi" => self.formula.apply(Op::Less, &[fact, node]),
            _ => {
                let covered = self.formula.apply(Op::And, &[node, fact]);
                self.formula.apply(Op::Xor, &[covered, node])
            }
        };
        let holds = self.formula.not(violated);
        self.axioms = self.formula.both(self.axioms, holds);
        self.facts.insert((name, node), fact);
        fact
    }
}

fn integer(value: Value, term: &Term) -> Int {
    match value {
        Value::Integer(integer) => integer,
        Value::Lanes { .. } => panic!("{term} gives lanes where a number is needed"),
    }
}

fn operation(name: &str) -> Option<Op> {
    Some(match name {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/" => Op::Div,
        "&" => Op::And,
        "|" => Op::Or,
        "^" => Op::Xor,
        "<<" => Op::Shl,
        ">>" => Op::Shr,
        "low" => Op::Low,
        "<" => Op::Less,
        "=" => Op::Equal,
        _ => return None,
    })
}
