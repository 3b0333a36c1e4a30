//! Virtual memory management: reserved addresses, physical memory, and mappings between the two.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;

use super::attributes::{self, Attributes};
use super::mapping::{allow_many_files, memory_file};
use super::{Description, Extent, Mapping, PAGE, host};
use crate::status::{Result, Status};
use crate::sync::RwLock;
use crate::topology::{Agent, Charge, Gpu, Pool, machine};

static RESERVATIONS: RwLock<BTreeMap<u64, Reservation>> = RwLock::new(BTreeMap::new());

/// Physical memory, which is a file so that it can appear at several addresses.
#[derive(Debug)]
pub(crate) struct Physical {
    pub(crate) file: File,
    /// `None` if it was imported.
    pub(crate) pool: Option<Pool>,
    len: u64,
    _charge: Option<Charge>,
}

impl Physical {
    pub(crate) fn new(pool: Pool, len: u64) -> Result<Self> {
        if len == 0 || !len.is_multiple_of(PAGE) {
            return Err(Status::INVALID_ARGUMENT);
        }
        let charge = machine()?.charge(pool.owner, len)?;
        allow_many_files();
        Ok(Self {
            file: memory_file(len)?,
            pool: Some(pool),
            len,
            _charge: charge,
        })
    }

    pub(crate) fn import(file: File) -> Result<Self> {
        let len = file.metadata().map_err(|_| Status::INVALID_ARGUMENT)?.len();
        Ok(Self {
            file,
            pool: None,
            len,
            _charge: None,
        })
    }
}

/// `hsa_access_permission_t`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Permission(u32);

impl Permission {
    const NONE: Self = Self(0);
    const READ_ONLY: Self = Self(1);
    const READ_WRITE: Self = Self(3);
}

/// Physical memory at an address.
#[derive(Debug, Clone)]
pub(crate) struct Window {
    pub(crate) start: u64,
    pub(crate) len: u64,
    pub(crate) memory: Arc<Physical>,
    pub(crate) offset: u64,
    permissions: BTreeMap<Agent, Permission>,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.len
    }

    pub(crate) fn permission(&self, agent: Agent) -> Permission {
        self.permissions.get(&agent).copied().unwrap_or_default()
    }
}

#[derive(Debug)]
struct Reservation {
    pages: Arc<Mapping>,
    windows: BTreeMap<u64, Window>,
}

impl Reservation {
    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.pages.start()) < self.pages.len()
    }

    fn window(&self, address: u64) -> Option<&Window> {
        let (_, window) = self.windows.range(..=address).next_back()?;
        (address < window.end()).then_some(window)
    }

    /// The addresses of the windows that make up exactly the `len` bytes at `start`.
    fn tiling(&self, start: u64, len: u64) -> Result<Vec<u64>> {
        let (mut starts, mut next) = (Vec::new(), start);
        while next - start < len {
            starts.push(next);
            next = self
                .windows
                .get(&next)
                .ok_or(Status::INVALID_ALLOCATION)?
                .end();
        }
        (next - start == len)
            .then_some(starts)
            .ok_or(Status::INVALID_ARGUMENT)
    }
}

fn inspect<T>(address: u64, read: impl FnOnce(&Reservation) -> Option<T>) -> Option<T> {
    let reservations = RESERVATIONS.read();
    let (_, reservation) = reservations.range(..=address).next_back()?;
    read(Some(reservation).filter(|found| found.contains(address))?)
}

fn modify(address: u64, change: impl FnOnce(&mut Reservation) -> Result) -> Result {
    match RESERVATIONS.write().range_mut(..=address).next_back() {
        Some((_, reservation)) if reservation.contains(address) => change(reservation),
        _ => Err(Status::INVALID_ALLOCATION),
    }
}

