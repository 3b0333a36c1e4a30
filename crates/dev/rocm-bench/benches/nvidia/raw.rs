//! The least that CUDA's C interface allows: nothing is checked, ordered or ever destroyed.

use std::ffi::{CString, c_void};
use std::ptr;

use anyhow::Result;
use cudarc::cublaslt::{result as blas, sys as lt};
use cudarc::driver::{result as driver, sys as cu};
use half::bf16;
use rocm_bench::kernel::{self, LEN, Launcher, TEMPORARY_LEN};
use rocm_bench::matmul::{Multiplier, Problem, WORKSPACE_BYTES};

pub(crate) struct Stream {
    context: cu::CUcontext,
    pub(crate) raw: cu::CUstream,
}

impl Stream {
    pub(crate) fn new() -> Result<Self> {
        driver::init()?;
        // SAFETY: the device is the driver's, and its context is never released.
        unsafe {
            let context = driver::primary_ctx::retain(driver::device::get(0)?)?;
            driver::ctx::set_current(context)?;
            Ok(Self {
                context,
                raw: driver::stream::create(driver::stream::StreamKind::NonBlocking)?,
            })
        }
    }

    pub(crate) fn upload<T>(&self, data: &[T]) -> Result<cu::CUdeviceptr> {
        // SAFETY: the buffer has the size of `data`, which is borrowed until the copy has finished.
        unsafe {
            let buffer = driver::malloc_sync(size_of_val(data))?;
            driver::memcpy_htod_async(buffer, data, self.raw)?;
            self.synchronize()?;
            Ok(buffer)
        }
    }

    /// # Safety
    ///
    /// `buffer` must hold `len` values of `T`.
    unsafe fn download<T: Copy + Default>(
        &self,
        buffer: cu::CUdeviceptr,
        len: usize,
    ) -> Result<Vec<T>> {
        let mut data = vec![T::default(); len];
        // SAFETY: the caller's promise, and `data` outlives the copy.
        unsafe { driver::memcpy_dtoh_async(&mut data, buffer, self.raw) }?;
        self.synchronize()?;
        Ok(data)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        Ok(unsafe { driver::stream::synchronize(self.raw) }?)
    }
}

pub(crate) struct Kernel {
    stream: Stream,
    function: cu::CUfunction,
    a: cu::CUdeviceptr,
    b: cu::CUdeviceptr,
    sum: cu::CUdeviceptr,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Kernel {}

impl Kernel {
    pub(crate) fn new() -> Result<Self> {
        let stream = Stream::new()?;
        let ptx = CString::new(crate::peer::ptx()?.to_src())?;
        // SAFETY: the image is PTX as a C string, and its module is never unloaded.
        let function = unsafe {
            driver::module::get_function(
                driver::module::load_data(ptx.as_ptr().cast())?,
                c"add".into(),
            )
        }?;
        let [a, b] = kernel::inputs().map(|input| stream.upload(&input));
        let sum = stream.upload(&[0f32; LEN as usize])?;
        Ok(Self {
            stream,
            function,
            a: a?,
            b: b?,
            sum,
        })
    }

    /// Returns what replays the graph.
    pub(crate) fn capture(&mut self, kernels: usize) -> Result<impl Fn() -> Result<()> + use<>> {
        let stream = self.stream.raw;
        // SAFETY: the stream and all that the graph uses are never destroyed.
        let graph = unsafe {
            driver::stream::begin_capture(
                stream,
                cu::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
            )?;
            (0..kernels).try_for_each(|_| self.launch())?;
            driver::graph::instantiate(
                driver::stream::end_capture(stream)?,
                cu::CUgraphInstantiate_flags(0),
            )
        }?;
        // SAFETY: as above.
        Ok(move || Ok(unsafe { cu::cuGraphLaunch(graph, stream) }.result()?))
    }

    /// # Safety
    ///
    /// `sum` must hold `LEN` floats.
    unsafe fn add_into(&mut self, mut sum: cu::CUdeviceptr) -> Result<()> {
        let mut len = LEN;
        let mut arguments: [*mut c_void; 4] = [
            (&raw mut self.a).cast(),
            (&raw mut self.b).cast(),
            (&raw mut sum).cast(),
            (&raw mut len).cast(),
        ];
        // SAFETY: these are the kernel's arguments, and the caller vouches for `sum`.
        Ok(unsafe {
            driver::launch_kernel(
                self.function,
                (1, 1, 1),
                (LEN, 1, 1),
                0,
                self.stream.raw,
                &mut arguments,
            )
        }?)
    }

