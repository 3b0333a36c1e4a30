use std::ptr;

use rocm_kernels::KernelFile;

use crate::kernel::kernel_file;
use crate::tensor::Fold;
use crate::{Element, Miopen, Result, TensorView, TensorViewMut};

/// They stand in for MIOpen's because of [`SOFTMAX_SUMS`](crate::faults::SOFTMAX_SUMS).
static KERNELS: KernelFile = kernel_file!("softmax.hip", "../tensor/walk.h", "../tensor/fold.h");

#[derive(Clone, Copy)]
#[repr(C)]
struct Operands<T> {
    input: *const T,
    dy: *const T,
    output: *mut T,
    is_log: u32,
}

/// A softmax along one axis. It subtracts the maximum first, so large inputs do not overflow.
///
/// An element of −∞ gets the probability 0. A row with NaN or +∞, or of −∞ alone, becomes NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Softmax {
    axis: usize,
    is_log: bool,
}

impl Softmax {
    /// Gives probabilities that sum to 1 along `axis`.
    pub fn along(axis: usize) -> Self {
        Self {
            axis,
            is_log: false,
        }
    }

    /// Gives their logarithms.
    #[doc(alias = "log_softmax")]
    pub fn log_along(axis: usize) -> Self {
        Self { axis, is_log: true }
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
    /// If the shapes differ, have gaps or lack the axis; and as [every operation](crate#errors).
    pub fn softmax<T: Element>(
        &self,
        softmax: Softmax,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.fold_softmax(softmax, ("x", x), None, ("y", y))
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
        self.fold_softmax(softmax, ("y", y), Some(dy), ("dx", dx))
    }

    /// Runs the kernel, backwards if there is a `dy`. The names are for errors.
    fn fold_softmax<T: Element>(
        &self,
        softmax: Softmax,
        (input_name, input): (&'static str, TensorView<'_, T>),
        dy: Option<TensorView<'_, T>>,
        (output_name, output): (&'static str, TensorViewMut<'_, T>),
    ) -> Result<()> {
        let shape = input.shape();
        let fold = Fold::along_middle(shape.around(input_name, softmax.axis)?);
        let guard = self.guard()?.with_workspace(fold.workspace_bytes())?;
        let mut operation = guard.operation();
        let operands = Operands {
            input: operation.work.read_view(input.data()),
            dy: dy.map_or(Ok(ptr::null()), |dy| operation.read("dy", &shape, dy))?,
            output: operation.write(output_name, &shape, output)?,
            is_log: softmax.is_log.into(),
        };
        let class = format!("Softmax{}<{}>", dy.map_or("", |_| "Backward"), T::NAME);
        // SAFETY: each tensor has the dense shape that the fold was made for.
        unsafe { operation.fold(&KERNELS, &[(fold, class)], operands) }
    }
}
