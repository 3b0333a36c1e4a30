//! Building and instantiating a large graph, which is never launched.

use anyhow::Result;
use hip::sys::hipGraph_t;
use hip::{GraphBuilder, result};
use rocm_bench::Clock;

use crate::growth::{Api, Batch, time, time_on};
use crate::kernel::{Buffer, Kernel};

/// All nodes read one buffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// They all write one other.
    Chain,
    /// Each writes its own, so there are no edges.
    Wide,
    /// The same, after a node that writes what they read.
    Fork,
}

struct Problem<'a> {
    kernel: &'a Kernel,
    shape: Shape,
    input: Buffer,
    outputs: Vec<Buffer>,
}

impl<'a> Problem<'a> {
    fn new(kernel: &'a Kernel, nodes: usize, shape: Shape) -> Result<Self> {
        Ok(Self {
            kernel,
            shape,
            input: kernel.buffer()?,
            outputs: kernel.buffers(nodes)?,
        })
    }

    fn describe(&mut self, graph: &mut GraphBuilder) -> Result<()> {
        if self.shape == Shape::Fork {
            self.kernel
                .add_node(graph, &self.outputs[0], &mut self.input)?;
        }
        (0..self.outputs.len()).try_for_each(|node| {
            let output = &mut self.outputs[if self.shape == Shape::Chain { 0 } else { node }];
            self.kernel.add_node(graph, &self.input, output)
        })
    }

    /// Makes the same graph with raw calls, and destroys it after `then`, which is told a node's time.
    fn with_raw_graph(&self, then: impl FnOnce(hipGraph_t, f64) -> Result<f64>) -> Result<f64> {
        let graph = result::graph::create()?;
        // SAFETY: the graph is alive and never launched, and each dependency is its node.
        let add = |after: &[_], output| unsafe {
            self.kernel
                .add_raw_node(graph, after, (&self.input, output))
        };
        let seconds = time(self.outputs.len(), || {
            let mut after = (self.shape == Shape::Fork)
                .then(|| add(&[], &self.input))
                .transpose()?;
            for output in &self.outputs {
                let node = add(after.as_slice(), output)?;
                after = if self.shape == Shape::Chain {
                    Some(node)
                } else {
                    after
                };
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

/// It counts every thread, as we instantiate a large graph on one with a large stack.
pub(crate) fn instantiation(kernel: &Kernel, nodes: usize, shape: Shape) -> Result<impl Batch> {
    let mut problem = Problem::new(kernel, nodes, shape)?;
    Ok(move |api| match api {
        Api::Raw => problem.with_raw_graph(|graph, _| {
            let mut exec = std::ptr::null_mut();
            // SAFETY: the graph is alive, and the executable is ours and never launched.
            unsafe {
                let instantiate = || Ok(result::graph::instantiate(graph).map(|it| exec = it)?);
                let seconds = time_on(Clock::Process, nodes, instantiate)?;
                result::graph::destroy_exec(exec)?;
                Ok(seconds)
            }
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
