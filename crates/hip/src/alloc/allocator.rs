use std::sync::{Arc, Mutex};

use super::block::{Allocation, Block};
use super::cache::{Cache, size_class};
use super::headroom::Headroom;
use super::stats::MemoryStats;
use crate::device::{Context, DeviceMemory, Release, per_device};
use crate::order::{Access, Backing, History, Reach, Recycler, Resource, Timeline};
use crate::thread::{lock, mid_call, relaxed};
use crate::{AllocationMode, DeviceAddress, Error, Result, result};

/// What HIP aligns every allocation to.
pub(crate) const ALIGNMENT: usize = 256;

/// How many busy blocks of one size a stream leaves alone before it queues behind one. Waiting at
/// once would tie together streams that only happen to hand buffers on.
const BUSY_SPARES: usize = 2;

pub(crate) struct Allocator {
    /// Set by `ROCM_RS_NO_CACHE`.
    pub(super) never_cache: bool,
    pub(crate) headroom: Headroom,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) mode: AllocationMode,
    pub(super) limit: Option<usize>,
    pub(super) stats: MemoryStats,
    cache: Cache,
    /// Blocks of the driver's pool. `Drop` cannot queue their release, so the next allocation does.
    for_pool: Vec<Block>,
    pub(super) pool_was_used: bool,
}

impl Block {
    /// Leaves the block to be freed once it is unused.
    fn defer_free(self, context: Context) {
        let DeviceMemory { address, bytes, .. } = self.memory;
        let free = Box::new(Release::new(context, move || {
            // SAFETY: the memory is ours, and deferred objects are dropped only once they are unused.
            let freed = unsafe { result::memory::free(address.raw()) };
            lock(&context.allocator().state).stats.unreserve(bytes);
            freed
        }));
        context.deferred().push(free, bytes, self.history);
    }
}

per_device!(pub(crate) allocator: Allocator);

impl Default for Allocator {
    fn default() -> Self {
        let never_cache = std::env::var_os("ROCM_RS_NO_CACHE")
            .is_some_and(|value| !value.is_empty() && value != "0");
        let mut state = State::default();
        if never_cache {
            state.mode = AllocationMode::Uncached;
        }
        Self {
            never_cache,
            headroom: Headroom::default(),
            state: Mutex::new(state),
        }
    }
}

impl Recycler for Allocator {
    #[inline]
    fn release(&self, context: Context, &memory: &DeviceMemory, history: &mut History) {
        let mut state = lock(&self.state);
        state.stats.take_back(memory.bytes);
        let block = Block {
            memory,
            history: std::mem::take(history),
        };
        match (block.memory.mode, state.mode) {
            (AllocationMode::Cached, AllocationMode::Cached) => state.cache.put(block),
            (AllocationMode::DriverPool, AllocationMode::DriverPool) => state.for_pool.push(block),
            _ => block.defer_free(context),
        }
    }

    fn disown(&self, memory: &DeviceMemory) {
        let stats = &mut lock(&self.state).stats;
        stats.take_back(memory.bytes);
        stats.unreserve(memory.bytes);
    }
}

impl Allocator {
    /// Allocates `bytes`, which is not zero, for work on `timeline`.
    #[inline]
    pub(crate) fn allocate(
        &'static self,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<Allocation> {
        let cached = |cache: &mut Cache, size| cache.take_own(size, timeline.id);
        let otherwise = |mode, size| mid_call(|| self.allocate_slowly(timeline, mode, size));
        self.take(timeline, bytes, cached, otherwise)
    }

