//! The least that ROCm's C interface allows: nothing is checked, ordered or ever destroyed.

use std::ffi::{c_uint, c_void};
use std::ptr::{self, null_mut};

use anyhow::{Context, Result, ensure};
use half::bf16;
use hip::result::{memory, module, stream};
use hip::sys::{self, hipDataType};
use hipblaslt::sys as lt;

use crate::kernel::{self, LEN, Launcher, Repeats, TEMPORARY_LEN};
use crate::matmul::{Multiplier, Problem, WORKSPACE_BYTES};
use crate::ours;

#[derive(Debug)]
struct Stream(sys::hipStream_t);

impl Stream {
    fn new() -> Result<Self> {
        Ok(Self(stream::create(sys::hipStreamNonBlocking, 0)?))
    }

    fn upload<T>(&self, data: &[T]) -> Result<*mut c_void> {
        let buffer = memory::malloc(size_of_val(data))?;
        // SAFETY: the buffer has the size of `data`, which is borrowed until the copy has finished.
        unsafe { memory::copy_async(buffer, data.as_ptr().cast(), size_of_val(data), self.0) }?;
        self.synchronize()?;
        Ok(buffer)
    }

    /// # Safety
    ///
    /// `buffer` must hold `len` values of `T`.
    unsafe fn download<T: Copy + Default>(
        &self,
        buffer: *mut c_void,
        len: usize,
    ) -> Result<Vec<T>> {
        let mut data = vec![T::default(); len];
        // SAFETY: the caller's promise, and `data` outlives the copy.
        unsafe {
            memory::copy_async(
                data.as_mut_ptr().cast(),
                buffer,
                len * size_of::<T>(),
                self.0,
            )
        }?;
        self.synchronize()?;
        Ok(data)
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        Ok(unsafe { stream::synchronize(self.0) }?)
    }
}

/// `hipModuleLaunchKernel`.
#[rustfmt::skip]
type Launch = unsafe extern "C" fn(
    sys::hipFunction_t, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint,
    sys::hipStream_t, *mut *mut c_void, *mut *mut c_void,
) -> sys::hipError_t;

/// A [`Launcher`].
#[derive(Debug)]
pub struct Kernel {
    /// Called as C would, without the guard that `hip::sys` keeps against exit and `fork`.
    launch: Launch,
    stream: Stream,
    function: sys::hipFunction_t,
    a: *mut c_void,
    b: *mut c_void,
    sum: *mut c_void,
}

// SAFETY: HIP's handles may be used on any thread.
unsafe impl Send for Kernel {}

impl Kernel {
    /// On a new stream.
    pub fn new() -> Result<Self> {
        let stream = Stream::new()?;
        let image = ours::compile()?.as_bytes().to_vec().leak();
        // SAFETY: the image is whole and never freed, and its module is never unloaded.
        let function = unsafe { module::function(module::load(image.as_ptr().cast())?, c"add") }?;
        let [a, b] = kernel::inputs().map(|input| stream.upload(&input));
        let sum = stream.upload(&[0f32; LEN as usize])?;
        let launch = sys::library()?.address("hipModuleLaunchKernel");
        let launch = launch.context("HIP has no hipModuleLaunchKernel")?.as_ptr();
        Ok(Self {
            // SAFETY: that is the function's signature, and its library is never closed.
            launch: unsafe { std::mem::transmute::<*mut c_void, Launch>(launch) },
            stream,
            function,
            a: a?,
            b: b?,
            sum,
        })
    }

    /// Times the two calls that a safe launch must make if there are several devices.
    pub fn time_with_set_device(&mut self, repeats: Repeats) -> Result<f64> {
        let launch = |kernel: &mut Self| {
            hip::result::device::set_current(0)?;
            kernel.launch()
        };
        repeats
            .clock
            .time(self, repeats.batch, launch, Self::synchronize)
    }

    /// # Safety
    ///
    /// `sum` must hold `LEN` floats.
    unsafe fn add_into(&mut self, mut sum: *mut c_void) -> Result<()> {
        let mut len = LEN;
        let mut arguments: [*mut c_void; 4] = [
            (&raw mut self.a).cast(),
            (&raw mut self.b).cast(),
            (&raw mut sum).cast(),
            (&raw mut len).cast(),
        ];
        let (add, stream, arguments) = (self.function, self.stream.0, arguments.as_mut_ptr());
        // SAFETY: these are the kernel's arguments, and the caller vouches for `sum`.
        let status =
            unsafe { (self.launch)(add, 1, 1, 1, LEN, 1, 1, 0, stream, arguments, null_mut()) };
        ensure!(
            status == sys::hipError_t::hipSuccess,
            "HIP answered {status:?}"
        );
        Ok(())
    }

