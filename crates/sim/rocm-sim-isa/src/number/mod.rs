//! The number formats of registers, and arithmetic that the host lacks.

pub(crate) mod division;
mod float;
pub(crate) mod fp8;
mod half;

pub(crate) use self::float::{Float, flush};
pub(crate) use self::half::{Bf16, F16};

/// What an operand holds, which decides its size, its constants and its modifiers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    None,
    /// A lane's bit of a mask, or the scalar condition code.
    Flag,
    B16,
    B32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    PackedB16,
    PackedF16,
    PackedBf16,
}

impl Type {
    pub(crate) const fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64)
    }

    pub(crate) const fn is_narrow(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::Bf16)
    }

    pub(crate) const fn is_packed(self) -> bool {
        matches!(self, Self::PackedB16 | Self::PackedF16 | Self::PackedBf16)
    }
}

/// A Rust type that stands for an operand.
pub(crate) trait Value: Copy + Send + Sync + 'static {
    const TYPE: Type;

    /// Reads the low bits.
    fn from_raw(bits: u64) -> Self;

    /// The bits, extended with zeros.
    fn raw(self) -> u64;
}

macro_rules! values {
    ($($rust:ty: $type:ident, |$bits:ident| $from:expr, |$value:ident| $raw:expr;)*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$type;

            #[inline(always)]
            fn from_raw($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                let $value = self;
                $raw.into()
            }
        }
    )*};
}

values! {
    bool: Flag, |bits| bits != 0, |value| value;
    u16: B16, |bits| bits as u16, |value| value;
    i16: B16, |bits| bits as i16, |value| value.cast_unsigned();
    u32: B32, |bits| bits as u32, |value| value;
    i32: B32, |bits| bits as i32, |value| value.cast_unsigned();
    u64: U64, |bits| bits, |value| value;
    i64: I64, |bits| bits.cast_signed(), |value| value.cast_unsigned();
    F16: F16, |bits| F16(bits as u16), |value| value.0;
    Bf16: Bf16, |bits| Bf16(bits as u16), |value| value.0;
    f32: F32, |bits| f32::from_bits(bits as u32), |value| value.to_bits();
    f64: F64, |bits| f64::from_bits(bits), |value| value.to_bits();
}

/// Two 16-bit values in one register, the low one first.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair<T>(pub(crate) T, pub(crate) T);

impl<T: Value> Value for Pair<T> {
    const TYPE: Type = match T::TYPE {
        Type::F16 => Type::PackedF16,
        Type::Bf16 => Type::PackedBf16,
        _ => Type::PackedB16,
    };

    #[inline(always)]
    fn from_raw(bits: u64) -> Self {
        Self(T::from_raw(bits), T::from_raw((bits as u32 >> 16).into()))
    }

    #[inline(always)]
    fn raw(self) -> u64 {
        (self.0.raw() as u32 | (self.1.raw() as u32) << 16).into()
    }
}
