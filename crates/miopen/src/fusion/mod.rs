//! Plans that run several steps in fewer kernels. Each takes MIOpen's fused kernel where there is
//! one that is right, and else a kernel of ours that ends in the activation.

mod batch_norm;
mod compiled;
mod convolution;

pub use self::batch_norm::BatchNormActivationPlan;
pub use self::convolution::ConvolutionBiasActivationPlan;
