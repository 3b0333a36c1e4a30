use hip::matrix::{MatrixView, MatrixViewMut, Product};
use hip::{DeviceAddress, DevicePtr, DevicePtrMut, HipView, HipViewMut};

use super::Gemm;
use crate::operand::{Checked, Matrix, Shape, Vector, size};
use crate::options::Raw;
use crate::{Element, Error, GemmInput, GemmScalar, Operation, Result, RocBlas, faults};

/// The arguments of [`RocBlas::gemm`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GemmConfig<T> {
    /// What `op` does to `A`.
    pub transa: Operation,
    /// What `op` does to `B`.
    pub transb: Operation,
    /// The rows of `op(A)` and `C`.
    pub m: usize,
    /// The columns of `op(B)` and `C`.
    pub n: usize,
    /// The columns of `op(A)`, and the rows of `op(B)`.
    pub k: usize,
    /// The factor `α`.
    pub alpha: T,
    /// The step between columns of `A`.
    pub lda: usize,
    /// The step between columns of `B`.
    pub ldb: usize,
    /// The factor `β`. If it is 0, the output's old values are ignored, even NaN.
    pub beta: T,
    /// The step between columns of `C`.
    pub ldc: usize,
}

/// The arguments of [`RocBlas::gemm_strided_batched`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StridedBatchedConfig<T> {
    /// Those of each product.
    pub gemm: GemmConfig<T>,
    /// The number of products.
    #[doc(alias = "batch_size")]
    pub batch_count: usize,
    /// The step from one `A` to the next. With 0, all products share one.
    pub stride_a: usize,
    /// The step from one `B` to the next, likewise.
    pub stride_b: usize,
    /// The step from one `C` to the next. They may interleave, but not overlap.
    pub stride_c: usize,
}

impl<T> GemmConfig<T> {
    fn shapes(&self) -> [Matrix; 3] {
        [
            Matrix::new("matrix a", self.transa.apply([self.m, self.k]), self.lda),
            Matrix::new("matrix b", self.transb.apply([self.k, self.n]), self.ldb),
            Matrix::new("matrix c", [self.m, self.n], self.ldc),
        ]
    }

    /// `count` products of operands that were checked for the [shapes](Self::shapes).
    #[inline]
    fn on<'a, I: GemmInput<O, Compute = T>, O: Element>(
        self,
        count: usize,
        a: Checked<HipView<'a, I>>,
        b: Checked<HipView<'a, I>>,
        c: Checked<HipViewMut<'a, O>>,
    ) -> Gemm<'a, I, O> {
        let Self {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            beta,
            ..
        } = self;
        Gemm {
            transa,
            transb,
            m,
            n,
            k,
            count,
            alpha,
            beta,
            a,
            b,
            c,
        }
    }

    fn widen(self) -> GemmConfig<T::Compute>
    where
        T: GemmScalar,
    {
        let Self {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            lda,
            ldb,
            beta,
            ldc,
        } = self;
        GemmConfig {
            transa,
            transb,
            m,
            n,
            k,
            alpha: alpha.widen(),
            lda,
            ldb,
            beta: beta.widen(),
            ldc,
        }
    }
}

