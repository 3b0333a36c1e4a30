//! The page of shared memory through which the holders of one buffer or event meet. Nothing here calls HIP.
//!
//! Each holder has a *seat*, which is a lock on one byte of the page's file, and two counters. It *announces*
//! work by raising the first, and its device raises the second to match when that work is done. A seat is
//! given up only once its holder's work has finished, or by the kernel when the holder ends. So counters that
//! differ at an empty seat mean work that will never be done.
//!
//! The exporter has the first seat, and locks one more byte for as long as it *offers* the handle. An importer
//! takes a seat and then looks for the offer. The exporter withdraws the offer and then looks for importers.
//! One of the two therefore always sees the other.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Once, Weak};

use super::description::Description;
use super::handle::{NAME_LEN, SharedHandle};
use super::locks;
use crate::thread::{RawHandle, lock};
use crate::{Error, Result, SharingError};

const FOLDER: &str = "/dev/shm";
const PREFIX: &str = "rocm-rs-";

pub(super) const PAGE_BYTES: usize = 4096;
const SEATS: usize = 128;
const EXPORTER: usize = 0;
const IMPORTERS: Range<usize> = 1..SEATS;
const OFFER: Range<usize> = SEATS..SEATS + 1;

/// The boards at which this process has a seat.
static HELD: Mutex<BTreeMap<SharedHandle, Holding>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Holding {
    is_exporter: bool,
    /// Alive while the program has the buffer or event. The seat is kept longer, for its work.
    user: Weak<()>,
}

#[repr(C)]
struct Page {
    description: Description,
    /// Not zero once someone has found work that will never be done.
    is_abandoned: AtomicU64,
    announced: [AtomicU64; SEATS],
    done: [AtomicU64; SEATS],
}

const _: () = assert!(size_of::<Page>() <= PAGE_BYTES);

/// A seat at a board, which is given up when this is dropped.
pub(super) struct Board {
    file: File,
    page: Mapping,
    handle: SharedHandle,
    seat: usize,
}

/// Work that has been announced: it is done when the counter of `seat` reaches `number`.
#[derive(Clone, Copy)]
pub(super) struct Promise {
    seat: usize,
    pub(super) number: u64,
}

impl Promise {
    /// Where in the page that counter is.
    pub(super) fn offset(self) -> usize {
        offset_of!(Page, done) + self.seat * size_of::<u64>()
    }
}

struct Mapping(RawHandle<*mut Page>);

impl Mapping {
    /// Maps a file that holds a page.
    fn of(file: &File) -> io::Result<Self> {
        let (anywhere, fd) = (std::ptr::null_mut(), file.as_raw_fd());
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the file is open, and without `MAP_FIXED` nothing is replaced.
        match unsafe { libc::mmap(anywhere, PAGE_BYTES, protection, libc::MAP_SHARED, fd, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            page => Ok(Self(RawHandle(page.cast()))),
        }
    }

    fn get(&self) -> &Page {
        // SAFETY: it is mapped, any bits are valid, and others change only the atomics.
        unsafe { &*self.0.0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it.
        unsafe { libc::munmap(self.0.0.cast(), PAGE_BYTES) };
    }
}

fn file_error(cause: io::Error) -> Error {
    SharingError::File(cause).into()
}

fn path_of(handle: SharedHandle) -> PathBuf {
    Path::new(FOLDER).join(format!("{PREFIX}{}", handle.name()))
}

fn byte(seat: usize) -> Range<usize> {
    seat..seat + 1
}

/// Opens the file of `handle`, if it is a whole board.
fn open(handle: SharedHandle) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOFOLLOW);
    let file = options.open(path_of(handle))?;
    let is_whole = file.metadata()?.len() == PAGE_BYTES as u64;
    (is_whole.then_some(file)).ok_or(io::ErrorKind::NotFound.into())
}

