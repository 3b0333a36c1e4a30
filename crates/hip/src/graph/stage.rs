//! The executable graphs that HIP is given.
//!
//! HIP's schedulers honour only some shapes, so empty nodes bring each graph into one that works:
//!
//! - In 7.2 a second root does not wait for the stream's earlier work, and the stream may not wait
//!   for every leaf. So there is one of each.
//! - In 7.2 a large graph whose branches leave one of HIP's streams out, but use a later one,
//!   crashes. So it gets a branch for each.
//! - Beyond as many successors as there are streams, one waits for a fork only if it has a second
//!   dependency. So it gets one.
//!
//! Child nodes lose their edges or crash, so a graph with children is a sequence of stages.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use smallvec::SmallVec;

use super::template::Template;
use super::{chain, numbering};
use crate::device::{Context, per_device};
use crate::event::call_back_now;
use crate::order::Retained;
use crate::sys::{hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipStream_t};
use crate::thread::{RawHandle, relaxed};
use crate::{Error, Result, result};

/// How many streams HIP spreads a graph's branches over.
const STREAMS: usize = 4;
/// Smaller graphs never reach the scheduler that miscounts its streams.
const LARGE: usize = 12;
/// From this many nodes, an ordinary thread's stack may be too small for HIP.
const DEEP: usize = 1024;
const STACK_PER_NODE: usize = 2048;
/// HIP searches a node's successors before it adds one, so we give no node more than this many.
const FAN: usize = 256;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// A graph without child nodes, instantiated.
pub(super) struct Stage {
    pub(super) graph: Template,
    exec: Retained<Executable>,
    /// How deep HIP may recurse to launch it.
    launch_depth: usize,
}

struct Executable(Context, RawHandle<hipGraphExec_t>);

impl Drop for Executable {
    fn drop(&mut self) {
        // Each launch holds a reference until HIP's callback thread has seen it end. If that thread
        // lets go last, it destroys the graph's streams, and crashes should the process be exiting.
        self.0.record_err(flush_callbacks(self.0));
        // SAFETY: it is ours, and a retained value is dropped only after its work.
        self.0
            .record_err(unsafe { result::graph::destroy_exec(self.1.0) });
    }
}

/// The last round of deferred destruction in which the callbacks were flushed.
#[derive(Default)]
struct Flushed(AtomicU64);

per_device!(flushed: Flushed);

/// Waits until HIP's callback thread has dealt with all that has finished, unless a callback is
/// holding it up. Leaves the device current.
fn flush_callbacks(context: Context) -> Result<()> {
    let round = context.deferred().round();
    if context.flushed().0.swap(round, Relaxed) == round {
        return Ok(());
    }
    let (sender, receiver) = mpsc::channel();
    call_back_now(context, move || _ = sender.send(()))?;
    let _ = receiver.recv_timeout(FLUSH_PATIENCE);
    context.bind_to_thread()
}

impl Stage {
    /// What the nodes name must be retained for as long as the stage is launched.
    pub(super) fn new(graph: Template) -> Result<Self> {
        let (context, nodes) = (graph.context(), graph.node_count()?);
        let as_chain = chain::TOO_FEW_STREAMS.is_present();
        let mut launch_depth = 0;
        if !as_chain {
            // SAFETY: `extend` passes the graph alive and locked.
            let added = graph.extend(|raw| unsafe { reshape(raw) })?;
            launch_depth = if added.is_empty() { 0 } else { nodes };
            graph.hide(added);
        }
        numbering::check(&graph)?;
        let instantiate = if as_chain {
            chain::instantiate
        } else {
            result::graph::instantiate
        };
        // SAFETY: `with` passes the graph alive and locked.
        let instantiate = |raw| unsafe { instantiate(raw) }.map(RawHandle);
        let exec =
            context.with_room(|| with_stack_for(nodes, context, || graph.with(instantiate)))?;
        Ok(Self {
            exec: Retained::new(context, Executable(context, exec)),
            graph,
            launch_depth,
        })
    }

