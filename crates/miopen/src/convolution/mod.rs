//! Convolution: its geometry, the search for kernels, and plans.

mod bias;
mod direct;
mod flaws;
mod geometry;
mod plan;
mod search;
mod task;

pub use self::geometry::Convolution;
pub use self::plan::ConvolutionPlan;
pub use self::search::{Algorithm, Pass, Search};
