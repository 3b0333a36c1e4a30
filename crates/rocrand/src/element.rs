#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt::Debug;

use hip::{Pod, f16};

use crate::convert::Distribution;
use crate::sys::{half, rocrand_generator};
use crate::{Result, result};

/// A type that a generator can fill uniformly: an integer of 8 to 64 bits, or a [`Float`]. Sealed.
pub trait Element: Pod + Debug + Send + Sync + Uniform {}

/// `f16`, `f32` or `f64`. Sealed.
pub trait Float: Element + Into<f64> + Gaussian {}

/// The function has the safety rules of those in [`result`].
///
/// ```compile_fail,E0624
/// fn peek<T: rocrand::Element>() {
///     let _ = T::uniform;
/// }
/// ```
pub(crate) trait Uniform: Sized {
    /// Whether it takes an engine with 64-bit words.
    const IS_WIDE: bool;
    const DISTRIBUTION: Distribution;

    unsafe fn uniform(generator: rocrand_generator, out: *mut Self, len: usize) -> Result<()>;
}

/// Each function has the safety rules of those in [`result`].
///
/// ```compile_fail,E0624
/// fn peek<T: rocrand::Float>() {
///     let _ = T::normal;
/// }
/// ```
pub(crate) trait Gaussian: Sized {
    /// `shape` is the mean and the standard deviation.
    unsafe fn normal(
        generator: rocrand_generator,
        out: *mut Self,
        len: usize,
        shape: [Self; 2],
    ) -> Result<()>;

    unsafe fn log_normal(
        generator: rocrand_generator,
        out: *mut Self,
        len: usize,
        shape: [Self; 2],
    ) -> Result<()>;
}

macro_rules! elements {
    ($($($type:ty),+ => $distribution:ident, $uniform:ident, wide: $is_wide:literal;)*) => {$($(
        impl Element for $type {}

        impl Uniform for $type {
            const IS_WIDE: bool = $is_wide;
            const DISTRIBUTION: Distribution = Distribution::$distribution;

            #[inline]
            unsafe fn uniform(generator: rocrand_generator, out: *mut Self, len: usize) -> Result<()> {
                // SAFETY: the caller's promise; the C type has this one's size.
                unsafe { result::$uniform(generator, out.cast(), len) }
            }
        }
    )+)*};
}

elements! {
    u8, i8 => Integers, generate_u8, wide: false;
    u16, i16 => Integers, generate_u16, wide: false;
    u32, i32 => Integers, generate_u32, wide: false;
    u64, i64 => Integers, generate_u64, wide: true;
    f16 => Uniform, uniform_f16, wide: false;
    f32 => Uniform, uniform_f32, wide: false;
    f64 => Uniform, uniform_f64, wide: false;
}

macro_rules! floats {
    ($($type:ty => $normal:ident, $log_normal:ident, $to_c:expr;)*) => {$(
        impl Float for $type {}

        impl Gaussian for $type {
            floats!(@method normal, $normal, $to_c);
            floats!(@method log_normal, $log_normal, $to_c);
        }
    )*};
    (@method $name:ident, $call:ident, $to_c:expr) => {
        #[inline]
        unsafe fn $name(generator: rocrand_generator, out: *mut Self, len: usize, shape: [Self; 2]) -> Result<()> {
            let [mean, std_dev] = shape.map($to_c);
            // SAFETY: the caller's promise; the C type has this one's layout.
            unsafe { result::$call(generator, out.cast(), len, mean, std_dev) }
        }
    };
}

floats! {
    f16 => normal_f16, log_normal_f16, |value| half { bits: value.to_bits() };
    f32 => normal_f32, log_normal_f32, std::convert::identity;
    f64 => normal_f64, log_normal_f64, std::convert::identity;
}
