//! One pass of a convolution, and the ways to run it.

use std::ffi::c_void;

use hip::{HipSlice, HipView, HipViewMut};

use super::flaws::Offer;
use super::{Algorithm, Pass};
use crate::convert::converters;
use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::guard::Guard;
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
pub(super) enum Solution {
    /// One of MIOpen's solvers.
    Solver {
        offer: Offer,
        workspace_bytes: usize,
        tensors: [TensorDescriptor; 3],
    },
    /// A solution for `f32`, run on copies of tensors of a half type.
    Widened(Box<Solution>),
    /// Our own kernel.
    Direct,
}

impl Solution {
    pub(super) fn algorithm(&self) -> Algorithm {
        match self {
            Self::Solver { offer, .. } => offer.algorithm,
            Self::Widened(solution) => solution.algorithm(),
            Self::Direct => Algorithm::Direct,
        }
    }

    pub(super) fn workspace_bytes(&self) -> usize {
        match self {
            Self::Solver {
                workspace_bytes: bytes,
                ..
            } => *bytes,
            Self::Widened(solution) => solution.workspace_bytes(),
            Self::Direct => 0,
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
    /// `solution` must have been chosen for this task and `T` on this handle. The buffers must hold tensors
    /// of its [shapes](Self::shapes).
    pub(super) unsafe fn run<T: Element>(
        &self,
        guard: &Guard<'_>,
        solution: &Solution,
        inputs: [HipView<'_, T>; 2],
        output: HipViewMut<'_, T>,
        workspace: &HipSlice<u8>,
    ) -> Result<()> {
        match solution {
            Solution::Solver { offer, tensors, .. } => {
                let mut operation = guard.operation();
                let inputs = inputs.map(|input| operation.work.read_view(input).cast::<c_void>());
                let output = operation.work.write_view(output).cast();
                let space = operation.workspace(workspace, solution.workspace_bytes());
                let (pass, problem, id) = (self.pass, self.problem(tensors), offer.id);
                // A solver may compile more when it first runs.
                let settings = (id, T::NAME, self.shapes(), &self.geometry.settings);
                // SAFETY: the buffers hold the tensors that were described when `id` was compiled.
                operation.submit(settings, |handle| unsafe {
                    for_pass!(pass, run(handle, problem, inputs, output, space, id))
                })
            }
            Solution::Widened(solution) => {
                let [widen, narrow] = converters::<T>(guard.context())?;
                let copy = |shape: Shape| guard.scratch::<f32>(shape.span());
                let [a, b, result] = self.shapes().map(copy);
                let (mut copies, mut result) = ([a?, b?], result?);
                let mut operation = guard.operation();
                let widened = inputs.into_iter().zip(&mut copies).map(|(from, to)| {
                    let (len, work) = (to.len(), &mut operation.work);
                    (work.read_view(from), work.write(to), len)
                });
                let widened = Vec::from_iter(widened);
                // SAFETY: each input is declared, and at least as long as its copy.
                operation.submit_kernels(|queue| unsafe { queue.convert(&widen, widened) })?;
                let copies = copies.each_ref().map(|copy| copy.as_view());
                // SAFETY: the copies have the task's shapes, and the solution is for `f32`.
                unsafe { self.run(guard, solution, copies, result.as_view_mut(), workspace) }?;
                let mut operation = guard.operation();
                let work = &mut operation.work;
                let narrowed = [(work.read(&result), work.write_view(output), result.len())];
                // SAFETY: the output is declared, and at least as long as its copy.
                operation.submit_kernels(|queue| unsafe { queue.convert(&narrow, narrowed) })
            }
            // SAFETY: the caller's buffers hold tensors of the task's shapes.
            Solution::Direct => unsafe { self.run_direct(guard, inputs, output) },
        }
    }
}
