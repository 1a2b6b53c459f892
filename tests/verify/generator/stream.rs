//! The arrays that a loop walks through, and exactly which of their elements it touches.

use super::value::{Type, Value};

/// As in `struct extent` of `harness.h`.
const MOST_DIMENSIONS: usize = 5;

/// How the source spells an access.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spelling {
    /// `a[3 * i + 1]`
    Index,
    /// `a[1]`, with `a += 3` at the end of the iteration.
    Walk,
    /// `a[i].m1`
    Struct,
    /// Like `Index`, in a global array.
    Global,
}

/// One loop's part of an index: `step * variable`, with `variable` below `count`.
#[derive(Debug, Clone)]
pub struct Dimension {
    pub variable: &'static str,
    pub step: String,
    pub count: String,
}

#[derive(Debug)]
pub struct Stream {
    pub name: String,
    pub ty: Type,
    pub spelling: Spelling,
    /// The number of neighbouring elements that belong to one iteration.
    pub members: i32,
    /// The first is that of the loop which a walk follows.
    pub dimensions: Vec<Dimension>,
    pub is_restrict: bool,
    pub may_overlap: bool,
    pub is_written: bool,
    /// The lowest and highest constant offset used.
    pub offsets: Option<(i32, i32)>,
}

impl Stream {
    pub fn touch(&mut self, offset: i32) {
        let (first, last) = self.offsets.unwrap_or((offset, offset));
        self.offsets = Some((first.min(offset), last.max(offset)));
    }

    /// The element `offset` past this iteration's first.
    pub fn element(&mut self, offset: i32) -> Value {
        self.touch(offset);
        let term = |Dimension { variable, step, .. }: &Dimension| match step.as_str() {
            "1" => variable.to_string(),
            _ => format!("{step} * {variable}"),
        };
        let mut terms: Vec<_> = self.dimensions.iter().map(term).collect();
        let (mut rest, mut member) = (offset, String::new());
        match self.spelling {
            Spelling::Walk => terms.clear(),
            Spelling::Struct => {
                terms = vec!["i".to_owned()];
                (rest, member) = (offset / self.members, format!(".m{}", offset % self.members));
            }
            Spelling::Index | Spelling::Global => {}
        }
        if rest != 0 || terms.is_empty() {
            terms.push(rest.to_string());
        }
        Value::any(format!("{}[{}]{member}", self.name, terms.join(" + ")), self.ty)
    }

    /// What must stand before the function.
    pub fn declaration(&self) -> Option<String> {
        let Self { name, ty, members, .. } = self;
        let fields: Vec<_> = (0..*members).map(|member| format!("m{member}")).collect();
        match self.spelling {
            Spelling::Struct => {
                Some(format!("struct {name}_group {{ {ty} {}; }};", fields.join(", ")))
            }
            Spelling::Global => {
                Some(format!("{ty} {name}[{members} * MOST_TRIPS + {}];", self.offsets?.1))
            }
            Spelling::Index | Spelling::Walk => None,
        }
    }

    pub fn parameter(&self) -> Option<String> {
        let element = match self.spelling {
            Spelling::Global => return None,
            Spelling::Struct => format!("struct {}_group", self.name),
            Spelling::Index | Spelling::Walk => self.ty.to_string(),
        };
        let constness = if self.is_written { "" } else { "const " };
        Some(format!(
            "{constness}{element} *{}{}",
            if self.is_restrict { "restrict " } else { "" },
            self.name
        ))
    }

    /// The statement with which the caller gets its data.
    pub fn allocation(&self) -> String {
        let (first, last) = self.offsets.unwrap_or_default();
        let mut dimensions: Vec<_> = self
            .dimensions
            .iter()
            .map(|Dimension { step, count, .. }| format!("{{{step}, {count}}}"))
            .collect();
        dimensions.resize(MOST_DIMENSIONS, "{0, 1}".to_owned());
        let data = format!(
            "{:?}, &(struct extent){{{first}, {last}, {{{}}}}}",
            self.ty,
            dimensions.join(", ")
        );
        match (self.spelling, self.may_overlap) {
            (Spelling::Global, _) => format!("use_global({data}, {});", self.name),
            (_, false) => format!("void *{} = own_buffer({data});", self.name),
            (_, true) => format!("void *{} = shared_buffer({data});", self.name),
        }
    }

    /// The statement that ends an iteration.
    pub fn advance(&self) -> Option<String> {
        (self.spelling == Spelling::Walk)
            .then(|| format!("{} += {};", self.name, self.dimensions[0].step))
    }
}
