//! The sum of two sparse matrices.

use crate::error::check_shape;
use crate::kernels::launch;
use crate::matrix::Pattern;
use crate::rearrange::{Entries, Positions};
use crate::{CsrMatrix, Element, Index, Result, RocSparse, SparseView};

/// The structure of a sum, and where its terms have each entry. It comes from [`RocSparse::plan_sum`].
///
/// It serves all matrices that share the terms' structures.
#[derive(Debug)]
pub struct SumPlan<I = i32> {
    sparse: RocSparse,
    terms: [(Pattern<I>, Positions); 2],
    sum: Pattern<I>,
}

#[expect(clippy::missing_errors_doc, reason = "`RocSparse` lists them")]
impl RocSparse {
    /// `α·A + β·B`, which has an entry wherever either has. It waits for the device.
    ///
    /// ```
    /// # use rocsparse::{CsrMatrix, RocSparse};
    /// # let sparse = RocSparse::new(hip::HipContext::new(0)?.new_stream()?)?;
    /// let a = CsrMatrix::<f32>::from_triplets(&sparse, [2, 2], [(0, 1, 4.0)])?;
    /// let symmetric = sparse.sum(0.5, &a, 0.5, a.transposed())?;
    /// assert_eq!(symmetric.to_triplets()?, [(0, 1, 2.0), (1, 0, 2.0)]);
    /// # Ok::<(), rocsparse::Error>(())
    /// ```
    #[doc(alias = "csrgeam", alias = "spgeam", alias = "add")]
    pub fn sum<'a, T: Element, I: Index>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        beta: T,
        b: impl Into<SparseView<'a, T, I>>,
    ) -> Result<CsrMatrix<T, I>> {
        let (a, b) = (a.into(), b.into());
        let plan = self.plan_sum(a, b)?;
        let mut sum = plan.new_output()?;
        plan.run(alpha, a, beta, b, &mut sum)?;
        Ok(sum)
    }

    /// Finds the structure of `A + B`, for [sums with changing values](SumPlan::run). It waits for the device.
    pub fn plan_sum<'a, T: Element, I: Index>(
        &self,
        a: impl Into<SparseView<'a, T, I>>,
        b: impl Into<SparseView<'a, T, I>>,
    ) -> Result<SumPlan<I>> {
        let (a, b) = (a.into().pattern(), b.into().pattern());
        check_shape("B", b.shape(), a.shape())?;
        let stream = self.live_stream("planning a sum")?;
        let both = Entries::of(&stream, &a)?.chain(&stream, &Entries::of(&stream, &b)?)?;
        let entries = both.distinct(self, &stream)?.entries;
        let (in_a, in_b) = (
            entries.locate_in(&stream, &a)?,
            entries.locate_in(&stream, &b)?,
        );
        // SAFETY: they are sorted and distinct.
        let structure = unsafe { entries.compress(&stream, 1) }?;
        Ok(SumPlan {
            sparse: self.clone(),
            terms: [(a, in_a), (b, in_b)],
            sum: Pattern::plain(&structure),
        })
    }
}

impl<I: Index> SumPlan<I> {
    /// A matrix with the structure of the sum, all of whose values are zero.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn new_output<T: Element>(&self) -> Result<CsrMatrix<T, I>> {
        CsrMatrix::zeros(&self.sparse.stream(), &self.sum.structure)
    }

    /// `C = α·A + β·B`, where `c` comes from [`new_output`](Self::new_output). It can be captured.
    ///
    /// # Errors
    ///
    /// If a matrix does not share the plan's structure for it; and
    /// [as any operation](RocSparse#errors-of-every-operation).
    pub fn run<'a, T: Element>(
        &self,
        alpha: T,
        a: impl Into<SparseView<'a, T, I>>,
        beta: T,
        b: impl Into<SparseView<'a, T, I>>,
        c: &mut CsrMatrix<T, I>,
    ) -> Result<()> {
        let (a, b, stream) = (a.into(), b.into(), self.sparse.stream());
        let [(a_pattern, in_a), (b_pattern, in_b)] = &self.terms;
        a.check_has("A", a_pattern)?;
        b.check_has("B", b_pattern)?;
        c.as_view().check_has("C", &self.sum)?;
        // SAFETY: the positions were found in these very structures, one for each value of `C`.
        unsafe {
            launch!(stream, combine<T>(
                in_a.len(); &alpha, in_a, a.values(), a.is_conjugated, &beta, in_b, b.values(), b.is_conjugated,
                c.values_mut()
            ))
        }
    }
}
