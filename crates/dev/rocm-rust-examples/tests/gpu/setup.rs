use std::sync::{Arc, LazyLock};

use hip::{HipContext, HipStream, LaunchConfig};

include!(concat!(env!("OUT_DIR"), "/test_kernels.rs"));

pub(crate) type Shape = (u32, u32, u32);

pub(crate) fn open() -> (&'static Kernels, Arc<HipStream>) {
    static KERNELS: LazyLock<Kernels> =
        LazyLock::new(|| Kernels::load(&HipContext::new(0).unwrap()).unwrap());
    (&KERNELS, HipContext::new(0).unwrap().new_stream().unwrap())
}

pub(crate) fn config(grid_dim: Shape, block_dim: Shape) -> LaunchConfig {
    LaunchConfig {
        grid_dim,
        block_dim,
        shared_mem_bytes: 0,
    }
}