    /// A block for `bytes`: the one that `cached` finds, or else from `otherwise`, which runs unlocked.
    #[inline(always)]
    fn take(
        &'static self,
        timeline: &Timeline,
        bytes: usize,
        cached: impl FnOnce(&mut Cache, usize) -> Option<Block>,
        otherwise: impl FnOnce(AllocationMode, usize) -> Result<Block>,
    ) -> Result<Allocation> {
        let mut state = lock(&self.state);
        let (mode, size) = (state.mode, state.mode.block_size(bytes));
        if let Some(block) = cached(&mut state.cache, size) {
            state.stats.reuse(block.memory.bytes);
            drop(state);
            return Ok(block.into_allocation(timeline, self));
        }
        drop(state);
        let block = otherwise(mode, size).map_err(|error| error.requesting(bytes))?;
        Ok(block.into_allocation(timeline, self))
    }

    /// Like [`Self::allocate`], but if the work would be captured, the bytes belong to that graph.
    #[inline(never)]
    pub(crate) fn allocate_beside_captures(
        &'static self,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<Allocation> {
        let Some(lane) = timeline.recording_lane()? else {
            return self.allocate(timeline, bytes);
        };
        let size = lock(&self.state).mode.block_size(bytes);
        if let Some(resource) = lane.dropped_buffer(size)?
            && let Some(&DeviceMemory { address, bytes: room, .. }) = resource.device_memory()
            // Another thread may have changed the mode between the rounding and the allocation.
            && room >= bytes
        {
            return Ok((resource, address));
        }
        let (resource, address) = self.allocate(timeline, bytes)?;
        lane.adopt_buffer(size, &resource)?;
        Ok((resource, address))
    }

    #[inline(never)]
    fn allocate_slowly(
        &self,
        timeline: &Arc<Timeline>,
        mode: AllocationMode,
        size: usize,
    ) -> Result<Block> {
        let context = timeline.context;
        if let Some(block) = self.reuse(timeline, size, BUSY_SPARES)? {
            return Ok(block);
        }
        context.deferred().relieve(context)?;
        let obtain = || match mode {
            // A captured `hipMallocAsync` would become a node.
            AllocationMode::DriverPool
                if !timeline.is_capturing() && pool_can_grow(context, size)? =>
            {
                self.take_from_pool(timeline, size)
            }
            _ => self.malloc(context, mode, size),
        };
        match obtain() {
            Err(Error::OutOfMemory { .. }) => {
                if let Some(block) = self.reuse(timeline, size, 0)? {
                    return Ok(block);
                }
                let device = context.ordinal();
                tracing::debug!(device, size, "out of memory: trimming the cache");
                context.trim()?;
                obtain()
            }
            outcome => outcome,
        }
    }

    /// A cached block of about `size`, unless all are busy and no more than `spares` of them.
    fn reuse(&self, timeline: &Timeline, size: usize, spares: usize) -> Result<Option<Block>> {
        let candidate = {
            let cache = &mut lock(&self.state).cache;
            let ready = cache.take_ready(size, Some(timeline.id));
            let ready = ready.map(|block| (block, 0));
            ready.or_else(|| cache.take_oldest(size, timeline.id))
        };
        let Some((block, others)) = candidate else {
            return Ok(None);
        };
        let usable = block.poll_for(timeline, others >= spares);
        let mut state = lock(&self.state);
        if let Ok(true) = usable {
            state.stats.reuse(block.memory.bytes);
            return Ok(Some(block));
        }
        state.cache.put_back(block);
        usable.map(|_| None)
    }

    /// Allocates memory that no work is using. It takes no stream's lock and never waits.
    pub(crate) fn allocate_idle(
        &'static self,
        timeline: &Timeline,
        bytes: usize,
    ) -> Result<Allocation> {
        let cached = |cache: &mut Cache, size| cache.take_ready(size, None);
        let otherwise = |mode, size| self.malloc(timeline.context, mode, size);
        self.take(timeline, bytes, cached, otherwise)
    }

    fn malloc(&self, context: Context, mode: AllocationMode, bytes: usize) -> Result<Block> {
        let mode = match mode {
            AllocationMode::Cached => mode,
            _ => AllocationMode::Uncached,
        };
        result::device::set_current(context.hip_device())?;
        let memory = self.obtain(mode, bytes, || relaxed(|| self.headroom.malloc(bytes)))?;
        let history = History::default();
        Ok(Block { memory, history })
    }

