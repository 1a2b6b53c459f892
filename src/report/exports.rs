//! A library's exports against its headers, in the terminal.

use std::fmt::{self, Display, Formatter};

use super::profile::printable;
use crate::explain::exports::Audit;
use crate::llvm::symbols::short_name;

fn is_standard(symbol: &str) -> bool {
    let name = short_name(symbol);
    let subject = name.rsplit(" for ").next().unwrap_or_default();
    ["std::", "__gnu_cxx::"].iter().any(|namespace| subject.starts_with(namespace))
}

pub struct Text<'a>(pub &'a Audit);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Audit { declared, linker_made, undeclared, missing, .. } = self.0;
        if !undeclared.is_empty() {
            writeln!(out, "Exported but not declared:")?;
            let (standard, mut own): (Vec<_>, Vec<_>) =
                undeclared.iter().partition(|it| it.is_weak && is_standard(&it.symbol));
            // The variants of a constructor or a destructor read the same.
            own.dedup_by_key(|export| (&export.name, &export.version));
            for export in own {
                let version = export.version.as_ref().map(|version| format!("@@{version}"));
                let weak = if export.is_weak { " (weak)" } else { "" };
                let name = format!("{}{}", export.name, version.unwrap_or_default());
                writeln!(out, "  {}{weak}", printable(&name))?;
            }
            if !standard.is_empty() {
                writeln!(
                    out,
                    "  {} weak instances of the C++ library's templates",
                    standard.len()
                )?;
            }
        }
        if !missing.is_empty() {
            writeln!(out, "Declared but not exported:")?;
            for lack in missing {
                let hint = lack.hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default();
                writeln!(
                    out,
                    "  {}",
                    printable(&format!("{} at {}{hint}", lack.name, lack.place))
                )?;
            }
        }
        write!(out, "{declared} exports match the headers")?;
        if !self.0.is_clean() {
            write!(out, ", {} undeclared, {} missing", undeclared.len(), missing.len())?;
        }
        if !linker_made.is_empty() {
            write!(out, "; {} made by the linker", linker_made.len())?;
        }
        writeln!(out)
    }
}
