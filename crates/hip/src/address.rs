use std::ffi::c_void;
use std::{fmt, ptr};

/// An address that a device can use. It is a plain number: it keeps nothing alive.
///
/// It has the layout of a pointer, so it can be a kernel's argument, a field of one, or an element
/// of a buffer.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let words = stream.alloc_zeros::<u32>(8)?;
/// assert_eq!(words.slice(2..).address(), words.address().byte_add(8));
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
#[doc(alias = "hipDeviceptr_t", alias = "CUdeviceptr")]
pub struct DeviceAddress(usize);

// SAFETY: a transparent `usize`.
unsafe impl bytemuck::Zeroable for DeviceAddress {}
// SAFETY: a transparent `usize`, for which any bits are valid.
unsafe impl bytemuck::Pod for DeviceAddress {}

impl DeviceAddress {
    /// The null pointer, which is also the address of an empty allocation.
    pub const NULL: Self = Self(0);

    /// The address with this value.
    #[inline]
    pub const fn new(address: usize) -> Self {
        Self(address)
    }

    /// The address as a number.
    #[inline]
    pub const fn get(self) -> usize {
        self.0
    }

    /// Whether this is [`NULL`](Self::NULL).
    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The address `bytes` further on, wrapping around.
    #[inline]
    #[must_use]
    pub const fn byte_add(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// The address as C functions take it.
    #[inline]
    pub fn as_ptr<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }

    #[inline]
    pub(crate) fn raw(self) -> *mut c_void {
        self.as_ptr()
    }
}

impl<T> From<*mut T> for DeviceAddress {
    #[inline]
    fn from(pointer: *mut T) -> Self {
        Self(pointer.expose_provenance())
    }
}

impl<T> From<*const T> for DeviceAddress {
    #[inline]
    fn from(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }
}

impl fmt::Debug for DeviceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
