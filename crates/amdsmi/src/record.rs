//! The memory into which the library writes its structs.
//!
//! No call takes the size of its struct, and the sizes differ between releases: even within one major
//! version, fields are added at the end. So a struct is never passed as the Rust type of one release. It
//! gets several times the room that any release needs, and its fields are read at the offsets of the
//! library that is loaded.

use bytemuck::Pod;

/// The bytes for each struct. The largest that this crate asks for has 896.
const ROOM: usize = 4096;

/// What a struct holds before the call.
#[derive(Clone, Copy)]
pub(crate) enum Fill {
    /// For text, which the library may not terminate, and for counts, to which it adds.
    Zeros,
    /// For readings, where a field that the library leaves alone must not pass for 0.
    Ones,
}

/// Room for one struct, or for an array of them, aligned for any.
pub(crate) struct Record(Vec<u64>);

impl Record {
    pub(crate) fn new(fill: Fill, count: usize) -> Self {
        let word = match fill {
            Fill::Zeros => 0,
            Fill::Ones => u64::MAX,
        };
        Self(vec![word; count * ROOM / size_of::<u64>()])
    }

    pub(crate) fn as_mut_ptr<T>(&mut self) -> *mut T {
        const { assert!(4 * size_of::<T>() <= ROOM && align_of::<T>() <= align_of::<u64>()) };
        self.0.as_mut_ptr().cast()
    }

    pub(crate) fn number<T: Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(self.bytes(offset, size_of::<T>()))
    }

    /// A reading of 32 bits, unless it is missing. Most are copied from fields of 16 bits, and so is the
    /// mark for a missing one.
    pub(crate) fn reading(&self, offset: usize) -> Option<u32> {
        Some(self.number(offset)).filter(|&value| value < u32::from(u16::MAX))
    }

    /// The text in an array of `len` bytes, unless it says that there is none.
    pub(crate) fn text(&self, offset: usize, len: usize) -> Option<String> {
        let text = self.bytes(offset, len).split(|&byte| byte == 0).next()?;
        let text = String::from_utf8_lossy(text);
        Some(text.trim().to_owned()).filter(|text| !text.is_empty() && text != "N/A")
    }

    fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[offset..][..len]
    }

    /// A record that has `fill` but for these bytes at these offsets.
    #[cfg(test)]
    pub(crate) fn with(fill: Fill, fields: &[(usize, &[u8])]) -> Self {
        let mut record = Self::new(fill, 1);
        for &(offset, bytes) in fields {
            bytemuck::cast_slice_mut(&mut record.0)[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_ends_at_its_terminator_or_at_the_end_of_its_array() {
        let text = |bytes| Record::with(Fill::Ones, &[(8, bytes)]).text(8, 4);
        assert_eq!(text(b"ab\0d").as_deref(), Some("ab"));
        assert_eq!(text(b"abcdef").as_deref(), Some("abcd"));
        assert_eq!(text(b"a\xe9\n\0").as_deref(), Some("a\u{fffd}"));
        assert_eq!((text(b"\0"), text(b"N/A\0")), (None, None));
    }
}
