//! What C and C++ headers declare, as libclang sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clang::diagnostic::Severity;
use clang::{Availability, Clang, Entity, EntityKind, Index, Linkage, Unsaved, Visibility};

use super::ir::Place;

/// The empty file into which the headers are included.
const HOLDER: &str = "cortune-headers";
const ERRORS_SHOWN: usize = 3;

/// A function or a variable with external linkage.
#[derive(Debug)]
pub struct Declaration {
    /// A constructor or a destructor has several. The first is the one that callers need.
    pub symbols: Vec<String>,
    pub place: Place,
    /// False if users can do without a definition in the library, as for an inline function.
    pub is_required: bool,
}

#[derive(Debug, Default)]
pub struct Interface {
    /// By their first symbol.
    pub declarations: BTreeMap<String, Declaration>,
    /// The qualified names of the classes that are defined.
    pub classes: BTreeSet<String>,
    /// Those of templates and inline functions, whose instances and statics are the users' too.
    pub shared: BTreeSet<String>,
}

/// libclang, which is loaded only for the commands that need it.
pub struct Reader(Clang);

impl Reader {
    /// Loads the libclang in `folder`. No other thread may be running.
    pub fn load(folder: &Path) -> Result<Self> {
        // SAFETY: no other thread reads the environment.
        unsafe { std::env::set_var("LIBCLANG_PATH", folder) };
        let advice = |error| anyhow!("{error}; install libclang-{}-dev", super::VERSION);
        Ok(Self(Clang::new().map_err(advice)?))
    }

    /// Reads `headers`, and those that they include from their own folders.
    pub fn read(&self, headers: &[PathBuf], flags: &[String]) -> Result<Interface> {
        let mut arguments = flags.to_vec();
        for header in headers {
            arguments.extend(["-include".to_owned(), header.to_string_lossy().into_owned()]);
        }
        let index = Index::new(&self.0, false, false);
        let unit = (index.parser(HOLDER).arguments(&arguments))
            .unsaved(&[Unsaved::new(HOLDER, "")])
            .parse()
            .map_err(|_| anyhow!("clang does not accept the flags {}", flags.join(" ")))?;
        let diagnostics = unit.get_diagnostics();
        let errors = diagnostics.iter().filter(|it| it.get_severity() >= Severity::Error);
        let errors: Vec<_> = errors.take(ERRORS_SHOWN).map(ToString::to_string).collect();
        if !errors.is_empty() {
            bail!("the headers do not compile; do they need -I or -D?\n{}", errors.join("\n"));
        }
        let folders: Vec<_> = headers.iter().filter_map(|header| header.parent()).collect();
        let mut interface = Interface::default();
        interface.visit(unit.get_entity(), "", &folders);
        Ok(interface)
    }
}

impl Interface {
    fn visit(&mut self, parent: Entity, scope: &str, folders: &[&Path]) {
        for entity in parent.get_children() {
            let Some(place) = public_place(entity, folders) else { continue };
            let name = qualified(entity, scope);
            match entity.get_kind() {
                EntityKind::LinkageSpec | EntityKind::UnexposedDecl | EntityKind::FriendDecl => {
                    self.visit(entity, scope, folders);
                }
                EntityKind::Namespace => self.visit(entity, &name, folders),
                EntityKind::ClassDecl | EntityKind::StructDecl | EntityKind::UnionDecl
                    if entity.is_definition() =>
                {
                    self.visit(entity, &name, folders);
                    self.classes.insert(name);
                }
                EntityKind::ClassTemplate | EntityKind::FunctionTemplate => {
                    self.shared.insert(name);
                }
                EntityKind::FunctionDecl
                | EntityKind::Method
                | EntityKind::Constructor
                | EntityKind::Destructor
                | EntityKind::ConversionFunction
                | EntityKind::VarDecl => self.declare(entity, name, place),
                _ => {}
            }
        }
    }

    fn declare(&mut self, entity: Entity, name: String, place: Place) {
        if entity.get_linkage() != Some(Linkage::External) {
            return;
        }
        let variants = entity.get_mangled_names().unwrap_or_default();
        let symbols: Vec<_> = entity.get_mangled_name().into_iter().chain(variants).collect();
        let Some(first) = symbols.first().cloned() else { return };
        let is_defined = entity.get_definition().is_some() || entity.is_inline_function();
        if is_defined {
            self.shared.insert(name);
        }
        let is_required = !is_defined && needs_definition(entity);
        let declaration = Declaration { symbols, place, is_required };
        self.declarations.entry(first).or_insert(declaration).is_required &= is_required;
    }
}

fn needs_definition(entity: Entity) -> bool {
    let is_constant = entity.get_kind() == EntityKind::VarDecl
        && entity
            .evaluate()
            .is_some_and(|value| !matches!(value, clang::EvaluationResult::Unexposed));
    // Declaring a private member and never defining it is the old way to forbid its use.
    let is_private = entity.get_accessibility() == Some(clang::Accessibility::Private);
    !(is_constant
        || is_private
        || is_declared_weak(entity)
        || entity.is_pure_virtual_method()
        || entity.is_defaulted()
        || entity.get_availability() == Availability::Unavailable
        || entity.get_visibility() == Some(Visibility::Hidden))
}

/// libclang has no name for this attribute, but prints it.
fn is_declared_weak(entity: Entity) -> bool {
    entity.has_attributes() && {
        let text = entity.get_pretty_printer().print();
        text.contains("((weak") || text.contains("gnu::weak")
    }
}

/// An entity that is defined outside its scope, as in `void A::f() {}`, knows its own.
fn qualified(entity: Entity, scope: &str) -> String {
    let is_outside = entity.get_semantic_parent() != entity.get_lexical_parent();
    let scope = match entity.get_semantic_parent().filter(|_| is_outside) {
        Some(parent) => {
            let outer = std::iter::successors(Some(parent), Entity::get_semantic_parent);
            let named = outer.filter(|it| it.get_kind() != EntityKind::TranslationUnit);
            let mut names: Vec<_> = named.filter_map(|it| it.get_name()).collect();
            names.reverse();
            names.join("::")
        }
        None => scope.to_owned(),
    };
    let name = entity.get_name().unwrap_or_default();
    if scope.is_empty() { name } else { format!("{scope}::{name}") }
}

fn public_place(entity: Entity, folders: &[&Path]) -> Option<Place> {
    let location = entity.get_location().filter(|it| !it.is_in_system_header())?;
    let location = location.get_expansion_location();
    let file = location.file?.get_path();
    let place = Place::new(&file.to_string_lossy(), location.line, location.column);
    folders.iter().any(|folder| Path::new(&*place.file).starts_with(folder)).then_some(place)
}
