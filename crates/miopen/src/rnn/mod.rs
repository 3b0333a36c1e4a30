//! Recurrent networks.

mod network;
mod operands;
mod pass;
mod plan;
mod unrolled;

pub use self::network::{Rnn, RnnCell, RnnDirection, RnnWeight};
pub use self::operands::{RnnInputs, RnnOutputs};
pub use self::pass::RnnState;
pub use self::plan::RnnPlan;
