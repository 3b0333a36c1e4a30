use std::ops::RangeBounds;

use bytemuck::Pod;

use super::{HipView, Region};

/// Part of a buffer that work may write: the device's `&mut [T]`.
///
/// Typed parts of one arena of bytes:
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut arena = stream.alloc_zeros::<u8>(32)?;
/// let (front, back) = arena.split_at_mut(16);
/// let mut floats = front.into_transmuted::<f32>(4).unwrap();
/// stream.fill(&mut floats, 1.5)?;
/// for (mut pair, value) in back.into_transmuted::<u32>(4).unwrap().chunks_mut(2).unwrap().zip(1..) {
///     stream.fill(&mut pair, value)?;
/// }
/// assert_eq!(stream.clone_dtoh(&arena.slice(12..).transmute::<u32>(5).unwrap())?, [0x3fc0_0000, 1, 1, 2, 2]);
/// assert!(arena.slice(1..).transmute::<f32>(1).is_none(), "misaligned");
/// # Ok::<(), hip::Error>(())
/// ```
///
/// It excludes every other view, so the two sides of a copy never overlap:
///
/// ```compile_fail,E0502
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut numbers = stream.clone_htod(&[1, 2, 3])?;
/// stream.memcpy_dtod(&numbers.slice(..2), &mut numbers.slice_mut(1..))?;
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias("CudaViewMut", "UnifiedViewMut", "HipUnifiedViewMut"))]
pub struct HipViewMut<'a, T>(pub(crate) Region<'a, T>);

impl<'a, T> HipViewMut<'a, T> {
    #[inline]
    pub(crate) fn region(&self) -> Region<'a, T> {
        self.0
    }

    shared_methods!('_);
    exclusive_methods!();

    /// Like [`try_slice_mut`](Self::try_slice_mut), for as long as this view could live.
    #[inline]
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Option<Self> {
        self.0.slice(range).map(Self)
    }

    /// Like [`try_split_at_mut`](Self::try_split_at_mut), for as long as this view could live.
    #[inline]
    pub fn into_split_at(self, mid: usize) -> Option<(Self, Self)> {
        self.0
            .split_at(mid)
            .map(|(left, right)| (Self(left), Self(right)))
    }

    /// Like [`transmute_mut`](Self::transmute_mut), for as long as this view could live.
    #[inline]
    pub fn into_transmuted<U: Pod>(self, len: usize) -> Option<HipViewMut<'a, U>> {
        self.0.cast(len).map(HipViewMut)
    }
}

impl<'a, T> From<HipViewMut<'a, T>> for HipView<'a, T> {
    fn from(view: HipViewMut<'a, T>) -> Self {
        Self(view.0)
    }
}
