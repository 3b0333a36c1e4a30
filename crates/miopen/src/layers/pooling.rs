//! Pooling, by kernels of our own: see [`POOLING_LIMITS`](crate::faults::POOLING_LIMITS).

use std::marker::PhantomData;

use hip::HipSlice;
use rocm_kernels::KernelFile;

use crate::error::ensure;
use crate::window::{PerAxis, positions, setting, spatial_axes};
use crate::{Element, Layout, Miopen, Reduction, Result, Shape, TensorView, TensorViewMut};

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
        Ok(self.arrange(x)?.0)
    }

    /// The shape of the result, and the windows that lead to it.
    fn arrange(&self, x: &Shape) -> Result<(Shape, Windows)> {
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
        let windows = Windows {
            volume,
            inner: match layout {
                Layout::ChannelsFirst => 1,
                Layout::ChannelsLast => dims[1] as u32,
            },
            mode: self.mode as u32,
        };
        Ok((Shape::with_layout(&dims, layout)?, windows))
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

    fn is_one_window(&self) -> bool {
        self.window == self.inputs && self.padding == 0
    }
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

#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Windows {
    volume: [Axis; 3],
    inner: u32,
    mode: u32,
}

/// What [`Miopen::pooling_training`] saved: its geometry, and where each maximum was.
#[derive(Debug)]
pub struct PoolingState<T> {
    miopen: Miopen,
    /// Those of `x` and `y`.
    shapes: [Shape; 2],
    windows: Windows,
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
        let (pooled, windows) = pooling.arrange(&x.shape())?;
        y.shape().check_is("y", &pooled)?;
        let len = pooled.span();
        let mut indices = self.guard()?.scratch(if saves_indices { len } else { 0 })?;
        if windows.volume.iter().all(Axis::is_one_window) {
            // Global pooling has few outputs, and a reduction puts many threads to each.
            let reduction = match pooling.mode {
                PoolingMode::Max => Reduction::Max,
                PoolingMode::Average | PoolingMode::AverageWithPadding => Reduction::Mean,
            };
            let indices = saves_indices.then(|| indices.as_view_mut());
            self.reduce_tensor(reduction, x, y, indices)?;
        } else {
            let guard = self.guard()?;
            let mut operation = guard.operation();
            let argument = Argument {
                from: operation.work.read_view(x.data()),
                to: operation.work.write_view(y.into_data()),
                winners: operation.work.write(&mut indices),
                len,
                windows,
            };
            // SAFETY: both tensors are dense, with the lengths of the axes. There is an index for
            // each output, or their buffer is empty and its address null.
            unsafe { operation.launch::<T>(&KERNELS, "pooling_forward", len, &argument) }?;
        }
        Ok(PoolingState {
            miopen: self.clone(),
            shapes: [x.shape(), pooled],
            windows,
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
        let (guard, [x, y]) = (self.miopen.guard()?, &self.shapes);
        let mut operation = guard.operation();
        let argument = Argument {
            from: operation.read("dy", y, dy)?,
            to: operation.write("dx", x, dx)?,
            winners: operation.work.read(&self.indices).cast_mut(),
            len: x.span(),
            windows: self.windows,
        };
        // SAFETY: the shapes are those of the forward pass, which for a maximum wrote the indices.
        unsafe { operation.launch::<T>(&KERNELS, "pooling_backward", argument.len, &argument) }
    }
}
