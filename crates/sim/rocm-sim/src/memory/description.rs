//! Addresses and allocations in words, for faults and reports.

use std::fmt;

use super::{ALLOCATIONS, Allocation, FREED, Kind, PAGE, host, reservation, resolve};
use crate::topology::Gpu;

/// A range of memory, in words.
#[derive(Debug, Clone, Copy)]
pub(super) struct Description {
    what: &'static str,
    pub(super) start: u64,
    pub(super) len: u64,
    gpu: Option<Gpu>,
}

impl Description {
    pub(super) fn new(what: &'static str, start: u64, len: u64, gpu: Option<Gpu>) -> Self {
        Self {
            what,
            start,
            len,
            gpu,
        }
    }

    fn distance(&self, address: u64) -> u64 {
        let last = self.start + self.len.saturating_sub(1);
        self.start
            .saturating_sub(address)
            .max(address.saturating_sub(last))
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the {}-byte {} at {:#x}",
            self.len, self.what, self.start
        )?;
        self.gpu.map_or(Ok(()), |gpu| write!(f, " on {gpu}"))
    }
}

/// The live memory that is nearest to `address`.
fn nearest(address: u64) -> Option<Description> {
    let mut live = Vec::from_iter(host::descriptions().chain(reservation::descriptions()));
    let allocations = ALLOCATIONS.read();
    let visible = allocations
        .values()
        .filter(|found| !matches!(found.kind, Kind::Runtime));
    live.extend(visible.map(Allocation::description));
    drop(allocations);
    // Of equals the first wins, so managed memory goes before the reservation that holds it.
    live.into_iter().min_by_key(|found| found.distance(address))
}

/// Says where in its allocation `address` lies.
pub(crate) fn place(address: u64) -> String {
    match nearest(address).filter(|near| near.distance(address) == 0) {
        Some(near) => format!("at offset {} of {near}", address - near.start),
        None => format!("at {address:#x}"),
    }
}

/// Says where `address`, at which `gpu` faulted, lies relative to the nearest memory.
pub(crate) fn explain(address: u64, gpu: Gpu) -> String {
    let freed = FREED
        .lock()
        .iter()
        .copied()
        .find(|found| found.distance(address) == 0);

    match (nearest(address), freed) {
        (Some(near), _) if near.distance(address) == 0 => {
            let place = format!("at offset {} of {near}", address - near.start);
            match resolve(address, Some(gpu)) {
                None => format!("{place}, to which {gpu} has been given no access"),
                Some(extent) if !extent.writable => format!("{place}, which is read-only"),
                Some(_) => format!("{place}, and the access runs past its end"),
            }
        }
        (_, Some(freed)) => format!(
            "at offset {} of {freed}, which was freed",
            address - freed.start
        ),
        _ if address < PAGE << 4 => "a null pointer, or near it".to_owned(),
        (Some(near), None) if address < near.start => {
            format!("{} bytes before {near}", near.start - address)
        }
        (Some(near), None) => {
            format!(
                "{} bytes after the end of {near}",
                address - near.start - near.len
            )
        }
        (None, None) => "in no allocation".to_owned(),
    }
}
