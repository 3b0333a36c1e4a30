use std::collections::HashSet;
use std::ffi::CString;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::node::{GraphNode, NodeKind};
use crate::capture::{RawGraph, Turn};
use crate::device::Context;
use crate::order::Retained;
use crate::sys::{hipGraph_t, hipGraphDebugDotFlags, hipGraphNode_t};
use crate::thread::{RawHandle, check_unrestricted, lock, relaxed};
use crate::{Error, Result, result};

/// A `hipGraph_t`: the description that an executable graph is made from. Clones share it.
#[derive(Clone)]
pub(super) struct Template {
    pub(super) id: u64,
    raw: Retained<RawGraph>,
    /// Nodes that the user did not ask for.
    hidden: Arc<Mutex<HashSet<RawHandle<hipGraphNode_t>>>>,
}

impl Template {
    pub(super) fn new(raw: Retained<RawGraph>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            raw,
            hidden: Arc::default(),
        }
    }

    pub(super) fn empty(context: Context) -> Result<Self> {
        context.bind_to_thread()?;
        Ok(Self::new(RawGraph::own(context, result::graph::create()?)))
    }

    /// A copy that does not change when this graph does.
    pub(super) fn duplicate(&self) -> Result<Self> {
        // SAFETY: the graph is alive and locked.
        let copy = self.with(|graph| unsafe { result::graph::clone(graph) })?;
        Ok(Self::new(RawGraph::own(self.context(), copy)))
    }

    pub(super) fn context(&self) -> Context {
        self.raw.context
    }

    pub(super) fn raw(&self) -> hipGraph_t {
        lock(&self.raw.graph).0
    }

    /// Runs `call` with the graph locked and its device current.
    pub(super) fn with<R>(&self, call: impl FnOnce(hipGraph_t) -> Result<R>) -> Result<R> {
        self.context().bind_to_thread()?;
        let graph = lock(&self.raw.graph);
        relaxed(|| call(graph.0))
    }

    /// Like [`Self::with`], for a call that adds nodes.
    pub(super) fn extend<R>(&self, call: impl FnOnce(hipGraph_t) -> Result<R>) -> Result<R> {
        check_unrestricted()?;
        let _turn = Turn::take();
        self.with(call)
    }

    /// Leaves these out of [`Self::nodes`].
    pub(super) fn hide(&self, nodes: Vec<hipGraphNode_t>) {
        lock(&self.hidden).extend(nodes.into_iter().map(RawHandle));
    }

    pub(super) fn node(&self, raw: hipGraphNode_t, kind: NodeKind) -> GraphNode {
        GraphNode {
            graph: self.id,
            raw: RawHandle(raw),
            kind,
        }
    }

    /// How many nodes HIP has, the hidden ones too.
    pub(super) fn node_count(&self) -> Result<usize> {
        // SAFETY: the graph is alive and locked.
        self.with(|graph| unsafe { result::graph::node_count(graph) })
    }

    pub(super) fn nodes(&self) -> Result<Vec<GraphNode>> {
        // SAFETY: the graph is alive, and so are the nodes that it lists.
        self.with(|graph| unsafe {
            let describe =
                |raw| Ok(self.node(raw, NodeKind::from_raw(result::graph::node_type(raw)?)));
            let (mut nodes, hidden) = (result::graph::nodes(graph)?, lock(&self.hidden));
            nodes.retain(|&node| !hidden.contains(&RawHandle(node)));
            nodes.into_iter().map(describe).collect()
        })
    }

    /// HIP can only write DOT to a file.
    pub(super) fn to_dot(&self, details: hipGraphDebugDotFlags) -> Result<String> {
        let folder = tempfile::tempdir().map_err(Error::TempFile)?;
        let file = folder.path().join("graph.dot");
        let path = CString::new(file.as_os_str().as_encoded_bytes())
            .map_err(|error| Error::TempFile(error.into()))?;
        let flags = details.0 as _;
        // SAFETY: the graph is alive.
        self.with(|graph| unsafe { result::graph::write_dot(graph, &path, flags) })?;
        Ok(String::from_utf8_lossy(&fs::read(file).map_err(Error::TempFile)?).into())
    }
}
