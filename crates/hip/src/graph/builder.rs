use std::sync::Arc;

use bytemuck::Pod;

use super::executable::{HipGraph, Placements};
use super::node::{GraphNode, NodeKind, kernel_params};
use super::template::Template;
use crate::alloc::{Share, allocate_pinned};
use crate::capture::{Contents, Ledger};
use crate::copy::{Pattern, doublings};
use crate::device::Context;
use crate::extent::Extent;
use crate::order::{Role, Use};
use crate::sys::{hipGraph_t, hipGraphNode_t, hipMemsetParams};
use crate::thread::RawHandle;
use crate::{
    DeviceAddress, DevicePtr, DevicePtrMut, Error, HipStream, LaunchArgs, LaunchConfig, Result,
    result,
};

/// Builds a graph node by node.
///
/// A node comes after the earlier nodes whose use of a buffer conflicts with its own, and after
/// those given as `after`. Other nodes may run side by side. Empty work becomes an empty node.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let (mut x, mut y) = (stream.alloc_zeros::<f32>(2)?, stream.alloc_zeros::<f32>(2)?);
/// let mut inner = stream.graph_builder()?;
/// inner.copy(&x, &mut y, &[])?;
///
/// let mut outer = stream.graph_builder()?;
/// outer.fill(&mut x, 0.5, &[])?;
/// outer.child(&inner.build()?, &[])?; // Reads `x`, so it follows the fill.
/// outer.build()?.launch()?;
/// assert_eq!(stream.clone_dtoh(&y)?, [0.5; 2]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct GraphBuilder {
    stream: Arc<HipStream>,
    template: Template,
    /// From the first child on, the same nodes again, divided at each child.
    /// `None` after a failure has made the two differ.
    staging: Option<Staging>,
    contents: Contents,
    accesses: Ledger<RawHandle<hipGraphNode_t>>,
}

#[derive(Default)]
struct Staging {
    stages: Vec<Template>,
    /// Whether nodes go into the last stage, which is not a child's.
    is_open: bool,
    has_children: bool,
    placements: Placements,
}

impl Staging {
    /// Adds the twin of `node`. It needs no edge to an earlier stage, which runs first anyway.
    fn add(
        &mut self,
        context: Context,
        node: hipGraphNode_t,
        edges: &[hipGraphNode_t],
        add: impl AddNode,
    ) -> Result<()> {
        if !self.has_children {
            return Ok(());
        }
        if !std::mem::replace(&mut self.is_open, true) {
            self.stages.push(Template::empty(context)?);
        }
        let last = self.stages.len() - 1;
        let twin_of = |&edge| {
            let &(stage, RawHandle(twin)) = self.placements.get(&RawHandle(edge))?;
            (stage == last).then_some(twin)
        };
        let edges = Vec::from_iter(edges.iter().filter_map(twin_of));
        let twin = self.stages[last].extend(|graph| add(graph, &edges))?;
        self.placements
            .insert(RawHandle(node), (last, RawHandle(twin)));
        Ok(())
    }
}

/// Adds a node to a graph, after the given nodes.
trait AddNode: Fn(hipGraph_t, &[hipGraphNode_t]) -> Result<hipGraphNode_t> {}

impl<F: Fn(hipGraph_t, &[hipGraphNode_t]) -> Result<hipGraphNode_t>> AddNode for F {}

impl HipStream {
    /// Begins a graph that launches on this stream.
    ///
    /// # Errors
    ///
    /// If HIP cannot create one.
    pub fn graph_builder(&self) -> Result<GraphBuilder> {
        let context = self.timeline.context;
        context.deferred().relieve(context)?;
        let template = Template::empty(context)?;
        Ok(GraphBuilder {
            stream: self.shared(),
            template,
            staging: Some(Staging::default()),
            contents: Contents::default(),
            accesses: Ledger::default(),
        })
    }
}

impl GraphBuilder {
    /// Adds a node that does nothing but come after others.
    ///
    /// # Errors
    ///
    /// If one of `after` belongs to another graph.
    pub fn empty(&mut self, after: &[GraphNode]) -> Result<GraphNode> {
        // SAFETY: the graph and the nodes are alive.
        let add = |graph, after: &[_]| unsafe { result::graph::add_empty(graph, after) };
        self.add(NodeKind::Empty, [].into_iter(), after, add)
    }

