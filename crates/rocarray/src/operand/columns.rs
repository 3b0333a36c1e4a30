//! Scratch memory for records whose types are known only as values.

use hip::{HipSlice, HipStream};
use smallvec::SmallVec;

use super::{Arrays, Memory, whole};
use crate::Result;
use crate::scalar::Type;

/// A buffer for each field.
pub(crate) struct Columns {
    len: usize,
    buffers: SmallVec<[(Type, HipSlice<u8>); 2]>,
}

impl Columns {
    /// # Safety
    ///
    /// They are not initialised, and must be written before they are read.
    pub(crate) unsafe fn new(
        stream: &HipStream,
        types: impl Iterator<Item = Type>,
        len: usize,
    ) -> Result<Self> {
        let allocate = |ty: Type| {
            // SAFETY: the caller writes it first. A size that saturates is refused.
            Ok((ty, unsafe { stream.alloc(len.saturating_mul(ty.size())) }?))
        };
        let buffers = types.map(allocate).collect::<Result<_>>()?;
        Ok(Self { len, buffers })
    }

    pub(crate) fn arrays(&mut self) -> Arrays<'_> {
        let mut arrays = Arrays::default();
        for (ty, bytes) in &mut self.buffers {
            arrays.push_buffer(
                *ty,
                Memory::Exclusive(bytes.as_view_mut()),
                &whole(self.len),
            );
        }
        arrays
    }
}
