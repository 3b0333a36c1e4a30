//! What MIOpen gets wrong, in which releases, and what this crate does about it.
//!
//! "Run" means seen with Debian's 7.2.4 on the simulator. "Read" means seen only in AMD's source.

use hip::interop::Fault;

/// For f16, activations and the tensor operations compute in f16, and round their factors
/// to it. Scaling by 65,536 gives infinity, and the gradient of softplus at 12 is NaN. Most of them
/// lack bf16. Run.
///
/// Our kernels take both half types, and compute in f32.
pub(crate) const HALF_ARITHMETIC: Fault = Fault::EVERY_RELEASE;

/// ReLU multiplies by 0, which makes NaN of −∞, and its clipped form makes 0 of NaN. ELU and
/// softplus round small results to 0, as the power does for small bases and the scaled tanh for the
/// gradient of a small scale. The gradient of the power leaves out `dy`. Run, but for the scaled tanh.
///
/// MIOpen keeps the identity, the sigmoid and tanh. The others are a kernel of ours.
pub(crate) const ACTIVATION_EDGES: Fault = Fault::EVERY_RELEASE;

/// An activation finds its kernel and grid under the digits of its size and height run together, so
/// `[1, 111]` and `[11, 1]` share one that fits only the first. Run.
///
/// MIOpen is shown every tensor as one row.
#[expect(dead_code, reason = "the remedy is free, so no release is spared it")]
pub(crate) const SHAPES_SHARE_A_KERNEL: Fault = Fault::EVERY_RELEASE;

/// Log-softmax passes over a NaN or +∞, and gives finite results for the rest of the row. Sums are in
/// the type of the elements. Run. Indices overflow 24 bits from about 2^23 rows or columns, and the
/// kernel that came after 7.2 keeps a NaN that was in its output (`rocm-libraries#8426`). Read.
///
/// Both passes are kernels of ours.
#[expect(
    dead_code,
    reason = "no release is known to be free of it, so nothing asks"
)]
pub(crate) const SOFTMAX_SUMS: Fault = Fault::EVERY_RELEASE;

/// Layer norm, and batch norm in training, take the variance as `E[x²] − E[x]²` in f32. Where the mean
/// is large beside the spread, that is far off or negative, and so are the running statistics and the
/// gradients. Run. `rocm-libraries#5013` mends only one of batch norm's kernels.
///
/// Both passes of both are kernels of ours. That also avoids batch norm's sums into the next channel
/// (`rocm-libraries#6765`), and the columns that layer norm leaves out of its gradients.
#[expect(
    dead_code,
    reason = "no release is known to be free of it, so nothing asks"
)]
pub(crate) const VARIANCE_CANCELS: Fault = Fault::EVERY_RELEASE;

/// Batch norm for inference lays an image's positions along the y of its grid, where gfx12 counts
/// only 65,536 workgroups (as in `rocm-libraries#9184`). The positions past those are left unwritten.
/// With many channels last, an image of 257 × 256 is enough. Run.
///
/// Those shapes go to a kernel of ours.
pub(crate) const TALL_INFERENCE_GRID: Fault = Fault::EVERY_RELEASE;

/// LRN slides its sum across channels, so one large or infinite element spoils all after it. Its
/// squares overflow, in f16 from 256. Two shapes can share a kernel that fits only one. Run.
///
/// Both passes are kernels of ours.
#[expect(
    dead_code,
    reason = "no release is known to be free of it, so nothing asks"
)]
pub(crate) const LRN_SUMS: Fault = Fault::EVERY_RELEASE;

/// A minimum or maximum starts from the largest finite number, which infinities then cannot beat.
/// Squares, sums and products overflow f32 where their result would not. Run.
///
/// Every reduction is a kernel of ours.
#[expect(
    dead_code,
    reason = "no release is known to be free of it, so nothing asks"
)]
pub(crate) const REDUCTION_LIMITS: Fault = Fault::EVERY_RELEASE;

/// The element-wise minimum and maximum drop a NaN on the left, and keep one on the right. Run.
///
/// They go to a kernel of ours.
pub(crate) const COMPARISON_DROPS_NAN: Fault = Fault::EVERY_RELEASE;

/// The port to HIP of the element-wise kernel for five axes, written after 7.2, keeps one element of
/// `b` for a run of results that may reach into the next row. Read; which releases have it is unknown.
///
/// Shapes that broadcast along every other of five axes go to a kernel of ours.
pub(crate) const FIVE_AXIS_BROADCAST: Fault = Fault::since(hip::HipVersion::new(7, 3));
