//! Finds the file that a piece of guest code was mapped from, for profiles.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::protocol::{DEFINE_FILE, NO_FILE, Shared};
use crate::writer::Writer;

/// Counts the times that the guest has mapped new code, which outdates what is known.
pub static GENERATION: AtomicU32 = AtomicU32::new(0);

/// The mappings in which code has run so far, by host address.
#[derive(Default)]
pub struct Files {
    mappings: Vec<Mapping>,
    generation: u32,
}

struct Mapping {
    range: Range<usize>,
    offset: usize,
    file: u32,
}

impl Files {
    /// The number of the file that holds the code at `host`, and the offset in it.
    pub fn locate(&mut self, host: usize, shared: &Shared, writer: &mut Writer) -> (u32, u32) {
        let generation = GENERATION.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.mappings.clear();
        }
        if self.find(host).is_none() && host != 0 {
            self.mappings.extend(announce(host, shared, writer));
        }
        self.find(host).unwrap_or((NO_FILE, 0))
    }

    fn find(&self, host: usize) -> Option<(u32, u32)> {
        let mapping = self.mappings.iter().find(|mapping| mapping.range.contains(&host))?;
        Some((mapping.file, (host - mapping.range.start + mapping.offset) as u32))
    }
}

/// Looks `host` up in the kernel's list, and tells the driver the file's name.
fn announce(host: usize, shared: &Shared, writer: &mut Writer) -> Option<Mapping> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let (mut mapping, path) =
        maps.lines().filter_map(parse).find(|(mapping, _)| mapping.range.contains(&host))?;
    if path.starts_with('/') {
        mapping.file = shared.files.fetch_add(1, Ordering::Relaxed) + 1;
        let mut record = vec![DEFINE_FILE, mapping.file, path.len() as u32];
        record.extend(path.as_bytes().chunks(4).map(|bytes| {
            let mut word = [0; 4];
            word[..bytes.len()].copy_from_slice(bytes);
            u32::from_le_bytes(word)
        }));
        writer.send(&record);
    }
    Some(mapping)
}

/// Parses "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
fn parse(line: &str) -> Option<(Mapping, &str)> {
    let hex = |text| usize::from_str_radix(text, 16).ok();
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let offset = hex(fields.nth(1)?)?;
    let path = fields.nth(2).unwrap_or_default().trim_start();
    Some((Mapping { range: hex(start)?..hex(end)?, offset, file: NO_FILE }, path))
}
