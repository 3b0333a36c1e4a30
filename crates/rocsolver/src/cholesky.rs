use rocblas::sys::rocblas_handle;

use crate::call::{Block, as_input};
use crate::factors::{Factors, solving_methods};
use crate::operand::{Input, check_square, vectors};
use crate::own::{self, Form, Part};
use crate::routines::{self, LOWER, NON_UNIT, Out, RIGHT};
use crate::status::{Problem, Status};
use crate::triangular::{SMALL_ORDER, Substitution};
use crate::{
    Determinant, FillMode, Matrix, MatrixInput, MatrixLayout, MatrixViewMut, Operation, Pending,
    Result, RocSolver, Scalar, faults,
};

/// `A = L·Lᴴ`, from [`RocSolver::cholesky`].
#[derive(Debug)]
pub struct Cholesky<T> {
    factors: Factors<T>,
}

/// # Cholesky
impl RocSolver {
    /// Factorises a positive definite matrix, which is symmetric or Hermitian. Only this triangle is read.
    #[doc(alias("potrf", "potrf_strided_batched", "llt"))]
    pub fn cholesky<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Cholesky<T>> {
        self.checked(|| self.queue_cholesky(fill, a))
    }

    /// [`cholesky`](Self::cholesky) with no wait.
    pub fn queue_cholesky<'a, T: Scalar>(
        &self,
        fill: FillMode,
        a: impl Into<MatrixInput<'a, T>>,
    ) -> Result<Pending<Cholesky<T>>> {
        let a = Input::new(a);
        check_square("matrix a", a.layout())?;
        let lower = self.lower_factor(a.by_lower(fill), a.layout().batch_count())?;
        lower.then(|packed, _| {
            let factors = Factors::new(self, packed, a.layout());
            Ok(Cholesky { factors })
        })
    }

    /// The packed `L` of the square `a`, which is one matrix or `count` of them.
    pub(crate) fn lower_factor<T: Scalar>(
        &self,
        a: Input<'_, T>,
        count: usize,
    ) -> Result<Pending<Matrix<T>>> {
        let (stream, n) = (self.stream(), a.layout().rows());
        self.check_size::<T>([n, n])?;
        let layout = MatrixLayout::column_major(n, n).batched(count);
        let mut packed = self.copy_as(a, Part::HERMITIAN_LOWER, layout)?;
        let is_split = n > SMALL_ORDER && faults::RACING_ROOT.is_present();
        let blocks = if is_split { n.div_ceil(SMALL_ORDER) } else { 1 };
        let mut status = Status::new(&stream, count)?;
        // One for each member, and that again for each further diagonal block.
        let mut info = vectors(&stream, 1, count * blocks)?;
        let operands = (packed.as_view_mut(), info.as_view_mut());
        let call = self.call(count);
        let call = if is_split { call.composite() } else { call };
        // SAFETY: the size of the packed matrix was checked, and each block of each member has an `info`.
        call.run(operands, |h, (a, info), members| unsafe {
            match is_split {
                true => factorize_by_halves(h, n, a, (info, count), members),
                false => routines::potrf(h, n, a, info, members),
            }
        })?;
        own::note(&stream, &info, Problem::NotPositiveDefinite, &mut status)?;
        own::inspect(&stream, packed.as_view(), Form::Cholesky, &mut status)?;
        Ok(status.with(packed))
    }
}

/// `potrf`, for [`faults::RACING_ROOT`]. The `info` of each diagonal block is `info_step` after that of the last.
///
/// # Safety
///
/// That of [`routines`].
unsafe fn factorize_by_halves<T: Scalar>(
    h: rocblas_handle,
    n: usize,
    a: Out<T>,
    (info, info_step): (Out<i32>, usize),
    count: usize,
) -> rocblas::Result<()> {
    let half = (n / 2).next_multiple_of(SMALL_ORDER);
    let (corner, rest) = (a.at(half, 0), a.at(half, half));
    let later_info = info.at(half / SMALL_ORDER * info_step, 0);
    let divide = Substitution(RIGHT, LOWER, Operation::ConjugateTranspose, NON_UNIT);
    // SAFETY: all are blocks of the caller's matrix.
    unsafe {
        if n <= SMALL_ORDER {
            return routines::potrf(h, n, a, info, count);
        }
        factorize_by_halves(h, half, a, (info, info_step), count)?;
        divide.run(h, [n - half, half], as_input(a), corner, count)?;
        routines::subtract_square(h, n - half, half, as_input(corner), rest, count)?;
        factorize_by_halves(h, n - half, rest, (later_info, info_step), count)
    }
}

impl<T: Scalar> Cholesky<T> {
    solving_methods!("potrs", "potri");

    /// The determinant of `A`.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let (stream, packed) = (self.factors.solver.stream(), &self.factors.packed);
        // SAFETY: the factor is square.
        unsafe { own::determinant(&stream, packed, Form::Cholesky, None, None) }
    }

    /// `L`, whichever triangle of `A` was given.
    pub fn l(&self) -> Result<Matrix<T>> {
        self.factors.extract(Part::LOWER, self.factors.shape())
    }

    fn substitute(&self, b: MatrixViewMut<'_, T>) -> Result<()> {
        let [n, sides] = b.layout().shape();
        let call = self.factors.solver.call(b.layout().batch_count());
        call.run((self.factors.packed.as_view(), b), |h, (a, b), count| {
            // SAFETY: `Factors` has checked `b` against the factor.
            unsafe { routines::potrs(h, n, sides, a, b, count) }
        })
    }
}
