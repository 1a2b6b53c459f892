//! Writes the linker's version script that keeps the public symbols, in their versions.

use super::library::Export;
use crate::llvm::symbols::demangle;

pub fn write(versions: &[(String, Vec<String>)], kept: &[&Export], hidden: &[&Export]) -> String {
    if versions.is_empty() {
        return format!("{{\n{}  local:\n    *;\n}};\n", list("global", kept.iter().copied()));
    }
    // A symbol that has no version can be in no node, so `*` would hide it.
    let locals = match kept.iter().any(|export| export.version.is_none()) {
        true => list("local", hidden.iter().copied()),
        false => "  local:\n    *;\n".to_owned(),
    };
    let node = |(index, (version, parents)): (usize, &(String, Vec<String>))| {
        let members = kept.iter().copied().filter(|it| it.version.as_ref() == Some(version));
        let locals = if index == 0 { locals.as_str() } else { "" };
        let parents: String = parents.iter().map(|parent| format!(" {parent}")).collect();
        format!("{version} {{\n{}{locals}}}{parents};\n", list("global", members))
    };
    versions.iter().enumerate().map(node).collect::<Vec<_>>().join("\n")
}

fn list<'a>(scope: &str, exports: impl Iterator<Item = &'a Export>) -> String {
    let line = |Export { symbol, .. }: &Export| {
        let is_plain = symbol.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !["global", "local", "extern"].contains(&symbol.as_str());
        // Quotes keep a name from being read as a pattern or a keyword.
        let name = if is_plain { symbol.clone() } else { format!("\"{symbol}\"") };
        match demangle(symbol) {
            readable if readable == *symbol => format!("    {name};\n"),
            readable => format!("    {name}; /* {} */\n", readable.replace("*/", "* /")),
        }
    };
    let lines: String = exports.map(line).collect();
    if lines.is_empty() { lines } else { format!("  {scope}:\n{lines}") }
}
