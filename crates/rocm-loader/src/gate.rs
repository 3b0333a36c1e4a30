//! Keeps the loading of a library with GPU code apart from calls that run ROCm's compiler.
//!
//! Once HIP has started, such a library's initialisers unpack their kernels. They take the
//! compiler's lock while the system's loader holds its own. The compiler takes the two in the
//! other order, so the two threads would wait for each other for ever.

use std::sync::{PoisonError, RwLock};

use crate::{Library, LoadError};

static GATE: RwLock<()> = RwLock::new(());

/// Holds back loading until the result is dropped. For a call into `library` that may compile.
pub fn compiles(library: fn() -> Result<&'static Library, LoadError>) -> impl Sized {
    // Its own load must not wait for this guard. A failure is kept, and the call reports it.
    library().ok();
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

/// Waits until no call compiles, and holds back new ones until the result is dropped.
pub(crate) fn loads() -> impl Sized {
    GATE.write().unwrap_or_else(PoisonError::into_inner)
}
