//! What a crate needs to wrap another ROCm library as safely as this one wraps HIP.
//!
//! 1. Define the crate's error with [`library_error!`](crate::library_error), and its `result` module with
//!    [`c_functions!`](crate::c_functions).
//! 2. Implement [`Library`], and keep the C handle in a [`Handle`]. Put anything else that work needs alive
//!    in a [`Retained`].
//! 3. Check every size against its buffer with an [`Extent`].
//! 4. Name what a call touches in a [`Work`], and make the call inside [`Work::submit`].
//!
//! ```
//! use hip::interop::Extent;
//! use hip::{DevicePtrMut, HipStream, result};
//!
//! /// Sets the first `n` words of `buffer`, with a raw call.
//! fn set(stream: &HipStream, buffer: &mut impl DevicePtrMut<u32>, n: usize) -> hip::Result<()> {
//!     Extent::contiguous(n).check("buffer", buffer.len())?;
//!     let mut work = stream.work();
//!     let words = work.write(buffer);
//!     // SAFETY: the buffer holds `n` words, and the work keeps it alive and ordered.
//!     work.submit(|raw| unsafe { result::memory::set_32_async(words.cast(), 9, n, raw) })
//! }
//!
//! let ctx = hip::HipContext::new(0)?;
//! let (stream, other) = (ctx.new_stream()?, ctx.new_stream()?);
//! let mut buffer = other.alloc_zeros(3)?;
//! set(&stream, &mut buffer, 2)?;
//! assert!(set(&stream, &mut buffer, 4).is_err());
//! assert_eq!(other.clone_dtoh(&buffer)?, [9, 9, 0]);
//! # Ok::<(), hip::Error>(())
//! ```

mod error;
mod functions;
mod handle;
mod launcher;
mod room;
mod scratch;
mod version;
mod work;

pub use self::handle::{Footprint, Handle, HandleGuard, Library, Locked, Owned};
pub use self::room::make_room;
pub use self::scratch::{Scratch, workspace};
pub use self::version::Version;
pub use self::work::Work;
use crate::capture::NoCaptures;
pub use crate::capture::queue_copy;
pub use crate::device::check_room_to_compile;
#[doc(hidden)]
pub use crate::error::out_of_memory_message;
pub use crate::extent::Extent;
pub use crate::fault::Fault;
pub use crate::order::Retained;
pub use crate::thread::lock;
use crate::{Error, HipContext};

/// Fails where this thread must not wait for a lock whose holder may be queuing work. Call it
/// before taking one.
///
/// # Errors
///
/// Inside a host callback or [`Work::submit`].
#[inline]
pub fn check_may_block() -> crate::Result<()> {
    crate::thread::check_unrestricted()
}

/// Runs `call` with `context` current, while no stream of the process is being captured through
/// this crate. Some libraries fail, or exit, if a handle is created during a capture.
///
/// # Errors
///
/// [`CaptureError::InProgress`](crate::CaptureError::InProgress) if this thread is capturing, or
/// others still are after five seconds. Otherwise what `call` returns.
pub fn without_captures<R, E: From<Error>>(
    context: &HipContext,
    call: impl FnOnce() -> Result<R, E>,
) -> Result<R, E> {
    context.deferred().relieve(context)?;
    let _no_captures = NoCaptures::enter()?;
    context.bind_to_thread()?;
    call()
}

/// Runs `call` with `context` current, and lets it allocate, free and load modules without
/// invalidating anyone's capture. It is for set-up calls that queue no work.
///
/// # Errors
///
/// Inside a host callback. Otherwise what `call` returns.
pub fn beside_captures<R, E: From<Error>>(
    context: &HipContext,
    call: impl FnOnce() -> Result<R, E>,
) -> Result<R, E> {
    context.deferred().relieve(context)?;
    let _relaxed = crate::thread::Relaxed::enter()?;
    call()
}

/// Lets `context` and the other devices that are open reach each other's virtual memory, where they can. Call it
/// for a library that enables peer access by itself, as HIP's peer access leaves that memory out.
///
/// # Errors
///
/// Inside a host callback, or if HIP refuses.
pub fn open_virtual_memory_to_peers(context: &HipContext) -> crate::Result<()> {
    context.bind_to_thread()?;
    HipContext::opened().try_for_each(|peer| {
        context.open_pages_to(peer)?;
        peer.open_pages_to(context)
    })
}

/// Clears HIP's last error, which from 7.0 would stay set and fail other libraries, and returns it as
/// an error of `call`. Use it after a library has failed: it may tell of a fault, or a lack of memory.
pub fn take_last_error(call: &'static str) -> Option<Error> {
    // SAFETY: takes no arguments.
    crate::result::check(call, unsafe { crate::sys::hipGetLastError() }).err()
}

/// Checks that `what`, such as `"a plan"`, which was made for `owner`, is being used there.
///
/// # Errors
///
/// [`Error::WrongDevice`], unless `device` is `owner`.
#[inline]
pub fn check_device(
    what: &'static str,
    owner: &HipContext,
    device: &HipContext,
) -> crate::Result<()> {
    device.check_owns(what, owner.ordinal())
}
