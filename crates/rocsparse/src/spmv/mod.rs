//! The product of a sparse matrix and a vector.

mod call;

use std::marker::PhantomData;

use hip::HipSlice;
use hip::interop::workspace;

use self::call::Call;
use crate::dense::{Dense, DenseMut, check_readable};
use crate::descriptor::SparseDescriptor;
use crate::error::check_shape;
use crate::faults::{self, fits_grid};
use crate::matrix::Pattern;
use crate::spmm::multiply_ourselves;
use crate::sys::{rocsparse_spmv_alg, rocsparse_spmv_stage};
use crate::{Element, Index, Result, RocSparse, SparseView, VectorView, VectorViewMut};

/// rocSPARSE's analysis of a structure, for products with vectors. It comes from [`RocSparse::plan_spmv`].
///
/// It serves every matrix that shares that structure, whatever its values are by then.
#[derive(Debug)]
pub struct SpmvPlan<T, I = i32> {
    sparse: RocSparse,
    pattern: Pattern<I>,
    /// `None` if our kernel takes the product. The handle's lock guards it.
    analysis: Option<(Call, HipSlice<u8>)>,
    must_scale_first: bool,
    element: PhantomData<T>,
}

#[expect(clippy::missing_errors_doc, reason = "`RocSparse` lists them")]
impl RocSparse {
    /// `y = α·A·x + β·y`. With a `beta` of 0, `y` is not read.
    ///
    /// For many products with one structure, [a plan](Self::plan_spmv) balances uneven rows, and costs the host
    /// less. The transpose of a CSR matrix, which is also what a CSC matrix is, sums with atomics, so the last
    /// bits vary from run to run.
    #[doc(alias = "csrmv", alias = "coomv", alias = "bsrmv")]
    pub fn spmv<'a, T: Element, I: Index>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        x: impl Into<VectorView<'a, T>>,
        beta: T,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, x, y) = (a.into(), Dense::vector(x), DenseMut::vector(y));
        let is_plain = check_operands(alpha, a, x, &y)?;
        let Some(operation) = a.operation().filter(|_| is_plain && self.takes_spmv(a)) else {
            return multiply_ourselves(&self.stream(), alpha, a, x, beta, y);
        };
        let mut locked = self.ready()?;
        let (matrix, _in_use) = a.storage.descriptor()?;
        let algorithm = match a.structure().block() {
            1 => rocsparse_spmv_alg::rocsparse_spmv_alg_csr_stream,
            _ => rocsparse_spmv_alg::rocsparse_spmv_alg_bsr,
        };
        let call = Call::new(matrix, a, algorithm)?;
        // SAFETY: both locks are held, and the call describes `a`, whose shape the vectors were checked
        // against. Neither algorithm has an analysis.
        unsafe {
            let bytes = call.buffer_size::<T>(&locked, operation)?;
            locked.reserve_workspace(bytes)?;
            call.queue(
                &locked,
                operation,
                [alpha, beta],
                a,
                x,
                y,
                locked.workspace(),
            )
        }
    }

    /// Analyses `a` for [products with vectors](SpmvPlan::run). It waits for the device.
    ///
    /// ```
    /// # use rocsparse::{CsrMatrix, RocSparse};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let sparse = RocSparse::new(stream.clone())?;
    /// let a = CsrMatrix::<f64>::from_triplets(&sparse, [2, 2], [(0, 1, 2.0), (1, 0, 3.0)])?;
    /// let (x, mut y) = (stream.clone_htod(&[1.0, 10.0])?, stream.alloc_zeros(2)?);
    /// let plan = sparse.plan_spmv(&a)?;
    /// let add = stream.capture(|| plan.run(1.0, &a, &x, 1.0, &mut y))?;
    /// add.launch()?;
    /// add.launch()?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [40.0, 6.0]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    pub fn plan_spmv<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
    ) -> Result<SpmvPlan<T, I>> {
        let (a, stream) = (a.into(), self.live_stream("planning a product")?);
        let mut plan = SpmvPlan {
            sparse: self.clone(),
            pattern: a.pattern(),
            analysis: None,
            must_scale_first: false,
            element: PhantomData,
        };
        let a = SparseView {
            is_conjugated: false,
            ..a
        };
        let Some(operation) = a.operation().filter(|_| self.takes_spmv(a)) else {
            return Ok(plan);
        };
        let structure = a.structure();
        // The default algorithm changes between releases, so each is named.
        let algorithm = match (structure.block(), a.is_transposed) {
            (1, false) => {
                plan.must_scale_first = faults::LONG_ROWS_READ_Y.is_present()
                    && structure.longest_row(&stream)? > faults::LONG_ROW;
                rocsparse_spmv_alg::rocsparse_spmv_alg_csr_adaptive
            }
            (1, true) => rocsparse_spmv_alg::rocsparse_spmv_alg_csr_stream,
            _ => rocsparse_spmv_alg::rocsparse_spmv_alg_bsr,
        };
        let matrix = SparseDescriptor::new::<T, I>(structure, a.values().address())?;
        let (call, locked) = (Call::new(matrix, a, algorithm)?, self.ready()?);
        // SAFETY: the handle is locked, and the descriptors are new. The analysis reads only the matrix,
        // and only rocSPARSE sees the buffer.
        let buffer = unsafe {
            let buffer = workspace(&stream, call.buffer_size::<T>(&locked, operation)?)?;
            let mut work = locked.work();
            a.declare(&mut work);
            work.mutate(&call.matrix);
            let address = work.write_workspace(&buffer).cast();
            let stage = rocsparse_spmv_stage::rocsparse_spmv_stage_preprocess;
            work.submit_blocking(|_| {
                call.stage(
                    locked.raw(),
                    operation,
                    [T::ONE; 2],
                    stage,
                    buffer.len(),
                    address,
                )
            })?;
            buffer
        };
        plan.analysis = Some((call, buffer));
        Ok(plan)
    }

    /// Whether rocSPARSE's kernels are right for a matrix of this size and kind.
    fn takes_spmv<T: Element, I: Index>(&self, a: SparseView<'_, T, I>) -> bool {
        let structure = a.structure();
        let ([rows, cols], block) = (structure.shape(), structure.block());
        let overruns = matches!((T::NAME, block), ("f32", 5 | 8))
            && self.context().properties().warp_size() == 64
            && faults::SMALL_BLOCKS_OVERRUN.is_present();
        let fits = match block {
            1 => fits_grid(structure.len(), 1),
            _ => fits_grid(rows / block, 1024),
        };
        structure.len() > 0 && fits && fits_grid(rows.max(cols), 2) && !overruns
    }
}

