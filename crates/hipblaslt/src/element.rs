//! The types of elements, known to the compiler or only at run time.

#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt;

use bytemuck::Pod;
use half::{bf16, f16};
use hip::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};

use crate::sys::hipDataType;

/// What only this crate may know of a [`Storage`].
///
/// ```compile_fail,E0624
/// fn peek<T: hipblaslt::Storage>() {
///     let _ = T::STORED;
/// }
/// ```
pub(crate) trait Sealed {
    /// `None` for bytes, which may hold any type.
    const STORED: Option<DataType>;
}

/// What a buffer may hold: an [`Element`], or `u8` for a type that is
/// [chosen at run time](crate::MatmulProblem::with_types). Sealed.
pub trait Storage: Pod + fmt::Debug + Send + Sync + Sealed {
    /// The type of `alpha` and `beta` when A has this type.
    type Scalar: Copy + fmt::Debug + From<i8> + Into<f64>;
}

/// A number that hipBLASLt can multiply, or store a product in. Sealed.
pub trait Element: Storage {
    /// This type as a value.
    const DATA_TYPE: DataType;
}

impl Sealed for u8 {
    const STORED: Option<DataType> = None;
}

impl Storage for u8 {
    type Scalar = f64;
}

macro_rules! elements {
    ($($variant:ident($type:ident) = $raw:ident, scaled by $scalar:ty;)*) => {
        /// The type of a matrix's elements, as a value.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[doc(alias = "hipDataType", alias = "dtype")]
        pub enum DataType {
            $(#[doc = concat!("`", stringify!($type), "`.")] $variant,)*
        }

        impl DataType {
            /// The size of an element in bytes.
            #[inline]
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }
        }

        impl From<DataType> for hipDataType {
            fn from(data_type: DataType) -> Self {
                match data_type {
                    $(DataType::$variant => Self::$raw,)*
                }
            }
        }

        impl fmt::Display for DataType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => stringify!($type),)*
                })
            }
        }

        $(
            impl Sealed for $type {
                const STORED: Option<DataType> = Some(DataType::$variant);
            }

            impl Storage for $type {
                type Scalar = $scalar;
            }

            impl Element for $type {
                const DATA_TYPE: DataType = DataType::$variant;
            }
        )*
    };
}

elements! {
    F32(f32) = HIP_R_32F, scaled by f32;
    F64(f64) = HIP_R_64F, scaled by f64;
    F16(f16) = HIP_R_16F, scaled by f32;
    BF16(bf16) = HIP_R_16BF, scaled by f32;
    I8(i8) = HIP_R_8I, scaled by i32;
    I32(i32) = HIP_R_32I, scaled by i32;
    F8E4M3(F8E4M3) = HIP_R_8F_E4M3, scaled by f32;
    F8E5M2(F8E5M2) = HIP_R_8F_E5M2, scaled by f32;
    F8E4M3Fnuz(F8E4M3Fnuz) = HIP_R_8F_E4M3_FNUZ, scaled by f32;
    F8E5M2Fnuz(F8E5M2Fnuz) = HIP_R_8F_E5M2_FNUZ, scaled by f32;
}

/// The type in which products are summed, which `alpha` and `beta` have too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Accumulator {
    F32,
    F64,
    I32,
}

impl DataType {
    pub(crate) fn accumulator(self) -> Accumulator {
        match self {
            Self::F64 => Accumulator::F64,
            Self::I8 | Self::I32 => Accumulator::I32,
            _ => Accumulator::F32,
        }
    }
}

/// The types of the four matrices of `D = alpha · A · B + beta · C`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct DataTypes {
    /// The left factor's.
    pub a: DataType,
    /// The right factor's.
    pub b: DataType,
    /// The addend's.
    pub c: DataType,
    /// The result's.
    pub d: DataType,
}

impl DataTypes {
    /// One type for A and B, and one for C and D.
    pub const fn new(input: DataType, output: DataType) -> Self {
        Self {
            a: input,
            b: input,
            c: output,
            d: output,
        }
    }
}

impl fmt::Display for DataTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {} + {} → {}", self.a, self.b, self.c, self.d)
    }
}