    /// Adds a node that runs a kernel.
    ///
    /// # Errors
    ///
    /// As [`empty`](Self::empty) and [`LaunchArgs::launch`].
    ///
    /// # Safety
    ///
    /// As [`LaunchArgs::launch`], at every launch of the graph.
    pub unsafe fn kernel(
        &mut self,
        launch: &LaunchArgs<'_>,
        config: LaunchConfig,
        after: &[GraphNode],
    ) -> Result<GraphNode> {
        launch.check(&config)?;
        if config.is_empty() {
            return self.empty(after);
        }
        let mut locations = launch.locations();
        let params = kernel_params(launch, config, &mut locations);
        // SAFETY: the arguments fit the kernel, HIP copies them, and the graph retains what they name.
        let add = |graph, after: &[_]| unsafe { result::graph::add_kernel(graph, after, &params) };
        let node = self.add(NodeKind::Kernel, launch.uses(), after, add)?;
        self.contents
            .set_kernel(node.raw.0, launch.function(), launch.uses());
        Ok(node)
    }

    /// Adds a node that copies `src` to the start of `dst`. Either may be pinned or unified.
    ///
    /// # Errors
    ///
    /// As [`empty`](Self::empty); or if `dst` is shorter than `src`, or the device cannot reach both.
    pub fn copy<T: Pod>(
        &mut self,
        src: &impl DevicePtr<T>,
        dst: &mut impl DevicePtrMut<T>,
        after: &[GraphNode],
    ) -> Result<GraphNode> {
        let (src, dst) = (src.as_view().region(), dst.as_view_mut().region());
        Extent::contiguous(src.len).check("the destination", dst.len)?;
        if src.bytes() == 0 {
            return self.empty(after);
        }
        self.stream.check_route(src.resource(), dst.resource())?;
        let from = (src.address, src.use_as(Role::Read));
        let to = (dst.address, dst.use_as(Role::Write));
        // SAFETY: the borrows keep the regions disjoint, and both hold this many bytes.
        unsafe { self.copy_bytes(from, to, src.bytes(), after) }
    }

    /// Adds what sets every element of `dst` to `value`. That takes several nodes unless the value
    /// is a repeated pattern of up to four bytes; the last is returned.
    ///
    /// # Errors
    ///
    /// As [`empty`](Self::empty); or if the device cannot reach `dst`.
    pub fn fill<T: Pod>(
        &mut self,
        dst: &mut impl DevicePtrMut<T>,
        value: T,
        after: &[GraphNode],
    ) -> Result<GraphNode> {
        let (dst, value) = (dst.as_view_mut().region(), bytemuck::bytes_of(&value));
        let written = dst.use_as(Role::Write);
        if dst.bytes() == 0 {
            return self.empty(after);
        }
        if let Some(Pattern { width, bits }) = Pattern::of(value, dst.address) {
            let params = hipMemsetParams {
                dst: dst.address.raw(),
                elementSize: width as _,
                value: bits,
                width: dst.bytes() / width,
                height: 1,
                pitch: dst.bytes(),
            };
            // SAFETY: the region holds this many bytes, and the graph retains it.
            let add =
                |graph, after: &[_]| unsafe { result::graph::add_fill(graph, after, &params) };
            return self.add(NodeKind::Fill, [written].into_iter(), after, add);
        }
        let (constant, address) = allocate_pinned(self.stream.timeline.context, value.len())?;
        let (source, start) = (address.as_ptr::<u8>(), (dst.address, written));
        let read = constant.use_as(Role::Read);
        // SAFETY: the new allocation holds the value; the copies stay inside it and `dst`, and are disjoint.
        unsafe {
            source.copy_from_nonoverlapping(value.as_ptr(), value.len());
            let first = self.copy_bytes((address, read), start, value.len(), after)?;
            doublings(value.len(), dst.bytes()).try_fold(first, |_, (offset, bytes)| {
                self.copy_bytes(start, (dst.address.byte_add(offset), written), bytes, &[])
            })
        }
    }

