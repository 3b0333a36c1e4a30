//! What MIOpen gets wrong, in which releases, and what this crate does about it.
//!
//! "Run" means seen with Debian's 7.2.4 on the simulator. "Read" means seen only in AMD's source.

#![expect(
    dead_code,
    reason = "where our kernel serves every release, no code asks"
)]

use hip::HipVersion;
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
pub(crate) const SHAPES_SHARE_A_KERNEL: Fault = Fault::EVERY_RELEASE;

/// Log-softmax passes over a NaN or +∞, and gives finite results for the rest of the row. Sums are in
/// the type of the elements. Run. Indices overflow 24 bits from about 2^23 rows or columns, and the
/// kernel that came after 7.2 keeps a NaN that was in its output (`rocm-libraries#8426`). Read.
///
/// Both passes are kernels of ours.
pub(crate) const SOFTMAX_SUMS: Fault = Fault::EVERY_RELEASE;

/// Layer norm, and batch norm in training, take the variance as `E[x²] − E[x]²` in f32. Where the mean
/// is large beside the spread, that is far off or negative, and so are the running statistics and the
/// gradients. Run. `rocm-libraries#5013` mends only one of batch norm's kernels.
///
/// Both passes of both are kernels of ours. That also avoids batch norm's sums into the next channel
/// (`rocm-libraries#6765`), and the columns that layer norm leaves out of its gradients.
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
pub(crate) const LRN_SUMS: Fault = Fault::EVERY_RELEASE;

/// A minimum or maximum starts from the largest finite number, which infinities then cannot beat.
/// Squares, sums and products overflow f32 where their result would not. Run.
///
/// Every reduction is a kernel of ours.
pub(crate) const REDUCTION_LIMITS: Fault = Fault::EVERY_RELEASE;

/// The element-wise minimum and maximum drop a NaN on the left, and keep one on the right. Run.
///
/// They go to a kernel of ours.
pub(crate) const COMPARISON_DROPS_NAN: Fault = Fault::EVERY_RELEASE;

/// The port to HIP of the element-wise kernel for five axes, written after 7.2, keeps one element of
/// `b` for a run of results that may reach into the next row. Read; which releases have it is unknown.
///
/// Shapes that broadcast along every other of five axes go to a kernel of ours.
pub(crate) const FIVE_AXIS_BROADCAST: Fault = Fault::since(HipVersion::new(7, 3));

/// The gradient of the weights rounds each image's or each split's partial sum to a half type, so
/// 512 ones make 256 in bf16. Run for the matrix products. Read for the direct kernels, and for the
/// implicit products (`rocm-libraries#8029`).
///
/// Another solver is taken, or else the pass runs on f32 copies.
pub(crate) const HALF_WEIGHT_SUMS: Fault = Fault::EVERY_RELEASE;

/// The part of [`HALF_WEIGHT_SUMS`] that `rocm-libraries#5859` mends: bf16, by the product that
/// unfolds its input.
pub(crate) const BF16_UNFOLDED_WEIGHT_SUMS: Fault = before(7, 13);

/// The gradient of the data by a matrix product rounds each tap's sum to a half type, and turns +∞
/// into the largest finite number, which hides an overflow from loss scaling. Run.
///
/// Another solver is taken, or else the pass runs on f32 copies.
pub(crate) const HALF_DATA_SUMS: Fault = Fault::EVERY_RELEASE;

/// The matrix instructions and dot products of gfx90a take subnormal f16 for zero, which is every number
/// below 6.1·10⁻⁵. For gradients MIOpen avoids that by cutting the factors to bf16. Read, in its manual.
///
/// The pass runs on f32 copies.
pub(crate) const FLUSHED_SUBNORMALS: Fault = Fault::EVERY_RELEASE;

/// On gfx11, the Winograd solver Fury accumulates in f16. Read.
///
/// Another solver is taken, or else the pass runs on f32 copies.
pub(crate) const WINOGRAD_HALF_SUMS: Fault = Fault::EVERY_RELEASE;

/// On gfx12, the Winograd solver Fury gets groups wrong (`rocm-libraries#4998`). Read.
///
/// Another solver is taken.
pub(crate) const WINOGRAD_GROUPS: Fault = before(7, 13);

/// Winograd's gradient of the weights overflows its addresses on tensors of about 2 GiB, and faults
/// (`rocm-libraries#6298`). Read.
///
/// From 1 GiB another solver is taken, and MIOpen's Find, which would run this one, is not called.
pub(crate) const WINOGRAD_ADDRESSES: Fault = before(7, 13);

/// The channels-last assembly solvers of CDNA give wrong results on tensors of 2 GiB
/// (`rocm-libraries#9568`). Read.
///
/// Another solver is taken.
pub(crate) const IMPLICIT_GEMM_ADDRESSES: Fault = before(7, 16);

