//! Recurrent networks over packed sequences.

use std::ffi::{c_int, c_void};

use super::Bytes;
use crate::sys::*;

/// The descriptors of a network and of one batch of sequences.
#[derive(Debug, Clone, Copy)]
pub struct Problem {
    /// The network.
    pub rnn: miopenRNNDescriptor_t,
    /// The number of time steps.
    pub steps: c_int,
    /// The input of each step.
    pub x: *const miopenTensorDescriptor_t,
    /// The output of each step.
    pub y: *const miopenTensorDescriptor_t,
    /// The hidden state, and the cell state.
    pub state: miopenTensorDescriptor_t,
    /// The weights.
    pub weights: miopenTensorDescriptor_t,
}

/// The addresses of a sequence, a hidden state and a cell state. The states may be null.
pub type Inputs = [*const c_void; 3];

/// Like [`Inputs`], for what is written.
pub type Outputs = [*mut c_void; 3];

wrap! { safe:
    fn create() -> (rnn: miopenRNNDescriptor_t) = miopenCreateRNNDescriptor(&mut rnn);
}

wrap! { unsafe:
    fn destroy(rnn: miopenRNNDescriptor_t) = miopenDestroyRNNDescriptor(rnn);
    fn describe(
        rnn: miopenRNNDescriptor_t, hidden: c_int, layers: c_int,
        direction: miopenRNNDirectionMode_t, cell: miopenRNNMode_t, bias: miopenRNNBiasMode_t,
        element: miopenDataType_t,
    ) = miopenSetRNNDescriptor(
        rnn, hidden, layers, miopenRNNInputMode_t::miopenRNNlinear, direction, cell, bias,
        miopenRNNAlgo_t::miopenRNNdefault, element,
    );
    fn describe_weights(handle: miopenHandle_t, p: Problem, element: miopenDataType_t) =
        miopenGetRNNParamsDescriptor(handle, p.rnn, *p.x, p.weights, element);
    fn weights_size(
        handle: miopenHandle_t, p: Problem, element: miopenDataType_t,
    ) -> (bytes: usize) = miopenGetRNNParamsSize(handle, p.rnn, *p.x, &mut bytes, element);
    fn matrix_offset(
        p: Problem, layer: c_int, id: c_int, matrix: miopenTensorDescriptor_t,
    ) -> (offset: usize) = miopenGetRNNLayerParamOffset(p.rnn, layer, *p.x, id, matrix, &mut offset);
    fn bias_offset(
        p: Problem, layer: c_int, id: c_int, bias: miopenTensorDescriptor_t,
    ) -> (offset: usize) = miopenGetRNNLayerBiasOffset(p.rnn, layer, *p.x, id, bias, &mut offset);
    fn workspace_size(handle: miopenHandle_t, p: Problem) -> (bytes: usize) =
        miopenGetRNNWorkspaceSize(handle, p.rnn, p.steps, p.x, &mut bytes);
    fn reserve_size(handle: miopenHandle_t, p: Problem) -> (bytes: usize) =
        miopenGetRNNTrainingReserveSize(handle, p.rnn, p.steps, p.x, &mut bytes);

    fn forward_inference(
        handle: miopenHandle_t, p: Problem, w: *const c_void, x: Inputs, y: Outputs,
        workspace: Bytes,
    ) = miopenRNNForwardInference(
        handle, p.rnn, p.steps, p.x, x[0], p.state, x[1], p.state, x[2], p.weights, w, p.y, y[0],
        p.state, y[1], p.state, y[2], workspace.0, workspace.1,
    );
    fn forward_training(
        handle: miopenHandle_t, p: Problem, w: *const c_void, x: Inputs, y: Outputs,
        workspace: Bytes, reserve: Bytes,
    ) = miopenRNNForwardTraining(
        handle, p.rnn, p.steps, p.x, x[0], p.state, x[1], p.state, x[2], p.weights, w, p.y, y[0],
        p.state, y[1], p.state, y[2], workspace.0, workspace.1, reserve.0, reserve.1,
    );
    fn backward_data(
        handle: miopenHandle_t, p: Problem, w: *const c_void, x: Inputs, y: *const c_void,
        dy: Inputs, dx: Outputs, workspace: Bytes, reserve: Bytes,
    ) = miopenRNNBackwardData(
        handle, p.rnn, p.steps, p.y, y, p.y, dy[0], p.state, dy[1], p.state, dy[2], p.weights, w,
        p.state, x[1], p.state, x[2], p.x, dx[0], p.state, dx[1], p.state, dx[2],
        workspace.0, workspace.1, reserve.0, reserve.1,
    );
    fn backward_weights(
        handle: miopenHandle_t, p: Problem, x: Inputs, y: *const c_void, dw: *mut c_void,
        workspace: Bytes, reserve: Bytes,
    ) = miopenRNNBackwardWeights(
        handle, p.rnn, p.steps, p.x, x[0], p.state, x[1], p.y, y, p.weights, dw,
        workspace.0, workspace.1, reserve.0, reserve.1,
    );
}
