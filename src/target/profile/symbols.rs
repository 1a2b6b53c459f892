//! Asks `llvm-symbolizer` for the function and source line of addresses.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::compile::toolchain;
use crate::config::profile::Source;
use crate::llvm::symbols::owner_of;

/// What is known of one address.
#[derive(Debug, Default, Clone)]
pub struct Symbol {
    /// The function that holds it after inlining.
    pub function: Option<String>,
    /// The innermost line.
    pub source: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    /// Inlined frames, innermost first.
    #[serde(default)]
    symbol: Vec<Frame>,
}

/// A place in a function, which may have been inlined.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Frame {
    pub function_name: String,
    pub file_name: String,
    pub line: u32,
    pub column: u32,
    pub start_file_name: String,
    /// The line on which the function starts, or zero.
    pub start_line: u32,
    /// Tells apart the blocks of one line.
    pub discriminator: u32,
}

/// One symbol for each address in `object`.
pub fn look_up(object: &Path, addresses: &[u32]) -> Result<Vec<Symbol>> {
    Ok(frames(object, addresses, "--demangle")?.into_iter().map(symbol).collect())
}

/// The frames of each address, innermost first. `naming` is `--demangle` or `--no-demangle`.
pub fn frames(object: &Path, addresses: &[u32], naming: &str) -> Result<Vec<Vec<Frame>>> {
    let mut questions = crate::target::process::memory_file("cortune-addresses")?;
    let lines: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    questions.write_all(lines.as_bytes())?;
    questions.rewind()?;
    let output = Command::new(toolchain::llvm_tool("llvm-symbolizer")?)
        .args(["--output-style=JSON", "--no-debuginfod", naming, "--obj"])
        .arg(object)
        .env_remove("LLVM_SYMBOLIZER_OPTS")
        .stdin(questions)
        .stderr(Stdio::null())
        .output()
        .context("cannot run llvm-symbolizer")?;
    let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Answer>();
    let mut symbols = answers.map(|answer| Ok(answer?.symbol)).collect::<Result<Vec<_>>>()?;
    for frame in symbols.iter_mut().flatten() {
        frame.function_name = owner_of(&frame.function_name).to_owned();
    }
    ensure!(symbols.len() == addresses.len(), "llvm-symbolizer cannot read {}", object.display());
    Ok(symbols)
}

fn symbol(frames: Vec<Frame>) -> Symbol {
    let function = frames.last().map(|frame| frame.function_name.clone());
    let innermost = frames.into_iter().next().filter(|frame| frame.line > 0);
    Symbol {
        function: function.filter(|name| !name.is_empty()),
        source: innermost.map(|frame| Source { file: frame.file_name, line: frame.line }),
    }
}
