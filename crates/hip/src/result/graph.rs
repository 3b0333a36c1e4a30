//! Graphs.

use std::ffi::{CStr, c_uint, c_void};
use std::ptr;

use crate::Result;
use crate::sys::{
    self, hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipGraphNodeType, hipKernelNodeParams,
    hipMemcpyKind, hipMemsetParams, hipStream_t,
};

wrap! { safe:
    fn create() -> (graph: hipGraph_t) = hipGraphCreate(&mut graph, 0);
}

wrap! { unsafe:
    fn destroy(graph: hipGraph_t) = hipGraphDestroy(graph);
    fn clone(graph: hipGraph_t) -> (copy: hipGraph_t) = hipGraphClone(&mut copy, graph);
    fn find_in_clone(original: hipGraphNode_t, copy: hipGraph_t) -> (node: hipGraphNode_t) =
        hipGraphNodeFindInClone(&mut node, original, copy);
    fn node_count(graph: hipGraph_t) -> (count: usize) =
        hipGraphGetNodes(graph, ptr::null_mut(), &mut count);
    fn add_edge(graph: hipGraph_t, from: hipGraphNode_t, to: hipGraphNode_t) =
        hipGraphAddDependencies(graph, &from, &to, 1);
    fn remove_edge(graph: hipGraph_t, from: hipGraphNode_t, to: hipGraphNode_t) =
        hipGraphRemoveDependencies(graph, &from, &to, 1);
    fn instantiate(graph: hipGraph_t) -> (exec: hipGraphExec_t) =
        hipGraphInstantiateWithFlags(&mut exec, graph, 0);
    #[doc(alias = "exec_destroy")]
    fn destroy_exec(exec: hipGraphExec_t) = hipGraphExecDestroy(exec);
    fn upload(exec: hipGraphExec_t, stream: hipStream_t) = hipGraphUpload(exec, stream);
    fn launch(exec: hipGraphExec_t, stream: hipStream_t) = hipGraphLaunch(exec, stream);
    fn node_type(node: hipGraphNode_t) -> (kind: hipGraphNodeType) =
        hipGraphNodeGetType(node, &mut kind);
    fn write_dot(graph: hipGraph_t, path: &CStr, flags: c_uint) =
        hipGraphDebugDotPrint(graph, path.as_ptr(), flags);
    fn add_empty(graph: hipGraph_t, after: &[hipGraphNode_t]) -> (node: hipGraphNode_t) =
        hipGraphAddEmptyNode(&mut node, graph, list(after), after.len());
    fn add_kernel(graph: hipGraph_t, after: &[hipGraphNode_t], params: &hipKernelNodeParams)
        -> (node: hipGraphNode_t) =
        hipGraphAddKernelNode(&mut node, graph, list(after), after.len(), params);
    fn add_copy(
        graph: hipGraph_t, after: &[hipGraphNode_t], dst: *mut c_void, src: *const c_void,
        bytes: usize,
    ) -> (node: hipGraphNode_t) = hipGraphAddMemcpyNode1D(
        &mut node, graph, list(after), after.len(), dst, src, bytes,
        hipMemcpyKind::hipMemcpyDefault,
    );
    fn add_fill(graph: hipGraph_t, after: &[hipGraphNode_t], params: &hipMemsetParams)
        -> (node: hipGraphNode_t) =
        hipGraphAddMemsetNode(&mut node, graph, list(after), after.len(), params);
    fn add_child(graph: hipGraph_t, after: &[hipGraphNode_t], child: hipGraph_t)
        -> (node: hipGraphNode_t) =
        hipGraphAddChildGraphNode(&mut node, graph, list(after), after.len(), child);
    fn set_kernel_params(node: hipGraphNode_t, params: &hipKernelNodeParams) =
        hipGraphKernelNodeSetParams(node, params);
    fn set_exec_kernel_params(
        exec: hipGraphExec_t, node: hipGraphNode_t, params: &hipKernelNodeParams,
    ) = hipGraphExecKernelNodeSetParams(exec, node, params);
}

/// HIP wants null, not a dangling pointer, for an empty list.
pub(super) fn list(nodes: &[hipGraphNode_t]) -> *const hipGraphNode_t {
    if nodes.is_empty() {
        ptr::null()
    } else {
        nodes.as_ptr()
    }
}

/// Calls [`hipGraphGetNodes`](sys::hipGraphGetNodes).
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// `graph` must be a live graph that no other thread is using.
pub unsafe fn nodes(graph: hipGraph_t) -> Result<Vec<hipGraphNode_t>> {
    let get = |nodes, len: &mut usize| {
        // SAFETY: the caller has the graph alive and to itself, and `nodes` is null or has room for `len` nodes.
        let status = unsafe { sys::hipGraphGetNodes(graph, nodes, len) };
        super::check("hipGraphGetNodes", status)
    };
    let mut len = 0;
    get(ptr::null_mut(), &mut len)?;
    let mut nodes = vec![ptr::null_mut(); len];
    if len > 0 {
        get(nodes.as_mut_ptr(), &mut len)?;
    }
    Ok(nodes)
}

/// Calls [`hipGraphGetEdges`](sys::hipGraphGetEdges). In each pair the second node depends on the first.
///
/// # Errors
///
/// If the function cannot be loaded, or fails.
///
/// # Safety
///
/// `graph` must be alive, and not in use on another thread.
pub unsafe fn edges(graph: hipGraph_t) -> Result<Vec<(hipGraphNode_t, hipGraphNode_t)>> {
    let get = |from, to, len: &mut usize| {
        // SAFETY: the lists are null or hold `len` nodes, and the caller vouches for the graph.
        let status = unsafe { sys::hipGraphGetEdges(graph, from, to, len) };
        super::check("hipGraphGetEdges", status)
    };
    let mut len = 0;
    get(ptr::null_mut(), ptr::null_mut(), &mut len)?;
    let (mut from, mut to) = (vec![ptr::null_mut(); len], vec![ptr::null_mut(); len]);
    if len > 0 {
        get(from.as_mut_ptr(), to.as_mut_ptr(), &mut len)?;
    }
    Ok(from.into_iter().zip(to).collect())
}
