//! Takes a checked product past rocBLAS's [faults]. An ordinary one is a single call.
//! Others are restated, cut into several calls, or given to a kernel of ours.

use std::ops::Range;

use bytemuck::Zeroable;
use hip::{HipSlice, HipView, HipViewMut};

use super::{MOST_COLUMNS, pieces};
use crate::faults::{self, Platform};
use crate::operand::{Checked, Matrix, Shape, size};
use crate::options::Raw;
use crate::{Element, Error, GemmInput, Operation, Result, RocBlas, bf16, own};

/// No tile of a kernel has more rows or columns than this, nor more terms than half of it.
const LARGEST_TILE: usize = 512;

/// `count` products, with operands that hold these sizes.
pub(crate) struct Gemm<'a, I: GemmInput<O>, O: Element> {
    pub(crate) transa: Operation,
    pub(crate) transb: Operation,
    pub(crate) m: usize,
    pub(crate) n: usize,
    pub(crate) k: usize,
    pub(crate) count: usize,
    pub(crate) alpha: I::Compute,
    pub(crate) beta: I::Compute,
    pub(crate) a: Checked<HipView<'a, I>>,
    pub(crate) b: Checked<HipView<'a, I>>,
    pub(crate) c: Checked<HipViewMut<'a, O>>,
}

