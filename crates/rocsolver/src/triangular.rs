use rocblas::DiagType;
use rocblas::extension::triangular_parts;
use rocblas::sys::{rocblas_diagonal, rocblas_fill, rocblas_handle, rocblas_side};

use crate::call::{Block, as_input};
use crate::operand::{Input, check_square, vectors};
use crate::own::{self, Form, Part, Take};
use crate::routines::{self, In, LEFT, LOWER, Out, UPPER};
use crate::status::Status;
use crate::{
    FillMode, Matrix, MatrixView, MatrixViewMut, Operation, Pending, Result, RocSolver, Scalar,
    Triangular,
};

/// Up to this order rocBLAS substitutes. Beyond, it may multiply by inverses of blocks, which is less accurate.
pub(crate) const SMALL_ORDER: usize = 32;

/// # Triangular matrices
impl RocSolver {
    /// `A⁻¹`, with zeros in its other triangle.
    #[doc(alias("trtri", "trtri_strided_batched"))]
    pub fn triangular_inverse<T: Scalar>(&self, a: Triangular<'_, T>) -> Result<Matrix<T>> {
        self.checked(|| self.queue_triangular_inverse(a))
    }

    /// [`triangular_inverse`](Self::triangular_inverse) with no wait.
    pub fn queue_triangular_inverse<T: Scalar>(
        &self,
        a: Triangular<'_, T>,
    ) -> Result<Pending<Matrix<T>>> {
        let (a, fill, diag) = triangular_parts(a);
        let (a, stream) = (Input::new(a), self.stream());
        let (n, count) = (
            check_square("matrix a", a.layout())?,
            a.layout().batch_count(),
        );
        let diagonal = match diag {
            DiagType::NonUnit => Take::Keep,
            DiagType::Unit => Take::One,
        };
        let (part, fill) = match fill {
            FillMode::Lower => (Part([Take::Keep, diagonal, Take::Zero]), LOWER),
            FillMode::Upper => (Part([Take::Zero, diagonal, Take::Keep]), UPPER),
        };
        let mut packed = self.load(a, part)?;
        let (mut status, mut info) = (Status::new(&stream, count)?, vectors(&stream, 1, count)?);
        own::inspect(&stream, packed.as_view(), Form::Triangular, &mut status)?;
        let operands = (packed.as_view_mut(), info.as_view_mut());
        self.call(count).run(operands, |h, (a, info), count| {
            // SAFETY: `load` has checked the size of the packed matrix, and each member has an `info`.
            unsafe { routines::trtri(h, fill, n, a, info, count) }
        })?;
        own::inspect(&stream, packed.as_view(), Form::General, &mut status)?;
        Ok(status.with(self.reorder(packed, a.layout().order())?))
    }

    /// Queues [`Substitution::run`].
    ///
    /// # Safety
    ///
    /// Both must be column-major and of sizes that rocSOLVER can work on. `a` must be the square on that side of
    /// `b`, and one matrix or as many.
    pub(crate) unsafe fn substitute<T: Scalar>(
        &self,
        how: Substitution,
        a: MatrixView<'_, T>,
        b: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let (shape, call) = (b.layout().shape(), self.call(b.layout().batch_count()));
        // SAFETY: the caller's promise.
        call.composite().run((a, b), |h, (a, b), count| unsafe {
            how.run(h, shape, a, b, count)
        })
    }
}

/// `B ← op(A)⁻¹·B` or `B·op(A)⁻¹`. If `op` conjugates, the diagonal must be real: rocBLAS may leave it as it is.
#[derive(Clone, Copy)]
pub(crate) struct Substitution(
    pub(crate) rocblas_side,
    pub(crate) rocblas_fill,
    pub(crate) Operation,
    pub(crate) rocblas_diagonal,
);

impl Substitution {
    /// Halves the triangle until it is [small](SMALL_ORDER), so that most of the work is in matrix products.
    ///
    /// # Safety
    ///
    /// That of [`routines`]. `b` is `m × n`, and `a` the square on that side of it.
    pub(crate) unsafe fn run<T: Scalar>(
        self,
        h: rocblas_handle,
        [m, n]: [usize; 2],
        a: In<T>,
        b: Out<T>,
        count: usize,
    ) -> rocblas::Result<()> {
        let Self(side, fill, op, diagonal) = self;
        let (is_left, is_lower) = (side == LEFT, fill == LOWER);
        let [plain, raw_op] = [Operation::None, op].map(routines::operation::<T>);
        let order = if is_left { m } else { n };
        if order <= SMALL_ORDER {
            // SAFETY: the caller's promise.
            return unsafe { routines::trsm(h, side, fill, raw_op, diagonal, m, n, a, b, count) };
        }
        let half = (order / 2).next_multiple_of(SMALL_ORDER);
        let corner = if is_lower {
            a.at(half, 0)
        } else {
            a.at(0, half)
        };
        let mut halves = [(0, half), (half, order - half)];
        if (is_lower == (op == Operation::None)) != is_left {
            halves.reverse();
        }
        let [first, second] = halves.map(|(start, len)| match is_left {
            true => ([len, n], a.at(start, start), b.at(start, 0)),
            false => ([m, len], a.at(start, start), b.at(0, start)),
        });
        let (ops, left, right) = match is_left {
            true => ([raw_op, plain], corner, as_input(first.2)),
            false => ([plain, raw_op], as_input(first.2), corner),
        };
        let ([rows, cols], terms) = (second.0, halves[0].1);
        // SAFETY: all are blocks of the caller's matrices. `op(corner)` leads from the first half to the second.
        unsafe {
            self.run(h, first.0, first.1, first.2, count)?;
            routines::subtract_product(h, ops, rows, cols, terms, left, right, second.2, count)?;
            self.run(h, second.0, second.1, second.2, count)
        }
    }
}
