//! One pass of a convolution, and the ways to run it.

use std::ffi::c_void;

use hip::{HipView, HipViewMut};

use super::direct::Direct;
use super::{Algorithm, Pass};
use crate::convert::Converter;
use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::handle::HandleGuard;
use crate::result::convolution::Problem;
use crate::sys::miopenConvolutionDescriptor;
use crate::window::PerAxis;
use crate::{Element, Layout, Result, Shape};

/// Calls the function of this name that serves a pass.
macro_rules! for_pass {
    ($pass:expr, $function:ident $arguments:tt) => {
        match $pass {
            Pass::Forward => crate::result::convolution::forward::$function $arguments,
            Pass::BackwardData => crate::result::convolution::backward_data::$function $arguments,
            Pass::BackwardWeights => {
                crate::result::convolution::backward_weights::$function $arguments
            }
        }
    };
}
pub(super) use for_pass;

/// An untransposed convolution whose shapes and settings agree.
#[derive(Debug)]
pub(super) struct Geometry {
    pub(super) x: Shape,
    pub(super) w: Shape,
    pub(super) y: Shape,
    pub(super) layout: Layout,
    /// The padding, stride and dilation.
    pub(super) settings: [PerAxis; 3],
    pub(super) groups: usize,
    /// It is passed to MIOpen only under the lock of the plan's handle.
    pub(super) descriptor: Descriptor<miopenConvolutionDescriptor>,
}

/// One pass of an untransposed convolution.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) pass: Pass,
    pub(super) geometry: &'a Geometry,
}

/// A compiled choice for a task.
#[derive(Debug)]
pub(super) enum Solution<T> {
    /// One of MIOpen's solvers.
    Solver(Solver),
    /// A solution for `f32`, run on copies of tensors of a half type.
    Widened {
        widen: Converter<T, f32>,
        solution: Box<Solution<f32>>,
        narrow: Converter<f32, T>,
    },
    Direct(Direct<T>),
}

#[derive(Debug)]
pub(super) struct Solver {
    pub(super) id: u64,
    pub(super) algorithm: Algorithm,
    pub(super) workspace_bytes: usize,
    pub(super) tensors: [TensorDescriptor; 3],
}

impl<T> Solution<T> {
    pub(super) fn algorithm(&self) -> Algorithm {
        match self {
            Self::Solver(solver) => solver.algorithm,
            Self::Widened { solution, .. } => solution.algorithm(),
            Self::Direct(_) => Algorithm::Direct,
        }
    }

    pub(super) fn workspace_bytes(&self) -> usize {
        match self {
            Self::Solver(solver) => solver.workspace_bytes,
            Self::Widened { solution, .. } => solution.workspace_bytes(),
            Self::Direct(_) => 0,
        }
    }
}

impl Task<'_> {
    /// The shapes of the two inputs, in MIOpen's order, and of the output.
    pub(super) fn shapes(&self) -> [Shape; 3] {
        let Geometry { x, w, y, .. } = *self.geometry;
        match self.pass {
            Pass::Forward => [w, x, y],
            Pass::BackwardData => [y, w, x],
            Pass::BackwardWeights => [y, x, w],
        }
    }

    pub(super) fn describe<T: Element>(&self) -> Result<[TensorDescriptor; 3]> {
        let describe = |shape| TensorDescriptor::with_layout::<T>(&shape, self.geometry.layout);
        let [a, b, output] = self.shapes().map(describe);
        Ok([a?, b?, output?])
    }

    /// It is valid while `tensors` and the geometry live.
    pub(super) fn problem(&self, [a, b, output]: &[TensorDescriptor; 3]) -> Problem {
        Problem {
            convolution: self.geometry.descriptor.raw(),
            inputs: [a.raw(), b.raw()],
            output: output.raw(),
        }
    }

    /// # Safety
    ///
    /// `solution` must have been chosen for this task on this handle. The buffers must hold tensors
    /// of its [shapes](Self::shapes), and the workspace that it needs.
    pub(super) unsafe fn run<T: Element>(
        &self,
        guard: &HandleGuard<'_>,
        solution: &Solution<T>,
        inputs: [HipView<'_, T>; 2],
        output: HipViewMut<'_, T>,
        workspace: HipViewMut<'_, u8>,
    ) -> Result<()> {
        match solution {
            Solution::Solver(solver) => {
                let mut operation = guard.operation();
                let inputs = inputs.map(|input| operation.work.read_view(input).cast::<c_void>());
                let output = operation.work.write_view(output).cast();
                let workspace = operation.write_bytes(workspace);
                let (problem, id) = (self.problem(&solver.tensors), solver.id);
                // SAFETY: the caller's promise, and the descriptors are those that were compiled for.
                operation.submit(|handle| unsafe {
                    for_pass!(
                        self.pass,
                        run(handle, problem, inputs, output, workspace, id)
                    )
                })
            }
            Solution::Widened {
                widen,
                solution,
                narrow,
            } => {
                let [a, b, result] = self.shapes().map(|shape| guard.scratch(shape.span()));
                let (mut copies, mut result) = ([a?, b?], result?);
                for (input, copy) in inputs.into_iter().zip(&mut copies) {
                    widen.run(guard, input, copy.as_view_mut())?;
                }
                let copies = copies.each_ref().map(|copy| copy.as_view());
                // SAFETY: the copies have the task's shapes, and the workspace is this solution's.
                unsafe { self.run(guard, solution, copies, result.as_view_mut(), workspace) }?;
                narrow.run(guard, result.as_view(), output)
            }
            // SAFETY: the caller's promise.
            Solution::Direct(direct) => unsafe { direct.run(guard, inputs, output) },
        }
    }
}
