//! Tensor descriptors, element-wise operations and reductions.

use std::ffi::c_int;

use super::{Bytes, Input, ONE, Output, ZERO, scalar};
use crate::sys::*;

wrap! { safe:
    fn create() -> (tensor: miopenTensorDescriptor_t) = miopenCreateTensorDescriptor(&mut tensor);
    fn create_reduction() -> (reduction: miopenReduceTensorDescriptor_t) =
        miopenCreateReduceTensorDescriptor(&mut reduction);
}

wrap! { unsafe:
    fn destroy(tensor: miopenTensorDescriptor_t) = miopenDestroyTensorDescriptor(tensor);
    fn describe(
        tensor: miopenTensorDescriptor_t, element: miopenDataType_t, rank: c_int,
        dims: *const usize, strides: *const usize,
    ) = miopenSetTensorDescriptorV2(tensor, element, rank, dims, strides);
    fn describe_with_layout(
        tensor: miopenTensorDescriptor_t, element: miopenDataType_t, layout: miopenTensorLayout_t,
        rank: c_int, dims: *const c_int,
    ) = miopenSetNdTensorDescriptorWithLayout(tensor, element, layout, dims, rank);

    fn set(handle: miopenHandle_t, y: Output, value: f32) =
        miopenSetTensor(handle, y.0, y.1, scalar(&value));
    fn scale(handle: miopenHandle_t, y: Output, factor: f32) =
        miopenScaleTensor(handle, y.0, y.1, scalar(&factor));
    fn transform(handle: miopenHandle_t, alpha: f32, x: Input, beta: f32, y: Output) =
        miopenTransformTensor(handle, scalar(&alpha), x.0, x.1, scalar(&beta), y.0, y.1);
    fn combine(
        handle: miopenHandle_t, op: miopenTensorOp_t, scales: [f32; 3], a: Input, b: Input,
        c: Output,
    ) = miopenOpTensor(
        handle, op, scalar(&scales[0]), a.0, a.1, scalar(&scales[1]), b.0, b.1, scalar(&scales[2]),
        c.0, c.1,
    );

    fn destroy_reduction(reduction: miopenReduceTensorDescriptor_t) =
        miopenDestroyReduceTensorDescriptor(reduction);
    fn describe_reduction(
        reduction: miopenReduceTensorDescriptor_t, op: miopenReduceTensorOp_t,
        compute: miopenDataType_t, nan: miopenNanPropagation_t,
        indices: miopenReduceTensorIndices_t, index_type: miopenIndicesType_t,
    ) = miopenSetReduceTensorDescriptor(reduction, op, compute, nan, indices, index_type);
    fn reduction_workspace_size(
        handle: miopenHandle_t, reduction: miopenReduceTensorDescriptor_t,
        x: miopenTensorDescriptor_t, y: miopenTensorDescriptor_t,
    ) -> (bytes: usize) = miopenGetReductionWorkspaceSize(handle, reduction, x, y, &mut bytes);
    fn reduce(
        handle: miopenHandle_t, reduction: miopenReduceTensorDescriptor_t, x: Input, y: Output,
        indices: Bytes, workspace: Bytes,
    ) = miopenReduceTensor(
        handle, reduction, indices.0, indices.1, workspace.0, workspace.1, ONE, x.0, x.1, ZERO,
        y.0, y.1,
    );
}