/// Reserves addresses. The host can use them as plain memory, as HIP does for managed memory.
pub(crate) fn reserve(len: u64, alignment: u64, hint: u64) -> Result<u64> {
    if len == 0 || (alignment != 0 && !alignment.is_power_of_two()) {
        return Err(Status::INVALID_ARGUMENT);
    }
    let pages = Arc::new(Mapping::aligned(len, alignment, hint)?);
    pages.share();
    let (start, windows) = (pages.start(), BTreeMap::new());
    RESERVATIONS
        .write()
        .insert(start, Reservation { pages, windows });
    Ok(start)
}

pub(crate) fn free(start: u64) -> Result {
    let reservation = RESERVATIONS.write().remove(&start);
    let len = reservation
        .as_ref()
        .ok_or(Status::INVALID_ALLOCATION)?
        .pages
        .len();
    host::forget(start..start + len);
    attributes::update(start, len, |attributes| *attributes = Attributes::default());
    Ok(())
}

pub(crate) fn map(start: u64, len: u64, memory: Arc<Physical>, offset: u64) -> Result {
    modify(start, |reservation| {
        let end = start.checked_add(len).ok_or(Status::INVALID_ARGUMENT)?;
        let previous = reservation.windows.range(..end).next_back();
        let taken = previous.is_some_and(|(_, window)| window.end() > start);
        if len == 0 || taken || offset.checked_add(len).is_none_or(|end| end > memory.len) {
            return Err(Status::INVALID_ARGUMENT);
        }
        reservation
            .pages
            .back(start, len, Some((memory.file.as_fd(), offset)))?;
        let permissions = BTreeMap::new();
        reservation.windows.insert(
            start,
            Window {
                start,
                len,
                memory,
                offset,
                permissions,
            },
        );
        Ok(())
    })
}

pub(crate) fn unmap(start: u64, len: u64) -> Result {
    modify(start, |reservation| {
        for window in reservation.tiling(start, len)? {
            reservation.windows.remove(&window);
        }
        reservation.pages.back(start, len, None)
    })
}

pub(crate) fn set_permission(start: u64, len: u64, agent: Agent, permission: Permission) -> Result {
    modify(start, |reservation| {
        reservation.tiling(start, len)?;
        for (_, window) in reservation.windows.range_mut(start..start + len) {
            window.permissions.insert(agent, permission);
        }
        Ok(())
    })
}

/// The start and the length of the reservation that contains `address`.
pub(crate) fn find(address: u64) -> Option<(u64, u64)> {
    pages(address).map(|pages| (pages.start(), pages.len()))
}

pub(crate) fn window(address: u64) -> Option<Window> {
    inspect(address, |reservation| reservation.window(address).cloned())
}

pub(super) fn pages(address: u64) -> Option<Arc<Mapping>> {
    inspect(address, |reservation| Some(reservation.pages.clone()))
}

/// The run of adjacent windows around `address` that `gpu` may access alike.
pub(super) fn resolve(address: u64, gpu: Option<Gpu>) -> Option<Extent> {
    let permission = |window: &Window| {
        gpu.map_or(Permission::READ_WRITE, |gpu| {
            window.permission(Agent::Gpu(gpu))
        })
    };
    inspect(address, |reservation| {
        let window = reservation.window(address)?;
        let ours = Some(permission(window)).filter(|&ours| ours != Permission::NONE)?;
        let alike = |address| {
            reservation
                .window(address)
                .filter(|w| permission(w) == ours)
        };
        let (mut start, mut end) = (window.start, window.end());
        while let Some(previous) = alike(start - 1) {
            start = previous.start;
        }
        while let Some(next) = alike(end) {
            end = next.end();
        }
        Some(Extent {
            start,
            len: end - start,
            writable: ours != Permission::READ_ONLY,
            pages: Some(reservation.pages.clone()),
        })
    })
}

pub(super) fn descriptions() -> impl Iterator<Item = Description> {
    let reservations = RESERVATIONS.read();
    let windows = reservations
        .values()
        .flat_map(|found| found.windows.values());
    let all = windows.map(|window| Description::new("mapping", window.start, window.len, None));
    Vec::from_iter(all).into_iter()
}
