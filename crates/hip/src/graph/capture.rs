//! The state of a capture, from its beginning to its end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::contents::{Contents, ResourceId};
use super::lane::{Lane, Track};
use super::ledger::Ledger;
use super::registry::{self, Permit};
use super::{HipGraph, Template};
use crate::event::PooledEvent;
use crate::sys::hipStreamCaptureMode;
use crate::thread::{self, lock};
use crate::{CaptureError, HipStream, Result, result};

/// One capture, across all the streams that it has spread to.
pub(super) struct Capture {
    thread: u64,
    /// `None` once it has ended.
    state: Mutex<Option<Recording>>,
}

pub(super) struct Recording {
    /// By lane. The capture began on the first.
    pub(super) tracks: Vec<Track>,
    /// How lanes have touched each resource, as timelines do outside a capture.
    pub(super) accesses: Ledger<usize>,
    pub(super) contents: Contents,
    /// The buffers allocated in the capture, by size.
    pub(super) pool: HashMap<usize, Vec<ResourceId>>,
    /// HIP refers to these until the capture ends.
    pub(super) events: Vec<PooledEvent>,
    _permit: Permit,
}

/// A capture's state, locked.
pub(super) struct Locked<'a>(MutexGuard<'a, Option<Recording>>);

impl Locked<'_> {
    pub(super) fn get(&mut self) -> Result<&mut Recording> {
        self.0.as_mut().ok_or(CaptureError::CapturedEvent.into())
    }
}

impl Capture {
    pub(super) fn begin(stream: &HipStream, mode: hipStreamCaptureMode) -> Result<Arc<Self>> {
        stream.context().bind_to_thread()?;
        if stream.hip_stream().is_null() {
            return Err(CaptureError::NotCapturable("the default stream").into());
        }
        stream.context().deferred.relieve(stream.context())?;
        let recording = Recording {
            tracks: vec![Track::new(stream.shared())],
            accesses: Ledger::default(),
            contents: Contents::default(),
            pool: HashMap::new(),
            events: Vec::new(),
            _permit: Permit::take()?,
        };
        if mode == hipStreamCaptureMode::hipStreamCaptureModeGlobal {
            registry::wait_for_unrelaxed_calls();
        }
        let capture = Arc::new(Self {
            thread: thread::id(),
            state: Mutex::new(Some(recording)),
        });
        stream
            .timeline
            .detach(Some(Lane::new(capture.clone(), 0)))?;
        // SAFETY: the stream is alive, and from now on only this thread uses it.
        unsafe { result::stream::begin_capture(stream.hip_stream(), mode) }
            .inspect_err(|_| stream.timeline.reattach())?;
        registry::open(&capture);
        Ok(capture)
    }

    pub(super) fn is_ours(&self) -> bool {
        self.thread == thread::id()
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        Locked(lock(&self.state))
    }

    /// Whether nobody is left who could end it.
    pub(super) fn is_orphaned(&self) -> bool {
        lock(&self.state)
            .as_ref()
            .is_some_and(|recording| Arc::strong_count(&recording.tracks[0].stream) == 1)
    }

    /// Ends it, if it has not ended, and throws the graph away.
    pub(super) fn abandon(&self) {
        let _ = self.end();
    }

    /// Ends it on the thread that began it. Whatever the outcome, its streams work again.
    pub(super) fn finish(&self) -> Result<HipGraph> {
        let (stream, template, contents) = self.end()?;
        if template.nodes().is_ok_and(|nodes| nodes.is_empty()) {
            tracing::warn!("a capture recorded nothing; was its work given to another device?");
        }
        HipGraph::instantiate(stream, template, None, contents)
    }

    fn end(&self) -> Result<(Arc<HipStream>, Template, Contents)> {
        thread::check_unrestricted()?;
        let mut recording = lock(&self.state).take().ok_or(CaptureError::NotCapturing)?;
        registry::close(self);
        let origin = recording.tracks[0].stream.clone();
        let joined = origin
            .context()
            .bind_to_thread()
            .and_then(|()| recording.join_all());
        // SAFETY: the stream is alive, and this thread began its capture.
        let ended = unsafe { result::stream::end_capture(origin.hip_stream()) };
        let template = ended.map(|raw| Template::new(origin.timeline.context, raw));
        if template.is_err() {
            recording
                .tracks
                .iter()
                .for_each(|track| restore(&track.stream));
        }
        recording
            .tracks
            .iter()
            .for_each(|track| track.stream.timeline.reattach());
        let template = template?;
        joined.map(|()| (origin, template, recording.contents))
    }
}

/// An invalidated stream stays unusable until it has been through an empty capture.
fn restore(stream: &HipStream) {
    let raw = stream.hip_stream();
    // SAFETY: the stream is alive and still this thread's alone, and the graph is ours.
    let restored = unsafe {
        result::stream::begin_capture(raw, hipStreamCaptureMode::hipStreamCaptureModeRelaxed)
            .and_then(|()| result::stream::end_capture(raw))
            .and_then(|graph| result::graph::destroy(graph))
    };
    stream.context().record_err(restored);
}
