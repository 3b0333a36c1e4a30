//! Incomplete factorisations with no fill, as preconditioners.

use super::analysis::{Analyse, Analysis};
use super::triangular::check_solvable;
use crate::dense::Dense;
use crate::{
    CsrMatrix, Diagonal, Element, Index, Matrix, MatrixLayout, MatrixView, MatrixViewMut, Result,
    RocSparse, SparseView, Triangle, TriangularSolver, VectorView, VectorViewMut,
};

const OPERATION: &str = "an incomplete factorisation";

/// `A ≈ L·U`, where `L` has a unit diagonal and the factors have entries only where `A` has. It comes from
/// [`RocSparse::ilu0`].
#[derive(Debug)]
pub struct Ilu0<T: Element, I: Index = i32>(Factors<T, I>);

/// `A ≈ L·Lᴴ`, where `L` has entries only where the lower triangle of `A` has. It comes from [`RocSparse::ic0`].
#[derive(Debug)]
pub struct Ic0<T: Element, I: Index = i32>(Factors<T, I>);

impl RocSparse {
    /// The incomplete LU factorisation of the square matrix `a`, without pivoting. It waits for the device.
    ///
    /// # Errors
    ///
    /// [`Singular`](crate::Error::Singular); [`TooLarge`](crate::Error::TooLarge) from 2²⁶ rows or 2³¹ entries; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    #[doc(alias = "csrilu0")]
    pub fn ilu0<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<Ilu0<T, I>> {
        Factors::new(Analysis::lu, self, a.into()).map(Ilu0)
    }

    /// The incomplete Cholesky factorisation of the Hermitian matrix whose lower triangle is that of `a`. It
    /// waits for the device.
    ///
    /// ```
    /// # use rocsparse::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let sparse = RocSparse::new(stream.clone())?;
    /// let mut a = CsrMatrix::<f32>::from_triplets(&sparse, [2, 2], [(0, 0, 4.0), (1, 0, 2.0), (1, 1, 5.0)])?;
    /// let mut ic = sparse.ic0(&a)?;
    /// assert_eq!(ic.factor().to_triplets()?, [(0, 0, 2.0), (1, 0, 1.0), (1, 1, 2.0)]);
    /// stream.memcpy_htod(&[4.0, 2.0, 0.5], &mut a.values_mut())?;
    /// assert!(matches!(ic.update(&a), Err(Error::NotPositiveDefinite { row: 1, .. })));
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotPositiveDefinite`](crate::Error::NotPositiveDefinite); [`TooLarge`](crate::Error::TooLarge) from 2²⁶ rows or 2³¹ entries; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    #[doc(alias = "csric0")]
    pub fn ic0<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<Ic0<T, I>> {
        Factors::new(Analysis::cholesky, self, a.into()).map(Ic0)
    }
}

macro_rules! preconditioner_methods {
    () => {
        /// Factors `a`, without analysing it again. Graphs that hold a solve use the new factors too. It waits
        /// for the device.
        ///
        /// # Errors
        ///
        /// If a pivot fails, or `a` does not share the first matrix's structure. The old factors then stay.
        pub fn update<'a>(&mut self, a: impl Into<SparseView<'a, T, I>>) -> Result<()> {
            self.0.update(a.into())
        }

        /// Solves `M·x = b`, where `M` is the product of the factors. It can be captured.
        ///
        /// # Errors
        ///
        /// [As any operation](RocSparse#errors-of-every-operation).
        pub fn solve<'a>(
            &self,
            b: impl Into<VectorView<'a, T>>,
            x: impl Into<VectorViewMut<'a, T>>,
        ) -> Result<()> {
            self.0.solve(b.into(), x.into())
        }

        /// Solves `M·X = B`, as [`TriangularSolver::solve_matrix`] does with each factor.
        ///
        /// # Errors
        ///
        /// [As any operation](RocSparse#errors-of-every-operation).
        pub fn solve_matrix<'a>(
            &self,
            b: impl Into<MatrixView<'a, T>>,
            x: impl Into<MatrixViewMut<'a, T>>,
        ) -> Result<()> {
            self.0.solve_matrix(b.into(), x.into())
        }

        /// The solver for the left factor alone.
        pub fn lower(&self) -> &TriangularSolver<T, I> {
            &self.0.lower
        }

        /// The solver for the right factor alone.
        pub fn upper(&self) -> &TriangularSolver<T, I> {
            &self.0.upper
        }
    };
}

impl<T: Element, I: Index> Ilu0<T, I> {
    /// Both factors in one matrix: `L` below the diagonal, and `U` on and above it.
    pub fn factors(&self) -> &CsrMatrix<T, I> {
        &self.0.matrix
    }

    preconditioner_methods!();
}

impl<T: Element, I: Index> Ic0<T, I> {
    /// `L`.
    pub fn factor(&self) -> &CsrMatrix<T, I> {
        &self.0.matrix
    }

    preconditioner_methods!();
}

#[derive(Debug)]
struct Factors<T: Element, I: Index> {
    analysis: Analysis<T, I>,
    matrix: CsrMatrix<T, I>,
    lower: TriangularSolver<T, I>,
    upper: TriangularSolver<T, I>,
}

impl<T: Element, I: Index> Factors<T, I> {
    fn new(analyse: Analyse<T, I>, sparse: &RocSparse, a: SparseView<'_, T, I>) -> Result<Self> {
        check_solvable(a.shape())?;
        let stream = sparse.live_stream(OPERATION)?;
        let analysis = analyse(sparse, &stream, a)?;
        let matrix = CsrMatrix::new(
            &stream,
            analysis.part.structure.clone(),
            analysis.factor(&stream, a)?,
        )?;
        let (diagonal, right) = analysis.read(&matrix);
        let lower = sparse.triangular(&matrix, Triangle::Lower, diagonal)?;
        let upper = sparse.triangular(right, Triangle::Upper, Diagonal::Stored)?;
        Ok(Self {
            analysis,
            matrix,
            lower,
            upper,
        })
    }

    fn update(&mut self, a: SparseView<'_, T, I>) -> Result<()> {
        let stream = self.analysis.sparse.live_stream(OPERATION)?;
        let values = self.analysis.factor(&stream, a)?;
        stream.memcpy_dtod(&values, &mut self.matrix.values_mut())?;
        self.lower.update(&self.matrix)?;
        self.upper.update(self.analysis.read(&self.matrix).1)
    }

    fn solve(&self, b: VectorView<'_, T>, x: VectorViewMut<'_, T>) -> Result<()> {
        // SAFETY: the first solve fills it.
        let mut between = unsafe { self.analysis.sparse.stream().alloc(self.lower.size()) }?;
        self.lower.solve(b, &mut between)?;
        self.upper.solve(&between, x)
    }

    fn solve_matrix(&self, b: MatrixView<'_, T>, x: MatrixViewMut<'_, T>) -> Result<()> {
        // The second solve would have to copy one of the other order.
        let layout =
            MatrixLayout::column_major(self.lower.size(), Dense::matrix(b)?.grid.shape()[1]);
        let mut between = Matrix::zeros(&self.analysis.sparse.stream(), layout)?;
        self.lower.solve_matrix(b, &mut between)?;
        self.upper.solve_matrix(&between, x)
    }
}
