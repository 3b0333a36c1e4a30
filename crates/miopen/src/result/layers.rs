//! Activation, pooling, softmax, normalisation, dropout and CTC loss.

use std::ffi::{c_int, c_uint, c_void};

use super::{Bytes, Input, ONE, Output, ZERO};
use crate::sys::*;

wrap! { safe:
    fn create_activation() -> (activation: miopenActivationDescriptor_t) =
        miopenCreateActivationDescriptor(&mut activation);
    fn create_pooling() -> (pooling: miopenPoolingDescriptor_t) =
        miopenCreatePoolingDescriptor(&mut pooling);
    fn create_lrn() -> (lrn: miopenLRNDescriptor_t) = miopenCreateLRNDescriptor(&mut lrn);
    fn create_dropout() -> (dropout: miopenDropoutDescriptor_t) =
        miopenCreateDropoutDescriptor(&mut dropout);
    fn create_ctc() -> (ctc: miopenCTCLossDescriptor_t) = miopenCreateCTCLossDescriptor(&mut ctc);
}

wrap! { unsafe:
    fn destroy_activation(activation: miopenActivationDescriptor_t) =
        miopenDestroyActivationDescriptor(activation);
    fn describe_activation(
        activation: miopenActivationDescriptor_t, mode: miopenActivationMode_t, values: [f64; 3],
    ) = miopenSetActivationDescriptor(activation, mode, values[0], values[1], values[2]);
    fn activation_forward(
        handle: miopenHandle_t, activation: miopenActivationDescriptor_t, x: Input, y: Output,
    ) = miopenActivationForward(handle, activation, ONE, x.0, x.1, ZERO, y.0, y.1);
    fn activation_backward(
        handle: miopenHandle_t, activation: miopenActivationDescriptor_t, x: Input, y: Input,
        dy: Input, dx: Output,
    ) = miopenActivationBackward(
        handle, activation, ONE, y.0, y.1, dy.0, dy.1, x.0, x.1, ZERO, dx.0, dx.1,
    );

    fn softmax_forward(
        handle: miopenHandle_t, algorithm: miopenSoftmaxAlgorithm_t, mode: miopenSoftmaxMode_t,
        x: Input, y: Output,
    ) = miopenSoftmaxForward_V2(handle, ONE, x.0, x.1, ZERO, y.0, y.1, algorithm, mode);
    fn softmax_backward(
        handle: miopenHandle_t, algorithm: miopenSoftmaxAlgorithm_t, mode: miopenSoftmaxMode_t,
        y: Input, dy: Input, dx: Output,
    ) = miopenSoftmaxBackward_V2(
        handle, ONE, y.0, y.1, dy.0, dy.1, ZERO, dx.0, dx.1, algorithm, mode,
    );

    fn destroy_pooling(pooling: miopenPoolingDescriptor_t) =
        miopenDestroyPoolingDescriptor(pooling);
    fn describe_pooling(
        pooling: miopenPoolingDescriptor_t, mode: miopenPoolingMode_t, axes: c_int,
        window: *const c_int, padding: *const c_int, stride: *const c_int,
    ) = miopenSetNdPoolingDescriptor(pooling, mode, axes, window, padding, stride);
    fn set_pooling_index_type(pooling: miopenPoolingDescriptor_t, index: miopenIndexType_t) =
        miopenSetPoolingIndexType(pooling, index);
    fn set_pooling_index_mode(
        pooling: miopenPoolingDescriptor_t, mode: miopenPoolingWorkspaceIndexMode_t,
    ) = miopenSetPoolingWorkSpaceIndexMode(pooling, mode);
    fn pooling_forward(
        handle: miopenHandle_t, pooling: miopenPoolingDescriptor_t, x: Input, y: Output,
        indices: Bytes,
    ) = miopenPoolingForward(
        handle, pooling, ONE, x.0, x.1, ZERO, y.0, y.1, !indices.0.is_null(), indices.0, indices.1,
    );
    fn pooling_backward(
        handle: miopenHandle_t, pooling: miopenPoolingDescriptor_t, x: Input, y: Input, dy: Input,
        dx: Output, indices: *const c_void,
    ) = miopenPoolingBackward(
        handle, pooling, ONE, y.0, y.1, dy.0, dy.1, x.0, x.1, ZERO, dx.0, dx.1, indices.cast_mut(),
    );

    fn batch_norm_inference(
        handle: miopenHandle_t, mode: miopenBatchNormMode_t, x: Input, y: Output,
        parameters: miopenTensorDescriptor_t, affine: [*const f32; 2], statistics: [*const f32; 2],
        epsilon: f64,
    ) = miopenBatchNormalizationForwardInference(
        handle, mode, ONE, ZERO, x.0, x.1, y.0, y.1, parameters,
        affine[0].cast_mut().cast(), affine[1].cast_mut().cast(),
        statistics[0].cast_mut().cast(), statistics[1].cast_mut().cast(), epsilon,
    );
    fn batch_norm_training(
        handle: miopenHandle_t, mode: miopenBatchNormMode_t, x: Input, y: Output,
        parameters: miopenTensorDescriptor_t, affine: [*const f32; 2], running: [*mut f32; 2],
        saved: [*mut f32; 2], momentum: f64, epsilon: f64,
    ) = miopenBatchNormalizationForwardTraining(
        handle, mode, ONE, ZERO, x.0, x.1, y.0, y.1, parameters,
        affine[0].cast_mut().cast(), affine[1].cast_mut().cast(), momentum,
        running[0].cast(), running[1].cast(), epsilon, saved[0].cast(), saved[1].cast(),
    );
    fn batch_norm_backward(
        handle: miopenHandle_t, mode: miopenBatchNormMode_t, x: Input, dy: Input, dx: Output,
        parameters: miopenTensorDescriptor_t, scale: *const f32, gradients: [*mut f32; 2],
        saved: [*const f32; 2], epsilon: f64,
    ) = miopenBatchNormalizationBackward(
        handle, mode, ONE, ZERO, ONE, ZERO, x.0, x.1, dy.0, dy.1, dx.0, dx.1, parameters,
        scale.cast(), gradients[0].cast(), gradients[1].cast(), epsilon,
        saved[0].cast(), saved[1].cast(),
    );

    fn layer_norm_forward(
        handle: miopenHandle_t, mode: miopenNormMode_t, axis: i32, x: Input, affine: [Input; 2],
        y: Output, saved: [Output; 2], epsilon: f32,
    ) = miopenLayerNormForward(
        handle, mode, x.0, x.1, affine[0].0, affine[0].1, affine[1].0, affine[1].1, epsilon, axis,
        y.0, y.1, saved[0].0, saved[0].1, saved[1].0, saved[1].1,
    );
    fn layer_norm_backward_workspace_size(
        handle: miopenHandle_t, mode: miopenNormMode_t, axis: i32, x: miopenTensorDescriptor_t,
        affine: miopenTensorDescriptor_t, saved: miopenTensorDescriptor_t,
    ) -> (bytes: usize) = miopenGetLayerNormBackwardWorkspaceSize(
        handle, mode, x, x, affine, saved, saved, axis, x, affine, affine, &mut bytes,
    );
    fn layer_norm_backward(
        handle: miopenHandle_t, mode: miopenNormMode_t, axis: i32, x: Input, scale: Input,
        saved: [Input; 2], dy: Input, dx: Output, gradients: [Output; 2], workspace: Bytes,
    ) = miopenLayerNormBackward(
        handle, mode, workspace.0, workspace.1, dy.0, dy.1, x.0, x.1, scale.0, scale.1,
        saved[0].0, saved[0].1, saved[1].0, saved[1].1, axis, dx.0, dx.1,
        gradients[0].0, gradients[0].1, gradients[1].0, gradients[1].1,
    );

    fn destroy_lrn(lrn: miopenLRNDescriptor_t) = miopenDestroyLRNDescriptor(lrn);
    fn describe_lrn(
        lrn: miopenLRNDescriptor_t, mode: miopenLRNMode_t, size: c_uint, alpha: f64, beta: f64,
        k: f64,
    ) = miopenSetLRNDescriptor(lrn, mode, size, alpha, beta, k);
    fn lrn_forward(
        handle: miopenHandle_t, lrn: miopenLRNDescriptor_t, x: Input, y: Output,
        scales: *mut c_void,
    ) = miopenLRNForward(handle, lrn, ONE, x.0, x.1, ZERO, y.0, y.1, !scales.is_null(), scales);
    fn lrn_backward(
        handle: miopenHandle_t, lrn: miopenLRNDescriptor_t, x: Input, y: Input, dy: Input,
        dx: Output, scales: *const c_void,
    ) = miopenLRNBackward(
        handle, lrn, ONE, y.0, y.1, dy.0, dy.1, x.0, x.1, ZERO, dx.0, dx.1, scales,
    );

    fn destroy_dropout(dropout: miopenDropoutDescriptor_t) =
        miopenDestroyDropoutDescriptor(dropout);
    fn dropout_generators_size(handle: miopenHandle_t) -> (bytes: usize) =
        miopenDropoutGetStatesSize(handle, &mut bytes);
    fn seed_dropout(
        handle: miopenHandle_t, dropout: miopenDropoutDescriptor_t, rate: f32, generators: Bytes,
        seed: u64,
    ) = miopenSetDropoutDescriptor(
        dropout, handle, rate, generators.0, generators.1, seed, false, false,
        miopenRNGType_t::MIOPEN_RNG_PSEUDO_XORWOW,
    );
    fn restore_dropout(
        handle: miopenHandle_t, dropout: miopenDropoutDescriptor_t, rate: f32, generators: Bytes,
        seed: u64,
    ) = miopenRestoreDropoutDescriptor(
        dropout, handle, rate, generators.0, generators.1, seed, false, false,
        miopenRNGType_t::MIOPEN_RNG_PSEUDO_XORWOW,
    );
    fn dropout_forward(
        handle: miopenHandle_t, dropout: miopenDropoutDescriptor_t, x: Input, y: Output,
        mask: Bytes,
    ) = miopenDropoutForward(handle, dropout, x.0, x.0, x.1, y.0, y.1, mask.0, mask.1);
    fn dropout_backward(
        handle: miopenHandle_t, dropout: miopenDropoutDescriptor_t, dy: Input, dx: Output,
        mask: Bytes,
    ) = miopenDropoutBackward(handle, dropout, dy.0, dy.0, dy.1, dx.0, dx.1, mask.0, mask.1);

    fn destroy_ctc(ctc: miopenCTCLossDescriptor_t) = miopenDestroyCTCLossDescriptor(ctc);
    fn describe_ctc(
        ctc: miopenCTCLossDescriptor_t, element: miopenDataType_t, blank: c_int, softmax: bool,
    ) = miopenSetCTCLossDescriptor(ctc, element, blank, softmax);
    fn ctc_workspace_size(
        handle: miopenHandle_t, ctc: miopenCTCLossDescriptor_t, x: miopenTensorDescriptor_t,
        labels: &[c_int], label_counts: &[c_int], steps: &[c_int],
    ) -> (bytes: usize) = miopenGetCTCLossWorkspaceSize(
        handle, x, x, labels.as_ptr(), label_counts.as_ptr(), steps.as_ptr(),
        miopenCTCLossAlgo_t::MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, ctc, &mut bytes,
    );
    fn ctc_loss(
        handle: miopenHandle_t, ctc: miopenCTCLossDescriptor_t, x: Input, labels: &[c_int],
        label_counts: &[c_int], steps: &[c_int], losses: *mut c_void, dx: Output, workspace: Bytes,
    ) = miopenCTCLoss(
        handle, x.0, x.1, labels.as_ptr(), label_counts.as_ptr(), steps.as_ptr(), losses, dx.0,
        dx.1, miopenCTCLossAlgo_t::MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, ctc, workspace.0,
        workspace.1,
    );
}
