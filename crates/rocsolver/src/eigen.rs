use rocblas::adjoint;

use crate::operand::{Input, check_beside, check_square, vectors, zeros};
use crate::own::{self, Form, Part, Scaling, Scope};
use crate::routines::{self, LEFT, LOWER, NON_UNIT, RIGHT, real};
use crate::status::{Problem, Status};
use crate::sys::rocblas_evect;
use crate::triangular::Substitution;
use crate::{
    Error, FillMode, Matrix, MatrixInput, MatrixLayout, Operation, Pending, Result, RocSolver,
    Scalar, faults,
};

/// The solution of a symmetric or Hermitian eigenproblem.
#[derive(Debug)]
#[non_exhaustive]
pub struct Eigen<T: Scalar> {
    /// The eigenvalues, from the least up, as a column for each member.
    pub values: Matrix<T::Real>,
    /// Their eigenvectors, as the columns of a matrix `X` in the order of `A`. They are orthonormal, or in a
    /// generalised problem as its [form](GeneralizedForm) says.
    pub vectors: Matrix<T>,
}

/// Which problem a Hermitian `A` and a positive definite `B` pose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[doc(alias = "itype", alias = "rocblas_eform")]
pub enum GeneralizedForm {
    /// `A·x = λ·B·x`, with `Xᴴ·B·X = I`.
    #[default]
    AxLambdaBx,
    /// `A·B·x = λ·x`, with `Xᴴ·B·X = I`.
    ABxLambdaX,
    /// `B·A·x = λ·x`, with `Xᴴ·B⁻¹·X = I`.
    BAxLambdaX,
}

/// Whether eigenvectors are wanted.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Values,
    Vectors,
}

/// # Eigenproblems
///
/// The matrices are symmetric if real, and else Hermitian. Only the triangle `fill` of each is read.
impl RocSolver {
    /// The eigenvalues and eigenvectors of `A`.
    #[doc(alias("syev", "heev", "syevd", "heevd", "eigh", "symmetric_eigen"))]
    #[doc(alias("syev_strided_batched", "heev_strided_batched"))]
    pub fn eigen<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Eigen<T>> {
        self.checked(|| self.queue_eigen(fill, a))
    }

    /// [`eigen`](Self::eigen) with no wait.
    pub fn queue_eigen<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Eigen<T>>> {
        self.standard(fill, Input::new(a), Wanted::Vectors)
    }

    /// The [`values`](Eigen::values) alone, which is much less work.
    #[doc(alias = "eigvalsh")]
    pub fn eigenvalues<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T::Real>> {
        self.checked(|| self.queue_eigenvalues(fill, a))
    }

    /// [`eigenvalues`](Self::eigenvalues) with no wait.
    pub fn queue_eigenvalues<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T::Real>>> {
        (self.standard(fill, Input::new(a), Wanted::Values)?).then(|eigen, _| Ok(eigen.values))
    }

    /// The eigenvalues and eigenvectors of a generalised problem. [`Error::NotPositiveDefinite`] is about `B`. If
    /// either is one matrix, it serves the whole of the other's batch.
    #[doc(alias("sygv", "hegv", "sygvd", "hegvd"))]
    pub fn generalized_eigen<'a, T: Scalar>(
        &self,
        form: GeneralizedForm,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Eigen<T>> {
        self.checked(|| self.queue_generalized_eigen(form, fill, a, b))
    }

    /// [`generalized_eigen`](Self::generalized_eigen) with no wait.
    pub fn queue_generalized_eigen<'a, T: Scalar>(
        &self,
        form: GeneralizedForm,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Eigen<T>>> {
        self.generalized(form, fill, [Input::new(a), Input::new(b)], Wanted::Vectors)
    }

    /// The [`values`](Eigen::values) of a generalised problem alone.
    pub fn generalized_eigenvalues<'a, T: Scalar>(
        &self,
        form: GeneralizedForm,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T::Real>> {
        self.checked(|| self.queue_generalized_eigenvalues(form, fill, a, b))
    }

    /// [`generalized_eigenvalues`](Self::generalized_eigenvalues) with no wait.
    pub fn queue_generalized_eigenvalues<'a, T: Scalar>(
        &self,
        form: GeneralizedForm,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
        b: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T::Real>>> {
        self.generalized(form, fill, [Input::new(a), Input::new(b)], Wanted::Values)?
            .then(|eigen, _| Ok(eigen.values))
    }

    fn standard<T: Scalar>(
        &self,
        fill: FillMode,
        a: Input<'_, T>,
        wanted: Wanted,
    ) -> Result<Pending<Eigen<T>>> {
        check_order(a.layout())?;
        let mut vectors = self.load(a.by_lower(fill), Part::HERMITIAN_LOWER)?;
        let mut status = Status::new(&self.stream(), a.layout().batch_count())?;
        let values = self.diagonalize(&mut vectors, wanted, &mut status)?;
        if wanted == Wanted::Vectors {
            vectors = self.reorder(vectors, a.layout().order())?;
        }
        Ok(status.with(Eigen { values, vectors }))
    }

