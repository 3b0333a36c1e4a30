//! Operations on vectors.

mod reduce;
mod update;

pub use self::reduce::Position;
