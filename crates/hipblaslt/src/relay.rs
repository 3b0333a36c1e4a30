//! Keeps the number of streams that the library's handle sees below [its limit](crate::faults::FEW_STREAMS).
//!
//! The first streams get their products directly. Those of all later ones run on one stream of the
//! handle's own, which waits for the caller's before each and is waited for after it.

use std::sync::{Arc, Weak};

use hip::HipStream;

use crate::Result;

/// The streams that a handle has been given.
pub(crate) struct Streams {
    /// A `Weak` keeps its address, so a new stream is never taken for one that is gone.
    direct: Vec<Weak<HipStream>>,
    most: usize,
    relay: Option<Arc<HipStream>>,
}

impl Streams {
    /// For a handle that serves `most` streams, the relay among them.
    pub(crate) fn new(most: usize) -> Self {
        Self {
            direct: Vec::new(),
            most,
            relay: None,
        }
    }

    /// The stream on which to run the products of `stream`, if not on that itself.
    pub(crate) fn relay_for(&mut self, stream: &Arc<HipStream>) -> Result<Option<Arc<HipStream>>> {
        let is_known = |known: &Weak<_>| known.as_ptr() == Arc::as_ptr(stream);
        if self.most == usize::MAX || self.direct.iter().any(is_known) {
            return Ok(None);
        }
        if self.direct.len() + 1 < self.most {
            self.direct.push(Arc::downgrade(stream));
            return Ok(None);
        }
        if self.relay.is_none() {
            self.relay = Some(stream.context().new_stream()?);
        }
        Ok(self.relay.clone())
    }
}
