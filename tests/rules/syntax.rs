//! The s-expressions of `configs/rules/`, read as the plugin reads them.

use std::fmt;

/// An atom, or a list with `name` at its head.
#[derive(Clone)]
pub struct Term {
    pub name: String,
    pub operands: Vec<Term>,
    pub is_list: bool,
}

/// The terms of a file.
pub fn parse(text: &str) -> Vec<Term> {
    let mut rest = text;
    let mut terms = Vec::new();
    while skip_space(&mut rest) {
        terms.push(read(&mut rest));
    }
    terms
}

/// Drops spaces and comments, and says whether any text is left.
fn skip_space(rest: &mut &str) -> bool {
    loop {
        *rest = rest.trim_start();
        if !rest.starts_with(';') {
            return !rest.is_empty();
        }
        *rest = rest.split_once('\n').map_or("", |(_, next)| next);
    }
}

fn consume(rest: &mut &str, bracket: char) -> bool {
    rest.strip_prefix(bracket).map(|after| *rest = after).is_some()
}

fn read(rest: &mut &str) -> Term {
    let is_list = consume(rest, '(');
    let (name, after) = rest.split_at(rest.find([' ', '\n', '(', ')']).unwrap_or(rest.len()));
    assert!(!name.is_empty(), "a name is missing before: {rest:.60}");
    *rest = after;
    let mut term = Term { name: name.to_owned(), operands: Vec::new(), is_list };
    if is_list {
        while skip_space(rest) && !rest.starts_with(')') {
            term.operands.push(read(rest));
        }
        assert!(consume(rest, ')'), "({name} ...) is never closed");
    }
    term
}

impl Term {
    /// This term and all below it.
    pub fn descendants(&self) -> Vec<&Term> {
        let below = self.operands.iter().flat_map(Term::descendants);
        std::iter::once(self).chain(below).collect()
    }

    pub fn is_variable(&self) -> bool {
        !self.is_list && self.name.parse::<i64>().is_err()
    }
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_list {
            return out.write_str(&self.name);
        }
        write!(out, "({}", self.name)?;
        self.operands.iter().try_for_each(|operand| write!(out, " {operand}"))?;
        out.write_str(")")
    }
}
