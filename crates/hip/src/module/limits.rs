use hsaco::Kernel;

use crate::launch_config::volume;
use crate::{DeviceProperties, LaunchConfig, LaunchProblem};

/// The configurations that one kernel accepts on one device.
#[repr(C)] // What most launches read is at the start.
pub(crate) struct Limits {
    /// A row of up to `row_blocks` blocks, each a row of up to `row_threads` threads, always fits.
    row_blocks: u32,
    row_threads: u32,
    dynamic_shared: usize,
    threads: u32,
    block: [u32; 3],
    grid: [u32; 3],
    required_block: Option<[u32; 3]>,
}

impl Limits {
    pub(crate) fn new(device: &DeviceProperties, kernel: &Kernel) -> Self {
        let threads = kernel.max_workgroup_size().unwrap_or(u32::MAX);
        let shared = device.max_shared_memory_per_block();
        let threads = threads.min(device.max_threads_per_block());
        let (block, grid) = (device.max_block_dim(), device.max_grid_dim());
        let required_block = kernel.required_workgroup_size();
        Self {
            row_blocks: grid.0.min(u32::MAX / threads.max(1)),
            row_threads: required_block.map_or(threads.min(block.0), |_| 0),
            threads,
            block: block.into(),
            grid: grid.into(),
            required_block,
            dynamic_shared: shared.saturating_sub(kernel.lds_size() as usize),
        }
    }

    pub(crate) fn threads(&self) -> u32 {
        self.threads
    }

    #[inline]
    pub(crate) fn check_threads(&self, threads: u64) -> Result<(), LaunchProblem> {
        let max = self.threads;
        if !(1..=max.into()).contains(&threads) {
            return Err(LaunchProblem::BlockSize { threads, max });
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_shared(&self, bytes: u32) -> Result<(), LaunchProblem> {
        let max = self.dynamic_shared;
        if bytes as usize > max {
            return Err(LaunchProblem::SharedMemory { bytes, max });
        }
        Ok(())
    }

    /// Whether `config` passes [`Self::check`], and has any blocks.
    #[inline(always)]
    pub(crate) fn is_work(&self, config: &LaunchConfig) -> bool {
        let is_a_short_row = matches!(
            (config.grid_dim, config.block_dim),
            ((blocks, 1, 1), (threads, 1, 1))
                if blocks.wrapping_sub(1) < self.row_blocks && threads.wrapping_sub(1) < self.row_threads
        );
        (is_a_short_row && config.shared_mem_bytes as usize <= self.dynamic_shared)
            || self.is_work_of_any_shape(*config)
    }

    #[cold]
    #[inline(never)]
    fn is_work_of_any_shape(&self, config: LaunchConfig) -> bool {
        self.check(&config).is_ok() && !config.is_empty()
    }

    #[inline]
    pub(crate) fn check(&self, config: &LaunchConfig) -> Result<(), LaunchProblem> {
        let grid = <[u32; 3]>::from(config.grid_dim);
        let block = <[u32; 3]>::from(config.block_dim);
        self.check_threads(volume(config.block_dim))?;
        for (index, axis) in ['x', 'y', 'z'].into_iter().enumerate() {
            let (blocks, threads, max) = (grid[index], block[index], self.block[index]);
            if threads > max {
                return Err(LaunchProblem::BlockDimension { axis, threads, max });
            }
            // The hardware counts threads, not blocks, in 32 bits.
            if blocks > self.grid[index] || blocks.checked_mul(threads).is_none() {
                let max = self.grid[index].min(u32::MAX / threads);
                return Err(LaunchProblem::GridDimension { axis, blocks, max });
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
