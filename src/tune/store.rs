//! The SQLite file that holds results. Each is committed as it arrives.
//!
//! A *subject* is a program with its workloads, target and tools: all that a measure depends on
//! besides the pipeline. Its *results* are builds, runs and the like, each made once. A *search* on
//! a subject has a numbered list of *trials*.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::summary::{Fault, Ranked, Summary, Trial, Verdict};
use crate::config::cache;
use crate::config::experiment::{Experiment, Measures, Target};
use crate::config::space::Setting;
use crate::search::pareto::Front;

/// "Ctun", which tells our files from other SQLite files.
const APPLICATION_ID: i32 = 0x4374_756e;
const SCHEMA_VERSION: i32 = 1;
/// Without the log, a search and a report take turns at the file.
const LONGEST_WAIT_MILLISECONDS: i32 = 120_000;
/// Columns that end in `_json` hold this module's types.
const SCHEMA: &str = "
    CREATE TABLE subjects (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, inputs_json TEXT NOT NULL,
        UNIQUE (name, inputs_json));
    CREATE TABLE results (
        subject INTEGER NOT NULL REFERENCES subjects, kind TEXT NOT NULL, key TEXT NOT NULL,
        value_json TEXT NOT NULL, PRIMARY KEY (subject, kind, key));
    CREATE TABLE searches (
        id INTEGER PRIMARY KEY, subject INTEGER NOT NULL REFERENCES subjects, key TEXT NOT NULL,
        recency INTEGER NOT NULL, experiment_json TEXT NOT NULL, winner_json TEXT,
        UNIQUE (subject, key));
    CREATE TABLE trials (
        search INTEGER NOT NULL REFERENCES searches, number INTEGER NOT NULL, binary TEXT,
        elapsed REAL NOT NULL, result_json TEXT NOT NULL, settings_json TEXT NOT NULL,
        PRIMARY KEY (search, number));
    CREATE INDEX trials_by_binary ON trials (search, binary, number);";

/// A row of `subjects`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SubjectId(i64);

/// A row of `searches`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SearchId(i64);

/// A hash of each thing that a subject depends on, by a name that messages can use.
pub type Inputs = BTreeMap<String, String>;

/// The result of a search.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Winner {
    /// What it changes in the baseline.
    pub settings: Vec<Setting>,
    /// The hash of its binary.
    pub binary: String,
    /// Its final check.
    pub verdict: Verdict,
    /// Its settings by significance, once they have been ranked.
    pub ranking: Vec<Ranked>,
    /// The file that it was written to.
    pub output: Option<PathBuf>,
    /// The trials that did not pass the final check, each with its fault if it was wrong.
    #[serde(default)]
    pub passed_over: BTreeMap<usize, Option<Fault>>,
}

/// A search, as it was last started.
#[allow(missing_docs)]
pub struct Saved {
    pub id: SearchId,
    pub subject: SubjectId,
    pub experiment: Experiment,
    pub winner: Option<Winner>,
}

/// An open store, which threads may share.
pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// The results that some thread is making.
    making: Mutex<HashSet<(SubjectId, &'static str, String)>>,
    made: Condvar,
    _only_writer: Option<File>,
}

impl Store {
    /// Opens a store to write, and creates it if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let mut store = Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        let name = cache::hash(path.canonicalize()?.as_os_str().as_encoded_bytes());
        let lock = File::create(cache::folder("locks")?.join(name))?;
        ensure!(lock.try_lock().is_ok(), "another cortune is writing to {}", path.display());
        store._only_writer = Some(lock);

