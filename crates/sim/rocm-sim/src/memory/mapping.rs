//! Pages from the host's kernel.

use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::ptr;
use std::sync::{Arc, Once};

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};

use rocm_sim_isa::check::Shadow;

use super::PAGE;
use crate::check;
use crate::status::{Result, Status};

const ZEROED: i32 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Pages that stay readable and writable for as long as this lives, and cost nothing until touched.
#[derive(Debug)]
pub(crate) struct Mapping {
    base: u64,
    mapped: u64,
    start: u64,
    len: u64,
    /// There while the checker is on.
    pub(super) shadow: Option<Arc<Shadow>>,
}

impl Mapping {
    pub(crate) fn new(len: u64) -> Result<Self> {
        Self::aligned(len, PAGE, 0)
    }

    /// `len` zeroed bytes at a multiple of `alignment`, and at `hint` if that is free.
    pub(crate) fn aligned(len: u64, alignment: u64, hint: u64) -> Result<Self> {
        // The slack also keeps a small overrun from landing in the next allocation.
        let alignment = alignment.max(PAGE);
        let pages = len.checked_next_multiple_of(PAGE);
        let mapped = pages.and_then(|pages| pages.checked_add(alignment));
        let mapped = mapped.ok_or(Status::OUT_OF_RESOURCES)?;
        // SAFETY: without `MAP_FIXED`, nothing is replaced.
        let base = unsafe { map(hint, mapped, ZEROED, -1, 0) }?;
        let start = base.next_multiple_of(alignment);
        Ok(Self {
            base,
            mapped,
            start,
            len,
            shadow: check::settings().map(|_| Arc::new(Shadow::new(start, len))),
        })
    }

    pub(crate) fn start(&self) -> u64 {
        self.start
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// Tells the checker that the host or another process can write the pages at any time.
    pub(super) fn share(&self) {
        self.shadow.iter().for_each(|shadow| shadow.share());
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the pages are ours and initialised, and `&mut self` shows that no kernel has them.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.len as usize) }
    }

    /// Backs the `len` bytes at `address` with a file from an offset, or with fresh pages.
    pub(crate) fn back(
        &self,
        address: u64,
        len: u64,
        file: Option<(BorrowedFd<'_>, u64)>,
    ) -> Result {
        let offset = address.checked_sub(self.start);
        if offset
            .and_then(|at| at.checked_add(len))
            .is_none_or(|end| end > self.len)
        {
            return Err(Status::INVALID_ARGUMENT);
        }
        let (flags, fd, offset) = match file {
            Some((file, offset)) => (MAP_SHARED, file.as_raw_fd(), offset),
            None => (ZEROED, -1, 0),
        };
        // SAFETY: the pages that are replaced are this mapping's own.
        unsafe { map(address, len, flags | MAP_FIXED, fd, offset) }.map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and whoever uses them keeps `self` alive.
        unsafe { libc::munmap(self.base as *mut _, self.mapped as usize) };
    }
}

/// # Safety
///
/// With `MAP_FIXED`, the range must be the caller's to replace.
unsafe fn map(address: u64, len: u64, flags: i32, fd: i32, offset: u64) -> Result<u64> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let address = ptr::without_provenance_mut(address as usize);
    // SAFETY: by this function's contract.
    match unsafe { libc::mmap(address, len as usize, protection, flags, fd, offset as i64) } {
        MAP_FAILED => Err(Status::OUT_OF_RESOURCES),
        pages => Ok(pages as u64),
    }
}

/// A file of `len` zeroes that lives in memory.
pub(super) fn memory_file(len: u64) -> Result<File> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"rocm-sim".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(Status::OUT_OF_RESOURCES);
    }
    // SAFETY: the descriptor is new, and ours alone.
    let file = unsafe { File::from_raw_fd(fd) };
    file.set_len(len).map_err(|_| Status::OUT_OF_RESOURCES)?;
    Ok(file)
}

/// Raises the limit on open files as far as it goes. The usual 1,024 would be 2 GiB of large pages.
pub(super) fn allow_many_files() {
    static RAISED: Once = Once::new();
    RAISED.call_once(|| {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: `limit` is valid for both calls. If they fail, memory only runs out early.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
                limit.rlim_cur = limit.rlim_max;
                libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
            }
        }
    });
}

/// Whether the process has pages at all of the `len` bytes at `start`.
pub(super) fn is_mapped(start: u64, len: u64) -> bool {
    let first = start / PAGE * PAGE;
    let len = len.saturating_add(start - first);
    // SAFETY: `MS_ASYNC` only checks the range.
    unsafe { libc::msync(first as *mut _, len as usize, libc::MS_ASYNC) == 0 }
}
