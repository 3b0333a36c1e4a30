#![doc = include_str!("../README.md")]

mod algorithm;
mod descriptors;
mod element;
mod error;
mod flaws;
mod fusion;
mod handle;
mod kernel_name;
mod lowering;
mod matmul;
mod operands;
mod plan;
mod problem;
pub mod result;
mod search;
mod timing;

pub use half::{bf16, f16};
pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{MatrixLayout, MatrixView, MatrixViewMut, Operation, Order};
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
