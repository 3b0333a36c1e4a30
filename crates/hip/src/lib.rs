#![doc = include_str!("../README.md")]

mod alloc;
mod context;
mod copy;
mod error;
mod event;
mod fp8;
mod graph;
pub mod interop;
mod launch;
pub mod matrix;
mod memory;
mod module;
mod order;
pub mod profile;
pub mod result;
mod stream;
mod thread;
mod transfer;
mod version;

pub use bytemuck::{self, Pod, Zeroable};
#[cfg(feature = "f16")]
pub use half::{self, bf16, f16};
pub use hip_sys::{self as sys, HipVersion};
pub use hsaco::{self, Hsaco, Target};
#[cfg(feature = "complex")]
pub use num_complex::{self, Complex, Complex32, Complex64};
pub use rocm_error::ErrorKind;

pub use crate::alloc::{AllocationMode, MemoryStats};
pub use crate::context::{CacheConfig, DeviceProperties, HipContext, Limit};
pub use crate::copy::CopyRect;
pub use crate::error::{CaptureError, Error, Rejected, Result};
pub use crate::event::{EventKind, HipEvent};
pub use crate::fp8::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
pub use crate::graph::{CaptureMode, CaptureStatus, GraphBuilder, GraphNode, HipGraph, NodeKind};
pub use crate::launch::{DeviceRepr, KernelArg, LaunchArgs, LaunchConfig, LaunchProblem};
pub use crate::memory::{
    Advice, Chunks, ChunksMut, DeviceAddress, DevicePtr, DevicePtrMut, DeviceSlice, ExternalMemory,
    HipSlice, HipUnifiedSlice, HipUnifiedView, HipUnifiedViewMut, HipView, HipViewMut, HostMut,
    HostRef, HostSlice, HostSliceMut, Location, MappedBuffer, MemAttachFlags, PinnedHostSlice,
    SyncOnDrop,
};
pub use crate::module::{HipFunction, HipModule};
pub use crate::stream::{Completion, HipStream};
pub use crate::transfer::{BulkTransfer, Progress};
pub use crate::version::version;
