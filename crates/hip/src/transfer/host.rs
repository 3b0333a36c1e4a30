//! What a transfer needs from the operating system.

use std::fs::File;
use std::io;

use bytemuck::Pod;

use crate::{Error, Result};

/// `len` zeros, whose pages a large vector gets only when they are written.
pub(super) fn untouched_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let elements = bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory("the host's allocator", bytes))?;
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(bytemuck::cast_slice(&elements));
    Ok(elements)
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages(bytes: &[u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = bytes.as_ptr().align_offset(HUGE_PAGE);
    let aligned = bytes.get(start..).unwrap_or_default();
    let len = aligned.len() - aligned.len() % HUGE_PAGE;
    if len != 0 {
        // SAFETY: the range is ours, and the advice changes none of its contents. It may be refused.
        unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

/// Pieces of at most `size` bytes. If there are several, they meet at multiples of `size` in
/// memory: two threads that first touch the same huge page would each clear one.
pub(super) fn aligned_pieces(bytes: &mut [u8], size: usize) -> impl Iterator<Item = &mut [u8]> {
    let head = if bytes.len() > size {
        size - bytes.as_ptr().addr() % size
    } else {
        0
    };
    let (head, rest) = bytes.split_at_mut(head);
    head.chunks_mut(size).chain(rest.chunks_mut(size))
}

/// Fails if `file` is known to end before `len` bytes from `offset`.
pub(super) fn check_file_holds(file: &File, offset: u64, len: usize) -> io::Result<()> {
    let metadata = file.metadata()?;
    // A device has no length to ask for.
    let size = metadata.is_file().then_some(metadata.len());
    let size = size.unwrap_or(u64::MAX);
    match offset.checked_add(len as u64) {
        Some(end) if end <= size => Ok(()),
        _ => {
            let message = format!("{len} bytes are needed, but the file ends at byte {size}");
            Err(io::Error::new(io::ErrorKind::UnexpectedEof, message))
        }
    }
}

#[cfg(unix)]
pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub(super) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    struct At<'a>(&'a File, u64);
    impl io::Read for At<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = std::os::windows::fs::FileExt::seek_read(self.0, buffer, self.1)?;
            self.1 += count as u64;
            Ok(count)
        }
    }
    io::Read::read_exact(&mut At(file, offset), buffer)
}
