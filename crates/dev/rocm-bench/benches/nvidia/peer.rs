//! cudarc's safe API, with its defaults, on a created stream.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use cudarc::cublaslt::{CudaBlasLT, Matmul as _, MatmulConfig};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaGraph, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::{self, CompileError, Ptx};
use half::bf16;
use rocm_bench::kernel::{self, LEN, Launcher, TEMPORARY_LEN};
use rocm_bench::matmul::{Multiplier, Problem};

pub(crate) fn new_stream() -> Result<Arc<CudaStream>> {
    Ok(CudaContext::new(0)?.new_stream()?)
}

pub(crate) fn ptx() -> Result<Ptx> {
    static PTX: LazyLock<Result<Ptx, CompileError>> =
        LazyLock::new(|| nvrtc::compile_ptx(kernel::SOURCE));
    Ok(PTX.clone()?)
}

pub(crate) struct Kernel {
    inputs: Inputs,
    sum: CudaSlice<f32>,
}

struct Inputs {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    a: CudaSlice<f32>,
    b: CudaSlice<f32>,
}

impl Inputs {
    fn add_into(&self, sum: &mut CudaSlice<f32>) -> Result<()> {
        let config = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (LEN, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&self.a).arg(&self.b).arg(sum).arg(&LEN);
        // SAFETY: these are the kernel's arguments, and each buffer has `LEN` elements or more.
        unsafe { launch.launch(config) }?;
        Ok(())
    }
}

impl Kernel {
    pub(crate) fn new() -> Result<Self> {
        Self::on(new_stream()?)
    }

    /// cudarc cannot capture a buffer that has events from before the capture.
    pub(crate) fn untracked() -> Result<Self> {
        let stream = new_stream()?;
        // SAFETY: the buffers are used on this stream alone, which is idle when they are dropped.
        unsafe { stream.context().disable_event_tracking() };
        Self::on(stream)
    }

    fn on(stream: Arc<CudaStream>) -> Result<Self> {
        let function = stream.context().load_module(ptx()?)?.load_function("add")?;
        let [a, b] = kernel::inputs().map(|input| stream.clone_htod(&input));
        let sum = stream.alloc_zeros(LEN as usize)?;
        Ok(Self {
            inputs: Inputs {
                stream,
                function,
                a: a?,
                b: b?,
            },
            sum,
        })
    }

    pub(crate) fn capture(&mut self, kernels: usize) -> Result<CudaGraph> {
        let stream = self.inputs.stream.clone();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        (0..kernels).try_for_each(|_| self.launch())?;
        stream
            .end_capture(CUgraphInstantiate_flags(0))?
            .context("nothing was captured")
    }
}

impl Launcher for Kernel {
    fn launch(&mut self) -> Result<()> {
        self.inputs.add_into(&mut self.sum)
    }

    fn allocate_and_free(&mut self) -> Result<()> {
        // SAFETY: it is never read.
        std::hint::black_box(unsafe { self.inputs.stream.alloc::<f32>(TEMPORARY_LEN) }?);
        Ok(())
    }

    fn launch_into_temporary(&mut self) -> Result<()> {
        // SAFETY: it is never read.
        self.inputs
            .add_into(&mut unsafe { self.inputs.stream.alloc(TEMPORARY_LEN) }?)
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(self.inputs.stream.synchronize()?)
    }

    fn sum(&mut self) -> Result<Vec<f32>> {
        Ok(self.inputs.stream.clone_dtoh(&self.sum)?)
    }
}

pub(crate) struct Matmul {
    stream: Arc<CudaStream>,
    blas: CudaBlasLT,
    config: MatmulConfig,
    matrices: [CudaSlice<bf16>; 3],
}

impl Matmul {
    pub(crate) fn new(problem: &Problem) -> Result<Self> {
        let (stream, size, ld) = (new_stream()?, problem.size as u64, problem.size as i64);
        let config = MatmulConfig {
            transa: false,
            transb: false,
            transc: false,
            m: size,
            n: size,
            k: size,
            alpha: 1.0,
            beta: 0.0,
            lda: ld,
            ldb: ld,
            ldc: ld,
            stride_a: None,
            stride_b: None,
            stride_c: None,
            stride_bias: None,
            batch_size: None,
        };
        let matrices = [
            stream.clone_htod(&problem.a)?,
            stream.clone_htod(&problem.b)?,
            stream.alloc_zeros(problem.a.len())?,
        ];
        Ok(Self {
            blas: CudaBlasLT::new(stream.clone())?,
            stream,
            config,
            matrices,
        })
    }
}

impl Multiplier for Matmul {
    fn multiply(&mut self) -> Result<()> {
        let [a, b, c] = &mut self.matrices;
        // SAFETY: each matrix has the size that the configuration states.
        Ok(unsafe { self.blas.matmul(self.config, a, b, c, None, None) }?)
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn product(&mut self) -> Result<Vec<bf16>> {
        Ok(self.stream.clone_dtoh(&self.matrices[2])?)
    }
}
