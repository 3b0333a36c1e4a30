//! The layers that need no plan.

mod activation;
mod batch_norm;
mod ctc;
mod dropout;
mod layer_norm;
mod lrn;
mod normalize;
mod parameters;
mod pooling;
mod softmax;

pub use self::activation::Activation;
pub(crate) use self::activation::Formula;
pub use self::batch_norm::{BatchNorm, BatchNormState};
pub use self::ctc::CtcTarget;
pub use self::dropout::DropoutState;
pub use self::layer_norm::{LayerNorm, LayerNormState};
pub use self::lrn::{Lrn, LrnState};
pub(crate) use self::normalize::NORMALIZE;
pub use self::parameters::{Affine, Statistics};
pub use self::pooling::{Pooling, PoolingMode, PoolingState};
pub use self::softmax::Softmax;
