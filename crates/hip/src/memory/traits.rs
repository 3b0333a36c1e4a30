use std::sync::Arc;

use super::{DeviceAddress, HipView, HipViewMut, SyncOnDrop};
use crate::order::Access;
use crate::{HipStream, Result};

/// Keeps the traits below to our own types, whose lengths and addresses can be trusted. It names
/// the element, or another crate could implement them for one of our buffers and a type of its own:
///
/// ```compile_fail,E0277
/// struct Mine;
///
/// impl hip::DeviceSlice<Mine> for hip::HipSlice<u8> {
///     fn len(&self) -> usize { usize::MAX }
///     fn stream(&self) -> &std::sync::Arc<hip::HipStream> { hip::HipSlice::stream(self) }
/// }
/// ```
pub trait Sealed<T> {}

/// Keeps [`DevicePtrMut`] from a shared view too. With an element of its own, another crate could
/// otherwise make one writable, and have it yield a shorter buffer than its `len` says:
///
/// ```compile_fail,E0277
/// struct Mine;
///
/// impl hip::DevicePtrMut<Mine> for hip::HipView<'_, Mine> {
///     fn as_view_mut(&mut self) -> hip::HipViewMut<'_, Mine> { unreachable!() }
/// }
/// ```
pub trait SealedMut<T> {}

/// A buffer or view whose elements a device can reach. Sealed.
pub trait DeviceSlice<T>: Sealed<T> {
    /// The number of elements.
    fn len(&self) -> usize;

    /// The stream that the buffer was made on.
    fn stream(&self) -> &Arc<HipStream>;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size in bytes.
    fn num_bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }
}

/// A buffer or view that work may read. Sealed.
pub trait DevicePtr<T>: DeviceSlice<T> {
    /// A view of all elements.
    fn as_view(&self) -> HipView<'_, T>;

    /// The address, for raw work on `stream` that reads the buffer. The stream first waits for the
    /// last write, and all that it is given until the guard is dropped counts as reading.
    ///
    /// ```
    /// use hip::{DevicePtr, DevicePtrMut};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let (from, mut to) = (stream.clone_htod(&[7u8; 4])?, stream.alloc_zeros::<u8>(4)?);
    /// {
    ///     let (src, _reading) = from.device_ptr(&stream)?;
    ///     let (dst, _writing) = to.device_ptr_mut(&stream)?;
    ///     // SAFETY: both buffers hold four bytes, and the guards outlive the call.
    ///     unsafe { hip::result::memory::copy_async(dst.as_ptr(), src.as_ptr(), 4, stream.hip_stream()) }?;
    /// }
    /// assert_eq!(stream.clone_dtoh(&to)?, [7; 4]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream's device cannot reach the buffer, or another thread is capturing the stream.
    #[inline]
    fn device_ptr<'a>(&'a self, stream: &'a HipStream) -> Result<(DeviceAddress, SyncOnDrop<'a>)> {
        SyncOnDrop::begin(self.as_view().region(), stream, Access::Read)
    }

    /// Counts all that `stream` has been given so far as reading the buffer. Call it after raw work
    /// on an address that was kept beyond its guard, so that the memory is not reused too soon.
    ///
    /// # Errors
    ///
    /// As [`device_ptr`](Self::device_ptr).
    #[doc(alias = "record_stream")]
    fn record_use(&self, stream: &HipStream) -> Result<()> {
        self.device_ptr(stream).map(drop)
    }
}

/// A buffer or view that work may write. Sealed.
pub trait DevicePtrMut<T>: DevicePtr<T> + SealedMut<T> {
    /// A mutable view of all elements.
    fn as_view_mut(&mut self) -> HipViewMut<'_, T>;

    /// The address, for raw work on `stream` that writes the buffer. The stream first waits for
    /// every earlier use, and all that it is given until the guard is dropped counts as writing.
    ///
    /// # Errors
    ///
    /// As [`device_ptr`](DevicePtr::device_ptr).
    #[inline]
    fn device_ptr_mut<'a>(
        &'a mut self,
        stream: &'a HipStream,
    ) -> Result<(DeviceAddress, SyncOnDrop<'a>)> {
        SyncOnDrop::begin(self.as_view_mut().region(), stream, Access::Write)
    }

    /// Like [`record_use`](DevicePtr::record_use), for raw work that writes.
    ///
    /// # Errors
    ///
    /// As [`device_ptr`](DevicePtr::device_ptr).
    fn record_use_mut(&mut self, stream: &HipStream) -> Result<()> {
        self.device_ptr_mut(stream).map(drop)
    }
}

buffer_traits!(HipView<'_>);

buffer_traits!(mut HipViewMut<'_>);

impl<'a, T, B: DevicePtr<T>> From<&'a B> for HipView<'a, T> {
    #[inline]
    fn from(buffer: &'a B) -> Self {
        buffer.as_view()
    }
}

impl<'a, T, B: DevicePtrMut<T>> From<&'a mut B> for HipViewMut<'a, T> {
    #[inline]
    fn from(buffer: &'a mut B) -> Self {
        buffer.as_view_mut()
    }
}
