#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt::Debug;

use bytemuck::Pod;
use hip::{bf16, f16};

use crate::sys::miopenDataType_t;

/// What a tensor may hold: `f32`, `f16` or `bf16`. Sealed.
pub trait Element: Pod + Debug + Send + Sync + Sealed {
    /// MIOpen's name for the type.
    const DATA_TYPE: miopenDataType_t;
}

/// What only this crate may know of an [`Element`].
///
/// ```compile_fail,E0624
/// fn peek<T: miopen::Element>() {
///     let _ = T::NAME;
/// }
/// ```
pub(crate) trait Sealed {
    const NAME: &'static str;
}

macro_rules! elements {
    ($($type:ident: $data_type:ident),*) => {$(
        impl Element for $type {
            const DATA_TYPE: miopenDataType_t = miopenDataType_t::$data_type;
        }

        impl Sealed for $type {
            const NAME: &'static str = stringify!($type);
        }
    )*};
}

elements!(f32: miopenFloat, f16: miopenHalf, bf16: miopenBFloat16);

/// Whether `T` is `f32`, and not one of the half types.
pub(crate) fn is_f32<T: Element>() -> bool {
    T::DATA_TYPE == miopenDataType_t::miopenFloat
}
