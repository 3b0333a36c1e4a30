#![doc = include_str!("../README.md")]

mod allocator;
mod convert;
mod convolution;
mod descriptor;
mod element;
mod error;
mod faults;
mod fusion;
mod guard;
mod handle;
mod kernel;
mod layers;
mod operation;
pub mod result;
mod rnn;
mod tensor;
mod version;
mod window;

pub use hip::ErrorKind;
pub use hip::interop::Version;
pub use hip::{bf16, f16};
pub use miopen_sys as sys;

pub use self::convolution::{Algorithm, Convolution, ConvolutionPlan, Pass, Search};
pub use self::element::Element;
pub use self::error::{Error, Result};
pub use self::fusion::{BatchNormActivationPlan, ConvolutionBiasActivationPlan};
pub use self::handle::{HandleGuard, Miopen};
pub use self::layers::{
    Activation, Affine, BatchNorm, BatchNormState, CtcTarget, DropoutState, LayerNorm,
    LayerNormState, Lrn, LrnState, Pooling, PoolingMode, PoolingState, Softmax, Statistics,
};
pub use self::rnn::{
    Rnn, RnnCell, RnnDirection, RnnInputs, RnnOutputs, RnnPlan, RnnState, RnnWeight,
};
pub use self::tensor::{BinaryOp, Layout, Reduction, Shape, TensorView, TensorViewMut};
pub use self::version::version;