    /// Makes a call that allocates, within the limit.
    fn obtain(
        &self,
        mode: AllocationMode,
        bytes: usize,
        call: impl FnOnce() -> Result<*mut std::ffi::c_void>,
    ) -> Result<DeviceMemory> {
        {
            let mut state = lock(&self.state);
            let total = state.stats.reserved_bytes.saturating_add(bytes);
            if total > state.limit.unwrap_or(usize::MAX).min(isize::MAX as usize) {
                return Err(Error::out_of_memory("the allocator, at its limit,", None));
            }
            state.stats.reserved_bytes += bytes;
        }
        let pointer = call();
        let mut state = lock(&self.state);
        let address = DeviceAddress::from(pointer.inspect_err(|_| state.stats.unreserve(bytes))?);
        state.stats.driver_allocations += 1;
        state.stats.hand_out(bytes);
        // A subscriber may ask for the statistics.
        drop(state);
        tracing::trace!(bytes, ?address, "allocated device memory");
        Ok(DeviceMemory {
            address,
            bytes,
            mode,
            home: 0,
        })
    }

    fn take_from_pool(&self, timeline: &Arc<Timeline>, bytes: usize) -> Result<Block> {
        let slot = timeline.begin_aside(Some("allocating from the driver's pool"))?;
        let _relaxed = crate::thread::Relaxed::enter()?;
        let returned = std::mem::take(&mut lock(&self.state).for_pool);
        for block in returned {
            if block.is_ready_for(Some(timeline.id)) {
                // SAFETY: the memory is ours, and its remaining uses are earlier on this stream.
                let freed =
                    unsafe { result::memory::free_async(block.memory.address.raw(), slot.raw()) };
                lock(&self.state).stats.unreserve(block.memory.bytes);
                timeline.context.record_err(freed);
            } else {
                block.defer_free(timeline.context);
            }
        }
        // SAFETY: the slot keeps the stream alive.
        let call = || unsafe { result::memory::malloc_async(bytes, slot.raw()) };
        let memory = self.obtain(AllocationMode::DriverPool, bytes, call)?;
        // The memory is ours only from this point of the stream.
        let (mut history, mark) = (History::default(), slot.mark());
        history.add(&mark.timeline, mark.number, Access::Write);
        Ok(Block { memory, history })
    }

    /// Takes over memory that someone else got from `hipMalloc`.
    pub(crate) fn adopt(
        &'static self,
        context: Context,
        address: DeviceAddress,
        bytes: usize,
    ) -> Arc<Resource> {
        let stats = &mut lock(&self.state).stats;
        stats.reserved_bytes += bytes;
        stats.hand_out(bytes);
        let memory = DeviceMemory {
            address,
            bytes,
            mode: AllocationMode::Uncached,
            home: 0,
        };
        let backing = Backing::Device(memory, self);
        Resource::new(context, Reach::Peers, backing, History::default())
    }
}

/// Whether the driver's pool is sure to find `bytes`. If it runs out halfway it keeps what it has
/// taken, and crashes at exit (rocm-systems#11642), whereas `hipMalloc` fails cleanly.
fn pool_can_grow(context: Context, bytes: usize) -> Result<bool> {
    /// The pool grows in chunks of 128 MiB, and a block may straddle one at each end.
    const ROUNDING: usize = 256 << 20;
    Ok(context.mem_get_info()?.0 >= bytes.saturating_add(ROUNDING))
}

impl AllocationMode {
    #[inline]
    fn block_size(self, bytes: usize) -> usize {
        match self {
            Self::Cached => size_class(bytes),
            _ => bytes,
        }
    }
}

impl State {
    /// Leaves every unused block to be freed.
    pub(super) fn flush(&mut self, context: Context) {
        for block in self.cache.drain().chain(self.for_pool.drain(..)) {
            block.defer_free(context);
        }
    }
}
