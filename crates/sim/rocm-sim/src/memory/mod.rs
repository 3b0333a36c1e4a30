//! The memory that GPUs can reach. Device addresses are host addresses.
//!
//! There are three sorts: [`Allocation`]s, which we own; [`reservation`]s of addresses, into which
//! the program maps memory itself; and [`host`] memory that the program lends us.

pub(crate) mod attributes;
mod description;
pub(crate) mod host;
mod mapping;
pub(crate) mod reservation;
pub(crate) mod sharing;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::{Arc, Weak};

use rocm_sim_isa::Region;
use rocm_sim_isa::check::Shadow;

use self::description::Description;
pub(crate) use self::description::{explain, place};
pub(crate) use self::mapping::Mapping;
use crate::loader::CodeObject;
use crate::status::{Result, Status};
use crate::sync::{Mutex, RwLock};
use crate::topology::{Agent, Charge, Gpu, GpuSet, Pool, PoolKind, machine};

pub(crate) const PAGE: u64 = 4096;
const LARGE_PAGE: u64 = 2 << 20;
/// How many freed allocations are remembered, to explain faults.
const HISTORY: usize = 256;

static ALLOCATIONS: RwLock<BTreeMap<u64, Allocation>> = RwLock::new(BTreeMap::new());
static FREED: Mutex<VecDeque<Description>> = Mutex::new(VecDeque::new());

#[derive(Debug, Clone)]
pub(crate) struct Allocation {
    pub(crate) start: u64,
    /// Exactly what was asked for, so that bounds are checked to the byte.
    pub(crate) len: u64,
    pub(crate) kind: Kind,
    pub(crate) access: GpuSet,
    /// `None` for memory that is never freed.
    pages: Option<Arc<Mapping>>,
    /// What backs the pages, once they are shared with other processes.
    file: Option<Arc<File>>,
    _charge: Option<Arc<Charge>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Pool(Pool),
    /// A file that another API or process exported.
    Imported(Gpu),
    Code(Gpu, Weak<CodeObject>),
    /// Queues and signals.
    Runtime,
}

impl Allocation {
    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.len
    }

    pub(crate) fn region(&self) -> Region {
        let pages = self.pages.clone().map(|pages| pages as _);
        // SAFETY: the region holds the pages, or else they are static.
        unsafe { Region::new(self.start, self.len, pages) }
    }

    fn description(&self) -> Description {
        let (what, gpu) = match &self.kind {
            Kind::Pool(pool) if pool.owner == Agent::Cpu => ("pinned host allocation", None),
            Kind::Pool(pool) => ("allocation", pool.owner.gpu()),
            Kind::Imported(gpu) => ("imported buffer", Some(*gpu)),
            Kind::Code(gpu, _) => ("code object", Some(*gpu)),
            Kind::Runtime => ("queue or signal", None),
        };
        Description::new(what, self.start, self.len, gpu)
    }
}

/// Makes `pages` reachable until [`remove`].
pub(crate) fn insert(pages: Arc<Mapping>, kind: Kind, charge: Option<Charge>) -> Allocation {
    let owner = match &kind {
        Kind::Pool(pool) => pool.owner.gpu(),
        Kind::Imported(gpu) => Some(*gpu),
        Kind::Code(..) | Kind::Runtime => None,
    };
    match (&kind, &pages.shadow) {
        (Kind::Pool(_), _) if owner.is_some() => {}
        (Kind::Code(..), Some(shadow)) => shadow.assume_written(),
        _ => pages.share(),
    }
    let access = owner.map_or(GpuSet::ALL, |gpu| {
        let mut only = GpuSet::default();
        only.set(gpu, true);
        only
    });
    let allocation = Allocation {
        start: pages.start(),
        len: pages.len(),
        kind,
        access,
        pages: Some(pages),
        file: None,
        _charge: charge.map(Arc::new),
    };
    ALLOCATIONS
        .write()
        .insert(allocation.start, allocation.clone());
    allocation
}

/// Makes `value`, which must consist of atomics, reachable for good.
pub(crate) fn expose<T: Sync>(value: &'static T) {
    let allocation = Allocation {
        start: std::ptr::from_ref(value) as u64,
        len: size_of::<T>() as u64,
        kind: Kind::Runtime,
        access: GpuSet::ALL,
        pages: None,
        file: None,
        _charge: None,
    };
    ALLOCATIONS.write().insert(allocation.start, allocation);
}

