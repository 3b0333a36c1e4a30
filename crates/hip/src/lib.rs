// These come first, so that rustdoc takes them over the README's links to the source files.
//! [`HipContext`]: crate::HipContext
//! [`HipStream`]: crate::HipStream
//! [`HipSlice<T>`]: crate::HipSlice
//! [`PinnedHostSlice<T>`]: crate::PinnedHostSlice
//! [`HipUnifiedSlice<T>`]: crate::HipUnifiedSlice
//! [`GrowableBuffer`]: crate::GrowableBuffer
//! [`HipView`]: crate::HipView
//! [`HipViewMut`]: crate::HipViewMut
//! [`DevicePtr`]: crate::DevicePtr
//! [`DevicePtrMut`]: crate::DevicePtrMut
//! [`matrix`]: crate::matrix
//! [`HipModule`]: crate::HipModule
//! [`HipFunction`]: crate::HipFunction
//! [`LaunchConfig`]: crate::LaunchConfig
//! [`LaunchArgs`]: crate::LaunchArgs
//! [`HipEvent`]: crate::HipEvent
//! [`HipGraph`]: crate::HipGraph
//! [`Error`]: crate::Error
//! [`interop`]: crate::interop
//! [`result`]: crate::result
//!
#![doc = include_str!("../README.md")]

// The modules form layers, from the bottom up. Each imports only from those before it, which
// tests/layers.rs checks.

// Plain values.
#[macro_use]
mod debug;
mod address;
mod error;
mod fp8;
mod launch_config;

// The C calls, and checks of sizes.
mod extent;
pub mod result;
mod version;

// What a release gets wrong, and what the calling thread may do.
mod fault;
mod thread;

// A GPU.
mod device;
pub mod profile;

// Ordering work, and keeping what it uses alive.
mod order;

// Queues of work.
mod stream;

// Recording work in place of running it.
mod capture;

// The path of every operation.
mod slot;

// Waiting, and allocating.
mod alloc;
mod event;

// Buffers and views.
#[macro_use]
mod memory;

// Copies, matrices and code.
mod copy;
pub mod matrix;
mod module;

// Launches, bulk copies, and buffers that grow or that other processes share.
mod growable;
mod launch;
#[cfg(target_os = "linux")]
mod sharing;
mod transfer;

// Graphs.
mod graph;

// What the libraries' crates build on.
pub mod interop;

pub use bytemuck::{self, Pod, Zeroable};
#[cfg(feature = "f16")]
pub use half::{self, bf16, f16};
pub use hip_sys::{self as sys, HipVersion};
pub use hsaco::{self, Hsaco, Target};
#[cfg(feature = "complex")]
pub use num_complex::{self, Complex, Complex32, Complex64};
pub use rocm_error::ErrorKind;

pub use crate::address::DeviceAddress;
pub use crate::alloc::{
    GraphPool, MemoryRange, MemorySegment, MemorySnapshot, MemoryStats, RangeState,
};
pub use crate::copy::CopyRect;
pub use crate::device::{
    AllocationMode, CacheConfig, DeviceProperties, EventKind, HipContext, Limit, take_kernel_panic,
};
pub use crate::error::{
    CaptureError, Error, KernelPanic, LaunchProblem, MemoryUsage, Rejected, Result, SharingError,
};
pub use crate::event::{Completion, HipEvent};
pub use crate::fp8::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
pub use crate::graph::{CaptureMode, CaptureStatus, GraphBuilder, GraphNode, HipGraph, NodeKind};
pub use crate::growable::GrowableBuffer;
#[doc(hidden)]
pub use crate::launch::rust as __rust_kernels;
pub use crate::launch::{ConstPtr, DeviceRepr, KernelArg, LaunchArgs, MutPtr, ReadOnly};
pub use crate::launch_config::LaunchConfig;
pub use crate::memory::{
    Advice, Chunks, ChunksMut, DevicePtr, DevicePtrMut, DeviceSlice, ExternalMemory, HipSlice,
    HipUnifiedSlice, HipView, HipViewMut, HostMut, HostRef, HostSlice, HostSliceMut, Location,
    MappedBuffer, MemAttachFlags, PinnedHostSlice, SyncOnDrop,
};
pub use crate::module::{HipFunction, HipModule};
#[cfg(target_os = "linux")]
pub use crate::sharing::{SharedBuffer, SharedEvent, SharedHandle};
pub use crate::stream::HipStream;
pub use crate::transfer::{BulkTransfer, Progress};
pub use crate::version::version;
