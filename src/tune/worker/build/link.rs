//! Links a plan's objects, unless the same ones have been linked before.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::plan::{Link, Word};
use super::unit::Recipe;
use super::{QUIET_FLAGS, Shop};
use crate::compile::Compilation;
use crate::config::{Pipeline, cache};
use crate::tune::worker::cache::{Patience, key};
use crate::tune::worker::child;

/// Each worker has one core.
const ONE_THREAD: &str = "-Wl,--threads=1,--thinlto-jobs=1";
const THIN_CACHE_POLICY: &str =
    "-Wl,--thinlto-cache-policy=prune_interval=1m:cache_size_bytes=128m";
const BITCODE_MAGIC: &[u8] = b"BC";

/// The linker's command lines, which clang has to work out only once for each link.
#[derive(Default)]
pub struct Linker(HashMap<String, Vec<String>>);

impl Linker {
    /// For one `link`, the paths must be the same each time.
    pub fn link(
        &mut self,
        shop: &Shop,
        link: &Link,
        recipe: &Recipe,
        objects: &[PathBuf],
        output: &Path,
    ) -> Result<()> {
        let mut hashes = Vec::new();
        let mut compiles = false;
        for object in objects {
            let contents = fs::read(object)?;
            compiles |= contents.starts_with(BITCODE_MAGIC);
            hashes.push(cache::hash(contents));
        }
        let Pipeline { level, lto, profile, .. } = &recipe.identity;
        let options = compiles.then(|| recipe.identity.linker_options()).transpose()?;
        let settings = options.map(|options| (level, lto, profile, options));
        let arguments = arguments(link, objects, output);

        let make = || {
            if !compiles {
                return execute(shop, link, self.plain_command(shop, link, arguments)?);
            }
            // lld's cache knows nothing of the options, so each set of them gets its own.
            let (folder, _in_use) = shop.recent.subfolder(&key(&(link, &settings))?)?;
            let cache = format!("--thinlto-cache-dir={}", folder.display());
            let mut command = driver(link, arguments, recipe.pipeline)?;
            command.args(["-Xlinker", &cache, THIN_CACHE_POLICY]);
            execute(shop, link, command)
        };
        let key = key(&(link, hashes, &settings))?;
        shop.recent.fetch(&key, output, Patience::Wait, make).map(drop)
    }

    fn plain_command(
        &mut self,
        shop: &Shop,
        link: &Link,
        arguments: Vec<String>,
    ) -> Result<Command> {
        let key = key(link)?;
        if !self.0.contains_key(&key) {
            let mut clang = driver(link, arguments, &Pipeline::default())?;
            clang.arg("-###").current_dir(&link.folder);
            let printed = child::execute("linking", &shop.limits, &mut clang)?;
            let words = printed.lines().next_back().and_then(shlex::split);
            self.0.insert(key.clone(), words.context("clang names no linker")?);
        }
        let (linker, arguments) = self.0[&key].split_first().context("clang names no linker")?;
        let mut command = Command::new(linker);
        command.args(arguments);
        Ok(command)
    }
}

fn arguments(link: &Link, objects: &[PathBuf], output: &Path) -> Vec<String> {
    let words = link.words.iter().map(|word| match word {
        Word::Text(text) => text.clone(),
        Word::Object(index) => objects[*index].display().to_string(),
    });
    let ours = QUIET_FLAGS.into_iter().chain([ONE_THREAD, "-o"]).map(String::from);
    words.chain(ours).chain([output.display().to_string()]).collect()
}

fn driver(link: &Link, arguments: Vec<String>, pipeline: &Pipeline) -> Result<Command> {
    Compilation::with_pipeline(link.language, arguments, pipeline)?.command()
}

fn execute(shop: &Shop, link: &Link, mut command: Command) -> Result<()> {
    child::execute("linking", &shop.limits, command.current_dir(&link.folder)).map(drop)
}
