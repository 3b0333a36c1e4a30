use std::ffi::c_int;
use std::sync::Arc;

use hsaco::Kernel;

use super::HipModule;
use super::limits::Limits;
use super::parameter::Parameter;
use crate::device::Context;
use crate::order::{Resource, Role, Use};
use crate::sys::{hipFunction_attribute as Attribute, hipFunction_t};
use crate::thread::RawHandle;
use crate::{Error, HipContext, Result, result};

/// A kernel that can be launched. Clones are cheap, and keep the module loaded.
///
/// ```
/// # let ctx = hip::HipContext::new(0)?;
/// let source = r#"extern "C" __global__ void clear(float *x) { x[threadIdx.x] = 0; }"#;
/// let clear = ctx.load_module(hiprtc::compile(source, ctx.target())?)?.load_function("clear")?;
/// let (_grid, block) = clear.occupancy_max_potential_block_size(0, None)?;
/// assert!(block <= clear.max_threads_per_block()?);
/// assert!(clear.occupancy_max_active_blocks_per_multiprocessor(block, 0)? > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CudaFunction")]
pub struct HipFunction(Arc<Inner>);

/// What a launch reads comes first, so that it touches few cache lines.
#[repr(C)]
struct Inner {
    raw: RawHandle<hipFunction_t>,
    /// The module's.
    context: Context,
    /// The module's.
    resource: Arc<Resource>,
    parameters: Box<[Parameter]>,
    limits: Limits,
    module: Arc<HipModule>,
    name: String,
    kernel: Kernel,
}

impl HipFunction {
    pub(super) fn new(
        module: Arc<HipModule>,
        raw: hipFunction_t,
        name: &str,
        kernel: &Kernel,
    ) -> Self {
        let limits = Limits::new(module.context().properties(), kernel);
        Self(Arc::new(Inner {
            raw: RawHandle(raw),
            context: module.resource.context,
            resource: module.resource.clone(),
            parameters: kernel.arguments().iter().map(Parameter::new).collect(),
            module,
            name: name.into(),
            kernel: kernel.clone(),
            limits,
        }))
    }

    /// The name that it was loaded by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the code object says of it: its arguments, registers and LDS.
    #[inline]
    pub fn metadata(&self) -> &Kernel {
        &self.0.kernel
    }

    /// The module that it is in.
    pub fn module(&self) -> &Arc<HipModule> {
        &self.0.module
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn context(&self) -> &Arc<HipContext> {
        self.0.context
    }

    /// The raw handle, valid while the module lives.
    #[doc(alias = "cu_function")]
    #[inline]
    pub fn hip_function(&self) -> hipFunction_t {
        self.0.raw.0
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    #[inline]
    pub(crate) fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    #[inline]
    pub(crate) fn execution(&self) -> Use<'_> {
        self.0.resource.use_as(Role::Execute)
    }

    /// Any of HIP's function attributes.
    ///
    /// # Errors
    ///
    /// If HIP does not know the attribute.
    pub fn get_attribute(&self, attribute: Attribute) -> Result<i32> {
        self.context().bind_to_thread()?;
        // SAFETY: the function is alive.
        unsafe { result::module::function_attribute(self.hip_function(), attribute) }
    }

    /// How many blocks of `block_size` threads a multiprocessor can run at once.
    ///
    /// # Errors
    ///
    /// If the kernel cannot have blocks of this size, or so much shared memory.
    pub fn occupancy_max_active_blocks_per_multiprocessor(
        &self,
        block_size: u32,
        shared_mem_bytes: u32,
    ) -> Result<u32> {
        let block_size = self.check_block(block_size, shared_mem_bytes)?;
        let (raw, shared) = (self.hip_function(), shared_mem_bytes as usize);
        // SAFETY: the function is alive.
        unsafe { result::module::max_active_blocks(raw, block_size, shared) }.map(count)
    }

    /// The smallest grid that fills the device, and the size of block, up to `block_size_limit`,
    /// that fills it best.
    ///
    /// # Errors
    ///
    /// If the limit is zero, or the kernel cannot have so much shared memory.
    pub fn occupancy_max_potential_block_size(
        &self,
        shared_mem_bytes: u32,
        block_size_limit: Option<u32>,
    ) -> Result<(u32, u32)> {
        let most = self.limits().threads();
        let limit = block_size_limit.map_or(most, |limit| limit.min(most));
        let limit = self.check_block(limit, shared_mem_bytes)?;
        let (raw, shared) = (self.hip_function(), shared_mem_bytes as usize);
        // SAFETY: the function is alive.
        let (grid, block) =
            unsafe { result::module::max_potential_block_size(raw, shared, limit) }?;
        Ok((count(grid), count(block)))
    }

    /// Keeps from HIP what it would divide by zero on, and makes the device current.
    fn check_block(&self, threads: u32, shared_mem_bytes: u32) -> Result<c_int> {
        let (limits, name) = (self.limits(), self.name());
        let refuse = |problem| Error::invalid(format!("`{name}` has no occupancy: {problem}"));
        limits.check_threads(threads.into()).map_err(refuse)?;
        limits.check_shared(shared_mem_bytes).map_err(refuse)?;
        self.context().bind_to_thread()?;
        Ok(threads.cast_signed())
    }
}

fn count(value: c_int) -> u32 {
    u32::try_from(value).unwrap_or(0)
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident = $attribute:ident;)*) => {
        impl HipFunction {$(
            $(#[$doc])*
            ///
            /// # Errors
            ///
            /// If HIP cannot tell.
            pub fn $name(&self) -> Result<u32> {
                self.get_attribute(Attribute::$attribute).map(count)
            }
        )*}
    };
}

attributes! {
    /// The registers that each thread uses.
    num_regs = HIP_FUNC_ATTRIBUTE_NUM_REGS;
    /// The static shared memory of a block, in bytes.
    shared_size_bytes = HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
    /// The constant memory, in bytes.
    const_size_bytes = HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES;
    /// The scratch memory of a thread, in bytes.
    local_size_bytes = HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
    /// The most threads in a block.
    max_threads_per_block = HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    /// What HIP reports for CUDA's PTX version, which has no meaning on AMD devices.
    ptx_version = HIP_FUNC_ATTRIBUTE_PTX_VERSION;
    /// The generation that the code was compiled for.
    binary_version = HIP_FUNC_ATTRIBUTE_BINARY_VERSION;
}

debug_fields! { HipFunction as kernel: name = kernel.name(), device = kernel.context().ordinal() }
