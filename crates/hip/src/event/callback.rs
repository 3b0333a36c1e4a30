use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::device::Context;
use crate::slot::Slot;
use crate::sys::hipStream_t;
use crate::thread::{Restriction, restricted};
use crate::{HipStream, Result, result};

const CALLBACK: &str = "a host callback";

impl HipStream {
    /// Runs `callback` on one of HIP's threads once the work queued so far has finished. Later work
    /// on the stream waits for it.
    ///
    /// Inside it the calls of this crate fail with [`InCallback`](crate::Error::InCallback), though anything may be
    /// dropped. A panic is caught, and [`check_err`](crate::HipContext::check_err) returns it. HIP
    /// runs all callbacks on one thread and shares a few hardware queues among all streams, so a
    /// callback that blocks can hold up other streams too.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// stream.launch_host_fn(move || sender.send("done").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("done"));
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream is being captured.
    #[doc(alias = "hipLaunchHostFunc", alias = "add_callback")]
    pub fn launch_host_fn(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.refuse_recording(CALLBACK)?;
        let mut callback = Callback::new(self.timeline.context, callback);
        let mut slot = self.timeline.begin_aside(Some(CALLBACK))?;
        slot.will_stall()?;
        callback.queue(&slot)
    }
}

/// Runs `callback` on HIP's thread for callbacks, behind no work. It does not count as work on the device.
pub(crate) fn call_back_now(
    context: Context,
    callback: impl FnOnce() + Send + 'static,
) -> Result<()> {
    context.bind_to_thread()?;
    let relay = context.relays().take()?;
    let mut callback = Callback::new(context, move || {
        context.relays().put_back(Some(relay));
        callback();
    });
    // SAFETY: the relay is ours until the callback has run.
    unsafe { callback.queue_on(relay.0) }
}

/// A closure on its way to HIP. Make it before the slot, so that if it is refused, what it owns is
/// dropped after the stream is unlocked.
pub(super) struct Callback<F>(Option<Box<(Context, F)>>);

impl<F: FnOnce() + Send + 'static> Callback<F> {
    pub(super) fn new(context: Context, callback: F) -> Self {
        Self(Some(Box::new((context, callback))))
    }

    pub(super) fn queue(&mut self, slot: &Slot<'_>) -> Result<()> {
        // SAFETY: the slot keeps the stream alive.
        unsafe { self.queue_on(slot.raw()) }
    }

    /// # Safety
    ///
    /// The stream must be alive.
    unsafe fn queue_on(&mut self, stream: hipStream_t) -> Result<()> {
        let Some(data) = self.0.take() else {
            return Ok(());
        };
        // SAFETY: the stream is alive, and `run` is the only one to see the box. If the call fails
        // the box leaks, as we cannot know that HIP will not run it.
        unsafe {
            result::stream::launch_host_fn(stream, Some(Self::run), Box::into_raw(data).cast())
        }
    }

    unsafe extern "C" fn run(data: *mut c_void) {
        // SAFETY: `queue` made it, and HIP runs each callback once.
        let (context, callback) = *unsafe { Box::from_raw(data.cast::<(Context, F)>()) };
        restricted(Restriction::Callback, || {
            if let Err(payload) = catch_unwind(AssertUnwindSafe(callback)) {
                context.record_panic(payload);
            }
        });
    }
}
