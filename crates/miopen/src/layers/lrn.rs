use std::marker::PhantomData;
use std::ptr;

use hip::HipSlice;
use rocm_kernels::KernelFile;

use crate::error::ensure;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// They stand in for MIOpen's because of [`LRN_SUMS`](crate::faults::LRN_SUMS).
static KERNELS: KernelFile = KernelFile::new("lrn.hip", include_str!("lrn.hip"));

/// Each element visits its whole window, which suits only small ones.
const MAX_SIZE: usize = 16;

#[repr(C)]
struct Operands<T> {
    x: *const T,
    y_and_dy: [*const T; 2],
    output: *mut T,
    roots: *mut f32,
    windows: Windows,
}

/// A tensor as row-major planes, and what is computed over a window of one.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Windows {
    count: u32,
    plane: [u32; 2],
    window: [u32; 2],
    k: f64,
    /// Of the sum of the squares.
    factor: f64,
    beta: f32,
}

/// The settings of a local response normalisation: `y = x / (k + alpha * mean(x²)) ^ beta`, where
/// the mean is over a window around each element, with zeros outside the tensor.
///
/// Unless set, `alpha` is 1e-4, `beta` 0.75 and `k` 1. A window has a size from 1 to 16.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Lrn {
    is_across_channels: bool,
    size: usize,
    alpha: f64,
    beta: f64,
    k: f64,
}

impl Lrn {
    /// A window of `size` channels of a dense tensor.
    pub fn across_channels(size: usize) -> Self {
        Self {
            is_across_channels: true,
            size,
            alpha: 1e-4,
            beta: 0.75,
            k: 1.0,
        }
    }

    /// A window of `size` by `size` positions of an NCHW tensor.
    pub fn within_channel(size: usize) -> Self {
        Self {
            is_across_channels: false,
            ..Self::across_channels(size)
        }
    }

    /// Sets the factor of the mean.
    pub fn with_alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the exponent.
    pub fn with_beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Sets what is added, which must be positive.
    pub fn with_k(self, k: f64) -> Self {
        Self { k, ..self }
    }

    fn arrange(self, x: &Shape) -> Result<Windows> {
        let Self { size, k, .. } = self;
        ensure!(
            (1..=MAX_SIZE).contains(&size),
            "an LRN's size is 1 to {MAX_SIZE}, not {size}"
        );
        ensure!(k > 0.0, "an LRN's `k` must be positive, not {k}");
        let (plane, window) = if self.is_across_channels {
            let [_, channels, inner] = x.around("x", 1)?;
            ([channels, inner], [size, 1])
        } else {
            x.check_row_major("x")?;
            ensure!(
                x.rank() == 4,
                "an LRN within channels takes 4 dimensions, not {x}"
            );
            ([x.dims()[2], x.dims()[3]], [size; 2])
        };
        Ok(Windows {
            count: x.span() as u32,
            plane: plane.map(|len| len as u32),
            window: window.map(|len| len as u32),
            k,
            factor: self.alpha / (window[0] * window[1]) as f64,
            beta: self.beta as f32,
        })
    }
}

/// What [`Miopen::lrn_training`] saved: its settings, and the divisor of each element.
#[derive(Debug)]
pub struct LrnState<T> {
    miopen: Miopen,
    windows: Windows,
    shape: Shape,
    roots: HipSlice<f32>,
    element: PhantomData<fn() -> T>,
}

/// Local response normalisation.
impl Miopen {
    /// Normalises `x` into `y`.
    ///
    /// # Errors
    ///
    /// If the shapes differ or do not go with `lrn`, and as [every operation](crate#errors).
    pub fn lrn<T: Element>(
        &self,
        lrn: Lrn,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.normalize_locally(lrn, x, y, false).map(drop)
    }

    /// Like [`lrn`](Self::lrn), and saves what the backward pass needs.
    ///
    /// # Errors
    ///
    /// As [`lrn`](Self::lrn).
    pub fn lrn_training<T: Element>(
        &self,
        lrn: Lrn,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<LrnState<T>> {
        self.normalize_locally(lrn, x, y, true)
    }

    fn normalize_locally<T: Element>(
        &self,
        lrn: Lrn,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
        is_training: bool,
    ) -> Result<LrnState<T>> {
        let shape = x.shape();
        let windows = lrn.arrange(&shape)?;
        let guard = self.guard()?;
        let mut roots = guard.scratch(if is_training { shape.span() } else { 0 })?;
        let mut operation = guard.operation();
        let operands = Operands {
            x: operation.work.read_view(x.data()),
            y_and_dy: [ptr::null(); 2],
            output: operation.write("y", &shape, y)?,
            roots: operation.work.write(&mut roots),
            windows,
        };
        // SAFETY: both tensors hold the planes. There is a root for each element, or no buffer and so null.
        unsafe { operation.launch::<T>(&KERNELS, "lrn_forward", shape.span(), &operands) }?;
        Ok(LrnState {
            miopen: self.clone(),
            windows,
            shape,
            roots,
            element: PhantomData,
        })
    }
}

impl<T: Element> LrnState<T> {
    /// Computes `dx` from `dy`, given the `x` and `y` of the forward pass.
    ///
    /// # Errors
    ///
    /// Unless all have the shape that those had, and as [every operation](crate#errors).
    pub fn backward(
        &self,
        x: TensorView<'_, T>,
        y: TensorView<'_, T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (guard, shape) = (self.miopen.guard()?, &self.shape);
        let mut operation = guard.operation();
        let operands = Operands {
            x: operation.read("x", shape, x)?,
            y_and_dy: [
                operation.read("y", shape, y)?,
                operation.read("dy", shape, dy)?,
            ],
            output: operation.write("dx", shape, dx)?,
            roots: operation.work.read(&self.roots).cast_mut(),
            windows: self.windows,
        };
        // SAFETY: the shapes are that of the forward pass, which wrote the roots. This only reads them.
        unsafe { operation.launch::<T>(&KERNELS, "lrn_backward", shape.span(), &operands) }
    }
}
