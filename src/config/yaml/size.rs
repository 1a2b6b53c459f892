//! Refuses YAML that is small as text but would take minutes or gigabytes to load.

use std::collections::HashMap;
use std::ffi::CStr;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

/// The scanner's time grows with the square of the depth.
const MOST_DEPTH: usize = 64;
/// What all aliases together may stand for.
const MOST_ALIASED_BYTES: u64 = 16 << 20;
/// About what a value takes in memory, beside its text.
const NODE_BYTES: u64 = 32;

type Anchor = Vec<u8>;

enum Event {
    Open(Option<Anchor>),
    Close,
    Scalar(Option<Anchor>, u64),
    Alias(Anchor),
    Other,
}

/// Returns the line and the cause of the first excess. Bad syntax is left for the loader to report.
pub fn check(text: &str) -> Result<(), (u64, String)> {
    let (mut sizes, mut open) = (HashMap::new(), Vec::new());
    let (mut total, mut aliased) = (0, 0);
    for (line, event) in Events::new(text) {
        match event {
            Event::Open(anchor) => {
                // An alias of what holds it would never end.
                sizes.extend(anchor.clone().map(|name| (name, MOST_ALIASED_BYTES + 1)));
                open.push((anchor, total));
                total += NODE_BYTES;
            }
            Event::Close => {
                if let Some((Some(name), start)) = open.pop() {
                    sizes.insert(name, total - start);
                }
            }
            Event::Scalar(anchor, bytes) => {
                sizes.extend(anchor.map(|name| (name, NODE_BYTES + bytes)));
                total += NODE_BYTES + bytes;
            }
            Event::Alias(name) => {
                let bytes = sizes.get(&name).copied().unwrap_or(0);
                (total, aliased) = (total + bytes, aliased + bytes);
            }
            Event::Other => {}
        }
        if open.len() > MOST_DEPTH {
            return Err((line, format!("lists and maps are nested over {MOST_DEPTH} deep")));
        }
        if aliased > MOST_ALIASED_BYTES {
            return Err((line, format!("aliases expand to over {} MiB", MOST_ALIASED_BYTES >> 20)));
        }
    }
    Ok(())
}

/// The events of the loader's own parser, with their lines. The loader reads all of them before it
/// applies any limit, and does not expose them.
struct Events<'a> {
    /// Boxed, since it points to itself.
    parser: Box<MaybeUninit<sys::yaml_parser_t>>,
    _text: &'a str,
}

impl<'a> Events<'a> {
    fn new(text: &'a str) -> Self {
        let mut parser = Box::new_uninit();
        // SAFETY: the parser is initialised first, which cannot fail, and the text outlives it.
        unsafe {
            _ = sys::yaml_parser_initialize(parser.as_mut_ptr());
            sys::yaml_parser_set_encoding(parser.as_mut_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(
                parser.as_mut_ptr(),
                text.as_ptr(),
                text.len() as u64,
            );
        }
        Self { parser, _text: text }
    }
}

impl Iterator for Events<'_> {
    type Item = (u64, Event);

    fn next(&mut self) -> Option<Self::Item> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: a successful call fills in the event, whose type says which data it has. An
        // anchor is null or a C string, and is copied before the event is freed.
        unsafe {
            if sys::yaml_parser_parse(self.parser.as_mut_ptr(), raw.as_mut_ptr()).fail {
                return None;
            }
            let raw = raw.assume_init_mut();
            let anchor = |name: *mut u8| {
                (!name.is_null()).then(|| CStr::from_ptr(name.cast()).to_bytes().to_vec())
            };
            let (line, data) = (raw.start_mark.line + 1, &raw.data);
            let event = match raw.type_ {
                sys::YAML_SEQUENCE_START_EVENT => Event::Open(anchor(data.sequence_start.anchor)),
                sys::YAML_MAPPING_START_EVENT => Event::Open(anchor(data.mapping_start.anchor)),
                sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Event::Close,
                sys::YAML_SCALAR_EVENT => {
                    Event::Scalar(anchor(data.scalar.anchor), data.scalar.length)
                }
                sys::YAML_ALIAS_EVENT => {
                    Event::Alias(anchor(data.alias.anchor).unwrap_or_default())
                }
                sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => return None,
                _ => Event::Other,
            };
            sys::yaml_event_delete(raw);
            Some((line, event))
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser was initialised, and is not used again.
        unsafe { sys::yaml_parser_delete(self.parser.as_mut_ptr()) };
    }
}
