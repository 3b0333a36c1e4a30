//! The product of two sparse matrices.

mod analysis;

use std::marker::PhantomData;

use self::analysis::Analysis;
use crate::error::{check_at_most, check_shape};
use crate::matrix::Pattern;
use crate::rearrange::Rearranged;
use crate::sys::rocsparse_spgemm_stage as Stage;
use crate::{CsrMatrix, Element, Index, Result, RocSparse, SparseView, faults, result};

const OPERATION: &str = "a product of sparse matrices";

/// The structure of a product of sparse matrices. It comes from [`RocSparse::plan_spgemm`].
///
/// It serves all matrices that share the factors' structures.
#[derive(Debug)]
pub struct SpgemmPlan<T, I = i32> {
    sparse: RocSparse,
    factors: [Rearranged<I>; 2],
    product: Pattern<I>,
    /// `None` if the product has no entries. The handle's lock guards it.
    analysis: Option<Analysis>,
    element: PhantomData<T>,
}

#[expect(clippy::missing_errors_doc, reason = "`RocSparse` lists them")]
impl RocSparse {
    /// `α·A·B`, which has an entry wherever a pair of theirs meets. It waits for the device.
    ///
    /// ```
    /// # use rocsparse::{CsrMatrix, RocSparse};
    /// # let sparse = RocSparse::new(hip::HipContext::new(0)?.new_stream()?)?;
    /// let a = CsrMatrix::<f32>::from_triplets(&sparse, [2, 3], [(0, 2, 3.0), (1, 2, 4.0)])?;
    /// assert_eq!(sparse.spgemm(1.0, a.transposed(), &a)?.to_triplets()?, [(2, 2, 25.0)]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    #[doc(alias = "csrgemm")]
    pub fn spgemm<'a, T: Element, I: Index>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        b: impl Into<SparseView<'a, T, I>>,
    ) -> Result<CsrMatrix<T, I>> {
        let (a, b) = (a.into(), b.into());
        let plan = self.plan_spgemm(a, b)?;
        let mut product = plan.new_output()?;
        plan.run(alpha, a, b, &mut product)?;
        Ok(product)
    }

    /// Finds the structure of `A·B`, for [products with changing values](SpgemmPlan::run). It waits for the device.
    pub fn plan_spgemm<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        b: impl Into<SparseView<'a, T, I>>,
    ) -> Result<SpgemmPlan<T, I>> {
        let (a, b) = (a.into(), b.into());
        let ([rows, inner], [_, cols]) = (a.shape(), b.shape());
        check_shape("B", b.shape(), [inner, cols])?;
        check_at_most("rows in a sparse product", rows, faults::MOST_ROWS_OF_WAVES)?;
        let stream = self.live_stream(OPERATION)?;
        let factors = [
            Rearranged::by_rows(self, &stream, a.pattern())?,
            Rearranged::by_rows(self, &stream, b.pattern())?,
        ];
        let (structure, analysis) =
            self.analyse_product(&stream, &factors, [a.values(), b.values()])?;
        Ok(SpgemmPlan {
            sparse: self.clone(),
            factors,
            product: Pattern::plain(&structure),
            analysis,
            element: PhantomData,
        })
    }
}

impl<T: Element, I: Index> SpgemmPlan<T, I> {
    /// A matrix with the structure of the product, all of whose values are zero.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn new_output(&self) -> Result<CsrMatrix<T, I>> {
        CsrMatrix::zeros(&self.sparse.stream(), &self.product.structure)
    }

    /// `C = α·A·B`, where `c` comes from [`new_output`](Self::new_output). rocSPARSE waits for the stream, so
    /// it cannot be captured. It sums with atomics, so the last bits vary from run to run.
    ///
    /// # Errors
    ///
    /// If a matrix does not share the plan's structure for it; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn run<'a>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        b: impl Into<SparseView<'a, T, I>>,
        c: &mut CsrMatrix<T, I>,
    ) -> Result<()> {
        let (a, b, [left, right]) = (a.into(), b.into(), &self.factors);
        left.check("A", a)?;
        right.check("B", b)?;
        c.as_view().check_has("C", &self.product)?;
        let stream = self.sparse.live_stream(OPERATION)?;
        let Some(analysis) = self.analysis.as_ref().filter(|_| alpha != T::ZERO) else {
            return Ok(stream.memset_zeros(&mut c.values_mut())?);
        };
        let copy = |rows: &Rearranged<I>, view| {
            (!rows.keeps_values(view))
                .then(|| rows.values(&stream, view))
                .transpose()
        };
        let (a_copy, b_copy) = (copy(left, a)?, copy(right, b)?);

        let locked = self.sparse.ready()?;
        let mut work = locked.work();
        self.product.structure.declare(&mut work);
        let values = [
            work.read(a_copy.as_ref().unwrap_or(a.values())).cast_mut(),
            work.read(b_copy.as_ref().unwrap_or(b.values())).cast_mut(),
            work.write_view(c.values_mut()),
        ];
        let [a, b, _, c] = &analysis.matrices;
        // SAFETY: the handle's lock guards the descriptors, and these are the values of their structures.
        unsafe {
            for (matrix, values) in [a, b, c].into_iter().zip(values) {
                result::spmat_set_values(matrix.raw(), values.cast())?;
            }
            analysis.submit(
                locked.raw(),
                work,
                &self.factors,
                alpha,
                Stage::rocsparse_spgemm_stage_numeric,
            )
        }
    }
}
