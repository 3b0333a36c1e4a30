//! Lowered names, stored right after a code object's ELF image, where no ELF reader looks.
//!
//! The record is `MAGIC`, then the byte length of the rest as a little-endian `u64`, then each
//! expression and its name, all NUL-terminated.

use std::collections::BTreeMap;

use crate::error::{ensure, integer, slice};
use crate::{Error, Result};

const MAGIC: &[u8] = b"HSACO-LOWERED-1\0";

pub(crate) type Names = BTreeMap<Box<str>, Box<str>>;

/// Reads the record at `offset`. Anything else there is padding.
pub(crate) fn read(bytes: &[u8], offset: usize) -> Result<Names> {
    const PART: &str = "table of lowered names";
    let tail = &bytes[offset..];
    let mut names = Names::new();
    if tail.is_empty() || !(tail.starts_with(MAGIC) || MAGIC.starts_with(tail)) {
        return Ok(names);
    }
    let at = (offset + MAGIC.len()) as u64;
    let text = slice(bytes, at + 8, integer(bytes, at, 8, PART)?, PART)?;
    let text = str::from_utf8(text).map_err(|_| Error::malformed("a lowered name is not UTF-8"))?;
    let mut strings = text.split_terminator('\0');
    while let Some(expression) = strings.next() {
        let name = strings
            .next()
            .ok_or_else(|| Error::malformed("a name expression has no lowered name"))?;
        names.insert(expression.into(), name.into());
    }
    Ok(names)
}

pub(crate) fn append(bytes: &mut Vec<u8>, names: &Names) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut text = String::new();
    for string in names
        .iter()
        .flat_map(|(expression, name)| [expression, name])
    {
        ensure(
            !string.contains('\0'),
            "a name expression or lowered name has a NUL in it",
        )?;
        text.extend([string, "\0"]);
    }
    bytes.extend_from_slice(MAGIC);
    bytes.extend_from_slice(&(text.len() as u64).to_le_bytes());
    bytes.extend_from_slice(text.as_bytes());
    Ok(())
}
