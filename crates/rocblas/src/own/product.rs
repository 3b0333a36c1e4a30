use hip::{HipSlice, HipStream, HipView, LaunchConfig};
use rocm_kernels::KernelFile;

use super::THREADS;
use crate::element::name;
use crate::level3::Gemm;
use crate::operand::{Checked, Steps};
use crate::{Element, GemmInput, Operation, Result};

static KERNELS: KernelFile = KernelFile::new(
    "product.hip",
    concat!(include_str!("number.h"), include_str!("product.hip")),
);

/// The side of the part of a matrix that a block takes at a time.
const TILE: usize = 64;
const MOST_BLOCKS: usize = 1 << 16;

fn by_tiles([rows, cols]: [usize; 2], count: usize) -> LaunchConfig {
    let tiles = rows
        .div_ceil(TILE)
        .saturating_mul(cols.div_ceil(TILE))
        .saturating_mul(count);
    LaunchConfig::new(tiles.min(MOST_BLOCKS) as u32, THREADS)
}

/// The kernel's `Factor`, for a matrix whose columns lie along the sum or across it.
fn factor(steps: Steps, operation: Operation, sums_columns: bool) -> [i64; 4] {
    let [across, along] = if sums_columns {
        [1, steps.step]
    } else {
        [steps.step, 1]
    };
    let is_conjugated = operation == Operation::ConjugateTranspose;
    [across, along, steps.stride, is_conjugated.into()]
}

/// Queues a product of any sizes and strides.
pub(crate) fn multiply<I: GemmInput<O>, O: Element>(
    stream: &HipStream,
    gemm: &mut Gemm<'_, I, O>,
) -> Result<()> {
    let sum = match name::<I::Compute>() {
        "i32" => "u32",
        float => float,
    };
    let expression = format!("multiply<{}, {}, {sum}>", name::<I>(), name::<O>());
    let kernel = KERNELS.function(stream.context(), &expression)?;
    let left = factor(gemm.a.steps, gemm.transa, gemm.transa == Operation::None);
    let right = factor(gemm.b.steps, gemm.transb, gemm.transb != Operation::None);
    let Steps { step, stride } = gemm.c.steps;
    let mut launch = stream.launch_builder(&kernel);
    for size in [gemm.m, gemm.n, gemm.k, gemm.count] {
        launch.arg(size as u64);
    }
    launch
        .arg(&gemm.alpha)
        .arg(gemm.a.view())
        .arg(&left)
        .arg(gemm.b.view())
        .arg(&right);
    launch
        .arg(&gemm.beta)
        .arg(gemm.c.view_mut())
        .arg(step)
        .arg(stride);
    // SAFETY: a `Gemm`'s operands hold its sizes, and the kernel touches only their elements.
    Ok(unsafe { launch.launch(by_tiles([gemm.m, gemm.n], gemm.count)) }?)
}

/// The transposes of `count` matrices, with no padding.
///
/// # Safety
///
/// `matrices` must have been checked for that many of this shape.
pub(crate) unsafe fn transpose<T: Element>(
    stream: &HipStream,
    matrices: &Checked<HipView<'_, T>>,
    shape @ [rows, cols]: [usize; 2],
    count: usize,
) -> Result<HipSlice<T>> {
    let expression = format!("transpose<u{}>", 8 * size_of::<T>());
    let kernel = KERNELS.function(stream.context(), &expression)?;
    // SAFETY: the kernel reads what the caller has checked, and writes every element of the copy.
    unsafe {
        let mut copy = stream.alloc((rows * cols).saturating_mul(count))?;
        stream
            .launch_builder(&kernel)
            .arg(rows as u64)
            .arg(cols as u64)
            .arg(count as u64)
            .arg(matrices.view())
            .arg(matrices.steps.step)
            .arg(matrices.steps.stride)
            .arg(&mut copy)
            .launch(by_tiles(shape, count))?;
        Ok(copy)
    }
}
