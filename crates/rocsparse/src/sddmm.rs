//! The product of two dense matrices, computed only where a sparse one has entries.

use hip::interop::beside_captures;

use crate::dense::{Dense, DenseMut, check_readable};
use crate::descriptor::{AS_IS, DenseDescriptor, scalar};
use crate::error::check_shape;
use crate::faults::{self, fits_grid};
use crate::format::Format;
use crate::kernels::launch;
use crate::matrix::{Pattern, Storage};
use crate::rearrange::Entries;
use crate::sys::rocsparse_sddmm_alg;
use crate::{Element, Index, MatrixView, Result, RocSparse, SparseMatrix, result};

impl RocSparse {
    /// Sets each stored value of `C` to that of `α·A·B + β·C`, for dense `A` and `B` in either order. With a
    /// `beta` of 0, the old values do not count.
    ///
    /// ```
    /// # use rocsparse::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let sparse = RocSparse::new(stream.clone())?;
    /// let points = Matrix::from_host(&stream, MatrixLayout::row_major(2, 2), &[1.0, 2.0, 3.0, 4.0])?;
    /// let mut edges = CsrMatrix::<f32>::from_triplets(&sparse, [2, 2], [(0, 1, 0.0)])?;
    /// sparse.sddmm(1.0, &points, points.as_view().transposed(), 0.0, &mut edges)?;
    /// assert_eq!(edges.to_triplets()?, [(0, 1, 11.0)]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any operation](RocSparse#errors-of-every-operation).
    #[doc(alias = "sampled_addmm")]
    pub fn sddmm<'a, F: Format, T: Element, I: Index>(
        &self,
        alpha: T,
        a: impl Into<MatrixView<'a, T>>,
        b: impl Into<MatrixView<'a, T>>,
        beta: T,
        c: &mut SparseMatrix<F, T, I>,
    ) -> Result<()> {
        let (a, b) = (a.into(), b.into());
        let ([rows, cols], inner) = (c.shape(), a.layout().cols());
        check_shape("A", Dense::matrix(a)?.grid.shape(), [rows, inner])?;
        check_shape("B", Dense::matrix(b)?.grid.shape(), [inner, cols])?;
        let (a, b) = match F::BY_COLUMNS {
            true => (b.transposed(), a.transposed()),
            false => (a, b),
        };
        let (c, stream) = (&mut c.storage, self.stream());
        if alpha == T::ZERO || inner == 0 || c.values.is_empty() {
            return DenseMut::vector(&mut c.values).scale(&stream, beta);
        }
        if c.structure.block() == 1 && fits_grid(c.structure.shape()[0], 64) && fits_grid(inner, 1)
        {
            // SAFETY: the shapes agree.
            return unsafe { self.sample_rows(alpha, a, b, beta, c) };
        }
        let entries = Entries::of(&stream, &Pattern::plain(&c.structure))?;
        let (a, b) = (Dense::matrix(a)?, Dense::matrix(b)?);
        // SAFETY: each value has an entry, whose row `A` has and whose column `B` has.
        unsafe {
            launch!(stream, sample<T, I>(
                entries.len(); &entries.rows, &entries.cols, &alpha, a.data, &a.grid, b.data, &b.grid, &beta,
                &mut c.values
            ))
        }
    }

    /// # Safety
    ///
    /// The product must have the shape of `c`.
    unsafe fn sample_rows<T: Element, I: Index>(
        &self,
        alpha: T,
        a: MatrixView<'_, T>,
        b: MatrixView<'_, T>,
        beta: T,
        c: &mut Storage<T, I>,
    ) -> Result<()> {
        let mut locked = self.ready()?;
        // The exclusive borrow stands in for the descriptor's lock.
        let matrix = c.descriptor()?.0;
        let [left, right] =
            [a, b].map(|dense| DenseDescriptor::new::<T>(dense.layout(), dense.data().address()));
        let (left, right, is_cleared) = (left?, right?, beta == T::ZERO);
        let (handle, alpha, beta) = (locked.raw(), scalar(&alpha), scalar(&beta));
        let (algorithm, data_type) = (
            rocsparse_sddmm_alg::rocsparse_sddmm_alg_default,
            T::DATA_TYPE,
        );
        // SAFETY: the handle is locked, and this queues nothing.
        let bytes = beside_captures(locked.context(), || unsafe {
            result::sddmm_buffer_size(
                handle,
                AS_IS,
                AS_IS,
                alpha,
                left.raw(),
                right.raw(),
                beta,
                matrix.raw(),
                data_type,
                algorithm,
            )
        })?;
        locked.reserve_workspace(bytes.max(1))?;
        if is_cleared && faults::SAMPLES_READ_OUTPUT.is_present() {
            check_readable(locked.stream(), |work| {
                c.structure.declare(work);
                work.read_view(a.data());
                work.read_view(b.data());
            })?;
            locked.stream().memset_zeros(&mut c.values)?;
        }

        let mut work = locked.work();
        c.structure.declare(&mut work);
        work.write(&mut c.values);
        work.read_view(a.data());
        work.read_view(b.data());
        work.keep(&matrix);
        let buffer = locked.workspace().address().as_ptr();
        // SAFETY: the handle is locked, the work names every buffer, and the caller vouches for the shapes.
        work.submit(|_| unsafe {
            [result::sddmm_preprocess, result::sddmm]
                .into_iter()
                .try_for_each(|stage| {
                    stage(
                        handle,
                        AS_IS,
                        AS_IS,
                        alpha,
                        left.raw(),
                        right.raw(),
                        beta,
                        matrix.raw(),
                        data_type,
                        algorithm,
                        buffer,
                    )
                })
        })
    }
}
