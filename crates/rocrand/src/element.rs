#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt::Debug;

use hip::{Pod, f16};

use crate::distribution::Distribution;

/// A type that a generator can fill uniformly: an integer of 8 to 64 bits, or a [`Float`]. Sealed.
pub trait Element: Pod + Debug + Send + Sync + Sealed {}

/// `f16`, `f32` or `f64`. Sealed.
pub trait Float: Element + Into<f64> {}

/// What only this crate may know of an [`Element`].
///
/// ```compile_fail,E0624
/// fn peek<T: rocrand::Element>() {
///     let _ = T::UNIFORM;
/// }
/// ```
pub(crate) trait Sealed {
    const UNIFORM: Distribution;
}

macro_rules! elements {
    ($uniform:ident: $($type:ty),*) => {$(
        impl Element for $type {}

        impl Sealed for $type {
            const UNIFORM: Distribution = Distribution::$uniform;
        }
    )*};
}

elements!(Integers: u8, i8, u16, i16, u32, i32, u64, i64);
elements!(Uniform: f16, f32, f64);

impl Float for f16 {}
impl Float for f32 {}
impl Float for f64 {}
