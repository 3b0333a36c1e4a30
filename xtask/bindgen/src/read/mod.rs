//! Reads a library of an install: its headers through bindgen, and its exported symbols.

mod convert;
mod defines;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bindgen::callbacks::{ParseCallbacks, Token};
use object::{Object, ObjectSymbol, ReadCache};
use sha2::{Digest, Sha256};

use crate::config::{Library, Version, name_set, read_text};
use crate::item::{Item, Items, owner};
use crate::ledger::Reading;

/// Some headers are not valid C, and as C++ they pull in templates and overloads. So they are
/// parsed as C++ that claims to be C, after the system headers that would object to that.
const PROLOGUE: &str = "#include <limits.h>\n#include <math.h>\n#include <stdbool.h>\n\
    #include <stddef.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n\
    #undef __cplusplus\nextern \"C\" {\n";

/// The folder that holds an install's `include` and `lib`.
#[derive(Debug)]
pub(crate) struct Prefix(pub(crate) PathBuf);

impl Prefix {
    fn include(&self) -> PathBuf {
        self.0.join("include")
    }

    fn library_file(&self, library: &Library) -> Option<PathBuf> {
        let name = format!("lib{}.so", library.stem);
        let mut dirs = ["lib", "lib64", "lib/x86_64-linux-gnu"].into_iter();
        dirs.find_map(|dir| self.0.join(dir).join(&name).canonicalize().ok())
    }

    /// Whether the install has both the headers and the file of `library`.
    pub(crate) fn has(&self, library: &Library) -> bool {
        self.include().join(&library.headers[0]).is_file() && self.library_file(library).is_some()
    }

    /// The library's own version, such as `5.2.0`.
    pub(crate) fn version_of(&self, library: &Library) -> Result<String> {
        let path = self.include().join(&library.version.header);
        let text = read_text(&path)?;
        let mut numbers = Vec::new();
        for name in &library.version.macros {
            let found = defines::definitions(&text).find(|(defined, _)| defined == name);
            let number = found.and_then(|(_, value)| value.parse::<u32>().ok());
            numbers.push(number.with_context(|| format!("{} lacks {name}", path.display()))?);
        }
        if let (Some((major, minor)), &[all]) = (library.version.packed, numbers.as_slice()) {
            numbers = vec![all / major, all % major / minor, all % minor];
        }
        let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
        Ok(numbers.join("."))
    }

    pub(crate) fn read(&self, library: &Library, release: Version) -> Result<Reading> {
        let (items, headers_sha256) = self.read_headers(library)?;
        let file = self.library_file(library).context("its file is missing")?;
        let exported = exports(&file).with_context(|| format!("cannot read {}", file.display()))?;
        ensure!(
            exported.contains(&library.anchor),
            "{} does not export the anchor {}",
            file.display(),
            library.anchor
        );
        let unexported = items
            .iter()
            .filter(|(name, item)| {
                matches!(item, Item::Function { .. }) && !exported.contains(*name)
            })
            .map(|(name, _)| name.clone());
        Ok(Reading {
            release,
            version: self.version_of(library)?,
            soversion: soversion(&file)
                .with_context(|| format!("{} has no version in its name", file.display()))?,
            headers_sha256,
            unexported: unexported.collect(),
            items,
        })
    }

    /// The library's items, and a hash of the headers that they come from.
    fn read_headers(&self, library: &Library) -> Result<(Items, String)> {
        let include = self.include().canonicalize()?;
        let seen = Observer::default();
        let source = generate(library, &include, seen.clone())?;
        let seen = seen.0.take();

        let mut hash = Sha256::new();
        let mut own_text = String::new();
        let own = || library.headers.iter().chain(&library.own);
        for file in &seen.files {
            if let Ok(name) = file.strip_prefix(&include)
                && own().any(|own| name.starts_with(own))
            {
                let text = read_text(file)?;
                hash.update(format!("{}\0{text}\0", name.display()));
                own_text += &text;
            }
        }

        let skip = name_set(&library.skip)?;
        let mut items = convert::items(&syn::parse_file(&source)?, &skip)?;
        defines::add(&mut items, &seen.macros, &own_text)?;
        items.retain(|name, _| !skip.is_match(owner(name)));
        let hash = hash.finalize();
        Ok((items, hash.iter().map(|b| format!("{b:02x}")).collect()))
    }
}

fn generate(library: &Library, include: &Path, observer: Observer) -> Result<String> {
    // An older release may lack a header that a newer one has.
    let headers = library.headers.iter().filter(|h| include.join(h).is_file());
    let includes: String = headers.map(|h| format!("#include <{h}>\n")).collect();
    let shims = concat!(env!("CARGO_MANIFEST_DIR"), "/shims");
    let mut builder = bindgen::builder()
        .header_contents("api.hpp", &format!("{PROLOGUE}{includes}}}\n"))
        .clang_args(["-xc++", "-std=c++17", "-nostdinc++", "-w"])
        .clang_args([
            "--target=x86_64-unknown-linux-gnu",
            "-D__HIP_PLATFORM_AMD__",
        ])
        .clang_args(library.defines.iter().map(|name| format!("-D{name}")))
        .clang_args([format!("-I{shims}"), format!("-I{}", include.display())])
        .detect_include_paths(false)
        .default_enum_style(bindgen::EnumVariation::NewType {
            is_bitfield: false,
            is_global: false,
        })
        .generate_comments(false)
        .generate_cstr(true)
        .ignore_methods()
        .formatter(bindgen::Formatter::None)
        .parse_callbacks(Box::new(observer));
    for own in library.headers.iter().chain(&library.own) {
        let path = include.join(own);
        builder = builder.allowlist_file(regex::escape(&path.to_string_lossy()) + ".*");
    }
    Ok(builder.generate()?.to_string())
}

fn exports(file: &Path) -> Result<BTreeSet<String>> {
    // Some of these files exceed a gigabyte, of which only the symbol table is wanted.
    let data = ReadCache::new(File::open(file)?);
    let elf = object::File::parse(&data)?;
    let defined = elf.dynamic_symbols().filter(|s| !s.is_undefined());
    defined.map(|s| Ok(s.name()?.to_owned())).collect()
}

fn soversion(file: &Path) -> Option<u32> {
    let (_, numbers) = file.file_name()?.to_str()?.split_once(".so.")?;
    numbers.split('.').next()?.parse().ok()
}

/// Collects what bindgen meets and does not put into its output.
#[derive(Clone, Debug, Default)]
struct Observer(Rc<RefCell<Seen>>);

#[derive(Debug, Default)]
struct Seen {
    files: BTreeSet<PathBuf>,
    /// The body of each macro, without spaces.
    macros: BTreeMap<String, String>,
}

impl ParseCallbacks for Observer {
    fn include_file(&self, name: &str) {
        self.0.borrow_mut().files.insert(name.into());
    }

    fn modify_macro(&self, name: &str, tokens: &mut Vec<Token>) {
        let body = tokens.iter().skip(1);
        let body = body.map(|token| String::from_utf8_lossy(&token.raw));
        self.0
            .borrow_mut()
            .macros
            .insert(name.into(), body.collect());
    }
}
