//! The types of candle's tensors.

use bytemuck::Pod;
use half::{bf16, f16};

pub(super) trait Element: Pod {
    /// How candle's kernels name it.
    const NAME: &str;
    /// The largest relative error of rounding to it.
    const ROUNDING: f64;

    fn nearest(value: f64) -> Self;
    fn exact(self) -> f64;
}

macro_rules! element {
    ($($type:ident, $digits:literal, $nearest:expr;)*) => {$(
        impl Element for $type {
            const NAME: &str = stringify!($type);
            const ROUNDING: f64 = 1.0 / (1u64 << $digits) as f64;

            fn nearest(value: f64) -> Self {
                $nearest(value)
            }

            fn exact(self) -> f64 {
                self.into()
            }
        }
    )*};
}

element! {
    f64, 53, |value| value;
    f32, 24, |value| value as f32;
    f16, 11, |value| f16::from_f64(round_to(value, 11, -14));
    bf16, 8, |value| bf16::from_f64(round_to(value, 8, -126));
    u32, 63, |value| value as u32;
    u8, 63, |value| value as u8;
}

/// Rounds once to so many digits. `half` alone may round twice, by way of `f32`.
fn round_to(value: f64, digits: i32, min_exponent: i32) -> f64 {
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    let step = 2f64.powi(exponent.max(min_exponent) + 1 - digits);
    (value / step).round_ties_even() * step
}

/// OCP's E4M3, by its definition.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct E4M3(u8);

impl Element for E4M3 {
    const NAME: &str = "f8_e4m3";
    const ROUNDING: f64 = 1.0 / 16.0;

    fn nearest(value: f64) -> Self {
        let rounded = round_to(value.clamp(-448.0, 448.0), 4, -6);
        (0..=255)
            .map(Self)
            .find(|code| code.exact() == rounded)
            .unwrap()
    }

    fn exact(self) -> f64 {
        let (exponent, fraction) = (i32::from(self.0 >> 3 & 15), f64::from(self.0 & 7) / 8.0);
        let size = match exponent {
            _ if self.0 & 0x7f == 0x7f => f64::NAN,
            0 => fraction / 64.0,
            _ => (1.0 + fraction) * 2f64.powi(exponent - 7),
        };
        if self.0 < 128 { size } else { -size }
    }
}
