use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::{Duration, Instant};

use super::accesses::Access;
use super::deferred::Spare;
use super::standing::Claimable;
use super::timeline::{History, Mark, Timeline};
use crate::device::{Context, DeviceMemory, Release as ReleaseOnDrop};
use crate::thread::{check_unrestricted, is_forked, wait_until};
use crate::{CaptureError, Error, HipContext, Result};

/// Something that queued work uses: an allocation, a module, a graph or a library's handle.
///
/// When the last owner lets go, the backing goes to the allocator or to deferred destruction,
/// together with its history. So work keeps things alive without counting references.
#[repr(C)] // What a launch touches is at the start, and shares a cache line.
pub(crate) struct Resource {
    pub(crate) context: Context,
    reach: Reach,
    /// How a module's kernels count as touching its globals: 0 not at all, 1 reading, 2 writing.
    kernel_access: AtomicU8,
    /// The memory was given away, so it is not ours to free.
    disowned: AtomicBool,
    pub(super) usage: Claimable<Usage>,
    backing: Backing,
}

/// The devices whose kernels can use a resource.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Owner,
    Peers,
    All,
}

/// Where device memory goes back to.
pub(crate) trait Recycler: Sync {
    /// Takes `memory` back, which the work in `history` may still be using. It must not call HIP.
    fn release(&self, context: Context, memory: &DeviceMemory, history: &mut History);
    /// The same, for the free ranges of a pool of graphs.
    fn release_pool(&self, context: Context, pool: u64, history: &mut History);
    /// Repeats `call` for as long as it runs out of memory and some can be given back.
    fn repeat_with_room(
        &self,
        context: &HipContext,
        call: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()>;
}

pub(crate) enum Backing {
    /// Nothing to release.
    None,
    Device(DeviceMemory, &'static dyn Recycler),
    /// The memory that the graphs of the pool with this number keep for their temporaries.
    GraphPool(u64, &'static dyn Recycler),
    /// A value that is dropped once no work can be using it, and how many bytes that gives back.
    Object(Box<dyn Send + Sync>, usize),
    /// The same, for a value whose destructor gets in other threads' way, and so waits for an idle moment.
    Disruptive(Box<dyn Send + Sync>, usize),
    /// The same, for a value that may be used again instead.
    Spare(Box<dyn Any + Send + Sync>, Spare),
}

#[derive(Default)]
pub(super) struct Usage {
    history: History,
    /// Why it has no contents, which only a launch of the graph that allocated it can change.
    unfilled: Option<CaptureError>,
    /// Why no more work may use it.
    revoked: Option<&'static str>,
    /// Guards through which the host borrows the memory. Work that conflicts fails.
    guards: Holders,
    /// Operations that are being queued outside their stream's lock. Work that conflicts waits.
    unlocked: Holders,
}

impl AsMut<History> for Usage {
    #[inline]
    fn as_mut(&mut self) -> &mut History {
        &mut self.history
    }
}

#[derive(Default)]
struct Holders {
    readers: usize,
    writers: usize,
}

impl Holders {
    #[inline]
    fn exclude(&self, access: Access) -> bool {
        self.writers > 0 || (access == Access::Write && self.readers > 0)
    }

    fn count(&mut self, access: Access) -> &mut usize {
        match access {
            Access::Read => &mut self.readers,
            Access::Write => &mut self.writers,
        }
    }
}

/// The part that a resource plays in an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// Only has to stay alive.
    Keep,
    /// A module whose kernel runs.
    Execute,
    Read,
    Write,
    /// Written by the graph in whose capture it was allocated.
    Fill,
}

impl From<Access> for Role {
    #[inline]
    fn from(access: Access) -> Self {
        match access {
            Access::Read => Self::Read,
            Access::Write => Self::Write,
        }
    }
}

/// A resource and its part in an operation.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub(crate) resource: &'a Arc<Resource>,
    pub(crate) role: Role,
}

impl Use<'_> {
    /// `None` if the use needs no ordering.
    #[inline]
    pub(crate) fn access(self) -> Option<Access> {
        match self.role {
            Role::Keep => None,
            Role::Execute => self.resource.kernel_access(),
            Role::Read => Some(Access::Read),
            Role::Write | Role::Fill => Some(Access::Write),
        }
    }
}

/// What keeps an operation from being queued right now.
pub(crate) enum Obstacle {
    /// Work on another stream.
    Work(Mark),
    /// An operation that another thread is still queueing.
    Unlocked,
}

impl Resource {
    #[inline]
    pub(crate) fn new(
        context: Context,
        reach: Reach,
        backing: Backing,
        history: History,
    ) -> Arc<Self> {
        Arc::new(Self {
            context,
            reach,
            backing,
            kernel_access: AtomicU8::new(0),
            disowned: AtomicBool::new(false),
            usage: Claimable::new(Usage {
                history,
                ..Usage::default()
            }),
        })
    }

    /// A resource that drops `object` once no work can be using it.
    pub(crate) fn object(
        context: Context,
        reach: Reach,
        object: impl Send + Sync + 'static,
        bytes: usize,
    ) -> Arc<Self> {
        let backing = Backing::Object(Box::new(object), bytes);
        Self::new(context, reach, backing, History::default())
    }

