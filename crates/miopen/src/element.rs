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

    /// A type of the same size that MIOpen can copy.
    type Carrier: Element;

    /// A scalar for the tensor operations that read it as an element.
    fn scalar(value: f32) -> f32;
}

impl Element for f32 {
    const DATA_TYPE: miopenDataType_t = miopenDataType_t::miopenFloat;
}

impl Sealed for f32 {
    const NAME: &'static str = "f32";
    type Carrier = f32;

    fn scalar(value: f32) -> f32 {
        value
    }
}

macro_rules! half_element {
    ($type:ident, $data_type:ident) => {
        impl Element for $type {
            const DATA_TYPE: miopenDataType_t = miopenDataType_t::$data_type;
        }

        impl Sealed for $type {
            const NAME: &'static str = stringify!($type);
            type Carrier = f16;

            // MIOpen takes the first two bytes for the value, but all four to test for 0 and 1.
            fn scalar(value: f32) -> f32 {
                let element = u32::from(Self::from_f32(value).to_bits());
                f32::from_bits(value.to_bits() & 0xffff_0000 | element)
            }
        }
    };
}

half_element!(f16, miopenHalf);
half_element!(bf16, miopenBFloat16);

/// Whether `T` is `f32`, and not one of the half types.
pub(crate) fn is_f32<T: Element>() -> bool {
    T::DATA_TYPE == miopenDataType_t::miopenFloat
}
