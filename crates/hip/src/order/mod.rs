//! Orders work across streams, and keeps what it uses alive.
//!
//! Each stream numbers its operations on a [`Timeline`]. Each [`Resource`] remembers the numbers of its
//! last write and of the reads since. A stream that is about to conflict with unfinished work on another
//! waits for a [fence](timeline::Fence) of that one: an event that is recorded only when someone needs it.
//! A dropped resource hands those numbers on, to the allocator or to [deferred destruction](deferred).
//!
//! Locks are taken in this order: one timeline, the turn to add graph nodes, a capture, one resource, then
//! the device's lists. None is held while the host waits for the device.

mod accesses;
mod deferred;
pub(crate) mod permit;
mod relays;
mod resource;
mod retained;
mod room;
mod standing;
mod timeline;
mod timelines;
mod unchecked_launches;
mod waited;
mod waits;

pub(crate) use self::accesses::{Access, Accesses, Identity};
pub(crate) use self::deferred::Spare;
pub(crate) use self::resource::{Backing, Obstacle, Reach, Recycler, Resource, Role, Use};
pub use self::retained::Retained;
pub(crate) use self::timeline::{Detach, History, Lease, Mark, State, Timeline};
pub(crate) use self::unchecked_launches::Writers;
