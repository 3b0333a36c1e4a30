//! Graphs.

use std::ffi::{c_char, c_uint, c_ulonglong, c_void};
use std::ptr;

use cudarc::driver::sys as cu;
use hip_sys::{
    hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipGraphNodeType, hipKernelNodeParams,
    hipMemcpyKind, hipMemsetParams, hipStream_t,
};

use super::error::{Check, INVALID, Result, UNSUPPORTED};
use super::tables::NODE_TYPES;
use super::{context, memory};
use crate::export::put;

fn kernel(hip: Option<&hipKernelNodeParams>) -> Result<cu::CUDA_KERNEL_NODE_PARAMS> {
    let hip = hip.ok_or(INVALID)?;
    if !hip.extra.is_null() {
        return Err(UNSUPPORTED);
    }
    Ok(cu::CUDA_KERNEL_NODE_PARAMS {
        func: hip.func.cast(),
        gridDimX: hip.gridDim.x,
        gridDimY: hip.gridDim.y,
        gridDimZ: hip.gridDim.z,
        blockDimX: hip.blockDim.x,
        blockDimY: hip.blockDim.y,
        blockDimZ: hip.blockDim.z,
        sharedMemBytes: hip.sharedMemBytes,
        kernelParams: hip.kernelParams,
        extra: ptr::null_mut(),
        kern: ptr::null_mut(),
        ctx: ptr::null_mut(),
    })
}

on_device! {
    fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint) {
        cu::cuGraphCreate(graph.cast(), flags).check()
    }
    fn hipGraphDestroy(graph: hipGraph_t) { cu::cuGraphDestroy(graph.cast()).check() }
    fn hipGraphGetNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, len: *mut usize) {
        cu::cuGraphGetNodes(graph.cast(), nodes.cast(), len).check()
    }
    fn hipGraphClone(copy: *mut hipGraph_t, graph: hipGraph_t) {
        cu::cuGraphClone(copy.cast(), graph.cast()).check()
    }
    fn hipGraphNodeFindInClone(node: *mut hipGraphNode_t, original: hipGraphNode_t, copy: hipGraph_t) {
        cu::cuGraphNodeFindInClone(node.cast(), original.cast(), copy.cast()).check()
    }
    fn hipGraphGetEdges(
        graph: hipGraph_t, from: *mut hipGraphNode_t, to: *mut hipGraphNode_t, len: *mut usize,
    ) {
        // HIP has no data on edges, but CUDA fails rather than leave out any that it has.
        let room = if from.is_null() { 0 } else { *len.as_ref().ok_or(INVALID)? };
        let mut data = Vec::<cu::CUgraphEdgeData>::with_capacity(room);
        let data = if from.is_null() { ptr::null_mut() } else { data.as_mut_ptr() };
        cu::cuGraphGetEdges_v2(graph.cast(), from.cast(), to.cast(), data, len).check()
    }
    fn hipGraphAddDependencies(
        graph: hipGraph_t, from: *const hipGraphNode_t, to: *const hipGraphNode_t, len: usize,
    ) {
        cu::cuGraphAddDependencies_v2(graph.cast(), from.cast(), to.cast(), ptr::null(), len).check()
    }
    fn hipGraphRemoveDependencies(
        graph: hipGraph_t, from: *const hipGraphNode_t, to: *const hipGraphNode_t, len: usize,
    ) {
        cu::cuGraphRemoveDependencies_v2(graph.cast(), from.cast(), to.cast(), ptr::null(), len).check()
    }
    fn hipGraphNodeGetType(node: hipGraphNode_t, kind: *mut hipGraphNodeType) {
        let mut cuda = cu::CUgraphNodeType::CU_GRAPH_NODE_TYPE_EMPTY;
        cu::cuGraphNodeGetType(node.cast(), &mut cuda).check()?;
        put(kind, NODE_TYPES.to_hip(cuda).ok_or(UNSUPPORTED)?)
    }
    fn hipGraphDebugDotPrint(graph: hipGraph_t, path: *const c_char, flags: c_uint) {
        cu::cuGraphDebugDotPrint(graph.cast(), path, flags).check()
    }

    fn hipGraphAddEmptyNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, len: usize,
    ) {
        cu::cuGraphAddEmptyNode(node.cast(), graph.cast(), after.cast(), len).check()
    }
    fn hipGraphAddChildGraphNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, len: usize,
        child: hipGraph_t,
    ) {
        cu::cuGraphAddChildGraphNode(node.cast(), graph.cast(), after.cast(), len, child.cast()).check()
    }
    fn hipGraphAddKernelNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, len: usize,
        params: *const hipKernelNodeParams,
    ) {
        let params = kernel(params.as_ref())?;
        cu::cuGraphAddKernelNode_v2(node.cast(), graph.cast(), after.cast(), len, &params).check()
    }
    fn hipGraphAddMemcpyNode1D(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, len: usize,
        dst: *mut c_void, src: *const c_void, bytes: usize, _direction: hipMemcpyKind,
    ) {
        let copy = memory::rows((dst, bytes), (src, bytes), bytes, 1);
        let context = context::primary(context::current())?;
        cu::cuGraphAddMemcpyNode(node.cast(), graph.cast(), after.cast(), len, &copy, context).check()
    }
    fn hipGraphAddMemsetNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, len: usize,
        params: *const hipMemsetParams,
    ) {
        let &hipMemsetParams { dst, elementSize, height, pitch, value, width } =
            params.as_ref().ok_or(INVALID)?;
        let fill = cu::CUDA_MEMSET_NODE_PARAMS { dst: dst as _, pitch, value, elementSize, width, height };
        let context = context::primary(context::current())?;
        cu::cuGraphAddMemsetNode(node.cast(), graph.cast(), after.cast(), len, &fill, context).check()
    }
    fn hipGraphKernelNodeSetParams(node: hipGraphNode_t, params: *const hipKernelNodeParams) {
        cu::cuGraphKernelNodeSetParams_v2(node.cast(), &kernel(params.as_ref())?).check()
    }

    fn hipGraphInstantiateWithFlags(exec: *mut hipGraphExec_t, graph: hipGraph_t, flags: c_ulonglong) {
        cu::cuGraphInstantiateWithFlags(exec.cast(), graph.cast(), flags).check()
    }
    fn hipGraphExecDestroy(exec: hipGraphExec_t) { cu::cuGraphExecDestroy(exec.cast()).check() }
    fn hipGraphExecKernelNodeSetParams(
        exec: hipGraphExec_t, node: hipGraphNode_t, params: *const hipKernelNodeParams,
    ) {
        let params = kernel(params.as_ref())?;
        cu::cuGraphExecKernelNodeSetParams_v2(exec.cast(), node.cast(), &params).check()
    }
    fn hipGraphUpload(exec: hipGraphExec_t, stream: hipStream_t) {
        cu::cuGraphUpload(exec.cast(), stream.cast()).check()
    }
    fn hipGraphLaunch(exec: hipGraphExec_t, stream: hipStream_t) {
        cu::cuGraphLaunch(exec.cast(), stream.cast()).check()
    }
}
