//! Gives unoptimised IR what a declaration in the source would, and fits Rust's to a core.

use std::path::Path;

use anyhow::{Result, ensure};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Linkage;
use inkwell::targets::TargetData;
use inkwell::types::{AnyType, AnyTypeEnum};
use inkwell::values::FunctionValue;

use super::Module;

/// What NEON's hints ask for, in bytes.
const VECTOR_ALIGNMENT: u32 = 16;
/// No vector loop runs long on an object with fewer bytes.
const SMALLEST_ARRAY: u64 = 64;

impl Module<'_> {
    /// Makes a function's pointer parameters `restrict`. Says whether any was not.
    pub(crate) fn restrict_parameters(&self, symbol: &str) -> bool {
        self.mark_pointers(symbol, ("noalias", 0), &["noalias", "byval"])
    }

    /// Assumes that they are aligned for NEON, references apart. Says whether there are any.
    pub(crate) fn align_parameters(&self, symbol: &str) -> bool {
        self.mark_pointers(symbol, ("align", VECTOR_ALIGNMENT.into()), &["align"])
    }

    fn mark_pointers(&self, symbol: &str, (name, value): (&str, u64), unless: &[&str]) -> bool {
        let Some(function) = self.0.get_function(symbol) else { return false };
        let pointers = (0..).zip(function.get_param_iter()).filter(|(_, it)| it.is_pointer_value());
        let places: Vec<_> = pointers
            .map(|(index, _)| AttributeLoc::Param(index))
            .filter(|&place| !unless.iter().any(|name| has(function, place, name)))
            .collect();
        let kind = Attribute::get_named_enum_kind_id(name);
        for &place in &places {
            function.add_attribute(place, self.0.get_context().create_enum_attribute(kind, value));
        }
        !places.is_empty()
    }

    /// Aligns the large arrays and structs that it defines, global and local, for NEON.
    pub(crate) fn align_arrays(&self) {
        let layout = TargetData::create(&self.0.get_data_layout().as_str().to_string_lossy());
        let is_large = |kind: &dyn AnyType| {
            matches!(
                kind.as_any_type_enum(),
                AnyTypeEnum::ArrayType(_) | AnyTypeEnum::StructType(_)
            ) && layout.get_abi_size(kind) >= SMALLEST_ARRAY
        };
        for global in self.0.get_globals().filter(|it| !it.is_declaration()) {
            // The objects of a named section may make up a table, which padding would break.
            let is_variable = global.get_section().is_none()
                && ![Linkage::Private, Linkage::Appending].contains(&global.get_linkage());
            if is_variable && is_large(&global.get_value_type()) {
                global.set_alignment(global.get_alignment().max(VECTOR_ALIGNMENT));
            }
        }
        for entry in self.0.get_functions().filter_map(FunctionValue::get_first_basic_block) {
            for local in entry.get_instructions() {
                if local.get_allocated_type().is_ok_and(|kind| is_large(&kind))
                    && local.get_alignment().is_ok_and(|it| it < VECTOR_ALIGNMENT)
                {
                    local.set_alignment(VECTOR_ALIGNMENT).expect("a local has an alignment");
                }
            }
        }
    }

    /// The functions of Rust's library that it calls in order to panic, and to unwind.
    pub(crate) fn rust_panics(&self) -> Vec<String> {
        let declared = self.0.get_functions().filter(|it| it.count_basic_blocks() == 0);
        let panic = |function: FunctionValue| {
            let symbol = function.get_name().to_string_lossy().into_owned();
            let is_rusts = rustc_demangle::try_demangle(&symbol).is_ok();
            let is_panic = is_rusts && has(function, AttributeLoc::Function, "noreturn");
            (is_panic || symbol == "rust_eh_personality").then_some(symbol)
        };
        declared.filter_map(panic).collect()
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        ensure!(self.0.write_bitcode_to_path(path), "cannot write {}", path.display());
        Ok(())
    }
}

fn has(function: FunctionValue, place: AttributeLoc, name: &str) -> bool {
    function.get_enum_attribute(place, Attribute::get_named_enum_kind_id(name)).is_some()
}
