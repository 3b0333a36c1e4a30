use hip::interop::Extent;
use hip::{DevicePtr, DevicePtrMut};

use super::{
    A, B, C, GemmConfig, GemvConfig, GemvStridedBatchedConfig, StridedBatchedConfig, X, Y, batch,
    layout, vector, vector_mut,
};
use crate::{
    Element, Error, GemmInput, GemmScalar, MatrixInput, MatrixViewMut, Result, RocBlas, Scalar,
};

type Views<'a, I, O> = (MatrixInput<'a, I>, MatrixInput<'a, I>, MatrixViewMut<'a, O>);

impl<S: Copy> GemmConfig<S> {
    #[inline]
    fn once(self) -> StridedBatchedConfig<S> {
        StridedBatchedConfig {
            gemm: self,
            batch_count: 1,
            stride_a: 0,
            stride_b: 0,
            stride_c: 0,
        }
    }

    fn lists<'a, I: Element, O>(
        self,
        a: &'a [impl DevicePtr<I>],
        b: &'a [impl DevicePtr<I>],
        c: &'a mut [impl DevicePtrMut<O>],
    ) -> Result<Vec<Views<'a, I, O>>> {
        if a.len() != c.len() || b.len() != c.len() {
            let (a, b, c) = (a.len(), b.len(), c.len());
            return Err(Error::invalid(format!(
                "the lists a, b and c hold {a}, {b} and {c} matrices, but must agree"
            )));
        }
        let views = |((a, b), c)| self.once().views(a, b, c);
        a.iter().zip(b).zip(c).map(views).collect()
    }
}

impl<S: Copy> StridedBatchedConfig<S> {
    #[inline]
    fn views<'a, I: Element, O>(
        self,
        a: &'a impl DevicePtr<I>,
        b: &'a impl DevicePtr<I>,
        c: &'a mut impl DevicePtrMut<O>,
    ) -> Result<Views<'a, I, O>> {
        let (it, count) = (self.gemm, self.batch_count);
        let GemmConfig { m, n, k, .. } = it;
        let a = batch(A, a, it.transa, [m, k], it.lda, [count, self.stride_a])?;
        let b = batch(B, b, it.transb, [k, n], it.ldb, [count, self.stride_b])?;
        let output = layout([m, n], it.ldc, [count, self.stride_c]);
        output.check_output(C, c.len())?;
        Ok((a, b, MatrixViewMut::new(c, output)?))
    }
}

/// # BLAS's own forms: general products
impl RocBlas {
    /// `y ← α·op(A)·x + β·y`, like [`matvec`](Self::matvec). As in every BLAS, if `A` is empty `y` is not even scaled.
    pub fn gemv<T: Scalar>(
        &self,
        cfg: GemvConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let cfg = GemvStridedBatchedConfig {
            gemv: cfg,
            batch_count: 1,
            stride_a: 0,
            stride_x: 0,
            stride_y: 0,
        };
        self.gemv_strided_batched(cfg, a, x, y)
    }

    /// [`gemv`](Self::gemv) on evenly spaced matrices and vectors.
    pub fn gemv_strided_batched<T: Scalar>(
        &self,
        cfg: GemvStridedBatchedConfig<T>,
        a: &impl DevicePtr<T>,
        x: &impl DevicePtr<T>,
        y: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let (gemv, count) = (cfg.gemv, cfg.batch_count);
        let [m, k] = gemv.trans.apply([gemv.m, gemv.n]);
        let a = batch(A, a, gemv.trans, [m, k], gemv.lda, [count, cfg.stride_a])?;
        Extent::new([(k, gemv.incx.unsigned_abs()), (count, cfg.stride_x)]).check(X, x.len())?;
        Extent::new([(m, gemv.incy.unsigned_abs()), (count, cfg.stride_y)])
            .check_output(Y, y.len())?;
        if [m, k, count].contains(&0) {
            return Ok(());
        }
        let (x, y) = (vector(X, x, k, gemv.incx)?, vector_mut(Y, y, m, gemv.incy)?);
        let strides = [cfg.stride_x, cfg.stride_y];
        // SAFETY: the extents were checked for a vector of each kind for each matrix, and no two of `y` overlap.
        unsafe { self.matvec_batch(gemv.alpha, a, x, gemv.beta, y, strides) }
    }

    /// `C ← α·op(A)·op(B) + β·C`. Products of `f16` and `bf16` are summed in `f32`.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let a = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?;
    /// let mut c = stream.alloc_zeros(4)?;
    /// let (transa, transb) = (Operation::Transpose, Operation::None);
    /// let cfg = GemmConfig { transa, transb, m: 2, n: 2, k: 2, alpha: 1.0, lda: 2, ldb: 2, beta: 0.0, ldc: 2 };
    /// blas.gemm(cfg, &a, &a, &mut c)?;
    /// assert_eq!(stream.clone_dtoh(&c)?, [5.0, 11.0, 11.0, 25.0]);
    ///
    /// let error = blas.gemm(GemmConfig { ldc: 3, ..cfg }, &a, &a, &mut c).unwrap_err();
    /// assert_eq!(error.to_string(), "matrix c holds 4 elements, but 5 are needed");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gemm<T: GemmScalar>(
        &self,
        cfg: GemmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.gemm_strided_batched(cfg.once(), a, b, c)
    }

    /// [`gemm`](Self::gemm) for every pair of [input and output types](GemmInput), with `alpha` and `beta`
    /// in the type of the sums.
    pub fn gemm_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: GemmConfig<I::Compute>,
        a: &impl DevicePtr<I>,
        b: &impl DevicePtr<I>,
        c: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        self.gemm_strided_batched_ex(cfg.once(), a, b, c)
    }

    /// [`gemm`](Self::gemm) on evenly spaced matrices.
    pub fn gemm_strided_batched<T: GemmScalar>(
        &self,
        cfg: StridedBatchedConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let (a, b, c) = cfg.views(a, b, c)?;
        self.matmul_views(cfg.gemm.alpha.widen(), a, b, cfg.gemm.beta.widen(), c)
    }

    /// [`gemm_strided_batched`](Self::gemm_strided_batched) in mixed precision.
    pub fn gemm_strided_batched_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: StridedBatchedConfig<I::Compute>,
        a: &impl DevicePtr<I>,
        b: &impl DevicePtr<I>,
        c: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        let (a, b, c) = cfg.views(a, b, c)?;
        self.matmul_views(cfg.gemm.alpha, a, b, cfg.gemm.beta, c)
    }

    /// [`gemm`](Self::gemm) on `a[i]`, `b[i]` and `c[i]` for each `i`, by [`matmul_each`](Self::matmul_each).
    /// The lists must be equally long.
    pub fn gemm_batched<T: GemmScalar>(
        &self,
        cfg: GemmConfig<T>,
        a: &[impl DevicePtr<T>],
        b: &[impl DevicePtr<T>],
        c: &mut [impl DevicePtrMut<T>],
    ) -> Result<()> {
        self.matmul_each(cfg.alpha.widen(), cfg.beta.widen(), cfg.lists(a, b, c)?)
    }

    /// [`gemm_batched`](Self::gemm_batched) in mixed precision.
    pub fn gemm_batched_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: GemmConfig<I::Compute>,
        a: &[impl DevicePtr<I>],
        b: &[impl DevicePtr<I>],
        c: &mut [impl DevicePtrMut<O>],
    ) -> Result<()> {
        self.matmul_each(cfg.alpha, cfg.beta, cfg.lists(a, b, c)?)
    }
}
