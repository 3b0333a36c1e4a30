use std::marker::PhantomData;
use std::sync::OnceLock;

use super::geometry::swapped_if;
use super::task::{Geometry, Solution, Task};
use super::{Algorithm, Convolution, Pass, Search};
use crate::guard::Guard;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// A convolution of fixed shapes, with its kernels.
///
/// It runs on the stream and in the workspace of the handle that made it. The backward passes choose
/// their kernels when they are first used, or [prepared](Self::prepare).
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let miopen = miopen::Miopen::new(stream.clone())?;
/// use miopen::{Convolution, Search, Shape};
///
/// let (image, filter) = (Shape::new(&[1, 1, 2, 3])?, Shape::new(&[1, 1, 2, 2])?);
/// let plan = miopen.convolution_plan(&Convolution::new(), &image, &filter, Search::Immediate)?;
///
/// let x = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
/// let w = stream.clone_htod(&[1.0; 4])?;
/// let mut y = stream.alloc_zeros(plan.output_shape().span())?;
/// plan.forward(image.view(&x)?, filter.view(&w)?, plan.output_shape().view_mut(&mut y)?)?;
/// assert_eq!(stream.clone_dtoh(&y)?, [12.0, 16.0]);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug)]
pub struct ConvolutionPlan<T> {
    miopen: Miopen,
    search: Search,
    is_transposed: bool,
    geometry: Geometry,
    /// One for each pass. They are set under the handle's lock.
    solutions: [OnceLock<Solution>; 3],
    element: PhantomData<T>,
}

/// Convolution.
impl Miopen {
    /// Plans `convolution` for inputs of the shape `x` and weights of the shape `w`, and compiles
    /// its forward pass.
    ///
    /// # Errors
    ///
    /// As [`Convolution::output_shape`] and [`ConvolutionPlan::prepare`].
    pub fn convolution_plan<T: Element>(
        &self,
        convolution: &Convolution,
        x: &Shape,
        w: &Shape,
        search: Search,
    ) -> Result<ConvolutionPlan<T>> {
        let plan = ConvolutionPlan {
            miopen: self.clone(),
            search,
            is_transposed: convolution.is_transposed(),
            geometry: convolution.untransposed(x, w)?,
            solutions: Default::default(),
            element: PhantomData,
        };
        plan.prepare(Pass::Forward)?;
        Ok(plan)
    }
}

impl<T: Element> ConvolutionPlan<T> {
    /// The shape of `x` and `dx`.
    pub fn input_shape(&self) -> Shape {
        swapped_if(self.is_transposed, [self.geometry.x, self.geometry.y])[0]
    }

    /// The shape of `w` and `dw`.
    pub fn weights_shape(&self) -> Shape {
        self.geometry.w
    }

    /// The shape of `y` and `dy`.
    pub fn output_shape(&self) -> Shape {
        swapped_if(self.is_transposed, [self.geometry.x, self.geometry.y])[1]
    }

    /// Chooses and compiles the kernels of `pass`, unless that is done, and tells their method.
    ///
    /// # Errors
    ///
    /// If no kernel compiles, or memory or the disk runs out; and for [`Search::Find`], during any capture.
    pub fn prepare(&self, pass: Pass) -> Result<Algorithm> {
        Ok(self.ready(pass)?.1.algorithm())
    }

    /// Computes `y` from `x` and `w`.
    ///
    /// # Errors
    ///
    /// Unless each tensor has the plan's shape, and as [every operation](crate#errors).
    pub fn forward(
        &self,
        x: TensorView<'_, T>,
        w: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        x.shape().check_is("x", &self.input_shape())?;
        w.shape().check_is("w", &self.geometry.w)?;
        y.shape().check_is("y", &self.output_shape())?;
        self.run(Pass::Forward, [w, x], y)
    }

    /// Computes the gradient of the input from that of the output.
    ///
    /// # Errors
    ///
    /// As [`forward`](Self::forward) and [`prepare`](Self::prepare).
    pub fn backward_data(
        &self,
        dy: TensorView<'_, T>,
        w: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        dy.shape().check_is("dy", &self.output_shape())?;
        w.shape().check_is("w", &self.geometry.w)?;
        dx.shape().check_is("dx", &self.input_shape())?;
        self.run(Pass::BackwardData, [dy, w], dx)
    }

    /// Computes the gradient of the weights from that of the output. It overwrites `dw`.
    ///
    /// # Errors
    ///
    /// As [`forward`](Self::forward) and [`prepare`](Self::prepare).
    pub fn backward_weights(
        &self,
        dy: TensorView<'_, T>,
        x: TensorView<'_, T>,
        dw: TensorViewMut<'_, T>,
    ) -> Result<()> {
        dy.shape().check_is("dy", &self.output_shape())?;
        x.shape().check_is("x", &self.input_shape())?;
        dw.shape().check_is("dw", &self.geometry.w)?;
        self.run(Pass::BackwardWeights, [dy, x], dw)
    }

    fn run(
        &self,
        pass: Pass,
        inputs: [TensorView<'_, T>; 2],
        output: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (guard, solution) = self.ready(pass)?;
        let inputs = swapped_if(self.is_transposed, inputs).map(|input| input.data());
        let (task, output) = (self.task(pass), output.into_data());
        // SAFETY: each caller has checked the tensors against the task, whose solution this is.
        unsafe { task.run(&guard, solution, inputs, output, guard.workspace()) }
    }

    /// The handle, and the solution for `pass`, for which its workspace is large enough.
    fn ready(&self, pass: Pass) -> Result<(Guard<'_>, &Solution)> {
        let (guard, slot) = (self.miopen.guard()?, &self.solutions[pass as usize]);
        let solution = match slot.get() {
            Some(solution) => solution,
            None => {
                let chosen = self.task(pass).choose::<T>(&guard, self.search)?;
                slot.get_or_init(|| chosen)
            }
        };
        Ok((guard.with_workspace(solution.workspace_bytes())?, solution))
    }

    /// A transposed convolution is a plain one from `y` to `x`. So its forward pass is that one's
    /// backward pass and the reverse, and in every pass the two inputs change places.
    fn task(&self, pass: Pass) -> Task<'_> {
        let pass = match pass {
            Pass::Forward if self.is_transposed => Pass::BackwardData,
            Pass::BackwardData if self.is_transposed => Pass::Forward,
            pass => pass,
        };
        Task {
            pass,
            geometry: &self.geometry,
        }
    }
}
