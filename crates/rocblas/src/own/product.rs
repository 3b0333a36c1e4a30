use hip::{HipSlice, HipStream, LaunchConfig};
use rocm_kernels::{KernelFile, grid_stride};

use super::THREADS;
use crate::element::{is_complex, name};
use crate::level3::Gemm;
use crate::operand::{Steps, by_columns};
use crate::options::Mirror;
use crate::{
    DiagType, Element, FillMode, GemmInput, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut,
    Result, Scalar, Triangular, VectorView, VectorViewMut,
};

static KERNELS: KernelFile = KernelFile::new("product.hip", include_str!("product.hip"));

/// The side of the part of a matrix that a block of `multiply` takes at a time.
const TILE: usize = 64;
/// The same for the other kernels.
const EDGE: usize = 32;
const MOST_BLOCKS: usize = 1 << 16;

fn by_tiles(side: usize, [rows, cols]: [usize; 2], count: usize) -> LaunchConfig {
    let tiles = rows.div_ceil(side).saturating_mul(cols.div_ceil(side));
    let blocks = tiles.saturating_mul(count).clamp(1, MOST_BLOCKS);
    LaunchConfig::new(blocks as u32, THREADS)
}

/// The kernels' `Factor`.
fn factor<T: Element>(matrix: MatrixInput<'_, T>) -> [u64; 4] {
    let ([down, across], steps) = (matrix.layout().strides(), Steps::of(matrix.layout()));
    [down, across, steps.stride, matrix.is_conjugated.into()].map(|value| value as u64)
}

/// The template arguments of a product. Integers are summed as `u32`, which wraps around.
fn types<I: GemmInput<O>, O: Element>() -> String {
    let sum = name::<I::Compute>().replace("i32", "u32");
    format!("<{}, {}, {sum}>", name::<I>(), name::<O>())
}

/// Queues a product of any sizes and strides.
pub(crate) fn multiply<I: GemmInput<O>, O: Element>(
    stream: &HipStream,
    gemm: &mut Gemm<'_, I, O>,
) -> Result<()> {
    let kernel = KERNELS.function(stream.context(), &format!("multiply{}", types::<I, O>()))?;
    let sizes @ [m, n, _, count] = gemm.sizes();
    let (left, right) = (factor(gemm.a), factor(gemm.b.transposed_if(true)));
    let [_, ldc, stride_c, _] = factor(gemm.c.as_view().into());
    let mut launch = stream.launch_builder(&kernel);
    for size in sizes {
        launch.arg(size as u64);
    }
    launch.arg(&gemm.alpha).arg(gemm.a.view.data()).arg(&left);
    launch.arg(gemm.b.view.data()).arg(&right).arg(&gemm.beta);
    let c = gemm.c.reborrow().into_data();
    launch.arg(c).arg(ldc).arg(stride_c);
    // SAFETY: the views of a `Gemm` agree in shape, and the kernel touches only their elements.
    Ok(unsafe { launch.launch(by_tiles(TILE, [m, n], count)) }?)
}

/// Which terms [`matvec`] sums.
pub(crate) enum Terms {
    /// All, for this many products. The steps from one `x` to the next and from one `y` to the next follow.
    Batch(usize, [usize; 2]),
    /// Those of the matrix that mirrors the lower triangle, but for a leading square of this order. The
    /// product with that square, and `β·y` for its rows, must be in `y` already.
    Mirrored(Mirror, usize),
}

/// Queues `y ← α·A·x + β·y`, which is fast for a column-major `A`.
///
/// # Safety
///
/// `A` must have a row for each element of `y`, and a column for each of `x`. If mirrored, it must be one
/// square matrix. The buffers of a batch must hold all of its members, and those of `y` must not overlap.
pub(crate) unsafe fn matvec<I: GemmInput<O>, O: Element>(
    stream: &HipStream,
    [alpha, beta]: [I::Compute; 2],
    a: MatrixInput<'_, I>,
    x: VectorView<'_, I>,
    y: VectorViewMut<'_, O>,
    terms: Terms,
) -> Result<()> {
    let kernel = KERNELS.function(stream.context(), &format!("matvec{}", types::<I, O>()))?;
    let (count, [stride_x, stride_y], done, mirror) = match terms {
        Terms::Batch(count, strides) => (count, strides, 0, 0),
        Terms::Mirrored(mirror, done) => (1, [0; 2], done, mirror.pick([1, 2])),
    };
    let (m, left, incy) = (y.len(), factor(a), y.step() as i64);
    let mut launch = stream.launch_builder(&kernel);
    for size in [m, x.len(), count, done, mirror] {
        launch.arg(size as u64);
    }
    launch.arg(&alpha).arg(a.view.data()).arg(&left);
    launch.arg(x.data()).arg(x.step() as i64);
    launch.arg(stride_x as u64).arg(&beta);
    launch.arg(y.into_data()).arg(incy).arg(stride_y as u64);
    // SAFETY: the kernel touches only the elements that the caller vouches for.
    Ok(unsafe { launch.launch(by_tiles(EDGE, [m, 1], count)) }?)
}

