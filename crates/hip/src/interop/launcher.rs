//! Calls to C++ functions that launch kernels themselves.

use rocm_loader::__private::Call;
use rocm_loader::components::HIP;

use super::{Work, take_last_error};
use crate::Result;
use crate::sys::hipStream_t;

impl Work<'_> {
    /// Runs `launcher`, foreign code that puts work on the raw stream that it is given, as a C++
    /// function with `<<<…>>>` does. It is [`submit_blocking`](Self::submit_blocking), and also reports a
    /// launch that HIP refused, which such a function seldom checks for.
    ///
    /// A launcher that takes no stream uses the null stream, so its work must be that of
    /// [`HipContext::default_stream`](crate::HipContext::default_stream).
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # unsafe fn launch_fill(x: *mut u32, n: usize, stream: hip::sys::hipStream_t) {
    /// #     let _ = unsafe { hip::sys::hipMemsetD32Async(x.cast(), 7, n, stream) };
    /// # }
    /// let mut x = stream.alloc_zeros::<u32>(2)?;
    /// let mut work = stream.work();
    /// let words = work.write(&mut x);
    /// // SAFETY: it writes two words, on the stream that it is given.
    /// work.call_launcher(|raw| unsafe { launch_fill(words, 2, raw) })?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [7, 7]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`submit`](Self::submit), and HIP's last error if `launcher` left one. Before HIP 7.0, only
    /// its last call into HIP counts.
    pub fn call_launcher<R>(self, launcher: impl FnOnce(hipStream_t) -> R) -> Result<R> {
        self.submit_blocking(|raw| {
            // Its calls pass through no sys crate, so nothing else keeps an exit away from them.
            let _call = Call::enter(&HIP)?;
            // What other code left behind would be taken for the launcher's, by it too.
            take_last_error("earlier code");
            let returned = launcher(raw);
            take_last_error("a launcher").map_or(Ok(returned), Err)
        })
    }
}
