//! Pooling, by kernels of our own: see [`POOLING_LIMITS`](crate::faults::POOLING_LIMITS).

use std::marker::PhantomData;

use hip::HipSlice;
use rocm_kernels::{KernelFile, grid_stride};

use crate::error::ensure;
use crate::window::{PerAxis, positions, setting, spatial_axes};
use crate::{Element, Layout, Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new("pooling.hip", include_str!("pooling.hip"));

/// What pooling makes of a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolingMode {
    /// The largest element, or NaN if there is one. Of equals, the first gets the gradient.
    Max,
    /// The mean of the elements, leaving out padding.
    Average,
    /// The mean, counting padding as zeros.
    AverageWithPadding,
}

/// The geometry of a 2-D or 3-D pooling. Each setting has one entry for each spatial axis.
///
/// ```
/// use miopen::{Pooling, PoolingMode, Shape};
///
/// let pooling = Pooling::new(PoolingMode::Max, &[3, 3]).with_stride(&[2, 2]).with_padding(&[1, 1]);
/// assert_eq!(pooling.output_shape(&Shape::new(&[1, 8, 7, 8])?)?.dims(), [1, 8, 4, 4]);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct Pooling {
    mode: PoolingMode,
    window: PerAxis,
    stride: PerAxis,
    padding: PerAxis,
}

impl Pooling {
    /// Windows of this size, side by side, with no padding.
    pub fn new(mode: PoolingMode, window: &[usize]) -> Self {
        Self {
            mode,
            window: window.into(),
            stride: window.into(),
            padding: PerAxis::new(),
        }
    }

    /// Moves the window this far between outputs.
    pub fn with_stride(mut self, stride: &[usize]) -> Self {
        self.stride = stride.into();
        self
    }

    /// Lets windows reach this far, at most half their size, beyond both ends of each axis.
    pub fn with_padding(mut self, padding: &[usize]) -> Self {
        self.padding = padding.into();
        self
    }

    /// The shape of the result, in the layout of `x`. Windows that would not fit are left out.
    ///
    /// # Errors
    ///
    /// If the settings do not go with `x`.
    pub fn output_shape(&self, x: &Shape) -> Result<Shape> {
        Ok(self.arrange(x)?.y)
    }

