//! Names what a remark points to: the plugin ends one with `(at mix.c:12:5 and mix.c:13:9)`.

use super::inputs::Inputs;
use super::listing::users_place;
use crate::llvm::ir::{Function, Kind, Place, Value};
use crate::llvm::remarks::Remark;

/// The reason codes of refusals that point to a store, and to any access.
const AT_STORES: [&str; 2] = ["ConditionalStore", "InvariantStore"];
const AT_ACCESSES: [&str; 3] = ["ConditionalLoad", "IrregularAddress", "Volatile"];

/// A remark's words, and the places that end them.
pub struct Pointed<'a> {
    pub words: &'a str,
    /// Their files are bare names.
    spots: Vec<Place>,
    reason: &'a str,
}

/// The code in which a remark's places are sought.
pub struct Scene<'a> {
    pub ir: &'a Function,
    /// The instructions of the loop, in all its versions.
    pub values: Vec<&'a Value>,
    pub inputs: &'a Inputs,
}

impl<'a> Pointed<'a> {
    pub fn new(remark: &'a Remark) -> Self {
        let spot = |text: &str| {
            let (rest, column) = text.rsplit_once(':')?;
            let (file, line) = rest.rsplit_once(':')?;
            Some(Place {
                file: file.into(),
                line: line.parse().ok()?,
                column: column.parse().ok()?,
            })
        };
        let message = remark.message.split('\n').next().unwrap_or_default();
        let split = || {
            let (words, places) = message.strip_suffix(')')?.rsplit_once(" (at ")?;
            Some((words, places.split(" and ").map(spot).collect::<Option<_>>()?))
        };
        let (words, spots) = split().unwrap_or((message, Vec::new()));
        Self { words, spots, reason: &remark.name }
    }

    /// What follows the words, such as ": the store to `a[i]` at mix.c:12", and its places in the
    /// user's files.
    pub fn culprits(&self, scene: Option<&Scene>) -> (String, Vec<Place>) {
        let is_pair = self.spots.len() > 1;
        let (mut names, mut places, mut is_named) = (Vec::new(), Vec::new(), false);
        for (index, spot) in self.spots.iter().enumerate() {
            let there = scene.map(|scene| scene.at(spot)).unwrap_or_default();
            let place = scene
                .zip(there.first())
                .and_then(|(scene, it)| users_place(&it.frames, scene.inputs));
            let is_store = is_pair && index == 0 || AT_STORES.contains(&self.reason);
            let is_access = is_pair || is_store || AT_ACCESSES.contains(&self.reason);
            let access = scene.filter(|_| is_access).and_then(|it| it.access(&there, is_store));
            is_named |= access.is_some();
            let access = access.map(|it| it + " ").unwrap_or_default();
            names.push(format!("{access}at {}", place.as_ref().unwrap_or(spot)));
            places.extend(place);
        }
        names.dedup();
        let lead = match (names.is_empty(), is_named) {
            (true, _) => "",
            (_, true) => ": ",
            _ => ", ",
        };
        (format!("{lead}{}", names.join(" and ")), places)
    }
}

impl<'a> Scene<'a> {
    fn at(&self, spot: &Place) -> Vec<&'a Value> {
        let is_there = |place: &Place| {
            (place.line, place.column, place.file_name()) == (spot.line, spot.column, &*spot.file)
        };
        let found = self.values.iter().filter(|value| value.frames.first().is_some_and(is_there));
        found.copied().collect()
    }

    /// Whether an access stores, and what to. A volatile one has only its words.
    fn describe(&self, value: &'a Value) -> Option<(bool, &'a str)> {
        let target = value.phrase.split(" = ").next()?;
        let phrase = value.location.map_or(target, |it| &self.ir.locations[it].phrase);
        let is_access = matches!(value.kind, Kind::Load | Kind::Store | Kind::Other);
        let operation = value.signature.split(' ').next()?;
        (is_access && ["load", "store"].contains(&operation))
            .then_some((operation == "store", phrase))
    }

    /// Nothing if the place has accesses to several arrays, as that of a macro may.
    fn access(&self, there: &[&'a Value], is_store: bool) -> Option<String> {
        let accesses: Vec<_> = there.iter().filter_map(|it| self.describe(it)).collect();
        let is_store = is_store || accesses.iter().all(|(stores, _)| *stores);
        let of_kind = accesses.into_iter().filter(|(stores, _)| *stores == is_store);
        let phrases: Vec<_> = of_kind.map(|(_, phrase)| phrase).collect();
        let array = |phrase: &str| {
            phrase.trim_start_matches(['*', '(']).split('[').next().map(String::from)
        };
        let plainest =
            phrases.iter().min_by_key(|it| (it.contains("..."), !it.contains('['), it.len()))?;
        let is_clear = phrases.iter().all(|it| array(it) == array(plainest))
            && array(plainest).is_some_and(|name| !name.starts_with('.'));
        let what = if is_store { "the store to" } else { "the load of" };
        is_clear.then(|| format!("{what} `{plainest}`"))
    }
}
