use crate::operand::{Y, check_len, size};
use crate::{Result, RocBlas, Scalar, VectorView, VectorViewMut, result};

/// # Vectors
impl RocBlas {
    /// `y ← α·x + y`.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    /// let mut y = stream.clone_htod(&[0.5; 3])?;
    /// blas.add_scaled(2.0, &x, &mut y)?;
    /// blas.add_scaled(10.0, VectorView::from(&x).reversed(), &mut y)?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [32.5, 24.5, 16.5]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "axpy")]
    pub fn add_scaled<'a, T: Scalar>(
        &self,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let n = check_len(Y, y.len(), x.len())?;
        // SAFETY: both views have `n` elements.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::axpy(h, n, &alpha, x.ptr, x.step, y.ptr, y.step)
        })
    }

    /// `y ← x`.
    #[doc(alias = "copy")]
    pub fn copy_vector<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let n = check_len(Y, y.len(), x.len())?;
        // SAFETY: both views have `n` elements.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::copy(h, n, x.ptr, x.step, y.ptr, y.step)
        })
    }

    /// Rotates each pair of elements: `(x, y) ← (cos·x + sin·y, cos·y − conj(sin)·x)`.
    #[doc(alias = "rot")]
    pub fn rotate<'a, T: Scalar>(
        &self,
        cos: T::Real,
        sin: T,
        x: impl Into<VectorViewMut<'a, T>>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let n = check_len(Y, y.len(), x.len())?;
        // SAFETY: both views have `n` elements.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::rot(h, n, x.ptr, x.step, y.ptr, y.step, &cos, &sin)
        })
    }

    /// `x ← α·x`. It multiplies even by 0, so an infinity or NaN then gives NaN.
    #[doc(alias = "scal")]
    pub fn scale<'a, T: Scalar>(&self, alpha: T, x: impl Into<VectorViewMut<'a, T>>) -> Result<()> {
        let x = x.into();
        let n = size(x.len())?;
        // SAFETY: the view has `n` elements. Forwards they are the same ones, which BLAS would skip backwards.
        self.call().run(x, |h, x| unsafe {
            result::scal(h, n, &alpha, x.ptr, x.step.abs())
        })
    }

    /// `(x, y) ← (y, x)`.
    #[doc(alias = "swap")]
    pub fn swap_vectors<'a, T: Scalar>(
        &self,
        x: impl Into<VectorViewMut<'a, T>>,
        y: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let n = check_len(Y, y.len(), x.len())?;
        // SAFETY: both views have `n` elements.
        self.call().run((x, y), |h, (x, y)| unsafe {
            result::swap(h, n, x.ptr, x.step, y.ptr, y.step)
        })
    }
}
