//! Fusion plans.

use std::ffi::c_void;

use super::{Bytes, Input, ONE, Output, ZERO};
use crate::sys::*;

wrap! { safe:
    fn create_arguments() -> (arguments: miopenOperatorArgs_t) =
        miopenCreateOperatorArgs(&mut arguments);
}

wrap! { unsafe:
    fn create(x: miopenTensorDescriptor_t) -> (plan: miopenFusionPlanDescriptor_t) =
        miopenCreateFusionPlan(&mut plan, miopenFusionDirection_t::miopenVerticalFusion, x);
    fn destroy(plan: miopenFusionPlanDescriptor_t) = miopenDestroyFusionPlan(plan);
    fn add_convolution(
        plan: miopenFusionPlanDescriptor_t, convolution: miopenConvolutionDescriptor_t,
        w: miopenTensorDescriptor_t,
    ) -> (step: miopenFusionOpDescriptor_t) =
        miopenCreateOpConvForward(plan, &mut step, convolution, w);
    fn add_bias(
        plan: miopenFusionPlanDescriptor_t, bias: miopenTensorDescriptor_t,
    ) -> (step: miopenFusionOpDescriptor_t) = miopenCreateOpBiasForward(plan, &mut step, bias);
    fn add_batch_norm(
        plan: miopenFusionPlanDescriptor_t, mode: miopenBatchNormMode_t,
        parameters: miopenTensorDescriptor_t,
    ) -> (step: miopenFusionOpDescriptor_t) =
        miopenCreateOpBatchNormInference(plan, &mut step, mode, parameters);
    fn add_activation(
        plan: miopenFusionPlanDescriptor_t, mode: miopenActivationMode_t,
    ) -> (step: miopenFusionOpDescriptor_t) =
        miopenCreateOpActivationForward(plan, &mut step, mode);
    fn compile(handle: miopenHandle_t, plan: miopenFusionPlanDescriptor_t) =
        miopenCompileFusionPlan(handle, plan);

    fn workspace_size(handle: miopenHandle_t, plan: miopenFusionPlanDescriptor_t) -> (bytes: usize) =
        miopenFusionPlanGetWorkSpaceSize(
            handle, plan, &mut bytes, miopenConvFwdAlgorithm_t::miopenConvolutionFwdAlgoDirect,
        );

    fn destroy_arguments(arguments: miopenOperatorArgs_t) = miopenDestroyOperatorArgs(arguments);
    fn set_weights(
        arguments: miopenOperatorArgs_t, step: miopenFusionOpDescriptor_t, w: *const c_void,
    ) = miopenSetOpArgsConvForward(arguments, step, ONE, ZERO, w);
    fn set_bias(
        arguments: miopenOperatorArgs_t, step: miopenFusionOpDescriptor_t, bias: *const c_void,
    ) = miopenSetOpArgsBiasForward(arguments, step, ONE, ZERO, bias);
    fn set_batch_norm(
        arguments: miopenOperatorArgs_t, step: miopenFusionOpDescriptor_t,
        affine: [*const f32; 2], statistics: [*const f32; 2], epsilon: f64,
    ) = miopenSetOpArgsBatchNormInference(
        arguments, step, ONE, ZERO, affine[0].cast(), affine[1].cast(), statistics[0].cast(),
        statistics[1].cast(), epsilon,
    );
    fn set_activation(
        arguments: miopenOperatorArgs_t, step: miopenFusionOpDescriptor_t, values: [f64; 3],
    ) = miopenSetOpArgsActivForward(arguments, step, ONE, ZERO, values[0], values[1], values[2]);
    fn execute(
        handle: miopenHandle_t, plan: miopenFusionPlanDescriptor_t, x: Input, y: Output,
        arguments: miopenOperatorArgs_t,
    ) = miopenExecuteFusionPlan(handle, plan, x.0, x.1, y.0, y.1, arguments);
    fn execute_with_workspace(
        handle: miopenHandle_t, plan: miopenFusionPlanDescriptor_t, x: Input, y: Output,
        arguments: miopenOperatorArgs_t, workspace: Bytes,
    ) = miopenExecuteFusionPlan_v2(
        handle, plan, x.0, x.1, y.0, y.1, arguments, workspace.0, workspace.1,
    );
}
