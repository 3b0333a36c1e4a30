#![doc = include_str!("../README.md")]
#![expect(clippy::missing_errors_doc, reason = "`RocSolver` lists them")]

mod bidiagonal;
mod call;
mod cholesky;
mod eigen;
mod elimination;
mod error;
mod factors;
mod faults;
mod handle;
mod householder;
mod ldl;
mod lu;
mod operand;
mod own;
mod qr;
mod routines;
mod status;
mod svd;
mod systems;
mod triangular;

pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{Matrix, MatrixLayout, MatrixView, MatrixViewMut, Operation, Order};
pub use rocblas::{Complex, FillMode, MatrixInput, Scalar, Triangular, adjoint};
pub use rocsolver_sys as sys;

pub use self::bidiagonal::Bidiagonal;
pub use self::cholesky::Cholesky;
pub use self::eigen::{Eigen, GeneralizedForm};
pub use self::error::{Error, Result};
pub use self::factors::Determinant;
pub use self::handle::{RocSolver, version};
pub use self::householder::Basis;
pub use self::ldl::Ldl;
pub use self::lu::Lu;
pub use self::qr::Qr;
pub use self::status::Pending;
pub use self::svd::Svd;