        if store.number("SELECT count(*) FROM sqlite_schema", [])? == 0 {
            store.with(|db| {
                db.execute_batch(&format!(
                    "BEGIN; {SCHEMA} PRAGMA application_id = {APPLICATION_ID};
                     PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
                ))
            })?;
        }
        store.check_version()?;
        // The log makes a commit cheap, but needs memory that all who open the file share.
        let journal = match is_on_local_disk(path) {
            true => "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
            false => "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL",
        };
        store.with(|db| db.execute_batch(journal))?;
        Ok(store)
    }

    /// Opens an existing store, which a search may be writing to.
    pub fn open_shared(path: &Path) -> Result<Self> {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let store = Self::connect(path, OpenFlags::empty())?;
        store.check_version()?;
        Ok(store)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let connection =
            Connection::open_with_flags(&path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)
                .map_err(|error| anyhow!("{error}"))?;
        connection.pragma_update(None, "busy_timeout", LONGEST_WAIT_MILLISECONDS)?;
        Ok(Self {
            path,
            connection: Mutex::new(connection),
            making: Mutex::default(),
            made: Condvar::new(),
            _only_writer: None,
        })
    }

    fn check_version(&self) -> Result<()> {
        let path = self.path.display();
        let is_ours = self.number("PRAGMA application_id", [])? == i64::from(APPLICATION_ID);
        ensure!(is_ours, "{path} is not a store of Cortune's results");
        let version = self.number("PRAGMA user_version", [])?;
        ensure!(
            version == i64::from(SCHEMA_VERSION),
            "{path} has schema version {version}, but this Cortune reads only {SCHEMA_VERSION}"
        );
        Ok(())
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&lock(&self.connection)).map_err(|error| anyhow!("{}: {error}", self.path.display()))
    }

    fn number(&self, query: &str, values: impl Params) -> Result<i64> {
        self.with(|db| db.query_row(query, values, |row| row.get(0)))
    }

    fn value<T: DeserializeOwned>(&self, query: &str, values: impl Params) -> Result<Option<T>> {
        let text: Option<String> = self
            .with(|db| db.prepare_cached(query)?.query_row(values, |row| row.get(0)).optional())?;
        text.map(|text| self.parse(&text)).transpose()
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        serde_json::from_str(text).with_context(|| format!("{} is damaged", self.path.display()))
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        self.with(|db| db.prepare_cached(statement)?.execute(values).map(drop))
    }

    /// Finds or adds a subject. If it is new beside an older one of its name, also returns the
    /// names of the inputs that differ. One that has had no search yet still counts as new.
    pub fn subject(&self, name: &str, inputs: &Inputs) -> Result<(SubjectId, Vec<String>)> {
        let row = params![name, serde_json::to_string(inputs)?];
        let newest = "
            SELECT coalesce(max(id) FILTER (WHERE id IN (SELECT subject FROM searches)), max(id))
            FROM subjects WHERE name = ?1";
        let older: Option<i64> = self.with(|db| db.query_row(newest, [name], |row| row.get(0)))?;
        self.execute("INSERT OR IGNORE INTO subjects (name, inputs_json) VALUES (?1, ?2)", row)?;
        let id =
            self.number("SELECT id FROM subjects WHERE name = ?1 AND inputs_json = ?2", row)?;
        let changes = match older.filter(|&older| older < id) {
            Some(older) => self.differences(SubjectId(older), SubjectId(id))?,
            None => Vec::new(),
        };
        Ok((SubjectId(id), changes))
    }

    /// The names of the inputs in which two subjects differ.
    pub fn differences(&self, first: SubjectId, second: SubjectId) -> Result<Vec<String>> {
        let query = "SELECT inputs_json FROM subjects WHERE id = ?1";
        let first: Inputs = self.value(query, [first.0])?.unwrap_or_default();
        let second: Inputs = self.value(query, [second.0])?.unwrap_or_default();
        let names: BTreeSet<&String> = first.keys().chain(second.keys()).collect();
        Ok(names
            .into_iter()
            .filter(|name| first.get(*name) != second.get(*name))
            .cloned()
            .collect())
    }

    /// A stored result, or else what `make` returns, which is stored. A thread that wants a result
    /// that another is making waits for it.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &self,
        (subject, kind, key): (SubjectId, &'static str, &str),
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _claim = Claim::new(self, (subject, kind, key.to_owned()));
        let query = "SELECT value_json FROM results WHERE subject = ?1 AND kind = ?2 AND key = ?3";
        if let Some(value) = self.value(query, params![subject.0, kind, key])? {
            return Ok(value);
        }
        let value = make()?;
        let row = params![subject.0, kind, key, serde_json::to_string(&value)?];
        self.execute("INSERT OR IGNORE INTO results VALUES (?1, ?2, ?3, ?4)", row)?;
        Ok(value)
    }

    /// Finds or adds the search that an experiment describes, and makes it the latest. The budget
    /// and the workers are no part of its identity.
    pub fn search(&self, subject: SubjectId, experiment: &Experiment) -> Result<SearchId> {
        let Experiment { baseline, objectives, space, search, drafts, .. } = experiment;
        let key = cache::hash(serde_json::to_vec(&(baseline, objectives, space, search, drafts))?);
        let statement = "
            INSERT INTO searches (subject, key, recency, experiment_json)
            VALUES (?1, ?2, (SELECT coalesce(max(recency), 0) + 1 FROM searches), ?3)
            ON CONFLICT DO UPDATE SET recency = excluded.recency, experiment_json = ?3";
        self.execute(statement, params![subject.0, key, serde_json::to_string(experiment)?])?;
        let query = "SELECT id FROM searches WHERE subject = ?1 AND key = ?2";
        self.number(query, params![subject.0, key]).map(SearchId)
    }

    /// The search that was started or resumed last.
    pub fn latest(&self) -> Result<Saved> {
        let query = "SELECT id, subject, experiment_json FROM searches ORDER BY recency DESC";
        let row: Option<(i64, i64, String)> =
            self.with(|db| db.query_row(query, [], |row| row.try_into()).optional())?;
        let Some((id, subject, experiment)) = row else {
            bail!("{} holds no search by `cortune tune`", self.path.display());
        };
        let (id, subject) = (SearchId(id), SubjectId(subject));
        Ok(Saved { id, subject, experiment: self.parse(&experiment)?, winner: self.winner(id)? })
    }

    /// A search's winner, unless it has gone on since it last had one.
    pub fn winner(&self, search: SearchId) -> Result<Option<Winner>> {
        let query = "SELECT winner_json FROM searches WHERE id = ?1 AND winner_json IS NOT NULL";
        self.value(query, [search.0])
    }

    /// Sets or clears a search's winner.
    pub fn set_winner(&self, search: SearchId, winner: Option<&Winner>) -> Result<()> {
        let text = winner.map(serde_json::to_string).transpose()?;
        self.execute("UPDATE searches SET winner_json = ?2 WHERE id = ?1", params![search.0, text])
    }

    /// How many trials a search has, and the seconds that it had run for at the last.
    pub fn extent(&self, search: SearchId) -> Result<(usize, f64)> {
        let query = "SELECT count(*), coalesce(max(elapsed), 0) FROM trials WHERE search = ?1";
        let (count, elapsed): (i64, f64) =
            self.with(|db| db.query_row(query, [search.0], |row| row.try_into()))?;
        Ok((count as usize, elapsed))
    }

    /// Adds a trial, which has a binary unless it failed to build.
    pub fn add_trial(
        &self,
        search: SearchId,
        (number, elapsed): (usize, f64),
        settings: &[Setting],
        binary: Option<&str>,
        result: Result<&Measures, &Fault>,
    ) -> Result<()> {
        let [result, settings] =
            [serde_json::to_string(&result)?, serde_json::to_string(settings)?];
        let row = params![search.0, number as i64, binary, elapsed, result, settings];
        self.execute("INSERT INTO trials VALUES (?1, ?2, ?3, ?4, ?5, ?6)", row)
    }

    /// What one trial changes in the baseline.
    pub fn settings(&self, search: SearchId, number: usize) -> Result<Vec<Setting>> {
        let query = "SELECT settings_json FROM trials WHERE search = ?1 AND number = ?2";
        self.value(query, [search.0, number as i64])?.context("the store lacks a trial")
    }

    /// The trials of a search, up to the number `last`.
    pub fn trials(&self, search: SearchId, last: Option<usize>) -> Result<Vec<Trial>> {
        let query = "
            SELECT number, elapsed, result_json, settings_json, EXISTS (
                SELECT 1 FROM trials AS earlier WHERE earlier.search = this.search
                AND earlier.binary = this.binary AND earlier.number < this.number)
            FROM trials AS this WHERE search = ?1 AND number <= ?2 ORDER BY number";
        let last = last.and_then(|last| i64::try_from(last).ok()).unwrap_or(i64::MAX);
        let rows: Vec<(i64, f64, String, String, bool)> = self.with(|db| {
            db.prepare(query)?.query_map([search.0, last], |row| row.try_into())?.collect()
        })?;
        let mut trials = Vec::new();
        for (number, elapsed, result, settings, duplicate) in rows {
            let result: Result<Measures, Fault> = self.parse(&result)?;
            let settings: Vec<Setting> = self.parse(&settings)?;
            trials.push(Trial {
                number: number as usize,
                settings: settings.iter().map(Setting::to_string).collect(),
                measures: result.as_ref().ok().copied(),
                failure: result.err(),
                duplicate,
                elapsed,
            });
        }
        Ok(trials)
    }
}

