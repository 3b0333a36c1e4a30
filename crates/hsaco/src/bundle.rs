//! Clang offload bundles: `MAGIC`, a count, then an offset, a size and an id for each entry.

use std::collections::HashSet;

use crate::error::{ensure, integer, slice};
use crate::{CodeObject, Error, Result, Spirv, Target, elf, spirv};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
const DEVICE_ID_PREFIX: &str = "hipv4-amdgcn-amd-amdhsa--";
/// What clang aligns the entries of a HIP bundle to.
const ALIGNMENT: usize = 4096;

/// What HIP can load from a bundle. Host code and bitcode are passed over.
pub(crate) fn read(bytes: &[u8]) -> Result<(Vec<CodeObject>, Option<Spirv>)> {
    const PART: &str = "bundle header";
    let mut at = MAGIC.len() as u64;
    let count = integer(bytes, at, 8, PART)?;
    at += 8;
    let mut copied = 0;
    let (mut objects, mut portable) = (Vec::new(), None);
    for _ in 0..count {
        let [offset, size, id_len] = [0, 8, 16].map(|field| integer(bytes, at + field, 8, PART));
        let (offset, size) = (offset?, size?);
        let id = slice(bytes, at + 24, id_len?, PART)?;
        at += 24 + id.len() as u64;
        let entry = slice(bytes, offset, size, "bundle entry")?;
        if !id.starts_with(b"host-") && entry.starts_with(elf::MAGIC) {
            copied += entry.len();
            ensure(copied <= bytes.len(), "the entries of its bundle overlap")?;
            let label = str::from_utf8(id).ok().and_then(|id| Target::new(id).ok());
            objects.push(CodeObject::parse(entry.to_vec(), label.as_ref())?);
        } else if portable.is_none()
            && id.ends_with(spirv::PROCESSOR.as_bytes())
            && entry.starts_with(spirv::MAGIC)
        {
            portable = Some(Spirv::parse(entry)?);
        }
    }
    // Ids that differ only in their triple name one target.
    let mut seen = HashSet::new();
    objects.retain(|object| seen.insert(object.target().clone()));
    if portable.is_none() {
        check_targets(&objects)?;
    }
    Ok((objects, portable))
}

pub(crate) fn write(objects: &[CodeObject]) -> Vec<u8> {
    let devices = objects.iter().map(|object| {
        (
            format!("{DEVICE_ID_PREFIX}{}", object.target()),
            object.stored_bytes(),
        )
    });
    let entries: Vec<_> = [(HOST_ID.to_owned(), &[][..])]
        .into_iter()
        .chain(devices)
        .collect();
    let header_len = MAGIC.len() + 8 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();

    let mut header = MAGIC.to_vec();
    header.extend((entries.len() as u64).to_le_bytes());
    let mut bytes = vec![0; header_len];
    for (id, contents) in entries {
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        header.extend(
            [bytes.len(), contents.len(), id.len()]
                .into_iter()
                .flat_map(|n| (n as u64).to_le_bytes()),
        );
        header.extend(id.bytes());
        bytes.extend_from_slice(contents);
    }
    bytes[..header_len].copy_from_slice(&header);
    bytes
}

/// Checks that there is a code object, and only one for each target.
pub(crate) fn check_targets(objects: &[CodeObject]) -> Result<()> {
    if objects.is_empty() {
        return Err(Error::NotACodeObject {
            found: "a bundle with no linked GPU code in it",
        });
    }
    let mut seen = HashSet::new();
    match objects
        .iter()
        .map(CodeObject::target)
        .find(|target| !seen.insert(*target))
    {
        Some(target) => Err(Error::DuplicateTarget {
            target: target.clone(),
        }),
        None => Ok(()),
    }
}
