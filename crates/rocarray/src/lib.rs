#![doc = include_str!("../README.md")]
#![expect(
    private_bounds,
    reason = "private supertraits seal the public traits, and hide their methods"
)]

// What values are, and what can be done with them in a closure.
#[macro_use]
mod record;
mod error;
mod expr;
mod scalar;

// Arrays, and how a call names them.
mod layout;
mod operand;
mod view;

// From a call to a kernel.
mod handle;
mod kernel;
mod tuning;

// The algorithms. Their kernels are in the folder `kernels`.
mod fill;
mod histogram;
mod indexing;
mod map;
mod reduce;
pub mod reduction;
mod scan;
mod select;
mod sort;
mod transpose;

pub use hip::{self, ErrorKind, bf16, f16};

pub use crate::error::{Error, Result};
pub use crate::expr::{Expr, Maybe};
pub use crate::handle::RocArray;
pub use crate::indexing::IndexCheck;
pub use crate::layout::MAX_RANK;
pub use crate::operand::{Apply, Mapped, Operand, OperandMut, Operands, Outputs, Values, mapped};
pub use crate::record::{Exprs, Record};
pub use crate::reduction::Reduction;
pub use crate::scalar::{Float, Integer, Number, Scalar};
pub use crate::sort::Direction;
pub use crate::tuning::{Tile, Tuning, WaveSize};
pub use crate::view::{ArrayView, ArrayViewMut};
