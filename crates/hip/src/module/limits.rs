use hsaco::Kernel;

use crate::{DeviceProperties, LaunchConfig, LaunchProblem};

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
    pub(crate) fn check(&self, config: &LaunchConfig) -> Result<(), LaunchProblem> {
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