/// # Level 3: matrix products
///
/// [`matmul_views`](Self::matmul_views) works out transposes and leading dimensions from matrix
/// views. The `gemm` methods take them as BLAS does. Those that end in `_ex` take every pair of
/// [input and output types](GemmInput), with `alpha` and `beta` in the type of the sums.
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
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if the shapes do not agree.
    #[doc(alias = "matmul")]
    pub fn matmul_views<I: GemmInput<O>, O: Element>(
        &self,
        alpha: I::Compute,
        a: MatrixView<'_, I>,
        b: MatrixView<'_, I>,
        beta: I::Compute,
        c: MatrixViewMut<'_, O>,
    ) -> Result<()> {
        let Product {
            swapped,
            m,
            n,
            k,
            left,
            right,
            output,
            ..
        } = Product::new(a.layout(), b.layout(), c.layout())?;
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let layouts = [left.layout, right.layout, output];
        let [lda, ldb, ldc] = layouts.map(|layout| layout.leading_dimension());
        let [stride_a, stride_b, stride_c] = layouts.map(|layout| layout.batch_stride());
        let (transa, transb) = (left.operation, right.operation);
        let gemm = GemmConfig {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            lda,
            ldb,
            beta,
            ldc,
        };
        let cfg = StridedBatchedConfig {
            gemm,
            batch_count: output.batch_count(),
            stride_a,
            stride_b,
            stride_c,
        };
        self.gemm_strided_batched_ex(cfg, &a.data(), &b.data(), &mut c.into_data())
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
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemm<T: GemmScalar>(
        &self,
        cfg: GemmConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.gemm_ex(cfg.widen(), a, b, c)
    }

    /// [`gemm`](Self::gemm) in mixed precision.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemm_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: GemmConfig<I::Compute>,
        a: &impl DevicePtr<I>,
        b: &impl DevicePtr<I>,
        c: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        let cfg = StridedBatchedConfig {
            gemm: cfg,
            batch_count: 1,
            stride_a: 0,
            stride_b: 0,
            stride_c: 0,
        };
        self.gemm_strided_batched_ex(cfg, a, b, c)
    }

    /// [`gemm`](Self::gemm) on evenly spaced matrices.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemm_strided_batched<T: GemmScalar>(
        &self,
        cfg: StridedBatchedConfig<T>,
        a: &impl DevicePtr<T>,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let StridedBatchedConfig {
            gemm,
            batch_count,
            stride_a,
            stride_b,
            stride_c,
        } = cfg;
        let cfg = StridedBatchedConfig {
            gemm: gemm.widen(),
            batch_count,
            stride_a,
            stride_b,
            stride_c,
        };
        self.gemm_strided_batched_ex(cfg, a, b, c)
    }

    /// [`gemm_strided_batched`](Self::gemm_strided_batched) in mixed precision.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    pub fn gemm_strided_batched_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: StridedBatchedConfig<I::Compute>,
        a: &impl DevicePtr<I>,
        b: &impl DevicePtr<I>,
        c: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        let StridedBatchedConfig {
            gemm, batch_count, ..
        } = cfg;
        let shapes = gemm.shapes();
        let a = shapes[0].batched(batch_count, cfg.stride_a).read(a)?;
        let b = shapes[1].batched(batch_count, cfg.stride_b).read(b)?;
        let c = shapes[2].batched(batch_count, cfg.stride_c).write(c)?;
        gemm.on(batch_count, a, b, c).run(self)
    }

    /// [`gemm`](Self::gemm) on `a[i]`, `b[i]` and `c[i]` for each `i`, as a rule in one call. It first
    /// uploads their addresses, and waits for that where rocBLAS would read them from the host.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let (two, three) = (stream.clone_htod(&[2.0f32])?, stream.clone_htod(&[3.0])?);
    /// let mut c = [stream.alloc_zeros(1)?, stream.alloc_zeros(1)?];
    /// let (transa, transb) = (Operation::None, Operation::None);
    /// let cfg = GemmConfig { transa, transb, m: 1, n: 1, k: 1, alpha: 1.0, lda: 1, ldb: 1, beta: 0.0, ldc: 1 };
    /// blas.gemm_batched(cfg, &[two.as_view(), three.as_view()], &[three.as_view(); 2], &mut c)?;
    /// assert_eq!([stream.clone_dtoh(&c[0])?, stream.clone_dtoh(&c[1])?], [[6.0], [9.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if the lists differ in length.
    pub fn gemm_batched<T: GemmScalar>(
        &self,
        cfg: GemmConfig<T>,
        a: &[impl DevicePtr<T>],
        b: &[impl DevicePtr<T>],
        c: &mut [impl DevicePtrMut<T>],
    ) -> Result<()> {
        self.gemm_batched_ex(cfg.widen(), a, b, c)
    }

    /// [`gemm_batched`](Self::gemm_batched) in mixed precision.
    ///
    /// # Errors
    ///
    /// Those of [every operation](Self#errors-of-every-operation).
    /// Also if the lists differ in length.
    pub fn gemm_batched_ex<I: GemmInput<O>, O: Element>(
        &self,
        cfg: GemmConfig<I::Compute>,
        a: &[impl DevicePtr<I>],
        b: &[impl DevicePtr<I>],
        c: &mut [impl DevicePtrMut<O>],
    ) -> Result<()> {
        let len = c.len();
        if a.len() != len || b.len() != len {
            let (a, b) = (a.len(), b.len());
            return Err(Error::invalid(format!(
                "the lists a, b and c hold {a}, {b} and {len} matrices, but must agree"
            )));
        }
        let mut addresses = Vec::with_capacity(3 * len);
        addresses.extend(a.iter().map(|a| a.as_view().address()));
        addresses.extend(b.iter().map(|b| b.as_view().address()));
        addresses.extend(c.iter().map(|c| c.as_view().address()));

        let shapes = cfg.shapes();
        let mut a = a
            .iter()
            .map(|a| shapes[0].read(a))
            .collect::<Result<Vec<_>>>()?;
        let mut b = b
            .iter()
            .map(|b| shapes[1].read(b))
            .collect::<Result<Vec<_>>>()?;
        let mut c = c
            .iter_mut()
            .map(|c| shapes[2].write(c))
            .collect::<Result<Vec<_>>>()?;
        if len == 0 {
            return Ok(());
        }
        let stream = self.stream();
        let is_read_early = self.platform.uses_hipblaslt && faults::LISTS_READ_EARLY.is_present();
        let first = cfg.on(1, a[0], b[0], c[0].starting_at([0, 0], 0));
        if first.is_plain(self.platform) {
            let table = stream.clone_htod(&addresses)?;
            if !(is_read_early && stream.is_capturing()) {
                if is_read_early {
                    stream.synchronize()?;
                }
                let table = Vector::new("list of addresses", 3 * len, 1).read(&table)?;
                match self.multiply_lists(cfg, table, (&mut a, &mut b, &mut c)) {
                    Err(Error::NotSupported { .. }) => {}
                    outcome => return outcome,
                }
            }
        }
        let mut members = a.into_iter().zip(b).zip(c);
        members.try_for_each(|((a, b), c)| cfg.on(1, a, b, c).run(self))
    }

    /// One call for lists that were checked for `cfg` and are not empty. `table` has their addresses.
    fn multiply_lists<I: GemmInput<O>, O: Element>(
        &self,
        cfg: GemmConfig<I::Compute>,
        table: Checked<HipView<'_, DeviceAddress>>,
        (a, b, c): Lists<'_, '_, I, O>,
    ) -> Result<()> {
        let (len, lda, ldb, ldc) = (c.len(), a[0].steps.step, b[0].steps.step, c[0].steps.step);
        let (transa, transb) = (cfg.transa.raw(), cfg.transb.raw());
        let (m, n, k, count) = (size(cfg.m)?, size(cfg.n)?, size(cfg.k)?, size(len)?);
        self.gemm_call().run((table, (a, b, c)), |h, (table, _)| {
            let [a, b, c] = [0, 1, 2].map(|list| table.ptr.wrapping_add(list * len));
            // SAFETY: the table holds the addresses of operands that hold these sizes, and `run` has
            // ordered them and locked the handle.
            unsafe {
                I::BATCHED(
                    h,
                    transa,
                    transb,
                    m,
                    n,
                    k,
                    &cfg.alpha,
                    a.cast(),
                    lda,
                    b.cast(),
                    ldb,
                    &cfg.beta,
                    c.cast(),
                    ldc,
                    count,
                )
            }
        })
    }
}

type Lists<'l, 'a, I, O> = (
    &'l mut [Checked<HipView<'a, I>>],
    &'l mut [Checked<HipView<'a, I>>],
    &'l mut [Checked<HipViewMut<'a, O>>],
);
