//! The types and traits that most programs name.

pub use hip::{
    BulkTransfer, CaptureMode, DeviceAddress, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice,
    EventKind, HipContext, HipEvent, HipFunction, HipGraph, HipModule, HipSlice, HipStream,
    HipUnifiedSlice, HipView, HipViewMut, HostSlice, HostSliceMut, Hsaco, LaunchArgs, LaunchConfig,
    PinnedHostSlice, Target,
};
#[cfg(feature = "hiprtc")]
pub use hiprtc::CompileOptions;