    /// With `B = L·Lᴴ`, this is the standard problem of `L⁻¹·A·L⁻ᴴ` or of `Lᴴ·A·L`. rocSOLVER's own routines
    /// would meet [`faults::RACING_ROOT`], and go on to iterate on NaN if `B` is not definite.
    fn generalized<T: Scalar>(
        &self,
        form: GeneralizedForm,
        fill: FillMode,
        [a, b]: [Input<'_, T>; 2],
        wanted: Wanted,
    ) -> Result<Pending<Eigen<T>>> {
        let n = check_order(a.layout())?;
        check_square("matrix b", b.layout())?;
        let count = check_beside(n, a.layout().batch_count(), b.layout())?;
        let (stream, packed) = (
            self.stream(),
            MatrixLayout::column_major(n, n).batched(count),
        );
        let multiply = |left: MatrixInput<'_, T>, right: MatrixInput<'_, T>| {
            let mut product = zeros::<T>(&stream, [n, n], count)?;
            (self.blas()).matmul_views(real::<T>(1.0), left, right, real(0.0), &mut product)?;
            Ok::<_, Error>(product)
        };
        self.lower_factor(b.by_lower(fill), count)?
            .then(|l, status| {
                let divide = |side, op, x: &mut Matrix<T>| {
                    // SAFETY: both are packed batches of the same order, which was checked.
                    unsafe {
                        self.substitute(
                            Substitution(side, LOWER, op, NON_UNIT),
                            l.as_view(),
                            x.as_view_mut(),
                        )
                    }
                };
                let mut x = self.copy_as(a.by_lower(fill), Part::HERMITIAN, packed)?;
                if form == GeneralizedForm::AxLambdaBx {
                    divide(LEFT, Operation::None, &mut x)?;
                    divide(RIGHT, Operation::ConjugateTranspose, &mut x)?;
                } else {
                    x = multiply(adjoint(&l), (&multiply((&x).into(), (&l).into())?).into())?;
                }
                x = self.load(Input::new(&x), Part::HERMITIAN_LOWER)?;
                let values = self.diagonalize(&mut x, wanted, status)?;
                if wanted == Wanted::Vectors {
                    match form {
                        GeneralizedForm::BAxLambdaX => x = multiply((&l).into(), (&x).into())?,
                        _ => divide(LEFT, Operation::ConjugateTranspose, &mut x)?,
                    }
                    x = self.reorder(x, a.layout().order())?;
                }
                Ok(Eigen { values, vectors: x })
            })
    }

    /// Returns the eigenvalues of the packed lower triangle `a`, and may replace that with the eigenvectors.
    fn diagonalize<T: Scalar>(
        &self,
        a: &mut Matrix<T>,
        wanted: Wanted,
        status: &mut Status,
    ) -> Result<Matrix<T::Real>> {
        let (stream, n, count) = (self.stream(), a.layout().rows(), a.layout().batch_count());
        let scaling = Scaling::normalize(&stream, a, Scope::Matrix, status)?;
        let (mut values, mut beside) = (vectors(&stream, n, count)?, vectors(&stream, n, count)?);
        let mut info = vectors(&stream, 1, count)?;
        let divides = wanted == Wanted::Vectors
            && !faults::NAN_IN_MERGE.is_present()
            && !(stream.is_capturing() && faults::EMPTY_FILL.is_present());
        let routine = if divides {
            routines::syevd
        } else {
            routines::syev
        };
        let evect = match wanted {
            Wanted::Values => rocblas_evect::rocblas_evect_none,
            Wanted::Vectors => rocblas_evect::rocblas_evect_original,
        };
        let diagonals = (values.as_view_mut(), beside.as_view_mut());
        let operands = (a.as_view_mut(), diagonals, info.as_view_mut());
        (self.call(count)).run(operands, |h, (a, (d, e), info), count| {
            // SAFETY: the matrix is packed and of a size that was checked, and each vector is of its order.
            unsafe { routine(h, evect, n, a, d, e, info, count) }
        })?;
        own::note(&stream, &info, Problem::NoConvergence, status)?;
        scaling.restore(&stream, &mut values, status)?;
        if wanted == Wanted::Vectors {
            own::inspect(&stream, a.as_view(), Form::General, status)?;
        }
        Ok(values)
    }
}

/// The order of a square matrix. rocSOLVER's workspace for it has twice its elements.
fn check_order(layout: MatrixLayout) -> Result<usize> {
    let n = check_square("matrix a", layout)?;
    if n.saturating_mul(n) > faults::MOST_ELEMENTS / 2 {
        return Err(Error::TooLarge { rows: n, cols: n });
    }
    Ok(n)
}
