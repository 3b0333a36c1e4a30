//! The methods that begin and end a capture.

use std::sync::Arc;

use super::executable::HipGraph;
use super::template::Template;
use crate::alloc::Share;
use crate::capture::{Capture, Contents};
use crate::sys::{hipStreamCaptureMode, hipStreamCaptureStatus};
use crate::thread::check_unrestricted;
use crate::{CaptureError, Error, GraphPool, HipStream, Result, result};

/// Which threads' raw calls HIP checks during a capture. A checked call that allocates or waits spoils it.
///
/// The calls of this crate never do, in any mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "StreamCaptureMode")]
pub enum CaptureMode {
    /// Every thread's.
    Global,
    /// The capturing thread's.
    #[default]
    ThreadLocal,
    /// Nobody's.
    Relaxed,
}

/// Whether a stream is being captured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CaptureStatus {
    /// It is not.
    None,
    /// It is.
    Active,
    /// It is, but a raw call has spoilt the capture, so ending it will fail.
    Invalidated,
}

/// Ends a capture if its closure fails or panics.
struct Scope(Arc<Capture>);

impl Scope {
    fn run<R, E: From<Error>>(
        self,
        body: impl FnOnce() -> Result<R, E>,
    ) -> Result<(HipGraph, R), E> {
        let value = body()?;
        Ok((finish(&self.0)?, value))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

fn finish(capture: &Capture) -> Result<HipGraph> {
    let (stream, graph, mut contents) = capture.end()?;
    Share::end(&mut contents);
    let template = Template::new(graph);
    if template.node_count().is_ok_and(|count| count == 0) {
        tracing::warn!("a capture recorded nothing; was its work given to another device?");
    }
    HipGraph::instantiate(stream, template, None, contents)
}

impl HipStream {
    /// Records the work that `body` gives this stream's device as a graph.
    /// Nothing runs until that is launched. The capture ends however `body` does.
    ///
    /// Another stream of the device, such as that of a library's handle, joins the capture as a
    /// branch when `body` gives it work. The default stream cannot, and a borrowed stream must be
    /// [joined](Self::join) first, so their work is refused. Work on other devices runs at once.
    /// A stream stays in the capture that it joined, so a second capture inside `body` cannot use it.
    ///
    /// Meanwhile other threads cannot use the captured streams, and calls that wait for them or
    /// that a graph cannot hold fail and leave the capture intact.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let (mut left, mut right) = (stream.alloc_zeros::<u32>(2)?, stream.alloc_zeros::<u32>(2)?);
    /// let graph = stream.capture(|| {
    ///     let side = stream.fork()?;
    ///     side.fill(&mut left, 1)?; // These two can run side by side.
    ///     stream.fill(&mut right, 2)
    /// })?;
    /// assert_eq!(stream.clone_dtoh(&left)?, [0, 0]);
    /// graph.launch()?;
    /// assert_eq!(stream.clone_dtoh(&left)?, [1, 1]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// What `body` returns; or if the stream is the default stream or is already being captured.
    pub fn capture<E: From<Error>>(
        &self,
        body: impl FnOnce() -> Result<(), E>,
    ) -> Result<HipGraph, E> {
        self.capture_with(body).map(|(graph, ())| graph)
    }

    /// Like [`capture`](Self::capture), and also returns what `body` does, such as its buffers.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let input = stream.clone_htod(&[1, 2])?;
    /// let (graph, output) = stream.capture_with(|| stream.clone_dtod(&input))?;
    /// assert!(stream.clone_dtoh(&output).is_err(), "it has no contents yet");
    /// graph.launch()?;
    /// assert_eq!(stream.clone_dtoh(&output)?, [1, 2]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`capture`](Self::capture).
    pub fn capture_with<R, E: From<Error>>(
        &self,
        body: impl FnOnce() -> Result<R, E>,
    ) -> Result<(HipGraph, R), E> {
        Scope(self.begin(CaptureMode::default(), None)?).run(body)
    }

    /// Like [`capture_with`](Self::capture_with), but the buffers that `body` allocates come from `pool`, whose other
    /// graphs use the same memory. [`GraphPool`] has the rules and an example.
    ///
    /// # Errors
    ///
    /// As [`capture`](Self::capture); or if the pool is another device's.
    pub fn capture_in<R, E: From<Error>>(
        &self,
        pool: &GraphPool,
        body: impl FnOnce() -> Result<R, E>,
    ) -> Result<(HipGraph, R), E> {
        Scope(self.begin(CaptureMode::default(), Some(pool))?).run(body)
    }

    fn begin(&self, mode: CaptureMode, pool: Option<&GraphPool>) -> Result<Arc<Capture>> {
        check_unrestricted()?;
        let mut contents = Contents::default();
        if let Some(pool) = pool {
            (self.context()).check_owns("a graph pool", pool.context().ordinal())?;
            contents = Contents::with_memory(Share::new(pool.clone()));
        }
        Capture::begin(self, mode.raw(), contents)
    }

    /// Begins a capture that this thread must end with [`end_capture`](Self::end_capture).
    /// [`capture`](Self::capture) cannot be left open by an early return, so prefer that.
    ///
    /// ```
    /// use hip::{CaptureMode, CaptureStatus};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let mut x = stream.clone_htod(&[1])?;
    /// stream.begin_capture(CaptureMode::Relaxed)?;
    /// assert_eq!(stream.capture_status()?, CaptureStatus::Active);
    /// stream.memset_zeros(&mut x)?;
    /// stream.end_capture()?.launch()?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [0]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the stream is the default stream or is already being captured.
    pub fn begin_capture(&self, mode: CaptureMode) -> Result<()> {
        self.begin(mode, None).map(drop)
    }

    /// Like [`begin_capture`](Self::begin_capture), with the capture's buffers from `pool`.
    ///
    /// # Errors
    ///
    /// As [`begin_capture`](Self::begin_capture); or if the pool is another device's.
    pub fn begin_capture_in(&self, pool: &GraphPool, mode: CaptureMode) -> Result<()> {
        self.begin(mode, Some(pool)).map(drop)
    }

    /// Joins the streams that were forked, and ends the capture.
    ///
    /// # Errors
    ///
    /// Unless this thread began a capture on this stream; or if a raw call invalidated it, in which
    /// case it ends all the same.
    pub fn end_capture(&self) -> Result<HipGraph> {
        check_unrestricted()?;
        let capture = self.timeline.lane()?.and_then(|lane| lane.into_origin());
        finish(&*capture.ok_or(CaptureError::NotCapturing)?)
    }

    /// Whether the stream is being captured, by any thread.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn capture_status(&self) -> Result<CaptureStatus> {
        self.context().bind_to_thread()?;
        match self.timeline.lane() {
            Err(_) => return Ok(CaptureStatus::Active),
            Ok(None) if self.timeline.raw().is_null() => return Ok(CaptureStatus::None),
            _ => {}
        }
        // SAFETY: the stream is alive.
        let status = unsafe { result::stream::capture_status(self.timeline.raw()) }?;
        Ok(match status {
            hipStreamCaptureStatus::hipStreamCaptureStatusNone => CaptureStatus::None,
            hipStreamCaptureStatus::hipStreamCaptureStatusActive => CaptureStatus::Active,
            _ => CaptureStatus::Invalidated,
        })
    }

    /// Whether the stream is being captured through this crate, or this thread is capturing another
    /// of its device, so that work given to it would not run at once. It does not call HIP.
    pub fn is_capturing(&self) -> bool {
        !matches!(self.timeline.recording_lane(), Ok(None))
    }
}

impl CaptureMode {
    fn raw(self) -> hipStreamCaptureMode {
        match self {
            Self::Global => hipStreamCaptureMode::hipStreamCaptureModeGlobal,
            Self::ThreadLocal => hipStreamCaptureMode::hipStreamCaptureModeThreadLocal,
            Self::Relaxed => hipStreamCaptureMode::hipStreamCaptureModeRelaxed,
        }
    }
}
