//! The statements of a loop's body: stores, reductions, recurrences and control flow.

use super::stream::Spelling;
use super::value::Type::{self, *};
use super::value::{Value, constant};
use super::{Loop, MOST_INNER_TRIPS, MOST_TRIPS, Nest, indented};

type Statement = fn(&mut Loop);

impl Loop {
    pub(super) fn statements(&mut self) {
        let main: [(u32, Statement); 2] = [(70, Self::store), (30, Self::reduction)];
        let others: [(u32, Statement); 9] = [
            (30, Self::store),
            (20, Self::reduction),
            (18, Self::conditional),
            (10, Self::delay),
            (6, Self::recurrence),
            (5, Self::position_of_extreme),
            (4, Self::early_exit),
            (3, Self::histogram),
            (3, Self::compaction),
        ];
        if self.nest == Nest::Taps {
            return self.inner_reduction();
        }
        let is_alone = self.dice.percent(62);
        if !is_alone && self.dice.percent(50) {
            self.dice.weighted(&others)(self);
        } else if !is_alone {
            self.dice.weighted(&main)(self);
            return self.dice.weighted(&others)(self);
        }
        self.dice.weighted(&main)(self);
    }

    fn depth(&mut self) -> u32 {
        self.dice.weighted(&[(8, 0), (55, 1), (32, 2), (5, 3)])
    }

    /// A value to assign to something of type `ty`.
    fn assignable(&mut self, ty: Type) -> Value {
        let depth = self.depth();
        let value = self.value_for(ty, depth);
        self.fitted(&value, ty)
    }

    pub(super) fn fitted(&mut self, value: &Value, ty: Type) -> Value {
        match (value.ty.is_float(), ty.is_float()) {
            (_, true) => value.clone(),
            (true, false) => self.truncation(value),
            (false, false) if !ty.holds(value.range) && self.dice.percent(35) => {
                self.clamp(value, ty)
            }
            (false, false) => value.clone(),
        }
    }

    /// A new stream or, for work in place, one that is also read.
    fn output(&mut self) -> usize {
        let stream = if !self.readable.is_empty() && self.dice.percent(15) {
            self.dice.pick(&self.readable)
        } else {
            let ty = self.element_type();
            self.new_stream(ty)
        };
        self.streams[stream].is_written = true;
        stream
    }

    fn store(&mut self) {
        let stream = self.output();
        let (ty, members) = (self.streams[stream].ty, self.streams[stream].members);
        if self.dice.percent(15) {
            self.readable.push(stream);
        }
        let (leaves_gaps, accumulates) = (self.dice.percent(15), self.dice.percent(15));
        let first = self.dice.between(0..=members - 1);
        for member in (0..members).map(|member| (first + member) % members) {
            if member != first && leaves_gaps && self.dice.percent(50) {
                continue;
            }
            let place = self.streams[stream].element(member);
            let value = match members > 2 && self.dice.percent(50) {
                true => self.value_for(ty, 0),
                false => self.assignable(ty),
            };
            let value = if accumulates { place.plus(&value) } else { value };
            self.body.push(format!("{place} = {value};"));
        }
    }

    /// A variable that the loop carries and returns.
    pub(super) fn result(&mut self, ty: Type, first: impl ToString) -> Value {
        let variable = Value::any(self.name("r"), ty);
        self.results.push((variable.clone(), first.to_string()));
        variable
    }

    /// A term of a sum: mostly a product or an absolute difference.
    fn term(&mut self) -> Value {
        let theme = self.theme;
        match self.dice.between(0..=9) {
            0..4 => self.value_for(theme, 0).times(&self.value_for(theme, 0)),
            4 if !theme.is_float() => self.absolute_difference(0),
            5..7 => self.value_for(theme, 0),
            _ => self.value_for(theme, 1),
        }
    }

