//! Numbers of any type on the host, as `f64`.

use half::{bf16, f16};
use hip::{F8E4M3, F8E5M2};
use hipblaslt::DataType;
use rand::RngExt;
use rand::rngs::StdRng;

/// The bytes of the nearest number of `data_type`.
pub(crate) fn encode(data_type: DataType, value: f64) -> Vec<u8> {
    match data_type {
        DataType::F32 => (value as f32).to_ne_bytes().into(),
        DataType::F64 => value.to_ne_bytes().into(),
        DataType::F16 => f16::from_f64(value).to_ne_bytes().into(),
        DataType::BF16 => bf16::from_f64(value).to_ne_bytes().into(),
        DataType::I8 => (value as i8).to_ne_bytes().into(),
        DataType::I32 => (value as i32).to_ne_bytes().into(),
        DataType::F8E4M3 => vec![F8E4M3::from_f32(value as f32).to_bits()],
        DataType::F8E5M2 => vec![F8E5M2::from_f32(value as f32).to_bits()],
        other => panic!("no device under test has {other}"),
    }
}

pub(crate) fn decode(data_type: DataType, bytes: &[u8]) -> Vec<f64> {
    use bytemuck::pod_read_unaligned as read;
    let number = |bytes: &[u8]| match data_type {
        DataType::F32 => read::<f32>(bytes).into(),
        DataType::F64 => read::<f64>(bytes),
        DataType::F16 => read::<f16>(bytes).into(),
        DataType::BF16 => read::<bf16>(bytes).into(),
        DataType::I8 => read::<i8>(bytes).into(),
        DataType::I32 => read::<i32>(bytes).into(),
        DataType::F8E4M3 => read::<F8E4M3>(bytes).into(),
        DataType::F8E5M2 => read::<F8E5M2>(bytes).into(),
        other => panic!("no device under test has {other}"),
    };
    bytes.chunks(data_type.size()).map(number).collect()
}

fn random(data_type: DataType, rng: &mut StdRng) -> f64 {
    match data_type {
        DataType::I8 | DataType::I32 => rng.random_range(-5..=5).into(),
        // Eighths sum exactly even in the short accumulators that fp8 units have.
        DataType::F8E4M3 | DataType::F8E5M2 => f64::from(rng.random_range(-8..=8)) / 8.0,
        _ => rng.random_range(-1.0..1.0),
    }
}

/// What kind of numbers the operands hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Values {
    Random,
    /// 10 ± 0.01.
    LargeMean,
    /// All 3.3, so that every rounding goes the same way.
    Constant,
    /// Times this.
    Scaled(f64),
    /// About one element of each operand is this, with either sign.
    Special(f64),
}

impl Values {
    /// One of the `len` elements of an operand.
    pub(crate) fn draw(self, data_type: DataType, len: usize, rng: &mut StdRng) -> f64 {
        let value = random(data_type, rng);
        match self {
            Self::LargeMean => 10.0 + value / 100.0,
            Self::Constant => 3.3,
            Self::Scaled(factor) => factor * value,
            Self::Special(special) if rng.random_range(0..len) == 0 => special.copysign(value),
            _ => value,
        }
    }
}

/// What storing `value` makes of it, if it is out of the type's range.
pub(crate) fn limited(data_type: DataType, value: f64) -> f64 {
    match data_type {
        DataType::I8 => value.clamp(-128.0, 127.0),
        DataType::F8E4M3 => value.clamp(-448.0, 448.0),
        DataType::F8E5M2 => value.clamp(-57344.0, 57344.0),
        _ => match decode(data_type, &encode(data_type, value))[0] {
            stored if stored.is_infinite() => stored,
            _ => value,
        },
    }
}

/// The gap between two neighbours of `data_type` near `value`, or a little more.
pub(crate) fn spacing(data_type: DataType, value: f64) -> f64 {
    let (mantissa_bits, least_exponent) = match data_type {
        DataType::I8 | DataType::I32 => return 0.0,
        DataType::F64 => (52, -1022),
        DataType::F32 => (23, -126),
        DataType::F16 => (10, -14),
        DataType::BF16 => (7, -126),
        DataType::F8E4M3 => (3, -6),
        DataType::F8E5M2 => (2, -14),
        other => panic!("no device under test has {other}"),
    };
    value.abs().max(2f64.powi(least_exponent)) / 2f64.powi(mantissa_bits)
}
