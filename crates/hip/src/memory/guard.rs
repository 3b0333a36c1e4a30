use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::{DeviceAddress, Region};
use crate::order::{Access, Resource};
use crate::{HipStream, Result};

/// While it lives, raw work on a stream counts as using a buffer. See
/// [`device_ptr`](crate::DevicePtr::device_ptr). Dropping it does not wait, or call HIP.
#[must_use = "keep the guard until the raw work has been queued"]
#[doc(alias = "sync_stream")]
pub struct SyncOnDrop<'a> {
    resource: &'a Arc<Resource>,
    stream: &'a HipStream,
    access: Access,
}

impl<'a> SyncOnDrop<'a> {
    #[inline]
    pub(super) fn begin<T>(
        region: Region<'a, T>,
        stream: &'a HipStream,
        access: Access,
    ) -> Result<(DeviceAddress, Self)> {
        let resource = region.resource();
        resource.check_reachable_from(stream.context())?;
        stream
            .timeline
            .begin(std::iter::once(resource.use_as(access.into())))?
            .queue_later();
        Ok((
            region.address,
            Self {
                resource,
                stream,
                access,
            },
        ))
    }
}

impl Drop for SyncOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        // A capture may have begun or ended since the guard was made, so both are told.
        self.resource
            .note(&self.stream.timeline.tail(), self.access);
        if self.stream.timeline.is_capturing() {
            crate::capture::note_raw_use(
                &self.stream.timeline,
                self.resource.use_as(self.access.into()),
            );
        }
    }
}

impl fmt::Debug for SyncOnDrop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SyncOnDrop")
            .field("stream", self.stream)
            .finish_non_exhaustive()
    }
}

/// The host's hold on memory that it shares with the device.
struct Borrow<'a>(&'a Resource, Access);

impl<'a> Borrow<'a> {
    fn begin(resource: &'a Resource, access: Access) -> Result<Self> {
        resource
            .begin_host_access(access)
            .map(|()| Self(resource, access))
    }
}

impl Drop for Borrow<'_> {
    fn drop(&mut self) {
        self.0.end_host_access(self.1);
    }
}

/// The elements of a pinned or unified buffer, for the host to read.
///
/// While it lives, or if it is leaked, launching a graph that writes the buffer fails.
pub struct HostRef<'a, T> {
    // Not a reference, which would claim to be valid after the borrow has ended.
    elements: NonNull<[T]>,
    _borrow: Borrow<'a>,
    _shared: std::marker::PhantomData<&'a [T]>,
}

/// The elements of a pinned or unified buffer, for the host to write.
///
/// While it lives, launching a graph that uses the buffer fails. If it is leaked, all work on the
/// buffer fails until another is taken and dropped.
pub struct HostMut<'a, T> {
    elements: NonNull<[T]>,
    _borrow: Borrow<'a>,
    _exclusive: std::marker::PhantomData<&'a mut [T]>,
}

// SAFETY: it is a `&[T]` and a reference to a `Sync` resource.
unsafe impl<T: Sync> Send for HostRef<'_, T> {}
// SAFETY: sharing it gives out only a `&[T]`.
unsafe impl<T: Sync> Sync for HostRef<'_, T> {}
// SAFETY: it is a `&mut [T]` and a reference to a `Sync` resource.
unsafe impl<T: Send> Send for HostMut<'_, T> {}
// SAFETY: sharing it gives out only a `&[T]`.
unsafe impl<T: Sync> Sync for HostMut<'_, T> {}

fn elements<T>(host: DeviceAddress, len: usize) -> NonNull<[T]> {
    NonNull::slice_from_raw_parts(
        NonNull::new(host.as_ptr()).unwrap_or(NonNull::dangling()),
        len,
    )
}

impl<'a, T: Pod> HostRef<'a, T> {
    /// # Safety
    ///
    /// `host` must be where the host sees `region`: aligned, initialised, and null only if empty.
    pub(super) unsafe fn new(region: Region<'a, T>, host: DeviceAddress) -> Result<Self> {
        let _borrow = Borrow::begin(region.resource(), Access::Read)?;
        Ok(Self {
            elements: elements(host, region.len),
            _borrow,
            _shared: std::marker::PhantomData,
        })
    }
}

impl<'a, T: Pod> HostMut<'a, T> {
    /// # Safety
    ///
    /// As [`HostRef::new`], and the whole buffer must be borrowed exclusively for `'a`.
    pub(super) unsafe fn new(region: Region<'a, T>, host: DeviceAddress) -> Result<Self> {
        let _borrow = Borrow::begin(region.resource(), Access::Write)?;
        Ok(Self {
            elements: elements(host, region.len),
            _borrow,
            _exclusive: std::marker::PhantomData,
        })
    }
}

impl<T> Deref for HostRef<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: earlier writes have finished, and the borrow shuts out new ones.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> Deref for HostMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: earlier work has finished, and the borrow shuts out new work.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> DerefMut for HostMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: earlier work has finished, the borrow shuts out new work, and no other guard is alive.
        unsafe { self.elements.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for HostRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for HostMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
