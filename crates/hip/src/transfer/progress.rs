use std::sync::Mutex;

/// How far a [`BulkTransfer`](super::BulkTransfer) has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that the host is done with.
    pub done: usize,
    /// The bytes of the whole transfer.
    pub total: usize,
}

pub(super) type Callback = dyn FnMut(Progress) + Send;

/// Adds up the chunks of one transfer for its callback.
pub(super) struct Meter<'a>(Option<Mutex<(&'a mut Callback, Progress)>>);

impl<'a> Meter<'a> {
    pub(super) fn new(callback: Option<&'a mut Callback>, total: usize) -> Self {
        Self(callback.map(|callback| Mutex::new((callback, Progress { done: 0, total }))))
    }

    pub(super) fn advance(&self, bytes: usize) {
        // A callback that has panicked is not called again.
        if let Some(Ok(mut state)) = self.0.as_ref().map(Mutex::lock) {
            let (callback, progress) = &mut *state;
            progress.done += bytes;
            callback(*progress);
        }
    }
}
