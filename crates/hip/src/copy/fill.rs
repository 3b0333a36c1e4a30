use std::iter::once;

use bytemuck::Pod;

use crate::capture::queue_copy;
use crate::memory::Region;
use crate::order::Role;
use crate::sys::hipStream_t;
use crate::{DeviceAddress, DevicePtrMut, HipStream, Result, result};

/// A value that HIP's memset can repeat.
#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    /// 1, 2 or 4 bytes.
    pub(crate) width: usize,
    pub(crate) bits: u32,
}

impl Pattern {
    const ZERO: Self = Self { width: 1, bits: 0 };

    /// The narrowest pattern that repeats to `value`, which is not empty, and is aligned at `address`.
    pub(crate) fn of(value: &[u8], address: DeviceAddress) -> Option<Self> {
        let repeats = |&width: &usize| {
            value.len().is_multiple_of(width)
                && address.get().is_multiple_of(width)
                && value.chunks(width).all(|chunk| *chunk == value[..width])
        };
        let width = [1, 2, 4].into_iter().find(repeats)?;
        let mut bits = [0; 4];
        bits[..width].copy_from_slice(&value[..width]);
        Some(Self {
            width,
            bits: u32::from_le_bytes(bits),
        })
    }

    unsafe fn queue(self, address: DeviceAddress, bytes: usize, stream: hipStream_t) -> Result<()> {
        let count = bytes / self.width;
        // SAFETY: the caller has `bytes` at `address` ordered and retained on a live stream.
        unsafe {
            match self.width {
                1 => result::memory::set_8_async(address.raw(), self.bits as u8, count, stream),
                2 => result::memory::set_16_async(address.raw(), self.bits as u16, count, stream),
                _ => result::memory::set_32_async(address.raw(), self.bits, count, stream),
            }
        }
    }
}

/// The copies, as offset and size, that spread the `first` bytes of a buffer over `total`.
pub(crate) fn doublings(first: usize, total: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::successors(Some(first), |done| done.checked_mul(2))
        .take_while(move |&done| done < total)
        .map(move |done| (done, done.min(total - done)))
}

impl HipStream {
    /// Queues setting every byte of `dst` to zero.
    ///
    /// # Errors
    ///
    /// If the stream's device cannot reach `dst`.
    pub fn memset_zeros<T: Pod>(&self, dst: &mut impl DevicePtrMut<T>) -> Result<()> {
        self.set(dst.as_view_mut().region(), Pattern::ZERO)
    }

    /// Queues setting every element of `dst` to `value`. If that is pinned or unified, HIP may wait
    /// for the stream and set them at once.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let mut points = stream.alloc_zeros::<[f64; 3]>(5)?;
    /// stream.fill(&mut points, [1.0, 2.0, 3.0])?;
    /// assert_eq!(stream.clone_dtoh(&points)?, [[1.0, 2.0, 3.0]; 5]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream's device cannot reach `dst`.
    #[doc(alias = "memset")]
    pub fn fill<T: Pod>(&self, dst: &mut impl DevicePtrMut<T>, value: T) -> Result<()> {
        let (dst, value) = (dst.as_view_mut().region(), bytemuck::bytes_of(&value));
        if dst.bytes() == 0 {
            return Ok(());
        }
        if let Some(pattern) = Pattern::of(value, dst.address) {
            return self.set(dst, pattern);
        }
        let written = dst.use_as(Role::Write);
        self.upload(value, dst.address, written)?;
        let slot = self.timeline.begin(once(written))?;
        let spread = |raw| {
            doublings(value.len(), dst.bytes()).try_for_each(|(offset, bytes)| {
                let to = dst.address.byte_add(offset);
                // SAFETY: the ranges are disjoint parts of `dst`, which the slot has ordered.
                unsafe { queue_copy(to.raw(), dst.address.raw(), bytes, raw) }
            })
        };
        slot.copy(&[written], spread).map(drop)
    }

    #[inline]
    fn set<T>(&self, dst: Region<'_, T>, pattern: Pattern) -> Result<()> {
        if dst.bytes() == 0 {
            return Ok(());
        }
        dst.resource().check_reachable_from(self.context())?;
        let written = dst.use_as(Role::Write);
        let slot = self.timeline.begin(once(written))?;
        // SAFETY: the region holds this many bytes, and the slot has ordered and retained it.
        let queue = |raw| unsafe { pattern.queue(dst.address, dst.bytes(), raw) };
        slot.copy(&[written], queue).map(drop)
    }
}
