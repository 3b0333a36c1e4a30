use crate::launch::Locations;
use crate::sys::{dim3, hipGraphNode_t, hipGraphNodeType, hipKernelNodeParams};
use crate::thread::RawHandle;
use crate::{Error, LaunchArgs, LaunchConfig, Result};

/// Names a node of one graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GraphNode {
    pub(super) graph: u64,
    pub(super) raw: RawHandle<hipGraphNode_t>,
    pub(super) kind: NodeKind,
}

/// What a node does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeKind {
    /// Runs a kernel.
    Kernel,
    /// Copies memory.
    Copy,
    /// Fills memory.
    Fill,
    /// Runs another graph.
    Child,
    /// Only joins its dependencies.
    Empty,
    /// Something that a raw call captured.
    Other,
}

impl NodeKind {
    pub(super) fn from_raw(raw: hipGraphNodeType) -> Self {
        match raw {
            hipGraphNodeType::hipGraphNodeTypeKernel => Self::Kernel,
            hipGraphNodeType::hipGraphNodeTypeMemcpy => Self::Copy,
            hipGraphNodeType::hipGraphNodeTypeMemset => Self::Fill,
            hipGraphNodeType::hipGraphNodeTypeGraph => Self::Child,
            hipGraphNodeType::hipGraphNodeTypeEmpty => Self::Empty,
            _ => Self::Other,
        }
    }
}

impl GraphNode {
    /// What the node does.
    pub fn kind(self) -> NodeKind {
        self.kind
    }

    /// The raw handle, valid while its graph lives.
    pub fn hip_graph_node(self) -> hipGraphNode_t {
        self.raw.0
    }

    pub(super) fn raw_in(self, graph: u64) -> Result<hipGraphNode_t> {
        if self.graph == graph {
            Ok(self.raw.0)
        } else {
            Err(Error::invalid("the node belongs to another graph"))
        }
    }
}

/// Valid while `locations` and the launch that they point into are.
pub(super) fn kernel_params(
    launch: &LaunchArgs<'_>,
    config: LaunchConfig,
    locations: &mut Locations,
) -> hipKernelNodeParams {
    let dim = |(x, y, z)| dim3 { x, y, z };
    hipKernelNodeParams {
        func: launch.function().hip_function().cast(),
        gridDim: dim(config.grid_dim),
        blockDim: dim(config.block_dim),
        sharedMemBytes: config.shared_mem_bytes,
        kernelParams: locations.as_mut_ptr(),
        extra: std::ptr::null_mut(),
    }
}
