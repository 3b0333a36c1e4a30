use std::sync::Mutex;

use hip::interop::lock;
use hip::{HipSlice, HipStream};

use super::pivots::Pivots;
use super::substitution::{Sides, Substitution, Triangular};
use crate::dense::{Dense, DenseMut};
use crate::error::{check_at_most, check_shape};
use crate::rearrange::Rearranged;
use crate::{
    Diagonal, Element, Error, Index, Matrix, MatrixLayout, MatrixView, MatrixViewMut, Order,
    Result, RocSparse, SparseView, Triangle, VectorView, VectorViewMut, faults,
};

/// A triangular matrix that has been analysed, and found not to be singular. It comes from
/// [`RocSparse::triangular`], and has its own copy of the values.
#[derive(Debug)]
pub struct TriangularSolver<T, I = i32> {
    sparse: RocSparse,
    part: Rearranged<I>,
    triangle: Triangle,
    /// `None` for a unit diagonal.
    pivots: Option<Pivots<I>>,
    /// Graphs and the analyses hold the addresses of these two, so they are never replaced.
    values: HipSlice<T>,
    /// What each row has been multiplied by, if anything.
    factors: Option<HipSlice<T>>,
    /// `None` for the identity.
    for_vectors: Option<Substitution>,
    /// That for the last matrices. Its lock comes after the handle's.
    for_matrices: Mutex<Option<Substitution>>,
}

impl RocSparse {
    /// Copies and analyses one `triangle` of the square matrix `a`, to solve with it. It waits for the device.
    ///
    /// The triangle is that of the view: to solve with `Lᵀ`, ask for the upper one of `l.transposed()`.
    ///
    /// ```
    /// # use rocsparse::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let sparse = RocSparse::new(stream.clone())?;
    /// let l = CsrMatrix::<f32>::from_triplets(&sparse, [2, 2], [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 4.0)])?;
    /// let (b, mut x) = (stream.clone_htod(&[2.0, 9.0])?, stream.alloc_zeros(2)?);
    /// sparse.triangular(&l, Triangle::Lower, Diagonal::Stored)?.solve(&b, &mut x)?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [1.0, 2.0]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Singular`]; [`Error::TooLarge`] from 2²⁶ rows; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    #[doc(alias = "spsv", alias = "spsm", alias = "csrsv", alias = "csrsm")]
    pub fn triangular<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<TriangularSolver<T, I>> {
        let a = a.into();
        check_solvable(a.shape())?;
        let stream = self.live_stream("analysing a triangular matrix")?;
        let part = Rearranged::triangle(self, &stream, a.pattern(), triangle, diagonal)?;
        let pivots = match diagonal {
            Diagonal::Stored => Some(Pivots::of(&stream, &part.structure)?),
            Diagonal::Unit => None,
        };
        let (values, factors) = checked_values(&stream, &part, pivots.as_ref(), a)?;
        let mut solver = TriangularSolver {
            sparse: self.clone(),
            part,
            triangle,
            pivots,
            values,
            factors,
            for_vectors: None,
            for_matrices: Mutex::default(),
        };
        if !solver.values.is_empty() {
            solver.for_vectors = Some(Substitution::new(
                &self.ready()?,
                &solver.matrix(),
                Sides::Vector,
            )?);
        }
        Ok(solver)
    }
}

impl<T: Element, I: Index> TriangularSolver<T, I> {
    /// The number of rows, and equally of columns.
    pub fn size(&self) -> usize {
        self.part.structure.shape()[0]
    }

