//! What the types promise to the compiler.

use std::fmt::Debug;

use hip::*;
use static_assertions::{assert_impl_all, assert_not_impl_any};

macro_rules! assert_owners {
    ($($owner:ty),*) => {$(assert_impl_all!($owner: Send, Sync, Debug, std::any::Any);)*};
}

assert_owners!(
    HipContext,
    HipStream,
    HipEvent,
    HipModule,
    HipFunction,
    HipGraph,
    GraphBuilder,
    GraphNode,
    Completion
);
assert_owners!(
    HipSlice<f32>,
    GrowableBuffer<f32>,
    PinnedHostSlice<f32>,
    HipUnifiedSlice<f32>,
    ExternalMemory,
    interop::Scratch,
    Error
);
#[cfg(target_os = "linux")]
assert_owners!(SharedBuffer<f32>, SharedEvent, SharedHandle);
assert_impl_all!(DeviceAddress: Copy, Send, Sync, Pod);
assert_impl_all!(HipView<'static, f32>: Copy, Send, Sync);
assert_impl_all!(HipViewMut<'static, f32>: Send, Sync);
assert_not_impl_any!(HipViewMut<'static, f32>: Clone);
assert_not_impl_any!(HipView<'static, f32>: DevicePtrMut<f32>);
assert_not_impl_any!(HostRef<'static, f32>: HostSliceMut<f32>);
assert_not_impl_any!(&'static [f32]: HostSliceMut<f32>);
assert_not_impl_any!(profile::NestedRange: Send);
assert_not_impl_any!(&'static f32: DeviceRepr);
#[cfg(feature = "f16")]
assert_impl_all!(f16: Pod);
#[cfg(feature = "f16")]
assert_impl_all!(bf16: Pod);
#[cfg(feature = "complex")]
assert_impl_all!(Complex64: Pod);
