//! The checks of operands, and the copies between their layouts and rocSOLVER's.
//!
//! rocSOLVER overwrites its input, and knows only column-major matrices. So an operation first copies what it
//! is given into a *packed* matrix of its own: column-major, with no padding.

use bytemuck::Pod;
use hip::HipStream;
use rocblas::extension::{self, MOST_COLUMNS, pieces};

use crate::own::{self, Part};
use crate::{
    Error, FillMode, Matrix, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut, Order, Result,
    RocSolver, Scalar, faults,
};

/// Up to this many columns, rocSOLVER applies reflections one at a time, with no matrix product.
pub(crate) const UNBLOCKED_COLUMNS: usize = 64;

/// A matrix that is read, perhaps conjugated.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a, T> {
    pub(crate) view: MatrixView<'a, T>,
    pub(crate) is_conjugated: bool,
}

impl<'a, T: Scalar> Input<'a, T> {
    pub(crate) fn new(input: impl Into<MatrixInput<'a, T>>) -> Self {
        let (view, is_conjugated) = extension::input_parts(input.into());
        Self {
            view,
            is_conjugated,
        }
    }

    pub(crate) fn layout(self) -> MatrixLayout {
        self.view.layout()
    }

    pub(crate) fn transposed(mut self) -> Self {
        self.view = self.view.transposed();
        self
    }

    pub(crate) fn adjoint_if(mut self, condition: bool) -> Self {
        self.is_conjugated ^= condition;
        if condition { self.transposed() } else { self }
    }

    /// The same Hermitian matrix, such that its lower triangle is the one that is stored.
    pub(crate) fn by_lower(self, fill: FillMode) -> Self {
        self.adjoint_if(fill == FillMode::Upper)
    }
}

/// The order of a square matrix.
pub(crate) fn check_square(name: &str, layout: MatrixLayout) -> Result<usize> {
    match layout.shape() {
        [rows, cols] if rows == cols => Ok(rows),
        [rows, cols] => Err(Error::invalid(format!(
            "the {name} is {rows} × {cols}, but must be square"
        ))),
    }
}

/// Checks that `b` has this many `rows`, and returns the size of a batch in which it meets `count` matrices.
pub(crate) fn check_beside(rows: usize, count: usize, b: MatrixLayout) -> Result<usize> {
    if b.rows() != rows {
        return Err(Error::invalid(format!(
            "the matrix b has {} rows, but must have {rows}",
            b.rows()
        )));
    }
    match (count, b.batch_count()) {
        (1, count) | (count, 1) => Ok(count),
        (count, other) if count == other => Ok(count),
        (count, other) => Err(Error::invalid(format!(
            "a batch of {count} meets one of {other}, but they must be equal, or one a single matrix"
        ))),
    }
}

/// Like [`check_beside`], for a `b` that is overwritten and so cannot be shared.
pub(crate) fn check_output_beside(rows: usize, count: usize, b: MatrixLayout) -> Result<()> {
    if check_beside(rows, count, b)? != b.batch_count() {
        return Err(Error::invalid(format!(
            "the matrix b cannot hold the results for a batch of {count}"
        )));
    }
    Ok(())
}

/// `count` packed columns of `len` zeros.
pub(crate) fn vectors<T: Pod>(stream: &HipStream, len: usize, count: usize) -> Result<Matrix<T>> {
    zeros(stream, [len, 1], count)
}

/// A packed batch of zeros.
pub(crate) fn zeros<T: Pod>(
    stream: &HipStream,
    [rows, cols]: [usize; 2],
    count: usize,
) -> Result<Matrix<T>> {
    let layout = MatrixLayout::column_major(rows, cols).batched(count);
    Ok(Matrix::zeros(stream, layout)?)
}

/// A packed batch.
///
/// # Safety
///
/// It must be written before it is read.
pub(crate) unsafe fn uninitialized<T: Pod>(
    stream: &HipStream,
    [rows, cols]: [usize; 2],
    count: usize,
) -> Result<Matrix<T>> {
    let layout = MatrixLayout::column_major(rows, cols).batched(count);
    // SAFETY: the caller's promise.
    let data = unsafe { stream.alloc(layout.extent().bytes("matrix", 1)?) }?;
    Ok(Matrix::from_buffer(data, layout)?)
}

/// `layout` as a column-major one that rocSOLVER's offsets reach, if the same elements have one.
pub(crate) fn as_columns<T>(layout: MatrixLayout) -> Option<MatrixLayout> {
    let ([rows, cols], [down, across]) = (layout.shape(), layout.strides());
    let across = if cols > 1 { across } else { rows.max(1) };
    let is_near = across.saturating_mul(cols.min(256) * size_of::<T>()) <= faults::MOST_ELEMENTS;
    ((down == 1 || rows <= 1) && across >= rows.max(1) && (is_near || across == rows)).then(|| {
        let columns = MatrixLayout::column_major(rows, cols).with_leading_dimension(across);
        (columns.batched(layout.batch_count())).with_batch_stride(layout.batch_stride())
    })
}

impl RocSolver {
    /// Checks that rocSOLVER can work on a packed matrix of this shape.
    pub(crate) fn check_size<T>(&self, [rows, cols]: [usize; 2]) -> Result<()> {
        let is_far = rows.min(cols) > UNBLOCKED_COLUMNS && self.is_far::<T>([rows, cols]);
        if is_far || rows.max(1).saturating_mul(cols.max(1)) > faults::MOST_ELEMENTS {
            return Err(Error::TooLarge { rows, cols });
        }
        Ok(())
    }

    /// Whether rocBLAS's matrix products fail on a packed matrix of this shape.
    pub(crate) fn is_far<T>(&self, [rows, cols]: [usize; 2]) -> bool {
        extension::is_too_far_for_gemm::<T>(self.blas(), MatrixLayout::column_major(rows, cols))
    }

