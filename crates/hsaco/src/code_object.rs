use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use crate::elf::{self, Elf};
use crate::metadata::Metadata;
use crate::names::{self, Names};
use crate::signature::{self, table};
use crate::{Error, Global, Kernel, Result, Target, processors};

/// Validated GPU code for one [`Target`], with its kernels and variables. Clones share it.
///
/// An [`Hsaco`](crate::Hsaco) holds one or more. Validation covers the structure: the machine code
/// itself is taken on trust.
#[derive(Clone)]
pub struct CodeObject(Arc<Parsed>);

struct Parsed {
    /// The ELF image, then the lowered names and an added table of signatures, or padding.
    bytes: Vec<u8>,
    image_len: usize,
    target: Target,
    kernels: Vec<Kernel>,
    globals: Vec<Global>,
    names: Names,
    has_initializers: bool,
}

/// What marks the variables that the compiler exports for its own use.
const INTERNAL_NAMES: [&str; 2] = ["__hip_cuid_", "__amdgcn_name_expr_"];

impl CodeObject {
    /// `label` is the target that a bundle lists it under.
    pub(crate) fn parse(bytes: Vec<u8>, label: Option<&Target>) -> Result<Self> {
        if !bytes.starts_with(elf::MAGIC) {
            return Err(Error::NotACodeObject {
                found: describe(&bytes),
            });
        }
        let elf = Elf::parse(&bytes)?;
        let notes = elf.metadata_notes()?;
        if notes.is_empty() {
            return Err(Error::malformed("it has no metadata note"));
        }
        let mut metadata = Metadata::new(elf.len());
        notes.into_iter().try_for_each(|note| metadata.read(note))?;
        let target = metadata
            .target
            .map_or_else(|| processors::from_elf_flags(elf.flags(), label), Ok)?;

        let mut globals = elf.data_symbols()?;
        sort_by_unique_name(&mut globals, Global::name)?;
        if let Some(missing) = metadata
            .descriptors
            .iter()
            .find(|name| find(&globals, Global::name, name).is_none())
        {
            return Err(Error::malformed(format!(
                "the kernel descriptor `{missing}` is missing"
            )));
        }
        let descriptors: HashSet<_> = metadata.descriptors.into_iter().collect();
        globals.retain(|global| {
            !descriptors.contains(global.name())
                && !INTERNAL_NAMES
                    .iter()
                    .any(|name| global.name().contains(name))
        });

        let mut kernels = metadata.kernels;
        sort_by_unique_name(&mut kernels, Kernel::name)?;
        let has_initializers = metadata.has_initializers || elf.has_init_arrays();
        let image_len = elf.len();
        let names = names::read(&bytes, image_len)?;
        let mut tables = elf.local_data(table::SYMBOL)?;
        tables.extend(table::read_added(&bytes, image_len + names.record_len())?);
        signature::apply(&mut kernels, &tables, &names)?;
        Ok(Self(Arc::new(Parsed {
            bytes,
            image_len,
            target,
            kernels,
            globals,
            names,
            has_initializers,
        })))
    }

