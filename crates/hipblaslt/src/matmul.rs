//! Products in one call, through the handle's cache of plans.

use hip::matrix::{MatrixLayout, MatrixView, MatrixViewMut, Operation};
use hip::{DevicePtr, DevicePtrMut};

use crate::lowering::Lowered;
use crate::operands::Untyped;
use crate::problem::Spec;
use crate::{
    Activation, BiasAxis, Element, Error, HipBlasLT, MatmulOperands, MatmulProblem, Result,
};

/// The sizes and factors of [`HipBlasLT::matmul`]. Matrices are column-major, and all distances
/// count elements. `S` is the elements' [`Scalar`](crate::Storage::Scalar).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MatmulConfig<S = f32> {
    /// What to do to A first.
    pub transa: Operation,
    /// What to do to B first.
    pub transb: Operation,
    /// The rows of `op(A)` and of C.
    pub m: usize,
    /// The columns of `op(B)` and of C.
    pub n: usize,
    /// The columns of `op(A)` and the rows of `op(B)`.
    pub k: usize,
    /// The factor of the product.
    pub alpha: S,
    /// The distance between two columns of A.
    pub lda: usize,
    /// The distance between two columns of B.
    pub ldb: usize,
    /// The factor of C.
    pub beta: S,
    /// The distance between two columns of C.
    pub ldc: usize,
    /// The distance between two matrices of A. With `None` each follows the last, and with 0 one
    /// serves the whole batch.
    pub stride_a: Option<usize>,
    /// The distance between two matrices of B, with `None` and 0 meaning what they do for A.
    pub stride_b: Option<usize>,
    /// The distance between two matrices of C, which must not overlap. With `None` each follows the last.
    pub stride_c: Option<usize>,
    /// The number of products. `None` is one.
    pub batch_size: Option<usize>,
}

impl<S> MatmulConfig<S> {
    #[inline]
    fn layout(
        &self,
        operation: Operation,
        shape: [usize; 2],
        ld: usize,
        stride: Option<usize>,
    ) -> MatrixLayout {
        let [rows, cols] = operation.apply(shape);
        let stored = MatrixLayout::column_major(rows, cols).with_leading_dimension(ld);
        let stored = stride.map_or(stored, |stride| stored.with_batch_stride(stride));
        let stored = stored.batched(self.batch_size.unwrap_or(1));
        if operation == Operation::None {
            stored
        } else {
            stored.transposed()
        }
    }
}

impl HipBlasLT {
    /// Queues `C = activation(alpha · op(A) · op(B) + beta · C + bias)`, with one value of the
    /// bias for each row.
    ///
    /// ```
    /// use hip::matrix::Operation;
    /// use hipblaslt::{Activation, HipBlasLT, MatmulConfig};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let lt = HipBlasLT::new(stream.clone())?;
    ///
    /// let (a, b) = (stream.clone_htod(&[1f32, 2., 3., 4.])?, stream.clone_htod(&[1f32, 1.])?);
    /// let (bias, mut c) = (stream.clone_htod(&[-5f32, 1.])?, stream.alloc_zeros(2)?);
    /// let config = MatmulConfig {
    ///     transa: Operation::None, transb: Operation::None,
    ///     m: 2, n: 1, k: 2, alpha: 1.0, beta: 0.0, lda: 2, ldb: 2, ldc: 2,
    ///     stride_a: None, stride_b: None, stride_c: None, batch_size: None,
    /// };
    /// lt.matmul(config, &a, &b, &mut c, Some(&bias), Some(&Activation::Relu))?;
    /// assert_eq!(stream.clone_dtoh(&c)?, [0., 7.]);
    /// # Ok::<(), hipblaslt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`run_cached`](Self::run_cached).
    #[inline]
    pub fn matmul<T: Element, I: DevicePtr<T>>(
        &self,
        config: MatmulConfig<T::Scalar>,
        a: &I,
        b: &impl DevicePtr<T>,
        c: &mut impl DevicePtrMut<T>,
        bias: Option<&I>,
        activation: Option<&Activation>,
    ) -> Result<()> {
        let MatmulConfig { m, n, k, .. } = config;
        let mut problem = MatmulProblem::<T>::new(
            config.layout(config.transa, [m, k], config.lda, config.stride_a),
            config.layout(config.transb, [k, n], config.ldb, config.stride_b),
            config.layout(Operation::None, [m, n], config.ldc, config.stride_c),
        );
        let mut operands = MatmulOperands::new(a, b, c)
            .alpha(config.alpha)
            .beta(config.beta);
        if let Some(bias) = bias {
            problem = problem.with_bias(BiasAxis::PerRow);
            operands = operands.bias(bias);
        }
        self.run_cached(&problem.with_activation(activation.copied()), operands)
    }

