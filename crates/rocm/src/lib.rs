#![doc = include_str!("../README.md")]

mod error;
pub mod prelude;

#[cfg(feature = "amdsmi")]
pub use amdsmi;
pub use hip::hsaco;
pub use hip::{self, ErrorKind};
#[cfg(feature = "hipblaslt")]
pub use hipblaslt;
#[cfg(feature = "hiprtc")]
pub use hiprtc;
#[cfg(feature = "miopen")]
pub use miopen;
#[cfg(feature = "rccl")]
pub use rccl;
#[cfg(feature = "array")]
pub use rocarray;
#[cfg(feature = "rocblas")]
pub use rocblas;
#[cfg(feature = "rocfft")]
pub use rocfft;
#[cfg(feature = "rocrand")]
pub use rocrand;
#[cfg(feature = "rocsolver")]
pub use rocsolver;
#[cfg(feature = "rocsparse")]
pub use rocsparse;

pub use crate::error::{Error, Result};