    /// The plain ELF image, as `hipModuleLoadData` takes it.
    ///
    /// Every table, section, segment, string and note that it refers to lies inside the slice, so a
    /// reader that is given no length stays inside too. The address is the same for all clones,
    /// and is valid until the last is dropped.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.bytes[..self.0.image_len]
    }

    /// The image and what follows it.
    pub(crate) fn stored_bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The target that it was compiled for.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    /// Its kernels, sorted by name.
    pub fn kernels(&self) -> &[Kernel] {
        &self.0.kernels
    }

    /// The kernel with this name, or the one that this name expression was lowered to.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        find(
            self.kernels(),
            Kernel::name,
            self.lowered_name(name).unwrap_or(name),
        )
    }

    /// Its variables, sorted by name.
    pub fn globals(&self) -> &[Global] {
        &self.0.globals
    }

    /// The variable with this name, or the one that this name expression was lowered to.
    pub fn global(&self, name: &str) -> Option<&Global> {
        find(
            self.globals(),
            Global::name,
            self.lowered_name(name).unwrap_or(name),
        )
    }

    /// Whether loading or unloading it runs code on the device.
    pub fn has_initializers(&self) -> bool {
        self.0.has_initializers
    }

    /// The symbol that a name expression such as `scale<float>` stands for. The expression must be
    /// spelled as it was when compiling.
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        self.0.names.get(expression)
    }

    /// Every name expression with its symbol, sorted by expression.
    pub fn lowered_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.names.iter()
    }

    /// A copy that also knows these pairs of name expression and symbol.
    ///
    /// They are kept in [`Hsaco::as_bytes`](crate::Hsaco::as_bytes), so they survive a file.
    ///
    /// # Errors
    ///
    /// If one of the strings contains a NUL.
    pub fn with_lowered_names<E, N>(&self, names: impl IntoIterator<Item = (E, N)>) -> Result<Self>
    where
        E: AsRef<str>,
        N: AsRef<str>,
    {
        let added: Vec<_> = names.into_iter().collect();
        let added = added
            .iter()
            .map(|(expression, name)| (expression.as_ref(), name.as_ref()));
        let all = self.lowered_names().chain(added).collect();
        let mut bytes = self.as_bytes().to_vec();
        names::append(&mut bytes, &all)?;
        if let Some(added) = table::read_added(self.stored_bytes(), self.names_end())? {
            table::append(&mut bytes, added);
        }
        Self::parse(bytes, Some(self.target()))
    }

    /// For `hiprtc`: a copy with this table of signatures, for code that was compiled without one.
    #[doc(hidden)]
    pub fn with_signature_table(&self, text: &[u8]) -> Result<Self> {
        let mut bytes = self.stored_bytes()[..self.names_end()].to_vec();
        table::append(&mut bytes, text);
        Self::parse(bytes, Some(self.target()))
    }

    fn names_end(&self) -> usize {
        self.0.image_len + self.0.names.record_len()
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject")
            .field("target", self.target())
            .field("len", &self.0.image_len)
            .field(
                "kernels",
                &self.kernels().iter().map(Kernel::name).collect::<Vec<_>>(),
            )
            .field(
                "globals",
                &self.globals().iter().map(Global::name).collect::<Vec<_>>(),
            )
            .finish_non_exhaustive()
    }
}

fn sort_by_unique_name<T>(items: &mut [T], name: fn(&T) -> &str) -> Result<()> {
    items.sort_unstable_by(|a, b| name(a).cmp(name(b)));
    match items
        .windows(2)
        .find(|pair| name(&pair[0]) == name(&pair[1]))
    {
        Some(pair) => Err(Error::malformed(format!(
            "it defines `{}` twice",
            name(&pair[0])
        ))),
        None => Ok(()),
    }
}

fn find<'a, T>(sorted: &'a [T], name: fn(&T) -> &str, wanted: &str) -> Option<&'a T> {
    sorted
        .binary_search_by(|item| name(item).cmp(wanted))
        .ok()
        .map(|index| &sorted[index])
}

/// Names the things that get passed in place of a code object.
fn describe(bytes: &[u8]) -> &'static str {
    let start = &bytes[..bytes.len().min(64)];
    match bytes {
        [] => "no bytes at all",
        [b'B', b'C', 0xc0, 0xde, ..] => "LLVM bitcode, which has to be linked first",
        [0x03, 0x02, 0x23, 0x07, ..] => "SPIR-V outside a bundle",
        _ if start.starts_with(b"version https://git-lfs") => {
            "a Git LFS pointer; run `git lfs pull`"
        }
        _ if start
            .iter()
            .all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace()) =>
        {
            "text; source has to be compiled first"
        }
        _ => "bytes of an unknown format",
    }
}
