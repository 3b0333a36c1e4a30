//! The handle that every library's crate is built on.

mod again;
mod binding;
mod library;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use self::binding::Binding;
pub use self::binding::Owned;
pub use self::library::{Footprint, Library};
use crate::interop::{Retained, Work, make_room};
use crate::thread::{check_unrestricted, lock};
use crate::{HipContext, HipSlice, HipStream, Result};

/// With this much free, all of a library's kernels fit.
const PLENTY: usize = 512 << 20;

/// A library's C handle, with all that using one safely takes.
///
/// | It sees to | By |
/// |---|---|
/// | Creation | waiting for captures to end, and checking for the memory without which libraries exit |
/// | Threads | a lock, which also guards the crate's own [state](Library::State) |
/// | Streams | making its work take turns, across streams and graph replays alike |
/// | The workspace | owning it, so that work and graphs keep the one that they were given |
/// | Destruction | deferring it until no work or graph uses the handle |
pub struct Handle<L: Library> {
    context: Arc<HipContext>,
    /// Its lock comes before a stream's.
    inner: Mutex<Inner<L>>,
    /// Copies of the binding's library and stream, so that reading them need not wait for a running call.
    current: Mutex<(Retained<Owned<L>>, Arc<HipStream>)>,
}

struct Inner<L: Library> {
    binding: Binding<L>,
    state: L::State,
    /// The allocator's count of driver allocations when memory was last found plentiful.
    plenty_at: AtomicU64,
}

impl<L: Library> Handle<L> {
    /// Runs `create`, and binds the C handle that it makes to `stream`.
    ///
    /// During `create` the stream's device is current, no stream is being captured, no other handle is being
    /// created, and the memory that `footprint` asks for is free. It would wait for ever to create a handle itself.
    ///
    /// # Errors
    ///
    /// If memory runs out, a stream [is being captured](super::without_captures), or the library fails.
    pub fn create(
        stream: Arc<HipStream>,
        footprint: Footprint,
        state: L::State,
        create: impl FnOnce() -> Result<L, L::Error>,
    ) -> Result<Self, L::Error> {
        let binding = Binding::create(stream, footprint, create)?;
        Ok(Self::new(binding, state))
    }

    /// Takes over a C handle of the stream's device, for a library whose handles are not created one at a time.
    ///
    /// # Errors
    ///
    /// If it cannot be bound to `stream`. It is then destroyed.
    pub fn adopt(stream: Arc<HipStream>, library: L, state: L::State) -> Result<Self, L::Error> {
        let workspace = HipSlice::empty(&stream);
        let binding = Binding::adopt(stream, library, 0, workspace)?;
        Ok(Self::new(binding, state))
    }

    fn new(binding: Binding<L>, state: L::State) -> Self {
        Self {
            context: binding.stream.context().clone(),
            current: Mutex::new((binding.library.clone(), binding.stream.clone())),
            inner: Mutex::new(Inner {
                binding,
                state,
                plenty_at: u64::MAX.into(),
            }),
        }
    }

    /// The device that the handle serves.
    #[inline]
    pub fn context(&self) -> &Arc<HipContext> {
        &self.context
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.current).1.clone()
    }

    /// The library's part, without its lock.
    pub fn library(&self) -> Retained<Owned<L>> {
        lock(&self.current).0.clone()
    }

    /// Queues later work on `stream`, after what the handle has queued so far. The host does not wait.
    ///
    /// # Errors
    ///
    /// If the stream is another device's, or another thread is capturing it. The handle then keeps its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<(), L::Error> {
        // It is dropped unlocked, as the last reference to a borrowed stream can wait for it.
        let _previous = self.lock()?.set_stream(stream)?;
        Ok(())
    }

    /// Waits for sole use of the handle.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`], where waiting could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<Locked<'_, L>> {
        check_unrestricted()?;
        Ok(Locked {
            handle: self,
            inner: lock(&self.inner),
        })
    }

    /// Like [`lock`](Self::lock), but `None` if the handle is in use.
    pub fn try_lock(&self) -> Option<Locked<'_, L>> {
        let inner = match self.inner.try_lock() {
            Ok(inner) => inner,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Locked {
            handle: self,
            inner,
        })
    }
}

impl<L: Library> fmt::Debug for Handle<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(L::NAME)
            .field("raw", &self.library())
            .field("stream", &self.stream())
            .finish()
    }
}

/// Sole use of a [`Handle`], for the library's own crate. Its users get a [`HandleGuard`].
#[must_use = "the handle is unlocked when this is dropped"]
pub struct Locked<'a, L: Library> {
    handle: &'a Handle<L>,
    inner: MutexGuard<'a, Inner<L>>,
}

impl<'a, L: Library> Locked<'a, L> {
    /// The library's part.
    #[inline]
    pub fn library(&self) -> &Retained<Owned<L>> {
        &self.inner.binding.library
    }

    /// The C handle.
    #[inline]
    pub fn raw(&self) -> L::Raw {
        self.library().raw()
    }

    /// The crate's own state.
    #[inline]
    pub fn state(&self) -> &L::State {
        &self.inner.state
    }

    /// The crate's own state, to change.
    #[inline]
    pub fn state_mut(&mut self) -> &mut L::State {
        &mut self.inner.state
    }

