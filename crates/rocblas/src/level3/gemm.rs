use super::Gemm;
use crate::operand::size;
use crate::{
    Element, Error, GemmInput, MatrixInput, MatrixViewMut, Result, RocBlas, VectorView, faults,
};

/// # Products of matrices
///
/// These take every pair of [input and output types](GemmInput), with `alpha` and `beta` in the type of
/// the sums.
impl RocBlas {
    /// `C ← α·A·B + β·C` for views of any order, batched or not. A factor that is one matrix is
    /// shared by all products of a batch.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = stream.clone_htod(&[1i8, 2, 3, 4, 5, 6])?;
    /// let mut c = stream.alloc_zeros::<i32>(4)?;
    /// let a = MatrixView::row_major(&a, 2, 3)?;
    /// blas.matmul_views(1, a, a.transposed(), 0, MatrixViewMut::row_major(&mut c, 2, 2)?)?;
    /// assert_eq!(stream.clone_dtoh(&c)?, [14, 32, 32, 77]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// The output cannot be an input too:
    ///
    /// ```compile_fail,E0502
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let mut c = stream.alloc_zeros::<f32>(4)?;
    /// let a = MatrixView::row_major(&c, 2, 2)?;
    /// blas.matmul_views(1.0, a, a, 0.0, MatrixViewMut::row_major(&mut c, 2, 2)?)?;
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "matmul", alias = "gemm", alias = "gemv_strided_batched")]
    pub fn matmul_views<'a, I: GemmInput<O>, O: Element>(
        &self,
        alpha: I::Compute,
        a: impl Into<MatrixInput<'a, I>>,
        b: impl Into<MatrixInput<'a, I>>,
        beta: I::Compute,
        c: impl Into<MatrixViewMut<'a, O>>,
    ) -> Result<()> {
        Gemm::new(alpha, a.into(), b.into(), beta, c.into())?.run(self)
    }

    /// [`matmul_views`](Self::matmul_views) on each `(a, b, c)`, wherever their buffers lie.
    ///
    /// Single matrices that all have the same layouts take one call as a rule. It first uploads their
    /// addresses, and waits for that where rocBLAS would read them from the host.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let number = |value: f32| Matrix::from_host(&stream, MatrixLayout::row_major(1, 1), &[value]);
    /// let (two, three, mut c, mut d) = (number(2.0)?, number(3.0)?, number(0.0)?, number(0.0)?);
    /// blas.matmul_each::<f32, f32>(1.0, 0.0, [(&two, &three, &mut c), (&three, &three, &mut d)])?;
    /// assert_eq!([c.to_host()?, d.to_host()?], [[6.0], [9.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "gemm_batched")]
    pub fn matmul_each<'a, I: GemmInput<O>, O: Element>(
        &self,
        alpha: I::Compute,
        beta: I::Compute,
        products: impl IntoIterator<
            Item = (
                impl Into<MatrixInput<'a, I>>,
                impl Into<MatrixInput<'a, I>>,
                impl Into<MatrixViewMut<'a, O>>,
            ),
        >,
    ) -> Result<()> {
        let mut list = Vec::new();
        for (a, b, c) in products {
            let mut gemm = Gemm::new(alpha, a.into(), b.into(), beta, c.into())?;
            gemm.avoid_faulty_gemv();
            list.push(gemm);
        }
        let form = |it: &Gemm<'_, I, O>| (it.sizes(), it.steps(), it.operations());
        let is_alike = |it: &Gemm<'_, I, O>| it.sizes()[3] == 1 && form(it) == form(&list[0]);
        if list.first().is_some_and(|it| it.is_plain(self.platform)) && list.iter().all(is_alike) {
            match self.multiply_list(&mut list) {
                Ok(false) | Err(Error::NotSupported { .. }) => {}
                outcome => return outcome.map(drop),
            }
        }
        list.into_iter().try_for_each(|gemm| gemm.run(self))
    }

    /// Makes one call for plain products of one form, of which there is at least one. Returns whether it could.
    fn multiply_list<I: GemmInput<O>, O: Element>(
        &self,
        list: &mut [Gemm<'_, I, O>],
    ) -> Result<bool> {
        let stream = self.stream();
        let is_read_early = self.platform.uses_hipblaslt && faults::LISTS_READ_EARLY.is_present();
        let mut addresses = Vec::from_iter(list.iter().map(|it| it.a.view.data().address()));
        addresses.extend(list.iter().map(|it| it.b.view.data().address()));
        addresses.extend(list.iter().map(|it| it.c.as_view().data().address()));
        let table = stream.clone_htod(&addresses)?;
        if is_read_early {
            if stream.is_capturing() {
                return Ok(false);
            }
            stream.synchronize()?;
        }
        let ([op_a, op_b], [m, n, k, _]) = list[0].arguments()?;
        let (alpha, beta, len, count) =
            (list[0].alpha, list[0].beta, list.len(), size(list.len())?);
        let [lda, ldb, ldc] = list[0].steps().map(|steps| steps.leading_dimension as i64);
        let members = Vec::from_iter(list.iter_mut().map(|it| (it.a, it.b, it.c.reborrow())));
        let operands = (VectorView::from(&table), members);
        self.gemm_call().run(operands, |h, (table, ())| {
            let start = |list: usize| table.ptr.wrapping_add(list * len);
            let (a, b, c) = (start(0).cast(), start(1).cast(), start(2).cast());
            // SAFETY: the table holds the addresses of the declared views, which all have these sizes and steps.
            unsafe {
                I::BATCHED(
                    h, op_a, op_b, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc, count,
                )
            }
        })?;
        Ok(true)
    }
}
