//! Operations on vectors.

mod reduce;
mod update;

pub use self::reduce::{AsumConfig, DotConfig, IamaxConfig, IaminConfig, Nrm2Config, Position};
pub use self::update::{AxpyConfig, CopyConfig, RotConfig, ScalConfig, SwapConfig};
