//! Buffers that the device can use, and views of them.

#[macro_use]
mod methods;

mod chunks;
mod external;
mod guard;
mod host;
mod pinned;
mod region;
mod slice;
mod traits;
mod unified;
mod view;
mod view_mut;

pub use self::chunks::{Chunks, ChunksMut};
pub use self::external::{ExternalMemory, MappedBuffer};
pub use self::guard::{HostMut, HostRef, SyncOnDrop};
pub(crate) use self::host::{Destination, Source};
pub use self::host::{HostSlice, HostSliceMut};
pub use self::pinned::PinnedHostSlice;
pub(crate) use self::region::{Owner, Region, in_bounds, size_in_bytes};
pub use self::slice::HipSlice;
pub(crate) use self::slice::allocation_size;
pub use self::traits::{DevicePtr, DevicePtrMut, DeviceSlice};
pub(crate) use self::traits::{Sealed, SealedMut};
pub use self::unified::{Advice, HipUnifiedSlice, Location, MemAttachFlags};
pub use self::view::HipView;
pub use self::view_mut::HipViewMut;
use crate::DeviceAddress;