    fn arrange(&self, x: &Shape) -> Result<Problem> {
        let (axes, layout) = (spatial_axes("pooling", x)?, x.check_layout("x")?);
        let window = setting("window", &self.window, axes, 1)?;
        let stride = setting("stride", &self.stride, axes, 1)?;
        let padding = setting("padding", &self.padding, axes, 0)?;
        let mut dims = x.dims().to_vec();
        // An image is a volume of depth 1.
        let mut volume = [Axis::UNIT; 3];
        for (axis, len) in dims[2..].iter_mut().enumerate() {
            ensure!(
                2 * padding[axis] <= window[axis],
                "the padding {padding:?} exceeds half the window {window:?}"
            );
            let outputs = positions(*len, window[axis], padding[axis], stride[axis])?;
            volume[axis + 3 - axes] = Axis {
                inputs: std::mem::replace(len, outputs) as u32,
                outputs: outputs as u32,
                window: window[axis] as u32,
                stride: stride[axis] as u32,
                padding: padding[axis] as u32,
            };
        }
        let inner = match layout {
            Layout::ChannelsFirst => 1,
            Layout::ChannelsLast => dims[1] as u32,
        };
        let mode = match self.mode {
            PoolingMode::Max => 0,
            PoolingMode::Average => 1,
            PoolingMode::AverageWithPadding => 2,
        };
        Ok(Problem {
            x: *x,
            y: Shape::with_layout(&dims, layout)?,
            windows: Windows {
                volume,
                inner,
                mode,
            },
        })
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Axis {
    inputs: u32,
    outputs: u32,
    window: u32,
    stride: u32,
    padding: u32,
}

impl Axis {
    const UNIT: Self = Self {
        inputs: 1,
        outputs: 1,
        window: 1,
        stride: 1,
        padding: 0,
    };
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Windows {
    volume: [Axis; 3],
    inner: u32,
    mode: u32,
}

/// The kernels' `Pooling`.
#[repr(C)]
struct Argument<T> {
    from: *const T,
    to: *mut T,
    winners: *mut u32,
    len: usize,
    windows: Windows,
}

/// A pooling that has been checked against its input.
#[derive(Debug, Clone)]
struct Problem {
    x: Shape,
    y: Shape,
    windows: Windows,
}

/// What [`Miopen::pooling_training`] saved: its geometry, and where each maximum was.
#[derive(Debug)]
pub struct PoolingState<T> {
    miopen: Miopen,
    problem: Problem,
    indices: HipSlice<u32>,
    element: PhantomData<T>,
}

/// Pooling.
impl Miopen {
    /// Pools `x` into `y`.
    ///
    /// # Errors
    ///
    /// Unless `y` has the [output shape](Pooling::output_shape), and as
    /// [every operation](crate#errors).
    pub fn pooling<T: Element>(
        &self,
        pooling: &Pooling,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.pool(pooling, x, y, false).map(drop)
    }

    /// Like [`pooling`](Self::pooling), and saves what the backward pass needs.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let miopen = miopen::Miopen::new(stream.clone())?;
    /// use miopen::{Pooling, PoolingMode, Shape};
    ///
    /// let pooling = Pooling::new(PoolingMode::Max, &[2, 2]);
    /// let image = Shape::new(&[1, 1, 2, 2])?;
    /// let pooled = pooling.output_shape(&image)?;
    /// let x = stream.clone_htod(&[1.0, 9.0, 3.0, 4.0f32])?;
    /// let (mut y, mut dx) = (stream.alloc_zeros(1)?, stream.alloc_zeros(4)?);
    /// let saved = miopen.pooling_training(&pooling, image.view(&x)?, pooled.view_mut(&mut y)?)?;
    /// saved.backward(pooled.view(&y)?, image.view_mut(&mut dx)?)?;
    /// assert_eq!(stream.clone_dtoh(&dx)?, [0.0, 9.0, 0.0, 0.0]);
    /// # Ok::<(), miopen::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`pooling`](Self::pooling).
    pub fn pooling_training<T: Element>(
        &self,
        pooling: &Pooling,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<PoolingState<T>> {
        self.pool(pooling, x, y, pooling.mode == PoolingMode::Max)
    }

    fn pool<T: Element>(
        &self,
        pooling: &Pooling,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
        saves_indices: bool,
    ) -> Result<PoolingState<T>> {
        let problem = pooling.arrange(&x.shape())?;
        y.shape().check_is("y", &problem.y)?;
        let kernel = KERNELS.function(self.context(), &format!("forward<{}>", T::NAME))?;
        let guard = self.lock()?;
        let len = problem.y.span();
        let mut indices = guard.scratch(if saves_indices { len } else { 0 })?;
        let mut operation = guard.operation();
        let argument = Argument {
            from: operation.work.read_view(x.data()),
            to: operation.work.write_view(y.into_data()),
            winners: operation.write_bytes(indices.as_view_mut()).0.cast(),
            len,
            windows: problem.windows,
        };
        let config = grid_stride(len);
        // SAFETY: both tensors are dense, with the lengths of the axes. There is an index for each
        // output, or their address is null.
        operation.submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &argument) })?;
        Ok(PoolingState {
            miopen: self.clone(),
            problem,
            indices,
            element: PhantomData,
        })
    }
}

impl<T: Element> PoolingState<T> {
    /// Computes `dx` from `dy`.
    ///
    /// # Errors
    ///
    /// Unless they have the shapes of `x` and `y`, and as [every operation](crate#errors).
    pub fn backward(&self, dy: TensorView<'_, T>, dx: TensorViewMut<'_, T>) -> Result<()> {
        let problem = &self.problem;
        dy.shape().check_is("dy", &problem.y)?;
        dx.shape().check_is("dx", &problem.x)?;
        let name = format!("backward<{}>", T::NAME);
        let kernel = KERNELS.function(self.miopen.context(), &name)?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let argument = Argument {
            from: operation.work.read_view(dy.data()),
            to: operation.work.write_view(dx.into_data()),
            winners: operation.read_bytes(self.indices.as_view()).0.cast(),
            len: problem.x.span(),
            windows: problem.windows,
        };
        let config = grid_stride(argument.len);
        // SAFETY: the shapes are those of the forward pass, which for a maximum wrote the indices.
        operation.submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &argument) })
    }
}
