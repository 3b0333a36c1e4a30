//! Shapes, views, and the operations that need no plan.

mod blend;
mod combine;
mod fold;
mod reduce;
mod shape;
mod transform;
mod view;
mod walk;

pub(crate) use self::blend::{BLEND, Source};
pub use self::combine::BinaryOp;
pub(crate) use self::fold::Fold;
pub use self::reduce::Reduction;
pub use self::shape::{Layout, Shape};
pub(crate) use self::view::check_len;
pub use self::view::{TensorView, TensorViewMut};
pub(crate) use self::walk::Walk;
