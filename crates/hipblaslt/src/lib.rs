#![doc = include_str!("../README.md")]

mod algorithm;
#[cfg(target_os = "linux")]
mod compiler_cache;
mod descriptors;
mod element;
mod epilogue;
mod error;
mod faults;
mod flaws;
mod fusion;
#[cfg(test)]
mod guards;
mod handle;
mod kernel_name;
mod lowering;
mod matmul;
mod operands;
mod pieces;
mod plan;
mod problem;
mod relay;
pub mod result;
mod search;
mod timing;
mod widening;

pub use half::{bf16, f16};
pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{Matrix, MatrixLayout, MatrixView, MatrixViewMut, Operation, Order};
pub use hipblaslt_sys as sys;

pub use self::algorithm::{Algorithm, AlgorithmId};
pub use self::element::{DataType, DataTypes, Element, Storage};
pub use self::error::{Error, Result};
pub use self::fusion::{Activation, BiasAxis, Precision, Scaling};
pub use self::handle::{HandleGuard, HipBlasLT};
pub use self::matmul::MatmulConfig;
pub use self::operands::MatmulOperands;
pub use self::plan::MatmulPlan;
pub use self::problem::MatmulProblem;

// What the files that `guards` shares with the other tests look for.
#[cfg(test)]
extern crate self as hipblaslt;
#[cfg(test)]
use self::guards::numbers;