    /// Adds a node that runs a copy of `child`, as it is now. HIP cannot be trusted to schedule such
    /// a node, so it runs after all earlier nodes and before all later ones.
    ///
    /// # Errors
    ///
    /// As [`empty`](Self::empty); or if `child` is another device's.
    pub fn child(&mut self, child: &HipGraph, after: &[GraphNode]) -> Result<GraphNode> {
        child.turns.check_reachable_from(self.stream.context())?;
        if Share::of(&child.contents).is_some_and(Share::is_of_shared_pool) {
            return Err(Error::invalid(
                "a graph that shares a pool cannot be a child, as it could overwrite another node's \
                 buffers; capture it without the pool",
            ));
        }
        let stages = child.stages.iter().map(|stage| stage.graph.duplicate());
        let mut stages = stages.collect::<Result<Vec<_>>>()?;
        let is_first = self.staging.as_ref().is_some_and(|it| !it.has_children);
        if is_first && self.template.node_count()? > 0 {
            stages.insert(0, self.template.duplicate()?);
        }
        let add = |graph, after: &[_]| {
            // SAFETY: both graphs are alive and locked, and this one retains what the child uses.
            let add_child = |raw| unsafe { result::graph::add_child(graph, after, raw) };
            child.template.with(add_child)
        };
        let (node, _) = self.describe(child.contents.uses(), after, add)?;
        if let Some(staging) = &mut self.staging {
            staging.stages.extend(stages);
            (staging.is_open, staging.has_children) = (false, true);
        }
        self.contents.inherit_waits(&child.contents);
        Ok(self.template.node(node, NodeKind::Child))
    }

    /// The graph, ready to launch. Its nodes keep their names.
    ///
    /// # Errors
    ///
    /// If HIP cannot instantiate it, or failed half-way through adding a node.
    pub fn build(self) -> Result<HipGraph> {
        let failed = || Error::invalid("HIP failed to add one of the graph's nodes");
        let staging = self.staging.ok_or_else(failed)?;
        let staged = Some((staging.stages, staging.placements)).filter(|_| staging.has_children);
        HipGraph::instantiate(self.stream, self.template, staged, self.contents)
    }

    /// # Safety
    ///
    /// Each address must start `bytes` bytes inside the resource beside it, without overlap.
    unsafe fn copy_bytes(
        &mut self,
        (src, read): (DeviceAddress, Use<'_>),
        (dst, written): (DeviceAddress, Use<'_>),
        bytes: usize,
        after: &[GraphNode],
    ) -> Result<GraphNode> {
        // SAFETY: the caller vouches for the ranges, and the graph retains them.
        let add = |graph, after: &[_]| unsafe {
            result::graph::add_copy(graph, after, dst.raw(), src.raw(), bytes)
        };
        self.add(NodeKind::Copy, [read, written].into_iter(), after, add)
    }

    fn add<'u>(
        &mut self,
        kind: NodeKind,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        after: &[GraphNode],
        add: impl AddNode,
    ) -> Result<GraphNode> {
        let (node, edges) = self.describe(uses, after, &add)?;
        if let Some(mut staging) = self.staging.take() {
            staging.add(self.template.context(), node, &edges, add)?;
            self.staging = Some(staging);
        }
        Ok(self.template.node(node, kind))
    }

    /// Adds a node to the template, and returns it and its dependencies.
    fn describe<'u>(
        &mut self,
        uses: impl Iterator<Item = Use<'u>> + Clone,
        after: &[GraphNode],
        add: impl AddNode,
    ) -> Result<(hipGraphNode_t, Vec<hipGraphNode_t>)> {
        let edges = after.iter().map(|node| node.raw_in(self.template.id));
        let mut edges = edges.collect::<Result<Vec<_>>>()?;
        for used in uses.clone() {
            used.resource.check_reachable_from(self.stream.context())?;
            edges.extend(self.accesses.conflicts(used).iter().map(|(node, _)| node.0));
        }
        edges.sort_unstable();
        edges.dedup();
        let raw = self.template.extend(|graph| add(graph, &edges))?;
        for used in uses {
            self.contents.add(used);
            if let Some((accesses, access)) = self.accesses.note(&RawHandle(raw), 1, used) {
                accesses.supersede(&RawHandle(raw), 1, access);
            }
        }
        Ok((raw, edges))
    }
}

debug_fields! { GraphBuilder as builder: stream = builder.stream }