    /// A packed copy that rocSOLVER can work on.
    pub(crate) fn load<T: Scalar>(&self, a: Input<'_, T>, part: Part) -> Result<Matrix<T>> {
        self.check_size::<T>(a.layout().shape())?;
        self.copy(a, part, Order::ColumnMajor)
    }

    /// A copy in this order, with no padding.
    pub(crate) fn copy<T: Scalar>(
        &self,
        a: Input<'_, T>,
        part: Part,
        order: Order,
    ) -> Result<Matrix<T>> {
        let [rows, cols] = a.layout().shape();
        let layout = MatrixLayout::new(rows, cols, order);
        self.copy_as(a, part, layout.batched(a.layout().batch_count()))
    }

    /// A copy with `layout`, which has no padding, and may repeat one matrix.
    pub(crate) fn copy_as<T: Scalar>(
        &self,
        a: Input<'_, T>,
        part: Part,
        layout: MatrixLayout,
    ) -> Result<Matrix<T>> {
        let stream = self.stream();
        // SAFETY: the copy writes every element.
        let data = unsafe { stream.alloc(layout.extent().bytes("matrix", 1)?) }?;
        let mut copy = Matrix::from_buffer(data, layout)?;
        own::copy(&stream, a, part, copy.as_view_mut())?;
        Ok(copy)
    }

    /// A packed copy of right-hand sides, with `count` members.
    pub(crate) fn load_sides<T: Scalar>(&self, b: Input<'_, T>, count: usize) -> Result<Matrix<T>> {
        let layout = MatrixLayout::column_major(b.layout().rows(), b.layout().cols());
        self.copy_as(b, Part::ALL, layout.batched(count))
    }

    /// A packed batch with ones on the diagonal.
    pub(crate) fn identity<T: Scalar>(
        &self,
        [rows, cols]: [usize; 2],
        count: usize,
    ) -> Result<Matrix<T>> {
        let nothing = vectors(&self.stream(), 0, 0)?;
        let layout = MatrixLayout::column_major(rows, cols).batched(count);
        self.copy_as(Input::new(&nothing), Part::IDENTITY, layout)
    }

    /// A packed result in the order of the operand that it comes from.
    pub(crate) fn reorder<T: Scalar>(&self, packed: Matrix<T>, order: Order) -> Result<Matrix<T>> {
        let ([rows, cols], count) = (packed.layout().shape(), packed.layout().batch_count());
        if order == Order::RowMajor && rows > 1 && cols > 1 {
            return self.copy(Input::new(&packed), Part::ALL, order);
        }
        let layout = MatrixLayout::new(rows, cols, order).batched(count);
        Ok(Matrix::from_buffer(packed.into_data(), layout)?)
    }

    /// Calls `update` on the columns of `b`, as many at a time as rocSOLVER takes, and none if it is empty.
    /// They are column-major, if need be as a copy that is then written back.
    pub(crate) fn update_columns<T: Scalar>(
        &self,
        b: MatrixViewMut<'_, T>,
        update: impl Fn(MatrixViewMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (layout, cols) = (b.layout(), b.layout().cols());
        if [layout.rows(), cols, layout.batch_count()].contains(&0) {
            return Ok(());
        }
        let Some(layout) = as_columns::<T>(layout) else {
            let mut copy = self.copy(Input::new(b.as_view()), Part::ALL, Order::ColumnMajor)?;
            self.update_columns(copy.as_view_mut(), update)?;
            return own::copy(&self.stream(), Input::new(&copy), Part::ALL, b);
        };
        let mut b = MatrixViewMut::from_view(b.into_data(), layout)?;
        let most = faults::MOST_ELEMENTS / (layout.leading_dimension() * size_of::<T>());
        pieces(cols, most.clamp(1, MOST_COLUMNS))
            .try_for_each(|columns| update(b.reborrow().block(.., columns)?))
    }
}

/// # Batches
impl RocSolver {
    /// Copies matrices of one shape, wherever they lie, into one batch in the order of the first. This takes the
    /// place of the `_batched` routines, which are given lists of addresses.
    #[doc(alias("gesv_batched", "getrf_batched", "posv_batched", "potrf_batched"))]
    pub fn stack<'a, T: Scalar>(
        &self,
        matrices: impl IntoIterator<Item: Into<MatrixInput<'a, T>>>,
    ) -> Result<Matrix<T>> {
        let matrices: Vec<_> = matrices.into_iter().map(Input::new).collect();
        let Some(first) = matrices.first().map(|first| first.layout()) else {
            return Err(Error::invalid("there are no matrices to stack"));
        };
        let mut layouts = matrices.iter().map(|matrix| matrix.layout());
        if let Some(other) = layouts.clone().find(|it| it.shape() != first.shape()) {
            let ([rows, cols], [other_rows, other_cols]) = (first.shape(), other.shape());
            return Err(Error::invalid(format!(
                "a {other_rows} × {other_cols} matrix cannot be stacked on a {rows} × {cols} one"
            )));
        }
        let count = layouts
            .try_fold(0usize, |count, it| count.checked_add(it.batch_count()))
            .ok_or_else(|| Error::invalid("there are too many matrices to stack"))?;
        let layout = MatrixLayout::new(first.rows(), first.cols(), first.order());
        let stream = self.stream();
        let (mut all, mut start) = (Matrix::zeros(&stream, layout.batched(count))?, 0);
        for matrix in matrices {
            let members = start..start + matrix.layout().batch_count();
            start = members.end;
            let place = all.as_view_mut().batches(members)?;
            own::copy(&stream, matrix, Part::ALL, place)?;
        }
        Ok(all)
    }
}
