//! Takes a checked product past rocBLAS's [faults]. An ordinary one is a single call.
//! Others are restated, cut into several calls, or given to a kernel of ours.

use std::ops::Range;

use bytemuck::Zeroable;
use hip::matrix::Product;

use super::{MOST_COLUMNS, pieces};
use crate::faults::{self, Platform};
use crate::operand::{Steps, by_columns, size};
use crate::options::Raw;
use crate::own::{self, Terms};
use crate::sys::rocblas_operation;
use crate::{
    Element, Error, GemmInput, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut, Operation,
    Result, RocBlas, VectorView, VectorViewMut, bf16,
};

/// No tile of a kernel has more rows or columns than this, nor more terms than half of it.
const LARGEST_TILE: usize = 512;

/// Whether the columns of one tile, whose elements have this many `bytes`, are beyond 32-bit offsets.
#[inline]
pub(crate) fn has_far_columns(steps: Steps, bytes: usize, platform: Platform) -> bool {
    // hipBLASLt's kernels also find the columns of a tile that lie beyond the matrix.
    let reached = match steps.lines {
        2.. if platform.uses_hipblaslt => LARGEST_TILE / 2,
        columns => columns.min(LARGEST_TILE / 2),
    };
    steps.leading_dimension.saturating_mul(reached * bytes) > i32::MAX as usize
}

/// `C ← α·A·B + β·C` for each matrix of `C`, which is column-major. The shapes and batches agree.
pub(crate) struct Gemm<'a, I: GemmInput<O>, O: Element> {
    pub(crate) alpha: I::Compute,
    pub(crate) beta: I::Compute,
    pub(crate) a: MatrixInput<'a, I>,
    pub(crate) b: MatrixInput<'a, I>,
    pub(crate) c: MatrixViewMut<'a, O>,
}

impl<'a, I: GemmInput<O>, O: Element> Gemm<'a, I, O> {
    #[inline]
    pub(super) fn new(
        alpha: I::Compute,
        a: MatrixInput<'a, I>,
        b: MatrixInput<'a, I>,
        beta: I::Compute,
        c: MatrixViewMut<'a, O>,
    ) -> Result<Self> {
        Product::new(a.layout(), b.layout(), c.layout())?;
        let (c, flips) = by_columns(c);
        let [a, b] = if flips { [b, a] } else { [a, b] }.map(|it| it.transposed_if(flips));
        Ok(Self {
            alpha,
            beta,
            a,
            b,
            c,
        })
    }

    /// `m`, `n`, `k` and the number of products.
    #[inline]
    pub(crate) fn sizes(&self) -> [usize; 4] {
        let c = self.c.layout();
        [c.rows(), c.cols(), self.a.layout().cols(), c.batch_count()]
    }

    #[inline]
    pub(super) fn steps(&self) -> [Steps; 3] {
        [self.a.layout(), self.b.layout(), self.c.layout()].map(Steps::of)
    }

    #[inline]
    pub(super) fn operations(&self) -> [Option<Operation>; 2] {
        [self.a.operation(), self.b.operation()]
    }

    /// The operations and the sizes as rocBLAS takes them. Only in an empty product may a factor have none.
    #[inline]
    pub(super) fn arguments(&self) -> Result<([rocblas_operation; 2], [i64; 4])> {
        let [m, n, k, count] = self.sizes();
        let operations = self.operations().map(|op| op.unwrap_or_default().raw());
        Ok((operations, [size(m)?, size(n)?, size(k)?, size(count)?]))
    }

    #[inline]
    pub(super) fn run(mut self, blas: &RocBlas) -> Result<()> {
        if self.is_plain(blas.platform) {
            self.call(blas)
        } else {
            self.run_with_care(blas)
        }
    }

    /// Whether one call of rocBLAS gets it right as it stands.
    #[inline]
    pub(super) fn is_plain(&self, platform: Platform) -> bool {
        let [m, n, _, count] = self.sizes();
        let needs_care = || {
            self.is_far(platform)
                || self.operations().contains(&None)
                || self.has_far_members()
                || n > self.most_columns(platform)
                || self.overread_factors(platform) != [false; 2]
                || self.is_rounded_twice()
                || self.is_padded()
                || self.loses_subnormals(platform)
                || self.has_one_byte_term(platform)
        };
        [m, n, count].contains(&0) || !needs_care()
    }

