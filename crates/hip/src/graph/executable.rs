use std::collections::HashMap;
use std::sync::Arc;

use super::node::{self, GraphNode};
use super::stage::Stage;
use super::template::Template;
use crate::alloc::Share;
use crate::capture::{Contents, relax_if_anyone_captures};
use crate::order::{Reach, Resource, Role};
use crate::sys::{hipGraph_t, hipGraphDebugDotFlags, hipGraphExec_t, hipGraphNode_t};
use crate::thread::RawHandle;
use crate::{
    CaptureError, Error, HipFunction, HipStream, LaunchArgs, LaunchConfig, Result, result,
};

/// Work that can be launched many times with one call each.
///
/// Make one with [`HipStream::capture`] or [`HipStream::graph_builder`]. It keeps alive every
/// buffer, module and handle that it uses, and each launch is ordered with other work on them.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let (mut input, mut output) = (stream.alloc_zeros::<u32>(2)?, stream.alloc_zeros::<u32>(2)?);
/// let graph = stream.capture(|| stream.memcpy_dtod(&input, &mut output))?;
/// for step in 1..4 {
///     stream.fill(&mut input, step)?;
///     graph.launch()?;
///     assert_eq!(stream.clone_dtoh(&output)?, [step; 2]);
/// }
/// assert_eq!(graph.nodes()?.len(), 1);
/// assert!(graph.to_dot()?.starts_with("digraph"));
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "CudaGraph")]
pub struct HipGraph {
    stream: Arc<HipStream>,
    /// The graph as the user described it.
    pub(super) template: Template,
    /// What is launched, in order. Without children, that is the template itself.
    pub(super) stages: Vec<Stage>,
    /// With children, where the template's nodes after the first child are among the stages. Those before it
    /// were cloned as the first stage.
    placements: Option<Placements>,
    /// Launches count as writing this, so they take turns, on the host too.
    pub(super) turns: Arc<Resource>,
    pub(super) contents: Contents,
}

pub(super) type Placements = HashMap<RawHandle<hipGraphNode_t>, (usize, RawHandle<hipGraphNode_t>)>;

impl HipGraph {
    pub(super) fn instantiate(
        stream: Arc<HipStream>,
        template: Template,
        staged: Option<(Vec<Template>, Placements)>,
        contents: Contents,
    ) -> Result<Self> {
        let (stages, placements) = staged.unzip();
        let stages = stages.unwrap_or_else(|| vec![template.clone()]);
        let stages = stages.into_iter().map(Stage::new).collect::<Result<_>>()?;
        let turns = Resource::unbacked(template.context(), Reach::Owner);
        Ok(Self {
            stream,
            template,
            stages,
            placements,
            turns,
            contents,
        })
    }

