//! The read-modify-write operations of every address space.

use crate::number::{Bf16, F16, Float, Pair, Value};

#[derive(Debug, Clone, Copy)]
pub(super) struct Atomic {
    pub(super) wide: bool,
    /// The new value, from the old one and the two operands.
    pub(super) update: fn(u64, u64, u64) -> u64,
}

macro_rules! atomic {
    ($type:ty, |$old:pat_param, $data:pat_param| $new:expr) => {
        atomic!($type, |$old, $data, _| $new)
    };
    ($type:ty, |$old:pat_param, $data:pat_param, $other:pat_param| $new:expr) => {
        Atomic {
            wide: <$type>::TYPE.is_wide(),
            update: |old, data, other| {
                let [$old, $data, $other] = [old, data, other].map(<$type>::from_raw);
                <$type>::raw($new)
            },
        }
    };
}

macro_rules! unsigned {
    ($verb:expr, $type:ty) => {
        match $verb {
            "swap" | "storexchg" => atomic!($type, |_, data| data),
            "cmpswap" | "cmpstore" => atomic!($type, |old, data, expected| if old == expected {
                data
            } else {
                old
            }),
            "cmpst" => atomic!($type, |old, expected, data| if old == expected {
                data
            } else {
                old
            }),
            "add" => atomic!($type, |old, data| old.wrapping_add(data)),
            "sub" => atomic!($type, |old, data| old.wrapping_sub(data)),
            "rsub" => atomic!($type, |old, data| data.wrapping_sub(old)),
            "csub" | "sub_clamp" => atomic!($type, |old, data| old.saturating_sub(data)),
            "cond_sub" => atomic!($type, |old, data| old.checked_sub(data).unwrap_or(old)),
            "min" => atomic!($type, |old, data| old.min(data)),
            "max" => atomic!($type, |old, data| old.max(data)),
            "and" => atomic!($type, |old, data| old & data),
            "or" => atomic!($type, |old, data| old | data),
            "xor" => atomic!($type, |old, data| old ^ data),
            "mskor" => atomic!($type, |old, clear, set| old & !clear | set),
            "inc" => atomic!($type, |old, limit| if old >= limit { 0 } else { old + 1 }),
            "dec" => atomic!($type, |old, limit| if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }),
            _ => return None,
        }
    };
}

macro_rules! float {
    ($verb:expr, $type:ty) => {
        match $verb {
            "add" => atomic!($type, |old, data| old + data),
            "cmpst" => atomic!($type, |old, expected, data| if old == expected {
                data
            } else {
                old
            }),
            "min" | "min_num" => atomic!($type, |old, data| old.min_num(data)),
            "max" | "max_num" => atomic!($type, |old, data| old.max_num(data)),
            "cmpswap" | "cmpstore" => atomic!($type, |old, data, expected| if old == expected {
                data
            } else {
                old
            }),
            _ => return None,
        }
    };
}

impl Atomic {
    /// Bytes that it changes.
    pub(super) fn size(self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    /// The operation called `name`, such as `add_u32`.
    pub(super) fn new(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('_')? {
            ("min", "i32") => atomic!(i32, |old, data| old.min(data)),
            ("max", "i32") => atomic!(i32, |old, data| old.max(data)),
            ("min", "i64") => atomic!(i64, |old, data| old.min(data)),
            ("max", "i64") => atomic!(i64, |old, data| old.max(data)),
            ("pk_add", "f16") => {
                atomic!(Pair<F16>, |old, data| Pair(old.0 + data.0, old.1 + data.1))
            }
            ("pk_add", "bf16") => atomic!(Pair<Bf16>, |old, data| Pair(
                add_bf16(old.0, data.0),
                add_bf16(old.1, data.1)
            )),
            (verb, "u32" | "b32") => unsigned!(verb, u32),
            (verb, "u64" | "b64") => unsigned!(verb, u64),
            (verb, "f32") => float!(verb, f32),
            (verb, "f64") => float!(verb, f64),
            _ => return None,
        })
    }
}

fn add_bf16(a: Bf16, b: Bf16) -> Bf16 {
    Bf16::from_f32(a.to_f32() + b.to_f32())
}