/// Removes the boards of `owner` whose exporters ended without withdrawing them.
fn remove_leftovers(owner: u32) {
    for entry in fs::read_dir(FOLDER).into_iter().flatten().flatten() {
        if let Some(name) = entry
            .file_name()
            .as_encoded_bytes()
            .strip_prefix(PREFIX.as_bytes())
            && let Ok(handle) = SharedHandle::named(name)
            && entry
                .metadata()
                .is_ok_and(|file| file.is_file() && file.uid() == owner)
            && let Ok(file) = open(handle)
            && let Ok(false) = locks::is_taken(&file, OFFER)
        {
            // Another process may have been quicker.
            let _ = fs::remove_file(entry.path());
        }
    }
}

impl Board {
    /// Makes a board and offers it. `user` stands for the program's hold on it.
    pub(super) fn create(description: &Description, user: &Arc<()>) -> Result<Self> {
        static TIDIED: Once = Once::new();
        let make = || -> io::Result<_> {
            let mut builder = tempfile::Builder::new();
            let mut file = builder
                .prefix(PREFIX)
                .rand_bytes(NAME_LEN)
                .tempfile_in(FOLDER)?;
            // Locked before it is whole, so that nobody takes it for a leftover.
            locks::take(file.as_file(), OFFER)?;
            locks::take(file.as_file(), byte(EXPORTER))?;
            // Writing finds a full folder now, where a mapped page would end the process later.
            let mut contents = bytemuck::bytes_of(description).to_vec();
            contents.resize(PAGE_BYTES, 0);
            file.write_all(&contents)?;
            let owner = file.as_file().metadata()?.uid();
            TIDIED.call_once(|| remove_leftovers(owner));
            Ok((Mapping::of(file.as_file())?, file.keep()?))
        };
        let (page, (file, path)) = make().map_err(file_error)?;
        let path = path.as_os_str().as_encoded_bytes();
        let handle = SharedHandle::named(&path[path.len() - NAME_LEN..])?;
        let (is_exporter, user, seat) = (true, Arc::downgrade(user), EXPORTER);
        lock(&HELD).insert(handle, Holding { is_exporter, user });
        Ok(Self {
            file,
            page,
            handle,
            seat,
        })
    }

    /// Whether an import of `handle` has been dropped, but still has its seat.
    pub(super) fn is_lingering(handle: SharedHandle) -> bool {
        let is_lingering = |held: &Holding| !held.is_exporter && held.user.strong_count() == 0;
        lock(&HELD).get(&handle).is_some_and(is_lingering)
    }