    fn with_temporary(
        &mut self,
        work: impl FnOnce(&mut Self, cu::CUdeviceptr) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the stream is never destroyed, and the buffer is used on it alone.
        unsafe {
            let buffer = driver::malloc_async(self.stream.raw, TEMPORARY_LEN * size_of::<f32>())?;
            work(self, buffer)?;
            Ok(driver::free_async(buffer, self.stream.raw)?)
        }
    }
}

impl Launcher for Kernel {
    fn enter(&mut self) -> Result<()> {
        // SAFETY: the context is never released.
        Ok(unsafe { driver::ctx::set_current(self.stream.context) }?)
    }

    fn launch(&mut self) -> Result<()> {
        // SAFETY: it was made with that length.
        unsafe { self.add_into(self.sum) }
    }

    fn allocate_and_free(&mut self) -> Result<()> {
        self.with_temporary(|_, _| Ok(()))
    }

    fn launch_into_temporary(&mut self) -> Result<()> {
        // SAFETY: a temporary buffer is longer than `LEN`.
        self.with_temporary(|kernel, buffer| unsafe { kernel.add_into(buffer) })
    }

    fn synchronize(&mut self) -> Result<()> {
        self.stream.synchronize()
    }

    fn sum(&mut self) -> Result<Vec<f32>> {
        // SAFETY: it was made with that length.
        unsafe { self.stream.download(self.sum, LEN as usize) }
    }
}

/// Its descriptors and its algorithm are found once.
pub(crate) struct Matmul {
    stream: Stream,
    handle: lt::cublasLtHandle_t,
    description: lt::cublasLtMatmulDesc_t,
    layout: lt::cublasLtMatrixLayout_t,
    algorithm: lt::cublasLtMatmulAlgo_t,
    /// The three matrices and the workspace.
    buffers: [cu::CUdeviceptr; 4],
    len: usize,
}

impl Matmul {
    pub(crate) fn new(problem: &Problem) -> Result<Self> {
        let (stream, size, len) = (Stream::new()?, problem.size as u64, problem.a.len());
        let buffers = [
            stream.upload(&problem.a)?,
            stream.upload(&problem.b)?,
            stream.upload(&vec![bf16::ZERO; len])?,
            stream.upload(&vec![0u8; WORKSPACE_BYTES])?,
        ];
        let handle = blas::create_handle()?;
        let layout =
            blas::create_matrix_layout(lt::cudaDataType::CUDA_R_16BF, size, size, size as i64)?;
        let description = blas::create_matmul_desc(
            lt::cublasComputeType_t::CUBLAS_COMPUTE_32F,
            lt::cudaDataType::CUDA_R_32F,
        )?;
        let preference = blas::create_matmul_pref()?;
        // SAFETY: the descriptors are live, and each value has the size given.
        let found = unsafe {
            let attribute =
                lt::cublasLtMatmulPreferenceAttributes_t::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
            blas::set_matmul_pref_attribute(
                preference,
                attribute,
                ptr::from_ref(&WORKSPACE_BYTES).cast(),
                8,
            )?;
            blas::get_matmul_algo_heuristic(
                handle,
                description,
                layout,
                layout,
                layout,
                layout,
                preference,
            )
        }?;
        Ok(Self {
            stream,
            handle,
            description,
            layout,
            algorithm: found.algo,
            buffers,
            len,
        })
    }
}

impl Multiplier for Matmul {
    fn multiply(&mut self) -> Result<()> {
        let [a, b, c, workspace] = self.buffers.map(|address| address as *mut c_void);
        let [alpha, beta] = [&1f32, &0f32].map(|scalar| ptr::from_ref(scalar).cast());
        let Self {
            handle,
            description,
            layout,
            ..
        } = *self;
        // SAFETY: the descriptors are live, and describe the buffers.
        Ok(unsafe {
            blas::matmul(
                handle,
                description,
                alpha,
                beta,
                a,
                layout,
                b,
                layout,
                c,
                layout,
                c,
                layout,
                &self.algorithm,
                workspace,
                WORKSPACE_BYTES,
                self.stream.raw.cast(),
            )
        }?)
    }

    fn synchronize(&mut self) -> Result<()> {
        self.stream.synchronize()
    }

    fn product(&mut self) -> Result<Vec<bf16>> {
        // SAFETY: it was made with that length.
        unsafe { self.stream.download(self.buffers[2], self.len) }
    }
}
