//! Drops the settings that leave the binary as it is.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::minimise::{Minimiser, minimise};
use super::subject::Subject;
use super::worker::Code;
use crate::config::space::{Place, Setting};

/// The settings without which the binary would differ. `on_build` hears how many are tried.
pub fn reduce(
    subject: &Subject,
    settings: &[Setting],
    on_build: impl Fn(usize),
) -> Result<Vec<Setting>> {
    let code_of = |settings: &[Setting]| subject.code(&subject.pipeline(settings)?);
    let wanted =
        code_of(settings)?.map_err(|it| anyhow!("the winner does not build: {}", it.message))?;
    let build = |settings: &[Setting]| {
        on_build(settings.len());
        Ok(code_of(settings)?.ok())
    };
    Reduction { settings, wanted, build }.run()
}

/// Indices of settings.
type List = Vec<usize>;

struct Reduction<'a, Build> {
    settings: &'a [Setting],
    wanted: Code,
    /// Gives nothing for settings that do not build.
    build: Build,
}

impl<Build: Fn(&[Setting]) -> Result<Option<Code>>> Reduction<'_, Build> {
    fn run(&self) -> Result<Vec<Setting>> {
        let mut order: List = (0..self.settings.len()).collect();
        order.sort_by_key(|&index| self.settings[index].breadth());
        let (mut shared, mut by_function) = (List::new(), BTreeMap::<&str, List>::new());
        for index in order {
            match &self.settings[index].place {
                Place::Function(name) => by_function.entry(name).or_default().push(index),
                Place::Program | Place::Module(_) => shared.push(index),
            }
        }
        let own: List = by_function.values().flatten().copied().collect();
        let mut kept = self.needed_beside(&own, &shared)?;

        let trimmed = self.trim_together(&kept, &by_function)?;
        kept.extend(&trimmed);
        if !self.is_same(&kept)? {
            // Some change other code than their function's own, as when it is inlined.
            let dropped: List = own.into_iter().filter(|it| !trimmed.contains(it)).collect();
            kept.extend(self.needed_beside(&kept, &dropped)?);
        }
        Ok(self.chosen(&kept))
    }

    /// Those of `suspects` that the binary needs, given `others`.
    fn needed_beside(&self, others: &[usize], suspects: &[usize]) -> Result<List> {
        minimise(suspects, |rest| self.is_same(&[others, rest].concat()))
    }

    /// The settings that each function's own code needs. One build asks a question for each.
    fn trim_together(&self, shared: &[usize], by_function: &BTreeMap<&str, List>) -> Result<List> {
        let mut searches: Vec<_> =
            by_function.iter().map(|(&name, list)| (name, Minimiser::new(list.clone()))).collect();
        while searches.iter().any(|(_, search)| search.ask().is_some()) {
            let mut tried = shared.to_vec();
            for (_, search) in &searches {
                tried.extend(search.ask().unwrap_or_else(|| search.items().to_vec()));
            }
            let found = (self.build)(&self.chosen(&tried))?;
            for (name, search) in searches.iter_mut().filter(|(_, it)| it.ask().is_some()) {
                let wanted = self.wanted.functions.get(*name);
                search.tell(found.as_ref().is_some_and(|it| it.functions.get(*name) == wanted));
            }
        }
        Ok(searches.iter().flat_map(|(_, search)| search.items()).copied().collect())
    }

    fn is_same(&self, list: &[usize]) -> Result<bool> {
        let found = (self.build)(&self.chosen(list))?;
        Ok(found.is_some_and(|it| it.binary == self.wanted.binary))
    }

    /// The listed settings, in their first order.
    fn chosen(&self, list: &[usize]) -> Vec<Setting> {
        let mut list = list.to_vec();
        list.sort_unstable();
        list.into_iter().map(|index| self.settings[index].clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::config::pipeline::Value;

    /// Settings numbered from 0, ten for each of twenty functions.
    fn settings() -> Vec<Setting> {
        let setting = |number: usize| Setting {
            place: Place::Function(format!("f{}", number / 10)),
            name: number.to_string(),
            value: Value::Switch(true),
        };
        (0..200).map(setting).collect()
    }

    /// Reduces them for a compiler in which `own` change their function, and `others` something
    /// else. Gives the numbers of those that stay, and how many builds it took.
    fn reduced(own: &[usize], others: &[usize]) -> (Vec<usize>, usize) {
        let number = |setting: &Setting| setting.name.parse::<usize>().unwrap();
        let compile = |settings: &[Setting]| {
            let mut code = Code::default();
            for number in settings.iter().map(number) {
                if own.contains(&number) {
                    *code.functions.entry(format!("f{}", number / 10)).or_default() += 1;
                }
                if own.contains(&number) || others.contains(&number) {
                    code.binary += &format!("{number} ");
                }
            }
            code
        };
        let (settings, builds) = (&settings(), Cell::new(0));
        let build = |settings: &[Setting]| {
            builds.set(builds.get() + 1);
            Ok(Some(compile(settings)))
        };
        let kept = Reduction { settings, wanted: compile(settings), build }.run().unwrap();
        (kept.iter().map(number).collect(), builds.get())
    }

    #[test]
    fn functions_share_their_builds() {
        let needed: Vec<usize> = (0..200).step_by(7).collect();
        let (kept, builds) = reduced(&needed, &[]);
        assert_eq!(kept, needed);
        assert!(builds < 20, "{builds}");
    }

    #[test]
    fn keeps_a_setting_that_changes_only_other_code() {
        assert_eq!(reduced(&[3, 150], &[4, 77]).0, [3, 4, 77, 150]);
    }
}
