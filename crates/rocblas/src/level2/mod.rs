//! Operations on a matrix and vectors.

mod product;
mod rank_update;
mod triangular;

pub use self::product::{GemvConfig, GemvStridedBatchedConfig, HemvConfig, SymvConfig};
pub use self::rank_update::{GerConfig, Her2Config, HerConfig, Syr2Config, SyrConfig};
pub use self::triangular::{TrmvConfig, TrsvConfig};
