//! Reads MessagePack in place. A tree of values would take many times the memory of its input.

use rmp::Marker;
use rmp::decode;

use crate::{Error, Result};

pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

fn expected(what: &str) -> Error {
    Error::malformed(format!("expected {what} in its metadata"))
}

impl<'a> Reader<'a> {
    /// Reads a map. `entry` gets each key, and must read or skip its value.
    pub(crate) fn map(
        &mut self,
        mut entry: impl FnMut(&mut Self, &'a str) -> Result<()>,
    ) -> Result<()> {
        let len = decode::read_map_len(&mut self.0).map_err(|_| expected("a map"))?;
        (0..len).try_for_each(|_| {
            let key = self.str()?;
            entry(self, key)
        })
    }

    /// Reads an array. `element` must read or skip one value.
    pub(crate) fn array(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let len = decode::read_array_len(&mut self.0).map_err(|_| expected("an array"))?;
        (0..len).try_for_each(|_| element(self))
    }

    pub(crate) fn str(&mut self) -> Result<&'a str> {
        let len = decode::read_str_len(&mut self.0).map_err(|_| expected("a string"))?;
        str::from_utf8(self.take(len)?).map_err(|_| expected("UTF-8"))
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        decode::read_int(&mut self.0).map_err(|_| expected("a 32-bit count"))
    }

    pub(crate) fn bool(&mut self) -> Result<bool> {
        match self.peek()? {
            Marker::True | Marker::False => {
                decode::read_bool(&mut self.0).map_err(|_| expected("a boolean"))
            }
            _ => Ok(self.u32()? != 0),
        }
    }

    /// Passes over one value.
    pub(crate) fn skip(&mut self) -> Result<()> {
        self.skip_nested(MAX_DEPTH)
    }

    fn skip_nested(&mut self, depth: u32) -> Result<()> {
        let depth = depth
            .checked_sub(1)
            .ok_or_else(|| expected("less nesting"))?;
        let len = match self.peek()? {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                // Keys need not be strings: rocBLAS's handwritten kernels for gfx90a have numbers.
                let len = decode::read_map_len(&mut self.0).map_err(|_| expected("a map"))?;
                return (0..2 * u64::from(len)).try_for_each(|_| self.skip_nested(depth));
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                return self.array(|reader| reader.skip_nested(depth));
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                decode::read_str_len(&mut self.0).map_err(|_| expected("a string"))?
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                decode::read_bin_len(&mut self.0).map_err(|_| expected("bytes"))?
            }
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => {
                1
            }
            Marker::U8 | Marker::I8 => 2,
            Marker::U16 | Marker::I16 => 3,
            Marker::U32 | Marker::I32 | Marker::F32 => 5,
            Marker::U64 | Marker::I64 | Marker::F64 => 9,
            _ => return Err(expected("a value of a standard type")),
        };
        self.take(len).map(drop)
    }

    fn peek(&self) -> Result<Marker> {
        self.0
            .first()
            .map(|&byte| Marker::from_u8(byte))
            .ok_or_else(|| expected("a value"))
    }

    fn take(&mut self, len: u32) -> Result<&'a [u8]> {
        self.0
            .split_off(..len as usize)
            .ok_or_else(|| expected("more bytes"))
    }
}

/// Real metadata is five levels deep. ROCm's own reader recurses, so this bounds its stack too.
const MAX_DEPTH: u32 = 32;

#[cfg(test)]
mod tests {
    use super::Reader;

    #[test]
    fn a_map_with_a_number_for_a_key_is_skipped() {
        let mut reader = Reader(b"\x81\x03\x20\x07");
        reader.skip().unwrap();
        assert_eq!(reader.u32().unwrap(), 7);
    }
}
