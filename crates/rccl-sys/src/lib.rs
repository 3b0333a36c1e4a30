#![doc = include_str!("../README.md")]
#![doc = include_str!("generated/coverage.md")]

#[rustfmt::skip]
mod generated;

pub use generated::*;
pub use rocm_loader::{
    Component, HipVersion, Install, Library, LoadError, LoadErrorKind, Origin, Release,
};

use std::ffi::{c_char, c_int, c_uint};

/// No communicator.
pub const NCCL_COMM_NULL: ncclComm_t = std::ptr::null_mut();

/// In a string of [`ncclConfig_t`], leaves the choice to RCCL.
pub const NCCL_CONFIG_UNDEF_PTR: *const c_char = std::ptr::null();

/// In a number of [`ncclConfig_t`], leaves the choice to RCCL.
pub const NCCL_CONFIG_UNDEF_INT: c_int = c_int::MIN;

/// The version of RCCL whose structs these are, encoded as by [`ncclGetVersion`].
const STRUCT_VERSION: c_uint = 22_707;

/// The configuration that leaves every choice to RCCL. Start from this: RCCL refuses all zeros.
pub const NCCL_CONFIG_INITIALIZER: ncclConfig_t = ncclConfig_t {
    size: size_of::<ncclConfig_t>(),
    magic: 0xcafe_beef,
    version: STRUCT_VERSION,
    blocking: NCCL_CONFIG_UNDEF_INT,
    cgaClusterSize: NCCL_CONFIG_UNDEF_INT,
    minCTAs: NCCL_CONFIG_UNDEF_INT,
    maxCTAs: NCCL_CONFIG_UNDEF_INT,
    netName: NCCL_CONFIG_UNDEF_PTR,
    splitShare: NCCL_CONFIG_UNDEF_INT,
    trafficClass: NCCL_CONFIG_UNDEF_INT,
    commName: NCCL_CONFIG_UNDEF_PTR,
    collnetEnable: NCCL_CONFIG_UNDEF_INT,
    CTAPolicy: NCCL_CONFIG_UNDEF_INT,
    shrinkShare: NCCL_CONFIG_UNDEF_INT,
    nvlsCTAs: NCCL_CONFIG_UNDEF_INT,
};

/// What [`ncclGroupSimulateEnd`] expects to be given.
pub const NCCL_SIM_INFO_INITIALIZER: ncclSimInfo_t = ncclSimInfo_t {
    size: size_of::<ncclSimInfo_t>(),
    magic: 0x7468_5283,
    version: STRUCT_VERSION,
    estimatedTime: -1.0,
};
