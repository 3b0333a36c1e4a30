//! The product of a sparse matrix and a dense one.

use std::ffi::c_void;

use hip::interop::beside_captures;
use hip::{HipSlice, HipStream};

use crate::dense::{Dense, DenseMut, check_readable};
use crate::descriptor::{AS_IS, DenseDescriptor, scalar};
use crate::error::check_shape;
use crate::faults::{self, fits_grid};
use crate::kernels::launch;

use crate::sys::{
    rocsparse_pointer_mode as Mode, rocsparse_spmm_alg, rocsparse_spmm_stage as Stage,
};
use crate::{Element, Index, MatrixView, MatrixViewMut, Result, RocSparse, SparseView, result};

/// rocSPARSE spreads the columns over a grid's second dimension, which may have only 16 bits.
const MOST_COLUMNS: usize = 65_535;
/// Enough to fill a GPU. Each block of them looks at the first rows of `B` for itself.
const SCREENING_THREADS: usize = 1 << 16;

impl RocSparse {
    /// `C = α·A·B + β·C`, for dense `B` and `C` in either order. With a `beta` of 0, `C` is not read.
    ///
    /// It needs no analysis. Like [`spmv`](Self::spmv), it sums with atomics if `A` is stored by columns.
    ///
    /// ```
    /// # use rocsparse::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let sparse = RocSparse::new(stream.clone())?;
    /// let swap = CsrMatrix::<f32>::from_triplets(&sparse, [2, 2], [(0, 1, 1.0), (1, 0, 1.0)])?;
    /// let b = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1.0, 2.0, 3.0, 4.0])?;
    /// let mut c = Matrix::zeros(&stream, b.layout())?;
    /// sparse.spmm(1.0, &swap, &b, 0.0, &mut c)?;
    /// assert_eq!(c.to_host()?, [3.0, 4.0, 1.0, 2.0]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any operation](RocSparse#errors-of-every-operation).
    #[doc(alias = "csrmm", alias = "bsrmm")]
    pub fn spmm<'a, T: Element, I: Index>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        b: impl Into<MatrixView<'a, T>>,
        beta: T,
        c: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        let (b_layout, c_layout) = (b.layout(), c.layout());
        let (b, mut c) = (Dense::matrix(b)?, DenseMut::matrix(c)?);
        let ([rows, inner], cols) = (a.shape(), b_layout.cols());
        check_shape("B", b_layout.shape(), [inner, cols])?;
        check_shape("C", c_layout.shape(), [rows, cols])?;
        let Some(operation) = a
            .operation()
            .filter(|_| alpha != T::ZERO && takes_spmm(a, cols))
        else {
            return multiply_ourselves(&self.stream(), alpha, a, b, beta, c);
        };

        let mut locked = self.ready()?;
        let (matrix, _in_use) = a.storage.descriptor()?;
        let b_descriptor = DenseDescriptor::new::<T>(b_layout, b.data.address())?;
        let c_descriptor = DenseDescriptor::new::<T>(c_layout, c.data.address())?;
        // From 10.0 the default may be an algorithm that is wrong until 10.1.
        let algorithm = match a.structure().block() {
            1 => rocsparse_spmm_alg::rocsparse_spmm_alg_csr_row_split,
            _ => rocsparse_spmm_alg::rocsparse_spmm_alg_bsr,
        };
        let (handle, on_host) = (locked.raw(), [scalar(&alpha), scalar(&beta)]);
        let run = |stage, [alpha, beta]: [*const c_void; 2], mut bytes: usize, buffer| {
            // SAFETY: both locks are held, and the shapes agree. The one stage that queues anything is run
            // by work that names every buffer.
            unsafe {
                result::spmm(
                    handle,
                    operation,
                    AS_IS,
                    alpha,
                    matrix.raw(),
                    b_descriptor.raw(),
                    beta,
                    c_descriptor.raw(),
                    T::DATA_TYPE,
                    algorithm,
                    stage,
                    &raw mut bytes,
                    buffer,
                )
            }
            .map(|()| bytes)
        };
        let size = || {
            run(
                Stage::rocsparse_spmm_stage_buffer_size,
                on_host,
                0,
                std::ptr::null_mut(),
            )
        };
        let bytes = beside_captures(locked.context(), size)?;
        locked.reserve_workspace(bytes.max(1))?;

