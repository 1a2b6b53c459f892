//! The files of `configs/`, built into the binary.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use include_dir::{Dir, include_dir};

use super::names;
use super::yaml::Document;

static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

/// The names of the built-in files in `folder` (such as `cores`), without `.yaml`.
pub fn names(folder: &str) -> Vec<&'static str> {
    let files = CONFIGS.get_dir(folder).into_iter().flat_map(Dir::files);
    let mut names: Vec<_> = files.filter_map(|file| file.path().file_stem()?.to_str()).collect();
    names.sort_unstable();
    names
}

/// The built-in file `name` of `folder`. `kind` (such as "CPU") words the error.
pub fn document(folder: &str, kind: &str, name: &str) -> Result<Document> {
    let path = format!("{folder}/{}.yaml", name.to_lowercase());
    let text = CONFIGS.get_file(&path).and_then(|file| file.contents_utf8());
    let text = text.ok_or_else(|| anyhow!(names::unknown(kind, name, names(folder))))?;
    Ok(Document::new(format!("configs/{path}"), text))
}

/// Whether a `NAME|FILE` argument means a file. A bare word that names a built-in never does.
pub fn is_file(folder: &str, name_or_file: &Path) -> bool {
    let text = name_or_file.to_string_lossy().to_lowercase();
    let looks_like_file = text.contains(['/', '.']) || name_or_file.is_file();
    looks_like_file && !names(folder).contains(&text.as_str())
}

/// Resolves a `NAME|FILE` that a file in `folder` gives. Names and addresses stay as they are.
pub fn locate(builtin_folder: &str, name_or_file: &Path, folder: &Path) -> PathBuf {
    let is_address = name_or_file.to_string_lossy().contains("://");
    if is_file(builtin_folder, name_or_file) && !is_address {
        folder.join(name_or_file)
    } else {
        name_or_file.to_owned()
    }
}

/// Reads what a `NAME|FILE` argument means.
pub fn document_or_file(folder: &str, kind: &str, name_or_file: &Path) -> Result<Document> {
    if is_file(folder, name_or_file) {
        Document::read(name_or_file)
    } else {
        document(folder, kind, &name_or_file.to_string_lossy())
    }
}
