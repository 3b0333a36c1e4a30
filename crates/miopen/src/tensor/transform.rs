use super::Source;
use super::shape::Axes;
use crate::Activation::Identity;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut, result};

/// Operations on tensors with any strides. They compute in `f32`.
impl Miopen {
    /// Sets every element of `y` to `value`.
    ///
    /// # Errors
    ///
    /// As [every operation](crate#errors).
    #[doc(alias = "miopenSetTensor")]
    pub fn fill<T: Element>(&self, y: TensorViewMut<'_, T>, value: f32) -> Result<()> {
        let guard = self.guard()?;
        if !guard.suits_miopen::<T>() {
            return guard.blend([value, 0.0, 0.0], Source::Ones, None, Identity, y);
        }
        let [shape, _] = coalesce(&y.shape(), &y.shape())?;
        let mut operation = guard.operation();
        let y = operation.output(y, &shape)?;
        // SAFETY: the kernel writes just the described elements.
        operation.submit("fill", |handle| unsafe {
            result::tensor::set(handle, y, value)
        })
    }

    /// Multiplies every element of `y` by `factor`.
    ///
    /// # Errors
    ///
    /// As [every operation](crate#errors).
    pub fn scale<T: Element>(&self, y: TensorViewMut<'_, T>, factor: f32) -> Result<()> {
        let guard = self.guard()?;
        if !guard.suits_miopen::<T>() {
            return guard.blend([factor, 0.0, 0.0], Source::Output, None, Identity, y);
        }
        let [shape, _] = coalesce(&y.shape(), &y.shape())?;
        let mut operation = guard.operation();
        let y = operation.output(y, &shape)?;
        // SAFETY: the kernel touches just the described elements.
        operation.submit("scale", |handle| unsafe {
            result::tensor::scale(handle, y, factor)
        })
    }

    /// Computes `y = alpha * x + beta * y`. The strides may differ, so this also changes layouts.
    /// If `beta` is 0, `y` is not read.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let miopen = miopen::Miopen::new(stream.clone())?;
    /// use miopen::Shape;
    ///
    /// let x = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
    /// let mut y = stream.alloc_zeros(6)?;
    /// let transposed = Shape::new(&[2, 3])?.permuted(&[1, 0])?.view(&x)?;
    /// miopen.transform((1.0, transposed), (0.0, Shape::new(&[3, 2])?.view_mut(&mut y)?))?;
    /// assert_eq!(stream.clone_dtoh(&y)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    /// # Ok::<(), miopen::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dimensions differ, and as [every operation](crate#errors).
    pub fn transform<T: Element>(
        &self,
        (alpha, x): (f32, TensorView<'_, T>),
        (beta, y): (f32, TensorViewMut<'_, T>),
    ) -> Result<()> {
        if x.shape().dims() != y.shape().dims() {
            return Err(y.shape().mismatch("y", &x.shape()));
        }
        let guard = self.guard()?;
        if !guard.suits_miopen::<T>() {
            return guard.blend([alpha, 0.0, beta], Source::Tensor(x), None, Identity, y);
        }
        let [from, to] = coalesce(&x.shape(), &y.shape())?;
        let mut operation = guard.operation();
        let (x, y) = (operation.input(x, &from)?, operation.output(y, &to)?);
        // MIOpen may leave a factor of 0 or 1 out of its kernel.
        let factors = [alpha, beta].map(|factor| (factor == 0.0, factor == 1.0));
        // SAFETY: the dimensions agree, and the kernel touches just the described elements.
        operation.submit(("transform", factors), |handle| unsafe {
            result::tensor::transform(handle, alpha, x, beta, y)
        })
    }
}

/// Describes the same pairs of elements with the fewest axes, in the memory order of `y`.
fn coalesce(x: &Shape, y: &Shape) -> Result<[Shape; 2]> {
    let (mut dims, mut strides) = (Axes::new(), [Axes::new(), Axes::new()]);
    let mut is_misread = false;
    for axis in y.memory_order() {
        let (len, steps) = (y.dims()[axis], [x.strides()[axis], y.strides()[axis]]);
        let outer = |holds: fn(usize, usize, usize) -> bool| {
            (0..2).all(|i| {
                strides[i]
                    .last()
                    .is_some_and(|&outer| holds(outer, steps[i], len))
            })
        };
        let continues = outer(|outer, step, len| outer == step * len);
        // MIOpen joins axes too, but rounds down as it divides their strides.
        is_misread |= !continues && outer(|outer, step, len| outer / step == len);
        match dims.last_mut() {
            Some(outer) if continues => *outer *= len,
            _ => dims.push(len),
        }
        for (strides, step) in strides.iter_mut().zip(steps) {
            strides.truncate(dims.len() - 1);
            strides.push(step);
        }
    }
    if dims.is_empty() {
        return Ok([Shape::new(&[1])?; 2]);
    }
    if is_misread {
        // With the innermost axis first, it joins none.
        dims.reverse();
        strides.iter_mut().for_each(|strides| strides.reverse());
    }
    Ok([
        Shape::strided(&dims, &strides[0])?,
        Shape::strided(&dims, &strides[1])?,
    ])
}