    /// Takes the values of `a`, without analysing it again. Graphs that hold a solve use them too. It waits
    /// for the device.
    ///
    /// # Errors
    ///
    /// [`Error::Singular`], or if `a` does not share the first matrix's structure. The old values then stay.
    pub fn update<'a>(&mut self, a: impl Into<SparseView<'a, T, I>>) -> Result<()> {
        let stream = self.sparse.live_stream("updating a triangular matrix")?;
        let (values, factors) =
            checked_values(&stream, &self.part, self.pivots.as_ref(), a.into())?;
        stream.memcpy_dtod(&values, &mut self.values)?;
        if let Some((new, old)) = factors.zip(self.factors.as_mut()) {
            stream.memcpy_dtod(&new, old)?;
        }
        Ok(())
    }

    /// Solves `A·x = b`. It can be captured.
    ///
    /// # Errors
    ///
    /// [As any operation](RocSparse#errors-of-every-operation).
    pub fn solve<'a>(
        &self,
        b: impl Into<VectorView<'a, T>>,
        x: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (b, mut x) = (Dense::vector(b), DenseMut::vector(x));
        check_shape("b", b.grid.shape(), [self.size(), 1])?;
        check_shape("x", x.grid.shape(), [self.size(), 1])?;
        let locked = self.sparse.ready()?;
        let stream = locked.stream();
        let Some(substitution) = &self.for_vectors else {
            return x.assign(stream, b, None);
        };
        let staged = match self.factors.is_some() || !b.grid.is_contiguous_vector() {
            true => Some(self.stage(stream, b)?),
            false => None,
        };
        let b = staged
            .as_ref()
            .map_or(b.data, |staged| staged.as_view().data());
        // SAFETY: this is the analysed matrix, and both vectors are contiguous and of its size.
        let solve = |x: hip::HipViewMut<'_, T>| unsafe {
            substitution.solve(&locked, &self.matrix(), b, x)
        };
        if x.grid.is_contiguous_vector() {
            return solve(x.data);
        }
        let mut contiguous = stream.alloc_zeros(self.size())?;
        solve(contiguous.as_view_mut())?;
        x.assign(stream, Dense::vector(&contiguous), None)
    }

    /// Solves `A·X = B`, for dense matrices in either order.
    ///
    /// rocSPARSE analyses the triangle anew when their layouts differ from the last call's. Such a call waits for
    /// the device and cannot be captured; any other can.
    ///
    /// # Errors
    ///
    /// [As any operation](RocSparse#errors-of-every-operation).
    pub fn solve_matrix<'a>(
        &self,
        b: impl Into<MatrixView<'a, T>>,
        x: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (b, mut x) = (b.into(), x.into());
        let (dense, cols) = (Dense::matrix(b)?, b.layout().cols());
        check_shape("B", dense.grid.shape(), [self.size(), cols])?;
        check_shape(
            "X",
            Dense::matrix(x.as_view())?.grid.shape(),
            [self.size(), cols],
        )?;
        if self.for_vectors.is_none() {
            return DenseMut::matrix(x)?.assign(&self.sparse.stream(), dense, None);
        }
        // Each row gets a thread for each column, rounded up to a block.
        if cols < 2 || !faults::fits_grid(self.size(), cols.next_power_of_two().max(64)) {
            return (0..cols)
                .try_for_each(|col| self.solve(b.column(col)?, x.reborrow().column(col)?));
        }
        let locked = self.sparse.ready()?;
        let is_miscopied =
            b.layout().order() == Order::RowMajor && faults::ROWS_COPIED_ACROSS_PAGES.is_present();
        let staged = match self.factors.is_some() || is_miscopied {
            true => Some(self.stage(locked.stream(), dense)?),
            false => None,
        };
        let b = staged.as_ref().map_or(b, Matrix::as_view);
        let (sides, mut last) = (
            Sides::Matrices([b.layout(), x.layout()]),
            lock(&self.for_matrices),
        );
        let substitution = match &mut *last {
            Some(last) if last.sides == sides => last,
            stale => stale.insert(Substitution::new(&locked, &self.matrix(), sides)?),
        };
        // SAFETY: this is the analysed matrix, and the views have the analysed layouts, which fit it.
        unsafe { substitution.solve(&locked, &self.matrix(), b.data(), x.into_data()) }
    }

    /// A column-major copy of `b` without gaps, whose rows are scaled as the matrix's are.
    fn stage(&self, stream: &HipStream, b: Dense<'_, T>) -> Result<Matrix<T>> {
        let [rows, cols] = b.grid.shape();
        let mut staged = Matrix::zeros(stream, MatrixLayout::column_major(rows, cols))?;
        let factors = self.factors.as_ref().map(HipSlice::as_view);
        DenseMut::matrix(staged.as_view_mut())?.assign(stream, b, factors)?;
        Ok(staged)
    }

    fn matrix(&self) -> Triangular<'_, T, I> {
        Triangular {
            structure: &self.part.structure,
            values: &self.values,
            triangle: self.triangle,
            diagonal: if self.pivots.is_some() {
                Diagonal::Stored
            } else {
                Diagonal::Unit
            },
        }
    }
}

/// Checks that a matrix of this shape is square, and that rocSPARSE can give each row a wave.
pub(super) fn check_solvable([rows, cols]: [usize; 2]) -> Result<()> {
    if rows != cols {
        return Err(Error::invalid(format!(
            "the matrix is {rows} × {cols}, but must be square"
        )));
    }
    check_at_most(
        "rows in a triangular matrix",
        rows,
        faults::MOST_ROWS_OF_WAVES,
    )
}

/// The values of `a` in `part`, checked and balanced, and the factors of their rows.
fn checked_values<T: Element, I: Index>(
    stream: &HipStream,
    part: &Rearranged<I>,
    pivots: Option<&Pivots<I>>,
    a: SparseView<'_, T, I>,
) -> Result<(HipSlice<T>, Option<HipSlice<T>>)> {
    let values = part.values(stream, a)?;
    let Some(pivots) = pivots else {
        return Ok((values, None));
    };
    pivots.check(stream, &values)?;
    Ok(match pivots.balance(stream, &values, &values)? {
        Some((balanced, factors)) => (balanced, Some(factors)),
        None => (values, None),
    })
}
