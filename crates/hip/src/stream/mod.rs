//! Streams: queues of work. Their operations are added by the layers that implement them.

mod create;
mod registry;
#[allow(clippy::module_inception, reason = "it holds only the type")]
mod stream;

pub use self::stream::HipStream;
