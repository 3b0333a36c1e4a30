use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use super::{DeviceAddress, Region};
use crate::capture::note_raw_use;
use crate::order::{Access, Resource, Writers};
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
        let uses = std::iter::once(resource.use_as(access.into()));
        stream.timeline.begin(uses)?.queue_later();
        let guard = Self {
            resource,
            stream,
            access,
        };
        Ok((region.address, guard))
    }
}

impl Drop for SyncOnDrop<'_> {
    #[inline]
    fn drop(&mut self) {
        // A capture may have begun or ended since the guard was made, so both are told.
        let timeline = &self.stream.timeline;
        self.resource.note(&timeline.tail(), self.access);
        if timeline.is_capturing() {
            note_raw_use(timeline, self.resource.use_as(self.access.into()));
        }
    }
}

debug_fields! { SyncOnDrop<'_> as guard: stream = guard.stream }

/// The host's hold on elements that it shares with the device.
struct Borrow<'a, T> {
    // Not a reference, which would claim to be valid after the borrow has ended.
    elements: NonNull<[T]>,
    resource: &'a Resource,
    access: Access,
}

impl<'a, T> Borrow<'a, T> {
    fn begin(region: Region<'a, T>, host: DeviceAddress, access: Access) -> Result<Self> {
        let start = NonNull::new(host.as_ptr()).unwrap_or(NonNull::dangling());
        let writers = Writers::of(region.resource());
        region.resource().begin_host_access(access)?;
        let borrow = Self {
            elements: NonNull::slice_from_raw_parts(start, region.len),
            resource: region.resource(),
            access,
        };
        writers.check_panics(None).map(|()| borrow)
    }
}

impl<T> Drop for Borrow<'_, T> {
    fn drop(&mut self) {
        self.resource.end_host_access(self.access);
    }
}

/// The elements of a pinned or unified buffer, for the host to read.
///
/// While it lives, or if it is leaked, launching a graph that writes the buffer fails.
pub struct HostRef<'a, T>(Borrow<'a, T>, PhantomData<&'a [T]>);

/// The elements of a pinned or unified buffer, for the host to write.
///
/// While it lives, launching a graph that uses the buffer fails. If it is leaked, all work on the
/// buffer fails until another is taken and dropped.
pub struct HostMut<'a, T>(Borrow<'a, T>, PhantomData<&'a mut [T]>);

// SAFETY: it is a `&[T]` and a reference to a `Sync` resource.
unsafe impl<T: Sync> Send for HostRef<'_, T> {}
// SAFETY: sharing it gives out only a `&[T]`.
unsafe impl<T: Sync> Sync for HostRef<'_, T> {}
// SAFETY: it is a `&mut [T]` and a reference to a `Sync` resource.
unsafe impl<T: Send> Send for HostMut<'_, T> {}
// SAFETY: sharing it gives out only a `&[T]`.
unsafe impl<T: Sync> Sync for HostMut<'_, T> {}

impl<'a, T: Pod> HostRef<'a, T> {
    /// # Safety
    ///
    /// `host` must be where the host sees `region`: aligned, initialised, and null only if empty.
    pub(super) unsafe fn new(region: Region<'a, T>, host: DeviceAddress) -> Result<Self> {
        let borrow = Borrow::begin(region, host, Access::Read)?;
        Ok(Self(borrow, PhantomData))
    }
}

impl<'a, T: Pod> HostMut<'a, T> {
    /// # Safety
    ///
    /// As [`HostRef::new`], and the whole buffer must be borrowed exclusively for `'a`.
    pub(super) unsafe fn new(region: Region<'a, T>, host: DeviceAddress) -> Result<Self> {
        let borrow = Borrow::begin(region, host, Access::Write)?;
        Ok(Self(borrow, PhantomData))
    }
}

impl<T> Deref for HostRef<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: earlier writes have finished, and the borrow shuts out new ones.
        unsafe { self.0.elements.as_ref() }
    }
}

impl<T> Deref for HostMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: earlier work has finished, and the borrow shuts out new work.
        unsafe { self.0.elements.as_ref() }
    }
}

impl<T> DerefMut for HostMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: earlier work has finished, the borrow shuts out new work, and no other guard is alive.
        unsafe { self.0.elements.as_mut() }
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