    /// A type in which `count` terms can be added without undefined behaviour.
    pub(super) fn sum_type(&mut self, term: &Value, count: i128) -> Type {
        if term.ty.is_float() {
            return if self.dice.percent(10) { F64 } else { term.ty };
        }
        let ty = self.dice.weighted(&[
            (50, I32),
            (20, U32),
            (12, I64),
            (4, U64),
            (7, U16),
            (4, I16),
            (3, U8),
        ]);
        let reach = (count + 1) * term.range.1.max(-term.range.0).max(1 << 8);
        if ty.bits() < 32 || ty.holds((-reach, reach)) { ty } else { ty.unsigned() }
    }

    /// `sum += term`, for a sum whose type [`Self::sum_type`] chose.
    pub(super) fn add_to(&mut self, sum: &Value, term: &Value) {
        let operator = self.dice.weighted(&[(9, '+'), (1, '-')]);
        if sum.ty.is_float() || sum.ty.bits() >= 32 && sum.ty >= term.ty {
            self.body.push(format!("{sum} {operator}= {term};"));
        } else if sum.ty == I32 {
            self.body.push(format!("{sum} {operator}= {};", term.cast(I32)));
        } else {
            self.body.push(format!("{sum} = {};", sum.arithmetic(operator, term)));
        }
    }

    fn reduction(&mut self) {
        match self.dice.between(0..=99) {
            0..55 => self.sum(),
            55..75 => {
                let depth = self.dice.between(0..=1);
                let value = self.value_for(self.theme, depth);
                let first = self.scalar(value.ty);
                let best = self.result(value.ty, first);
                let chosen = self.extreme(&value, &best);
                self.body.push(format!("{best} = {chosen};"));
            }
            75..84 => {
                let (value, operator) =
                    (self.integer(1), self.dice.pick(&['&', '|', '^', '^', '*']));
                let ty = if operator == '*' { U32 } else { self.integer_type() };
                let bits = self.result(ty, if "&*".contains(operator) { -1 } else { 0 });
                self.body.push(format!("{bits} {operator}= {};", value.cast(ty)));
            }
            84..96 => {
                let condition = self.condition();
                let (first, statement) = self.dice.pick(&[
                    (0, "R |= C;"),
                    (1, "R &= C;"),
                    (0, "if C R = 1;"),
                    (1, "R = R && C;"),
                    (0, "if C R++;"),
                ]);
                let flag = self.result(I32, first);
                self.body.push(
                    statement.replace('R', &flag.text).replace(" C", &format!(" {condition}")),
                );
            }
            _ => {
                let value = self.value_for(self.theme, 1);
                let last = self.result(value.ty, 0);
                self.body.push(format!("{last} = {value};"));
            }
        }
    }

    fn sum(&mut self) {
        let rows = if self.nest == Nest::Rows { MOST_INNER_TRIPS } else { 1 };
        let term = self.term();
        let ty = self.sum_type(&term, MOST_TRIPS * rows);
        let first = if self.dice.percent(70) {
            constant(0)
        } else {
            self.scalar(if ty.is_float() { ty } else { I8 })
        };
        let sum = self.result(ty, first);
        self.add_to(&sum, &term);
        if self.dice.percent(5) {
            self.temporaries.push(sum);
        }
    }

    /// Writes statements in a scope of their own, and returns them.
    pub(super) fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<String> {
        let (outside, in_scope) = (std::mem::take(&mut self.body), self.temporaries.len());
        write(self);
        self.temporaries.truncate(in_scope);
        indented(std::mem::replace(&mut self.body, outside))
    }

    fn conditional(&mut self) {
        let condition = self.condition();
        let mut lines = vec![format!("if {condition} {{")];
        if self.dice.percent(35) {
            // Both arms store to one place.
            let stream = self.output();
            let place = self.streams[stream].element(0);
            for ending in ["} else {", "}"] {
                lines.extend(self.block(|this| {
                    let value = this.assignable(place.ty);
                    this.body.push(format!("{place} = {value};"));
                }));
                lines.push(ending.to_owned());
            }
        } else {
            let statement =
                self.dice.pick::<Statement>(&[Self::store, Self::store, Self::reduction]);
            lines.extend(self.block(statement));
            lines.push("}".to_owned());
        }
        self.body.extend(lines);
    }

