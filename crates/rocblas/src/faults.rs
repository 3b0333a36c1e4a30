//! The faults of rocBLAS that the safe operations work around. "Run" means that a test showed it on
//! the simulator, and "read" that it is known from AMD's source or reports alone.

use std::env;

use hip::interop::Fault;
use hip::{HipContext, HipVersion};

use crate::element::is_complex;
use crate::{Element, Result, sys};

/// On gfx12 a grid has 16 bits for its second dimension, over which the GEMM kernels spread the
/// columns of `C`. Those beyond are left unwritten (rocm-libraries#9184). Run, in 7.2.
///
/// Products, and the routines that are built on them, take a limited number of columns at a time.
pub(crate) const SHORT_GRID: Fault = Fault::EVERY_RELEASE;

/// A `bf16` product of one row or column goes to the `gemv` kernels, which round `α·A·B` before
/// they add `β·C`. Run, in 7.2 as gfx1100.
///
/// `gemv` is never given a conjugated factor, so a transposed one is described as that.
pub(crate) const GEMV_ROUNDS_TWICE: Fault = Fault::since(HipVersion::new(7, 0));

/// [`GEMV_ROUNDS_TWICE`] also where no factor is transposed. Read, in the changelog of 10.1.
///
/// One column is described as a conjugated row, and one row goes to our kernel.
pub(crate) const GEMV_TAKES_EVERY_VECTOR: Fault = Fault::since(HipVersion::new(7, 16));

/// `gemv` with no transpose, `symv` and `hemv` pad their sums to a multiple of [`PADDING`] terms with zero
/// times an element of the matrix, so an infinity there gives NaN. From 7.0 some products of one row or
/// column go to that `gemv`. Run, in 7.2.
///
/// For real types, our kernel takes a `gemv` that would be padded, and the ragged border of a `symv`.
pub(crate) const PADDED_SUMS: Fault = Fault::EVERY_RELEASE;
pub(crate) const PADDING: usize = 64;

/// Whether a sum of this many `terms` meets [`PADDED_SUMS`]. Complex arithmetic turns ∞ into NaN anyway.
#[inline]
pub(crate) fn is_padded<T: Element>(terms: usize) -> bool {
    !terms.is_multiple_of(PADDING) && !is_complex::<T>() && PADDED_SUMS.is_present()
}

/// `trmm` multiplies by zeros outside the triangle too, so ±∞ or NaN in `B` spreads NaN. Run.
///
/// Our kernel computes each NaN of the result again. A product in place first copies `B` for that.
pub(crate) const FILLED_TRIANGLE: Fault = Fault::EVERY_RELEASE;

/// The GEMM kernels reach the columns of a tile by 32-bit offsets. Where those overflow, rocBLAS has
/// no kernel (run), or one that faults (read: rocm-libraries#7536 and #12145). From 2³¹ in any size
/// it uses other kernels, which refuse some aligned addresses and round `bf16` twice (run).
///
/// Such products go to our kernel.
pub(crate) const FAR_COLUMNS: Fault = Fault::EVERY_RELEASE;

/// The GEMM kernels cut batch strides to 32 bits. Run.
///
/// Each matrix of such a batch gets a call. Routines that make batches of their own blocks are refused.
pub(crate) const CUT_BATCH_STRIDES: Fault = Fault::EVERY_RELEASE;

/// Where rocBLAS hands a product to hipBLASLt on gfx12, it may get a kernel that reads past a factor
/// of 8 or 16 bits, if that is contiguous across the sum and does not fill its tiles. The fix in 10.1
/// is partial (rocm-libraries#8909, #11718). Read; the `hipblaslt` crate's tests run such kernels.
///
/// That factor is first copied to its transpose, which every kernel reads within bounds.
pub(crate) const UNBOUNDED_LOADS: Fault = Fault::EVERY_RELEASE;

/// Where rocBLAS hands `gemm_batched` to hipBLASLt, the host reads the lists of addresses without
/// waiting for the handle's stream (rocm-libraries#927). Read.
///
/// The host waits for their upload. A capture cannot wait, so there each product gets a call.
pub(crate) const LISTS_READ_EARLY: Fault = Fault::EVERY_RELEASE;

