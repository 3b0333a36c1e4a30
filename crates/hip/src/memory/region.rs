use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::DeviceAddress;
use crate::order::{Resource, Role, Use};
use crate::{Error, HipStream, Result};

/// What every view of one buffer shares.
pub(crate) struct Owner {
    pub(crate) resource: Arc<Resource>,
    pub(crate) stream: Arc<HipStream>,
}

/// `len` elements inside an owner's memory. Whether they may be written is for the view to say.
pub(crate) struct Region<'a, T> {
    pub(crate) owner: &'a Owner,
    pub(crate) address: DeviceAddress,
    pub(crate) len: usize,
    element: PhantomData<fn() -> T>,
}

/// The size of `len` elements, which always fits `isize`.
#[inline]
pub(crate) fn size_in_bytes<T>(len: usize) -> Result<usize> {
    let element_size = size_of::<T>();
    match std::alloc::Layout::array::<T>(len) {
        Ok(layout) => Ok(layout.size()),
        Err(_) => Err(Error::SizeOverflow { len, element_size }),
    }
}

impl<'a, T> Region<'a, T> {
    #[inline]
    pub(crate) fn new(owner: &'a Owner, address: DeviceAddress, len: usize) -> Self {
        Self {
            owner,
            address,
            len,
            element: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        self.len * size_of::<T>()
    }

    #[inline]
    pub(crate) fn resource(self) -> &'a Arc<Resource> {
        &self.owner.resource
    }

    #[inline]
    pub(crate) fn use_as(self, role: Role) -> Use<'a> {
        self.resource().use_as(role)
    }

    #[inline]
    pub(crate) fn slice(self, range: impl RangeBounds<usize>) -> Option<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.checked_add(1)?,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.checked_add(1)?,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        let address = || self.address.byte_add(start * size_of::<T>());
        (start <= end && end <= self.len).then(|| Self::new(self.owner, address(), end - start))
    }

    #[inline]
    pub(crate) fn split_at(self, mid: usize) -> Option<(Self, Self)> {
        Some((self.slice(..mid)?, self.slice(mid..)?))
    }

    /// The first `len` elements of another type, if they fit and are aligned.
    #[inline]
    pub(crate) fn cast<U>(self, len: usize) -> Option<Region<'a, U>> {
        let fits = len.checked_mul(size_of::<U>())? <= self.bytes();
        let aligned = self.address.get().is_multiple_of(align_of::<U>());
        (fits && aligned).then(|| Region::new(self.owner, self.address, len))
    }

    pub(crate) fn debug(self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("element", &format_args!("{}", std::any::type_name::<T>()))
            .field("len", &self.len)
            .field("address", &self.address)
            .field("device", &self.resource().context.ordinal())
            .finish()
    }
}

impl<T> Clone for Region<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Region<'_, T> {}

/// What the indexing methods do where their `try_` forms return `None`.
#[inline]
#[track_caller]
pub(crate) fn in_bounds<V>(view: Option<V>, len: usize) -> V {
    match view {
        Some(view) => view,
        None => panic!("the range is out of bounds for a buffer of {len} elements"),
    }
}
