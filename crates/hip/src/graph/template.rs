use std::ffi::CString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, hash};

use super::{GraphNode, NodeKind};
use crate::context::Context;
use crate::interop::Retained;
use crate::sys::{hipGraph_t, hipGraphDebugDotFlags, hipGraphNode_t};
use crate::thread::{Handle, lock, relaxed};
use crate::{Error, HipContext, Result, result};

/// A `hipGraph_t`: the description that an executable graph is made from.
pub(super) struct Template {
    pub(super) id: u64,
    raw: Retained<Raw>,
}

/// HIP does not lock a graph, not even to read it.
struct Raw(Context, Mutex<Handle<hipGraph_t>>);

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: the graph is ours.
        self.0
            .record_err(unsafe { result::graph::destroy(lock(&self.1).0) });
    }
}

impl Template {
    pub(super) fn new(context: Context, raw: hipGraph_t) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            raw: Retained::new(context, Raw(context, Mutex::new(Handle(raw)))),
        }
    }

    pub(super) fn context(&self) -> &Arc<HipContext> {
        self.raw.0
    }

    pub(super) fn raw(&self) -> hipGraph_t {
        lock(&self.raw.1).0
    }

    /// Runs `call` with the graph locked and its device current.
    pub(super) fn with<R>(&self, call: impl FnOnce(hipGraph_t) -> Result<R>) -> Result<R> {
        self.context().bind_to_thread()?;
        let graph = lock(&self.raw.1);
        relaxed(|| call(graph.0))
    }

    pub(super) fn node(&self, raw: hipGraphNode_t, kind: NodeKind) -> GraphNode {
        GraphNode {
            graph: self.id,
            raw: Handle(raw),
            kind,
        }
    }

    pub(super) fn nodes(&self) -> Result<Vec<GraphNode>> {
        // SAFETY: the graph is alive, and so are the nodes that it lists.
        self.with(|graph| unsafe {
            let describe =
                |raw| Ok(self.node(raw, NodeKind::from_raw(result::graph::node_type(raw)?)));
            result::graph::nodes(graph)?
                .into_iter()
                .map(describe)
                .collect()
        })
    }

    /// HIP can only write DOT to a file.
    pub(super) fn to_dot(&self) -> Result<String> {
        let folder = PrivateFolder::create().map_err(Error::TempFile)?;
        let file = folder.0.join("graph.dot");
        let path = CString::new(file.as_os_str().as_encoded_bytes())
            .map_err(|error| Error::TempFile(error.into()))?;
        let flags = hipGraphDebugDotFlags::hipGraphDebugDotFlagsVerbose.0 as _;
        // SAFETY: the graph is alive.
        self.with(|graph| unsafe { result::graph::write_dot(graph, &path, flags) })?;
        Ok(String::from_utf8_lossy(&fs::read(file).map_err(Error::TempFile)?).into())
    }
}

/// A new folder that no other user can put a link in.
struct PrivateFolder(PathBuf);

impl PrivateFolder {
    fn create() -> std::io::Result<Self> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        loop {
            let random = hash::BuildHasher::hash_one(&hash::RandomState::new(), std::process::id());
            let path = std::env::temp_dir().join(format!("hip-graph-{random:016x}"));
            match builder.create(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map(|()| Self(path)),
            }
        }
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        // A folder left among the temporary files does no harm.
        let _ = fs::remove_dir_all(&self.0);
    }
}
