//! The symbols that a shared library, an archive, an object or bitcode offers to other files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, Sym};
use object::{Endianness, FileKind, SymbolIndex};

use crate::llvm::symbols;

#[derive(Debug, Clone)]
pub struct Export {
    pub symbol: String,
    pub version: Option<String>,
    /// False for `name@VERSION`, which only programs that are already linked can use.
    pub is_default: bool,
    pub is_weak: bool,
}

#[derive(Debug, Default)]
pub struct Library {
    pub exports: Vec<Export>,
    /// Symbols that it defines but keeps to itself.
    pub hidden: Vec<String>,
    /// Each version in order, with those that it extends.
    pub versions: Vec<(String, Vec<String>)>,
    pub is_arm: bool,
}

impl Library {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let mut library = Self::default();
        library.add(&bytes, path).context(name.to_string())?;
        // Each object of an archive may hold its own copy of a weak symbol.
        let key = |export: Export| ((export.symbol.clone(), export.version.clone()), export);
        library.exports =
            BTreeMap::from_iter(library.exports.drain(..).map(key)).into_values().collect();
        Ok(library)
    }

    fn add(&mut self, bytes: &[u8], path: &Path) -> Result<()> {
        match FileKind::parse(bytes) {
            Ok(FileKind::Elf32) => self.add_elf::<FileHeader32<Endianness>>(bytes),
            Ok(FileKind::Elf64) => self.add_elf::<FileHeader64<Endianness>>(bytes),
            Ok(FileKind::Archive) => self.add_archive(bytes, path),
            _ if bytes.starts_with(b"BC") || path.extension().is_some_and(|it| it == "ll") => {
                let (triple, globals) = symbols::defined_in(bytes)?;
                self.is_arm |= triple.starts_with("arm") || triple.starts_with("thumb");
                globals.into_iter().for_each(|it| self.define(&it.name, it.is_weak, it.is_hidden));
                Ok(())
            }
            _ => bail!("not a shared library, an archive, an object or bitcode"),
        }
    }

    fn add_archive(&mut self, bytes: &[u8], path: &Path) -> Result<()> {
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            let contents = match member.is_thin() {
                true => fs::read(path.with_file_name(&name)).context(name.clone())?,
                false => member.data(bytes)?.to_vec(),
            };
            self.add(&contents, Path::new(&name)).context(name)?;
        }
        Ok(())
    }

    /// In an object, a version is a part of the name.
    fn define(&mut self, name: &str, is_weak: bool, is_hidden: bool) {
        if is_hidden {
            return self.hidden.push(name.to_owned());
        }
        let (symbol, version) = name.split_once('@').map_or((name, None), |(a, b)| (a, Some(b)));
        let is_default = version.is_none_or(|version| version.starts_with('@'));
        let version = version.map(|version| version.trim_start_matches('@').to_owned());
        if let Some(new) =
            version.as_ref().filter(|&new| self.versions.iter().all(|it| it.0 != *new))
        {
            self.versions.push((new.clone(), Vec::new()));
        }
        self.exports.push(Export { symbol: symbol.to_owned(), version, is_default, is_weak });
    }

    fn add_elf<Elf: FileHeader<Endian = Endianness>>(&mut self, bytes: &[u8]) -> Result<()> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let header = Elf::parse(bytes)?;
        let order = header.endian()?;
        self.is_arm |= header.e_machine(order) == elf::EM_ARM;
        let sections = header.sections(order, bytes)?;
        let is_linked = header.e_type(order) != elf::ET_REL;

        let all = sections.symbols(order, bytes, elf::SHT_SYMTAB)?;
        for symbol in all.iter().filter(|symbol| !symbol.is_undefined(order)) {
            let is_hidden = is_linked
                || symbol.is_local()
                || [elf::STV_HIDDEN, elf::STV_INTERNAL].contains(&symbol.st_visibility());
            self.define(&text(all.symbol_name(order, symbol)?), symbol.is_weak(), is_hidden);
        }

        if let Some((mut definitions, link)) = sections.gnu_verdef(order, bytes)? {
            let strings = sections.strings(order, bytes, link)?;
            while let Some((definition, mut names)) = definitions.next()? {
                let mut line = Vec::new();
                while let Some(name) = names.next()? {
                    line.push(text(name.name(order, strings)?));
                }
                // The first stands for the file itself.
                if !definition.vd_flags.get(order).contains(elf::VER_FLG_BASE) && !line.is_empty() {
                    self.versions.push((line.remove(0), line));
                }
            }
        }
        let versions = sections.versions(order, bytes)?.unwrap_or_default();
        let dynamic = sections.symbols(order, bytes, elf::SHT_DYNSYM)?;
        for (index, symbol) in dynamic.iter().enumerate() {
            let name = text(dynamic.symbol_name(order, symbol)?);
            let is_a_version = self.versions.iter().any(|(version, _)| *version == name);
            if symbol.is_undefined(order) || symbol.is_local() || is_a_version {
                continue;
            }
            let tag = versions.version_index(order, SymbolIndex(index));
            self.exports.push(Export {
                symbol: name,
                version: versions.version(tag.index())?.map(|version| text(version.name())),
                is_default: !tag.is_hidden(),
                is_weak: symbol.st_bind() != elf::STB_GLOBAL,
            });
        }
        Ok(())
    }
}
