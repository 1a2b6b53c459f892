//! Chooses the loops and functions that are worth a closer look.

use std::collections::{HashMap, HashSet};
use std::fs;

use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol, SymbolKind};

use super::build::{Builds, Compiler};
use super::code::Code;
use super::explanation::FunctionCost;
use super::inputs::Kind;
use super::loops::Version;
use super::request::Request;
use crate::config::names;
use crate::config::profile::Function;
use crate::llvm::symbols::{demangle, short_name};
use crate::timing::energy::Energy;

pub const MOST_LOOPS: usize = 12;
/// The hottest functions are studied even if they have no loops.
const HOT_FUNCTIONS: usize = 5;
const MOST_FUNCTION_COSTS: usize = 200;
/// Code matters if it takes one part in so many.
const NOTABLE: u64 = 200;

/// The units that define each function, and the symbols that each unit lacks.
pub struct Owners {
    homes: HashMap<String, Vec<usize>>,
    imports: HashSet<(String, usize)>,
}

impl Owners {
    pub fn read(builds: &Builds) -> Result<Self> {
        let (mut homes, mut imports) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        let units = builds.inputs.units.iter().enumerate();
        for (unit, _) in units.filter(|(_, unit)| unit.kind != Kind::Assembly) {
            let bytes = fs::read(builds.object(Compiler::Cortune, unit))?;
            for symbol in object::File::parse(&*bytes)?.symbols() {
                if symbol.is_definition() && symbol.kind() == SymbolKind::Text {
                    homes.entry(symbol.name()?.to_owned()).or_default().push(unit);
                } else if symbol.is_undefined() {
                    imports.insert((symbol.name()?.to_owned(), unit));
                }
            }
        }
        Ok(Self { homes, imports })
    }

    pub fn units(&self, symbol: &str) -> &[usize] {
        self.homes.get(symbol).map_or(&[], Vec::as_slice)
    }

    pub fn is_imported(&self, symbol: &str, unit: usize) -> bool {
        self.imports.contains(&(symbol.to_owned(), unit))
    }

    /// Whether some unit defines a function that a user would call `name`.
    pub fn defines(&self, name: &str) -> bool {
        self.homes.keys().any(|symbol| is_called(symbol, name))
    }
}

/// Whether a user who writes `name` may mean this symbol.
pub fn is_called(symbol: &str, name: &str) -> bool {
    let short = short_name(symbol);
    let is_tail = |whole: &str| {
        whole.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with("::"))
    };
    symbol == name
        || is_tail(&short)
        || short.split('<').next().is_some_and(is_tail)
        || demangle(symbol) == name
}

/// A function of the machine code that is to be studied.
pub struct Focus<'a> {
    pub symbol: &'a str,
    pub unit: usize,
    /// Its code, if that ran or was read.
    pub function: Option<&'a Function>,
    pub versions: Vec<&'a Version<'a>>,
    /// The symbol of the function that the user chose: this one, or one that is inlined into it.
    pub chosen: Option<&'a str>,
    pub is_hottest: bool,
}

pub struct Survey<'a> {
    pub request: &'a Request,
    pub builds: &'a Builds<'a>,
    pub owners: &'a Owners,
    pub code: &'a Code,
}

impl Survey<'_> {
    pub fn is_users(&self, function: &Function) -> bool {
        !self.owners.units(self.code.symbol(function)).is_empty()
    }

    pub fn function_costs(&self) -> Vec<FunctionCost> {
        let describe = |function: &Function| FunctionCost {
            name: short_name(self.code.symbol(function)),
            is_library: !self.is_users(function),
            cost: function.cost,
            energy: Energy::estimate(&function.cost, &self.request.board).nominal.energy,
        };
        let ran = self.code.profile.functions.iter().filter(|_| self.code.has_run);
        ran.take(MOST_FUNCTION_COSTS).map(describe).collect()
    }

    pub fn is_notable(&self, weight: u64) -> bool {
        let functions = &self.code.profile.functions;
        let total: u64 = functions.iter().map(|function| function.cost.cycles).sum();
        weight * NOTABLE >= total
    }

    pub fn focus<'b>(&'b self, versions: &'b [Version<'b>]) -> Result<Vec<Focus<'b>>> {
        let (code, functions) = (self.code, &self.code.profile.functions);
        let mut focus = Vec::<Focus>::new();
        let mut add = |symbol: &'b str, index: Option<usize>, chosen: Option<&'b str>| {
            let function = index.map(|index| &functions[index]);
            let unit = self.unit_of(symbol, function);
            if !focus.iter().any(|it| (it.symbol, it.unit) == (symbol, unit)) {
                let versions = versions.iter().filter(|it| Some(it.function) == index).collect();
                let is_hottest = focus.is_empty();
                focus.push(Focus { symbol, unit, function, versions, chosen, is_hottest });
            }
        };
        let users = || (0..functions.len()).filter(|&index| self.is_users(&functions[index]));
        for name in &self.request.functions {
            let mut holders = users().filter_map(|index| {
                let frames = functions[index].code.iter().flat_map(|it| code.frames(it));
                let mut symbols: Vec<_> = frames.map(|frame| frame.function.as_str()).collect();
                symbols.sort_unstable();
                symbols.dedup();
                let chosen = symbols.into_iter().find(|symbol| is_called(symbol, name))?;
                Some((code.symbol(&functions[index]), Some(index), chosen))
            });
            let idle = || self.owners.homes.keys().filter(|symbol| is_called(symbol, name)).min();
            let found =
                holders.next().or_else(|| idle().map(|it| (it.as_str(), None, it.as_str())));
            let known = || self.owners.homes.keys().map(|symbol| short_name(symbol));
            ensure!(found.is_some(), names::unknown("function", name, known()));
            found.inspect(|&(symbol, index, chosen)| add(symbol, index, Some(chosen)));
        }
        let looping = versions.iter().filter(|it| self.is_notable(it.weight)).take(MOST_LOOPS);
        let hot = users().filter(|&it| self.is_notable(functions[it].cost.cycles));
        for index in looping.map(|version| version.function).chain(hot.take(HOT_FUNCTIONS)) {
            add(code.symbol(&functions[index]), Some(index), None);
        }
        Ok(focus)
    }

    /// Static functions of several files may share a name.
    pub fn unit_of(&self, symbol: &str, function: Option<&Function>) -> usize {
        let definition = function.and_then(|it| self.code.outermost(it)?.definition.as_ref());
        let units = self.owners.units(symbol);
        let is_home = |unit: &&usize| {
            let inputs = self.builds.inputs;
            definition
                .is_some_and(|it| it.file == inputs.place(&inputs.units[**unit].file, 0, 0).file)
        };
        *units.iter().find(is_home).unwrap_or(&units[0])
    }
}
