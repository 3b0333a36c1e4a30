//! The memory of graphs.
//!
//! A graph has its addresses built in, so every range that its capture allocated must stay with it. Those ranges
//! belong to a *pool*: the graph's own, or one that it shares. A buffer that is dropped during the capture leaves
//! a free range in the heap which only that capture, and later ones of the pool, can have. Every launch counts as
//! writing the pool's resource, so the graphs of a pool take turns, and follow whoever had the ranges before.
//!
//! A buffer that outlives its capture is an *output*. It may lie where an earlier graph of the pool keeps a
//! temporary. A launch of that graph then counts as writing the output, and leaves it without contents.
//!
//! The pool holds a reference to each of its buffers, so none can go back to the cache while a graph may touch
//! it. Its lock comes after a stream's and a capture's, and before a resource's and the store's.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::allocator::{Allocation, Allocator};
use super::budget::Creep;
use super::heap::{Class, RangeId};
use super::past::{CaptureId, Holder, Past, PoolId};
use super::request::{Branch, Client};
use super::store::{Block, Store};
use crate::capture::{Contents, Lane};
use crate::device::Context;
use crate::order::{Access, Backing, History, Reach, Resource, Timeline};
use crate::thread::{is_forked, lock};
use crate::{DeviceAddress, HipContext, Result};

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Memory that several graphs share for the buffers that they allocate. Clones are the same pool.
///
/// Graphs of one model, as for each batch size, then need only as much as the largest. The price is that their
/// launches take turns, and that one may overwrite what another has returned. Using such a buffer fails with
/// [`CaptureError::Overwritten`](crate::CaptureError::Overwritten) until its own graph has run again. A graph never
/// overwrites a buffer that was alive during its capture. So it always works to launch the graphs in the order
/// of their capture, or to be done with one's results before launching another.
///
/// The memory returns to the cache once the pool and all its graphs have been dropped.
///
/// ```
/// # let ctx = hip::HipContext::new(0)?;
/// # let stream = ctx.new_stream()?;
/// let (pool, input) = (ctx.new_graph_pool(), stream.clone_htod(&[1u32, 2, 3, 4])?);
/// let mut graphs = Vec::new();
/// for batch in [4, 2] {
///     graphs.push(stream.capture_in(&pool, || {
///         let temporary = stream.clone_dtod(&input.slice(..batch))?;
///         stream.clone_dtod(&temporary)
///     })?);
/// }
/// let (graph, output) = &graphs[1];
/// graph.launch()?;
/// assert_eq!(stream.clone_dtoh(output)?, [1, 2]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "graph_pool_handle")]
pub struct GraphPool(Arc<Pool>);

struct Pool {
    id: PoolId,
    is_shared: bool,
    /// Stands for the pool's free ranges, which return to the cache when it is dropped.
    resource: Arc<Resource>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    buffers: BTreeMap<DeviceAddress, Buffer>,
    /// The captures that are open, and the graphs that are alive.
    members: HashMap<CaptureId, Member>,
    /// How many captures have ended.
    version: u64,
    creep: Creep,
}

struct Buffer {
    resource: Arc<Resource>,
    capture: CaptureId,
}

#[derive(Default)]
struct Member {
    /// The addresses of all its buffers. Once it has ended, they are sorted and disjoint.
    footprint: Vec<Range<DeviceAddress>>,
    has_ended: bool,
}

impl HipContext {
    /// An empty pool, for [`HipStream::capture_in`](crate::HipStream::capture_in).
    pub fn new_graph_pool(&self) -> GraphPool {
        GraphPool::new(self.shared(), true)
    }
}

impl GraphPool {
    fn new(context: Context, is_shared: bool) -> Self {
        let id = next_id();
        let backing = Backing::GraphPool(id, context.allocator());
        Self(Arc::new(Pool {
            id,
            is_shared,
            resource: Resource::new(context, Reach::Owner, backing, History::default()),
            state: Mutex::default(),
        }))
    }

    /// The device whose graphs can use the pool.
    pub fn context(&self) -> &Arc<HipContext> {
        self.0.resource.context
    }
}

debug_fields! { GraphPool as pool: device = pool.context().ordinal(), id = pool.0.id }

