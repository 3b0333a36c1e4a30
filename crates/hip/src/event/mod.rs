//! Waiting: events, joins between streams, host callbacks and futures.

mod callback;
mod completion;
#[allow(clippy::module_inception, reason = "it holds only the type")]
mod event;
mod joins;

pub(crate) use self::callback::call_back_now;
pub use self::completion::Completion;
pub use self::event::HipEvent;
