use std::collections::HashMap;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use hip::HipStream;
use hip::interop::{Scratch, lock};

use crate::sys::miopenHandle_t;
use crate::{Result, result};

/// Serves a handle's own allocations from the caching allocator.
#[derive(Debug, Default)]
pub(crate) struct Allocator(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// Weak, since the handle is destroyed late and must not keep a borrowed stream until then.
    stream: Weak<HipStream>,
    live: HashMap<usize, Scratch>,
    /// MIOpen reports only that it got a null pointer.
    failure: Option<hip::Error>,
}

impl Allocator {
    /// # Safety
    ///
    /// `handle` must be live and unshared, and be destroyed before `self` moves or is dropped.
    pub(crate) unsafe fn install(&self, handle: miopenHandle_t) -> Result<()> {
        let context = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: both functions take an `Allocator` for their context, which outlives the handle.
        unsafe { result::handle::set_allocator(handle, Some(allocate), Some(free), context) }
    }

    pub(crate) fn set_stream(&self, stream: &Arc<HipStream>) {
        lock(&self.0).stream = Arc::downgrade(stream);
    }

    /// Why the last allocation failed, once.
    pub(crate) fn take_failure(&self) -> Option<hip::Error> {
        lock(&self.0).failure.take()
    }

    fn allocate(&self, bytes: usize) -> Option<*mut c_void> {
        let mut state = lock(&self.0);
        let stream = state.stream.upgrade()?;
        let scratch = Scratch::new(&stream, bytes);
        let scratch = scratch.map_err(|error| state.failure = Some(error)).ok()?;
        let address = scratch.address();
        state.live.insert(address.get(), scratch);
        Some(address.as_ptr())
    }
}

unsafe extern "C" fn allocate(context: *mut c_void, bytes: usize) -> *mut c_void {
    // SAFETY: `install` made this the context, and it outlives the handle.
    let allocator = unsafe { &*context.cast::<Allocator>() };
    let memory = catch_unwind(AssertUnwindSafe(|| allocator.allocate(bytes)));
    memory.ok().flatten().unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn free(context: *mut c_void, memory: *mut c_void) {
    // SAFETY: `install` made an allocator the context, and it outlives the handle.
    let allocator = unsafe { &*context.cast::<Allocator>() };
    let scratch = lock(&allocator.0).live.remove(&memory.addr());
    // A subscriber to our traces could panic. The memory then leaks.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(scratch)));
}
