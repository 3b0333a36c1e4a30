//! A capture from its beginning to its end, and which ones this thread has open.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::contents::Contents;
use super::ledger::Ledger;
use super::raw_graph::RawGraph;
use super::recording::{Recording, Track};
use crate::order::permit::{self, Permit};
use crate::order::{Detach, Retained};
use crate::sys::hipStreamCaptureMode;
use crate::thread::{self, lock};
use crate::{CaptureError, HipContext, HipStream, Result, result};

thread_local! {
    static OPEN: Open = const { Open(RefCell::new(Vec::new())) };
}

/// The captures that this thread has begun. Only it can end them, so it does before it exits.
struct Open(RefCell<Vec<Arc<Capture>>>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.take().iter().for_each(|capture| capture.abandon());
    }
}

/// One capture, across all the streams that it has spread to.
pub(crate) struct Capture {
    thread: u64,
    /// `None` once it has ended.
    state: Mutex<Option<Recording>>,
}

impl Capture {
    /// `contents` are empty, but for the memory that it is to use.
    pub(crate) fn begin(
        stream: &HipStream,
        mode: hipStreamCaptureMode,
        contents: Contents,
    ) -> Result<Arc<Self>> {
        stream.context().bind_to_thread()?;
        if stream.timeline.raw().is_null() {
            return Err(CaptureError::NotCapturable("the default stream").into());
        }
        // The interrupted call would record the fill of a buffer that it has allocated outside the graph.
        if thread::is_mid_call() {
            return Err(CaptureError::NotCapturable(
                "the work of a destructor or subscriber inside another call",
            )
            .into());
        }
        stream.context().deferred().relieve(stream.context())?;
        // Nothing would end the capture, and HIP's own list of them may be gone too.
        if OPEN.try_with(|_| ()).is_err() {
            return Err(CaptureError::NotCapturable("the work of an exiting thread").into());
        }
        let recording = Recording {
            tracks: vec![Track::new(stream.shared())],
            accesses: Ledger::default(),
            contents,
            events: Vec::new(),
            _permit: Permit::take()?,
        };
        if mode == hipStreamCaptureMode::hipStreamCaptureModeGlobal {
            permit::wait_for_unrelaxed_calls();
        }
        let capture = Arc::new(Self {
            thread: thread::id(),
            state: Mutex::new(Some(recording)),
        });
        stream.timeline.detach(Detach::ToCapture)?;
        stream.timeline.lane_index.store(0, Relaxed);
        // SAFETY: the stream is alive, and from now on only this thread uses it.
        unsafe { result::stream::begin_capture(stream.timeline.raw(), mode) }
            .inspect_err(|_| stream.timeline.reattach())?;
        OPEN.with(|open| open.0.borrow_mut().push(capture.clone()));
        Ok(capture)
    }

    pub(super) fn is_ours(&self) -> bool {
        self.thread == thread::id()
    }

    /// Runs `change` with the recording locked, unless the capture has ended.
    pub(super) fn with<R>(&self, change: impl FnOnce(&mut Recording) -> Result<R>) -> Result<R> {
        let mut state = lock(&self.state);
        change(state.as_mut().ok_or(CaptureError::CapturedEvent)?)
    }

    /// Whether nobody is left who could end it.
    pub(super) fn is_orphaned(&self) -> bool {
        let owners = self.with(|recording| Ok(Arc::strong_count(&recording.tracks[0].stream)));
        matches!(owners, Ok(1))
    }

    /// Ends it, if it has not ended, and throws the graph away.
    pub(crate) fn abandon(&self) {
        let _ = self.end();
    }

    /// Ends it on the thread that began it. Whatever the outcome, its streams work again.
    pub(crate) fn end(&self) -> Result<(Arc<HipStream>, Retained<RawGraph>, Contents)> {
        thread::check_unrestricted()?;
        let mut recording = lock(&self.state).take().ok_or(CaptureError::NotCapturing)?;
        let is_other = |other: &Arc<Self>| !std::ptr::eq(&**other, self);
        let _ = OPEN.try_with(|open| open.0.borrow_mut().retain(is_other));
        let origin = recording.tracks[0].stream.clone();
        let bound = origin.context().bind_to_thread();
        let joined = bound.and_then(|()| recording.join_all());
        // SAFETY: the stream is alive, and this thread began its capture.
        let ended = unsafe { result::stream::end_capture(origin.timeline.raw()) };
        let graph = ended.map(|raw| RawGraph::own(origin.timeline.context, raw));
        let streams = || recording.tracks.iter().map(|track| &*track.stream);
        if graph.is_err() {
            streams().for_each(restore);
        }
        streams().for_each(|stream| stream.timeline.reattach());
        let graph = graph?;
        joined.map(|()| (origin, graph, recording.contents))
    }
}

/// An invalidated stream stays unusable until it has been through an empty capture.
fn restore(stream: &HipStream) {
    let raw = stream.timeline.raw();
    // SAFETY: the stream is alive and still this thread's alone, and the graph is ours.
    let restored = unsafe {
        result::stream::begin_capture(raw, hipStreamCaptureMode::hipStreamCaptureModeRelaxed)
            .and_then(|()| result::stream::end_capture(raw))
            .and_then(|empty| result::graph::destroy(empty))
    };
    stream.context().record_err(restored);
}

/// The first answer that `find` gives for this thread's open captures, the latest first.
pub(super) fn find_open<R>(find: impl FnMut(&Arc<Capture>) -> Option<R>) -> Option<R> {
    OPEN.try_with(|open| open.0.borrow().iter().rev().find_map(find))
        .ok()?
}

/// It first ends those of this thread's captures whose stream the program has dropped.
pub(super) fn is_this_thread_capturing() -> bool {
    let captures = OPEN.try_with(|open| open.0.borrow().clone());
    let mut captures = captures.unwrap_or_default();
    for orphan in captures.extract_if(.., |capture| capture.is_orphaned()) {
        orphan.abandon();
    }
    !captures.is_empty()
}

/// This thread's latest capture on `context`, if it has one, and the stream that it began on.
pub(super) fn own_capture(context: &HipContext) -> Option<(Arc<Capture>, Arc<HipStream>)> {
    find_open(|capture| {
        let is_live = !capture.is_orphaned();
        let origin = |recording: &mut Recording| Ok(recording.tracks[0].stream.clone());
        let stream = capture.with(origin).ok()?;
        (is_live && **stream.context() == *context).then(|| (capture.clone(), stream))
    })
}

/// The stream on which this thread's latest capture on `context` began, if it has one.
pub(crate) fn captured_stream(context: &HipContext) -> Option<Arc<HipStream>> {
    own_capture(context).map(|(_, stream)| stream)
}
