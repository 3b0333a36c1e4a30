use std::marker::PhantomData;

use hip::HipSlice;

use crate::descriptor::{Descriptor, int, ints};
use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::*;
use crate::window::{PerAxis, positions, setting, spatial_axes};
use crate::{Element, Layout, Miopen, Result, Shape, TensorView, TensorViewMut};

/// What pooling makes of a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolingMode {
    /// The largest element. NaN and minus infinity count as the lowest finite number.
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
    /// If the settings do not go with `x`, or it is a channels-last volume.
    pub fn output_shape(&self, x: &Shape) -> Result<Shape> {
        Ok(self.arrange(x)?.y)
    }

    fn arrange(&self, x: &Shape) -> Result<Problem> {
        let (axes, layout) = (spatial_axes("pooling", x)?, x.check_layout("x")?);
        let window = setting("window", &self.window, axes, 1)?;
        let stride = setting("stride", &self.stride, axes, 1)?;
        let padding = setting("padding", &self.padding, axes, 0)?;
        let mut dims = x.dims().to_vec();
        for (axis, len) in dims[2..].iter_mut().enumerate() {
            ensure!(
                2 * padding[axis] <= window[axis],
                "the padding {padding:?} exceeds half the window {window:?}"
            );
            *len = positions(*len, window[axis], padding[axis], stride[axis])?;
        }
        let y = Shape::with_layout(&dims, layout)?;

        let mut settings = [window, padding, stride];
        let is_row_major =
            x.has_layout(Layout::ChannelsFirst) && y.has_layout(Layout::ChannelsFirst);
        let seen = |shape: &Shape| match *shape.dims() {
            [n, c, h, w] if !is_row_major => Shape::new(&[n, 1, h, w, c]),
            _ => Shape::new(shape.dims()),
        };
        if !is_row_major {
            // MIOpen would transpose through a workspace. The image is also a row-major volume of
            // one channel, with windows that are one element wide.
            ensure!(
                axes == 2,
                "MIOpen cannot pool the volume {x}; copy it to channels-first with `transform`"
            );
            settings
                .iter_mut()
                .zip([1, 0, 1])
                .for_each(|(setting, last)| setting.push(last));
        }
        Ok(Problem {
            mode: self.mode,
            settings,
            x: *x,
            y,
            seen_x: seen(x)?,
            seen_y: seen(&y)?,
        })
    }
}

/// A pooling that has been checked against its input.
#[derive(Debug, Clone)]
struct Problem {
    mode: PoolingMode,
    /// Window, padding and stride, for the shapes that MIOpen sees.
    settings: [PerAxis; 3],
    x: Shape,
    y: Shape,
    seen_x: Shape,
    seen_y: Shape,
}

impl Problem {
    fn describe(&self) -> Result<Descriptor<miopenPoolingDescriptor>> {
        let mode = match self.mode {
            PoolingMode::Max => miopenPoolingMode_t::miopenPoolingMax,
            PoolingMode::Average => miopenPoolingMode_t::miopenPoolingAverage,
            PoolingMode::AverageWithPadding => miopenPoolingMode_t::miopenPoolingAverageInclusive,
        };
        let settings = self.settings.each_ref().map(|setting| ints(setting));
        let [window, padding, stride] = settings.each_ref().map(|setting| setting.as_ptr());
        let in_image = miopenPoolingWorkspaceIndexMode_t::miopenPoolingWorkspaceIndexImage;
        // SAFETY: the descriptor is new, this is its destructor, and the arrays are equally long.
        unsafe {
            let pooling = Descriptor::own(raw::create_pooling()?, raw::destroy_pooling);
            raw::describe_pooling(
                pooling.raw(),
                mode,
                int(settings[0].len()),
                window,
                padding,
                stride,
            )?;
            raw::set_pooling_index_type(pooling.raw(), miopenIndexType_t::miopenIndexUint32)?;
            raw::set_pooling_index_mode(pooling.raw(), in_image)?;
            Ok(pooling)
        }
    }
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
    /// Unless `y` has the [output shape](Pooling::output_shape); for bf16; and as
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
        refuse_bf16::<T>("pooling")?;
        let problem = pooling.arrange(&x.shape())?;
        let (x, y) = (
            x.recast(problem.seen_x)?,
            y.expect("y", &problem.y, problem.seen_y)?,
        );
        let pooling = problem.describe()?;
        let guard = self.lock()?;
        let mut indices = guard.scratch(if saves_indices { problem.y.span() } else { 0 })?;
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.write(y)?);
        let saved = operation.write_bytes(indices.as_view_mut());
        // SAFETY: the shapes are row-major and go with the window. There is an index for each
        // output, or none is saved.
        let call = |handle| unsafe { raw::pooling_forward(handle, pooling.raw(), x, y, saved) };
        operation.submit(call)?;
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
        let dy = dy.expect("dy", &problem.y, problem.seen_y)?;
        let dx = dx.expect("dx", &problem.x, problem.seen_x)?;
        let pooling = problem.describe()?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let (dy, dx) = (operation.read(dy)?, operation.write(dx)?);
        let indices = operation.read_bytes(self.indices.as_view()).0;
        // Of `x` and `y`, MIOpen uses only the descriptors.
        let (x, y) = ((dx.0, dx.1.cast_const()), dy);
        // SAFETY: the shapes are those of the forward pass, which wrote the indices.
        operation.submit(|handle| unsafe {
            raw::pooling_backward(handle, pooling.raw(), x, y, dy, dx, indices)
        })
    }
}
