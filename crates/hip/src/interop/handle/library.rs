use std::ffi::c_void;
use std::sync::Arc;

use crate::{Error, HipStream};

/// What a [`Handle`](super::Handle) must know of one library. Implement it for a type that holds the
/// library's C handle, and whatever must live as long as that.
///
/// # Safety
///
/// The type must be usable from any thread, and shared references to it from several at once, provided
/// that calls into the library with it take turns. It need not be `Send` or `Sync` itself.
///
/// The crate must not read a handle's [workspace](super::Locked::workspace), or let its users read it.
pub unsafe trait Library: Sized + 'static {
    /// The C handle.
    type Raw: Copy + std::fmt::Debug;
    /// What the crate changes under the handle's lock. It is dropped with the handle, while work may still run.
    type State: Send;
    /// The crate's error.
    type Error: std::error::Error + From<Error> + Send + Sync + 'static;

    /// The library's name as AMD writes it, for errors.
    const NAME: &'static str;
    /// How many bytes must be free for HIP to load the kernels of one operation. It crashes without them.
    const ROOM_FOR_KERNELS: usize;
    /// Whether the library runs ROCm's compiler, which needs room on disk.
    const COMPILES: bool = false;
    /// Whether [`bind`](Self::bind) may be given a stream that is being captured.
    const BINDS_IN_CAPTURE: bool = true;
    /// Whether [`destroy`](Self::destroy) spoils no other thread's capture, and holds up none of its calls.
    /// If it does, it is put off until the program synchronises or trims, or many have piled up, and
    /// no thread is capturing.
    const DESTROYS_IN_BACKGROUND: bool = true;

    /// The C handle.
    fn raw(&self) -> Self::Raw;

    /// Makes the library queue its work on `stream`. One that is given a stream with each call needs none.
    ///
    /// # Errors
    ///
    /// If the library refuses, in which case it must keep the stream that it had.
    ///
    /// # Safety
    ///
    /// No other thread may be using the handle, and `stream` must live until the next call.
    unsafe fn bind(&self, _stream: &Arc<HipStream>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Makes the library use these `bytes` as its workspace. One that is given a workspace with each call
    /// needs none.
    ///
    /// # Errors
    ///
    /// If the library refuses, in which case it must keep the workspace that it had.
    ///
    /// # Safety
    ///
    /// No other thread may be using the handle, and the memory must outlive the work that uses it.
    unsafe fn use_workspace(
        &self,
        _address: *mut c_void,
        _bytes: usize,
    ) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Destroys the C handle. Its device is current, its work has finished, and its stream may be gone.
    ///
    /// # Errors
    ///
    /// If the library fails. [`check_err`](crate::HipContext::check_err) then returns the error.
    ///
    /// # Safety
    ///
    /// No work or graph may still use the handle, and nothing but `Drop` may use `self` afterwards.
    unsafe fn destroy(&mut self) -> Result<(), Self::Error>;
}

/// The device memory that a new handle takes, in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Footprint {
    /// How much must be free while it is created. Some libraries end the process if it is not.
    pub to_create: usize,
    /// Roughly how much the library keeps. The more is waiting to be released, the sooner it is.
    pub kept: usize,
    /// The size of its first workspace, which is allocated before the handle.
    pub workspace: usize,
}
