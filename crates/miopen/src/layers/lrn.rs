use std::collections::HashMap;

use hip::HipSlice;

use crate::descriptor::Descriptor;
use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::{miopenLRNDescriptor, miopenLRNMode_t as Mode};
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// The kernels hold a window in registers or shared memory, and do not check that it fits.
const MAX_SIZE: usize = 16;
/// They divide the number of a plane in `f32`.
const MAX_PLANES: usize = 1 << 23;

/// The settings of a local response normalisation: `y = x / (k + alpha * mean(x²)) ^ beta`, where
/// the mean is over a window around each element, with zeros outside the tensor.
///
/// Unless set, `alpha` is 1e-4, `beta` 0.75 and `k` 1. A window has a size from 1 to 16.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct Lrn {
    mode: Mode,
    size: usize,
    alpha: f64,
    beta: f64,
    k: f64,
}

impl Lrn {
    /// A window of `size` channels of a dense tensor, which must have as many.
    pub fn across_channels(size: usize) -> Self {
        Self {
            mode: Mode::miopenLRNCrossChannel,
            size,
            alpha: 1e-4,
            beta: 0.75,
            k: 1.0,
        }
    }

    /// A window of `size` by `size` positions of an NCHW tensor.
    pub fn within_channel(size: usize) -> Self {
        Self {
            mode: Mode::miopenLRNWithinChannel,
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

    /// The shape that MIOpen is to see.
    fn arrange(self, x: &Shape) -> Result<Shape> {
        let Self { size, k, .. } = self;
        ensure!(
            (1..=MAX_SIZE).contains(&size),
            "an LRN's size is 1 to {MAX_SIZE}, not {size}"
        );
        ensure!(k > 0.0, "an LRN's `k` must be positive, not {k}");
        if self.mode == Mode::miopenLRNCrossChannel {
            let seen = x.around("x", 1)?;
            // The backward kernel reads a whole window before it looks at the number of channels.
            ensure!(
                size <= seen.dims()[1],
                "{x} has fewer channels than the LRN's size, {size}"
            );
            return Ok(seen);
        }
        x.check_row_major("x")?;
        ensure!(
            x.rank() == 4,
            "an LRN within channels takes 4 dimensions, not {x}"
        );
        let planes = x.dims()[0] * x.dims()[1];
        ensure!(
            planes < MAX_PLANES,
            "{x} has too many planes for MIOpen's LRN"
        );
        // With a batch of 1 the kernels' inexact division by it cannot lead them outside.
        Shape::new(&[1, planes, x.dims()[2], x.dims()[3]])
    }

    fn describe(self) -> Result<Descriptor<miopenLRNDescriptor>> {
        // SAFETY: the descriptor is new, and this is its destructor.
        unsafe {
            let lrn = Descriptor::own(raw::create_lrn()?, raw::destroy_lrn);
            raw::describe_lrn(
                lrn.raw(),
                self.mode,
                self.size as u32,
                self.alpha,
                self.beta,
                self.k,
            )?;
            Ok(lrn)
        }
    }
}

/// The shapes that a handle's LRN kernels were built for.
///
/// A kernel has its shape compiled in, and MIOpen finds it under the digits of the shape run
/// together. Two shapes with the same digits would share one, and overrun the smaller's buffers.
#[derive(Debug, Default)]
pub(crate) struct LrnKernels(HashMap<String, Shape>);

impl LrnKernels {
    fn claim(&mut self, seen: Shape) -> Result<()> {
        let ([n, c, h, w], strides) = ([0, 1, 2, 3].map(|axis| seen.dims()[axis]), seen.strides());
        // Each field stands twice: for the input, and for the output.
        let fields = [strides[0], n, strides[1], c, strides[2], h, w];
        let digits = fields.map(|field| format!("{field}{field}")).concat();
        let earlier = *self.0.entry(digits).or_insert(seen);
        ensure!(
            earlier == seen,
            "MIOpen would take this LRN of {seen} for an earlier one of {earlier}; use another handle"
        );
        Ok(())
    }
}

/// What [`Miopen::lrn_training`] saved: its settings, and the divisor of each element.
#[derive(Debug)]
pub struct LrnState<T> {
    miopen: Miopen,
    lrn: Lrn,
    shape: Shape,
    scales: HipSlice<T>,
}

/// Local response normalisation.
impl Miopen {
    /// Normalises `x` into `y`.
    ///
    /// # Errors
    ///
    /// If the shapes differ or do not go with `lrn`; for bf16; if MIOpen would confuse the shape
    /// with an earlier one, which takes dimensions like 1 and 11; and as
    /// [every operation](crate#errors).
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
        refuse_bf16::<T>("LRN")?;
        let shape = x.shape();
        let seen = lrn.arrange(&shape)?;
        let (x, y) = (x.recast(seen)?, y.expect("y", &shape, seen)?);
        let descriptor = lrn.describe()?;
        let mut guard = self.lock()?;
        guard.state.lrn_kernels.claim(seen)?;
        let mut scales = guard.scratch(if is_training { seen.span() } else { 0 })?;
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.write(y)?);
        let saved = operation.write_bytes(scales.as_view_mut()).0;
        // SAFETY: the shapes are equal and row-major. There is a scale for each, or none is saved.
        let call = |handle| unsafe { raw::lrn_forward(handle, descriptor.raw(), x, y, saved) };
        operation.submit(call)?;
        Ok(LrnState {
            miopen: self.clone(),
            lrn,
            shape,
            scales,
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
        let (shape, seen) = (&self.shape, self.lrn.arrange(&self.shape)?);
        let lrn = self.lrn.describe()?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let x = operation.read(x.expect("x", shape, seen)?)?;
        let y = operation.read(y.expect("y", shape, seen)?)?;
        let dy = operation.read(dy.expect("dy", shape, seen)?)?;
        let dx = operation.write(dx.expect("dx", shape, seen)?)?;
        let scales = operation.work.read(&self.scales).cast();
        // SAFETY: the shapes are that of the forward pass, which wrote the scales.
        let call = |handle| unsafe { raw::lrn_backward(handle, lrn.raw(), x, y, dy, dx, scales) };
        operation.submit(call)
    }
}
