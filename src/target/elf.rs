//! The little that running and profiling need from an ELF file.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::elf::{EM_ARM, ET_DYN, ET_EXEC, FileHeader32, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, ReadCache};

/// An ARM program or shared library.
pub struct Elf {
    /// The dynamic loader that it asks for.
    pub interpreter: Option<PathBuf>,
    /// Each loaded part's range in the file, and its address.
    segments: Vec<(std::ops::Range<u64>, u32)>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let length = file.metadata()?.len();
        let data = &ReadCache::new(file);
        let header = FileHeader32::<LE>::parse(data)
            .ok()
            .filter(|header| header.is_little_endian() && header.e_machine(LE) == EM_ARM)
            .with_context(|| format!("{name} is not a 32-bit ARM Linux program"))?;
        ensure!([ET_EXEC, ET_DYN].contains(&header.e_type(LE)), "{name} has yet to be linked");

        let cut_short = || format!("{name} is cut short");
        let mut elf = Self { interpreter: None, segments: Vec::new() };
        for part in header.program_headers(LE, data).ok().with_context(cut_short)? {
            if let Some(path) = part.interpreter(LE, data).ok().with_context(cut_short)? {
                elf.interpreter = Some(String::from_utf8_lossy(path).into_owned().into());
            }
            let (start, size) = part.file_range(LE);
            if part.p_type(LE) == PT_LOAD && size > 0 {
                ensure!(start + size <= length, cut_short());
                elf.segments.push((start..start + size, part.p_vaddr(LE)));
            }
        }
        Ok(elf)
    }

    /// The link-time address of the byte at `offset` in the file.
    pub fn address_of(&self, offset: u32) -> Option<u32> {
        let (range, address) = self.segments.iter().find(|(it, _)| it.contains(&offset.into()))?;
        Some(address.wrapping_add(offset - range.start as u32))
    }
}

/// Refuses a file that is not a whole ARM Linux program.
pub fn check_program(path: &Path) -> Result<()> {
    Elf::read(path).map(drop)
}
