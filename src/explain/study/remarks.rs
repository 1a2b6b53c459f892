//! Finds the remarks that are about a loop, and holds them against its run.

use std::collections::HashSet;

use super::versions::{self, Course};
use super::{Family, Subject};
use crate::explain::loops::Fingerprint;
use crate::explain::notes::{self, Note};
use crate::explain::obstacles::Scene;
use crate::explain::remedies::has_undone_work;
use crate::llvm::ir::{Place, Value};
use crate::llvm::remarks::Remark;

impl<'a> Subject<'a> {
    /// What the passes said of a loop, and what the run says of the versions that they made.
    pub(super) fn said_of(&self, family: &Family<'a>) -> (Vec<Note>, Vec<Note>) {
        let Some(model) = family.model else { return Default::default() };
        let mut remarks = self.remarks_on(model);
        if self.has_only_scalar_code(model) {
            remarks.retain(|it| !notes::has_vectorised(it));
        }
        let said = notes::from_remarks(&remarks, Some(&self.scene(model)));
        if !self.survey.code.has_run {
            return (said, Vec::new());
        }
        let course = self.course(family);
        let nest =
            std::iter::successors(self.ir.loops[model].parent, |&it| self.ir.loops[it].parent);
        let in_nest = |outer| {
            let remarks = self.remarks_on(outer);
            let is_whole =
                remarks.iter().any(|it| it.is_applied && it.message.contains("the outer loop"));
            versions::idle_vectors(&course, &remarks, false, &self.scene(outer))
                .filter(|_| is_whole)
        };
        let idle = versions::idle_vectors(&course, &remarks, true, &self.scene(model))
            .or_else(|| nest.filter_map(in_nest).next())
            .or_else(|| versions::idle_steps(&course, &remarks))
            .or_else(|| versions::idle_hints(&course, &remarks));
        (said, Vec::from_iter(idle))
    }

    fn kin(&self, model: usize) -> impl Iterator<Item = usize> {
        (0..self.ir.loops.len()).filter(move |&it| self.are_akin(Some(it), Some(model)))
    }

    /// The instructions of a loop, with those of the loops inside it.
    fn values_in(&self, around: usize) -> impl Iterator<Item = &Value> {
        let blocks = (0..self.ir.blocks.len())
            .filter(move |&block| self.ir.loops_around(block).any(|it| it == around));
        blocks.flat_map(|block| &self.ir.blocks[block].code).map(|&it| &self.ir.values[it])
    }

    fn scene(&self, model: usize) -> Scene<'_> {
        let values = self.kin(model).flat_map(|it| self.values_in(it)).collect();
        Scene { ir: &self.ir, values, inputs: self.survey.builds.inputs }
    }

    /// Whether vector loops were made only for copies that other calls have inlined.
    fn has_only_scalar_code(&self, model: usize) -> bool {
        let calls = |index: usize| self.ir.loops[index].start.get(1..);
        let is_vector = |index: &usize| self.values_in(*index).any(|it| it.signature.contains('<'));
        let vectors: Vec<_> = self.kin(model).filter(is_vector).collect();
        !vectors.is_empty() && vectors.iter().all(|&it| calls(it) != calls(model))
    }

    fn course(&self, family: &Family<'a>) -> Course<'a> {
        let (code, hottest) = (self.survey.code, family.versions[0]);
        let print = Fingerprint::of(code, hottest);
        let ran = self.code().filter(|it| print.holds(&code.places(it))).collect();
        let line = |place: &Place| (place.file.clone(), place.line);
        let start = self.start_of(family.model).first().map(line);
        let function = self.focus.function.map_or(&[][..], |it| &it.code);
        let is_at_start = |at: &usize| code.places(&function[*at]).first().map(line) == start;
        let around_start =
            (0..function.len()).filter(is_at_start).map(|at| &function[at..]).collect();
        Course {
            hottest,
            ran,
            around_start,
            was_undone: self.focus.function.is_some_and(has_undone_work),
        }
    }

    /// The remarks on any version of a loop.
    pub(super) fn remarks_on(&self, model: usize) -> Vec<&'a Remark> {
        let key = |place: &Place| (place.line, place.column, place.file_name().to_owned());
        let kin = self.kin(model);
        let mut places: HashSet<_> =
            kin.flat_map(|it| self.fingerprints[it].innermost()).map(key).collect();
        // An inner loop's set-up lies in this one, but what is said of its start is said of it.
        for other in self.ir.loops.iter().filter_map(|it| it.start.first()) {
            places.remove(&key(other));
        }
        let start = self.ir.loops[model].start.first().map(key);
        let is_alone =
            start.is_none() && self.fingerprints.iter().all(|it| it.innermost().is_empty());
        let is_about = |remark: &&Remark| {
            let is_ours = remark.function == self.focus.symbol;
            // LLVM's early loop passes ran before the loop was inlined here.
            if !is_ours && (!remark.is_applied || remark.pass.starts_with("cortune-")) {
                return false;
            }
            let file_name = remark.file.rsplit('/').next().unwrap_or_default().to_owned();
            let place = (remark.line, remark.column, file_name);
            let is_exact = !self.ir.loops[model].is_vague();
            let is_start = |start: &(u32, u32, String)| {
                *start == place || !is_exact && (start.0, &start.2) == (place.0, &place.2)
            };
            start.as_ref().is_some_and(is_start) || is_ours && (is_alone || places.contains(&place))
        };
        self.remarks.iter().filter(is_about).collect()
    }
}
