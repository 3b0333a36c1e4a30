//! Waiting: events, joins between streams, host callbacks and futures.

mod callback;
mod completion;
#[allow(
    clippy::module_inception,
    reason = "the others import the type from it"
)]
mod event;
mod joins;

pub use self::completion::Completion;
pub use self::event::HipEvent;