    /// The stream that [`launch`](Self::launch) uses: the one that the graph was made on.
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.stream
    }

    /// The raw description, valid while the graph lives.
    #[doc(alias = "cu_graph")]
    pub fn hip_graph(&self) -> hipGraph_t {
        self.template.raw()
    }

    /// The raw executable, valid while the graph lives. A graph with children has none, as it is
    /// launched in parts.
    #[doc(alias = "cu_graph_exec")]
    pub fn hip_graph_exec(&self) -> Option<hipGraphExec_t> {
        self.placements.is_none().then(|| self.stages[0].exec())
    }

    /// Queues the graph on its own stream.
    ///
    /// # Errors
    ///
    /// As [`launch_on`](Self::launch_on).
    #[doc(alias = "replay")]
    pub fn launch(&self) -> Result<()> {
        self.launch_on(&self.stream)
    }

    /// Queues the graph on `stream`. Launches of one graph run one after another.
    ///
    /// # Errors
    ///
    /// [`Error::HostBorrowed`] if the host holds a guard that the graph conflicts with; or if the
    /// stream is another device's, or is being captured.
    pub fn launch_on(&self, stream: &HipStream) -> Result<()> {
        stream.timeline.watching_for_panics(|| self.queue(stream))
    }

    fn queue(&self, stream: &HipStream) -> Result<()> {
        self.turns.check_reachable_from(stream.context())?;
        stream.refuse_recording(LAUNCH)?;
        for mark in &self.contents.after {
            stream.timeline.order_after(mark)?;
        }
        let share = Share::of(&self.contents);
        let (mut slot, overwritten) = loop {
            let overwritten = share.map(Share::overwritten).unwrap_or_default();
            let outputs = overwritten.outputs.iter();
            let uses = (self.contents.uses())
                .chain(outputs.map(|output| output.use_as(Role::Fill)))
                .chain([self.turns.use_as(Role::Write)]);
            let slot = stream.timeline.begin_uncaptured(LAUNCH, uses)?;
            // The slot holds off the pool's other launches, but one may have come since the list was made.
            if share.is_none_or(|share| share.is_current(&overwritten)) {
                break (slot, overwritten);
            }
        };
        if self.contents.stalls {
            slot.will_stall()?;
        }
        let _relaxed = relax_if_anyone_captures()?;
        for output in &overwritten.outputs {
            output.empty(CaptureError::Overwritten);
        }
        for stage in &self.stages {
            // SAFETY: the slot has ordered all that the nodes use, which is retained until they have run.
            unsafe { stage.launch(slot.raw()) }?;
        }
        for used in self.contents.uses().filter(|used| used.role == Role::Fill) {
            used.resource.fill();
        }
        Ok(())
    }

    /// Does the set-up that the first launch otherwise would.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// # let mut x = stream.clone_htod(&[1])?;
    /// let graph = stream.capture(|| stream.memset_zeros(&mut x))?;
    /// graph.upload()?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [1], "nothing has run");
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph's stream is being captured.
    pub fn upload(&self) -> Result<()> {
        let uses = std::iter::once(self.turns.use_as(Role::Write));
        let timeline = &self.stream.timeline;
        let slot = timeline.begin_uncaptured("uploading a graph", uses)?;
        // SAFETY: the executables and the stream are alive.
        let upload = |stage: &Stage| unsafe { result::graph::upload(stage.exec(), slot.raw()) };
        self.stages.iter().try_for_each(upload)
    }

    /// The nodes, in the order that HIP lists them.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn nodes(&self) -> Result<Vec<GraphNode>> {
        self.template.nodes()
    }

    /// The kernel that `node` runs, if it is this graph's and was launched through this crate.
    pub fn kernel_of(&self, node: GraphNode) -> Option<&HipFunction> {
        self.contents.function(node.raw_in(self.template.id).ok()?)
    }

    /// The graph in Graphviz's DOT language. If it has branches, that also shows the empty nodes
    /// that were added for HIP to schedule them correctly.
    ///
    /// # Errors
    ///
    /// If the temporary file that HIP writes it to cannot be used.
    pub fn to_dot(&self) -> Result<String> {
        self.template
            .to_dot(hipGraphDebugDotFlags::hipGraphDebugDotFlagsVerbose)
    }

    /// Gives a kernel node other arguments and another configuration, for later launches. The graph
    /// lets go of buffers that it no longer uses.
    ///
    /// ```
    /// # use hip::LaunchConfig;
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// let source = r#"extern "C" __global__ void set(int *x, int value) { *x = value; }"#;
    /// let set = ctx.load_module(hiprtc::compile(source, ctx.target())?)?.load_function("set")?;
    /// let (mut x, one) = (stream.alloc_zeros::<i32>(1)?, LaunchConfig::new(1, 1));
    /// // SAFETY: the kernel writes one element.
    /// let mut graph = stream.capture(|| unsafe { stream.launch_builder(&set).arg(&mut x).arg(1).launch(one) })?;
    /// let node = graph.nodes()?[0];
    /// // SAFETY: the kernel writes one element, and no other node could conflict with it.
    /// unsafe { graph.set_kernel_args(node, stream.launch_builder(&set).arg(&mut x).arg(2), one) }?;
    /// graph.launch()?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless [`kernel_of`](Self::kernel_of) the node is the kernel of `launch`; if the grid is
    /// empty; and where [`LaunchArgs::launch`] would fail.
    ///
    /// # Safety
    ///
    /// As [`LaunchArgs::launch`]. The edges stay as they are, so they must already order the node
    /// with every other that conflicts with its new buffers. If a buffer allocated in the capture
    /// relied on the node to initialise it, it still must. The buffers must not come from a later capture
    /// in the graph's [`GraphPool`](crate::GraphPool).
    pub unsafe fn set_kernel_args(
        &mut self,
        node: GraphNode,
        launch: &LaunchArgs<'_>,
        config: LaunchConfig,
    ) -> Result<()> {
        let raw = node.raw_in(self.template.id)?;
        let kernel = launch.function();
        if self.kernel_of(node).map(HipFunction::hip_function) != Some(kernel.hip_function()) {
            let name = kernel.name();
            return Err(Error::invalid(format!("the node does not run `{name}`")));
        }
        launch.check(&config)?;
        if config.is_empty() {
            return Err(Error::invalid("a kernel node cannot have an empty grid"));
        }
        // Retained first, as a failure may leave either set of arguments in place.
        launch.uses().for_each(|used| self.contents.add(used));
        let mut locations = launch.locations();
        let params = node::kernel_params(launch, config, &mut locations);
        let (stage, RawHandle(placed)) =
            match self.placements.as_ref().map(|all| all.get(&node.raw)) {
                None => (0, node.raw),
                Some(Some(&placement)) => placement,
                Some(None) => {
                    // SAFETY: the node and the first stage, which is a clone of its graph, are alive.
                    let find = |clone| unsafe { result::graph::find_in_clone(raw, clone) };
                    (0, RawHandle(self.stages[0].graph.with(find)?))
                }
            };
        // SAFETY: the nodes are this graph's, the arguments fit their kernel, and HIP copies them.
        self.template.with(|_| unsafe {
            result::graph::set_exec_kernel_params(self.stages[stage].exec(), placed, &params)?;
            result::graph::set_kernel_params(placed, &params)?;
            result::graph::set_kernel_params(raw, &params)
        })?;
        self.contents.set_kernel(raw, kernel, launch.uses());
        Ok(())
    }
}

const LAUNCH: &str = "launching a graph";

debug_fields! { HipGraph as graph: stream = graph.stream }