    #[cold]
    fn run_with_care(&mut self, blas: &RocBlas) -> Result<()> {
        if self.is_far(blas.platform) || self.has_one_byte_term(blas.platform) {
            return own::multiply(&blas.stream(), self);
        }
        if self.is_padded() {
            return self.run_as_matvec(blas);
        }
        if self.loses_subnormals(blas.platform) {
            return self.run_widened(blas);
        }
        let (mut spare_a, mut spare_b) = (None, None);
        let [overreads_a, overreads_b] = self.overread_factors(blas.platform);
        let a = match overreads_a {
            true => own::copy(&blas.stream(), self.a.transposed_if(true), &mut spare_a)?
                .transposed_if(true),
            false => self.a.with_operation(blas, &mut spare_a)?.0,
        };
        let b = match overreads_b {
            true => self.b.plain(blas, &mut spare_b)?,
            false => self.b.with_operation(blas, &mut spare_b)?.0,
        };
        let ([_, n, _, count], c) = (self.sizes(), self.c.reborrow());
        let mut whole = Gemm { a, b, c, ..*self };
        for members in pieces(count, if whole.has_far_members() { 1 } else { count }) {
            for columns in pieces(n, whole.most_columns(blas.platform)) {
                let mut part = whole.part(&members, columns)?;
                if part.avoid_faulty_gemv() {
                    part.call(blas)?;
                } else {
                    own::multiply(&blas.stream(), &mut part)?;
                }
            }
        }
        Ok(())
    }

