//! Locks on a file's bytes, which tell other processes that we are there.
//!
//! They belong to the open file, so the kernel releases them however a process ends, and they work between
//! containers that cannot see each other's processes. The standard library locks only whole files.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// Returns the kind of lock that the kernel leaves in the request.
fn request(file: &File, command: c_int, kind: c_int, bytes: &Range<usize>) -> io::Result<c_int> {
    // SAFETY: it is C data, for which zero is valid.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind as _;
    lock.l_whence = libc::SEEK_SET as _;
    (lock.l_start, lock.l_len) = (bytes.start as _, bytes.len() as _);
    // SAFETY: the file is open, and each of our commands takes a `flock`.
    while unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(lock.l_type.into())
}

/// Takes `bytes`, unless someone else holds one of them.
pub(super) fn try_take(file: &File, bytes: Range<usize>) -> io::Result<bool> {
    match request(file, libc::F_OFD_SETLK, libc::F_WRLCK, &bytes) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        taken => taken.map(|_| true),
    }
}

/// Blocks until it has taken `bytes`.
pub(super) fn take(file: &File, bytes: Range<usize>) -> io::Result<()> {
    request(file, libc::F_OFD_SETLKW, libc::F_WRLCK, &bytes).map(drop)
}

pub(super) fn release(file: &File, bytes: Range<usize>) -> io::Result<()> {
    request(file, libc::F_OFD_SETLK, libc::F_UNLCK, &bytes).map(drop)
}

/// Whether someone else holds one of `bytes`.
pub(super) fn is_taken(file: &File, bytes: Range<usize>) -> io::Result<bool> {
    request(file, libc::F_OFD_GETLK, libc::F_WRLCK, &bytes).map(|kind| kind != libc::F_UNLCK)
}
