//! Streams: queues of work. Their operations are added by the layers that implement them.

mod create;
mod registry;
#[allow(
    clippy::module_inception,
    reason = "the others import the type from it"
)]
mod stream;

pub use self::stream::HipStream;
