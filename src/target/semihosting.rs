//! Programs for bare metal, whose requests to a debugger the emulator answers.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile32;
use object::{LittleEndian as LE, Object, ObjectSection, ReadCache};

/// The size of newlib's buffer, with the final zero.
const COMMAND_LINE_BYTES: usize = 255;

/// Refuses firmware. For a program with newlib's semihosting, quotes its name and arguments, as
/// they reach it as one line.
pub fn prepare(program: &Path, words: &mut [OsString]) -> Result<()> {
    let data = ReadCache::new(File::open(program)?);
    let Ok(file) = ElfFile32::<LE, _>::parse(&data) else { return Ok(()) };
    // glibc's programs are the usual ones, and have many symbols.
    if file.sections().any(|section| section.name() == Ok(".note.ABI-tag")) {
        return Ok(());
    }
    let has = |symbol| file.symbol_by_name(symbol).is_some();
    let name = program.display();
    let mut segments = file.elf_program_headers().iter();
    let is_copied_to_ram =
        segments.any(|it| ![0, it.p_vaddr.get(LE)].contains(&it.p_paddr.get(LE)));
    let has_newlib = has("initialise_monitor_handles");
    ensure!(
        !is_copied_to_ram && (has_newlib || !has("__libc_init_array")),
        "{name} is firmware for a board, but the emulator has only a processor in user mode; \
         link it with newlib's --specs=rdimon.specs and no linker script"
    );
    if has_newlib {
        for word in &mut *words {
            *word = quoted(word).with_context(|| {
                format!("semihosting cannot pass {word:?}, as it has both kinds of quote")
            })?;
        }
        let bytes: usize = words.iter().map(|word| word.len() + 1).sum();
        ensure!(
            bytes <= COMMAND_LINE_BYTES,
            "the command line of {name} takes {bytes} bytes, but newlib reads {COMMAND_LINE_BYTES}"
        );
    }
    Ok(())
}

fn quoted(word: &OsStr) -> Option<OsString> {
    let bytes = word.as_encoded_bytes();
    if !bytes.contains(&b' ') && !matches!(bytes, [] | [b'"' | b'\'', ..]) {
        return Some(word.to_owned());
    }
    let quote = ["\"", "'"].into_iter().find(|quote| !bytes.contains(&quote.as_bytes()[0]))?;
    Some([OsStr::new(quote); 2].join(word))
}