        let on_device = screen(locked.stream(), alpha, a, b, beta, &mut c)?;
        let mut work = locked.work();
        a.declare(&mut work);
        work.keep(&matrix);
        work.read_view(b.data);
        work.write_view(c.data);
        let on_device = on_device.as_ref().map(|scalars| work.read(scalars));
        let buffer = locked.workspace().address().as_ptr();
        work.submit(|_| {
            run(
                Stage::rocsparse_spmm_stage_preprocess,
                on_host,
                bytes,
                buffer,
            )?;
            let compute = |scalars| {
                run(Stage::rocsparse_spmm_stage_compute, scalars, bytes, buffer).map(drop)
            };
            let Some(scalars) = on_device else {
                return compute(on_host);
            };
            // SAFETY: the handle is locked.
            let set_mode = |mode| unsafe { result::set_pointer_mode(handle, mode) };
            set_mode(Mode::rocsparse_pointer_mode_device)?;
            let computed = compute([scalars.cast(), scalars.wrapping_add(1).cast()]);
            set_mode(Mode::rocsparse_pointer_mode_host).and(computed)
        })
    }
}

/// Whether there is anything to sum, and rocSPARSE's kernels can number it all.
fn takes_spmm<T: Element, I: Index>(a: SparseView<'_, T, I>, cols: usize) -> bool {
    let structure = a.structure();
    let threads_per_line = if structure.block() == 1 { 64 } else { 1024 };
    structure.len() > 0
        && (1..=MOST_COLUMNS).contains(&cols)
        && fits_grid(structure.shape_in_blocks()[0], threads_per_line)
        && (!a.is_transposed || fits_grid(a.shape()[0], cols))
}

/// Sees to [`faults::PADDED_SUMS`] where it applies, and then returns the `α` and `β` that rocSPARSE must use.
fn screen<T: Element, I: Index>(
    stream: &HipStream,
    alpha: T,
    a: SparseView<'_, T, I>,
    b: Dense<'_, T>,
    beta: T,
    c: &mut DenseMut<'_, T>,
) -> Result<Option<HipSlice<T>>> {
    let (structure, count) = (a.structure(), c.grid.len());
    if a.is_transposed
        || structure.block() > faults::LARGEST_PADDED_BLOCK
        || !faults::PADDED_SUMS.is_present()
    {
        return Ok(None);
    }
    // SAFETY: the structure is valid and has an entry, so `B` has a block of rows and `C` is not empty. The
    // shapes agree, and the kernel writes both scalars.
    unsafe {
        let mut scalars = stream.alloc::<T>(2)?;
        launch!(stream, threads = count.min(SCREENING_THREADS), multiply_unless_finite<T, I>(
            count; structure.block() as u64, structure.offsets(), structure.indices(), a.values(), &alpha,
            b.data, &b.grid, &beta, c.data.as_view_mut(), &c.grid, &mut scalars
        ))?;
        Ok(Some(scalars))
    }
}

/// `C = α·A·B + β·C` by our kernels, which take any operands whose shapes agree.
pub(crate) fn multiply_ourselves<T: Element, I: Index>(
    stream: &HipStream,
    alpha: T,
    a: SparseView<'_, T, I>,
    b: Dense<'_, T>,
    beta: T,
    mut c: DenseMut<'_, T>,
) -> Result<()> {
    let ([rows, inner], [_, cols]) = (a.shape(), b.grid.shape());
    assert_eq!(
        [b.grid.shape(), c.grid.shape()],
        [[inner, cols], [rows, cols]]
    );
    let structure = a.structure();
    let (block, offsets, indices) = (
        structure.block() as u64,
        structure.offsets(),
        structure.indices(),
    );
    if alpha == T::ZERO || structure.len() == 0 {
        return c.scale(stream, beta);
    }
    // SAFETY: the structure is valid, and the shapes agree.
    unsafe {
        if a.is_transposed {
            check_readable(stream, |work| {
                a.declare(work);
                work.read_view(b.data);
            })?;
            c.scale(stream, beta)?;
            launch!(stream, add_transposed<T, I>(
                b.grid.len(); block, offsets, indices, a.values(), a.is_conjugated, &alpha, b.data, &b.grid,
                c.data, &c.grid
            ))
        } else {
            launch!(stream, multiply<T, I>(
                c.grid.len(); block, offsets, indices, a.values(), a.is_conjugated, &alpha, b.data, &b.grid,
                &beta, c.data, &c.grid
            ))
        }
    }
}