impl Pool {
    /// Frees the buffer at `address` for `holder`, if nothing but the pool and its own graph refers to it and it
    /// was not leaked. `retire` must take it out of an open capture, and say which lanes have used it.
    fn recycle(
        &self,
        state: &mut State,
        address: DeviceAddress,
        retire: impl FnOnce(&Arc<Resource>) -> (Holder, Past),
    ) {
        let is_abandoned = |buffer: &Buffer| {
            let owners = 1 + usize::from(state.members.contains_key(&buffer.capture));
            Arc::strong_count(&buffer.resource) == owners && !buffer.resource.is_disowned()
        };
        if state.buffers.get(&address).is_some_and(is_abandoned)
            && let Some(Buffer { resource, .. }) = state.buffers.remove(&address)
            && let Some(memory) = resource.device_memory()
        {
            resource.disown();
            for mark in resource.pending(Access::Write) {
                self.resource.note(&mark, Access::Write);
            }
            let (holder, past) = retire(&resource);
            let mut store = lock(&resource.context.allocator().store);
            store.uncount_buffer(memory.bytes);
            store.heap.give_back(RangeId(memory.range), holder, past);
        }
    }

    fn parked(&self) -> (Holder, Past) {
        (Holder::Pool(self.id), Past::default())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        if is_forked() || state.buffers.is_empty() {
            return;
        }
        // An output whose graph never ran knows nothing of the work that is still in its place.
        for mark in self.resource.pending(Access::Write) {
            for buffer in state.buffers.values() {
                buffer.resource.note(&mark, Access::Read);
            }
        }
    }
}

/// One capture's part in a pool, and afterwards its graph's. It is dropped before the graph lets go of its buffers.
pub(crate) struct Share {
    pool: Arc<Pool>,
    id: CaptureId,
    dropped: Inbox,
}

/// The addresses of a capture's buffers that the program has dropped.
type Inbox = Arc<Mutex<Vec<DeviceAddress>>>;

/// Tells a capture that the program has dropped a buffer. It must be dropped after the buffer's resource.
pub(crate) struct DropNotice(Inbox, DeviceAddress);

impl Drop for DropNotice {
    fn drop(&mut self) {
        if !is_forked() {
            lock(&self.0).push(self.1);
        }
    }
}

/// The outputs of other graphs that a launch overwrites.
#[derive(Default)]
pub(crate) struct Overwritten {
    pub(crate) outputs: Vec<Arc<Resource>>,
    version: u64,
}

impl Share {
    /// Joins `pool`, and frees the outputs that the program has dropped since the last capture.
    pub(crate) fn new(GraphPool(pool): GraphPool) -> Self {
        let (id, mut state) = (next_id(), lock(&pool.state));
        let outputs = state
            .buffers
            .iter()
            .filter(|(_, buffer)| state.is_output(buffer));
        for address in Vec::from_iter(outputs.map(|(&address, _)| address)) {
            pool.recycle(&mut state, address, |_| pool.parked());
        }
        state.members.insert(id, Member::default());
        drop(state);
        let dropped = Inbox::default();
        Self { pool, id, dropped }
    }

    /// The share of the graph that has these contents, if it has a pool.
    pub(crate) fn of(contents: &Contents) -> Option<&Self> {
        contents.memory.as_ref()?.downcast_ref()
    }

    pub(crate) fn is_of_shared_pool(&self) -> bool {
        self.pool.is_shared
    }

    /// Ends the capture's part: what it has dropped is now for the pool's later captures.
    pub(crate) fn end(contents: &mut Contents) {
        let memory = contents.memory.clone();
        let Some(share) = memory
            .as_ref()
            .and_then(|memory| memory.downcast_ref::<Self>())
        else {
            return;
        };
        let (pool, mut state) = (&share.pool, lock(&share.pool.state));
        for address in std::mem::take(&mut *lock(&share.dropped)) {
            pool.recycle(&mut state, address, |resource| {
                contents.retire(resource);
                pool.parked()
            });
        }
        if let Some(member) = state.members.get_mut(&share.id) {
            member.end();
        }
        state.version += 1;
        share.park();
    }

    fn park(&self) {
        let store = &self.pool.resource.context.allocator().store;
        lock(store).park(self.id, self.pool.id);
    }

    pub(crate) fn overwritten(&self) -> Overwritten {
        if !self.pool.is_shared {
            return Overwritten::default();
        }
        let state = lock(&self.pool.state);
        let footprint = state.members.get(&self.id).map(|member| &member.footprint);
        let mut outputs = Vec::new();
        for range in footprint.into_iter().flatten() {
            let overlapping = state
                .buffers
                .range(..range.end)
                .rev()
                .take_while(|(at, buffer)| {
                    let bytes = buffer
                        .resource
                        .device_memory()
                        .map_or(0, |memory| memory.bytes);
                    at.byte_add(bytes) > range.start
                });
            let others = overlapping.map(|(_, buffer)| buffer);
            let others =
                others.filter(|buffer| buffer.capture != self.id && state.is_output(buffer));
            outputs.extend(others.map(|buffer| buffer.resource.clone()));
        }
        let version = state.version;
        Overwritten { outputs, version }
    }

