use hip::{HipStream, LaunchConfig};
use rocm_kernels::KernelFile;

use super::THREADS;
use crate::element::name;
use crate::operand::check_len;
use crate::{Result, Scalar, VectorView, VectorViewMut};

static KERNELS: KernelFile = KernelFile::new("reduce.hip", include_str!("reduce.hip"));

/// Each thread takes at least this many elements, and more once there are `MOST_BLOCKS`.
const PER_THREAD: usize = 8;
const MOST_BLOCKS: usize = 2048;
const WORDS_PER_SUMMARY: usize = 3;

/// Which magnitude to search for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extreme {
    Greatest,
    Least,
}

/// Queues `nrm2`.
pub(crate) fn norm<T: Scalar>(
    stream: &HipStream,
    x: VectorView<'_, T>,
    result: VectorViewMut<'_, T::Real>,
) -> Result<()> {
    let summary = format!("Norm<{}>", name::<T::Real>());
    // SAFETY: the result of a `Norm` is its real type.
    unsafe { reduce(stream, &summary, x, result) }
}

/// Queues `iamax` or `iamin`, whose result counts from 1.
pub(crate) fn extreme<T: Scalar>(
    stream: &HipStream,
    which: Extreme,
    x: VectorView<'_, T>,
    result: VectorViewMut<'_, i64>,
) -> Result<()> {
    let summary = format!(
        "Extreme<{}, {}>",
        name::<T::Real>(),
        which == Extreme::Greatest
    );
    // SAFETY: the result of an `Extreme` is a 64-bit integer.
    unsafe { reduce(stream, &summary, x, result) }
}

/// # Safety
///
/// `R` must have the layout of the `Result` of the kernels' type `summary`.
unsafe fn reduce<T: Scalar, R>(
    stream: &HipStream,
    summary: &str,
    x: VectorView<'_, T>,
    result: VectorViewMut<'_, R>,
) -> Result<()> {
    check_len("result", result.len(), 1)?;
    let (n, context) = (x.len(), stream.context());
    let summarize = KERNELS.function(context, &format!("summarize<{summary}, {}>", name::<T>()))?;
    let conclude = KERNELS.function(context, &format!("conclude<{summary}>"))?;
    let blocks = n
        .div_ceil(PER_THREAD * THREADS as usize)
        .clamp(1, MOST_BLOCKS);
    // SAFETY: the first kernel reads the elements of the view, and writes each block's summary.
    // Only the second reads those, and it writes one `R`.
    unsafe {
        let mut summaries = stream.alloc::<u64>(blocks * WORDS_PER_SUMMARY)?;
        stream
            .launch_builder(&summarize)
            .arg(n as u64)
            .arg(x.data())
            .arg(x.step() as i64)
            .arg(&mut summaries)
            .launch(LaunchConfig::new(blocks as u32, THREADS))?;
        stream
            .launch_builder(&conclude)
            .arg(blocks as u32)
            .arg(&summaries)
            .arg(result.into_data())
            .launch(LaunchConfig::new(1, THREADS))?;
    }
    Ok(())
}
