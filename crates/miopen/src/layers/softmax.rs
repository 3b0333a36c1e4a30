use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::{miopenSoftmaxAlgorithm_t, miopenSoftmaxMode_t};
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

const ALONG_CHANNELS: miopenSoftmaxMode_t = miopenSoftmaxMode_t::MIOPEN_SOFTMAX_MODE_CHANNEL;

/// The kernels multiply indices in 24 signed bits, and the last workgroup counts up to 256 rows
/// past the end.
const MAX_LEN: usize = (1 << 23) - 256;

/// A softmax along one axis. It subtracts the maximum first, so large inputs do not overflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Softmax {
    axis: usize,
    algorithm: miopenSoftmaxAlgorithm_t,
}

impl Softmax {
    /// Gives probabilities that sum to 1 along `axis`.
    pub fn along(axis: usize) -> Self {
        Self {
            axis,
            algorithm: miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_ACCURATE,
        }
    }

    /// Gives their logarithms.
    #[doc(alias = "log_softmax")]
    pub fn log_along(axis: usize) -> Self {
        Self {
            axis,
            algorithm: miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_LOG,
        }
    }

    /// The shape that MIOpen is to see, with the axis as its channels.
    pub(super) fn arrange<T: Element>(self, name: &'static str, shape: &Shape) -> Result<Shape> {
        refuse_bf16::<T>("softmax")?;
        let seen = shape.around(name, self.axis)?;
        ensure!(
            seen.dims()[..2].iter().all(|&len| len <= MAX_LEN),
            "MIOpen's softmax takes at most {MAX_LEN} rows of {MAX_LEN} elements, not {shape}"
        );
        // Those rows past the end must not overflow an index either.
        ensure!(
            shape.span() < Shape::MAX_SPAN,
            "{shape} is too large for MIOpen's softmax"
        );
        Ok(seen)
    }
}

/// Softmax. All tensors of a call have one dense shape, in any layout.
impl Miopen {
    /// Computes `y = softmax(x)`.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let miopen = miopen::Miopen::new(stream.clone())?;
    /// use miopen::{Shape, Softmax};
    ///
    /// let rows = Shape::new(&[2, 2])?;
    /// let x = stream.clone_htod(&[7.0, 7.0, 1000.0, 0.0f32])?;
    /// let mut y = stream.alloc_zeros(4)?;
    /// miopen.softmax(Softmax::along(1), rows.view(&x)?, rows.view_mut(&mut y)?)?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [0.5, 0.5, 1.0, 0.0]);
    /// # Ok::<(), miopen::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the shapes differ, have gaps or lack the axis; if the axis, or those outside it together,
    /// reach 2^23; for bf16; and as [every operation](crate#errors).
    pub fn softmax<T: Element>(
        &self,
        softmax: Softmax,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let shape = x.shape();
        let seen = softmax.arrange::<T>("x", &shape)?;
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let x = operation.read(x.recast(seen)?)?;
        let y = operation.write(y.expect("y", &shape, seen)?)?;
        // SAFETY: the shapes are equal, row-major, and small enough for the kernel's indices.
        operation.submit(|handle| unsafe {
            raw::softmax_forward(handle, softmax.algorithm, ALONG_CHANNELS, x, y)
        })
    }

    /// Computes `dx` from `dy`, where `y` is what `softmax` gave.
    ///
    /// # Errors
    ///
    /// As [`softmax`](Self::softmax).
    pub fn softmax_backward<T: Element>(
        &self,
        softmax: Softmax,
        y: TensorView<'_, T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let shape = y.shape();
        let seen = softmax.arrange::<T>("y", &shape)?;
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let y = operation.read(y.recast(seen)?)?;
        let dy = operation.read(dy.expect("dy", &shape, seen)?)?;
        let dx = operation.write(dx.expect("dx", &shape, seen)?)?;
        // SAFETY: the shapes are equal, row-major, and small enough for the kernel's indices.
        operation.submit(|handle| unsafe {
            raw::softmax_backward(handle, softmax.algorithm, ALONG_CHANNELS, y, dy, dx)
        })
    }
}
