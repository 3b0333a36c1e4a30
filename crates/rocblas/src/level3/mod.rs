//! Operations on matrices.

mod elementwise;
mod gemm;
mod route;
mod symmetric;
mod triangular;

pub use self::elementwise::{DgmmConfig, GeamConfig};
pub use self::gemm::{GemmConfig, StridedBatchedConfig};
pub(crate) use self::route::Gemm;
pub use self::symmetric::{
    HemmConfig, Her2kConfig, HerkConfig, SymmConfig, Syr2kConfig, SyrkConfig,
};
pub use self::triangular::{TrmmConfig, TrsmConfig};

use std::ops::Range;

use crate::operand::Steps;
use crate::sys::rocblas_status;
use crate::{Error, Result, RocBlas, SideMode, faults};

/// The most columns that one call may have where there is [`faults::SHORT_GRID`]. A tile may be a
/// single column.
const MOST_COLUMNS: usize = u16::MAX as usize;

/// `0..len` in ranges of `most`, and a last one that may be shorter. There is always at least one.
fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1))
        .step_by(most)
        .map(move |start| start..len.min(start.saturating_add(most)))
}

impl RocBlas {
    /// The columns for each call of a routine that multiplies, or solves for, an `m × n` matrix. With
    /// the square matrix on the left they are independent. On the right it would be too large to
    /// store before they were too many.
    fn column_pieces(
        &self,
        side: SideMode,
        [m, n]: [usize; 2],
    ) -> impl Iterator<Item = Range<usize>> {
        let is_limited = side == SideMode::Left
            && m > 0
            && self.platform.is_gfx12
            && faults::SHORT_GRID.is_present();
        pieces(n, if is_limited { MOST_COLUMNS } else { usize::MAX })
    }
}

/// Refuses what `call` would get wrong. It multiplies blocks that are up to `columns` apart as one
/// batch, and the kernels for 32-bit leading dimensions silently cut that stride to 32 bits too.
#[inline]
fn check_block_stride(call: &'static str, columns: usize, matrices: &[Steps]) -> Result<()> {
    let is_cut = |steps: &Steps| {
        i32::try_from(steps.step).is_ok()
            && (steps.step as usize + 1).saturating_mul(columns) > u32::MAX as usize
    };
    if faults::CUT_BATCH_STRIDES.is_present() && matrices.iter().any(is_cut) {
        return Err(Error::NotSupported {
            call,
            status: rocblas_status::rocblas_status_not_implemented,
        });
    }
    Ok(())
}