/// Where rocBLAS hands a product of `i8` with one term to hipBLASLt, all workgroups but the first can
/// get it wrong (ROCm#5722). Read.
///
/// Such products go to our kernel.
pub(crate) const ONE_BYTE_TERM: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 2));

/// The matrix instructions of gfx90a take subnormal `f16` for zero, which is every number below
/// 6.1·10⁻⁵. Read, in AMD's manuals; the simulator does the same.
///
/// The matrices are copied to `f32`, whose instructions keep them.
pub(crate) const FLUSHED_SUBNORMALS: Fault = Fault::EVERY_RELEASE;

/// Before 7.0 a handle may use atomics from the start. On gfx908 and gfx90a, the processor's own
/// atomic additions of floats do nothing in fine-grained memory, such as pinned and unified buffers. Read.
///
/// A handle for those starts without atomics, as it does in later releases.
pub(crate) const LOST_ATOMICS: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 0));

/// `nrm2` sums plain squares, which overflow or underflow long before the norm does. Run.
///
/// Our kernel computes the norm, unless the host can see that rocBLAS's is right.
pub(crate) const UNSCALED_NORM: Fault = Fault::EVERY_RELEASE;

/// In `iamax` and `iamin` a NaN hides the elements that it is compared with, and is then itself
/// passed over, so any element may come out. Run.
///
/// Our kernel does the search.
pub(crate) const NAN_HIDES_EXTREME: Fault = Fault::EVERY_RELEASE;

/// At some sizes, such as 65 × 33, complex `trsm` does not conjugate the diagonal. Run, in 7.2.
///
/// `B` is conjugated before and after a solve with the plain transpose.
pub(crate) const UNCONJUGATED_DIAGONAL: Fault = Fault::EVERY_RELEASE;

/// With less workspace than it asks for, `trsm` reports degraded performance and can be wrong. Run.
///
/// It is first asked how much it needs.
pub(crate) const DEGRADED_SOLVE: Fault = Fault::EVERY_RELEASE;

/// With a `k` of 0, the 64-bit rank updates do not scale `C`. Run.
///
/// They are given a `k` of 1 and an `alpha` of 0.
pub(crate) const EMPTY_UPDATE: Fault = Fault::EVERY_RELEASE;

/// With an increment beyond 32 bits and a negative `incx`, `dot_64` reads outside the vectors. Run.
///
/// Both increments are reversed.
pub(crate) const BACKWARD_DOT: Fault = Fault::EVERY_RELEASE;

/// What decides, beside the release, whether a handle meets these faults.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Platform {
    pub(crate) is_gfx12: bool,
    /// Whether rocBLAS may hand products to hipBLASLt.
    pub(crate) uses_hipblaslt: bool,
    /// Whether it has [`FLUSHED_SUBNORMALS`], and the user has not accepted that.
    pub(crate) flushes_subnormals: bool,
    pub(crate) loses_atomics: bool,
}

impl Platform {
    /// That of a handle which is created now. rocBLAS reads its variable then too.
    pub(crate) fn new(context: &HipContext) -> Result<Self> {
        let processor = context.target().processor();
        let is_gfx12 = processor.starts_with("gfx12");
        let uses_hipblaslt = match env::var_os("ROCBLAS_USE_HIPBLASLT") {
            Some(value) => value != "0",
            None => has_hipblaslt()? && (is_gfx12 || processor.starts_with("gfx95")),
        };
        Ok(Self {
            is_gfx12,
            uses_hipblaslt,
            flushes_subnormals: processor == "gfx90a",
            loses_atomics: matches!(processor, "gfx908" | "gfx90a") && LOST_ATOMICS.is_present(),
        })
    }
}

/// Whether rocBLAS is built on hipBLASLt, as AMD's is and Debian's is not.
pub(crate) fn has_hipblaslt() -> Result<bool> {
    // On Windows a lookup does not go on into a library's dependencies.
    Ok(cfg!(windows) || sys::library()?.has_symbol("hipblasLtCreate"))
}
