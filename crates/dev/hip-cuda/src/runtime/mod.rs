//! HIP's runtime over the CUDA driver.
//!
//! Streams, events, modules, functions and graphs are CUDA's own handles, and a device is its
//! primary context.

/// Exports functions that need a current device.
macro_rules! on_device {
    ($($functions:tt)*) => {
        export! { hip_sys -> hip_sys::hipError_t, after $crate::runtime::context::bind(); $($functions)* }
    };
}

mod context;
mod device;
mod error;
mod graph;
mod memory;
mod module;
mod properties;
mod sharing;
mod stream;
mod tables;
mod virtual_memory;

pub(crate) use context::{bind, id as context_id};
