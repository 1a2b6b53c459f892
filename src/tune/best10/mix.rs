//! Gives each hot function the settings of the pipeline under which it cost least.
//!
//! One pipeline is the host. It keeps what only a whole program can have, such as a profile, and
//! the functions that no other pipeline does better by.

use super::select;
use crate::config::experiment::Objective;
use crate::config::space::{Place, Setting};
use crate::tune::worker::{FunctionCost, Outcome};

/// A function is hot with this share of the cost.
const HOT_SHARE: f64 = 0.01;
/// A function changes sides, and a mix is worth a build, for this share of the cost.
const LEAST_SAVING: f64 = 0.001;

/// A pipeline that worked.
pub struct Tried {
    pub settings: Vec<Setting>,
    pub outcome: Outcome,
    pub binary: String,
}

/// The settings of a mix that should beat all of `tried`.
pub fn most_promising(tried: &[&Tried], objective: Objective) -> Option<Vec<Setting>> {
    let sides: Vec<Side> = tried.iter().filter_map(|it| Side::new(it, objective)).collect();
    let least = sides.iter().map(|side| side.total).reduce(f64::min)?;
    let saving = |host: &Side| {
        least - host.total + host.loans(&sides).iter().map(|loan| loan.saving).sum::<f64>()
    };
    let (host, saving) = select::best(sides.iter(), saving)?;
    (saving > LEAST_SAVING * least).then(|| host.mixed(&host.loans(&sides)))
}

/// A pipeline's settings by their reach, and its costs.
struct Side<'a> {
    of_program: Vec<&'a Setting>,
    of_functions: Vec<&'a Setting>,
    total: f64,
    costs: Vec<(&'a str, f64)>,
}

/// A function that takes another pipeline's settings.
struct Loan<'a> {
    function: &'a str,
    lender: &'a Side<'a>,
    saving: f64,
}

impl<'a> Side<'a> {
    fn new(tried: &'a Tried, objective: Objective) -> Option<Self> {
        let (total, cost): (_, fn(&FunctionCost) -> f64) = match objective {
            Objective::Size => return None,
            Objective::Instructions => (tried.outcome.measures.instructions?, |it| it.instructions),
            _ => (tried.outcome.measures.cycles?, |it| it.cycles),
        };
        let (of_functions, of_program) = tried.settings.iter().partition(|it| it.fits_a_function());
        let costs = tried.outcome.functions.iter().map(|it| (it.name.as_str(), cost(it)));
        Some(Self { of_program, of_functions, total, costs: costs.collect() })
    }

    fn cost(&self, function: &str) -> Option<f64> {
        self.costs.iter().find(|(name, _)| *name == function).map(|&(_, cost)| cost)
    }

    fn hot(&self) -> impl Iterator<Item = (&'a str, f64)> {
        self.costs.iter().copied().filter(|(_, cost)| *cost >= HOT_SHARE * self.total)
    }

    /// Whether a function's costs on the two sides differ for a cause that it can take with it.
    /// Inlining moves costs between functions, and a profile or a level stays behind.
    fn compares_with(&self, other: &Self) -> bool {
        let keeps_functions = |a: &Self, b: &Self| a.hot().all(|(name, _)| b.cost(name).is_some());
        let is_decisive = |it: &&&Setting| !it.name.contains('.');
        let [ours, theirs] = [self, other].map(|side| side.of_program.iter().filter(is_decisive));
        keeps_functions(self, other) && keeps_functions(other, self) && ours.eq(theirs)
    }

    fn loans(&self, sides: &'a [Side<'a>]) -> Vec<Loan<'a>> {
        let is_lender = |it: &&Side| self.compares_with(it) && self.of_functions != it.of_functions;
        let lenders: Vec<&Side> = sides.iter().filter(is_lender).collect();
        let loan = |(function, cost): (&'a str, f64)| {
            let saving = |lender: &Side| cost - lender.cost(function).unwrap_or(cost);
            let (lender, saving) = select::best(lenders.iter().copied(), saving)?;
            (saving > LEAST_SAVING * self.total).then_some(Loan { function, lender, saving })
        };
        self.hot().filter_map(loan).collect()
    }

    /// A function cannot unset what the program sets, so the host's settings go to each of its own.
    fn mixed(&self, loans: &[Loan]) -> Vec<Setting> {
        let mut settings: Vec<Setting> = self.of_program.iter().copied().cloned().collect();
        for &(function, _) in &self.costs {
            let loan = loans.iter().find(|loan| loan.function == function);
            for &setting in loan.map_or(&self.of_functions, |loan| &loan.lender.of_functions) {
                let place = Place::Function(function.to_owned());
                settings.push(Setting { place, ..setting.clone() });
            }
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::experiment::Measures;
    use crate::config::pipeline::Value;

    fn tried(names: &[&str], costs: &[(&str, f64)]) -> Tried {
        let value = || Value::Switch(true);
        let setting =
            |&name: &&str| Setting { place: Place::Program, name: name.into(), value: value() };
        let function = |&(name, cycles): &(&str, f64)| FunctionCost {
            name: name.into(),
            cycles,
            ..FunctionCost::default()
        };
        let cycles = Some(costs.iter().map(|(_, cost)| cost).sum());
        let outcome = Outcome {
            measures: Measures { cycles, ..Measures::default() },
            functions: costs.iter().map(function).collect(),
            runs: Vec::new(),
        };
        Tried { settings: names.iter().map(setting).collect(), outcome, binary: String::new() }
    }

    fn mix(tried: &[&Tried]) -> Option<Vec<String>> {
        Some(most_promising(tried, Objective::Cycles)?.iter().map(Setting::to_string).collect())
    }

    #[test]
    fn each_function_gets_its_best_and_the_profile_stays_with_the_program() {
        let first = tried(&["profile", "disable.licm"], &[("f", 10.0), ("g", 90.0)]);
        let second = tried(&["profile", "disable.gvn"], &[("f", 80.0), ("g", 30.0)]);
        let wanted = ["profile=true", "f: disable.licm=true", "g: disable.gvn=true"];
        assert_eq!(mix(&[&first, &second]).unwrap(), wanted);
    }

    #[test]
    fn a_cost_that_inlining_or_a_profile_explains_is_not_borrowed() {
        let plain = tried(&[], &[("f", 10.0), ("g", 90.0)]);
        let inlined = tried(&["disable.gvn"], &[("g", 95.0)]);
        let profiled = tried(&["profile", "disable.gvn"], &[("f", 80.0), ("g", 30.0)]);
        assert_eq!(mix(&[&plain, &inlined, &profiled]), None);
    }
}