/// Ends the allocation at `start`, if it is of the expected kind. Running kernels keep its pages.
pub(crate) fn remove(start: u64, expected: impl Fn(&Kind) -> bool) -> Result {
    let mut allocations = ALLOCATIONS.write();
    let found = allocations
        .get(&start)
        .filter(|found| expected(&found.kind));
    let description = found.ok_or(Status::INVALID_ALLOCATION)?.description();
    let allocation = allocations.remove(&start);
    drop((allocations, allocation));

    let mut freed = FREED.lock();
    freed.truncate(HISTORY - 1);
    freed.push_front(description);
    Ok(())
}

pub(crate) fn allocate(pool: Pool, len: u64) -> Result<u64> {
    if len == 0 || pool.kind == PoolKind::Group {
        return Err(Status::INVALID_ARGUMENT);
    }
    let rounded = len.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
    let charge = machine()?.charge(pool.owner, rounded)?;
    if pool.owner == Agent::Cpu && rounded > host::total_memory() {
        return Err(Status::OUT_OF_RESOURCES);
    }
    // AMD's runtime does so, and the heap of `malloc` in kernels counts on it.
    let alignment = if len >= LARGE_PAGE { LARGE_PAGE } else { PAGE };
    let pages = Mapping::aligned(len, alignment, 0)?;
    Ok(insert(Arc::new(pages), Kind::Pool(pool), charge).start)
}

/// Maps the whole of `file` for `gpu`.
pub(crate) fn import(file: &File, gpu: Gpu) -> Result<Allocation> {
    let len = file.metadata().map_err(|_| Status::INVALID_ARGUMENT)?.len();
    let pages = Mapping::new(len)?;
    pages.back(pages.start(), len, Some((file.as_fd(), 0)))?;
    Ok(insert(Arc::new(pages), Kind::Imported(gpu), None))
}

/// The allocation that contains `address`.
pub(crate) fn find(address: u64) -> Option<Allocation> {
    let allocations = ALLOCATIONS.read();
    let (_, allocation) = allocations.range(..=address).next_back()?;
    allocation.contains(address).then(|| allocation.clone())
}

/// Opens the allocation that contains `address` to `gpu` as well.
pub(crate) fn allow_access(address: u64, gpu: Gpu) -> Result {
    let mut allocations = ALLOCATIONS.write();
    match allocations.range_mut(..=address).next_back() {
        Some((_, allocation)) if allocation.contains(address) => allocation.access.set(gpu, true),
        _ if host::find_locked(address).is_some() || reservation::find(address).is_some() => {}
        _ => return Err(Status::INVALID_ALLOCATION),
    }
    Ok(())
}

/// A range of memory and what keeps it alive.
#[derive(Debug)]
pub(crate) struct Extent {
    pub(crate) start: u64,
    pub(crate) len: u64,
    pub(crate) writable: bool,
    pages: Option<Arc<Mapping>>,
}

impl Extent {
    /// What the checker knows of it. It does not follow memory that the program has only lent.
    pub(crate) fn shadow(&self) -> Option<&Arc<Shadow>> {
        let pages = self.pages.as_ref()?;
        let is_covered = self.start + self.len <= pages.start() + pages.len();
        pages.shadow.as_ref().filter(|_| is_covered)
    }

    pub(crate) fn into_region(self) -> Region {
        let shadow = self.shadow().cloned();
        // SAFETY: we hold the pages, or they are static, or the program has lent them to the GPU
        // and must not free them while it uses them.
        let region = unsafe { Region::new(self.start, self.len, self.pages.map(|p| p as _)) };
        let region = region.with_shadow(shadow);
        if self.writable {
            region
        } else {
            region.read_only()
        }
    }

    /// Whether it holds all of the `len` bytes at `start`.
    pub(crate) fn covers(&self, start: u64, len: u64) -> bool {
        let end = start
            .checked_sub(self.start)
            .and_then(|at| at.checked_add(len));
        end.is_some_and(|end| end <= self.len)
    }
}

/// The memory around `address` that `gpu` may access; with no GPU, what a copy engine may.
pub(crate) fn resolve(address: u64, gpu: Option<Gpu>) -> Option<Extent> {
    let Some(allocation) = find(address) else {
        return reservation::resolve(address, gpu).or_else(|| host::resolve(address));
    };
    gpu.is_none_or(|gpu| allocation.access.contains(gpu))
        .then_some(Extent {
            start: allocation.start,
            len: allocation.len,
            writable: true,
            pages: allocation.pages,
        })
}
