//! Reading a file from several threads.

use std::fs::File;
use std::io;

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
