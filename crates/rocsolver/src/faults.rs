//! The faults of rocSOLVER that the safe operations work around. "Run" means that a test showed it on
//! the simulator, and "read" that it is known from AMD's source or reports alone.
//!
//! # Unscaled reflections
//!
//! A reflection is made from a plain sum of squares, and no routine scales its input. So large elements
//! overflow, and where a column's squares are subnormal the reflection is not orthogonal. That happens
//! by itself in a matrix of equal elements, as each step leaves the same again, `ε` times as large. `stedc`
//! also merges distinct eigenvalues of a small matrix (rocm-libraries#10646). Run.
//!
//! The matrix is scaled by a power of two, negligible elements become zero, and the last bit of half the
//! off-diagonal elements is flipped. That is less than the error which the algorithms allow themselves.
//! It does not help where a whole column is left as products of faint elements and of their rounding errors.
//!
//! # Routines that are not called
//!
//! - `sytf2`, `lasyf` and `sytrf` lack barriers until 7.13 (rocm-libraries#5463), so that beyond one wave
//!   they choose other pivots. Run. With NaN they also read far outside the matrix. Read.
//! - `getri` lacks a barrier for orders 33 to 64 in waves of 32, until 7.14 (rocm-libraries#8521). Read.
//! - `gesvd` of a wide matrix reads past its workspace, until 7.14. Read. It is given the adjoint.
//! - `gesvdj` and `gesdd` go through `AᴴA`, and so lose half the digits of small singular values. Read.

use hip::HipVersion;
use hip::interop::Fault;

/// In the kernel for small LU factorisations, the pivot row replaces the column in shared memory while other
/// waves still search that (rocm-libraries#3743). Read.
///
/// Where a matrix could span two waves, our kernel takes it.
const RACING_PIVOT_ROW: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 12));

/// The batched `getrf` gives matrices of up to this many rows and columns to that kernel.
pub(crate) const MOST_IN_REGISTERS: usize = 32;

/// In the kernel for LU's panels, the thread of the last pivot's row goes on comparing with that pivot. So the next
/// search passes over smaller elements in the rows that it gathers. It may then choose a tiny pivot, or a zero in a
/// regular matrix. Run, in 6.4 and 7.2, and read in later source.
///
/// rocSOLVER gets only columns that are too long for that kernel.
const STALE_PIVOT: Fault = Fault::EVERY_RELEASE;
const MOST_PANEL_ROWS: usize = 1024;

/// Of how many leading columns `getrf` chooses the pivots rightly. If they are short, it must be the batched one.
pub(crate) fn soundly_pivoted_columns([rows, cols]: [usize; 2], wave: usize) -> usize {
    // Several matrices of up to 32 rows share a block of up to 64 threads, one for each row.
    let is_within_wave = wave >= 64 || matches!(rows, 0..=4 | 8 | 16);
    let is_sound = match rows.max(cols) {
        ..=MOST_IN_REGISTERS => is_within_wave || !RACING_PIVOT_ROW.is_present(),
        _ => !STALE_PIVOT.is_present(),
    };
    match is_sound {
        true => cols,
        false => rows.saturating_sub(MOST_PANEL_ROWS).min(cols),
    }
}

/// In the kernel for small Cholesky factorisations, one thread replaces the pivot with its root while other
/// waves may still read it. They then scale by the wrong number, and `info` stays 0 (ROCm#6623, seen on a
/// gfx1201). Read.
///
/// rocSOLVER gets only diagonal blocks whose columns one wave scales, and rocBLAS does the rest.
pub(crate) const RACING_ROOT: Fault = Fault::EVERY_RELEASE;

/// The iteration of `gesvd` has room to list half as many diagonal blocks as there are columns, rounded down.
/// An odd matrix can have one more, as one of 3 columns and rank 2 has. Its bounds are then whatever lies there, and
/// the kernel reads and writes far outside the matrix. Run, in 7.2.
///
/// The matrix is bordered to an even number of columns.
pub(crate) const SHORT_LIST_OF_BLOCKS: Fault = Fault::EVERY_RELEASE;

/// `syevd` and `heevd` give NaN for some valid matrices (rocSOLVER#1001). Read.
///
/// `syev` and `heev` take their place.
pub(crate) const NAN_IN_MERGE: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 1));

/// `syevd` and `heevd` fill parts of their workspace that are empty, which HIP refuses in a capture. Run, in 7.2.
///
/// There `syev` and `heev` take their place.
pub(crate) const EMPTY_FILL: Fault = Fault::EVERY_RELEASE;

/// Members of a batch lie along a dimension of the grid that has 16 bits on gfx12, and a launch that fails
/// goes unreported. `getrf` and `getrs` are mended in 10.2 (rocm-libraries#8285), and the others not. Read.
///
/// A call takes at most [`MOST_MEMBERS`].
pub(crate) const SHORT_BATCH_GRID: Fault = Fault::EVERY_RELEASE;
pub(crate) const MOST_MEMBERS: usize = u16::MAX as usize;

/// Kernels compute offsets within a matrix, and within a batch's workspace, in 32 bits. Read.
///
/// Batches and right-hand sides are cut into several calls, and a matrix beyond that is refused.
pub(crate) const SHORT_OFFSETS: Fault = Fault::EVERY_RELEASE;
pub(crate) const MOST_ELEMENTS: usize = i32::MAX as usize;

/// No launch is checked, so a rocSOLVER that was not built for the device reports success. Read.
///
/// HIP's last error is read after each call.
pub(crate) const UNCHECKED_LAUNCHES: Fault = Fault::EVERY_RELEASE;