    /// The device that the handle serves.
    #[inline]
    pub fn context(&self) -> &'a Arc<HipContext> {
        &self.handle.context
    }

    /// The stream that work is queued on.
    #[inline]
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.inner.binding.stream
    }

    /// Like [`Handle::set_stream`], and returns the old stream. Drop that after this lock.
    ///
    /// # Errors
    ///
    /// As [`Handle::set_stream`].
    pub fn set_stream(&mut self, stream: Arc<HipStream>) -> Result<Arc<HipStream>, L::Error> {
        let previous = self.inner.binding.set_stream(stream.clone())?;
        lock(&self.handle.current).1 = stream;
        Ok(previous)
    }

    /// Begins describing a call. The handle and its workspace are already declared.
    #[inline]
    pub fn work(&self) -> Work<'_> {
        self.work_on(self.stream())
    }

    /// Like [`work`](Self::work), for a library that is given another stream with the call.
    #[inline]
    pub fn work_on<'w>(&'w self, stream: &'w HipStream) -> Work<'w> {
        self.inner.binding.work_on(stream)
    }

    /// The workspace, which may be empty. It is uninitialised, so it is only for the library to use.
    #[inline]
    pub fn workspace(&self) -> &HipSlice<u8> {
        &self.inner.binding.workspace
    }

    /// Replaces the workspace with one of `bytes`. Work and graphs keep the one that they were given.
    ///
    /// # Errors
    ///
    /// If memory runs out. The handle then keeps its workspace.
    pub fn set_workspace_size(&mut self, bytes: usize) -> Result<(), L::Error> {
        self.inner.binding.set_workspace_size(bytes)
    }

    /// Enlarges the workspace if it has fewer than `bytes`.
    ///
    /// # Errors
    ///
    /// As [`set_workspace_size`](Self::set_workspace_size).
    #[inline]
    pub fn reserve_workspace(&mut self, bytes: usize) -> Result<(), L::Error> {
        if self.workspace().len() < bytes {
            self.set_workspace_size(bytes)?;
        }
        Ok(())
    }

    /// Makes sure that HIP can load a kernel. Call it before an operation that may be the first to use one.
    ///
    /// Asking the driver is slow, so while memory is plentiful it is asked only after an allocation.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), unless [`Library::ROOM_FOR_KERNELS`] can be freed.
    #[inline]
    pub fn make_room_for_kernels(&self) -> Result<()> {
        let allocations = self.context().memory_stats().driver_allocations;
        if self.inner.plenty_at.load(Relaxed) != allocations
            && make_room(self.context(), L::NAME, L::ROOM_FOR_KERNELS)? >= PLENTY
        {
            self.inner.plenty_at.store(allocations, Relaxed);
        }
        Ok(())
    }

    /// Puts a new C handle in the place of the old, which lives on for the work and graphs that use it.
    ///
    /// # Errors
    ///
    /// As [`Handle::create`]. The old handle then stays.
    pub fn replace(
        &mut self,
        footprint: Footprint,
        create: impl FnOnce() -> Result<L, L::Error>,
    ) -> Result<(), L::Error> {
        self.inner.binding = Binding::create(self.stream().clone(), footprint, create)?;
        lock(&self.handle.current).0 = self.library().clone();
        Ok(())
    }
}

impl<L: Library> fmt::Debug for Locked<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle.fmt(f)
    }
}

/// Sole use of a library's handle, for raw calls.
#[must_use = "the handle is unlocked when the guard is dropped"]
pub struct HandleGuard<'a, L: Library>(Locked<'a, L>);

impl<L: Library> HandleGuard<'_, L> {
    /// The raw handle, valid until the guard is dropped. Leave its stream and workspace as they are.
    #[inline]
    pub fn handle(&self) -> L::Raw {
        self.0.raw()
    }

    /// The stream that the handle queues work on.
    #[inline]
    pub fn stream(&self) -> &Arc<HipStream> {
        self.0.stream()
    }

    /// Begins describing a raw call. The handle and its workspace are already declared.
    #[inline]
    pub fn work(&self) -> Work<'_> {
        self.0.work()
    }
}

impl<'a, L: Library> From<Locked<'a, L>> for HandleGuard<'a, L> {
    #[inline]
    fn from(locked: Locked<'a, L>) -> Self {
        Self(locked)
    }
}

impl<L: Library> fmt::Debug for HandleGuard<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HandleGuard").field(&self.0).finish()
    }
}

/// Defines the methods that every library's handle has: `context`, `stream` and `set_stream`.
///
/// Use it in the `impl` of a type whose field `handle` is a [`Handle`], in a
/// crate that has a [`library_error!`](crate::library_error).
#[macro_export]
macro_rules! handle_methods {
    () => {
        /// The device that this serves.
        #[inline]
        pub fn context(&self) -> &::std::sync::Arc<$crate::HipContext> {
            self.handle.context()
        }

        /// The stream that work is queued on.
        pub fn stream(&self) -> ::std::sync::Arc<$crate::HipStream> {
            self.handle.stream()
        }

        /// Queues later work on `stream`, after what this has queued so far. The host does not wait.
        ///
        /// # Errors
        ///
        /// If the stream is another device's, or is in a capture that this cannot join. The old stream then stays.
        pub fn set_stream(&self, stream: ::std::sync::Arc<$crate::HipStream>) -> Result<()> {
            self.handle.set_stream(stream)
        }
    };
}
