//! Convolution: its geometry, the search for kernels, and plans.

mod bias;
mod geometry;
mod plan;
mod search;

pub use self::geometry::Convolution;
pub use self::plan::ConvolutionPlan;
pub use self::search::{Algorithm, Pass, Search};
