use crate::thread::check_unrestricted;
use crate::{Error, HipContext, Result};

/// Makes sure that the driver has `bytes` free for `call`, if need be by [trimming](HipContext::trim),
/// and returns how many it has.
///
/// A library allocates past our cache, and HIP crashes if it has no room to load one of a library's
/// built-in kernels on its first launch. From now on our allocator leaves that much free, up to
/// 32 MiB. Other code or processes may still take it.
///
/// # Errors
///
/// [`Error::OutOfMemory`], and as [`trim`](HipContext::trim).
pub fn make_room(context: &HipContext, call: &'static str, bytes: usize) -> Result<usize> {
    check_unrestricted()?;
    context.allocator().headroom.keep(bytes);
    let (mut free, _) = context.mem_get_info()?;
    if free < bytes {
        context.trim()?;
        (free, _) = context.mem_get_info()?;
    }
    if free < bytes {
        return Err((context.allocator()).explain(context, Error::out_of_memory(call, bytes)));
    }
    Ok(free)
}
