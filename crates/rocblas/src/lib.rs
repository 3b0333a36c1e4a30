#![doc = include_str!("../README.md")]

mod call;
#[expect(clippy::missing_errors_doc, reason = "`RocBlas` lists them")]
mod config;
mod element;
mod error;
#[doc(hidden)]
pub mod extension;
mod faults;
mod handle;
mod input;
mod kernels;
#[expect(clippy::missing_errors_doc, reason = "`RocBlas` lists them")]
mod level1;
#[expect(clippy::missing_errors_doc, reason = "`RocBlas` lists them")]
mod level2;
#[expect(clippy::missing_errors_doc, reason = "`RocBlas` lists them")]
mod level3;
mod operand;
mod options;
mod own;
pub mod result;
mod version;

pub use half::{bf16, f16};
pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{
    Matrix, MatrixLayout, MatrixView, MatrixViewMut, Operation, Order, VectorView, VectorViewMut,
};
pub use num_complex::Complex;
pub use rocblas_sys as sys;

pub use self::config::*;
pub use self::element::{Element, GemmInput, GemmScalar, Scalar};
pub use self::error::{Error, Result};
pub use self::handle::{HandleGuard, RocBlas};
pub use self::input::{MatrixInput, Triangular, adjoint};
pub use self::kernels::check_kernels;
pub use self::level1::Position;
pub use self::options::{AtomicsMode, DiagType, FillMode, PointerMode, SideMode};
pub use self::version::version;
