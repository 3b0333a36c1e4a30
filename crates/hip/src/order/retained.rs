use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::resource::{Backing, Reach, Resource};
use super::timeline::History;
use crate::HipContext;

/// A shared value, such as a library's handle or plan, that outlives the work that uses it.
///
/// The value is dropped after its last clone and the last graph that captured it, once the work queued
/// on the device by then has finished, with that device current. That may be on a thread of this crate's, but
/// never in a host callback or at exit. So its `Drop` may call ROCm and may block, but cannot begin a capture,
/// and must not wait for a thread that trims or synchronises the device. Report a failure there with
/// [`record_err`](HipContext::record_err).
pub struct Retained<T> {
    // Dropped first, so that the resource's reference is always the last.
    value: Arc<T>,
    pub(crate) resource: Arc<Resource>,
}

impl<T: Send + Sync + 'static> Retained<T> {
    /// Retains `value` for work on the device of `context`.
    pub fn new(context: &HipContext, value: T) -> Self {
        Self::holding(context, value, 0)
    }

    /// Like [`new`](Self::new), for a value that holds about `bytes` of device memory of its own.
    /// The more memory waits to be released, the sooner it is.
    pub fn holding(context: &HipContext, value: T, bytes: usize) -> Self {
        let value = Arc::new(value);
        Self {
            resource: Resource::object(context.shared(), Reach::Owner, value.clone(), bytes),
            value,
        }
    }

    /// Like [`holding`](Self::holding), for a value that should not be dropped while the program goes on,
    /// as that would invalidate a capture. It waits until the program synchronises or trims, or many have piled up,
    /// and then for a time when no thread is capturing. A capture that begins waits for its `Drop`.
    pub fn disruptive(context: &HipContext, value: T, bytes: usize) -> Self {
        let value = Arc::new(value);
        let backing = Backing::Disruptive(Box::new(value.clone()), bytes);
        Self {
            resource: Resource::new(context.shared(), Reach::Owner, backing, History::default()),
            value,
        }
    }
}

impl<T> Retained<T> {
    /// The device whose work may use the value.
    pub fn context(&self) -> &Arc<HipContext> {
        self.resource.context
    }

    /// Makes all later work that would [mutate](crate::interop::Work::mutate) the value fail with
    /// [`Error::Revoked`](crate::Error::Revoked), the replays of graphs too. Call it before a library
    /// frees a handle's device state ahead of the handle itself.
    pub fn revoke(&self, reason: &'static str) {
        self.resource.revoke(reason);
    }
}

impl<T> Clone for Retained<T> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            resource: self.resource.clone(),
        }
    }
}

impl<T> Deref for Retained<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Retained<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
