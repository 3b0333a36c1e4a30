use super::Region;

/// Part of a buffer that work may read: the device's `&[T]`.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let numbers = stream.clone_htod(&[1, 2, 3, 4])?;
/// assert_eq!(stream.clone_dtoh(&numbers.slice(1..3))?, [2, 3]);
/// assert!(numbers.try_slice(3..5).is_none());
/// # Ok::<(), hip::Error>(())
/// ```
///
/// It cannot outlive its buffer, nor be written through:
///
/// ```compile_fail,E0505
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let numbers = stream.clone_htod(&[1, 2])?;
/// let view = numbers.as_view();
/// drop(numbers);
/// stream.clone_dtoh(&view)?;
/// # Ok::<(), hip::Error>(())
/// ```
///
/// ```compile_fail,E0277
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let numbers = stream.clone_htod(&[1, 2])?;
/// stream.memset_zeros(&mut numbers.as_view())?;
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias("CudaView", "UnifiedView", "HipUnifiedView"))]
pub struct HipView<'a, T>(pub(crate) Region<'a, T>);

impl<'a, T> HipView<'a, T> {
    #[inline]
    pub(crate) fn region(&self) -> Region<'a, T> {
        self.0
    }

    shared_methods!('a);
}

impl<T> Clone for HipView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for HipView<'_, T> {}
