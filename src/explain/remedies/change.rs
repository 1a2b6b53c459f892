//! Builds the program in another way, without editing it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use inkwell::context::Context;

use crate::explain::build::{Builds, Compiler, WITHOUT_IR_PASSES, finish};
use crate::explain::inputs::{Kind, Unit};
use crate::explain::parallel::in_parallel;
use crate::llvm::Module;

/// A function of the source: its unit and its symbol.
pub type Routine = (usize, String);

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Change {
    /// Flags for each file and for the link.
    pub added: Vec<String>,
    pub dropped: Vec<String>,
    /// Flags for the link alone.
    pub linked: Vec<String>,
    /// Functions whose pointer parameters become `restrict`.
    pub restricted: Vec<Routine>,
    /// Functions whose pointer parameters are taken to be aligned.
    pub aligned: Vec<Routine>,
    pub aligns_arrays: bool,
}

impl Change {
    pub fn adding(flags: &[impl ToString]) -> Self {
        Self { added: flags.iter().map(ToString::to_string).collect(), ..Self::default() }
    }

    pub fn with(mut self, other: Self) -> Self {
        self.added.extend(other.added);
        self.dropped.extend(other.dropped);
        self.linked.extend(other.linked);
        self.restricted.extend(other.restricted);
        self.aligned.extend(other.aligned);
        self.aligns_arrays |= other.aligns_arrays;
        self
    }

    pub fn routines(&self) -> impl Iterator<Item = &Routine> {
        self.restricted.iter().chain(&self.aligned)
    }

    /// Makes the program in `folder`. Also gives the functions that had parameters to change.
    pub fn build(&self, builds: &Builds, folder: &Path) -> Result<(PathBuf, Vec<String>)> {
        let compiled = in_parallel(&builds.largest_first(), |&index| {
            Ok((index, self.compile(builds, index, &folder.join(format!("{index}.o")))?))
        });
        let mut compiled = compiled.into_iter().collect::<Result<Vec<_>>>()?;
        compiled.sort();
        let (objects, changed): (Vec<_>, Vec<_>) = compiled.into_iter().map(|it| it.1).unzip();
        let added = [&self.added[..], &self.linked].concat();
        let program =
            builds.link_with(Compiler::Cortune, &objects, &added, &self.dropped, folder)?;
        Ok((program, changed.concat()))
    }

    fn compile(
        &self,
        builds: &Builds,
        index: usize,
        object: &Path,
    ) -> Result<(PathBuf, Vec<String>)> {
        let mut unit = builds.inputs.units[index].clone();
        let edits_ir = self.aligns_arrays || self.routines().any(|(home, _)| *home == index);
        let is_untouched = !edits_ir && self.added.is_empty() && self.dropped.is_empty();
        if is_untouched || unit.kind == Kind::Assembly {
            return Ok((builds.object(Compiler::Cortune, index), Vec::new()));
        }
        unit.flags.retain(|flag| !self.dropped.contains(flag));
        unit.flags.extend_from_slice(&self.added);
        // A trial that fails is only dropped, so it is to leave no report behind.
        unit.flags.push("-fno-crash-diagnostics".to_owned());
        let (mut source, mut changed) = (builds.source(index), Vec::new());
        if edits_ir {
            let edited = object.with_extension("bc");
            changed = self.edit(builds, (index, &unit), &source, &edited)?;
            source = edited;
        }
        finish(builds.on_unit(Compiler::Cortune, &unit, &[])?.arg(source).arg("-o").arg(object))?;
        Ok((object.to_owned(), changed))
    }

    fn edit(
        &self,
        builds: &Builds,
        (index, unit): (usize, &Unit),
        source: &Path,
        edited: &Path,
    ) -> Result<Vec<String>> {
        let mut front_end = builds.on_unit(Compiler::Cortune, unit, &["-emit-llvm"])?;
        finish(front_end.args(WITHOUT_IR_PASSES).arg(source).arg("-o").arg(edited))?;
        let context = Context::create();
        let module = Module::read(&context, edited)?;
        if self.aligns_arrays {
            module.align_arrays();
        }
        let is_here = |routine: &&Routine| routine.0 == index;
        let restricted =
            self.restricted.iter().filter(is_here).filter(|it| module.restrict_parameters(&it.1));
        let aligned =
            self.aligned.iter().filter(is_here).filter(|it| module.align_parameters(&it.1));
        let changed = restricted.chain(aligned).map(|(_, symbol)| symbol.clone()).collect();
        module.write(edited)?;
        Ok(changed)
    }
}
