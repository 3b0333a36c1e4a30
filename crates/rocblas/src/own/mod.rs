//! Kernels of our own, which stand in for rocBLAS's where those have [faults](crate::faults).

mod product;
mod reduce;

pub(crate) use self::product::{Terms, convert, copy, matvec, mend_triangular, multiply};
pub(crate) use self::reduce::{Extreme, extreme, norm};

/// The size of a block in every kernel.
const THREADS: u32 = 256;