    pub(super) fn exec(&self) -> hipGraphExec_t {
        self.exec.1.0
    }

    /// # Safety
    ///
    /// The stream must be alive, and ordered after all that the nodes conflict with.
    #[inline]
    pub(super) unsafe fn launch(&self, stream: hipStream_t) -> Result<()> {
        let stream = RawHandle(stream);
        // SAFETY: the executable is retained, and the caller has ordered the live stream.
        with_stack_for(self.launch_depth, self.graph.context(), move || unsafe {
            result::graph::launch(self.exec(), { stream }.0)
        })
    }
}

/// Runs a call in which HIP may recurse once for each of `nodes`, if need be on a thread whose stack
/// has room.
#[inline]
fn with_stack_for<R: Send>(
    nodes: usize,
    context: Context,
    call: impl FnOnce() -> Result<R> + Send,
) -> Result<R> {
    if nodes < DEEP {
        return call();
    }
    let bytes = (nodes + DEEP).saturating_mul(STACK_PER_NODE);
    std::thread::scope(|scope| {
        let run = || context.bind_to_thread().and_then(|()| relaxed(call));
        let thread = std::thread::Builder::new()
            .stack_size(bytes)
            .spawn_scoped(scope, run);
        let thread = thread.map_err(|_| Error::out_of_memory("a thread for a large graph", bytes));
        thread?.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// Returns the empty nodes that it adds, which for a chain is none.
///
/// # Safety
///
/// The graph must be alive, and not in use on another thread.
unsafe fn reshape(graph: hipGraph_t) -> Result<Vec<hipGraphNode_t>> {
    // SAFETY: the caller has the graph alive and to itself.
    let (nodes, edges) = unsafe { (result::graph::nodes(graph)?, result::graph::edges(graph)?) };
    let mut added = Vec::new();
    let mut insert = |after: &[_], before: &[_]| -> Result<_> {
        // SAFETY: the caller has the graph alive and to itself, and the nodes are its own.
        unsafe {
            let node = result::graph::add_empty(graph, after)?;
            for &later in before {
                result::graph::add_edge(graph, node, later)?;
            }
            added.push(node);
            Ok(node)
        }
    };
    // Each node's successors, and how many dependencies it has.
    let mut links = HashMap::<_, (SmallVec<[_; 2]>, usize)>::with_capacity(nodes.len());
    let link = |links: &mut HashMap<_, (SmallVec<_>, usize)>, from, to| {
        links.entry(from).or_default().0.push(to);
        links.entry(to).or_default().1 += 1;
    };
    edges
        .iter()
        .for_each(|&(from, to)| link(&mut links, from, to));
    let (mut roots, mut leaves) = (Vec::new(), Vec::new());
    for &node in &nodes {
        let (successors, dependencies) = links.entry(node).or_default();
        roots.extend((*dependencies == 0).then_some(node));
        leaves.extend(successors.is_empty().then_some(node));
    }
    let root = match roots[..] {
        [] => return Ok(Vec::new()),
        [_] if leaves.len() == 1 && edges.len() < nodes.len() => return Ok(Vec::new()),
        [root] => root,
        _ => {
            let mut level = roots;
            while level.len() > 1 {
                let mut above = Vec::new();
                for group in level.chunks(FAN) {
                    let parent = insert(&[], group)?;
                    group.iter().for_each(|&to| link(&mut links, parent, to));
                    above.push(parent);
                }
                level = above;
            }
            level[0]
        }
    };
    for _ in 0..if nodes.len() >= LARGE { STREAMS } else { 0 } {
        leaves.push(insert(&[root], &[])?);
    }
    if leaves.len() > 1 {
        insert(&leaves, &[])?;
    }

    for (&fork, (branches, _)) in links.iter().filter(|(_, it)| it.0.len() > STREAMS) {
        let mut branches = branches.to_vec();
        branches.retain(|branch| links[branch].1 == 1);
        for group in branches.chunks(FAN) {
            insert(&[fork], group)?;
        }
    }
    Ok(added)
}