    /// Keeps a value for the next iteration.
    fn delay(&mut self) {
        let load = self.load();
        let (now, first) = (self.variable(&load), self.scalar(load.ty));
        let previous = self.result(now.ty, first);
        let difference = now.arithmetic(self.dice.pick(&['-', '+', '*']), &previous);
        self.store_one(&difference);
        self.body.push(format!("{previous} = {now};"));
    }

    /// State that feeds back, as in an IIR filter or a hash. It may live in memory.
    fn recurrence(&mut self) {
        let ty = self.element_type();
        let state = if self.dice.percent(40) {
            let cell = self.add_stream(ty, Spelling::Index, 1, Vec::new());
            self.streams[cell].is_written = true;
            self.streams[cell].element(0)
        } else {
            let first = self.scalar(ty);
            self.result(ty, first)
        };
        let decayed = state.times(&self.scalar(ty));
        let next = decayed.plus(&self.value_for(ty, 0));
        let next = if ty.is_float() { next } else { next.shifted_right(self.dice.between(0..=8)) };
        self.body.push(format!("{state} = {next};"));
        self.store_one(&state);
    }

    fn store_one(&mut self, value: &Value) {
        let stream = self.output();
        let place = self.streams[stream].element(0);
        let value = self.fitted(value, place.ty);
        self.body.push(format!("{place} = {value};"));
    }

    fn position_of_extreme(&mut self) {
        let value = self.value_for(self.theme, 1);
        let (value, first) = (self.bind(&value), self.scalar(value.ty));
        let (best, position) = (self.result(value.ty, first), self.result(I32, -1));
        let is_better = value.compared(self.dice.pick(&["<", ">", ">="]), &best);
        self.body.push(format!("if {is_better} {{ {best} = {value}; {position} = i; }}"));
    }

    fn early_exit(&mut self) {
        // Leaving a row early would put walking pointers out of step with their extents.
        if self.nest == Nest::Rows {
            return self.store();
        }
        let value = self.value_for(self.theme, 0);
        let is_last = value.compared(self.dice.pick(&["==", "==", ">"]), &self.scalar(value.ty));
        let position = self.result(I32, -1);
        self.body.push(format!("if {is_last} {{ {position} = i; break; }}"));
    }

    fn histogram(&mut self) {
        let ty = self.dice.pick(&[U8, U16, U32]);
        let (table, entry) = self.table_entry(ty);
        self.streams[table].is_written = true;
        self.body.push(format!("{entry}++;"));
    }

    /// Stores only the values that pass a test, next to each other.
    fn compaction(&mut self) {
        if self.nest == Nest::Rows {
            return self.store();
        }
        let (condition, value) = (self.condition(), self.load());
        let stream = self.add_stream(value.ty, Spelling::Index, 1, vec![self.dimension("i", "1")]);
        self.streams[stream].is_written = true;
        let count = self.result(I32, 0);
        self.body
            .push(format!("if {condition} {}[{count}++] = {value};", self.streams[stream].name));
    }

    /// An inner loop that sums, as in a FIR filter, a column sum or a matrix-vector product.
    fn inner_reduction(&mut self) {
        let mut sum = Value::any(self.name("sum"), I32);
        self.in_taps = true;
        let lines = self.block(|this| {
            let term = this.term();
            sum.ty = this.sum_type(&term, MOST_INNER_TRIPS);
            let reach = (MOST_INNER_TRIPS + 1) * term.range.1.max(-term.range.0).max(1 << 8);
            sum = sum.clone().within((-reach, reach));
            this.add_to(&sum, &term);
        });
        self.in_taps = false;
        self.readable.clear();

        self.body.push(format!("{} {sum} = {};", sum.ty, self.dice.pick(&[0, 0, 0, 128])));
        self.body.push(format!("for (int k = 0; k < {}; k++) {{", self.inner_trips));
        self.body.extend(lines);
        self.body.push("}".to_owned());
        let total = match self.dice.between(0..=3) {
            0 => sum.plus(&self.value_for(sum.ty, 0)),
            1 if !sum.ty.is_float() => sum.shifted_right(self.dice.between(1..=15)),
            _ => sum,
        };
        self.store_one(&total);
    }
}
