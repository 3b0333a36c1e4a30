//! Matrices from buffers on the device.
//!
//! Indices are copied before they are checked, since a graph that was captured earlier could still write to
//! the caller's buffers.

use hip::DevicePtr;

use super::format::{Compressed, Format, Unblocked};
use super::{BsrMatrix, SparseMatrix, Structure, check_dimensions, check_within, flip_if};
use crate::dense::Dense;
use crate::element::check_fits;
use crate::kernels::launch;
use crate::rearrange::{Entries, gather, marked};
use crate::{CsrMatrix, Element, Error, Index, MatrixView, Result, RocSparse};

const OPERATION: &str = "making a sparse matrix";

impl<F: Format, T: Element, I: Index> SparseMatrix<F, T, I> {
    fn from_compressed(
        sparse: &RocSparse,
        shape: [usize; 2],
        block: usize,
        offsets: &impl DevicePtr<I>,
        indices: &impl DevicePtr<I>,
        values: &impl DevicePtr<T>,
    ) -> Result<Self> {
        let stream = sparse.live_stream(OPERATION)?;
        let (offsets, indices) = (stream.clone_dtod(offsets)?, stream.clone_dtod(indices)?);
        let shape = flip_if(F::BY_COLUMNS, shape);
        let structure = Structure::checked(&stream, shape, block, offsets, indices)?;
        Self::new(&stream, structure, stream.clone_dtod(values)?)
    }
}

impl<F: Compressed, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// A matrix of `shape` with copies of these [`offsets`](Self::offsets), [`indices`](Self::indices) and
    /// values. It checks them on the device, and waits for that.
    ///
    /// # Errors
    ///
    /// If they are not a valid structure, with the first offset or index that is wrong; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_buffers(
        sparse: &RocSparse,
        shape: [usize; 2],
        offsets: &impl DevicePtr<I>,
        indices: &impl DevicePtr<I>,
        values: &impl DevicePtr<T>,
    ) -> Result<Self> {
        Self::from_compressed(sparse, shape, 1, offsets, indices, values)
    }
}

impl<F: Unblocked, T: Element, I: Index> SparseMatrix<F, T, I> {
    /// Like [`from_triplets`](Self::from_triplets), for triplets on the device. It waits for the device.
    ///
    /// # Errors
    ///
    /// If the buffers differ in length, or a triplet lies outside the shape; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_device_triplets(
        sparse: &RocSparse,
        shape: [usize; 2],
        rows: &impl DevicePtr<I>,
        cols: &impl DevicePtr<I>,
        values: &impl DevicePtr<T>,
    ) -> Result<Self> {
        check_dimensions::<I>(shape, 1)?;
        let count = values.len();
        if rows.len() != count || cols.len() != count {
            return Err(Error::invalid(format!(
                "there are {} rows and {} columns for {count} values",
                rows.len(),
                cols.len()
            )));
        }
        let stream = sparse.live_stream(OPERATION)?;
        let (rows, cols) = (stream.clone_dtod(rows)?, stream.clone_dtod(cols)?);
        check_within(&stream, "the row of triplet", rows.as_view(), shape[0])?;
        check_within(&stream, "the column of triplet", cols.as_view(), shape[1])?;
        let [rows, cols] = flip_if(F::BY_COLUMNS, [rows, cols]);
        let entries = Entries {
            shape: flip_if(F::BY_COLUMNS, shape),
            rows,
            cols,
        };

        let distinct = entries.distinct(sparse, &stream)?;
        // SAFETY: the order lists each triplet. The runs are not empty, and lie within the sorted values.
        let sums = unsafe {
            let sorted = gather(&stream, &distinct.order, values.as_view(), false)?;
            let mut sums = stream.alloc::<T>(distinct.starts.len())?;
            launch!(stream, sum_runs<T>(distinct.starts.len(); &distinct.starts, count as u64, &sorted, &mut sums))?;
            sums
        };
        // SAFETY: they are sorted and distinct.
        let structure = unsafe { distinct.entries.compress(&stream, 1) }?;
        Self::new(&stream, structure, sums)
    }

    /// The elements of `dense` that are not zero. It waits for the device.
    ///
    /// # Errors
    ///
    /// [As any operation](RocSparse#errors-of-every-operation).
    pub fn from_dense<'a>(sparse: &RocSparse, dense: impl Into<MatrixView<'a, T>>) -> Result<Self> {
        let Dense { data, grid } = Dense::matrix(dense.into())?;
        let grid = if F::BY_COLUMNS {
            grid.transposed()
        } else {
            grid
        };
        check_dimensions::<I>(grid.shape(), 1)?;
        let stream = sparse.live_stream(OPERATION)?;
        // SAFETY: it marks each element of the grid.
        let found = unsafe {
            marked(
                &stream,
                grid.len(),
                |marks| launch!(stream, mark_nonzeros<T>(grid.len(); data, &grid, marks)),
            )
        }?;
        let count = found.len();
        check_fits::<I>("entries", count)?;
        // SAFETY: the kernel fills the three buffers from distinct elements of the grid, row by row.
        unsafe {
            let (mut rows, mut cols, mut values) = (
                stream.alloc::<I>(count)?,
                stream.alloc::<I>(count)?,
                stream.alloc::<T>(count)?,
            );
            launch!(stream, take_marked<T, I>(count; &found, data, &grid, &mut rows, &mut cols, &mut values))?;
            let entries = Entries::<I> {
                shape: grid.shape(),
                rows,
                cols,
            };
            Self::new(&stream, entries.compress(&stream, 1)?, values)
        }
    }
}

impl<T: Element, I: Index> BsrMatrix<T, I> {
    /// A matrix of `shape`, counted in values, with copies of these [`offsets`](Self::offsets),
    /// [`indices`](Self::indices) and row-major blocks. It checks them on the device, and waits for that.
    ///
    /// # Errors
    ///
    /// If they are not a valid structure, with the first offset or index that is wrong; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_buffers(
        sparse: &RocSparse,
        shape: [usize; 2],
        block_size: usize,
        offsets: &impl DevicePtr<I>,
        indices: &impl DevicePtr<I>,
        values: &impl DevicePtr<T>,
    ) -> Result<Self> {
        Self::from_compressed(sparse, shape, block_size, offsets, indices, values)
    }

    /// The blocks of `dense` that are not all zero. It waits for the device.
    ///
    /// # Errors
    ///
    /// If its shape is not of whole blocks; and [as any operation](RocSparse#errors-of-every-operation).
    pub fn from_dense<'a>(
        sparse: &RocSparse,
        dense: impl Into<MatrixView<'a, T>>,
        block_size: usize,
    ) -> Result<Self> {
        sparse.to_bsr(&CsrMatrix::from_dense(sparse, dense)?, block_size)
    }
}