impl<T: Element, I: Index> SpmvPlan<T, I> {
    /// `y = α·A·x + β·y`, as in [`RocSparse::spmv`].
    ///
    /// # Errors
    ///
    /// If `a` does not share the plan's structure; and [as any operation](RocSparse#errors-of-every-operation).
    #[inline]
    pub fn run<'a>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        x: impl Into<VectorView<'a, T>>,
        mut beta: T,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (a, x, mut y) = (a.into(), Dense::vector(x), DenseMut::vector(y));
        a.check_has("the matrix", &self.pattern)?;
        let is_plain = check_operands(alpha, a, x, &y)?;
        let (Some((call, buffer)), Some(operation), true) =
            (&self.analysis, a.operation(), is_plain)
        else {
            return multiply_ourselves(&self.sparse.stream(), alpha, a, x, beta, y);
        };
        let locked = self.sparse.ready()?;
        if self.must_scale_first {
            check_readable(locked.stream(), |work| {
                a.declare(work);
                work.read_view(x.data);
            })?;
            y.scale(locked.stream(), std::mem::replace(&mut beta, T::ONE))?;
        }
        // SAFETY: the handle's lock guards the call, which has analysed the structure of `a`. The vectors
        // were checked against its shape.
        unsafe { call.queue(&locked, operation, [alpha, beta], a, x, y, buffer) }
    }
}

/// Checks the shapes, and returns whether rocSPARSE can take these vectors and this scalar.
#[inline]
fn check_operands<T: Element, I: Index>(
    alpha: T,
    a: SparseView<'_, T, I>,
    x: Dense<'_, T>,
    y: &DenseMut<'_, T>,
) -> Result<bool> {
    let [rows, cols] = a.shape();
    check_shape("x", x.grid.shape(), [cols, 1])?;
    check_shape("y", y.grid.shape(), [rows, 1])?;
    Ok(alpha != T::ZERO && x.grid.is_contiguous_vector() && y.grid.is_contiguous_vector())
}