    /// Whether no capture has ended since `overwritten` was made.
    pub(crate) fn is_current(&self, overwritten: &Overwritten) -> bool {
        !self.pool.is_shared || lock(&self.pool.state).version == overwritten.version
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if !is_forked() {
            let mut state = lock(&self.pool.state);
            if (state.members.remove(&self.id)).is_some_and(|member| !member.has_ended) {
                self.park();
            }
        }
    }
}

impl State {
    fn is_output(&self, buffer: &Buffer) -> bool {
        (self.members.get(&buffer.capture)).is_none_or(|member| member.has_ended)
    }
}

impl Member {
    fn end(&mut self) {
        self.has_ended = true;
        self.footprint.sort_unstable_by_key(|range| range.start);
        self.footprint.dedup_by(|next, merged| {
            let touches = next.start <= merged.end;
            if touches {
                merged.end = merged.end.max(next.end);
            }
            touches
        });
        self.footprint.shrink_to_fit();
    }
}

impl Allocator {
    /// Allocates `bytes`, which is not zero, in the capture of `lane`. They have no contents until its graph runs.
    #[inline(never)]
    pub(crate) fn allocate_in_capture(
        &'static self,
        lane: &Lane,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<(Allocation, DropNotice)> {
        let context = timeline.context;
        let share = lane.memory(|| Share::new(GraphPool::new(context, false)))?;
        let pool = &*share.pool;
        let branch = lane.with_buffers(|buffers| {
            let (position, mut state) = (buffers.position(), lock(&pool.state));
            for address in std::mem::take(&mut *lock(&share.dropped)) {
                pool.recycle(&mut state, address, |resource| {
                    let (work, lanes) = (History::default(), buffers.retire(resource));
                    let holder = match position.first_to_follow(&lanes) {
                        Some(lane) => Holder::Lane(share.id, lane),
                        None => Holder::Lanes(share.id),
                    };
                    (holder, Past { work, lanes })
                });
            }
            Branch {
                pool: pool.id,
                capture: share.id,
                position,
                is_creeping: state.creep.observe(bytes),
                has_forerunner: state.version > 0,
            }
        })?;
        let client = Client::Capture(&branch);
        let Block { memory, past } = self.find(lock(&self.store), timeline, client, bytes)?;
        for (earlier, number) in past.work.conflicts(Access::Write) {
            pool.resource.note(&earlier.mark(number), Access::Write);
        }
        let (resource, address) = self.own(context, memory, History::default());
        let mut state = lock(&pool.state);
        if let Some(member) = state.members.get_mut(&share.id) {
            member
                .footprint
                .push(address..address.byte_add(memory.bytes));
        }
        let buffer = Buffer {
            resource: resource.clone(),
            capture: share.id,
        };
        state.buffers.insert(address, buffer);
        drop(state);
        lane.with_buffers(|buffers| buffers.adopt(&resource, &pool.resource, &past.lanes))?;
        let notice = DropNotice(share.dropped.clone(), address);
        Ok(((resource, address), notice))
    }
}

impl Store {
    /// Hands the free ranges of a capture that has ended to its pool.
    fn park(&mut self, capture: CaptureId, pool: PoolId) {
        let lanes = Holder::Lane(capture, 0)..=Holder::Lane(capture, usize::MAX);
        for holders in [lanes, Holder::Lanes(capture)..=Holder::Lanes(capture)] {
            let ids = self.ranges_held_by(holders);
            self.heap.change(&ids, |free| {
                (free.holder, free.past) = (Holder::Pool(pool), Past::default());
            });
        }
    }

    /// Returns the free ranges of a pool to the cache. The work in `history` may still be using them.
    pub(super) fn dissolve_pool(&mut self, context: Context, pool: PoolId, history: History) {
        let (launches, holder) = (Past::of(history), Holder::Pool(pool));
        let ids = self.ranges_held_by(holder..=holder);
        let mut segments = Vec::from_iter(ids.iter().map(|&id| self.heap.range(id).segment));
        let last_stream = launches.work.parties().next();
        let holder = last_stream.map_or(Holder::Nobody, |stream| launches.holder(stream.id));
        self.heap.change(&ids, |free| {
            free.holder = holder;
            free.past.absorb(&launches);
        });
        segments.sort_unstable();
        segments.dedup();
        for segment in segments {
            self.release_unless_cached(context, segment);
        }
    }

    fn ranges_held_by(&self, holders: std::ops::RangeInclusive<Holder>) -> Vec<RangeId> {
        let held = |class| self.heap.held_by(class, holders.clone());
        (Class::ALL.into_iter().flat_map(held).map(|(id, _)| id)).collect()
    }
}
