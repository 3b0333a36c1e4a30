//! 8-bit floats: the two formats of the Open Compute Project, and the two of gfx942.

use super::F16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fp8 {
    /// `fp8` in mnemonics. It has no infinities.
    E4M3,
    /// `bf8` in mnemonics.
    E5M2,
    /// gfx942's `fp8`. It is finite, has one zero, and has its only NaN in the place of -0.
    E4M3Fnuz,
    /// gfx942's `bf8`, likewise.
    E5M2Fnuz,
}

const FNUZ_NAN: u8 = 0x80;

impl Fp8 {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name {
            "fp8" => Some(Self::E4M3),
            "bf8" => Some(Self::E5M2),
            "fp8fnuz" => Some(Self::E4M3Fnuz),
            "bf8fnuz" => Some(Self::E5M2Fnuz),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn decode(self, byte: u8) -> f32 {
        let byte = u16::from(byte);
        match self {
            Self::E4M3 if byte & 0x7f == 0x7f => f32::NAN,
            Self::E4M3 => F16((byte & 0x80) << 8 | (byte & 0x7f) << 7).to_f32() * 256.0,
            Self::E5M2 => F16(byte << 8).to_f32(),
            _ if byte == FNUZ_NAN.into() => f32::NAN,
            Self::E4M3Fnuz => F16((byte & 0x80) << 8 | (byte & 0x7f) << 7).to_f32() * 128.0,
            // The greatest exponent, which `F16` keeps for infinities, is read as one less.
            Self::E5M2Fnuz if byte & 0x7c == 0x7c => F16((byte - 4) << 8).to_f32(),
            Self::E5M2Fnuz => F16(byte << 8).to_f32() * 0.5,
        }
    }

    /// Rounds to nearest, ties to even. Overflow gives infinity or, failing that, NaN.
    pub(crate) fn encode(self, value: f32) -> u8 {
        self.encode_by(value, f64::round_ties_even)
    }

    /// Rounds up or down, as the high bits of `random` decide.
    pub(crate) fn encode_stochastic(self, value: f32, random: u32) -> u8 {
        let kept = random >> (9 + self.fraction_bits());
        let noise = f64::from(kept) / f64::from(1 << (23 - self.fraction_bits()));
        self.encode_by(value, |steps| (steps + noise).floor())
    }

    fn fraction_bits(self) -> i32 {
        match self {
            Self::E4M3 | Self::E4M3Fnuz => 3,
            Self::E5M2 | Self::E5M2Fnuz => 2,
        }
    }

    fn encode_by(self, value: f32, round: impl Fn(f64) -> f64) -> u8 {
        let (least_exponent, overflow, nan) = match self {
            Self::E4M3 => (-6, 0x7f, 0x7f),
            Self::E5M2 => (-14, 0x7c, 0x7e),
            Self::E4M3Fnuz => (-7, FNUZ_NAN.into(), FNUZ_NAN),
            Self::E5M2Fnuz => (-15, FNUZ_NAN.into(), FNUZ_NAN),
        };
        let exponent = ((value.abs().to_bits() >> 23).cast_signed() - 127).max(least_exponent);
        let steps = round(libm::scalbn(
            value.abs().into(),
            self.fraction_bits() - exponent,
        ));
        let code =
            ((exponent - least_exponent) << self.fraction_bits()).saturating_add(steps as i32);
        let magnitude = if value.is_nan() {
            nan
        } else {
            code.min(overflow) as u8
        };
        let has_sign = magnitude != 0 || nan != FNUZ_NAN;
        magnitude | u8::from(has_sign && value.is_sign_negative()) << 7
    }
}
