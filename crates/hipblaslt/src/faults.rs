//! The faults of hipBLASLt that this crate works around. "Run" means that a test showed it on the
//! simulator, and "read" that it is known from AMD's source, changelog or reports alone.

use hip::interop::Fault;
use hip::{HipContext, HipVersion};

const ROCM_10_1: HipVersion = HipVersion::new(7, 16);
const ROCM_10_2: HipVersion = HipVersion::new(7, 17);

/// On gfx12 a grid has 16 bits for its second and third dimensions, over which the kernels spread the
/// columns of D and the batch. What lies beyond is left unwritten (rocm-libraries#8645). Run, in 7.2.
///
/// Such a product is cut into [pieces](crate::pieces).
pub(crate) const SHORT_GRID: Fault = Fault::EVERY_RELEASE;

/// With 2²⁴ tiles or more, Stream-K kernels leave parts of D unwritten (rocm-libraries#12283). From
/// 10.2 a grid of that size can still be refused. Read.
///
/// Such a product is cut into [pieces](crate::pieces).
pub(crate) const TOO_MANY_TILES: Fault = Fault::EVERY_RELEASE;

/// The library remembers its answers under a key that lacks the type of the bias and the kind of
/// activation, and so offers kernels that read past a bias or skip an activation. Run, in 7.2.
///
/// The workspace size is in the key, so its low bits carry what is missing.
pub(crate) const CONFUSED_SEARCH: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// On gfx12, some kernels read past A or B unless the sizes are multiples of their tile. The fix in
/// 10.1 is partial (rocm-libraries#8909, #11718). Run, in 7.2.
///
/// The search [passes over](crate::flaws) them, as it does over those of the next four faults.
pub(crate) const UNBOUNDED_LOADS: Fault = Fault::EVERY_RELEASE;

/// With a huge leading dimension, a kernel's 32-bit offsets within a tile overflow. It then reads
/// before A or B, or skips what lies 2 GiB into a tile of the output. Run, in 7.2.
pub(crate) const FAR_COLUMNS: Fault = Fault::EVERY_RELEASE;

/// A kernel takes its step along the sum for signed, and from 2 GiB goes backwards
/// (rocm-libraries#12332). Run, in 7.2.
pub(crate) const SIGNED_STEP: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// The kernel that adds up a split sum misplaces what lies 2 GiB into D (rocm-libraries#8801). Read.
pub(crate) const FAR_SPLIT_SUM: Fault = Fault::EVERY_RELEASE;

/// A kernel divides a size by an edge of its tile wrongly, if that is no power of two and the size is
/// large, and can then drop a term (rocm-libraries#11961). Read.
pub(crate) const WRONG_QUOTIENT: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// amax misses some elements, or is 0 unless C and D are scaled. Read, in the changelog of 10.2.
///
/// The library computes only the product, in `f32`, and [a kernel of ours](crate::epilogue) the rest.
pub(crate) const WRONG_AMAX: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// The matrix instructions of gfx90a take subnormal `f16` for zero, which is every number below
/// 6.1·10⁻⁵. Read, in AMD's manuals; the simulator does the same.
///
/// The library multiplies [copies in `f32`](crate::widening), and [a kernel of ours](crate::epilogue) does the rest.
pub(crate) const FLUSHED_SUBNORMALS: Fault = Fault::EVERY_RELEASE;

/// A handle serves Stream-K kernels on 64 streams in its life, and fails on any other. Read, in the
/// changelog of 10.1.
///
/// The products of further streams run on [a stream of the handle's own](crate::relay).
pub(crate) const FEW_STREAMS: Fault = Fault::since(ROCM_10_1);

/// Debian's build of comgr 7.0, the compiler library beneath its ROCm 6.4, gives all compressed kernel
/// files one key in its disk cache, as it reads their header only up to the first zero byte. Each then
/// loads as the first did, and most products fail. Run.
///
/// That [cache is put out of reach](crate::compiler_cache).
#[cfg(target_os = "linux")]
pub(crate) const CONFUSED_CACHE: Fault = Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 2));

/// What those faults come to on one device with the release in use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Platform {
    /// Whether the kernels are AMD's. Another implementation of the interface has none of this.
    pub(crate) is_amd: bool,
    pub(crate) is_gfx12: bool,
    /// Whether it has [`FLUSHED_SUBNORMALS`], and the user has not accepted that.
    pub(crate) flushes_subnormals: bool,
    /// The most workgroups along the second or third dimension of a grid.
    pub(crate) most_across: usize,
    pub(crate) most_tiles: usize,
    pub(crate) most_streams: usize,
}

impl Platform {
    pub(crate) fn new(context: &HipContext) -> Self {
        let processor = context.target().processor();
        let (is_amd, is_gfx12) = (processor.starts_with("gfx"), processor.starts_with("gfx12"));
        let limit = |applies: bool, fault: Fault, most| {
            if applies && fault.is_present() {
                most
            } else {
                usize::MAX
            }
        };
        Self {
            is_amd,
            is_gfx12,
            flushes_subnormals: processor == "gfx90a",
            most_across: limit(is_gfx12, SHORT_GRID, u16::MAX.into()),
            most_tiles: limit(is_amd, TOO_MANY_TILES, (1 << 24) - 1),
            most_streams: limit(is_amd, FEW_STREAMS, 64),
        }
    }
}
