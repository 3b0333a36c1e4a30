//! The four 8-bit floating-point formats.

use std::cmp::Ordering;
use std::fmt;

/// How a format lays out its seven bits of magnitude.
#[derive(Clone, Copy)]
struct Format {
    mantissa_bits: u32,
    bias: i32,
    /// The magnitude bits of the largest finite number.
    max: u8,
    specials: Specials,
}

#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// Magnitudes above `max` are NaN.
    Nan,
    /// The first magnitude above `max` is infinity, and the rest are NaN.
    InfinityAndNan,
    /// What would be negative zero is NaN.
    UnsignedZero,
}

const SIGN: u8 = 0x80;

impl Format {
    fn decode(self, bits: u8) -> f32 {
        let magnitude = bits & !SIGN;
        let value = match self.specials {
            Specials::UnsignedZero if bits == SIGN => f32::NAN,
            Specials::InfinityAndNan if magnitude == self.max + 1 => f32::INFINITY,
            _ if magnitude > self.max => f32::NAN,
            _ => {
                // Subnormals share the spacing of the first binade.
                let binade = (magnitude >> self.mantissa_bits).max(1) - 1;
                f32::from(magnitude - (binade << self.mantissa_bits)) * self.spacing(binade)
            }
        };
        if bits & SIGN == 0 { value } else { -value }
    }

    /// The distance between neighbours in a binade, counted from the smallest normal number's.
    fn spacing(self, binade: u8) -> f32 {
        let exponent = i32::from(binade) + 1 - self.bias - self.mantissa_bits.cast_signed();
        f32::from_bits((exponent + 127).cast_unsigned() << 23)
    }

    fn encode(self, value: f32) -> u8 {
        let unsigned_zero = self.specials == Specials::UnsignedZero;
        if value.is_nan() {
            return if unsigned_zero { SIGN } else { !SIGN };
        }
        let size = value.abs().min(self.decode(self.max));
        let exponent = (size.to_bits() >> 23).cast_signed() - 127;
        let binade = (exponent + self.bias - 1).max(0) as u8;
        // Rounding up to the next binade carries into the exponent bits.
        let magnitude =
            (binade << self.mantissa_bits) + (size / self.spacing(binade)).round_ties_even() as u8;
        let negative = value.is_sign_negative() && !(unsigned_zero && magnitude == 0);
        if negative {
            SIGN | magnitude
        } else {
            magnitude
        }
    }
}

macro_rules! formats {
    ($($(#[$attribute:meta])* $name:ident = ($mantissa_bits:literal, $bias:literal, $max:literal, $specials:ident);)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        // SAFETY: a transparent byte.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: a transparent byte, for which any bits are valid.
        unsafe impl bytemuck::Pod for $name {}

        impl $name {
            const FORMAT: Format =
                Format { mantissa_bits: $mantissa_bits, bias: $bias, max: $max, specials: Specials::$specials };

            /// The largest finite number.
            pub const MAX: Self = Self($max);

            /// The number with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The number's bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest finite number, ties to even. NaN stays NaN.
            pub fn from_f32(value: f32) -> Self {
                Self(Self::FORMAT.encode(value))
            }

            /// The same number, exactly.
            pub fn to_f32(self) -> f32 {
                Self::FORMAT.decode(self.0)
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                value.to_f32().into()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

formats! {
    /// OCP fp8 with 4 bits of exponent, up to 448: `__hip_fp8_e4m3`. gfx950 and gfx12 use it.
    ///
    /// The same bits mean another number in the FNUZ formats, so those are other types.
    ///
    /// ```
    /// use hip::{F8E4M3, F8E4M3Fnuz};
    ///
    /// assert_eq!(F8E4M3::from_bits(0x38).to_f32(), 1.0);
    /// assert_eq!(F8E4M3Fnuz::from_bits(0x38).to_f32(), 0.5);
    /// assert_eq!(F8E4M3::from_f32(1e6).to_f32(), 448.0);
    /// ```
    F8E4M3 = (3, 7, 0x7e, Nan);
    /// OCP fp8 with 5 bits of exponent, up to 57344: `__hip_fp8_e5m2`. gfx950 and gfx12 use it.
    F8E5M2 = (2, 15, 0x7b, InfinityAndNan);
    /// FNUZ fp8 with 4 bits of exponent, up to 240: `__hip_fp8_e4m3_fnuz`. gfx942 uses it.
    F8E4M3Fnuz = (3, 8, 0x7f, UnsignedZero);
    /// FNUZ fp8 with 5 bits of exponent, up to 57344: `__hip_fp8_e5m2_fnuz`. gfx942 uses it.
    F8E5M2Fnuz = (2, 16, 0x7f, UnsignedZero);
}
