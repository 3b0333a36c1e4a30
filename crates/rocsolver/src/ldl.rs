use crate::factors::{Factors, permutations, solving_methods};
use crate::operand::{Input, check_square, vectors};
use crate::own::{self, Form, Part, Take};
use crate::status::Status;
use crate::{
    Determinant, FillMode, Matrix, MatrixInput, MatrixViewMut, Pending, Result, RocSolver, Scalar,
};

/// `P·A·Pᵀ = L·D·Lᵀ` from [`RocSolver::symmetric_ldl`], or `L·D·Lᴴ` from [`RocSolver::hermitian_ldl`].
#[derive(Debug)]
pub struct Ldl<T> {
    factors: Factors<T>,
    pivots: Matrix<i32>,
    form: Form,
}

/// # LDLᵀ
///
/// These run a kernel of this crate's, as rocSOLVER's races, and faults on NaN. Like that one it gives each matrix
/// one block of threads, so it suits batches. For one large matrix [`lu`](Self::lu) uses the whole device.
impl RocSolver {
    /// Factorises a symmetric matrix, which may be indefinite, with the pivoting of Bunch and Kaufman. Only this
    /// triangle is read.
    #[doc(alias("sytrf", "sytrf_strided_batched", "ldlt", "bunch_kaufman"))]
    pub fn symmetric_ldl<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Ldl<T>> {
        self.checked(|| self.queue_symmetric_ldl(fill, a))
    }

    /// [`symmetric_ldl`](Self::symmetric_ldl) with no wait.
    pub fn queue_symmetric_ldl<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Ldl<T>>> {
        self.queue_ldl(fill, Input::new(a), Form::Ldl)
    }

    /// Like [`symmetric_ldl`](Self::symmetric_ldl), for a Hermitian matrix. For real types they are the same.
    #[doc(alias = "hetrf")]
    pub fn hermitian_ldl<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Ldl<T>> {
        self.checked(|| self.queue_hermitian_ldl(fill, a))
    }

    /// [`hermitian_ldl`](Self::hermitian_ldl) with no wait.
    pub fn queue_hermitian_ldl<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Ldl<T>>> {
        self.queue_ldl(fill, Input::new(a), Form::HermitianLdl)
    }

    fn queue_ldl<T: Scalar>(
        &self,
        fill: FillMode,
        a: Input<'_, T>,
        form: Form,
    ) -> Result<Pending<Ldl<T>>> {
        let (n, count) = (
            check_square("matrix a", a.layout())?,
            a.layout().batch_count(),
        );
        let (stream, is_hermitian) = (self.stream(), form == Form::HermitianLdl);
        let mut packed = match fill {
            _ if is_hermitian => self.load(a.by_lower(fill), Part::HERMITIAN_LOWER),
            FillMode::Lower => self.load(a, Part::LOWER),
            FillMode::Upper => self.load(a.transposed(), Part::LOWER),
        }?;
        let (mut status, mut pivots) = (Status::new(&stream, count)?, vectors(&stream, n, count)?);
        // SAFETY: the matrix is square, and there is a pivot for each of its rows.
        unsafe { own::ldl(&stream, &mut packed, is_hermitian, &mut pivots) }?;
        own::inspect(&stream, packed.as_view(), form, &mut status)?;
        Ok(status.with(Ldl {
            factors: Factors::new(self, packed, a.layout()),
            pivots,
            form,
        }))
    }
}

impl<T: Scalar> Ldl<T> {
    solving_methods!("sytrs", "sytri");

    /// The determinant of `A`.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let (stream, packed) = (self.factors.solver.stream(), &self.factors.packed);
        // SAFETY: the factors are square.
        unsafe { own::determinant(&stream, packed, self.form, None, None) }
    }

    /// `L`, which is lower triangular with ones on its diagonal, whichever triangle of `A` was given.
    pub fn l(&self) -> Result<Matrix<T>> {
        self.factors.extract(Part::UNIT_LOWER, self.factors.shape())
    }

    /// `D`, which has blocks of order 1 and 2 on its diagonal.
    pub fn d(&self) -> Result<Matrix<T>> {
        let below = match self.form {
            Form::HermitianLdl => Take::ConjugateMirror,
            _ => Take::Mirror,
        };
        (self.factors).extract(Part([below, Take::Keep, Take::Keep]), self.factors.shape())
    }

    /// Waits for `P`, as a list for each member: row and column `i` of the product are those of `A` at `list[i]`.
    pub fn permutations(&self) -> Result<Vec<Vec<usize>>> {
        permutations(&self.pivots, self.factors.shape()[0])
    }

    fn substitute(&self, b: MatrixViewMut<'_, T>) -> Result<()> {
        let (stream, packed) = (self.factors.solver.stream(), &self.factors.packed);
        let is_hermitian = self.form == Form::HermitianLdl;
        // SAFETY: `Factors` has checked `b` against these factors, which `own::ldl` made.
        unsafe { own::ldl_solve(&stream, packed, is_hermitian, &self.pivots, b) }
    }
}
