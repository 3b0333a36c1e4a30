//! The ways into the allocator, and the way back.

use std::sync::{Arc, Mutex, MutexGuard};

use super::headroom::Headroom;
use super::past::{Past, is_ready_for};
use super::request::{Client, Request};
use super::store::{Block, Store};
use crate::device::{Context, DeviceMemory, per_device};
use crate::order::{Backing, History, Reach, Recycler, Resource, Timeline};
use crate::thread::{is_forked, lock, mid_call};
use crate::{AllocationMode, DeviceAddress, HipContext, Result};

pub(crate) type Allocation = (Arc<Resource>, DeviceAddress);

pub(crate) struct Allocator {
    /// Set by `ROCM_RS_NO_CACHE`.
    pub(super) never_cache: bool,
    pub(crate) headroom: Headroom,
    /// Held from asking the driver for memory until the store knows of it. So a thread that is refused can
    /// tell what the others have. It is taken before the store's lock.
    pub(super) growing: Mutex<()>,
    pub(super) store: Mutex<Store>,
}

per_device!(pub(crate) allocator: Allocator);

impl Default for Allocator {
    fn default() -> Self {
        let never_cache = std::env::var_os("ROCM_RS_NO_CACHE")
            .is_some_and(|value| !value.is_empty() && value != "0");
        let mut store = Store::default();
        if never_cache {
            store.mode = AllocationMode::Uncached;
        }
        Self {
            never_cache,
            headroom: Headroom::default(),
            growing: Mutex::default(),
            store: Mutex::new(store),
        }
    }
}

impl Recycler for Allocator {
    fn release(&self, context: Context, &memory: &DeviceMemory, history: &mut History) {
        lock(&self.store).put(context, memory, Past::of(std::mem::take(history)));
    }

    fn release_pool(&self, context: Context, pool: u64, history: &mut History) {
        lock(&self.store).dissolve_pool(context, pool, std::mem::take(history));
    }

    fn repeat_with_room(
        &self,
        context: &HipContext,
        call: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        (self.insist(context, |_| call())).map_err(|error| self.explain(context, error))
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
        let mut store = lock(&self.store);
        let Some(resource) = store.take_recent(bytes, timeline.id) else {
            return self.allocate_from_heap(store, timeline, Client::Stream, bytes);
        };
        drop(store);
        let address = resource.device_memory().map(|memory| memory.address);
        Ok((resource, address.unwrap_or_default()))
    }

    /// Drops a reference to `resource`. If that is the last, and to memory that its stream could use again at once,
    /// the resource is kept whole.
    #[inline]
    pub(crate) fn recycle(mut resource: Arc<Resource>) {
        let context = resource.context;
        if let Some((&memory, work)) = Arc::get_mut(&mut resource).and_then(Resource::as_reusable)
            && is_ready_for(work, Some(memory.home))
            && !is_forked()
        {
            let mut store = lock(&context.allocator().store);
            let refused = store.keep_recent(&memory, resource);
            // Dropping it takes the lock.
            drop((store, refused));
        }
    }

    /// Allocates memory that no work is using. It takes no stream's lock and never waits.
    pub(crate) fn allocate_idle(
        &'static self,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<Allocation> {
        self.allocate_from_heap(lock(&self.store), timeline, Client::Anyone, bytes)
    }

    #[inline(never)]
    fn allocate_from_heap(
        &'static self,
        store: MutexGuard<'_, Store>,
        timeline: &Arc<Timeline>,
        client: Client<'_>,
        bytes: usize,
    ) -> Result<Allocation> {
        let Block { memory, past } = self.find(store, timeline, client, bytes)?;
        Ok(self.own(timeline.context, memory, past.work))
    }

    /// A block from the heap, or else from the driver. Only the first step holds the lock throughout.
    pub(super) fn find(
        &self,
        mut store: MutexGuard<'_, Store>,
        timeline: &Arc<Timeline>,
        client: Client<'_>,
        bytes: usize,
    ) -> Result<Block> {
        let request = Request::new(timeline, client, store.mode, bytes);
        if let Some(block) = store.take_best_fit(&request) {
            return Ok(block);
        }
        drop(store);
        let found = mid_call(|| match self.search(&request)? {
            Some(block) => Ok(block),
            None => self.grow(&request),
        });
        found.map_err(|error| self.explain(timeline.context, error.requesting(bytes)))
    }

    /// The resource that returns `memory` when it is dropped.
    pub(super) fn own(
        &'static self,
        context: Context,
        memory: DeviceMemory,
        work: History,
    ) -> Allocation {
        let reach = match memory.is_shareable {
            true => Reach::Peers,
            false => Reach::Owner,
        };
        let resource = Resource::new(context, reach, Backing::Device(memory, self), work);
        (resource, memory.address)
    }
}
