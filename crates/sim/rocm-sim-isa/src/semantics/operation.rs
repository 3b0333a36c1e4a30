//! An ALU operation, written as a closure on one lane's values.
//!
//! The closure's types say how the operands are read: `|a: f32, b: i32| ..` takes a float and an
//! integer. A last `bool` argument is the lane's bit of the mask operand, or SCC; a `bool`
//! result, alone or after the value, goes to the mask destination, or to SCC.

use super::simd;
use crate::number::{Type, Value};
use crate::wave::{LANES, Row, join};

/// The sources of 32 lanes.
pub(super) struct Inputs<'a> {
    /// The low and high words of each source.
    pub(super) rows: [[&'a Row; 2]; 3],
    pub(super) flags: u32,
}

/// Computes the low and high words of 32 results, and returns their flags.
pub(super) type RowFunction = Box<dyn Fn(&Inputs<'_>, &mut [Row; 2]) -> u32 + Send + Sync>;
type LaneFunction = Box<dyn Fn(u64, u64, u64, bool) -> (u64, bool) + Send + Sync>;

pub(super) struct Operation {
    pub(super) inputs: [Type; 3],
    pub(super) output: Type,
    pub(super) writes_flag: bool,
    pub(super) lane: LaneFunction,
    rows: Option<RowFunction>,
}

impl Operation {
    #[inline(always)]
    pub(super) fn apply(&self, inputs: &Inputs<'_>, outputs: &mut [Row; 2], active: u32) -> u32 {
        match &self.rows {
            Some(rows) => rows(inputs, outputs),
            None => self.apply_by_lane(inputs, outputs, active),
        }
    }

    fn apply_by_lane(&self, inputs: &Inputs<'_>, outputs: &mut [Row; 2], active: u32) -> u32 {
        let mut flags = 0;
        for lane in crate::wave::lanes_of(active) {
            let [a, b, c] = inputs.rows.map(|[low, high]| join(low[lane], high[lane]));
            let (value, flag) = (self.lane)(a, b, c, inputs.flags & 1 << lane != 0);
            outputs[0][lane] = value as u32;
            outputs[1][lane] = (value >> 32) as u32;
            flags |= u32::from(flag) << lane;
        }
        flags
    }
}

/// An operation that is scalar, rare, or not worth vectorising.
pub(super) fn plain<A, F: Function<A>>(function: F) -> Operation {
    Operation {
        inputs: F::INPUTS,
        output: F::Output::TYPE,
        writes_flag: F::Output::HAS_FLAG,
        lane: Box::new(move |a, b, c, flag| function.call(a, b, c, flag).split()),
        rows: None,
    }
}

/// An operation with a vectorised loop of its own.
pub(super) fn fast<A, F: Function<A>>(function: F) -> Operation {
    let rows = simd::rows(
        #[inline(always)]
        move |inputs, outputs| all_lanes(function, inputs.rows, inputs.flags, outputs),
    );
    Operation {
        rows,
        ..plain(function)
    }
}

#[inline(always)]
fn all_lanes<A, F: Function<A>>(
    function: F,
    [a, b, c]: [[&Row; 2]; 3],
    flags: u32,
    outputs: &mut [Row; 2],
) -> u32 {
    let mut mask = 0;
    for lane in 0..LANES {
        let read = |[low, high]: [&Row; 2]| join(low[lane], high[lane]);
        let (value, flag) = function
            .call(read(a), read(b), read(c), flags & 1 << lane != 0)
            .split();
        if const { !matches!(F::Output::TYPE, Type::None) } {
            outputs[0][lane] = value as u32;
        }
        if const { F::Output::TYPE.is_wide() } {
            outputs[1][lane] = (value >> 32) as u32;
        }
        mask |= u32::from(flag) << lane;
    }
    mask
}

/// What a lane's closure may return.
pub(super) trait Output {
    const TYPE: Type;
    const HAS_FLAG: bool;

    fn split(self) -> (u64, bool);
}

impl<T: Value> Output for T {
    const TYPE: Type = if Self::HAS_FLAG {
        Type::None
    } else {
        <T as Value>::TYPE
    };
    const HAS_FLAG: bool = matches!(<T as Value>::TYPE, Type::Flag);

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.raw(), Self::HAS_FLAG && self.raw() != 0)
    }
}

impl<T: Value> Output for (T, bool) {
    const TYPE: Type = <T as Value>::TYPE;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.raw(), self.1)
    }
}

/// A closure whose arguments are the tuple `Arguments`.
pub(super) trait Function<Arguments>: Copy + Send + Sync + 'static {
    const INPUTS: [Type; 3];
    type Output: Output;

    fn call(self, a: u64, b: u64, c: u64, flag: bool) -> Self::Output;
}

#[inline(always)]
fn argument<T: Value>(bits: u64, flag: bool) -> T {
    T::from_raw(if const { matches!(<T as Value>::TYPE, Type::Flag) } {
        flag.into()
    } else {
        bits
    })
}

macro_rules! functions {
    ($(($($type:ident $index:tt),*) $inputs:expr;)*) => {$(
        impl<F, R: Output, $($type: Value),*> Function<($($type,)*)> for F
        where
            F: Fn($($type),*) -> R + Copy + Send + Sync + 'static,
        {
            const INPUTS: [Type; 3] = $inputs;
            type Output = R;

            #[inline(always)]
            fn call(self, a: u64, b: u64, c: u64, flag: bool) -> R {
                self($(argument((a, b, c, 0).$index, flag)),*)
            }
        }
    )*};
}

functions! {
    (A 0) [<A as Value>::TYPE, Type::None, Type::None];
    (A 0, B 1) [<A as Value>::TYPE, <B as Value>::TYPE, Type::None];
    (A 0, B 1, C 2) [<A as Value>::TYPE, <B as Value>::TYPE, <C as Value>::TYPE];
    (A 0, B 1, C 2, D 3) [<A as Value>::TYPE, <B as Value>::TYPE, <C as Value>::TYPE];
}
