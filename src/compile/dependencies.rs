//! Reads the rule for `make` that clang writes under `-M`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// The source and the headers that the file `rule` lists, from the `folder` where clang ran.
/// Inputs that are not preprocessed leave no such file.
pub fn files_in_rule(rule: &Path, folder: &Path) -> Vec<PathBuf> {
    let mut bytes = std::fs::read(rule).unwrap_or_default().into_iter().peekable();
    let mut words = vec![Vec::new()];
    while let Some(byte) = bytes.next() {
        let escaped = match byte {
            b'\\' => bytes.next_if(|next| b" #".contains(next)),
            b'$' => bytes.next_if_eq(&b'$'),
            _ => None,
        };
        let continues_line = byte == b'\\' && bytes.peek() == Some(&b'\n');
        match escaped {
            None if continues_line || byte.is_ascii_whitespace() => words.push(Vec::new()),
            _ => words.last_mut().expect("there is a word").push(escaped.unwrap_or(byte)),
        }
    }
    let paths = words.into_iter().map(|word| folder.join(OsString::from_vec(word)));
    paths.filter(|path| path.is_file()).collect()
}