/// Queues the repair of each NaN in `C = α·A·B` that came from a zero outside the triangle.
///
/// # Safety
///
/// Each must be one matrix. `B` must have the shape of `C`, and the order of `A` must be their rows.
pub(crate) unsafe fn mend_triangular<T: Scalar>(
    stream: &HipStream,
    alpha: T,
    a: Triangular<'_, T>,
    b: MatrixInput<'_, T>,
    c: MatrixViewMut<'_, T>,
) -> Result<()> {
    let kernel = KERNELS.function(
        stream.context(),
        &format!("mend_triangular<{}>", name::<T>()),
    )?;
    let shape @ [m, n] = c.layout().shape();
    let [left, right, output] = [a.matrix, b.transposed_if(true), c.as_view().into()].map(factor);
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(m as u64).arg(n as u64);
    launch.arg(u32::from(a.fill == FillMode::Lower));
    launch.arg(u32::from(a.diag == DiagType::Unit)).arg(&alpha);
    launch.arg(a.matrix.view.data()).arg(&left);
    launch.arg(b.view.data()).arg(&right);
    launch.arg(c.into_data()).arg(&output);
    // SAFETY: the kernel touches only the elements of the views, whose shapes the caller has checked.
    Ok(unsafe { launch.launch(by_tiles(EDGE, shape, 1)) }?)
}

/// A column-major copy of `from` that needs no conjugation, in `spare`. One matrix stays shared by its batch.
pub(crate) fn copy<'a, T: Element>(
    stream: &HipStream,
    from: MatrixInput<'_, T>,
    spare: &'a mut Option<HipSlice<T>>,
) -> Result<MatrixInput<'a, T>> {
    const ALWAYS_BYTES: &str = "any buffer can be seen as its bytes";
    let expression = match is_complex::<T>() {
        true => format!("copy<{}>", name::<T>()),
        false => format!("copy<u{}>", 8 * size_of::<T>()),
    };
    let kernel = KERNELS.function(stream.context(), &expression)?;
    let (shape @ [rows, cols], count) = (from.layout().shape(), from.layout().batch_count());
    let dense = MatrixLayout::column_major(rows, cols).batched(count);
    let (distinct, layout) = match Steps::of(from.layout()).stride {
        0 => (count.min(1), dense.with_batch_stride(0)),
        _ => (count, dense),
    };
    // SAFETY: the kernel reads the elements of the view, and writes every element of the copy.
    unsafe {
        let copy = spare.insert(stream.alloc(rows.saturating_mul(cols).saturating_mul(distinct))?);
        let steps = factor(from);
        let mut launch = stream.launch_builder(&kernel);
        for size in [rows, cols, distinct] {
            launch.arg(size as u64);
        }
        // One kernel serves all real types of a width, so it is given their bits.
        let (data, bytes) = (from.view.data(), copy.num_bytes());
        launch.arg(data.transmute::<u8>(data.num_bytes()).expect(ALWAYS_BYTES));
        launch.arg(&steps);
        launch.arg(copy.transmute_mut::<u8>(bytes).expect(ALWAYS_BYTES));
        launch.launch(by_tiles(EDGE, shape, distinct))?;
        drop(launch);
        Ok(MatrixView::new(copy, layout)?.into())
    }
}

/// Queues the conversion of each element of `from` to that of `to`, which has its shape and batch count.
pub(crate) fn convert<F: Element, T: Element>(
    stream: &HipStream,
    from: MatrixView<'_, F>,
    to: MatrixViewMut<'_, T>,
) -> Result<()> {
    let form = |layout: MatrixLayout| (layout.shape(), layout.batch_count());
    assert_eq!(form(from.layout()), form(to.layout()));
    let expression = format!("convert<{}, {}>", name::<F>(), name::<T>());
    let kernel = KERNELS.function(stream.context(), &expression)?;
    let (to, flips) = by_columns(to);
    let from = MatrixInput::from(from).transposed_if(flips);
    let ([rows, cols], count) = form(to.layout());
    let (source, target) = (factor(from), factor(to.as_view().into()));
    let mut launch = stream.launch_builder(&kernel);
    for size in [rows, cols, count] {
        launch.arg(size as u64);
    }
    launch.arg(from.view.data()).arg(&source);
    launch.arg(to.into_data()).arg(&target);
    // SAFETY: the views agree in shape, and the kernel touches only their elements.
    Ok(unsafe { launch.launch(grid_stride(rows * cols * count)) }?)
}
