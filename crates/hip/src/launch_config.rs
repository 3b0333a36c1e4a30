//! The shape of a launch.

/// How many threads a kernel is launched with.
///
/// Threads come in *blocks* of equal size, and the blocks form a *grid*. Both have up to three dimensions.
/// A kernel finds its place from `blockIdx`, `blockDim` and `threadIdx`. The threads of one block can wait
/// for each other, and have some fast *shared memory* in common, which AMD calls LDS. For one thread to
/// each element, use [`for_num_elems`](Self::for_num_elems).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LaunchConfig {
    /// The number of blocks in each dimension. If any is zero, nothing is launched.
    pub grid_dim: (u32, u32, u32),
    /// The number of threads of a block in each dimension.
    pub block_dim: (u32, u32, u32),
    /// The size of a block's `extern __shared__` array, in bytes. Most kernels have none.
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

/// How many blocks a grid has, or how many threads a block.
#[inline]
pub(crate) fn volume((x, y, z): (u32, u32, u32)) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(z.into())
}
