//! What a tree of the target's files holds: its C library, its float ABI and GCC's files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use object::elf::{EM_ARM, SHT_ARM_ATTRIBUTES};
use object::read::elf::{ElfFile32, FileHeader, SectionHeader};
use object::{LittleEndian as LE, Object};

use super::arguments::{Arguments, joined};

/// Where trees keep the C library's start files; the last two are Debian's.
const LIBRARY_FOLDERS: [&str; 4] =
    ["usr/lib", "lib", "usr/lib/arm-linux-gnu*", "usr/lib/arm-linux-musl*"];
/// Where `TRIPLE/VERSION/crtbegin.o` lies in Yocto's trees, in a layout that clang does not search.
const YOCTO_GCC: &str = "usr/lib";
/// The same in a root file system, and beside the trees of Buildroot (with its own toolchain or an
/// external one), of Arm, of crosstool-NG and of musl-cross-make.
const GCC_FOLDERS: [&str; 5] = [
    "usr/lib/gcc",
    "usr/lib/gcc-cross",
    "../../lib/gcc",
    "../../opt/ext-toolchain/lib/gcc",
    "../lib/gcc",
];

/// A tree with a C library for 32-bit ARM Linux.
#[derive(Debug)]
pub struct Sysroot {
    root: PathBuf,
    libraries: PathBuf,
    pub is_musl: bool,
    pub is_hard_float: bool,
}

impl Sysroot {
    pub fn at(root: &Path) -> Option<Self> {
        let root = root.canonicalize().ok()?;
        let mut start_files =
            LIBRARY_FOLDERS.iter().flat_map(|folder| find(&root, &format!("{folder}/crt1.o")));
        let (is_hard_float, start_file) =
            start_files.find_map(|file| Some((passes_floats_in_registers(&file)?, file)))?;
        let libraries = start_file.parent()?.to_owned();
        let is_musl = headers_of(&libraries).join("bits/alltypes.h").exists();
        Some(Self { root, libraries, is_musl, is_hard_float })
    }

    /// What clang needs besides `--sysroot` and the triple.
    pub fn flags(&self, arguments: &Arguments) -> Vec<OsString> {
        let abi = if self.is_hard_float { "hard" } else { "softfp" };
        let mut flags = vec![format!("-mfloat-abi={abi}").into()];
        if self.is_musl && !self.libraries.ends_with("lib") {
            flags.push(joined("-idirafter", &headers_of(&self.libraries)));
            flags.extend(searching(&self.libraries));
        }
        let folders = [self.libraries.clone(), self.root.join("lib")];
        let is_static_only =
            folders.iter().all(|it| it.join("libc.so").symlink_metadata().is_err());
        if is_static_only && arguments.links() && !arguments.has("-shared") {
            flags.push("-static".into());
        }
        if arguments.path(&["--gcc-"]).is_none() {
            flags.extend(self.gcc_flags(arguments));
        }
        flags
    }

    fn gcc_flags(&self, arguments: &Arguments) -> Vec<OsString> {
        if let Some(gcc) = newest_gcc(&self.root, YOCTO_GCC, "arm*") {
            let mut parts = gcc.iter().rev();
            let (version, triple) = (parts.next().unwrap_or_default(), parts.next());
            let headers = self.root.join("usr/include/c++").join(version);
            let inner =
                [triple.unwrap_or_default(), "backward".as_ref()].map(|it| headers.join(it));
            let headers = [headers].into_iter().chain(inner);
            let headers = headers.map(|folder| joined("-stdlib++-isystem", &folder));
            return searching(&gcc).into_iter().chain(headers).collect();
        }
        let triples = if self.is_musl { "arm*linux-musl*" } else { "arm*linux-gnu*" };
        if let Some(gcc) = GCC_FOLDERS.iter().find_map(|it| newest_gcc(&self.root, it, triples)) {
            return vec![joined("--gcc-install-dir=", &gcc)];
        }
        if arguments.path(&["-B", "--rtlib=", "-rtlib="]).is_some() {
            return Vec::new();
        }
        // A tree without GCC borrows Debian's start files and libgcc, but none of its C library.
        let triple = if self.is_hard_float { "arm-linux-gnueabihf" } else { "arm-linux-gnueabi" };
        let debian = newest_gcc(Path::new("/"), "usr/lib/gcc*", triple);
        debian.iter().flat_map(|gcc| searching(gcc)).chain(["-static-libgcc".into()]).collect()
    }
}

fn searching(folder: &Path) -> [OsString; 2] {
    ["-B", "-L"].map(|option| joined(option, folder))
}

/// `usr/include` for `usr/lib`, with the same folder of an architecture below it.
fn headers_of(libraries: &Path) -> PathBuf {
    match (libraries.parent(), libraries.file_name()) {
        (Some(parent), Some(name)) if name != "lib" => parent.with_file_name("include").join(name),
        _ => libraries.with_file_name("include"),
    }
}

fn find(root: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let root = glob::Pattern::escape(&root.to_string_lossy());
    glob::glob(&format!("{}/{pattern}", root.trim_end_matches('/'))).into_iter().flatten().flatten()
}

fn newest_gcc(root: &Path, folder: &str, triples: &str) -> Option<PathBuf> {
    let version = |folder: &PathBuf| -> Vec<u32> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').map_while(|number| number.parse().ok()).collect()
    };
    let start_files = find(root, &format!("{folder}/{triples}/*/crtbegin.o"));
    start_files.filter_map(|file| Some(file.parent()?.to_owned())).max_by_key(version)
}

/// Reads an object's build attributes. Gives nothing unless it is for little-endian ARM.
fn passes_floats_in_registers(object: &Path) -> Option<bool> {
    const TAG_VFP_ARGUMENTS: u64 = 28;
    const TAG_COMPATIBILITY: u64 = 32;
    let bytes = std::fs::read(object).ok()?;
    let file = ElfFile32::<LE>::parse(&*bytes).ok().filter(Object::is_little_endian)?;
    let mut sections = file.elf_section_table().iter();
    let section = sections.find(|section| section.sh_type(LE) == SHT_ARM_ATTRIBUTES);
    let section = section.filter(|_| file.elf_header().e_machine(LE) == EM_ARM)?;
    let vendor = section.attributes(LE, &*bytes).ok()?.subsections().ok()?.next().ok()??;
    let mut attributes = vendor.subsubsections().next().ok()??.attributes();
    // The tags before ours hold numbers, but for the two names of the CPU.
    while let Some(tag) = attributes.read_tag().ok()? {
        match tag {
            TAG_VFP_ARGUMENTS => return Some(attributes.read_integer().ok()? == 1),
            TAG_COMPATIBILITY => break,
            4 | 5 | 67 => _ = attributes.read_string().ok()?,
            _ => _ = attributes.read_integer().ok()?,
        }
    }
    Some(false)
}
