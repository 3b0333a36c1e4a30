//! Reads what `#[kernel]` has put into the code about each kernel. `rocm-device` writes it, in `entry/description.rs`.

use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Error, Result};

/// What a description's symbol has before its kernel's name.
const PREFIX: &str = "rocm.kernel.";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) module: String,
    pub(crate) is_unsafe: bool,
    pub(crate) block: Option<(u32, u32, u32)>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) docs: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// The size, the alignment and the name of a value's type, or of a buffer's elements.
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) element: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Number,
    Value,
    Read,
    Write,
    Output,
    ReadMatrix,
    WriteMatrix,
    SharedPerThread,
    SharedPerBlock,
}

impl Kernel {
    pub(crate) fn symbol(&self) -> String {
        format!("kernel_{}", self.name)
    }
}

/// The kernels of a linked image, by name.
pub(crate) fn read(image: &[u8]) -> Result<Vec<Kernel>> {
    let elf = object::File::parse(image).map_err(Error::unreadable)?;
    let mut kernels = Vec::new();
    for symbol in elf.dynamic_symbols() {
        let Some(name) = symbol
            .name()
            .ok()
            .and_then(|name| name.strip_prefix(PREFIX))
        else {
            continue;
        };
        let text = place_of(&elf, &symbol).and_then(|place| str::from_utf8(image.get(place)?).ok());
        let kernel = text.and_then(|text| parse(name, text));
        kernels.push(kernel.ok_or_else(|| {
            Error::unreadable(format!("`{name}` is described in an unknown way"))
        })?);
    }
    kernels.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(kernels)
}

/// Where a variable's bytes are in the file.
pub(crate) fn place_of(
    elf: &object::File<'_>,
    symbol: &object::Symbol<'_, '_>,
) -> Option<std::ops::Range<usize>> {
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let start = section.file_range()?.0 + symbol.address().checked_sub(section.address())?;
    Some(start as usize..(start + symbol.size()) as usize)
}

fn parse(name: &str, text: &str) -> Option<Kernel> {
    let (facts, docs) = text.split_once("\n\n")?;
    let mut kernel = Kernel {
        name: name.into(),
        docs: docs.into(),
        ..Kernel::default()
    };
    for line in facts.lines() {
        match Vec::from_iter(line.splitn(6, ' '))[..] {
            ["module", module] => kernel.module = module.into(),
            ["unsafe"] => kernel.is_unsafe = true,
            ["block", x, y, z] => {
                kernel.block = Some((x.parse().ok()?, y.parse().ok()?, z.parse().ok()?))
            }
            ["parameter", name, role, size, alignment, element] => {
                kernel.parameters.push(Parameter {
                    name: name.into(),
                    role: match role {
                        "number" => Role::Number,
                        "value" => Role::Value,
                        "read" => Role::Read,
                        "write" => Role::Write,
                        "output" => Role::Output,
                        "read-matrix" => Role::ReadMatrix,
                        "write-matrix" => Role::WriteMatrix,
                        "shared-per-thread" => Role::SharedPerThread,
                        "shared-per-block" => Role::SharedPerBlock,
                        _ => return None,
                    },
                    size: size.parse().ok()?,
                    alignment: alignment.parse().ok()?,
                    element: element.into(),
                })
            }
            // A fact that is passed over might be one that safety rests on.
            _ => return None,
        }
    }
    Some(kernel)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_read_whole_or_not_at_all() {
        let facts = "module a::b\nunsafe\nblock 16 8 1\nparameter x read 16 4 [f32; 4]";
        let kernel = parse("k", &format!("{facts}\n\n Adds.\n\n More.\n")).unwrap();
        assert_eq!((kernel.is_unsafe, kernel.block), (true, Some((16, 8, 1))));
        assert_eq!(kernel.parameters[0].element, "[f32; 4]");
        assert_eq!(kernel.docs, " Adds.\n\n More.\n");
        for unknown in ["cluster 2", "parameter y texture 4 4 f32", "block 1 1"] {
            assert_eq!(parse("k", &format!("{facts}\n{unknown}\n\n")), None);
        }
    }
}
