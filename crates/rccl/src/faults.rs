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
