//! Building and instantiating a large graph, which is never launched.

use std::sync::atomic::AtomicPtr;
use std::thread;

use anyhow::Result;
use hip::sys::hipGraph_t;
use hip::{GraphBuilder, result};
use rocm_bench::Clock;

use crate::growth::{Api, Batch, time, time_on};
use crate::kernel::{Buffer, Kernel};

const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// All nodes read one buffer, and write one other.
    Chain,
    /// All read one buffer and each writes its own, so there are no edges.
    Wide,
    /// The same, after a node that writes what they read.
    Fork,
    /// Two branches that part and meet again, over and over.
    Diamonds,
}

impl Shape {
    /// The buffers that `node` reads and writes.
    fn buffers(self, node: usize) -> [usize; 2] {
        match self {
            Self::Chain => [0, 1],
            Self::Fork if node == 0 => [1, 0],
            Self::Wide | Self::Fork => [0, node + 1],
            Self::Diamonds => [[1, 0], [0, 1], [0, 2]][node % 3],
        }
    }

    /// The dependencies of each node, as the builder finds them.
    fn edges(self, nodes: usize) -> Vec<Vec<usize>> {
        let (mut writers, mut readers) = (vec![None; nodes + 1], vec![Vec::new(); nodes + 1]);
        let edges_of = |node| {
            let [from, to] = self.buffers(node);
            let mut after = std::mem::take(&mut readers[to]);
            after.extend(writers[from].into_iter().chain(writers[to].replace(node)));
            after.sort_unstable();
            after.dedup();
            readers[from].push(node);
            after
        };
        (0..nodes).map(edges_of).collect()
    }
}

struct Problem<'a> {
    kernel: &'a Kernel,
    shape: Shape,
    edges: Vec<Vec<usize>>,
    buffers: Vec<Buffer>,
}

impl<'a> Problem<'a> {
    fn new(kernel: &'a Kernel, nodes: usize, shape: Shape) -> Result<Self> {
        Ok(Self {
            kernel,
            shape,
            edges: shape.edges(nodes),
            buffers: kernel.buffers(nodes + 1)?,
        })
    }

    fn describe(&mut self, graph: &mut GraphBuilder) -> Result<()> {
        (0..self.edges.len()).try_for_each(|node| {
            let [from, to] = self.buffers.get_disjoint_mut(self.shape.buffers(node))?;
            self.kernel.add_node(graph, from, to)
        })
    }

    /// Makes the same graph with raw calls, and destroys it after `then`, which is told a node's time.
    fn with_raw_graph(&self, then: impl FnOnce(hipGraph_t, f64) -> Result<f64>) -> Result<f64> {
        let (graph, mut nodes, mut after) = (result::graph::create()?, Vec::new(), Vec::new());
        let seconds = time(self.edges.len(), || {
            for (node, edges) in self.edges.iter().enumerate() {
                after.clear();
                after.extend(edges.iter().map(|&edge| nodes[edge]));
                let buffers = self.shape.buffers(node).map(|it| &self.buffers[it]);
                // SAFETY: the graph is alive and never launched, and each dependency is its node.
                nodes.push(unsafe { self.kernel.add_raw_node(graph, &after, buffers.into()) }?);
            }
            Ok(())
        })?;
        let seconds = then(graph, seconds)?;
        // SAFETY: the graph is ours.
        unsafe { result::graph::destroy(graph) }?;
        Ok(seconds)
    }
}

pub(crate) fn node(kernel: &Kernel, nodes: usize, shape: Shape) -> Result<impl Batch> {
    let mut problem = Problem::new(kernel, nodes, shape)?;
    Ok(move |api| match api {
        Api::Raw => problem.with_raw_graph(|_, seconds| Ok(seconds)),
        Api::Ours => {
            let mut graph = kernel.stream.graph_builder()?;
            time(nodes, || problem.describe(&mut graph))
        }
    })
}

/// It counts every thread, as HIP needs one with a large stack for a large graph.
pub(crate) fn instantiation(kernel: &Kernel, nodes: usize, shape: Shape) -> Result<impl Batch> {
    let mut problem = Problem::new(kernel, nodes, shape)?;
    Ok(move |api| match api {
        Api::Raw => problem.with_raw_graph(|graph, _| {
            let (graph, mut exec) = (AtomicPtr::new(graph), AtomicPtr::default());
            let instantiate = move || {
                // SAFETY: the graph is alive, and this thread waits for the one that uses it.
                unsafe { result::graph::instantiate(graph.into_inner()) }.map(AtomicPtr::new)
            };
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            let seconds = time_on(Clock::Process, nodes, || {
                exec = thread
                    .spawn(instantiate)?
                    .join()
                    .expect("HIP does not unwind")?;
                Ok(())
            })?;
            // SAFETY: the executable is ours, and was never launched.
            unsafe { result::graph::destroy_exec(exec.into_inner()) }?;
            Ok(seconds)
        }),
        Api::Ours => {
            let (mut graph, mut built) = (kernel.stream.graph_builder()?, None);
            problem.describe(&mut graph)?;
            time_on(Clock::Process, nodes, || {
                Ok(graph.build().map(|it| built = Some(it))?)
            })
        }
    })
}
