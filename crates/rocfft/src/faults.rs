//! What rocFFT gets wrong, in which releases, and what this crate does about it.

use hip::HipVersion;
use hip::interop::Fault;

const ROCM_10_0: HipVersion = HipVersion::new(7, 15);
const ROCM_10_1: HipVersion = HipVersion::new(7, 16);
const ROCM_10_2: HipVersion = HipVersion::new(7, 17);

/// With gaps or transposed axes, rocFFT may give wrong values, write past the output, fault, or find
/// no plan (rocm-libraries#2875, #3053, #8571). Releases from 7.13 on each mend some cases, and none
/// is known to mend all.
///
/// Remedy: rocFFT sees a dense copy, except of short one-dimensional transforms. Run.
pub(crate) const STRIDED_LAYOUTS: Fault = Fault::EVERY_RELEASE;

/// rocFFT does a small plane in one kernel, and shares that kernel's twiddle table between all plans
/// with the same lengths, though real plans need another table than complex ones. Whichever plan
/// comes second faults or is wrong (rocm-libraries#11595). Before 7.14 the real kernel also races with
/// itself (rocm-libraries#7321).
///
/// Remedy: rocFFT gets no such real plan. It transforms pairs of real numbers as complex ones, and a
/// kernel of ours converts the spectrum. The table was run; the race was read.
pub(crate) const SMALL_REAL_PLANES: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_1);

/// Some of the kernels that transform rows and write them as columns read the whole of their last
/// tile, also where the data ends inside it. They discard what lies beyond, but fault if it is not
/// mapped. Dense layouts meet this too, such as the length 4,913 and the shape 14 × 192 × 12.
///
/// Remedy: rocFFT works on a copy in the plan's work buffer, which has room to spare. Run.
pub(crate) const OVERREADING_TILES: Fault = Fault::EVERY_RELEASE;

/// The last kernel for a long axis with a large prime factor does not compile with a scale, so a plan
/// that ends in it fails.
///
/// Remedy: a kernel of ours scales the result. Run.
pub(crate) const SCALED_LARGE_PRIMES: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// rocFFT pads a length with a large prime factor to between two and four times itself, and indexes
/// the padded batch in 32 bits. It also supports no axis of more than 2³² elements.
///
/// Remedy: a large batch is split into several calls, and such an axis is refused. Read.
pub(crate) const NARROW_INDICES: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_2);

/// rocFFT computes a transform of `f16` in `f16`. Sums overflow though the result would fit: before a
/// scale below 1, and in the convolution for a length with a large prime factor.
///
/// Remedy: those transforms are done on a copy in `f32`. Run.
pub(crate) const HALF_SUMS: Fault = Fault::EVERY_RELEASE;

/// rocFFT rounds the scale to the transform's type, in which it may become zero or infinite.
///
/// Remedy: a kernel of ours applies such a scale, in `f64`. Run.
pub(crate) const ROUNDED_SCALE: Fault = Fault::EVERY_RELEASE;

/// Planning reads and extends a table of kernels without a lock, so two threads that plan at once
/// can crash (rocm-libraries#8920).
///
/// Remedy: plans are created and destroyed one at a time. Read.
pub(crate) const CONCURRENT_PLANNING: Fault = Fault::EVERY_RELEASE.mended_in(ROCM_10_0);

/// When planning fails, the threads that compile the plan's other kernels go on. They crash the
/// process if it exits and destroys the compiler under them.
///
/// Remedy: after a failure, the process ends without ROCm's destructors. Run.
pub(crate) const ABANDONED_COMPILERS: Fault = Fault::EVERY_RELEASE;
