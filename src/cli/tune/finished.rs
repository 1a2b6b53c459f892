//! What the commands share that work on a search's result.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Common, DEFAULT_STORE, is_yaml, named_after};
use crate::report::search::Progress;
use crate::tune::reduce::reduce;
use crate::tune::session;
use crate::tune::store::{Saved, Store, Winner};
use crate::tune::subject::{self, Subject};
use crate::tune::verdict::Judge;
use crate::tune::worker::Pool;

/// The store that an argument means: itself, an experiment's, or with none the default one.
fn locate_store(argument: Option<&Path>) -> PathBuf {
    match argument {
        Some(file) if is_yaml(file) => named_after(file, "db"),
        Some(store) => store.to_owned(),
        None => DEFAULT_STORE.into(),
    }
}

/// The arguments that name a search.
#[derive(clap::Args)]
pub struct Finished {
    /// The store of results, or the experiment's file [default: cortune.db]
    #[arg(value_name = "DB|EXPERIMENT.yaml")]
    source: Option<PathBuf>,
    /// The store, as `tune` names it
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    db: Option<PathBuf>,
}

impl Finished {
    /// The store's file.
    pub fn store(&self) -> PathBuf {
        self.db.clone().unwrap_or_else(|| locate_store(self.source.as_deref()))
    }

    /// Reduces the winner of the store's latest search, lets `work` go on with it, and saves it.
    /// For a search that has not ended, that is the best so far, which is not saved.
    /// `work` also gets the number of settings that there were.
    pub fn reduced<T>(
        &self,
        common: &Common,
        work: impl FnOnce(&Subject, &mut Winner, usize, &Progress) -> Result<T>,
    ) -> Result<T> {
        let path = self.store();
        let store = Store::open_shared(&path)?;
        let Saved { id, subject: searched, mut experiment, winner } = store.latest()?;
        common.set_workers(&mut experiment);

        let progress = Progress::new("building the baseline");
        let pool = Pool::start(subject::setup(&experiment))?;
        let subject = Subject::open(&experiment, &pool, &store)?;
        ensure!(
            subject.id == searched,
            "tune again, since these have changed after the search: {}",
            store.differences(searched, subject.id)?.join(", ")
        );
        subject.warnings().for_each(|warning| progress.note(&warning));
        let has_ended = winner.is_some();
        let mut winner = match winner {
            Some(winner) => winner,
            None => Judge::new(&subject)?.choose(&session::records_so_far(&subject, id)?)?,
        };
        let before = winner.settings.len();
        let show = |left| progress.step(&format!("reducing: trying {left} of {before} settings"));
        winner.describe(&subject, reduce(&subject, &winner.settings, show)?)?;
        let result = work(&subject, &mut winner, before, &progress)?;
        if has_ended {
            store.set_winner(id, Some(&winner))?;
        }
        Ok(result)
    }
}
