//! Panics that have no caller to unwind into.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, HipContext};

impl HipContext {
    /// Keeps the panic of a host callback or of a deferred destructor for `check_err`. It never panics itself.
    pub(crate) fn record_panic(&self, payload: Box<dyn Any + Send>) {
        // A tracing subscriber, or dropping the payload, can panic in turn.
        let report = || self.record_err::<()>(Err(Error::CallbackPanicked(message(payload))));
        if let Err(payload) = catch_unwind(AssertUnwindSafe(report)) {
            std::mem::forget(payload);
        }
    }
}

fn message(payload: Box<dyn Any + Send>) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    formatted.or(literal).unwrap_or("no message").into()
}
