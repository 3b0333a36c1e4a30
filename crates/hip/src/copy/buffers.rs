//! The ways to make a buffer, or take one apart, that queue a copy or a fill.

use bytemuck::Pod;

use crate::thread::check_unrestricted;
use crate::{CaptureError, Error, HipSlice, HipStream, Rejected, Result, capture};

impl HipStream {
    /// A buffer of `len` zeroed elements.
    ///
    /// If this thread is capturing the stream, the buffer belongs to the graph, and other work can
    /// use it only once that has been launched.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], [`Error::SizeOverflow`], or if another thread is capturing the stream.
    #[doc(alias = "ValidAsZeroBits")]
    pub fn alloc_zeros<T: Pod>(&self, len: usize) -> Result<HipSlice<T>> {
        // SAFETY: it is written before anyone can read it.
        let mut buffer = unsafe { self.alloc(len) }?;
        self.memset_zeros(&mut buffer)?;
        Ok(buffer)
    }
}

impl<T: Pod> HipSlice<T> {
    /// A copy, made on the buffer's own stream unless a capture is in the way.
    ///
    /// If this thread is capturing another stream of the device, the copy is part of that capture.
    /// If another thread is capturing the buffer's stream, it is made on
    /// [this thread's](crate::HipContext::per_thread_stream).
    ///
    /// # Errors
    ///
    /// As [`HipStream::clone_dtod`].
    pub fn try_clone(&self) -> Result<Self> {
        check_unrestricted()?;
        let own = self.stream();
        // The buffer's stream may be one that cannot join the capture.
        if !own.timeline.is_captured_here()
            && let Some(captured) = capture::captured_stream(self.context())
        {
            return captured.clone_dtod(self);
        }
        match own.clone_dtod(self) {
            Err(Error::Capture(CaptureError::OtherThread)) => {
                self.context().per_thread_stream()?.clone_dtod(self)
            }
            copied => copied,
        }
    }
}

impl<T: Pod> Clone for HipSlice<T> {
    /// # Panics
    ///
    /// Where [`try_clone`](Self::try_clone) fails, as when memory runs out.
    #[track_caller]
    fn clone(&self) -> Self {
        match self.try_clone() {
            Ok(copy) => copy,
            Err(error) => panic!("cannot clone a buffer: {error}"),
        }
    }
}

impl<T: Pod> TryFrom<HipSlice<T>> for Vec<T> {
    type Error = Rejected<HipSlice<T>>;

    fn try_from(buffer: HipSlice<T>) -> Result<Self, Self::Error> {
        let elements = buffer.stream().clone_dtoh(&buffer);
        elements.map_err(|error| Rejected::new(error, buffer))
    }
}
