use std::sync::Mutex;

use crate::device::Context;
use crate::order::Retained;
use crate::result;
use crate::sys::hipGraph_t;
use crate::thread::{RawHandle, lock};

/// A `hipGraph_t` that is destroyed when this is dropped.
pub(crate) struct RawGraph {
    pub(crate) context: Context,
    /// HIP does not lock a graph, not even to read it.
    pub(crate) graph: Mutex<RawHandle<hipGraph_t>>,
}

impl RawGraph {
    pub(crate) fn own(context: Context, raw: hipGraph_t) -> Retained<Self> {
        let graph = Mutex::new(RawHandle(raw));
        Retained::new(context, Self { context, graph })
    }
}

impl Drop for RawGraph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours, and this is its last use.
        self.context
            .record_err(unsafe { result::graph::destroy(lock(&self.graph).0) });
    }
}
