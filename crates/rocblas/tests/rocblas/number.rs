//! Each element type, to and from the `Complex<f64>` in which references are computed.

use rocblas::{Complex, Element, Scalar, bf16, f16};

pub(crate) type Exact = Complex<f64>;

pub(crate) trait Number: Element {
    /// The relative spacing of values.
    const EPSILON: f64;
    /// Random values are below this in each part.
    const RANGE: f64 = 1.0;

    /// The least positive value that has full precision, and the greatest.
    const LIMITS: [f64; 2] = [1.0; 2];
    const HAS_PARTS: bool = false;

    fn round(value: Exact) -> Self;

    fn exact(self) -> Exact;

    /// What fills memory that an operation must neither use nor change.
    fn poison() -> Self {
        Self::round(Exact::new(f64::NAN, f64::NAN))
    }
}

/// A type that has every operation.
pub(crate) trait Field: Number + Scalar<Real: Number> {}

impl<T: Number + Scalar<Real: Number>> Field for T {}

macro_rules! floats {
    ($($type:ty: $round:expr, $widen:path),*) => {$(
        impl Number for $type {
            const EPSILON: f64 = 1.0 / (1u64 << (<$type>::MANTISSA_DIGITS - 1)) as f64;
            const LIMITS: [f64; 2] = [$widen(<$type>::MIN_POSITIVE), $widen(<$type>::MAX)];

            fn round(value: Exact) -> Self {
                $round(value.re)
            }

            fn exact(self) -> Exact {
                f64::from(self).into()
            }
        }
    )*};
}

const fn widen(value: f32) -> f64 {
    value as f64
}

floats!(
    f32: |x| x as f32, widen,
    f64: |x| x, std::convert::identity,
    f16: f16::from_f64, f16::to_f64_const,
    bf16: bf16::from_f64, bf16::to_f64_const
);

impl<T: Number> Number for Complex<T>
where
    Self: Element,
{
    const EPSILON: f64 = T::EPSILON;
    const LIMITS: [f64; 2] = T::LIMITS;
    const HAS_PARTS: bool = true;

    fn round(value: Exact) -> Self {
        Self::new(T::round(value.re.into()), T::round(value.im.into()))
    }

    fn exact(self) -> Exact {
        Exact::new(self.re.exact().re, self.im.exact().re)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const EPSILON: f64 = 0.0;
            const RANGE: f64 = 129.0;

            fn round(value: Exact) -> Self {
                value.re as Self
            }

            fn exact(self) -> Exact {
                f64::from(self).into()
            }

            fn poison() -> Self {
                Self::MAX
            }
        }
    )*};
}

integers!(i8, i32);