    /// These columns of these products.
    fn part(&mut self, members: &Range<usize>, columns: Range<usize>) -> Result<Gemm<'_, I, O>> {
        let [mut a, mut b] = [self.a, self.b.columns(&columns)?];
        for factor in [&mut a, &mut b] {
            if factor.layout().batch_count() > 1 {
                factor.view = factor.view.batches(members.clone())?;
            }
        }
        let c = self
            .c
            .reborrow()
            .batches(members.clone())?
            .block(.., columns)?;
        Ok(Gemm { a, b, c, ..*self })
    }

    /// One call of rocBLAS, or of our kernel if it has none.
    #[inline]
    fn call(&mut self, blas: &RocBlas) -> Result<()> {
        let (([op_a, op_b], [m, n, k, count]), alpha, beta) =
            (self.arguments()?, self.alpha, self.beta);
        let operands = (self.a, self.b, self.c.reborrow());
        // SAFETY: the views have these sizes, and a factor with fewer than `count` matrices has a stride of 0.
        let outcome = blas.gemm_call().run(operands, |h, (a, b, c)| unsafe {
            I::STRIDED(
                h, op_a, op_b, m, n, k, &alpha, a.ptr, a.step, a.stride, b.ptr, b.step, b.stride,
                &beta, c.ptr, c.step, c.stride, count,
            )
        });
        match outcome {
            Err(Error::NotSupported { .. }) => own::multiply(&blas.stream(), self),
            outcome => outcome,
        }
    }

    /// Gives a product that [is padded](Self::is_padded) to our kernel for a matrix and a vector.
    fn run_as_matvec(&mut self, blas: &RocBlas) -> Result<()> {
        let ([_, n, k, count], c) = (self.sizes(), self.c.reborrow());
        let (a, b, c) = match n == 1 && !self.a.is_row_major() {
            true => (self.a, self.b.view, c),
            false => (
                self.b.transposed_if(true),
                self.a.view.transposed(),
                c.transposed(),
            ),
        };
        let [incx, incy] = [b.layout(), c.layout()].map(|column| column.strides()[0] as isize);
        let all = Terms::Batch(
            count,
            [b.layout(), c.layout()].map(|it| Steps::of(it).stride),
        );
        let x = VectorView::new(b.data(), k, incx)?;
        let y = VectorViewMut::new(c.into_data(), a.layout().rows(), incy)?;
        // SAFETY: `x` and `y` are the first members of `b` and `c`, which are batches of one column with
        // these strides, and whose shapes agree with that of `a`.
        unsafe { own::matvec(&blas.stream(), [self.alpha, self.beta], a, x, y, all) }
    }

    /// Whether it meets [`faults::FAR_COLUMNS`].
    #[inline]
    fn is_far(&self, platform: Platform) -> bool {
        let [m, n, k, _] = self.sizes();
        let bytes = [size_of::<I>(), size_of::<I>(), size_of::<O>()];
        let overflows = |(steps, bytes)| has_far_columns(steps, bytes, platform);
        faults::FAR_COLUMNS.is_present()
            && (m.max(n).max(k) > i32::MAX as usize
                || self.steps().into_iter().zip(bytes).any(overflows))
    }

    /// Whether it meets [`faults::CUT_BATCH_STRIDES`]. Memory holds few matrices that far apart.
    #[inline]
    fn has_far_members(&self) -> bool {
        let is_far = |steps: &Steps| steps.stride > i32::MAX as usize;
        faults::CUT_BATCH_STRIDES.is_present() && self.steps().iter().any(is_far)
    }

    /// How many columns one call may have, for [`faults::SHORT_GRID`].
    #[inline]
    fn most_columns(&self, platform: Platform) -> usize {
        if !platform.is_gfx12 || !faults::SHORT_GRID.is_present() {
            return usize::MAX;
        }
        // For these products rocBLAS has kernels whose tile is one column, and which split a long sum
        // among up to 60 workgroups. Those lie along the same dimension of the grid.
        let splits_sums = size_of::<I>() == 2 && !self.a.is_row_major() && self.b.is_row_major();
        let workgroups = if splits_sums {
            (self.sizes()[2] / 128).clamp(1, 60)
        } else {
            1
        };
        MOST_COLUMNS / workgroups / LARGEST_TILE * LARGEST_TILE
    }

    /// Whether `A` and `B` meet [`faults::UNBOUNDED_LOADS`].
    #[inline]
    fn overread_factors(&self, platform: Platform) -> [bool; 2] {
        let [m, n, k, _] = self.sizes();
        let is_exposed =
            platform.uses_hipblaslt && platform.is_gfx12 && size_of::<I>() <= 2 && k > 0;
        let tile = LARGEST_TILE / size_of::<I>();
        let is_ragged = |lines: usize| !lines.is_multiple_of(tile) || !k.is_multiple_of(tile / 2);
        let is_overread =
            |lines| is_exposed && faults::UNBOUNDED_LOADS.is_present() && is_ragged(lines);
        [
            !self.a.is_row_major() && is_overread(m),
            self.b.is_row_major() && is_overread(n),
        ]
    }

    /// Whether it meets [`faults::ONE_BYTE_TERM`].
    #[inline]
    fn has_one_byte_term(&self, platform: Platform) -> bool {
        size_of::<I>() == 1
            && self.sizes()[2] == 1
            && platform.uses_hipblaslt
            && faults::ONE_BYTE_TERM.is_present()
    }

    /// Whether it meets [`faults::GEMV_ROUNDS_TWICE`].
    #[inline]
    fn is_rounded_twice(&self) -> bool {
        O::DATA_TYPE == bf16::DATA_TYPE
            && self.sizes()[..2].contains(&1)
            && self.beta != I::Compute::zeroed()
            && faults::GEMV_ROUNDS_TWICE.is_present()
    }

    /// Whether it may go to the `gemv` that has [`faults::PADDED_SUMS`]. That takes no conjugated factor.
    #[inline]
    fn is_padded(&self) -> bool {
        let ([m, n, k, _], [op_a, op_b]) = (self.sizes(), self.operations());
        let is_by_columns =
            (n == 1 && op_a == Some(Operation::None)) || (m == 1 && self.b.is_row_major());
        is_by_columns
            && op_b != Some(Operation::ConjugateTranspose)
            && O::DATA_TYPE != i32::DATA_TYPE
            && faults::is_padded::<I>(k)
    }

    /// Restates a real product of one row or column that `gemv` would get wrong, so that it does not go
    /// there. Returns whether rocBLAS can now take it.
    pub(super) fn avoid_faulty_gemv(&mut self) -> bool {
        let [m, n, k, _] = self.sizes();
        if !self.is_rounded_twice() && !self.is_padded() {
            return true;
        }
        if n == 1
            && !self.b.is_row_major()
            && (self.is_padded() || faults::GEMV_TAKES_EVERY_VECTOR.is_present())
        {
            // One contiguous column is also a row-major matrix.
            let (stored, count) = (self.b.layout(), self.b.layout().batch_count());
            let rows = MatrixLayout::row_major(k, 1)
                .batched(count)
                .with_batch_stride(stored.batch_stride());
            self.b.view = MatrixView::from_view(self.b.view.data(), rows).unwrap_or(self.b.view);
        }
        if self.b.is_row_major() {
            self.b.is_conjugated = true;
        } else if m == 1 && self.a.is_row_major() {
            self.a.is_conjugated = true;
        } else {
            return !faults::GEMV_TAKES_EVERY_VECTOR.is_present();
        }
        true
    }
}