    /// A resource that calls `release`, which frees `bytes`, once no work can be using it.
    pub(crate) fn releasing(
        context: Context,
        reach: Reach,
        bytes: usize,
        release: impl FnOnce() -> Result<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::object(context, reach, ReleaseOnDrop::new(context, release), bytes)
    }

    /// A resource that owns nothing.
    pub(crate) fn unbacked(context: Context, reach: Reach) -> Arc<Self> {
        Self::new(context, reach, Backing::None, History::default())
    }

    #[inline]
    pub(crate) fn use_as(self: &Arc<Self>, role: Role) -> Use<'_> {
        let resource = self;
        Use { resource, role }
    }

    /// Its memory and its history, if it is device memory that could serve another buffer as it is.
    #[inline]
    pub(crate) fn as_reusable(&mut self) -> Option<(&DeviceMemory, &History)> {
        let usage = self.usage.get_mut();
        let is_plain =
            !*self.disowned.get_mut() && usage.unfilled.is_none() && usage.revoked.is_none();
        match &self.backing {
            Backing::Device(memory, _) if is_plain => Some((memory, &usage.history)),
            _ => None,
        }
    }

    /// Takes the memory and the history out of the only reference to device memory, and releases nothing.
    pub(crate) fn into_memory(mut this: Arc<Self>) -> Option<(DeviceMemory, History)> {
        let resource = Arc::get_mut(&mut this)?;
        *resource.disowned.get_mut() = true;
        let history = std::mem::take(&mut resource.usage.get_mut().history);
        Some((*resource.device_memory()?, history))
    }

    #[inline]
    pub(crate) fn device_memory(&self) -> Option<&DeviceMemory> {
        match &self.backing {
            Backing::Device(memory, _) => Some(memory),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_reachable_from(&self, device: &HipContext) -> bool {
        **self.context == *device
            || match self.reach {
                Reach::Owner => false,
                Reach::Peers => device.has_peer_access(self.context),
                Reach::All => true,
            }
    }

    /// Whether another device could be given access to it.
    pub(crate) fn is_shareable(&self) -> bool {
        !matches!(self.reach, Reach::Owner)
    }

    /// Whether the host can borrow the memory.
    pub(crate) fn is_host_visible(&self) -> bool {
        matches!(self.reach, Reach::All)
    }

    #[inline]
    pub(crate) fn check_reachable_from(&self, device: &HipContext) -> Result<()> {
        if self.is_reachable_from(device) {
            return Ok(());
        }
        device.check_owns("a buffer or handle", self.context.ordinal())
    }

    /// Records work `number` of `timeline` as making `access`, unless something is in the way.
    /// `is_covered` tells which other work the timeline has waited for.
    #[inline]
    pub(crate) fn claim(
        &self,
        timeline: &Arc<Timeline>,
        number: u64,
        (role, access): (Role, Access),
        is_covered: impl Fn(&Arc<Timeline>, u64) -> bool,
    ) -> Result<Option<Obstacle>> {
        if self.usage.was_renewed(timeline, number, access) {
            return Ok(None);
        }
        let mut usage = self.usage.lock();
        if let Some(reason) = usage.unfilled.filter(|_| role != Role::Fill) {
            return Err(reason.into());
        }
        if let Some(reason) = usage.revoked {
            return Err(Error::Revoked(reason));
        }
        if usage.guards.exclude(access) {
            return Err(Error::HostBorrowed);
        }
        if usage.unlocked.exclude(access) {
            return Ok(Some(Obstacle::Unlocked));
        }
        let is_in_the_way = |&(other, number): &(&Arc<Timeline>, u64)| {
            other != timeline && !other.has_finished(number) && !is_covered(other, number)
        };
        if let Some((other, number)) = usage.history.conflicts(access).find(is_in_the_way) {
            return Ok(Some(Obstacle::Work(other.mark(number))));
        }
        let history = &mut usage.history;
        history.supersede(timeline, number, access);
        history.prune(|other, number| other.has_finished(number));
        let could_write = access == Access::Write
            || !(usage.history.is_crowded()
                || usage.guards.exclude(Access::Write)
                || usage.unlocked.exclude(Access::Write)
                || (usage.history.conflicts(Access::Write)).any(|work| is_in_the_way(&work)));
        if could_write && usage.unfilled.is_none() {
            self.usage.grant(&usage, timeline);
        }
        Ok(None)
    }

    /// Records an access that may not have been ordered after the others.
    pub(crate) fn note(&self, mark: &Mark, access: Access) {
        let history = &mut self.usage.lock().history;
        history.add(&mark.timeline, mark.number, access);
    }

    /// The unfinished work that `access` must come after.
    pub(crate) fn pending(&self, access: Access) -> Vec<Mark> {
        let usage = self.usage.lock();
        let conflicts = usage.history.conflicts(access);
        conflicts
            .filter(|(timeline, number)| !timeline.has_finished(*number))
            .map(|(timeline, number)| timeline.mark(number))
            .collect()
    }

    /// The work that last wrote it, finished or not.
    pub(crate) fn writers(&self) -> Vec<Mark> {
        let usage = self.usage.lock();
        let writers = usage.history.conflicts(Access::Read);
        (writers.map(|(timeline, number)| timeline.mark(number))).collect()
    }

    /// Refuses all work but a graph's that [fills](Role::Fill) it, until [`Self::fill`]. An earlier reason stays.
    pub(crate) fn empty(&self, reason: CaptureError) {
        self.usage.lock().unfilled.get_or_insert(reason);
    }

    pub(crate) fn fill(&self) {
        self.usage.lock().unfilled = None;
    }

    /// Refuses later work, and lets other threads finish queueing what they have claimed. They get a
    /// second, since HIP may be holding them behind the very work that the caller is about to stop.
    pub(crate) fn revoke(&self, reason: &'static str) {
        self.usage.lock().revoked = Some(reason);
        let deadline = Instant::now() + Duration::from_secs(1);
        for mark in self.pending(Access::Write) {
            wait_until(|| !mark.timeline.is_locked() || Instant::now() > deadline);
        }
    }

    pub(crate) fn disown(&self) {
        self.disowned.store(true, Release);
    }

    pub(crate) fn is_disowned(&self) -> bool {
        self.disowned.load(Acquire)
    }

    /// Shuts out conflicting work until [`Self::end_host_access`], and waits for what is queued.
    /// The caller of a write holds the only reference, so any guard still counted was leaked.
    pub(crate) fn begin_host_access(&self, access: Access) -> Result<()> {
        check_unrestricted()?;
        {
            let guards = &mut self.usage.lock().guards;
            if access == Access::Write {
                *guards = Holders::default();
            }
            *guards.count(access) += 1;
        }
        let waited = self.pending(access).iter().try_for_each(Mark::wait);
        waited.inspect_err(|_| self.end_host_access(access))
    }

    pub(crate) fn end_host_access(&self, access: Access) {
        let guards = &mut self.usage.lock().guards;
        *guards.count(access) = guards.count(access).saturating_sub(1);
    }

    /// Makes conflicting work wait on the host until [`Self::end_unlocked`].
    pub(crate) fn begin_unlocked(&self, access: Access) {
        *self.usage.lock().unlocked.count(access) += 1;
    }

    pub(crate) fn end_unlocked(&self, access: Access) {
        *self.usage.lock().unlocked.count(access) -= 1;
    }

    pub(crate) fn wait_for_unlocked(&self, access: Access) {
        wait_until(|| !self.usage.lock().unlocked.exclude(access));
    }

    #[inline]
    pub(crate) fn kernel_access(&self) -> Option<Access> {
        match self.kernel_access.load(Acquire) {
            0 => None,
            1 => Some(Access::Read),
            _ => Some(Access::Write),
        }
    }

    /// From now on, counts every kernel of this module as making `access`. Those launched earlier
    /// left no trace, so all work queued on the device stands in for them. Calls must not overlap.
    pub(crate) fn track_kernels(&self, access: Access) {
        let level = if access == Access::Read { 1 } else { 2 };
        if self.kernel_access.fetch_max(level, Release) < level {
            for timeline in self.context.timelines().all() {
                self.note(&timeline.settled_tail(), access);
            }
        }
    }
}

impl Drop for Resource {
    #[inline]
    fn drop(&mut self) {
        let usage = self.usage.get_mut();
        let (history, is_ours) = (&mut usage.history, !*self.disowned.get_mut());
        match &self.backing {
            Backing::None => {}
            Backing::Device(..) | Backing::GraphPool(..) if !is_ours || is_forked() => {}
            Backing::Device(memory, recycler) => recycler.release(self.context, memory, history),
            Backing::GraphPool(id, recycler) => recycler.release_pool(self.context, *id, history),
            Backing::Object(..) | Backing::Disruptive(..) | Backing::Spare(..) => {
                let history = std::mem::take(history);
                self.defer(history, is_ours);
            }
        }
    }
}

impl Resource {
    /// Leaves the object to be destroyed after the work in `history`, or leaks it if that is not up to us.
    fn defer(&mut self, history: History, is_ours: bool) {
        let backing = std::mem::replace(&mut self.backing, Backing::None);
        if !is_ours || is_forked() {
            return std::mem::forget(backing);
        }
        let (deferred, has_lent_globals) =
            (self.context.deferred(), self.kernel_access().is_some());
        match backing {
            // HIP then unloads it with a wait for the device, during which no thread can load a module.
            Backing::Object(module, bytes) if has_lent_globals => {
                deferred.push_for_idle(module, bytes, history)
            }
            Backing::Object(object, bytes) => deferred.push(object, bytes, history),
            Backing::Disruptive(object, bytes) => deferred.push_disruptive(object, bytes, history),
            Backing::Spare(object, kind) => deferred.push_spare(kind, object, history),
            Backing::None | Backing::Device(..) | Backing::GraphPool(..) => {}
        }
    }
}
