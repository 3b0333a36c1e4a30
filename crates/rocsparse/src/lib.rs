#![doc = include_str!("../README.md")]

mod dense;
mod descriptor;
mod element;
mod error;
mod faults;
mod handle;
mod kernels;
mod matrix;
#[cfg(feature = "sprs")]
mod matrix_market;
mod rearrange;
pub mod result;
mod sddmm;
mod solve;
mod spgemm;
mod spmm;
mod spmv;
mod sum;

pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::matrix::{
    Matrix, MatrixLayout, MatrixView, MatrixViewMut, Order, VectorView, VectorViewMut,
};
pub use num_complex::Complex;
pub use rocsparse_sys as sys;
#[cfg(feature = "sprs")]
pub use sprs;

pub use self::element::{Element, Index};
pub use self::error::{Error, Result};
pub use self::handle::{HandleGuard, RocSparse};
pub use self::matrix::{
    BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, SparseMatrix, SparseView, format,
};
#[cfg(feature = "sprs")]
pub use self::matrix_market::read_matrix_market;
pub use self::solve::{Diagonal, Ic0, Ilu0, Triangle, TriangularSolver};
pub use self::spgemm::SpgemmPlan;
pub use self::spmv::SpmvPlan;
pub use self::sum::SumPlan;
