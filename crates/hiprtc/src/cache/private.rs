//! Files that belong to this user alone. An entry is code that will run, so whoever can write one
//! can run code in the user's process. On Windows the user's profile gives this protection.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::path::Path;

/// Creates `dir` and its parents, for this user only, or checks the one that is there.
pub(super) fn create_dir(dir: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)?;
    check(&fs::metadata(dir)?)
}

/// Opens a regular file that only this user can have written.
pub(super) fn open(path: &Path) -> io::Result<(File, Metadata)> {
    let mut options = File::options();
    // Opening a named pipe would wait for ever.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    // Windows lets only a writer set the time of a file.
    let file = options.read(true).write(cfg!(windows)).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    check(&metadata)?;
    Ok((file, metadata))
}

#[cfg(unix)]
fn check(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    if metadata.uid() == user && metadata.mode() & 0o022 == 0 {
        Ok(())
    } else {
        Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "another user owns it or can write to it",
        ))
    }
}

#[cfg(not(unix))]
fn check(_: &Metadata) -> io::Result<()> {
    Ok(())
}
