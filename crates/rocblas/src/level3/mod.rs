//! Operations on matrices.

mod elementwise;
mod gemm;
mod symmetric;
mod triangular;

pub use self::elementwise::{DgmmConfig, GeamConfig};
pub use self::gemm::{GemmConfig, StridedBatchedConfig};
pub use self::symmetric::{
    HemmConfig, Her2kConfig, HerkConfig, SymmConfig, Syr2kConfig, SyrkConfig,
};
pub use self::triangular::{TrmmConfig, TrsmConfig};
