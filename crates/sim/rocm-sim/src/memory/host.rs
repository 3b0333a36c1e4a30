//! Host memory that the program lends to the GPUs: locked (pinned) or managed.

use std::ops::Range;

use super::mapping::is_mapped;
use super::{Description, Extent, PAGE, reservation};
use crate::status::{Result, Status};
use crate::sync::RwLock;

/// Ranges may overlap, and the same one may be locked many times.
static LOCKED: RwLock<Vec<Range<u64>>> = RwLock::new(Vec::new());
static MANAGED: RwLock<Vec<Range<u64>>> = RwLock::new(Vec::new());

/// Bytes of RAM in the host.
pub(crate) fn total_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    u64::try_from(unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }).unwrap_or(0) * PAGE
}

fn existing(start: u64, len: u64) -> Result<Range<u64>> {
    let end = start
        .checked_add(len)
        .filter(|_| len > 0 && is_mapped(start, len));
    Ok(start..end.ok_or(Status::INVALID_ARGUMENT)?)
}

/// Of the ranges that contain `address`, the one that reaches furthest.
fn furthest(ranges: &[Range<u64>], address: u64) -> Option<Range<u64>> {
    let containing = ranges.iter().filter(|range| range.contains(&address));
    containing.max_by_key(|range| range.end).cloned()
}

pub(crate) fn lock(start: u64, len: u64) -> Result {
    LOCKED.write().push(existing(start, len)?);
    Ok(())
}

/// Ends one lock at `start`. We are not told which, so the longer ones stay.
pub(crate) fn unlock(start: u64) -> Result {
    let mut locked = LOCKED.write();
    let matches = locked
        .iter()
        .enumerate()
        .filter(|(_, range)| range.start == start);
    let (index, _) = matches
        .min_by_key(|(_, range)| range.end)
        .ok_or(Status::INVALID_ARGUMENT)?;
    locked.swap_remove(index);
    Ok(())
}

pub(crate) fn find_locked(address: u64) -> Option<Range<u64>> {
    furthest(&LOCKED.read(), address)
}

/// Opens the `len` bytes at `start` to every GPU, until they are unmapped.
pub(crate) fn manage(start: u64, len: u64) -> Result {
    let new = existing(start, len)?;
    let mut managed = MANAGED.write();
    let known = furthest(&managed, start).filter(|old| old.end >= new.end);
    if known.is_none_or(|old| !is_mapped(old.start, old.end - old.start)) {
        managed.retain(|old| old.end <= new.start || new.end <= old.start);
        managed.push(new);
    }
    Ok(())
}

/// Forgets the managed memory within `range`, which is being unmapped.
pub(super) fn forget(range: Range<u64>) {
    MANAGED
        .write()
        .retain(|managed| !range.contains(&managed.start));
}

pub(super) fn resolve(address: u64) -> Option<Extent> {
    let range = find_locked(address).or_else(|| furthest(&MANAGED.read(), address))?;
    let (start, len) = (range.start, range.end - range.start);
    // The program can unmap what it has lent without telling us, as HIP 6 does.
    is_mapped(start, len).then(|| Extent {
        start,
        len,
        writable: true,
        pages: reservation::pages(start),
    })
}

pub(super) fn descriptions() -> impl Iterator<Item = Description> {
    let sorts = [
        ("registered host memory", &LOCKED),
        ("managed allocation", &MANAGED),
    ];
    sorts.into_iter().flat_map(|(what, ranges)| {
        let ranges = ranges.read().clone().into_iter();
        let all = ranges.map(move |r| Description::new(what, r.start, r.end - r.start, None));
        all.filter(|range| is_mapped(range.start, range.len))
    })
}
