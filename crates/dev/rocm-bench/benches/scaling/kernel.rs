//! One kernel, which reads a buffer and writes another, through both APIs.

use std::ffi::c_void;
use std::sync::Arc;

use anyhow::Result;
use hip::sys::{self, hipGraph_t, hipGraphNode_t, hipStream_t};
use hip::{GraphBuilder, HipContext, HipFunction, HipSlice, HipStream, LaunchConfig, result};
use rocm_bench::ours;

const SOURCE: &str =
    r#"extern "C" __global__ void copy(const int* from, int* to) { *to = *from; }"#;

pub(crate) type Buffer = HipSlice<i32>;

pub(crate) struct Kernel {
    pub(crate) stream: Arc<HipStream>,
    function: HipFunction,
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

fn with_arguments<R>(from: &Buffer, to: &Buffer, call: impl FnOnce(*mut *mut c_void) -> R) -> R {
    let mut addresses = [from.address(), to.address()];
    call(
        addresses
            .each_mut()
            .map(|it| std::ptr::from_mut(it).cast())
            .as_mut_ptr(),
    )
}

impl Kernel {
    pub(crate) fn new() -> Result<Self> {
        let context = HipContext::new(0)?;
        let module = context.load_module(hiprtc::compile(SOURCE, context.target())?)?;
        Ok(Self {
            stream: ours::new_stream()?,
            function: module.load_function("copy")?,
        })
    }

    /// Buffers whose work is known to have finished.
    pub(crate) fn buffers(&self, count: usize) -> Result<Vec<Buffer>> {
        let buffers = (0..count)
            .map(|_| self.stream.alloc_zeros(1))
            .collect::<hip::Result<_>>()?;
        self.stream.synchronize()?;
        Ok(buffers)
    }

    pub(crate) fn buffer(&self) -> Result<Buffer> {
        Ok(self.buffers(1)?.remove(0))
    }

    pub(crate) fn launch(&self, stream: &HipStream, from: &Buffer, to: &mut Buffer) -> Result<()> {
        let mut launch = stream.launch_builder(&self.function);
        // SAFETY: the kernel touches one element of each buffer.
        Ok(unsafe { launch.arg(from).arg(to).launch(one_thread()) }?)
    }

    pub(crate) fn add_node(
        &self,
        graph: &mut GraphBuilder,
        from: &Buffer,
        to: &mut Buffer,
    ) -> Result<()> {
        let mut launch = self.stream.launch_builder(&self.function);
        // SAFETY: the kernel touches one element of each buffer.
        unsafe { graph.kernel(launch.arg(from).arg(to), one_thread(), &[]) }?;
        Ok(())
    }

    /// # Safety
    ///
    /// The stream must be alive, and the buffers must outlive the work and see no conflicting use.
    pub(crate) unsafe fn launch_raw(
        &self,
        stream: hipStream_t,
        from: &Buffer,
        to: &Buffer,
    ) -> Result<()> {
        let function = self.function.hip_function();
        // SAFETY: these are the kernel's arguments, and the caller vouches for the rest.
        let launch = |arguments| unsafe {
            result::module::launch(function, one_thread(), stream, arguments)
        };
        Ok(with_arguments(from, to, launch)?)
    }

    /// # Safety
    ///
    /// The graph must be alive and never launched, and `after` must be its nodes.
    pub(crate) unsafe fn add_raw_node(
        &self,
        graph: hipGraph_t,
        after: &[hipGraphNode_t],
        (from, to): (&Buffer, &Buffer),
    ) -> Result<hipGraphNode_t> {
        let one = sys::dim3 { x: 1, y: 1, z: 1 };
        Ok(with_arguments(from, to, |arguments| {
            let params = sys::hipKernelNodeParams {
                func: self.function.hip_function().cast(),
                gridDim: one,
                blockDim: one,
                sharedMemBytes: 0,
                kernelParams: arguments,
                extra: std::ptr::null_mut(),
            };
            // SAFETY: these are the kernel's arguments, and the caller vouches for the graph.
            unsafe { result::graph::add_kernel(graph, after, &params) }
        })?)
    }
}

pub(crate) fn new_streams(count: usize) -> Result<Vec<Arc<HipStream>>> {
    (0..count).map(|_| ours::new_stream()).collect()
}
