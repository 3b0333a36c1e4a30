//! Convolution. The three passes have a module each, with the same signatures.

use std::ffi::{c_int, c_void};

use super::{Bytes, Input, ONE, Output, ZERO};
use crate::sys::*;

wrap! { safe:
    fn create() -> (convolution: miopenConvolutionDescriptor_t) =
        miopenCreateConvolutionDescriptor(&mut convolution);
}

wrap! { unsafe:
    fn destroy(convolution: miopenConvolutionDescriptor_t) =
        miopenDestroyConvolutionDescriptor(convolution);
    fn describe(
        convolution: miopenConvolutionDescriptor_t, mode: miopenConvolutionMode_t, axes: c_int,
        padding: *const c_int, stride: *const c_int, dilation: *const c_int,
    ) = miopenInitConvolutionNdDescriptor(convolution, axes, padding, stride, dilation, mode);
    fn set_groups(convolution: miopenConvolutionDescriptor_t, groups: c_int) =
        miopenSetConvolutionGroupCount(convolution, groups);
    fn backward_bias(handle: miopenHandle_t, dy: Input, db: Output) =
        miopenConvolutionBackwardBias(handle, ONE, dy.0, dy.1, ZERO, db.0, db.1);
}

/// The descriptors of one pass, which computes `output` from two inputs.
#[derive(Debug, Clone, Copy)]
pub struct Problem {
    /// The geometry.
    pub convolution: miopenConvolutionDescriptor_t,
    /// `[w, x]` forward, `[dy, w]` for the data's gradient, `[dy, x]` for the weights'.
    pub inputs: [miopenTensorDescriptor_t; 2],
    /// `y`, `dx` or `dw`.
    pub output: miopenTensorDescriptor_t,
}

/// `$a` and `$b` give the order in which Find takes the inputs.
macro_rules! pass {
    (
        $doc:literal $module:ident: $solutions:ident $size:ident $compile:ident $run:ident
        $find_size:ident $find:ident [$a:literal $b:literal]
    ) => {
        #[doc = $doc]
        pub mod $module {
            use super::*;

            wrap! { unsafe:
                fn solutions(
                    handle: miopenHandle_t, p: Problem, list: &mut [miopenConvSolution_t],
                ) -> (count: usize) = $solutions(
                    handle, p.inputs[0], p.inputs[1], p.convolution, p.output, list.len(),
                    &mut count, list.as_mut_ptr(),
                );
                fn workspace_size(
                    handle: miopenHandle_t, p: Problem, solution: u64,
                ) -> (bytes: usize) = $size(
                    handle, p.inputs[0], p.inputs[1], p.convolution, p.output, solution, &mut bytes,
                );
                fn compile(handle: miopenHandle_t, p: Problem, solution: u64) =
                    $compile(handle, p.inputs[0], p.inputs[1], p.convolution, p.output, solution);
                fn run(
                    handle: miopenHandle_t, p: Problem, inputs: [*const c_void; 2],
                    output: *mut c_void, workspace: Bytes, solution: u64,
                ) = $run(
                    handle, p.inputs[0], inputs[0], p.inputs[1], inputs[1], p.convolution,
                    p.output, output, workspace.0, workspace.1, solution,
                );
                fn find_workspace_size(handle: miopenHandle_t, p: Problem) -> (bytes: usize) =
                    $find_size(
                        handle, p.inputs[0], p.inputs[1], p.convolution, p.output, &mut bytes,
                    );
                fn find(
                    handle: miopenHandle_t, p: Problem, inputs: [*const c_void; 2],
                    output: *mut c_void, workspace: Bytes,
                ) -> (count: c_int, best: miopenConvAlgoPerf_t) = $find(
                    handle, p.inputs[$a], inputs[$a], p.inputs[$b], inputs[$b], p.convolution,
                    p.output, output, 1, &mut count, &mut best, workspace.0, workspace.1, false,
                );
            }
        }
    };
}

pass! {
    "The forward pass." forward:
    miopenConvolutionForwardGetSolution
    miopenConvolutionForwardGetSolutionWorkspaceSize
    miopenConvolutionForwardCompileSolution
    miopenConvolutionForwardImmediate
    miopenConvolutionForwardGetWorkSpaceSize
    miopenFindConvolutionForwardAlgorithm [1 0]
}

pass! {
    "The gradient of the data." backward_data:
    miopenConvolutionBackwardDataGetSolution
    miopenConvolutionBackwardDataGetSolutionWorkspaceSize
    miopenConvolutionBackwardDataCompileSolution
    miopenConvolutionBackwardDataImmediate
    miopenConvolutionBackwardDataGetWorkSpaceSize
    miopenFindConvolutionBackwardDataAlgorithm [0 1]
}

pass! {
    "The gradient of the weights." backward_weights:
    miopenConvolutionBackwardWeightsGetSolution
    miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize
    miopenConvolutionBackwardWeightsCompileSolution
    miopenConvolutionBackwardWeightsImmediate
    miopenConvolutionBackwardWeightsGetWorkSpaceSize
    miopenFindConvolutionBackwardWeightsAlgorithm [0 1]
}
