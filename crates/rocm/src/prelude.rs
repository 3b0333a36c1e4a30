//! The types and traits that most programs name.
//!
//! Names that a program is likely to have too stay in their modules: `Error`, `Result`, the element
//! traits, and MIOpen's shapes and layers. The `Activation` here is hipBLASLt's. MIOpen's takes its
//! place when imported by name, as in `use rocm::miopen::{Activation, Convolution, Shape}`.

#[cfg(feature = "amdsmi")]
pub use amdsmi::{ClockDomain, Gpu, TemperatureSensor};
pub use hip::matrix::{
    Matrix, MatrixLayout, MatrixView, MatrixViewMut, Operation, VectorView, VectorViewMut,
};
pub use hip::{
    BulkTransfer, CaptureMode, DeviceAddress, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice,
    EventKind, GrowableBuffer, HipContext, HipEvent, HipFunction, HipGraph, HipModule, HipSlice,
    HipStream, HipUnifiedSlice, HipView, HipViewMut, HostSlice, HostSliceMut, Hsaco, LaunchArgs,
    LaunchConfig, PinnedHostSlice, Target,
};
#[cfg(feature = "hipblaslt")]
pub use hipblaslt::{
    Activation, BiasAxis, HipBlasLT, MatmulConfig, MatmulOperands, MatmulPlan, MatmulProblem,
};
#[cfg(feature = "hiprtc")]
pub use hiprtc::CompileOptions;
#[cfg(feature = "miopen")]
pub use miopen::Miopen;
#[cfg(feature = "rccl")]
pub use rccl::{Comm, CommId, ReduceOp};
#[cfg(feature = "array")]
pub use rocarray::{ArrayView, ArrayViewMut, RocArray};
#[cfg(feature = "rocblas")]
pub use rocblas::{
    AsumConfig, AxpyConfig, CopyConfig, DgmmConfig, DiagType, DotConfig, FillMode, GeamConfig,
    GemmConfig, GemvConfig, GemvStridedBatchedConfig, GerConfig, HemmConfig, HemvConfig,
    Her2Config, Her2kConfig, HerConfig, HerkConfig, IamaxConfig, IaminConfig, Nrm2Config,
    PointerMode, RocBlas, RotConfig, ScalConfig, SideMode, StridedBatchedConfig, SwapConfig,
    SymmConfig, SymvConfig, Syr2Config, Syr2kConfig, SyrConfig, SyrkConfig, Triangular, TrmmConfig,
    TrmvConfig, TrsmConfig, TrsvConfig,
};
#[cfg(feature = "rocfft")]
pub use rocfft::{FftDirection, FftPlan, FftProblem};
#[cfg(feature = "rocrand")]
pub use rocrand::RocRand;
#[cfg(feature = "rocsolver")]
pub use rocsolver::{Basis, GeneralizedForm, RocSolver};
#[cfg(feature = "rocsparse")]
pub use rocsparse::{BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, RocSparse};
