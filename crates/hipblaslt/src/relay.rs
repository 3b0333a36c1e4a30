//! Keeps the number of streams that the library's handle sees below [its limit](crate::faults::FEW_STREAMS).
//!
//! The first streams get their products directly. Those of all later ones run on one stream of the
//! handle's own, which waits for the caller's before each and is waited for after it.

use std::sync::{Arc, Weak};

use hip::HipStream;

use crate::Result;
use crate::handle::Locked;

/// The streams for which a handle has run products.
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
            direct: Vec::with_capacity(if most == usize::MAX { 0 } else { most }),
            most,
            relay: None,
        }
    }

    /// Whether `stream` is known to get its products directly.
    #[inline]
    pub(crate) fn is_direct(&self, stream: &Arc<HipStream>) -> bool {
        let is_it = |known: &Weak<_>| known.as_ptr() == Arc::as_ptr(stream);
        self.most == usize::MAX || self.direct.iter().any(is_it)
    }

    /// The stream on which to run the products of the handle's stream, if not on that itself.
    #[inline]
    pub(crate) fn relay_for(locked: &mut Locked<'_>) -> Result<Option<Arc<HipStream>>> {
        if locked.state().streams.is_direct(locked.stream()) {
            return Ok(None);
        }
        let (stream, context) = (Arc::downgrade(locked.stream()), locked.context());
        let streams = &mut locked.state_mut().streams;
        if streams.direct.len() + 1 < streams.most {
            streams.direct.push(stream);
            return Ok(None);
        }
        if streams.relay.is_none() {
            streams.relay = Some(context.new_stream()?);
        }
        Ok(streams.relay.clone())
    }
}
