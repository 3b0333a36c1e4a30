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