    /// Takes a seat at the board of `handle`, if that is on offer.
    pub(super) fn join(handle: SharedHandle, user: &Arc<()>) -> Result<Self> {
        let mut held = lock(&HELD);
        match held.get(&handle) {
            Some(held) if held.is_exporter => return Err(SharingError::SameProcess.into()),
            Some(_) => return Err(SharingError::AlreadyImported.into()),
            None => {}
        }
        let file = open(handle).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => SharingError::Gone.into(),
            _ => file_error(cause),
        })?;
        let page = Mapping::of(&file).map_err(file_error)?;
        let seat = Self::find_seat(&file, page.get()).map_err(file_error)?;
        if !locks::is_taken(&file, OFFER).map_err(file_error)? {
            // Only a leftover still has its name, and it is of use to nobody.
            let _ = fs::remove_file(path_of(handle));
            return Err(SharingError::Gone.into());
        }
        let seat = seat.ok_or(SharingError::TooManyProcesses(SEATS))?;
        let (is_exporter, user) = (false, Arc::downgrade(user));
        held.insert(handle, Holding { is_exporter, user });
        Ok(Self {
            file,
            page,
            handle,
            seat,
        })
    }

    /// Takes an empty seat whose last holder left no work undone.
    fn find_seat(file: &File, page: &Page) -> io::Result<Option<usize>> {
        for seat in IMPORTERS {
            if locks::try_take(file, byte(seat))? {
                if page.announced[seat].load(SeqCst) == page.done[seat].load(SeqCst) {
                    return Ok(Some(seat));
                }
                locks::release(file, byte(seat))?;
            }
        }
        Ok(None)
    }

    pub(super) fn handle(&self) -> SharedHandle {
        self.handle
    }

    pub(super) fn is_exporter(&self) -> bool {
        self.seat == EXPORTER
    }

    pub(super) fn description(&self) -> &Description {
        &self.page.get().description
    }

    /// Where the page is, in this process.
    pub(super) fn address(&self) -> *mut std::ffi::c_void {
        self.page.0.0.cast()
    }

    /// Ends the exporter's offer, so that nobody else can join.
    pub(super) fn withdraw(&self) -> Result<()> {
        locks::release(&self.file, OFFER).map_err(file_error)?;
        // Someone may have taken it for a leftover by now.
        let _ = fs::remove_file(path_of(self.handle));
        Ok(())
    }

    pub(super) fn has_importers(&self) -> Result<bool> {
        locks::is_taken(&self.file, IMPORTERS).map_err(file_error)
    }

    /// Blocks until every importer has left. The offer must have been withdrawn.
    pub(super) fn wait_for_importers(&self) -> Result<()> {
        locks::take(&self.file, IMPORTERS).map_err(file_error)
    }

    /// Announces the next work of this seat, once `queue` has had the device raise the counter behind it.
    /// Calls must not overlap.
    pub(super) fn announce(&self, queue: impl FnOnce(Promise) -> Result<()>) -> Result<()> {
        let announced = &self.page.get().announced[self.seat];
        let (seat, number) = (self.seat, announced.load(SeqCst).wrapping_add(1));
        queue(Promise { seat, number })?;
        announced.store(number, SeqCst);
        Ok(())
    }

    /// The last work of each seat, where that is not done.
    pub(super) fn outstanding(&self) -> Result<Vec<Promise>> {
        let announced = self.page.get().announced.iter().enumerate();
        let promise = |(seat, number): (_, &AtomicU64)| Promise {
            seat,
            number: number.load(SeqCst),
        };
        let mut promises = Vec::from_iter(announced.map(promise));
        self.drop_kept(&mut promises)?;
        Ok(promises)
    }

    /// Removes those of `promises` that have been kept, and fails if any work will never be done.
    pub(super) fn drop_kept(&self, promises: &mut Vec<Promise>) -> Result<()> {
        let page = self.page.get();
        let is_pending = |promise: &Promise| page.done[promise.seat].load(SeqCst) < promise.number;
        promises.retain(is_pending);
        for promise in promises.iter().filter(|promise| promise.seat != self.seat) {
            let is_seated = locks::is_taken(&self.file, byte(promise.seat)).map_err(file_error)?;
            // Asked again, as its holder may have finished and left meanwhile.
            if !is_seated && is_pending(promise) {
                page.is_abandoned.store(1, SeqCst);
                // Lets go of the streams that wait for it, which otherwise nothing could destroy.
                let last = page.announced[promise.seat].load(SeqCst);
                page.done[promise.seat].fetch_max(last, SeqCst);
            }
        }
        // Read last, so that a counter which was raised by the line above never passes for work done.
        match page.is_abandoned.load(SeqCst) {
            0 => Ok(()),
            _ => Err(SharingError::Abandoned.into()),
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        // The child of a `fork` has a copy of the descriptor, so closing ours would not be enough.
        let _ = locks::release(&self.file, 0..OFFER.end);
        if self.is_exporter() {
            let _ = fs::remove_file(path_of(self.handle));
        }
        lock(&HELD).remove(&self.handle);
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    #[test]
    fn a_seat_is_given_out_again_only_if_it_is_empty_and_owes_nothing() {
        let user = Arc::default();
        let exporter = Board::create(&Description::zeroed(), &user).unwrap();
        // A lock belongs to one opening of the file, so this process can stand in for others.
        let join = || {
            lock(&HELD).remove(&exporter.handle);
            Board::join(exporter.handle, &user)
        };
        let mut importers = Vec::from_iter(IMPORTERS.map(|_| join().unwrap()));
        let is_full = || {
            matches!(
                join(),
                Err(Error::Sharing(SharingError::TooManyProcesses(SEATS)))
            )
        };
        assert!(is_full());

        importers[0].announce(|_| Ok(())).unwrap();
        assert_eq!(exporter.outstanding().unwrap().len(), 1);
        importers.remove(0);
        assert!(is_full());
        let seat = importers.remove(5).seat;
        assert_eq!(join().unwrap().seat, seat);
        assert!(matches!(
            exporter.outstanding(),
            Err(Error::Sharing(SharingError::Abandoned))
        ));
    }
}
