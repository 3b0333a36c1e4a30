//! Gaussian elimination. rocSOLVER does the part in which it chooses pivots rightly, and our kernels and rocBLAS the rest.

use std::ops::Range;

use rocblas::extension::{MOST_COLUMNS, has_short_grid};

use crate::call::{Block, as_input};
use crate::operand::uninitialized;
use crate::own::{self, Form};
use crate::routines::{self, LEFT, LOWER, UNIT};
use crate::status::Status;
use crate::triangular::{SMALL_ORDER, Substitution};
use crate::{Matrix, MatrixViewMut, Operation, Pending, Result, RocSolver, Scalar, faults};

/// Up to this many columns, our kernel takes a matrix whole. Such a one may lie too far apart for matrix products.
const NARROW: usize = 64;

impl RocSolver {
    /// Replaces `a` with its LU factors, and returns the pivots.
    ///
    /// # Safety
    ///
    /// `a` must be column-major, and each matrix with its padding of a size that rocSOLVER can work on.
    pub(crate) unsafe fn eliminate<T: Scalar>(
        &self,
        mut a: MatrixViewMut<'_, T>,
        is_pivoted: bool,
    ) -> Result<Pending<Matrix<i32>>> {
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        let is_too_wide = n > MOST_COLUMNS && has_short_grid(self.blas());
        // SAFETY: each branch writes every status, and a pivot for each step. Those are all that it has room for,
        // and the caller vouches for `a`.
        let (pivots, mut status) = unsafe {
            let mut pivots = uninitialized(&stream, [m.min(n), 1], count)?;
            let mut status = Status::uninitialized(&stream, count)?;
            let a = a.reborrow();
            if m == 0 || n == 0 || is_too_wide || !is_pivoted && self.is_far::<T>([m, n]) {
                own::lu(&stream, a, 0..n, is_pivoted, &mut pivots, &mut status)?;
            } else if is_pivoted {
                self.eliminate_by_panels(a, &mut pivots, &mut status)?;
            } else {
                own::keep_rows(&stream, &mut pivots)?;
                (self.call(count)).run((a, status.as_info()), |h, (a, info), count| {
                    routines::getrf_npvt(h, m, n, a, info, count)
                })?;
            }
            (pivots, status)
        };
        own::inspect(&stream, a.as_view(), Form::Lu, &mut status)?;
        Ok(status.with(pivots))
    }

    /// # Safety
    ///
    /// That of [`eliminate`](Self::eliminate). `a` must not be empty, and `pivots` be packed, with one for each step of
    /// each member.
    unsafe fn eliminate_by_panels<T: Scalar>(
        &self,
        mut a: MatrixViewMut<'_, T>,
        pivots: &mut Matrix<i32>,
        status: &mut Status,
    ) -> Result<()> {
        let (stream, [m, n], count) = (self.stream(), a.layout().shape(), a.layout().batch_count());
        let wave = self.context().properties().warp_size() as usize;
        let sound = faults::soundly_pivoted_columns([m, n], wave);
        // SAFETY: every panel lies in `a`, and has a pivot for each column unless it is all of `a`.
        unsafe {
            if sound == 0 && n <= NARROW {
                return own::lu(&stream, a, 0..n, true, pivots, status);
            }
            if sound > 0 {
                // Of far matrices only narrow ones get here, which the routine for one takes with no matrix product.
                let is_batched =
                    m <= faults::MOST_IN_REGISTERS || count > 1 && !self.is_far::<T>([m, n]);
                let call = self.call(count);
                let call = if is_batched { call } else { call.one_by_one() };
                let operands = (a.reborrow(), pivots.as_view_mut(), status.as_info());
                call.run(operands, |h, (a, pivots, info), count| match is_batched {
                    true => routines::getrf(h, m, sound, a, pivots, info, count),
                    false => routines::getrf_one(h, m, sound, a, pivots, info),
                })?;
                self.update_around(a.reborrow(), 0..sound, pivots)?;
            }
            for first in (sound..m.min(n)).step_by(SMALL_ORDER) {
                let panel = first..m.min(n).min(first + SMALL_ORDER);
                own::lu(&stream, a.reborrow(), panel.clone(), true, pivots, status)?;
                self.update_around(a.reborrow(), panel, pivots)?;
            }
        }
        Ok(())
    }

    /// Applies the elimination that was done in the columns `panel` to all others.
    ///
    /// # Safety
    ///
    /// That of [`eliminate_by_panels`](Self::eliminate_by_panels). `panel` must be all columns, or have a pivot for each.
    unsafe fn update_around<T: Scalar>(
        &self,
        mut a: MatrixViewMut<'_, T>,
        panel: Range<usize>,
        pivots: &Matrix<i32>,
    ) -> Result<()> {
        let ([m, n], count) = (a.layout().shape(), a.layout().batch_count());
        let (first, end, width) = (panel.start, panel.end, panel.len());
        if width < n {
            // SAFETY: the caller's promise.
            unsafe { own::exchange_rows(&self.stream(), a.reborrow(), panel, pivots) }?;
        }
        if end == n {
            return Ok(());
        }
        let divide = Substitution(LEFT, LOWER, Operation::None, UNIT);
        let plain = [Operation::None; 2].map(routines::operation::<T>);
        self.call(count).composite().run(a, |h, a, count| {
            let (diagonal, right) = (as_input(a.at(first, first)), a.at(first, end));
            let (below, rest) = (as_input(a.at(end, first)), a.at(end, end));
            // SAFETY: all are blocks of the caller's matrix, and none that is written overlaps another.
            unsafe {
                divide.run(h, [width, n - end], diagonal, right, count)?;
                let ([rows, cols], right) = ([m - end, n - end], as_input(right));
                routines::subtract_product(h, plain, rows, cols, width, below, right, rest, count)
            }
        })
    }
}
