//! Shapes, views, and the operations that need no plan.

mod combine;
mod reduce;
mod shape;
mod transform;
mod view;

pub use self::combine::BinaryOp;
pub use self::reduce::Reduction;
pub use self::shape::{Layout, Shape};
pub(crate) use self::view::check_len;
pub use self::view::{TensorView, TensorViewMut};
