use std::ffi::c_int;

use crate::result::tensor as raw;
use crate::sys::{miopenTensorDescriptor, miopenTensorLayout_t};
use crate::{Element, Layout, Result, Shape};

/// Owns one of MIOpen's host-side descriptions. Queued work does not refer to them.
#[derive(Debug)]
pub(crate) struct Descriptor<D> {
    raw: *mut D,
    destroy: unsafe fn(*mut D) -> Result<()>,
}

pub(crate) type TensorDescriptor = Descriptor<miopenTensorDescriptor>;

// SAFETY: a descriptor is plain heap data with no tie to a thread.
unsafe impl<D> Send for Descriptor<D> {}
// SAFETY: sharing only hands out the pointer. MIOpen caches inside descriptors, so those that a
// plan shares are passed to it only under the lock of the plan's handle.
unsafe impl<D> Sync for Descriptor<D> {}

impl<D> Descriptor<D> {
    /// Takes ownership of `raw`.
    ///
    /// # Safety
    ///
    /// `raw` must be live and unowned, and `destroy` must be its destructor.
    pub(crate) unsafe fn own(raw: *mut D, destroy: unsafe fn(*mut D) -> Result<()>) -> Self {
        Self { raw, destroy }
    }

    pub(crate) fn raw(&self) -> *mut D {
        self.raw
    }
}

impl TensorDescriptor {
    /// A descriptor for MIOpen to fill in.
    pub(crate) fn blank() -> Result<Self> {
        // SAFETY: the descriptor is new, and this is its destructor.
        Ok(unsafe { Self::own(raw::create()?, raw::destroy) })
    }

    pub(crate) fn new<T: Element>(shape: &Shape) -> Result<Self> {
        if let (4 | 5, Some(layout)) = (shape.rank(), shape.layout()) {
            return Self::with_layout::<T>(shape, layout);
        }
        let tensor = Self::blank()?;
        let (dims, strides) = (shape.dims().as_ptr(), shape.strides().as_ptr());
        // SAFETY: the descriptor is live, and both arrays hold `rank` entries.
        unsafe { raw::describe(tensor.raw, T::DATA_TYPE, int(shape.rank()), dims, strides) }?;
        Ok(tensor)
    }

    /// Names the layout, which MIOpen cannot tell from strides where a dimension is 1.
    pub(crate) fn with_layout<T: Element>(shape: &Shape, layout: Layout) -> Result<Self> {
        let layout = match (layout, shape.rank()) {
            (Layout::ChannelsFirst, 4) => miopenTensorLayout_t::miopenTensorNCHW,
            (Layout::ChannelsLast, 4) => miopenTensorLayout_t::miopenTensorNHWC,
            (Layout::ChannelsFirst, _) => miopenTensorLayout_t::miopenTensorNCDHW,
            (Layout::ChannelsLast, _) => miopenTensorLayout_t::miopenTensorNDHWC,
        };
        let (tensor, dims) = (Self::blank()?, ints(shape.dims()));
        let (rank, dims) = (int(dims.len()), dims.as_ptr());
        // SAFETY: the descriptor is live, and the array holds `rank` entries.
        unsafe { raw::describe_with_layout(tensor.raw, T::DATA_TYPE, layout, rank, dims) }?;
        Ok(tensor)
    }
}

impl<D> Drop for Descriptor<D> {
    fn drop(&mut self) {
        // SAFETY: we own the descriptor, and this is its destructor.
        if let Err(error) = unsafe { (self.destroy)(self.raw) } {
            tracing::warn!(%error, "leaked a descriptor of MIOpen");
        }
    }
}

/// Converts a size that has been checked against [`Shape::MAX_SPAN`] or a lower limit.
pub(crate) fn int(size: usize) -> c_int {
    debug_assert!(size <= Shape::MAX_SPAN);
    size as c_int
}

pub(crate) fn ints(sizes: &[usize]) -> smallvec::SmallVec<[c_int; Shape::MAX_RANK]> {
    sizes.iter().copied().map(int).collect()
}
