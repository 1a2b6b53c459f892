//! Training's result as a table and as a page, and the attempts of `cortune best10 apply`.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use askama::Template;

use super::plot::{Axis, Plot};
use crate::config::best10;
use crate::config::space::Setting;
use crate::tune::best10::apply::Attempt;
use crate::tune::best10::study::{Entry, Figures, PoolResult, Study};

const VIOLINS_PER_PLOT: usize = 7;
/// A terminal's line has room for this many characters of settings.
const SETTINGS_WIDTH: usize = 84;

/// The three figures of each pool, on the test programs if there are any.
pub struct Table<'a>(pub &'a Study);

impl Display for Table<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let study = self.0;
        writeln!(out, "{}", heading(study))?;
        let mut line = |[name, size, picked, mean, of_covered, covered]: [&str; 6]| {
            writeln!(out, "{name:20}{size:>10}{picked:>8}{mean:>10}{of_covered:>14}{covered:>12}")
        };
        line(["pool", "pipelines", "picked", "mean", "when covered", "covered"])?;
        for pool in &study.pools {
            let [size, picked] = [&pool.entries, &pool.ten].map(|it| it.len().to_string());
            let [mean, of_covered, covered] = cells(pool.test.as_ref().unwrap_or(&pool.training));
            line([&pool.name, &size, &picked, &mean, &of_covered, &covered])?;
        }
        Ok(())
    }
}

fn heading(study: &Study) -> String {
    let (training, test) = (study.training.len(), study.test.len());
    let place = match test {
        0 => format!("the {training} training programs themselves"),
        _ => format!("{test} test programs, after training on {training} others"),
    };
    let kind = if study.modelled { "modelled " } else { "" };
    format!("Gain of the best of ten in {kind}{}, on {place}", study.objective)
}

fn cells(figures: &Figures) -> [String; 3] {
    let covered = format!("{} of {}", figures.covered, figures.gains.len());
    [percent(Some(figures.mean)), percent(figures.mean_covered), covered]
}

fn percent(gain: Option<f64>) -> String {
    gain.map_or("–".to_owned(), |gain| format!("{gain:+.2}%"))
}

/// One page that needs no other file.
pub fn html(name: &str, study: &Study) -> Result<String> {
    Ok(Page { name, study }.render()?)
}

#[derive(Template)]
#[template(path = "best10.html")]
struct Page<'a> {
    name: &'a str,
    study: &'a Study,
}

/// A violin for each training program, of the gains of all the pool's pipelines.
fn violins(study: &Study, pool: &PoolResult) -> Vec<Plot> {
    let group = |(program, name): (usize, &String)| {
        (name.clone(), pool.entries.iter().filter_map(|entry| entry.gains[program]).collect())
    };
    let groups: Vec<(String, Vec<f64>)> = study.training.iter().enumerate().map(group).collect();
    let plot = |groups: &[(String, Vec<f64>)]| {
        let gains = groups.iter().flat_map(|(_, gains)| gains).copied();
        let axis = Axis::linear(format!("Gain in {}", study.objective), gains.chain([0.0]));
        let title = format!("The pool {} by training program", pool.name);
        Plot::violins(&title, "Program", axis.unit("%"), groups).level("baseline", 0.0)
    };
    let per_plot = groups.len().div_ceil(groups.len().div_ceil(VIOLINS_PER_PLOT).max(1));
    groups.chunks(per_plot.max(1)).map(plot).collect()
}

fn settings(entry: &Entry) -> Vec<String> {
    best10::settings(&entry.changes).iter().map(Setting::to_string).collect()
}

fn failures(pool: &PoolResult) -> usize {
    pool.entries.iter().flat_map(|entry| &entry.gains).filter(|gain| gain.is_none()).count()
}

impl Display for Attempt {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let name = self.number.map_or("mix".to_owned(), |number| number.to_string());
        let mut text = self.settings.join(" ");
        if let Some((end, _)) = text.char_indices().nth(SETTINGS_WIDTH) {
            text.replace_range(end.., "…");
        }
        if let Some(fault) = &self.failure {
            text = format!("{}; see {}", fault.kind, fault.reproducer.as_deref().unwrap_or(""));
        }
        write!(out, "{name:>3} {:>9}  {text}", percent(self.gain))
    }
}
