//! Operations on matrices.

mod elementwise;
mod gemm;
mod route;
mod symmetric;
mod triangular;
mod widened;

use std::ops::Range;

pub(crate) use self::route::{Gemm, has_far_columns};
use crate::operand::{A, Steps, by_columns, check_shape, size};
use crate::sys::rocblas_status;
use crate::{
    Element, Error, MatrixLayout, MatrixViewMut, Result, RocBlas, SideMode, Triangular, faults,
};

/// The most columns that one call may have where there is the fault `SHORT_GRID`. A tile may be a
/// single column.
pub const MOST_COLUMNS: usize = u16::MAX as usize;

/// `0..len` in ranges of `most`, and a last one that may be shorter. There is always at least one.
pub fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len.max(1))
        .step_by(most)
        .map(move |start| start..len.min(start.saturating_add(most)))
}

impl RocBlas {
    /// Makes the calls of a routine that multiplies, or solves for, the column-major `output`. `call` is
    /// given a range of its columns, those columns, and their sizes.
    ///
    /// With the square matrix on the left the columns are independent. On the right it would be too large
    /// to store before they were too many.
    fn by_column_pieces<T>(
        &self,
        side: SideMode,
        mut output: MatrixViewMut<'_, T>,
        call: impl Fn(&Range<usize>, MatrixViewMut<'_, T>, [i64; 2]) -> Result<()>,
    ) -> Result<()> {
        let [m, n] = output.layout().shape();
        let is_limited = side == SideMode::Left
            && m > 0
            && self.platform.is_gfx12
            && faults::SHORT_GRID.is_present();
        pieces(n, if is_limited { MOST_COLUMNS } else { usize::MAX }).try_for_each(|columns| {
            let piece = output.reborrow().block(.., columns.clone())?;
            call(&columns, piece, [size(m)?, size(columns.len())?])
        })
    }
}

/// Checks that `a` is the square matrix on `side` of `output`. It returns the three as they are once the
/// output is column-major, and whether that transposed them.
fn check_beside<'a, 'c, T: Element>(
    side: SideMode,
    a: Triangular<'a, T>,
    name: &str,
    output: MatrixViewMut<'c, T>,
) -> Result<(SideMode, Triangular<'a, T>, MatrixViewMut<'c, T>, bool)> {
    let shape = output.layout().shape();
    check_shape(name, output.layout(), shape)?;
    check_shape(A, a.matrix.layout(), [side.order(shape); 2])?;
    let (output, flips) = by_columns(output);
    Ok((
        side.flipped_if(flips),
        a.transposed_if(flips),
        output,
        flips,
    ))
}

/// Refuses what `call` would get wrong. It multiplies blocks that are up to `columns` apart as one
/// batch, and the kernels for 32-bit leading dimensions silently cut that stride to 32 bits too.
#[inline]
fn check_block_stride(call: &'static str, columns: usize, matrices: &[MatrixLayout]) -> Result<()> {
    let is_cut = |layout: &MatrixLayout| {
        let step = Steps::of(*layout).leading_dimension;
        i32::try_from(step).is_ok() && (step + 1).saturating_mul(columns) > u32::MAX as usize
    };
    if faults::CUT_BATCH_STRIDES.is_present() && matrices.iter().any(is_cut) {
        return Err(Error::NotSupported {
            call,
            status: rocblas_status::rocblas_status_not_implemented,
        });
    }
    Ok(())
}
