use smallvec::SmallVec;

use crate::order::{Access, Retained, Role, Use};
use crate::slot::Slot;
use crate::sys::hipStream_t;
use crate::thread::{Relaxed, Restriction, check_unrestricted, restricted};
use crate::{
    DevicePtr, DevicePtrMut, Error, HipSlice, HipStream, HipView, HipViewMut, Result, capture,
};

/// One operation on a stream, and everything that it touches.
///
/// Submitting it orders it after conflicting work on other streams, and keeps what it names alive
/// until it has run, or for the life of the graph that captures it. With up to 14 things named it
/// makes no heap allocation.
#[must_use = "work does nothing until it is submitted"]
pub struct Work<'a> {
    stream: &'a HipStream,
    uses: SmallVec<[Use<'a>; 14]>,
    stalls: bool,
    uncapturable: Option<&'static str>,
}

impl HipStream {
    /// Begins describing a raw operation on this stream. See [`interop`](crate::interop).
    #[inline]
    pub fn work(&self) -> Work<'_> {
        Work {
            stream: self,
            uses: SmallVec::new(),
            stalls: false,
            uncapturable: None,
        }
    }
}

impl<'a> Work<'a> {
    /// Declares that the work reads `buffer`, and returns its device address.
    #[inline]
    pub fn read<T: 'a>(&mut self, buffer: &'a impl DevicePtr<T>) -> *const T {
        self.read_view(buffer.as_view())
    }

    /// Declares that the work writes, and may read, `buffer`, and returns its device address.
    #[inline]
    pub fn write<T: 'a>(&mut self, buffer: &'a mut impl DevicePtrMut<T>) -> *mut T {
        self.write_view(buffer.as_view_mut())
    }

    /// Like [`read`](Self::read), for a view that does not outlive the work itself.
    #[inline]
    pub fn read_view<T>(&mut self, view: HipView<'a, T>) -> *const T {
        self.uses.push(view.region().use_as(Role::Read));
        view.address().as_ptr()
    }

    /// Like [`write`](Self::write), for a view that does not outlive the work itself.
    #[inline]
    pub fn write_view<T>(&mut self, view: HipViewMut<'a, T>) -> *mut T {
        self.uses.push(view.region().use_as(Role::Write));
        view.address().as_ptr()
    }

    /// Like [`write`](Self::write), for a [`workspace`](super::workspace) that its handle shares
    /// between calls. Such work takes turns.
    #[inline]
    pub fn write_workspace(&mut self, workspace: &'a HipSlice<u8>) -> *mut u8 {
        let view = workspace.as_view();
        self.uses.push(view.region().use_as(Role::Write));
        view.address().as_ptr()
    }

    /// Declares that the work needs `value` to exist, and changes nothing of it on the device.
    #[inline]
    pub fn keep<T>(&mut self, value: &'a Retained<T>) {
        self.uses.push(value.resource.use_as(Role::Keep));
    }

    /// Declares that the work changes state that `value` has on the device. Such work takes
    /// turns, across streams and graph replays alike.
    #[inline]
    pub fn mutate<T>(&mut self, value: &'a Retained<T>) {
        self.uses.push(value.resource.use_as(Role::Write));
    }

    /// Declares that the work cannot finish without another party, as a collective cannot. Other
    /// streams can then still wait for what came before it.
    pub fn waits_on_others(&mut self) {
        self.stalls = true;
    }

    /// Makes submitting fail if the stream is being captured. The error names `operation`.
    pub fn not_capturable(&mut self, operation: &'static str) {
        self.uncapturable = Some(operation);
    }

    /// Runs `queue`, which must put the work on the raw stream that it is given, and should not wait
    /// for the device. The stream is locked meanwhile, and its device is current.
    ///
    /// Inside `queue` the safe calls of this crate fail; [`result`](crate::result) and
    /// [`Scratch`](super::Scratch) work. Take any lock of your own before this call. Do not drop
    /// the last reference to a borrowed stream inside it.
    ///
    /// # Errors
    ///
    /// Without running `queue`: if something named belongs to a device that the stream cannot
    /// reach or is borrowed by the host, or a capture forbids the work. Otherwise what `queue`
    /// returns.
    #[inline]
    pub fn submit<R, E: From<Error>>(
        self,
        queue: impl FnOnce(hipStream_t) -> Result<R, E>,
    ) -> Result<R, E> {
        let slot = self.open()?;
        // A library's call may allocate or load a module on first use.
        let _relaxed = capture::relax_if_anyone_captures()?;
        restricted(Restriction::Submit, || queue(slot.raw()))
    }

    /// Like [`submit`](Self::submit), for a call that may wait for the device or for other threads.
    /// The stream is not locked; only work that conflicts with this one waits for the call.
    ///
    /// # Errors
    ///
    /// As [`submit`](Self::submit).
    pub fn submit_blocking<R, E: From<Error>>(
        self,
        queue: impl FnOnce(hipStream_t) -> Result<R, E>,
    ) -> Result<R, E> {
        let raw = self.stream.hip_stream();
        Self::submit_all([self], || queue(raw))
    }

    /// Like [`submit_blocking`](Self::submit_blocking), for one call that queues several works, on
    /// any streams and devices. The device of one of them is current.
    ///
    /// # Errors
    ///
    /// Also if works on two streams use one allocation and either writes it, as they could not be
    /// ordered.
    pub fn submit_all<R, E: From<Error>>(
        works: impl IntoIterator<Item = Self>,
        queue: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        check_unrestricted()?;
        let works = Self::merge_by_stream(works);
        for (index, work) in works.iter().enumerate() {
            let conflicts = |earlier: &Self| earlier.conflicts_with(work);
            if works[..index].iter().any(conflicts) {
                let message =
                    "work that is queued together on two streams writes a buffer that both use";
                return Err(Error::invalid(message).into());
            }
        }
        let unlocked = works
            .iter()
            .map(|work| Ok(work.open()?.unlock(&work.uses, work.stalls)));
        let _unlocked = unlocked.collect::<Result<SmallVec<[_; 1]>>>()?;
        // With no stream locked, a capture can begin at any time.
        let _relaxed = Relaxed::enter()?;
        restricted(Restriction::Submit, queue)
    }

    fn merge_by_stream(works: impl IntoIterator<Item = Self>) -> SmallVec<[Self; 1]> {
        let mut merged = SmallVec::<[Self; 1]>::new();
        for work in works {
            match merged.iter_mut().find(|other| other.stream == work.stream) {
                Some(other) => {
                    other.uses.extend(work.uses);
                    other.stalls |= work.stalls;
                    other.uncapturable = other.uncapturable.or(work.uncapturable);
                }
                None => merged.push(work),
            }
        }
        merged
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let clash = |a: &Use<'_>, b: &Use<'_>| {
            let accesses = a.access().zip(b.access());
            std::sync::Arc::ptr_eq(a.resource, b.resource)
                && accesses.is_some_and(|both| both != (Access::Read, Access::Read))
        };
        let clashes_with_other = |a| other.uses.iter().any(|b| clash(a, b));
        self.uses.iter().any(clashes_with_other)
    }

    #[inline]
    fn open(&self) -> Result<Slot<'a>> {
        for used in &self.uses {
            used.resource.check_reachable_from(self.stream.context())?;
        }
        let uses = self.uses.iter().copied();
        let mut slot = self.stream.timeline.open(uses, self.uncapturable)?;
        if self.stalls {
            slot.will_stall()?;
        }
        Ok(slot)
    }
}

debug_fields! { Work<'_> as work: stream = work.stream }

impl<T> Retained<T> {
    /// Makes later work on `stream`, which may be any device's, wait for the work queued so far that
    /// mutates the value, revoked or not.
    ///
    /// # Errors
    ///
    /// Inside a host callback, or if the stream is being captured.
    pub fn order_before(&self, stream: &HipStream) -> Result<()> {
        let pending = self.resource.pending(Access::Write);
        pending
            .iter()
            .try_for_each(|mark| stream.timeline.order_after(mark))
    }
}
