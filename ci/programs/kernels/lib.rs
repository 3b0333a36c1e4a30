//! A crate with CUDA kernels of its own: some are launched from Rust, and some from C++.

use std::ffi::c_int;

use rocm::hip::sys::{hipError_t, hipStream_t};
use rocm::hip::{self, DevicePtr, DevicePtrMut, HipStream};

/// A function for each kernel of `kernels.cu`.
pub mod kernels {
    use rocm::hip;

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

unsafe extern "C" {
    fn launch_row_sums(
        x: *const f32,
        sums: *mut f32,
        rows: c_int,
        columns: c_int,
        stream: hipStream_t,
    ) -> hipError_t;
    fn launch_count(total: *mut u32, threads: u32, stream: hipStream_t);
}

/// Sums each row of `x`, which has as many rows as `sums` has elements.
///
/// ```
/// let stream = rocm::hip::HipContext::new(0)?.new_stream()?;
/// let (x, mut sums) = (stream.clone_htod(&[1.0, 2.0, 3.0, 4.0])?, stream.alloc_zeros(2)?);
/// ported::row_sums(&stream, &x, &mut sums)?;
/// assert_eq!(stream.clone_dtoh(&sums)?, [3.0, 7.0]);
/// # Ok::<(), rocm::hip::Error>(())
/// ```
pub fn row_sums(
    stream: &HipStream,
    x: &impl DevicePtr<f32>,
    sums: &mut impl DevicePtrMut<f32>,
) -> hip::Result<()> {
    assert!(x.len().max(sums.len()) < 1 << 24 && x.len().is_multiple_of(sums.len()));
    let (rows, columns) = (sums.len() as c_int, (x.len() / sums.len().max(1)) as c_int);

    // Naming the buffers orders the launcher after other streams' work on them, and later work after it.
    let mut work = stream.work();
    let (x, sums) = (work.read(x), work.write(sums));
    // SAFETY: the kernel reads `rows * columns` elements and writes `rows`, on this stream.
    let status =
        work.call_launcher(|raw| unsafe { launch_row_sums(x, sums, rows, columns, raw) })?;
    hip::result::check("launch_row_sums", Ok(status))
}

/// Adds 1001 to the first element of `total` on each of `threads` threads.
pub fn count(
    stream: &HipStream,
    total: &mut impl DevicePtrMut<u32>,
    threads: u32,
) -> hip::Result<()> {
    assert!(!total.is_empty());
    let mut work = stream.work();
    let total = work.write(total);
    // SAFETY: the kernel touches one element, on this stream.
    work.call_launcher(|raw| unsafe { launch_count(total, threads, raw) })
}
