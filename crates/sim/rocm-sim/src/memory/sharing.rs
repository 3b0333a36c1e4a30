//! Sharing an allocation with another process.
//!
//! Its pages move into a file when it is first shared, which the other process opens through `/proc`.

use std::fs::{self, File, Metadata};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use super::mapping::memory_file;
use super::{ALLOCATIONS, Kind, Mapping, PAGE};
use crate::status::{Result, Status};
use crate::topology::Gpu;

/// How long to wait for running work to let go of an allocation. A kernel may spin on it for ever.
const PATIENCE: Duration = Duration::from_secs(60);

/// `hsa_amd_ipc_memory_t`: how another process finds the file.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed)]
pub(crate) struct Ticket {
    process: u32,
    descriptor: RawFd,
    /// Tells the file from a later one with the same descriptor.
    identity: [u64; 2],
    owner: u64,
}

const _: () = assert!(size_of::<Ticket>() == 32);

/// A ticket for the device allocation at `start`. It is good until that is freed.
pub(crate) fn export(start: u64) -> Result<Ticket> {
    let began = Instant::now();
    loop {
        if let Some(ticket) = export_if_unused(start)? {
            return Ok(ticket);
        }
        if began.elapsed() > PATIENCE {
            crate::report("memory cannot be shared while a kernel is using it");
            return Err(Status::ERROR);
        }
        thread::sleep(Duration::from_millis(1));
    }
}

fn export_if_unused(start: u64) -> Result<Option<Ticket>> {
    // While we hold the lock, no kernel or copy can begin to use the pages.
    let mut allocations = ALLOCATIONS.write();
    let allocation = allocations
        .get_mut(&start)
        .ok_or(Status::INVALID_ARGUMENT)?;
    let (Kind::Pool(pool), Some(pages)) = (&allocation.kind, &mut allocation.pages) else {
        return Err(Status::INVALID_ARGUMENT);
    };
    let owner = pool.owner.gpu().ok_or(Status::INVALID_ARGUMENT)?;
    let file = match (&allocation.file, Arc::get_mut(pages)) {
        (Some(file), _) => file,
        (None, Some(pages)) => allocation.file.insert(Arc::new(move_to_file(pages)?)),
        (None, None) => return Ok(None),
    };
    Ok(Some(Ticket {
        process: process::id(),
        descriptor: file.as_raw_fd(),
        identity: identity(file.metadata()).ok_or(Status::ERROR)?,
        owner: owner.index() as u64,
    }))
}

fn move_to_file(pages: &mut Mapping) -> Result<File> {
    const ZEROES: [u8; PAGE as usize] = [0; _];
    let file = memory_file(pages.len())?;
    pages.share();
    for (index, page) in (0..).zip(pages.bytes_mut().chunks(ZEROES.len())) {
        // Untouched memory goes on costing nothing.
        if page != &ZEROES[..page.len()] {
            let written = file.write_all_at(page, index * PAGE);
            written.map_err(|_| Status::OUT_OF_RESOURCES)?;
        }
    }
    pages.back(pages.start(), pages.len(), Some((file.as_fd(), 0)))?;
    Ok(file)
}

fn identity(metadata: io::Result<Metadata>) -> Option<[u64; 2]> {
    metadata.ok().map(|file| [file.dev(), file.ino()])
}

fn open_if(path: &str, expected: [u64; 2]) -> Option<File> {
    // A descriptor that has been used again may be a pipe or a device, which we must not even open.
    identity(fs::metadata(path)).filter(|&found| found == expected)?;
    let file = File::options().read(true).write(true).open(path).ok()?;
    (identity(file.metadata()) == Some(expected)).then_some(file)
}

/// Maps the memory that `ticket` stands for, for `gpus`, and returns its address.
pub(crate) fn attach(ticket: &Ticket, gpus: &[Gpu]) -> Result<u64> {
    let Ticket {
        process,
        descriptor,
        identity: expected,
        owner,
    } = *ticket;
    let owner = gpus.iter().find(|gpu| gpu.index() as u64 == owner);
    let &owner = owner.or(gpus.first()).ok_or(Status::INVALID_AGENT)?;
    let path = format!("/proc/{process}/fd/{descriptor}");
    let Some(file) = open_if(&path, expected) else {
        crate::report(format_args!(
            "the memory that process {process} shared has been freed, or is out of our reach"
        ));
        return Err(Status::INVALID_ARGUMENT);
    };
    let start = super::import(&file, owner)?.start;
    gpus.iter()
        .try_for_each(|&gpu| super::allow_access(start, gpu))?;
    Ok(start)
}
