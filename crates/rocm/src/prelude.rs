//! The types and traits that most programs name.

pub use hip::matrix::{MatrixLayout, MatrixView, MatrixViewMut, Operation};
pub use hip::{
    BulkTransfer, CaptureMode, DeviceAddress, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice,
    EventKind, HipContext, HipEvent, HipFunction, HipGraph, HipModule, HipSlice, HipStream,
    HipUnifiedSlice, HipView, HipViewMut, HostSlice, HostSliceMut, Hsaco, LaunchArgs, LaunchConfig,
    PinnedHostSlice, Target,
};
#[cfg(feature = "hipblaslt")]
pub use hipblaslt::{
    Activation, Bias, HipBlasLT, MatmulConfig, MatmulPlan, MatmulProblem, Operands, Scaling,
};
#[cfg(feature = "hiprtc")]
pub use hiprtc::CompileOptions;
#[cfg(feature = "miopen")]
pub use miopen::{Convolution, Miopen, Shape, TensorView, TensorViewMut};
#[cfg(feature = "rccl")]
pub use rccl::{Comm, ReduceOp, UniqueId};
#[cfg(feature = "rocblas")]
pub use rocblas::{
    AsumConfig, AxpyConfig, CopyConfig, DgmmConfig, Diagonal, DotConfig, Fill, GeamConfig,
    GemmConfig, GemvConfig, GemvStridedBatchedConfig, GerConfig, HemmConfig, HemvConfig,
    Her2Config, Her2kConfig, HerConfig, HerkConfig, IamaxConfig, IaminConfig, Nrm2Config,
    PointerMode, RocBlas, RotConfig, ScalConfig, Side, StridedBatchedConfig, SwapConfig,
    SymmConfig, SymvConfig, Syr2Config, Syr2kConfig, SyrConfig, SyrkConfig, TrmmConfig, TrmvConfig,
    TrsmConfig, TrsvConfig,
};
#[cfg(feature = "rocfft")]
pub use rocfft::{FftPlan, FftProblem};
#[cfg(feature = "rocrand")]
pub use rocrand::RocRand;
