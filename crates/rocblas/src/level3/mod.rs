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

use crate::operand::Steps;
use crate::sys::rocblas_status;
use crate::{Error, Result};

/// Refuses what `call` would get wrong. It multiplies blocks that are up to `columns` apart as one
/// batch, and the kernels for 32-bit leading dimensions silently cut that stride to 32 bits too.
#[inline]
fn check_block_stride(call: &'static str, columns: usize, matrices: &[Steps]) -> Result<()> {
    let is_cut = |steps: &Steps| {
        i32::try_from(steps.step).is_ok()
            && (steps.step as usize + 1).saturating_mul(columns) > u32::MAX as usize
    };
    if matrices.iter().any(is_cut) {
        return Err(Error::NotSupported {
            call,
            status: rocblas_status::rocblas_status_not_implemented,
        });
    }
    Ok(())
}
