use hip::interop::Extent;
use hip::{DevicePtr, DevicePtrMut, HipView, HipViewMut};

use crate::{Element, Error, Result, Shape};

/// A tensor that operations may read: a shape, and a buffer that is known to hold it.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let buffer = stream.alloc_zeros::<f32>(6)?;
/// assert!(miopen::Shape::new(&[2, 3])?.view(&buffer).is_ok());
/// assert!(miopen::Shape::new(&[2, 4])?.view(&buffer).is_err());
/// # Ok::<(), miopen::Error>(())
/// ```
///
/// The tensors of an operation have one element type:
///
/// ```compile_fail,E0308
/// # use miopen::*;
/// fn mixed(miopen: &Miopen, x: TensorView<'_, f16>, y: TensorViewMut<'_, f32>) {
///     miopen.activation(Activation::Relu, x, y);
/// }
/// ```
#[derive(Debug, Clone, Copy)]
pub struct TensorView<'a, T> {
    buffer: HipView<'a, T>,
    shape: Shape,
}

/// A tensor that operations may write. It excludes every other view of its buffer:
///
/// ```compile_fail,E0502
/// # use miopen::*;
/// fn aliased(miopen: &Miopen, shape: Shape, mut x: hip::HipSlice<f32>) -> Result<()> {
///     miopen.activation(Activation::Relu, shape.view(&x)?, shape.view_mut(&mut x)?)
/// }
/// ```
#[derive(Debug)]
pub struct TensorViewMut<'a, T> {
    buffer: HipViewMut<'a, T>,
    shape: Shape,
}

impl Shape {
    /// The start of `buffer` as a tensor of this shape.
    ///
    /// # Errors
    ///
    /// If the buffer is shorter than the [span](Self::span).
    pub fn view<'a, T: Element>(&self, buffer: &'a impl DevicePtr<T>) -> Result<TensorView<'a, T>> {
        TensorView::from_view(buffer.as_view(), *self)
    }

    /// Like [`view`](Self::view), for writing.
    ///
    /// # Errors
    ///
    /// If the buffer is shorter than the [span](Self::span).
    pub fn view_mut<'a, T: Element>(
        &self,
        buffer: &'a mut impl DevicePtrMut<T>,
    ) -> Result<TensorViewMut<'a, T>> {
        TensorViewMut::from_view(buffer.as_view_mut(), *self)
    }

    fn check_fits(&self, len: usize) -> Result<()> {
        Ok(Extent::contiguous(self.span()).check("the tensor's buffer", len)?)
    }
}

impl<'a, T: Element> TensorView<'a, T> {
    /// Like [`Shape::view`], for as long as `buffer` could live.
    ///
    /// # Errors
    ///
    /// If the buffer is shorter than the shape's [span](Shape::span).
    pub fn from_view(buffer: HipView<'a, T>, shape: Shape) -> Result<Self> {
        shape.check_fits(buffer.len())?;
        Ok(Self { buffer, shape })
    }

    /// The dimensions and strides.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The memory that holds the elements.
    pub fn data(&self) -> HipView<'a, T> {
        self.buffer
    }

    /// The same memory under another shape.
    pub(crate) fn recast(self, shape: Shape) -> Result<Self> {
        Self::from_view(self.buffer, shape)
    }
}

impl<'a, T: Element> TensorViewMut<'a, T> {
    /// Like [`Shape::view_mut`], for as long as `buffer` could live.
    ///
    /// # Errors
    ///
    /// If the buffer is shorter than the shape's [span](Shape::span).
    pub fn from_view(buffer: HipViewMut<'a, T>, shape: Shape) -> Result<Self> {
        shape.check_fits(buffer.len())?;
        Ok(Self { buffer, shape })
    }

    /// The dimensions and strides.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The memory that holds the elements.
    pub fn into_data(self) -> HipViewMut<'a, T> {
        self.buffer
    }

    /// Lends the tensor for reading.
    pub fn as_view(&self) -> TensorView<'_, T> {
        TensorView {
            buffer: self.buffer.as_view(),
            shape: self.shape,
        }
    }

    /// Lends the tensor to one operation, so that it can be used again.
    pub fn reborrow(&mut self) -> TensorViewMut<'_, T> {
        TensorViewMut {
            buffer: self.buffer.as_view_mut(),
            shape: self.shape,
        }
    }

    /// The same memory under another shape.
    pub(crate) fn recast(self, shape: Shape) -> Result<Self> {
        Self::from_view(self.buffer, shape)
    }
}

/// Checks a buffer that has no shape. A longer one is refused too, as it is likely the wrong one.
pub(crate) fn check_len(buffer: &'static str, len: usize, needed: usize) -> Result<()> {
    if len == needed {
        return Ok(());
    }
    Err(Error::WrongLength {
        buffer,
        len,
        needed,
    })
}
