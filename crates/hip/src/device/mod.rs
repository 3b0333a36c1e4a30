//! A GPU: its properties and settings, and where the layers above keep their state for it.

mod context;
mod event_pool;
mod exit;
mod kernel_panic;
mod memory;
mod panics;
mod per_device;
mod properties;
mod release;
mod reservation;
mod settings;
mod stray_free;

pub(crate) use self::context::Context;
pub use self::context::{HipContext, check_room_to_compile};
pub use self::event_pool::EventKind;
pub(crate) use self::event_pool::PooledEvent;
pub use self::kernel_panic::take_kernel_panic;
pub(crate) use self::kernel_panic::{
    can_panic, check_no_kernel_panicked, link_panic_report, taken_since, takes,
};
pub use self::memory::AllocationMode;
pub(crate) use self::memory::DeviceMemory;
pub(crate) use self::per_device::per_device;
pub use self::properties::DeviceProperties;
pub(crate) use self::release::Release;
pub(crate) use self::reservation::{Reservation, rest_of_page};
pub use self::settings::{CacheConfig, Limit};
pub(crate) use self::stray_free::free_for_all_devices;
