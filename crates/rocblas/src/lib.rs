#![doc = include_str!("../README.md")]

mod call;
mod element;
mod error;
mod faults;
mod handle;
mod kernels;
mod level1;
mod level2;
mod level3;
mod operand;
mod options;
mod own;
pub mod result;
mod version;

pub use half::{bf16, f16};
pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{MatrixLayout, MatrixView, MatrixViewMut, Operation, Order};
pub use num_complex::Complex;
pub use rocblas_sys as sys;

pub use self::element::{Element, GemmInput, GemmScalar, Scalar};
pub use self::error::{Error, Result};
pub use self::handle::{HandleGuard, RocBlas};
pub use self::kernels::check_kernels;
pub use self::level1::{
    AsumConfig, AxpyConfig, CopyConfig, DotConfig, IamaxConfig, IaminConfig, Nrm2Config, Position,
    RotConfig, ScalConfig, SwapConfig,
};
pub use self::level2::{
    GemvConfig, GemvStridedBatchedConfig, GerConfig, HemvConfig, Her2Config, HerConfig, SymvConfig,
    Syr2Config, SyrConfig, TrmvConfig, TrsvConfig,
};
pub use self::level3::{
    DgmmConfig, GeamConfig, GemmConfig, HemmConfig, Her2kConfig, HerkConfig, StridedBatchedConfig,
    SymmConfig, Syr2kConfig, SyrkConfig, TrmmConfig, TrsmConfig,
};
pub use self::options::{AtomicsMode, DiagType, FillMode, PointerMode, SideMode};
pub use self::version::version;