impl<I: GemmInput<O>, O: Element> Gemm<'_, I, O> {
    #[inline]
    pub(crate) fn run(mut self, blas: &RocBlas) -> Result<()> {
        if self.is_plain(blas.platform) {
            self.call(blas)
        } else {
            self.run_with_care(blas)
        }
    }

    /// Whether one call of rocBLAS gets it right as it stands.
    #[inline]
    pub(crate) fn is_plain(&self, platform: Platform) -> bool {
        let needs_care = || {
            self.is_far(platform)
                || self.has_far_members()
                || self.n > self.most_columns(platform)
                || self.overread_factors(platform) != [false; 2]
                || self.is_rounded_twice()
        };
        [self.m, self.n, self.count].contains(&0) || !needs_care()
    }

    #[cold]
    fn run_with_care(&mut self, blas: &RocBlas) -> Result<()> {
        if self.is_far(blas.platform) {
            return own::multiply(&blas.stream(), self);
        }
        let [copies_a, copies_b] = self.overread_factors(blas.platform);
        let a = copies_a
            .then(|| Transposed::new(blas, &self.a, [self.m, self.k], self.count))
            .transpose()?;
        let b = copies_b
            .then(|| Transposed::new(blas, &self.b, [self.n, self.k], self.count))
            .transpose()?;
        let mut whole = self.part(0..self.count, 0..self.n);
        if let Some(a) = &a {
            (whole.transa, whole.a) = (Operation::Transpose, a.shape.read(&a.data)?);
        }
        if let Some(b) = &b {
            (whole.transb, whole.b) = (Operation::None, b.shape.read(&b.data)?);
        }
        let most_members = if whole.has_far_members() {
            1
        } else {
            whole.count
        };
        for members in pieces(whole.count, most_members) {
            for columns in pieces(whole.n, whole.most_columns(blas.platform)) {
                let mut part = whole.part(members.clone(), columns);
                if part.is_rounded_twice() && !part.avoid_gemv() {
                    own::multiply(&blas.stream(), &mut part)?;
                } else {
                    part.call(blas)?;
                }
            }
        }
        Ok(())
    }

    /// These columns of these products.
    fn part(&mut self, members: Range<usize>, columns: Range<usize>) -> Gemm<'_, I, O> {
        let [row_of_b, column_of_b] = self.transb.apply([0, columns.start]);
        Gemm {
            n: columns.len(),
            count: members.len(),
            a: self.a.starting_at([0, 0], members.start),
            b: self.b.starting_at([row_of_b, column_of_b], members.start),
            c: self.c.starting_at([0, columns.start], members.start),
            ..*self
        }
    }

    /// One call of rocBLAS, or of our kernel if it has none.
    #[inline]
    fn call(&mut self, blas: &RocBlas) -> Result<()> {
        let (transa, transb, alpha, beta) =
            (self.transa.raw(), self.transb.raw(), self.alpha, self.beta);
        let (m, n, k, count) = (
            size(self.m)?,
            size(self.n)?,
            size(self.k)?,
            size(self.count)?,
        );
        let operands = (self.a, self.b, self.c.starting_at([0, 0], 0));
        let outcome = blas.gemm_call().run(operands, |h, (a, b, c)| {
            // rocBLAS would cut or refuse a stride that it never takes.
            let [stride_a, stride_b, stride_c] = [a.stride, b.stride, c.stride].map(|stride| if count > 1 { stride } else { 0 });
            // SAFETY: the operands hold these sizes, and `run` has ordered them and locked the handle.
            #[rustfmt::skip]
            return unsafe {
                I::STRIDED(
                    h, transa, transb, m, n, k, &alpha, a.ptr, a.step, stride_a, b.ptr, b.step, stride_b,
                    &beta, c.ptr, c.step, stride_c, count,
                )
            };
        });
        match outcome {
            Err(Error::NotSupported { .. }) => own::multiply(&blas.stream(), self),
            outcome => outcome,
        }
    }

    /// Whether it meets [`faults::FAR_COLUMNS`].
    #[inline]
    fn is_far(&self, platform: Platform) -> bool {
        let Self { m, n, k, .. } = *self;
        let matrices = [
            (
                self.a.steps.step,
                self.transa.apply([m, k])[1],
                size_of::<I>(),
            ),
            (
                self.b.steps.step,
                self.transb.apply([k, n])[1],
                size_of::<I>(),
            ),
            (self.c.steps.step, n, size_of::<O>()),
        ];
        let overflows = |(ld, columns, bytes): (i64, usize, usize)| {
            // hipBLASLt's kernels also find the columns of a tile that lie beyond the matrix.
            let reached = match columns {
                2.. if platform.uses_hipblaslt => LARGEST_TILE / 2,
                _ => columns.min(LARGEST_TILE / 2),
            };
            (ld as usize).saturating_mul(reached * bytes) > i32::MAX as usize
        };
        faults::FAR_COLUMNS.is_present()
            && (m.max(n).max(k) > i32::MAX as usize || matrices.into_iter().any(overflows))
    }

    /// Whether it meets [`faults::CUT_BATCH_STRIDES`]. Memory holds few matrices that far apart.
    #[inline]
    fn has_far_members(&self) -> bool {
        let strides = [
            self.a.steps.stride,
            self.b.steps.stride,
            self.c.steps.stride,
        ];
        faults::CUT_BATCH_STRIDES.is_present()
            && strides.iter().any(|&stride| stride > i32::MAX.into())
    }

    /// How many columns one call may have, for [`faults::SHORT_GRID`].
    #[inline]
    fn most_columns(&self, platform: Platform) -> usize {
        if !platform.is_gfx12 || !faults::SHORT_GRID.is_present() {
            return usize::MAX;
        }
        // For these products rocBLAS has kernels whose tile is one column, and which split a long sum
        // among up to 60 workgroups. Those lie along the same dimension of the grid.
        let splits_sums =
            size_of::<I>() == 2 && self.transa == Operation::None && self.transb != Operation::None;
        let workgroups = if splits_sums {
            (self.k / 128).clamp(1, 60)
        } else {
            1
        };
        MOST_COLUMNS / workgroups / LARGEST_TILE * LARGEST_TILE
    }

    /// Whether `A` and `B` meet [`faults::UNBOUNDED_LOADS`].
    #[inline]
    fn overread_factors(&self, platform: Platform) -> [bool; 2] {
        let is_exposed =
            platform.uses_hipblaslt && platform.is_gfx12 && size_of::<I>() <= 2 && self.k > 0;
        let tile = LARGEST_TILE / size_of::<I>();
        let is_ragged =
            |lines: usize| !lines.is_multiple_of(tile) || !self.k.is_multiple_of(tile / 2);
        let is_overread =
            |lines| is_exposed && faults::UNBOUNDED_LOADS.is_present() && is_ragged(lines);
        [
            self.transa == Operation::None && is_overread(self.m),
            self.transb != Operation::None && is_overread(self.n),
        ]
    }

    /// Whether it meets [`faults::GEMV_ROUNDS_TWICE`].
    #[inline]
    fn is_rounded_twice(&self) -> bool {
        O::DATA_TYPE == bf16::DATA_TYPE
            && (self.m == 1 || self.n == 1)
            && self.beta != I::Compute::zeroed()
            && faults::GEMV_ROUNDS_TWICE.is_present()
    }

    /// Restates a real product of one row or column so that it does not go to `gemv`, if it can.
    fn avoid_gemv(&mut self) -> bool {
        if self.transb != Operation::None {
            self.transb = Operation::ConjugateTranspose;
        } else if self.m == 1 && self.transa != Operation::None {
            self.transa = Operation::ConjugateTranspose;
        } else if faults::GEMV_TAKES_EVERY_VECTOR.is_present() {
            if self.n > 1 {
                return false;
            }
            (self.transb, self.b.steps.step) = (Operation::ConjugateTranspose, 1);
        }
        true
    }
}

/// The transpose of a factor.
struct Transposed<T> {
    data: HipSlice<T>,
    shape: Matrix,
}

impl<T: Element> Transposed<T> {
    /// `factor` is that of a [`Gemm`], in which it is stored as `count` matrices of `lines × k`.
    fn new(
        blas: &RocBlas,
        factor: &Checked<HipView<'_, T>>,
        [lines, k]: [usize; 2],
        count: usize,
    ) -> Result<Self> {
        let (distinct, stride) = if factor.steps.stride == 0 {
            (1, 0)
        } else {
            (count, lines * k)
        };
        Ok(Self {
            // SAFETY: a `Gemm`'s factor holds its sizes.
            data: unsafe { own::transpose(&blas.stream(), factor, [lines, k], distinct) }?,
            shape: Matrix::new("copy of a factor", [k, lines], k).batched(count, stride),
        })
    }
}