/// What the latest search in a store has found, also while it runs.
pub fn read_summary(path: &Path) -> Result<Summary> {
    let store = Store::open_shared(path)?;
    let Saved { id, experiment, winner, .. } = store.latest()?;
    let budget = experiment.budget.most_evaluations();
    let mut trials = store.trials(id, budget)?;
    let (mut searched, mut checked) = (Front::default(), Front::default());
    // The same measures stand for the same binary.
    let rejected: Vec<_> = (winner.iter().flat_map(|winner| &winner.passed_over))
        .filter_map(|(&number, fault)| Some((trials.get(number)?.measures?, fault)))
        .collect();
    for trial in &mut trials {
        let passed_over = rejected.iter().find(|it| Some(it.0) == trial.measures).map(|it| it.1);
        if let Some(Some(fault)) = passed_over {
            (trial.measures, trial.failure) = (None, Some(fault.clone()));
        }
        if let Some(costs) = trial.measures.and_then(|it| it.all(&experiment.objectives)) {
            if passed_over.is_none() {
                checked.offer(costs.clone(), trial.number);
            }
            searched.offer(costs, trial.number);
        }
    }
    let best = searched.items().next().copied();
    let places: Vec<String> = experiment.targets.iter().cloned().map(String::from).collect();
    let (verdict, ranking) = winner.map(|it| (it.verdict, it.ranking)).unzip();
    Ok(Summary {
        target: format!("{} on {}", experiment.board.display(), places.join(", ")),
        modelled: experiment.targets == [Target::Emulator],
        name: experiment.name,
        strategy: experiment.search.strategy.to_string(),
        seed: experiment.search.seed,
        objectives: experiment.objectives,
        budget,
        trials,
        best,
        front: checked.items().copied().collect(),
        verdict,
        ranking: ranking.unwrap_or_default(),
    })
}

