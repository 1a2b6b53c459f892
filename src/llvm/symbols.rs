//! Symbols: their C++ and Rust names, and those that bitcode defines.

use anyhow::{Result, anyhow};
use inkwell::GlobalVisibility;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;
use llvm_sys::core::{LLVMGetFirstGlobalAlias, LLVMGetNextGlobalAlias};

use super::catalog::long_suffix;
use super::shim;

/// Such as `ns::f(int)`. A symbol that is not mangled stands for itself.
pub fn demangle(symbol: &str) -> String {
    spell(symbol, true)
}

/// Such as `ns::f`, without parameters or a return type.
pub fn short_name(symbol: &str) -> String {
    spell(symbol, false)
}

/// The plugin may move a function's code for long runs into one of this name, right behind it.
pub fn long_version(symbol: &str) -> String {
    format!("{symbol}{}", long_suffix())
}

/// The function of the source that a symbol, demangled or not, belongs to.
pub fn owner_of(name: &str) -> &str {
    let long = long_suffix();
    name.strip_suffix(long).or_else(|| name.strip_suffix(&format!(" ({long})"))).unwrap_or(name)
}

/// A C++ name without its template arguments.
pub fn abridged(name: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for (index, character) in name.char_indices() {
        let is_operator =
            name[..index].trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        depth -= i32::from(character == '>' && depth > 0);
        text.extend((depth == 0).then_some(character));
        // Rust writes `<Type as Trait>::method`.
        depth += i32::from(character == '<' && !is_operator && index > 0);
    }
    text.replace("__cxx11::", "")
}

fn spell(symbol: &str, with_parameters: bool) -> String {
    if let Ok(rusts) = rustc_demangle::try_demangle(symbol) {
        return format!("{rusts:#}");
    }
    let Ok(text) = shim::c_string(symbol) else { return symbol.to_owned() };
    // SAFETY: the string and the sink outlive the call.
    shim::collect_text(|sink| unsafe {
        shim::cortuneDemangle(text.as_ptr(), with_parameters.into(), sink);
    })
    .concat()
}

/// A symbol that other files can link to.
pub struct Global {
    pub name: String,
    pub is_weak: bool,
    pub is_hidden: bool,
}

/// The target of some bitcode, whichever that is, and the external symbols that it defines.
pub fn defined_in(bitcode: &[u8]) -> Result<(String, Vec<Global>)> {
    let context = Context::create();
    let buffer = MemoryBuffer::create_from_memory_range_copy(bitcode, "bitcode");
    let module = context.create_module_from_ir(buffer).map_err(|error| {
        anyhow!("damaged bitcode: {}", error.to_string_lossy().lines().next().unwrap_or_default())
    })?;
    let functions = module.get_functions().map(|function| function.as_global_value());
    let all = functions.chain(module.get_globals()).chain(aliases(&module));
    let describe = |global: GlobalValue| {
        let is_weak = match global.get_linkage() {
            Linkage::External | Linkage::Common => false,
            Linkage::WeakAny | Linkage::WeakODR | Linkage::LinkOnceAny | Linkage::LinkOnceODR => {
                true
            }
            _ => return None,
        };
        // A leading 1 marks a name that was given with `asm`.
        let name = global.get_name().to_string_lossy().trim_start_matches('\u{1}').to_owned();
        let is_hidden = global.get_visibility() == GlobalVisibility::Hidden;
        Some(Global { name, is_weak, is_hidden })
    };
    let globals = all.filter(|global| !global.is_declaration()).filter_map(describe).collect();
    Ok((module.get_triple().as_str().to_string_lossy().into_owned(), globals))
}

fn aliases<'context>(module: &Module<'context>) -> Vec<GlobalValue<'context>> {
    let mut found = Vec::new();
    // SAFETY: the module is live, and an alias is a global value.
    unsafe {
        let mut alias = LLVMGetFirstGlobalAlias(module.as_mut_ptr());
        while !alias.is_null() {
            found.push(GlobalValue::new(alias));
            alias = LLVMGetNextGlobalAlias(alias);
        }
    }
    found
}