/// The naive convolution's count of threads wraps at 2^32, and most results are left unwritten. Run.
/// From 10.0 the launch is refused (`rocm-libraries#10188`).
///
/// Another solver is taken or else our own kernel, and MIOpen's Find is not called.
pub(crate) const NAIVE_CONVOLUTION_GRID: Fault = Fault::EVERY_RELEASE;

/// rocBLAS lays a product's columns along an axis of the grid that ends at 65,536 workgroups on gfx12
/// (`rocm-libraries#9184`), and MIOpen does not split its products. Run.
///
/// Another solver is taken.
pub(crate) const CONVOLUTION_GEMM_GRID: Fault = Fault::EVERY_RELEASE;

/// AMD's builds multiply with hipBLASLt, which on gfx12 can read past a factor of a half type that
/// does not fill its tiles (`rocm-libraries#8909`). Read.
///
/// Another solver is taken, or else the pass runs on f32 copies.
pub(crate) const CONVOLUTION_GEMM_OVERREADS: Fault = Fault::EVERY_RELEASE;

/// From 10.0, Find gives up on a slow naive kernel that it has started on a stream of its own
/// (`rocm-libraries#9513`), so that can outlast the call. Read.
///
/// The device is waited for before Find's buffers are freed.
pub(crate) const FIND_ABANDONS_KERNELS: Fault = Fault::since(HipVersion::new(7, 15));

/// Two threads that choose CDNA's convolution kernels at once can free the model that predicts them
/// (`rocm-libraries#9131`). Read.
///
/// On gfx9, one thread of the process chooses at a time.
pub(crate) const HEURISTICS_RACE: Fault = before(7, 14);

/// From 7.13, `miopenConvolutionBackwardBias` only returns `NotImplemented` (`rocm-libraries#6384`).
/// Read.
///
/// The gradient is a kernel of ours in every release.
pub(crate) const NO_BIAS_GRADIENT: Fault = Fault::since(HipVersion::new(7, 13));

/// Dropout never advances its generators, so a call drops the same elements until they are seeded
/// again, and a graph always does. It rounds its scale to f16. Run.
///
/// Both passes are kernels of ours, which count a graph's launches.
pub(crate) const DROPOUT_REPEATS: Fault = Fault::EVERY_RELEASE;

/// Max pooling drops NaN, makes −∞ finite and loses its gradient, and sums gradients in f16. A mean
/// overflows where its terms do not. On gfx12, planes past the 65,536th are left unwritten. Run.
///
/// Both passes are kernels of ours.
pub(crate) const POOLING_LIMITS: Fault = Fault::EVERY_RELEASE;

/// The CTC loss passes over NaN, and stops at 10^20 where it should be larger or infinite. A logit
/// of −∞ makes its gradient −∞. Its f32 logarithms lose digits on a long sequence. Run.
///
/// The loss is a pair of kernels of ours.
pub(crate) const CTC_CUTOFF: Fault = Fault::EVERY_RELEASE;

/// In f16, a recurrent network rounds its gates, states and sums of gradients at every step. Its
/// ReLU and GRU cells multiply an infinite gate by 0, which makes NaN. Run.
///
/// Those networks run on kernels of ours.
pub(crate) const RNN_ARITHMETIC: Fault = Fault::EVERY_RELEASE;

/// On gfx12, a recurrent network adds its biases to the wrong rows once all sequences have more than
/// 65,536 steps together (`rocm-libraries#10551`). Run. 10.0 mends that kernel, but the activations and
/// the products lay rows along the same axis.
///
/// Those batches run on kernels of ours.
pub(crate) const RNN_ROWS: Fault = Fault::EVERY_RELEASE;

/// The gradient of a recurrent network's weights is a plain f32 sum over all steps. On gfx1100,
/// 33,000 equal terms are off by 2 parts in 10,000. Run.
///
/// Batches of more than 8,192 steps in all are trained on kernels of ours, which sum in f64.
pub(crate) const RNN_WEIGHT_SUMS: Fault = Fault::EVERY_RELEASE;

/// From 32 steps on, the forward pass of an LSTM with several layers and one direction is spread over
/// streams. One adds the first layer's biases to every step while another adds `W x` to some, with no
/// wait between them, so now and then either term is lost. Run.
///
/// Those networks run on kernels of ours, if they have biases.
pub(crate) const LSTM_BIAS_RACE: Fault = Fault::EVERY_RELEASE;

/// A graph gets the grid of a captured `hipExtModuleLaunchKernel` wrong unless it is a whole number
/// of workgroups, and MIOpen launches such grids. Read, in HIP's changelog for 7.0.2, which mends it.
///
/// In a capture, an operation takes a kernel of ours if it has one. A convolution is refused.
pub(crate) const UNEVEN_GRID_REPLAYS: Fault = before(7, 1);

/// A fault that is gone from the release whose HIP has this version.
const fn before(major: u32, minor: u32) -> Fault {
    Fault::EVERY_RELEASE.mended_in(HipVersion::new(major, minor))
}
