//! A C handle together with the stream and the workspace that it points to.

use std::sync::{Arc, Mutex};

use super::library::{Footprint, Library};
use crate::interop::{self, Retained, Work, workspace};
use crate::order::{Access, Role};
use crate::thread::lock;
use crate::{Error, HipContext, HipSlice, HipStream, capture};

/// A C handle that is destroyed when this is dropped.
pub struct Owned<L: Library> {
    library: L,
    context: Arc<HipContext>,
}

// SAFETY: implementing `Library` promises that the handle is tied to no thread.
unsafe impl<L: Library> Send for Owned<L> {}
// SAFETY: it also promises that sharing is sound while calls take turns, and every call is `unsafe`.
unsafe impl<L: Library> Sync for Owned<L> {}

impl<L: Library> std::ops::Deref for Owned<L> {
    type Target = L;

    fn deref(&self) -> &L {
        &self.library
    }
}

impl<L: Library> std::fmt::Debug for Owned<L> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw().fmt(f)
    }
}

impl<L: Library> Drop for Owned<L> {
    fn drop(&mut self) {
        // SAFETY: it lives only in a `Retained`, which drops it after all work and graphs that use it.
        let destroyed = unsafe { self.library.destroy() };
        self.context
            .record_err(destroyed.map_err(|error| Error::Library(error.into())));
    }
}

pub(super) struct Binding<L: Library> {
    pub(super) library: Retained<Owned<L>>,
    pub(super) stream: Arc<HipStream>,
    /// Ours, since a library frees its own to enlarge it, whatever graphs still point there.
    pub(super) workspace: HipSlice<u8>,
}

impl<L: Library> Binding<L> {
    pub(super) fn create(
        stream: Arc<HipStream>,
        footprint: Footprint,
        create: impl FnOnce() -> Result<L, L::Error>,
    ) -> Result<Self, L::Error> {
        /// Threads that created handles together would all count on the same free memory.
        static CREATING: Mutex<()> = Mutex::new(());

        let context = stream.context().clone();
        if L::COMPILES {
            interop::check_room_to_compile()?;
        }
        // Libraries copy synchronously as they start, which would spoil any capture.
        interop::without_captures(&context, || {
            let creating = lock(&CREATING);
            // SAFETY: only the library's kernels see it, and they write before they read.
            let workspace = unsafe { workspace(&stream, footprint.workspace) }?;
            interop::make_room(&context, L::NAME, footprint.to_create)?;
            let library = create()?;
            drop(creating);
            let binding = Self::adopt(stream, library, footprint.kept, workspace)?;
            // It may have queued its start. Some do so on the null stream, which others do not wait for.
            binding.note_use_on(&binding.stream);
            binding.note_use_on(&context.default_stream());
            Ok(binding)
        })
    }

    pub(super) fn adopt(
        stream: Arc<HipStream>,
        library: L,
        kept_bytes: usize,
        workspace: HipSlice<u8>,
    ) -> Result<Self, L::Error> {
        let context = stream.context().clone();
        let retain = match L::DESTROYS_IN_BACKGROUND {
            true => Retained::holding,
            false => Retained::disruptive,
        };
        let library = retain(stream.context(), Owned { library, context }, kept_bytes);
        stream.context().bind_to_thread()?;
        // SAFETY: no other thread has the handle yet, and the binding keeps the workspace and the stream.
        unsafe {
            if !workspace.is_empty() {
                library.use_workspace(workspace.address().raw(), workspace.len())?;
            }
            library.bind(&stream)?;
        }
        Ok(Self {
            library,
            stream,
            workspace,
        })
    }

    /// Begins work on `stream` that takes its turn with the handle and its workspace.
    #[inline]
    pub(super) fn work_on<'a>(&'a self, stream: &'a HipStream) -> Work<'a> {
        let mut work = stream.work();
        work.mutate(&self.library);
        if !self.workspace.is_empty() {
            work.write_workspace(&self.workspace);
        }
        work
    }

    /// Counts all that `stream` has been given so far as using the handle.
    fn note_use_on(&self, stream: &HipStream) {
        let resource = &self.library.resource;
        resource.note(&stream.timeline.tail(), Access::Write);
        capture::note_raw_use(&stream.timeline, resource.use_as(Role::Write));
    }

    /// Moves to `stream`, and returns the stream that it had.
    pub(super) fn set_stream(
        &mut self,
        stream: Arc<HipStream>,
    ) -> Result<Arc<HipStream>, L::Error> {
        interop::check_device("a stream", stream.context(), self.library.context())?;
        // Calls on the bare handle have left no trace, so all of the old stream stands in for them.
        self.note_use_on(&self.stream);
        let mut work = self.work_on(&stream);
        if !L::BINDS_IN_CAPTURE {
            work.not_capturable("changing this library's stream");
        }
        // SAFETY: the borrow is exclusive, and the binding keeps the old stream and then the new alive.
        work.submit(|_| unsafe { self.library.bind(&stream) })?;
        Ok(std::mem::replace(&mut self.stream, stream))
    }

    pub(super) fn set_workspace_size(&mut self, bytes: usize) -> Result<(), L::Error> {
        // SAFETY: only the library's kernels see it, and they write before they read.
        let workspace = unsafe { workspace(&self.stream, bytes) }?;
        // SAFETY: the borrow is exclusive, and each piece of work retains the workspace that it finds.
        unsafe { self.library.use_workspace(workspace.address().raw(), bytes) }?;
        self.workspace = workspace;
        Ok(())
    }
}
