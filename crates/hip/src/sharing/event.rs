use std::sync::Arc;

use super::description::{Description, EVENT};
use super::handle::SharedHandle;
use super::signals::Signals;
use crate::{HipContext, HipStream, Result};

/// An event that several processes can record and wait for, on any of their devices.
///
/// A wait covers every recording that any of them has made by the time of the call. So a process records, then
/// tells the other through a pipe or the like, which then waits. Neither host has to wait for its device.
///
/// ```
/// # let ctx = hip::HipContext::new(0)?;
/// # let (stream, mut pipe) = (ctx.new_stream()?, Vec::new());
/// # use std::io::Write;
/// let event = ctx.new_shared_event()?;
/// event.record(&stream)?;
/// pipe.write_all(&event.handle().to_bytes())?;
/// event.synchronize()?;
/// assert!(event.is_complete()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "hipIpcGetEventHandle", alias = "hipEventInterprocess")]
pub struct SharedEvent(Signals);

impl HipContext {
    /// An event that other processes can import while it lives. It is complete until it is recorded.
    ///
    /// # Errors
    ///
    /// [`SharingError::File`](crate::SharingError::File) if `/dev/shm` is missing or full.
    pub fn new_shared_event(&self) -> Result<SharedEvent> {
        Signals::create(self.shared(), &Description::new(self, EVENT)?).map(SharedEvent)
    }

    /// Another process's event, for this device's streams. If this process has imported and dropped it
    /// before, the call may wait for the device.
    ///
    /// ```no_run
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let (stream, bytes) = (ctx.new_stream()?, [0; hip::SharedHandle::SIZE]);
    /// // SAFETY: the bytes come from our own worker.
    /// let event = unsafe { ctx.import_event(hip::SharedHandle::from_bytes(&bytes)?) }?;
    /// stream.wait_shared(&event)?;
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A [`SharingError`](crate::SharingError) if the event is gone, is this process's own or has been
    /// imported already, or if the handle is a buffer's.
    ///
    /// # Safety
    ///
    /// Other processes must touch the event's file in `/dev/shm` only through this crate.
    #[doc(alias = "hipIpcOpenEventHandle")]
    pub unsafe fn import_event(&self, handle: SharedHandle) -> Result<SharedEvent> {
        Signals::join(self.shared(), handle, |found| found.check_kind(EVENT)).map(SharedEvent)
    }
}

impl HipStream {
    /// Makes later work on this stream wait for every recording of `event` so far.
    ///
    /// If a recording process ends before its work is done, the stream waits until a call on the event has
    /// reported that. [`SharedEvent::synchronize`] is the wait that notices.
    ///
    /// # Errors
    ///
    /// As [`SharedEvent::record`] and [`SharedEvent::synchronize`].
    pub fn wait_shared(&self, event: &SharedEvent) -> Result<()> {
        event.0.wait(self, None)
    }
}

impl SharedEvent {
    /// What another process needs to [import](HipContext::import_event) the event.
    pub fn handle(&self) -> SharedHandle {
        self.0.board.handle()
    }

    /// The device on whose streams this process can use the event.
    pub fn context(&self) -> &Arc<HipContext> {
        self.0.context()
    }

    /// Adds the work queued on `stream` so far to what the event stands for. Recordings of one process
    /// run in order, so the stream waits for an earlier one on another stream.
    ///
    /// # Errors
    ///
    /// If the stream belongs to another device, or is being captured.
    pub fn record(&self, stream: &HipStream) -> Result<()> {
        self.0.signal(stream, None)
    }

    /// Blocks until the work of every recording so far has finished.
    ///
    /// # Errors
    ///
    /// [`SharingError::Abandoned`](crate::SharingError::Abandoned) once a process has ended with a recording
    /// unfinished. The streams that waited for it then go on, in every process.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Whether the work of every recording so far has finished.
    ///
    /// # Errors
    ///
    /// As [`synchronize`](Self::synchronize).
    pub fn is_complete(&self) -> Result<bool> {
        self.0.is_complete()
    }
}

debug_fields! { SharedEvent as event: device = event.context().ordinal(), handle = event.handle() }