    /// Queues `C = alpha · A · B + beta · C` for [matrix views](hip::matrix) of any order.
    ///
    /// ```
    /// use hip::matrix::{MatrixView, MatrixViewMut};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let lt = hipblaslt::HipBlasLT::new(stream.clone())?;
    ///
    /// let numbers = stream.clone_htod(&[1f32, 2., 3., 4., 5., 6.])?;
    /// let mut gram = stream.alloc_zeros::<f32>(4)?;
    /// let x = MatrixView::row_major(&numbers, 2, 3)?;
    /// lt.matmul_views(1.0, x, x.transposed(), 0.0, MatrixViewMut::row_major(&mut gram, 2, 2)?)?;
    /// assert_eq!(stream.clone_dtoh(&gram)?, [14., 32., 32., 77.]);
    /// # Ok::<(), hipblaslt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`run_cached`](Self::run_cached).
    #[inline]
    pub fn matmul_views<'a, A: Element, B: Element, C: Element>(
        &self,
        alpha: A::Scalar,
        a: impl Into<MatrixView<'a, A>>,
        b: impl Into<MatrixView<'a, B>>,
        beta: A::Scalar,
        c: impl Into<MatrixViewMut<'a, C>>,
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        let problem = MatmulProblem::<A, B, C>::new(a.layout(), b.layout(), c.layout());
        let (a, b, mut c) = (a.data(), b.data(), c.into_data());
        self.run_cached(
            &problem,
            MatmulOperands::new(&a, &b, &mut c).alpha(alpha).beta(beta),
        )
    }

    /// [Runs](Self::run) any problem, and [plans](Self::plan) it first unless its plan is in the
    /// handle's [cache](Self::set_cache_capacity).
    ///
    /// # Errors
    ///
    /// Those of `plan` and `run`. That a problem has no algorithm is cached too, so falling back
    /// to another library on each call is cheap.
    #[inline]
    pub fn run_cached<A, B, C, D>(
        &self,
        problem: &MatmulProblem<A, B, C, D>,
        mut operands: MatmulOperands<'_, A, B, C, D>,
    ) -> Result<()> {
        self.run_spec(&problem.spec, &mut operands.untyped)
    }

    fn run_spec(&self, spec: &Spec, operands: &mut Untyped<'_>) -> Result<()> {
        let mut locked = self.handle.lock()?;
        let cached = locked.state_mut().plans.get(spec).cloned();
        if let Some(Some(plan)) = &cached {
            return plan.run(&mut locked, operands);
        }
        drop(locked);
        match cached {
            Some(_) => Err(self.no_algorithm(spec)),
            None => self.plan_and_run(spec, operands),
        }
    }

    #[cold]
    fn plan_and_run(&self, spec: &Spec, operands: &mut Untyped<'_>) -> Result<()> {
        let problem = Lowered::new(*spec)?;
        operands.check(&problem.needs)?;
        let workspace_limit = self.workspace_limit()?;
        let planned = self.first_plan(&problem, workspace_limit);
        let mut locked = self.handle.lock()?;
        let (outcome, plan) = match planned {
            Ok(plan) => (plan.run(&mut locked, operands), Some(plan.into())),
            Err(error @ Error::NoAlgorithm { .. }) => (Err(error), None),
            Err(error) => return Err(error),
        };
        // Another thread may have changed the limit meanwhile.
        if locked.state().workspace_limit == workspace_limit {
            locked.state_mut().plans.put(*spec, plan);
        }
        outcome
    }
}
