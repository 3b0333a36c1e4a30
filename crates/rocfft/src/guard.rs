use std::fmt;
use std::sync::{Arc, MutexGuard};

use hip::interop::{Retained, Work};
use hip::{HipSlice, HipStream};

use crate::program::Program;
use crate::sys::rocfft_plan;

/// Sole use of a plan, from [`FftPlan::lock`](crate::FftPlan::lock).
#[must_use = "the plan is unlocked when the guard is dropped"]
pub struct HandleGuard<'a> {
    pub(crate) program: &'a Retained<Program>,
    pub(crate) handle: rocfft_plan,
    pub(crate) workspace: MutexGuard<'a, HipSlice<u8>>,
    /// Dropped after the lock, as the last reference to a borrowed stream waits for it.
    pub(crate) stream: Arc<HipStream>,
}

impl HandleGuard<'_> {
    /// The raw plan.
    #[inline]
    pub fn handle(&self) -> rocfft_plan {
        self.handle
    }

    /// The stream that the plan queues work on.
    #[inline]
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.stream
    }

    /// Begins describing a raw call. The plan is already declared; the execution record and its work
    /// buffer are the caller's.
    #[inline]
    pub fn work(&self) -> Work<'_> {
        let mut work = self.stream.work();
        work.mutate(self.program);
        work
    }
}

impl fmt::Debug for HandleGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandleGuard")
            .field("handle", &self.handle())
            .field("stream", self.stream())
            .finish()
    }
}
