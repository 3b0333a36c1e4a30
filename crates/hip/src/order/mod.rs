//! Orders work across streams.
//!
//! Each stream numbers its work on a [`Timeline`]. Each [`Resource`] remembers the numbers that
//! last touched it. An operation takes a [`Slot`] on its stream, which first makes the stream wait
//! for whatever conflicts and is not yet covered.
//!
//! Locks are taken in this order: one timeline, its capture, one resource, then the context's
//! lists. None is held while the host waits for the device.

mod accesses;
mod resource;
mod slot;
mod timeline;

pub(crate) use accesses::{Access, Accesses};
pub(crate) use resource::{Backing, History, Reach, Resource, Role, Use};
pub(crate) use slot::Slot;
pub(crate) use timeline::{Mark, Timeline};
