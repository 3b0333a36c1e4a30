//! What RCCL gets wrong, in which releases, and what this crate does about it.

use hip::HipVersion;
use hip::interop::Fault;

/// With one rank, RCCL runs a kernel for a floating-point average, whose blocks can leave out the last
/// elements (rocm-systems#7711). ROCm 7.2 and 7.11 also list a hang of all-to-all on one GPU.
///
/// Remedy: the rank asks for a copy in place of either, which costs nothing. The average was run; the
/// hang was read.
pub(crate) const ONE_RANK: Fault = Fault::EVERY_RELEASE;

/// The greatest and the least of `bf16` numbers are found by comparing their bits as integers, which
/// is wrong for negative ones (rccl#2139). ROCm 7.2.1 mends it, but all ranks must choose alike, so
/// the whole of 7.2 counts.
///
/// Remedy: they are reduced as `f32`. Read.
pub(crate) const BF16_EXTREMES: Fault =
    Fault::since(HipVersion::new(7, 2)).mended_in(HipVersion::new(7, 12));

/// On gfx942 and gfx950, RCCL refuses to start if the first device's firmware is old and
/// `HSA_NO_SCRATCH_RECLAIM` is not 1. It prints that, but returns a system error and leaves an
/// unrelated warning as its latest.
///
/// Remedy: the error names the variable. Setting it here would come too late, as the runtime has
/// read it by then. Run.
pub(crate) const OLD_FIRMWARE: Fault = Fault::since(HipVersion::new(7, 0));

/// On gfx942, an average of fp8 numbers is half of what it should be, as the host writes its factor
/// in OCP's format and the kernel reads it as FNUZ (rocm-systems#10374). A sum that overflows is NaN
/// where other reductions saturate (rocm-systems#9556), and in some builds a sum of elements that
/// are not in aligned pairs is wrong altogether (rocm-systems#9478).
///
/// Remedy: they are reduced as `f32`. The first two were run; the third was read.
pub(crate) const FNUZ_SUMS: Fault = Fault::EVERY_RELEASE;
