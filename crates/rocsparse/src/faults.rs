//! The faults of rocSPARSE that the safe operations work around. "Run" means that a test shows it on
//! the simulator, and "read" that it is known from AMD's source or changelog alone.
//!
//! Others are out of reach, as this crate does not call the routines that have them. IC(0) is one, and
//! the README lists the rest.

use hip::interop::Fault;

/// The adaptive SpMV shares a row of more than [`LONG_ROW`] entries among workgroups, which add
/// `(β − 1)·y` and their sums to `y`. What `y` held thus spoils the result, even if `β` is 0. Run.
///
/// `y` is scaled first, and the product is then added to it.
pub(crate) const LONG_ROWS_READ_Y: Fault = Fault::EVERY_RELEASE;
pub(crate) const LONG_ROW: usize = 3072;

/// On GPUs with waves of 64, the `f32` SpMV for blocks of 5 and 8 reads past its operands, and reads
/// `y` even if `β` is 0. Read; the changelog of 7.12 tells of a fix for the first alone.
///
/// Our kernel takes those products.
pub(crate) const SMALL_BLOCKS_OVERRUN: Fault = Fault::EVERY_RELEASE;

/// SpMM pads each row's sum with zero times the first row of `B`, or the first two for blocks of 2.
/// An infinity or NaN there turns a whole column of the result into NaN. Run.
///
/// Our kernel looks at those rows first. If one is not finite it computes the product, and gives rocSPARSE
/// scalars that make it do nothing.
pub(crate) const PADDED_SUMS: Fault = Fault::EVERY_RELEASE;
pub(crate) const LARGEST_PADDED_BLOCK: usize = 2;

/// SDDMM multiplies the old values by `β` even if that is 0, so a NaN among them stays. Run.
///
/// They are cleared first.
pub(crate) const SAMPLES_READ_OUTPUT: Fault = Fault::EVERY_RELEASE;

/// A solve copies a row-major `B` with `hipMemcpy2DAsync`. If that spans pages of virtual memory it fails, and
/// in a graph HIP 6.4 crashes. Run.
///
/// Our kernel first makes a column-major copy, which rocSPARSE reads with a kernel too.
pub(crate) const ROWS_COPIED_ACROSS_PAGES: Fault = Fault::EVERY_RELEASE;

/// Kernels number their threads in 32 bits, and most have no loop over what a grid cannot hold. Read: the
/// changelogs of 10.1 and later mend a few of them.
///
/// Larger products go to our kernels, and larger sorts to the host. SpGEMM, solves and factorisations are refused.
pub(crate) const SHORT_GRIDS: Fault = Fault::EVERY_RELEASE;

/// Whether rocSPARSE can give `threads` threads to each of `items`, despite [`SHORT_GRIDS`].
#[inline]
pub(crate) fn fits_grid(items: usize, threads: usize) -> bool {
    items.saturating_mul(threads) < (1 << 31) - 1024 || !SHORT_GRIDS.is_present()
}

/// The most rows for a kernel that gives each a wave of up to 64 threads, and counts those without a sign.
pub(crate) const MOST_ROWS_OF_WAVES: usize = (1 << 26) - 16;

/// Complex division squares the divisor, which overflows or underflows long before the quotient does.
/// In single precision a pivot of 10²⁰ gives zero. Run.
///
/// Each row is first scaled by the power of two that brings its pivot near 1.
pub(crate) const UNSCALED_DIVISION: Fault = Fault::EVERY_RELEASE;