    fn with_temporary(
        &mut self,
        work: impl FnOnce(&mut Self, *mut c_void) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the stream is never destroyed, and the buffer is used on it alone.
        unsafe {
            let buffer = memory::malloc_async(TEMPORARY_LEN * size_of::<f32>(), self.stream.0)?;
            work(self, buffer)?;
            Ok(memory::free_async(buffer, self.stream.0)?)
        }
    }
}

impl Launcher for Kernel {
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

fn check(status: Result<lt::hipblasStatus_t, lt::LoadError>) -> Result<()> {
    let status = status?;
    ensure!(
        status == lt::hipblasStatus_t::HIPBLAS_STATUS_SUCCESS,
        "hipBLASLt answered {status:?}"
    );
    Ok(())
}

/// A [`Multiplier`] whose descriptors and algorithm are found once.
#[derive(Debug)]
pub struct Matmul {
    stream: Stream,
    handle: lt::hipblasLtHandle_t,
    description: lt::hipblasLtMatmulDesc_t,
    layout: lt::hipblasLtMatrixLayout_t,
    algorithm: lt::hipblasLtMatmulAlgo_t,
    /// The three matrices and the workspace.
    buffers: [*mut c_void; 4],
    len: usize,
}

impl Matmul {
    /// On a new stream.
    pub fn new(problem: &Problem) -> Result<Self> {
        let (stream, size, len) = (Stream::new()?, problem.size as u64, problem.a.len());
        let buffers = [
            stream.upload(&problem.a)?,
            stream.upload(&problem.b)?,
            stream.upload(&vec![bf16::ZERO; len])?,
            memory::malloc(WORKSPACE_BYTES)?,
        ];
        let (mut handle, mut layout, mut description, mut preference) =
            (null_mut(), null_mut(), null_mut(), null_mut());
        let (mut found, mut count) = (lt::hipblasLtMatmulHeuristicResult_t::default(), 0);
        // SAFETY: the outputs outlive the calls, and each value has the size given.
        unsafe {
            check(lt::hipblasLtCreate(&mut handle))?;
            check(lt::hipblasLtMatrixLayoutCreate(
                &mut layout,
                hipDataType::HIP_R_16BF,
                size,
                size,
                size as i64,
            ))?;
            let compute = lt::hipblasComputeType_t::HIPBLAS_COMPUTE_32F;
            check(lt::hipblasLtMatmulDescCreate(
                &mut description,
                compute,
                hipDataType::HIP_R_32F,
            ))?;
            check(lt::hipblasLtMatmulPreferenceCreate(&mut preference))?;
            let attribute = lt::hipblasLtMatmulPreferenceAttributes_t::HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
            let value = ptr::from_ref(&WORKSPACE_BYTES).cast();
            check(lt::hipblasLtMatmulPreferenceSetAttribute(
                preference, attribute, value, 8,
            ))?;
            check(lt::hipblasLtMatmulAlgoGetHeuristic(
                handle,
                description,
                layout,
                layout,
                layout,
                layout,
                preference,
                1,
                &mut found,
                &mut count,
            ))?;
        }
        ensure!(count == 1, "hipBLASLt has no algorithm");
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
        let Self {
            handle,
            description,
            layout,
            buffers: [a, b, c, workspace],
            ..
        } = *self;
        let [alpha, beta] = [&1f32, &0f32].map(|scalar| ptr::from_ref(scalar).cast());
        // SAFETY: the descriptors are live, and describe the buffers.
        check(unsafe {
            lt::hipblasLtMatmul(
                handle,
                description,
                alpha,
                a,
                layout,
                b,
                layout,
                beta,
                c,
                layout,
                c,
                layout,
                &self.algorithm,
                workspace,
                WORKSPACE_BYTES,
                self.stream.0,
            )
        })
    }

    fn synchronize(&mut self) -> Result<()> {
        self.stream.synchronize()
    }

    fn product(&mut self) -> Result<Vec<bf16>> {
        // SAFETY: it was made with that length.
        unsafe { self.stream.download(self.buffers[2], self.len) }
    }
}
