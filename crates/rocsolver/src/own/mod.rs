//! Kernels of our own. They bring matrices into the form that rocSOLVER takes, judge what it returns, and
//! stand in for it where it has [faults](crate::faults) or no batched routine.

mod determinant;
mod factor;
mod inspect;
mod jacobi;
mod prepare;

use hip::{HipFunction, HipStream, LaunchConfig};
use rocblas::extension::name;
use rocm_kernels::{KernelFile, grid_stride};

pub(crate) use self::determinant::determinant;
pub(crate) use self::factor::{exchange_rows, keep_rows, ldl, ldl_solve, lu, reflect};
pub(crate) use self::inspect::{Form, inspect, note};
pub(crate) use self::jacobi::{align, orthogonalize, sort_columns};
pub(crate) use self::prepare::{Part, Scaling, Scope, Take, copy};
use crate::{MatrixLayout, Result, Scalar};

const MOST_BLOCKS: usize = 1 << 16;

/// The kernel `template` of `file` for elements of type `T`.
fn kernel<T: Scalar>(file: &KernelFile, stream: &HipStream, template: &str) -> Result<HipFunction> {
    Ok(file.function(
        stream.context(),
        &[template, "<", name::<T>(), ">"].concat(),
    )?)
}

/// The kernels' `Batch`.
fn batch(layout: MatrixLayout) -> [u64; 6] {
    let ([rows, cols], [down, across]) = (layout.shape(), layout.strides());
    let count = layout.batch_count();
    let stride = if count > 1 { layout.batch_stride() } else { 0 };
    [rows, cols, count, down, across, stride].map(|value| value as u64)
}

/// The kernels' `Team`, and a launch that has one for each column.
fn by_columns(layout: MatrixLayout) -> ([u32; 1], LaunchConfig) {
    let lanes = (layout.rows() / 8).clamp(1, 32).next_power_of_two();
    let columns = layout.cols().saturating_mul(layout.batch_count());
    ([lanes as u32], by_items(columns.saturating_mul(lanes)))
}

/// A launch with a thread for each of `items`, of which there may be none.
fn by_items(items: usize) -> LaunchConfig {
    grid_stride(items.max(1))
}

/// A launch with a block for each of `tasks`, and if possible a thread for each of `rows`.
fn by_blocks(tasks: usize, rows: usize) -> LaunchConfig {
    let threads = rows.clamp(32, 256).next_power_of_two();
    LaunchConfig::new(tasks.clamp(1, MOST_BLOCKS) as u32, threads as u32)
}
