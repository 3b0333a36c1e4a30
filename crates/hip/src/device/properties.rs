use std::ffi::{c_char, c_int};

use hsaco::Target;

use crate::Result;
use crate::sys::hipDeviceProp_tR0600;

/// What a device is and can do, as the runtime reports it.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// let device = ctx.properties();
/// assert!(device.max_threads_per_block() >= device.warp_size());
/// println!("{} MiB", device.total_memory() >> 20);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct DeviceProperties {
    name: String,
    target: Target,
    raw: Box<hipDeviceProp_tR0600>,
}

// SAFETY: the only pointers in the raw struct are addresses of device registers, which we never use.
unsafe impl Send for DeviceProperties {}
// SAFETY: nothing is mutable, and the pointers in the raw struct are never followed.
unsafe impl Sync for DeviceProperties {}

fn text(chars: &[c_char]) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(chars);
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

fn count(value: c_int) -> u32 {
    u32::try_from(value).unwrap_or(0)
}

impl DeviceProperties {
    pub(super) fn new(raw: hipDeviceProp_tR0600) -> Result<Self> {
        let target = Target::new(&text(&raw.gcnArchName)).map_err(hsaco::Error::from)?;
        Ok(Self {
            name: text(&raw.name),
            target,
            raw: Box::new(raw),
        })
    }

    /// The marketing name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The processor and its features, such as `gfx90a:sramecc+:xnack-`.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// An identifier that does not depend on which devices are visible.
    pub fn uuid(&self) -> [u8; 16] {
        bytemuck::cast(self.raw.uuid.bytes)
    }

    /// The major and minor generation: (12, 0) for `gfx1201`.
    pub fn compute_capability(&self) -> (u32, u32) {
        (count(self.raw.major), count(self.raw.minor))
    }

    /// The size of the device's memory in bytes.
    #[doc(alias = "total_mem")]
    pub fn total_memory(&self) -> usize {
        self.raw.totalGlobalMem
    }

    /// The threads in a wave, which is a group that runs each instruction together: 32 or 64.
    pub fn warp_size(&self) -> u32 {
        count(self.raw.warpSize)
    }

    /// The compute units; on devices that pair them into workgroup processors, the pairs.
    pub fn multiprocessor_count(&self) -> u32 {
        count(self.raw.multiProcessorCount)
    }

    /// The most threads in a block.
    pub fn max_threads_per_block(&self) -> u32 {
        count(self.raw.maxThreadsPerBlock)
    }

    /// The largest block in each dimension.
    pub fn max_block_dim(&self) -> (u32, u32, u32) {
        self.raw.maxThreadsDim.map(count).into()
    }

    /// The largest grid in each dimension.
    pub fn max_grid_dim(&self) -> (u32, u32, u32) {
        self.raw.maxGridSize.map(count).into()
    }

    /// The most shared memory (LDS) of a block in bytes, static and dynamic together.
    pub fn max_shared_memory_per_block(&self) -> usize {
        self.raw
            .sharedMemPerBlock
            .max(self.raw.sharedMemPerBlockOptin)
    }

    /// Whether the device shares its memory with the host.
    pub fn is_integrated(&self) -> bool {
        self.raw.integrated != 0
    }

    /// Whether unified memory migrates between host and device.
    pub fn supports_managed_memory(&self) -> bool {
        self.raw.managedMemory != 0
    }

    /// Whether [`launch_cooperative`](crate::LaunchArgs::launch_cooperative) works.
    pub fn supports_cooperative_launch(&self) -> bool {
        self.raw.cooperativeLaunch != 0
    }

    /// Whether [`AllocationMode::DriverPool`](crate::AllocationMode::DriverPool) works.
    #[doc(alias = "has_async_alloc")]
    pub fn supports_memory_pools(&self) -> bool {
        self.raw.memoryPoolsSupported != 0
    }

    /// Everything that HIP reports.
    pub fn raw(&self) -> &hipDeviceProp_tR0600 {
        &self.raw
    }
}

debug_fields! { DeviceProperties as device:
    name = device.name, target = device.target, total_memory = device.total_memory(),
    multiprocessor_count = device.multiprocessor_count(), warp_size = device.warp_size()
}
