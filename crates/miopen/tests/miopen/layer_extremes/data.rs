//! The kinds of hard data.

use half::{bf16, f16};
use rand::RngExt;
use rand::rngs::StdRng;

use crate::support::Number;

pub(super) trait Float: Number {
    const EPSILON: f64;
    const MIN_POSITIVE: f64;
    const MAX: f64;
}

impl Float for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const MIN_POSITIVE: f64 = f32::MIN_POSITIVE as f64;
    const MAX: f64 = f32::MAX as f64;
}

macro_rules! half_float {
    ($($type:ty),*) => {$(
        impl Float for $type {
            const EPSILON: f64 = <$type>::EPSILON.to_f64_const();
            const MIN_POSITIVE: f64 = <$type>::MIN_POSITIVE.to_f64_const();
            const MAX: f64 = <$type>::MAX.to_f64_const();
        }
    )*};
}
half_float!(f16, bf16);

#[derive(Debug, Clone, Copy)]
pub(super) enum Data {
    /// A mean, and how far values lie from it.
    Around(f64, f64),
    /// Values that differ in their last four bits.
    Crowded,
    Constant(f64),
    /// Up to this share of the largest finite value, with either sign.
    Huge(f64),
    /// Around the smallest normal value.
    Tiny,
    /// Every size from tiny to huge.
    Wide,
    /// From 0 to 20, in order.
    Rising,
    /// Ordinary values after this one.
    First(f64),
    /// Ordinary values, and this one in a few places.
    With(f64),
}

impl Data {
    pub(super) const ORDINARY: Self = Self::Around(0.0, 3.0);

    /// Sums of a few of these stay finite.
    pub(super) const HARD: [Self; 16] = [
        Self::ORDINARY,
        Self::Around(100.0, 0.01),
        Self::Around(10_000.0, 1.0),
        Self::Around(0.0, 100.0),
        Self::Crowded,
        Self::Constant(33.3),
        Self::Constant(0.0),
        Self::Constant(f64::NEG_INFINITY),
        Self::Constant(f64::INFINITY),
        Self::Huge(0.125),
        Self::Tiny,
        Self::Wide,
        Self::First(30_000.0),
        Self::With(f64::NEG_INFINITY),
        Self::With(f64::INFINITY),
        Self::With(f64::NAN),
    ];

    /// What goes wrong when there is much of it.
    pub(super) const FOR_LONG: [Self; 3] = [Self::Crowded, Self::Constant(0.3), Self::Rising];

    /// Also values whose differences overflow.
    pub(super) fn all() -> Vec<Self> {
        [&Self::HARD[..], &[Self::Huge(1.0)]].concat()
    }

    pub(super) fn generate<T: Float>(self, len: usize, rng: &mut StdRng) -> Vec<f64> {
        let element = |i: usize| {
            let unit: f64 = rng.random_range(-1.0..1.0);
            match self {
                Self::Around(mean, spread) => mean + spread * unit,
                Self::Crowded => 1000.0 * (1.0 + 8.0 * T::EPSILON * unit),
                Self::Constant(value) => value,
                Self::Huge(share) => share * T::MAX * unit,
                Self::Tiny => 4.0 * T::MIN_POSITIVE * unit,
                Self::Wide => {
                    let range = T::MAX / 8.0 / T::MIN_POSITIVE;
                    (T::MIN_POSITIVE * range.powf(unit.abs())).copysign(unit)
                }
                Self::Rising => 20.0 * i as f64 / len as f64,
                Self::First(value) if i == 0 => value,
                Self::With(value) if [0, len / 3, len / 3 + 2].contains(&i) => value,
                Self::First(_) | Self::With(_) => 3.0 * unit,
            }
        };
        (0..len).map(element).collect()
    }
}
