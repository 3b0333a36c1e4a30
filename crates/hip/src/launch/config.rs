use hsaco::Kernel;

use super::LaunchProblem;
use crate::DeviceProperties;

/// How many threads a kernel is launched with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LaunchConfig {
    /// The number of blocks in each dimension. If any is zero, nothing is launched.
    pub grid_dim: (u32, u32, u32),
    /// The number of threads of a block in each dimension.
    pub block_dim: (u32, u32, u32),
    /// The dynamic shared memory of a block, in bytes.
    pub shared_mem_bytes: u32,
}

impl LaunchConfig {
    /// A row of `blocks` blocks, each a row of `threads` threads.
    pub const fn new(blocks: u32, threads: u32) -> Self {
        Self {
            grid_dim: (blocks, 1, 1),
            block_dim: (threads, 1, 1),
            shared_mem_bytes: 0,
        }
    }

    /// At least `n` threads, in blocks of 256. The kernel must leave out those past `n`.
    pub const fn for_num_elems(n: u32) -> Self {
        Self::new(n.div_ceil(256), 256)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        <[u32; 3]>::from(self.grid_dim).contains(&0)
    }
}

/// The configurations that one kernel accepts on one device.
pub(crate) struct Limits {
    threads: u32,
    block: [u32; 3],
    grid: [u32; 3],
    required_block: Option<[u32; 3]>,
    dynamic_shared: usize,
}

impl Limits {
    pub(crate) fn new(device: &DeviceProperties, kernel: &Kernel) -> Self {
        Self {
            threads: device
                .max_threads_per_block()
                .min(kernel.max_workgroup_size().unwrap_or(u32::MAX)),
            block: device.max_block_dim().into(),
            grid: device.max_grid_dim().into(),
            required_block: kernel.required_workgroup_size(),
            dynamic_shared: device
                .max_shared_memory_per_block()
                .saturating_sub(kernel.lds_size() as usize),
        }
    }

    pub(crate) fn threads(&self) -> u32 {
        self.threads
    }

    #[inline]
    pub(crate) fn check_threads(&self, threads: u64) -> Result<(), LaunchProblem> {
        if (1..=self.threads.into()).contains(&threads) {
            Ok(())
        } else {
            Err(LaunchProblem::BlockSize {
                threads,
                max: self.threads,
            })
        }
    }

    #[inline]
    pub(crate) fn check_shared(&self, bytes: u32) -> Result<(), LaunchProblem> {
        if bytes as usize <= self.dynamic_shared {
            Ok(())
        } else {
            Err(LaunchProblem::SharedMemory {
                bytes,
                max: self.dynamic_shared,
            })
        }
    }

    #[inline]
    pub(super) fn check(&self, config: &LaunchConfig) -> Result<(), LaunchProblem> {
        let (grid, block) = (
            <[u32; 3]>::from(config.grid_dim),
            <[u32; 3]>::from(config.block_dim),
        );
        self.check_threads(
            block
                .iter()
                .fold(1, |threads: u64, &side| threads.saturating_mul(side.into())),
        )?;
        for (index, axis) in ['x', 'y', 'z'].into_iter().enumerate() {
            if block[index] > self.block[index] {
                return Err(LaunchProblem::BlockDimension {
                    axis,
                    threads: block[index],
                    max: self.block[index],
                });
            }
            // The hardware counts threads, not blocks, in 32 bits.
            if grid[index] > self.grid[index] || grid[index].checked_mul(block[index]).is_none() {
                let max = self.grid[index].min(u32::MAX / block[index]);
                return Err(LaunchProblem::GridDimension {
                    axis,
                    blocks: grid[index],
                    max,
                });
            }
        }
        match self.required_block {
            Some(required) if required != block => Err(LaunchProblem::RequiredBlock {
                required: required.into(),
            }),
            _ => self.check_shared(config.shared_mem_bytes),
        }
    }
}
