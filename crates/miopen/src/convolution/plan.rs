use std::marker::PhantomData;
use std::sync::Mutex;

use hip::HipSlice;

use super::search::{Solution, Task};
use super::{Algorithm, Convolution, Pass, Search};
use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::handle::{HandleGuard, lock};
use crate::result::convolution::Problem;
use crate::sys::miopenConvolutionDescriptor;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// A convolution of fixed shapes, with its kernels and its workspace.
///
/// It runs on the stream of the handle that made it. The backward passes choose their kernels when
/// they are first used, or [prepared](Self::prepare).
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
    convolution: Descriptor<miopenConvolutionDescriptor>,
    x: Operand,
    w: Operand,
    y: Operand,
    /// Locked after the handle.
    prepared: Mutex<Prepared>,
    element: PhantomData<T>,
}

#[derive(Debug)]
struct Operand {
    shape: Shape,
    descriptor: TensorDescriptor,
}

#[derive(Debug)]
struct Prepared {
    solutions: [Option<Solution>; 3],
    workspace: HipSlice<u8>,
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
        let y = convolution.output_shape(x, w)?;
        let layout = Convolution::layout(x, w)?;
        let operand = |shape: &Shape| -> Result<_> {
            let descriptor = TensorDescriptor::with_layout::<T>(shape, layout)?;
            Ok(Operand {
                shape: *shape,
                descriptor,
            })
        };
        let workspace = self.lock()?.workspace(0)?;
        let plan = ConvolutionPlan {
            miopen: self.clone(),
            search,
            is_transposed: convolution.is_transposed(),
            convolution: convolution.describe(x)?,
            x: operand(x)?,
            w: operand(w)?,
            y: operand(&y)?,
            prepared: Mutex::new(Prepared {
                solutions: [None; 3],
                workspace,
            }),
            element: PhantomData,
        };
        plan.prepare(Pass::Forward)?;
        Ok(plan)
    }
}

impl<T: Element> ConvolutionPlan<T> {
    /// The shape of `x` and `dx`.
    pub fn input_shape(&self) -> Shape {
        self.x.shape
    }

    /// The shape of `w` and `dw`.
    pub fn weights_shape(&self) -> Shape {
        self.w.shape
    }

    /// The shape of `y` and `dy`.
    pub fn output_shape(&self) -> Shape {
        self.y.shape
    }

    /// Chooses and compiles the kernels of `pass`, unless that is done, and tells their method.
    ///
    /// # Errors
    ///
    /// [`Error::NoAlgorithm`](crate::Error::NoAlgorithm); if no kernel compiles or memory runs out;
    /// and for [`Search::Find`], during any capture.
    pub fn prepare(&self, pass: Pass) -> Result<Algorithm> {
        let guard = self.miopen.lock()?;
        Ok(self
            .solution(&guard, &mut lock(&self.prepared), pass)?
            .algorithm)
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
        x.shape().check_is("x", &self.x.shape)?;
        w.shape().check_is("w", &self.w.shape)?;
        y.shape().check_is("y", &self.y.shape)?;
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
        dy.shape().check_is("dy", &self.y.shape)?;
        w.shape().check_is("w", &self.w.shape)?;
        dx.shape().check_is("dx", &self.x.shape)?;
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
        dy.shape().check_is("dy", &self.y.shape)?;
        x.shape().check_is("x", &self.x.shape)?;
        dw.shape().check_is("dw", &self.w.shape)?;
        self.run(Pass::BackwardWeights, [dy, x], dw)
    }

    fn run(
        &self,
        pass: Pass,
        inputs: [TensorView<'_, T>; 2],
        output: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let guard = self.miopen.lock()?;
        let mut prepared = lock(&self.prepared);
        let solution = self.solution(&guard, &mut prepared, pass)?;
        let mut operation = guard.operation();
        let inputs = self
            .ordered(inputs)
            .map(|input| operation.work.read_view(input.data()).cast());
        let output = operation.work.write_view(output.into_data()).cast();
        let workspace =
            operation.write_bytes(prepared.workspace.slice_mut(..solution.workspace_bytes));
        let task = self.task(pass);
        // SAFETY: the tensors have the task's shapes, and the workspace is what the solution needs.
        operation.submit(|handle| unsafe { task.run(handle, solution, inputs, output, workspace) })
    }

    fn solution(
        &self,
        guard: &HandleGuard<'_>,
        prepared: &mut Prepared,
        pass: Pass,
    ) -> Result<Solution> {
        if let Some(solution) = prepared.solutions[pass as usize] {
            return Ok(solution);
        }
        let solution = self.task(pass).choose::<T>(guard, self.search)?;
        if prepared.workspace.len() < solution.workspace_bytes {
            prepared.workspace = guard.workspace(solution.workspace_bytes)?;
        }
        Ok(*prepared.solutions[pass as usize].insert(solution))
    }

    /// A transposed convolution is a plain one from `y` to `x`. So its forward pass is that one's
    /// backward pass and the reverse, and in every pass the two inputs change places.
    fn task(&self, pass: Pass) -> Task {
        let (inputs, output, transposed) = match pass {
            Pass::Forward => ([&self.w, &self.x], &self.y, Pass::BackwardData),
            Pass::BackwardData => ([&self.y, &self.w], &self.x, Pass::Forward),
            Pass::BackwardWeights => ([&self.y, &self.x], &self.w, Pass::BackwardWeights),
        };
        let [a, b] = self.ordered(inputs);
        Task {
            pass: if self.is_transposed { transposed } else { pass },
            problem: Problem {
                convolution: self.convolution.raw(),
                inputs: [a.descriptor.raw(), b.descriptor.raw()],
                output: output.descriptor.raw(),
            },
            lens: [a, b, output].map(|operand| operand.shape.span()),
        }
    }

    fn ordered<I>(&self, [a, b]: [I; 2]) -> [I; 2] {
        if self.is_transposed { [b, a] } else { [a, b] }
    }
}
