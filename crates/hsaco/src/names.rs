//! Lowered names, stored right after a code object's ELF image, where no ELF reader looks.
//!
//! The record is `MAGIC`, then the byte length of the rest as a little-endian `u64`, then each
//! expression and its name, all NUL-terminated, in the byte order of the expressions.

use std::collections::BTreeMap;

use crate::error::{ensure, integer, slice};
use crate::{Error, Result};

const MAGIC: &[u8] = b"HSACO-LOWERED-1\0";

/// Pairs of expression and name. A map of strings would take twenty times the record's memory.
#[derive(Default)]
pub(crate) struct Names {
    text: Box<str>,
    /// Where each pair starts in `text`.
    starts: Vec<usize>,
}

impl Names {
    pub(crate) fn get(&self, expression: &str) -> Option<&str> {
        let index = self
            .starts
            .binary_search_by(|&start| self.pair(start).0.cmp(expression));
        Some(self.pair(self.starts[index.ok()?]).1)
    }

    /// The bytes that the record takes.
    pub(crate) fn record_len(&self) -> usize {
        match self.text.len() {
            0 => 0,
            len => MAGIC.len() + 8 + len,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.starts.iter().map(|&start| self.pair(start))
    }

    fn pair(&self, start: usize) -> (&str, &str) {
        let mut strings = self.text[start..].split('\0');
        (
            strings.next().unwrap_or_default(),
            strings.next().unwrap_or_default(),
        )
    }
}

/// Reads the record at `offset`. Anything else there is padding.
pub(crate) fn read(bytes: &[u8], offset: usize) -> Result<Names> {
    const PART: &str = "table of lowered names";
    let tail = &bytes[offset..];
    if tail.is_empty() || !(tail.starts_with(MAGIC) || MAGIC.starts_with(tail)) {
        return Ok(Names::default());
    }
    let at = (offset + MAGIC.len()) as u64;
    let text = slice(bytes, at + 8, integer(bytes, at, 8, PART)?, PART)?;
    let text = str::from_utf8(text).map_err(|_| Error::malformed("a lowered name is not UTF-8"))?;
    let mut strings = text.split_terminator('\0');
    let (mut starts, mut start, mut previous) = (Vec::new(), 0, None);
    while let Some(expression) = strings.next() {
        let name = strings
            .next()
            .ok_or_else(|| Error::malformed("a name expression has no lowered name"))?;
        ensure(
            previous < Some(expression),
            "its name expressions are repeated or out of order",
        )?;
        previous = Some(expression);
        starts.push(start);
        start += expression.len() + name.len() + 2;
    }
    Ok(Names {
        text: text.into(),
        starts,
    })
}

pub(crate) fn append(bytes: &mut Vec<u8>, names: &BTreeMap<&str, &str>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut text = String::new();
    for string in names
        .iter()
        .flat_map(|(&expression, &name)| [expression, name])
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
