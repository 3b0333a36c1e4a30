//! Buffers and events that several processes use.
//!
//! Each has a [`board`]: a page of shared memory that describes it, tells who holds it, and counts each
//! holder's work. A [`SharedHandle`] is only that page's name, so nothing that comes over a pipe reaches HIP.
//!
//! HIP's own events between processes are not used. 7.2 fails to wait for one from its 33rd recording on,
//! and opening one whose process is gone makes a new one, which is always complete.

mod board;
mod buffer;
mod description;
mod event;
mod handle;
mod locks;
mod segment;
mod signals;

pub use self::buffer::SharedBuffer;
pub use self::event::SharedEvent;
pub use self::handle::SharedHandle;
