use crate::operand::{Input, vectors, zeros};
use crate::own::{self, Part, Scaling, Scope};
use crate::routines::{self, real};
use crate::status::{Problem, Status};
use crate::sys::{rocblas_svect, rocblas_workmode};
use crate::{Basis, Matrix, MatrixInput, MatrixLayout, Pending, Result, RocSolver, Scalar, faults};

/// `A = U·Σ·Vᴴ`, from [`RocSolver::svd`]. `U` and `Vᴴ` have the order of `A`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Svd<T: Scalar> {
    /// `U`, whose columns are the left singular vectors.
    pub u: Matrix<T>,
    /// The diagonal of `Σ`, from the largest down, as a column for each member.
    pub values: Matrix<T::Real>,
    /// `Vᴴ`, whose rows are the conjugates of the right singular vectors.
    #[doc(alias = "vt", alias = "vh")]
    pub v_adjoint: Matrix<T>,
}

/// # Singular values
///
/// rocSOLVER steers its iteration from the host, so the forms with no wait run a kernel of this crate's, by the
/// one-sided Jacobi method. That gives each matrix one block of threads, which suits batches of small ones.
impl RocSolver {
    /// The singular value decomposition of any matrix.
    #[doc(alias("gesvd", "gesvd_batched", "gesvd_strided_batched"))]
    pub fn svd<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        basis: Basis,
    ) -> Result<Svd<T>> {
        self.checked(|| self.decompose(Input::new(a), Some(basis), Self::iterate_evenly))
    }

    /// [`svd`](Self::svd) with no wait.
    #[doc(alias = "gesvdj")]
    pub fn queue_svd<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
        basis: Basis,
    ) -> Result<Pending<Svd<T>>> {
        self.decompose(Input::new(a), Some(basis), Self::rotate)
    }

    /// The [`values`](Svd::values) alone, which is much less work.
    #[doc(alias = "svdvals")]
    pub fn singular_values<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Matrix<T::Real>> {
        let svd = self.checked(|| self.decompose(Input::new(a), None, Self::iterate_evenly))?;
        Ok(svd.values)
    }

    /// [`singular_values`](Self::singular_values) with no wait.
    pub fn queue_singular_values<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Matrix<T::Real>>> {
        (self.decompose(Input::new(a), None, Self::rotate)?).then(|svd, _| Ok(svd.values))
    }

    /// With no `basis`, the vectors are empty. `method` gets a matrix that is tall, packed and normalised, and
    /// returns packed factors.
    fn decompose<T: Scalar>(
        &self,
        a: Input<'_, T>,
        basis: Option<Basis>,
        method: impl FnOnce(&Self, Matrix<T>, Option<Basis>, &mut Status) -> Result<Svd<T>>,
    ) -> Result<Pending<Svd<T>>> {
        let (stream, order, [rows, cols]) = (self.stream(), a.layout().order(), a.layout().shape());
        if basis == Some(Basis::Full) {
            self.check_size::<T>([rows.max(cols); 2])?;
        }
        let mut packed = self.load(a.adjoint_if(rows < cols), Part::ALL)?;
        let mut status = Status::new(&stream, a.layout().batch_count())?;
        let scaling = Scaling::normalize(&stream, &mut packed, Scope::Matrix, &mut status)?;
        let mut svd = method(self, packed, basis, &mut status)?;
        scaling.restore(&stream, &mut svd.values, &mut status)?;
        let adjoint = |it: &Matrix<T>| self.copy(Input::new(it).adjoint_if(true), Part::ALL, order);
        (svd.u, svd.v_adjoint) = match rows < cols {
            true => (adjoint(&svd.v_adjoint)?, adjoint(&svd.u)?),
            false => (
                self.reorder(svd.u, order)?,
                self.reorder(svd.v_adjoint, order)?,
            ),
        };
        Ok(status.with(svd))
    }

    /// [`iterate`](Self::iterate), for [`faults::SHORT_LIST_OF_BLOCKS`]. An odd matrix gets a first row and column
    /// that hold one large element. Nothing mixes with that, and it comes out first.
    fn iterate_evenly<T: Scalar>(
        &self,
        a: Matrix<T>,
        basis: Option<Basis>,
        status: &mut Status,
    ) -> Result<Svd<T>> {
        /// Above the norm of any matrix that has been normalised.
        const LARGE: f32 = (1u64 << 40) as f32;
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        if n % 2 == 0 || n == 1 || !faults::SHORT_LIST_OF_BLOCKS.is_present() {
            return self.iterate(a, basis, status);
        }
        self.check_size::<T>([
            m + 1,
            if basis == Some(Basis::Full) {
                m + 1
            } else {
                n + 1
            },
        ])?;
        let (mut bordered, mut large) = (
            zeros(&stream, [m + 1, n + 1], count)?,
            vectors(&stream, 1, 1)?,
        );
        stream.fill(&mut large.as_view_mut().into_data(), real::<T>(LARGE))?;
        own::copy(
            &stream,
            Input::new(&large),
            Part::ALL,
            bordered.as_view_mut().block(..1, ..1)?,
        )?;
        own::copy(
            &stream,
            Input::new(&a),
            Part::ALL,
            bordered.as_view_mut().block(1.., 1..)?,
        )?;
        drop(a);
        let mut svd = self.iterate(bordered, basis, status)?;
        svd.values = self.load(Input::new(svd.values.as_view().block(1.., ..)?), Part::ALL)?;
        if basis.is_some() {
            for vectors in [&mut svd.u, &mut svd.v_adjoint] {
                *vectors = self.load(Input::new(vectors.as_view().block(1.., 1..)?), Part::ALL)?;
            }
        }
        Ok(svd)
    }

    /// rocSOLVER's QR iteration on the bidiagonal form.
    fn iterate<T: Scalar>(
        &self,
        mut a: Matrix<T>,
        basis: Option<Basis>,
        status: &mut Status,
    ) -> Result<Svd<T>> {
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        let (wanted, left, right) = match basis {
            None => (rocblas_svect::rocblas_svect_none, [0, 0], [0, 0]),
            Some(Basis::Thin) => (rocblas_svect::rocblas_svect_singular, [m, n], [n, n]),
            Some(Basis::Full) => (rocblas_svect::rocblas_svect_all, [m, m], [n, n]),
        };
        // The faster way ends with a matrix product.
        let mode = match self.is_far::<T>([m, n]) {
            true => rocblas_workmode::rocblas_inplace,
            false => rocblas_workmode::rocblas_outofplace,
        };
        let mut svd = Svd {
            // With no columns rocSOLVER writes nothing, and any basis will do.
            u: self.identity(left, count)?,
            values: vectors(&stream, n, count)?,
            v_adjoint: zeros(&stream, right, count)?,
        };
        let (mut beside, mut info) = (vectors(&stream, n, count)?, vectors(&stream, 1, count)?);
        let operands = (
            (
                a.as_view_mut(),
                svd.u.as_view_mut(),
                svd.v_adjoint.as_view_mut(),
            ),
            (
                svd.values.as_view_mut(),
                beside.as_view_mut(),
                info.as_view_mut(),
            ),
        );
        let call = self.call(if n == 0 { 0 } else { count });
        (call.waiting("an SVD")).run(operands, |h, ((a, u, v), (s, e, info)), count| {
            // SAFETY: all are packed, of the shapes that `wanted` asks for, and of sizes that were checked.
            unsafe { routines::gesvd(h, wanted, mode, m, n, a, s, u, v, e, info, count) }
        })?;
        own::note(&stream, &info, Problem::NoConvergence, status)?;
        Ok(svd)
    }

    /// Jacobi's method, which leaves `U·Σ`. A QR of that gives a `U` that is whole even where `Σ` is zero.
    fn rotate<T: Scalar>(
        &self,
        mut a: Matrix<T>,
        basis: Option<Basis>,
        status: &mut Status,
    ) -> Result<Svd<T>> {
        let (stream, n, count) = (self.stream(), a.layout().cols(), a.layout().batch_count());
        let mut v = self.identity([if basis.is_some() { n } else { 0 }, n], count)?;
        let norms = own::orthogonalize(&stream, &mut a, &mut v, status)?;
        let values = own::sort_columns(&stream, &norms, &norms)?.into_data();
        let values = Matrix::from_buffer(values, MatrixLayout::column_major(n, 1).batched(count))?;
        let (mut u, mut v_adjoint) = (vectors(&stream, 0, 0)?, vectors(&stream, 0, 0)?);
        if let Some(basis) = basis {
            let qr = self.queue_qr(&own::sort_columns(&stream, &a, &norms)?)?;
            let mut v = own::sort_columns(&stream, &v, &norms)?;
            own::align(&stream, &mut v, &qr.unchecked().r(Basis::Thin)?)?;
            u = qr.unchecked().q(basis)?;
            v_adjoint = self.load(Input::new(&v).adjoint_if(true), Part::ALL)?;
        }
        Ok(Svd {
            u,
            values,
            v_adjoint,
        })
    }
}