/// A thread's right to make one result.
struct Claim<'a> {
    store: &'a Store,
    key: (SubjectId, &'static str, String),
}

impl<'a> Claim<'a> {
    fn new(store: &'a Store, key: (SubjectId, &'static str, String)) -> Self {
        let free = store.made.wait_while(lock(&store.making), |making| making.contains(&key));
        free.expect("no thread panics with the lock").insert(key.clone());
        Self { store, key }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.store.making).remove(&self.key);
        self.store.made.notify_all();
    }
}

/// False for NFS, Lustre, FUSE and whatever else is not known to serve one machine alone.
fn is_on_local_disk(path: &Path) -> bool {
    /// The kernel's numbers for ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlays.
    const LOCAL: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];
    rustix::fs::statfs(path).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no thread panics with the lock")
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn store() -> (tempfile::TempDir, Store, SubjectId) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("a.db")).unwrap();
        let (subject, _) = store.subject("a", &Inputs::new()).unwrap();
        (folder, store, subject)
    }

    #[test]
    fn threads_that_want_one_result_make_it_once() {
        let (_folder, store, subject) = store();
        let made = AtomicUsize::new(0);
        let get = |item: usize| {
            let make = || Ok(made.fetch_add(1, Ordering::Relaxed));
            store.remember((subject, "run", &(item / 20).to_string()), make)
        };
        crate::tune::queue::map(8, 0..100, get).unwrap();
        assert_eq!(made.into_inner(), 5);
    }

    #[test]
    fn a_full_disk_loses_nothing_that_was_stored() {
        let (_folder, store, subject) = store();
        store.number("PRAGMA max_page_count = 20", []).unwrap();
        let put = |store: &Store, key: usize, text: &str| {
            store.remember((subject, "run", &key.to_string()), || Ok(text.repeat(5000)))
        };
        let stored = (0..).take_while(|&key| put(&store, key, "a").is_ok()).count();
        assert!(stored > 0 && put(&store, stored, "a").unwrap_err().to_string().contains("full"));

        let path = store.path().to_owned();
        drop(store);
        let store = Store::open(&path).unwrap();
        assert!((0..stored).all(|key| put(&store, key, "b").unwrap().starts_with('a')));
        assert!(put(&store, stored, "b").unwrap().starts_with('b'));
    }

    #[test]
    fn refuses_a_second_writer_and_a_later_schema() {
        let (_folder, store, _) = store();
        let error = |result: Result<Store>| result.err().unwrap().to_string();
        assert!(error(Store::open(store.path())).contains("another cortune"));
        store.execute("PRAGMA user_version = 2", []).unwrap();
        assert!(error(Store::open_shared(store.path())).contains("schema version 2"));
    }
}
