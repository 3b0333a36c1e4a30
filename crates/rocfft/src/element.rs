use std::fmt::Debug;

use hip::{Pod, f16};

use crate::sys::rocfft_precision;

/// The real type of a transform: `f16`, `f32` or `f64`. Sealed.
pub trait Float: Pod + Debug + Send + Sync + sealed::Sealed {
    /// rocFFT's code for the type.
    const PRECISION: rocfft_precision;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! floats {
    ($($type:ty => $precision:ident,)*) => {$(
        impl sealed::Sealed for $type {}

        impl Float for $type {
            const PRECISION: rocfft_precision = rocfft_precision::$precision;
        }
    )*};
}

floats! {
    f16 => rocfft_precision_half,
    f32 => rocfft_precision_single,
    f64 => rocfft_precision_double,
}

/// A [`Float`] as a value, which is its size in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    Half = 2,
    Single = 4,
    Double = 8,
}

impl Precision {
    pub(crate) fn of<T: Float>() -> Self {
        match T::PRECISION {
            f16::PRECISION => Self::Half,
            f32::PRECISION => Self::Single,
            _ => Self::Double,
        }
    }

    pub(crate) fn raw(self) -> rocfft_precision {
        match self {
            Self::Half => f16::PRECISION,
            Self::Single => f32::PRECISION,
            Self::Double => f64::PRECISION,
        }
    }

    pub(crate) fn size(self) -> usize {
        self as usize
    }

    /// Whether `value` can be rounded to the type at its full precision.
    pub(crate) fn holds(self, value: f64) -> bool {
        match self {
            Self::Half => value == 0.0 || f16::from_f64(value).is_normal(),
            Self::Single => value == 0.0 || (value as f32).is_normal(),
            Self::Double => true,
        }
    }
}
