//! The operations that must give Rust's very bits.

use rocarray::{Expr, Number, RocArray, bf16, f16};

use crate::support::*;

/// Runs up to eight operations on all of [`pairs`] in one kernel, and compares each with its form on the host.
macro_rules! compare {
    ($gpu:expr, $T:ty, |$a:ident, $b:ident| $($field:tt: $device:expr => $host:expr,)*) => {{
        let (left, right) = pairs::<$T>();
        let found = $gpu.map((&$gpu.up(&left), &$gpu.up(&right)), |$a, $b| ($($device,)*))?;
        $(
            #[allow(unused_variables, reason = "some operations have one operand")]
            let expected = Vec::from_iter(left.iter().zip(&right).map(|(&$a, &$b)| $host));
            assert_same(&$gpu.down(&found.$field), &expected, (stringify!($T), stringify!($device)));
        )*
    }};
}

/// The six comparisons, as the bits of a byte.
fn comparisons<T: Number>(a: Expr<T>, b: Expr<T>) -> Expr<u8> {
    let all = [
        a.eq(b),
        a.ne(b),
        a.lt(b),
        a.le(b),
        a.gt(b),
        a.ge(b),
        !a.lt(b) & a.ne(b) ^ a.eq(a),
    ];
    all.into_iter()
        .fold(Expr::constant(0), |bits, bit| bits << 1 | bit.cast::<u8>())
}

fn compared<T: Sample>(a: T, b: T) -> u8 {
    let is_less = a < b;
    let all = [
        a == b,
        a != b,
        is_less,
        a <= b,
        a > b,
        a >= b,
        !is_less & (a != b) ^ !a.is_nan(),
    ];
    all.into_iter()
        .fold(0, |bits, bit| bits << 1 | u8::from(bit))
}

macro_rules! integer_tests {
    ($($test:ident: $T:ty, $turn:literal;)*) => {$(
        #[test]
        fn $test() -> Outcome {
            for gpu in either($turn) {
                compare! { gpu, $T, |a, b|
                    0: (a + b) ^ (a - b) * 3 => a.wrapping_add(b) ^ a.wrapping_sub(b).wrapping_mul(3),
                    1: a * b + (a & b | !a) => a.wrapping_mul(b).wrapping_add(a & b | !a),
                    2: a / b => if b == 0 { 0 } else { a.wrapping_div(b) },
                    3: a % b => if b == 0 { a } else { a.wrapping_rem(b) },
                    4: a << b.cast::<u32>() => a.unbounded_shl(b as u32),
                    5: a >> b.cast::<u32>() => a.unbounded_shr(b as u32),
                    6: comparisons(a, b) => compared(a, b),
                    7: a.count_ones() << 16 | a.leading_zeros() << 8 | a.trailing_zeros()
                        => a.count_ones() << 16 | a.leading_zeros() << 8 | a.trailing_zeros(),
                }
                compare! { gpu, $T, |a, b|
                    0: a.min(b) ^ a.maximum(b).pow(5) => a.min(b) ^ a.max(b).wrapping_pow(5),
                    1: a.abs() ^ a.clamp(3, 60) => a.abs_diff(0) as $T ^ a.clamp(3, 60),
                    2: a.saturating_add(b) => a.saturating_add(b),
                    3: a.saturating_sub(b) => a.saturating_sub(b),
                    4: a.rem_euclid(b) ^ a.rotate_left(b.cast::<u32>())
                        => (if b == 0 { a } else { a.wrapping_rem_euclid(b) }) ^ a.rotate_left(b as u32),
                    5: a.cast::<i64>() ^ b.cast::<i8>().cast::<i64>() => a as i64 ^ i64::from(b as i8),
                    6: a.cast::<f32>() => a as f32,
                    7: a.cast::<bf16>() => <bf16 as Sample>::from_f64(a as f64),
                }
            }
            Ok(())
        }
    )*};
}

integer_tests! {
    i8_is_as_in_rust: i8, 0;
    u8_is_as_in_rust: u8, 1;
    i16_is_as_in_rust: i16, 1;
    u16_is_as_in_rust: u16, 0;
    i32_is_as_in_rust: i32, 0;
    u32_is_as_in_rust: u32, 1;
    i64_is_as_in_rust: i64, 1;
    u64_is_as_in_rust: u64, 0;
}

/// IEEE 754's `minimum`, or its `maximum`.
fn extreme<T: Sample>(a: T, b: T, wanted: std::cmp::Ordering) -> T {
    if a.is_nan() || (!b.is_nan() && a.order(&b) == wanted) {
        a
    } else {
        b
    }
}

/// `$W` is the type that `$T` is computed in.
macro_rules! float_tests {
    ($($test:ident: $T:ty, $W:ty, $turn:literal;)*) => {$(
        #[test]
        fn $test() -> Outcome {
            let (wide, round) = (|x: $T| x.to_f64() as $W, |x: $W| <$T as Sample>::from_f64(x.into()));
            for gpu in either($turn) {
                compare! { gpu, $T, |a, b|
                    0: a * b + a => round(wide(round(wide(a) * wide(b))) + wide(a)),
                    1: -a - b.abs() => round(-wide(a) - wide(b).abs()),
                    2: a / b => round(wide(a) / wide(b)),
                    3: a % b => round(wide(a) % wide(b)),
                    4: a.sqrt().copysign(b) => round(wide(a).sqrt().copysign(wide(b))),
                    5: a.mul_add(b, a) => round(wide(a).mul_add(wide(b), wide(a))),
                    6: comparisons(a, b) => compared(a, b),
                    7: a * b => round(wide(a) * wide(b)),
                }
                compare! { gpu, $T, |a, b|
                    0: a.minimum(b) => extreme(a, b, std::cmp::Ordering::Less),
                    1: a.maximum(b) => extreme(a, b, std::cmp::Ordering::Greater),
                    // Adding zero hides which zero was chosen, as Rust leaves that open.
                    2: a.min(b) - a.max(b) + <$T>::ZERO => round(wide(a).min(wide(b)) - wide(a).max(wide(b)) + 0.0),
                    3: a.round().cast::<f64>() + b.floor().cast::<f64>() => a.to_f64().round() + b.to_f64().floor(),
                    4: a.round_ties_even().cast::<f64>() + b.ceil().cast::<f64>()
                        => a.to_f64().round_ties_even() + b.to_f64().ceil(),
                    5: a.trunc() * b.signum() => round(wide(a).trunc() * wide(b).signum()),
                    6: a.is_finite().select::<$T>(a, b).to_bits() => (if a.is_finite() { a } else { b }).to_bits(),
                    7: a.is_infinite().cast::<u8>() * 2 + a.is_nan().cast::<u8>()
                        => u8::from(a.is_infinite()) * 2 + u8::from(a.is_nan()),
                }
                compare! { gpu, $T, |a, b|
                    0: a.cast::<i8>() ^ b.cast::<u8>().cast::<i8>() => a.to_f64() as i8 ^ b.to_f64() as u8 as i8,
                    1: a.cast::<i32>() ^ b.cast::<u32>().cast::<i32>() => a.to_f64() as i32 ^ b.to_f64() as u32 as i32,
                    2: a.cast::<i64>() => a.to_f64() as i64,
                    3: a.cast::<u64>() => a.to_f64() as u64,
                    4: a.cast::<f16>() => <f16 as Sample>::from_f64(a.to_f64()),
                    5: a.cast::<bf16>() => <bf16 as Sample>::from_f64(a.to_f64()),
                    6: a.cast::<f32>() => a.to_f64() as f32,
                    7: Expr::<$T>::from_bits(a.to_bits() >> 1).clamp(<$T>::ZERO, <$T>::ONE)
                        => <$T>::from_bits(a.to_bits() >> 1).clamp(<$T>::ZERO, <$T>::ONE),
                }
            }
            Ok(())
        }
    )*};
}

float_tests! {
    f16_is_as_in_rust: f16, f32, 0;
    bf16_is_as_in_rust: bf16, f32, 1;
    f32_is_as_in_rust: f32, f32, 0;
    f64_is_as_in_rust: f64, f64, 1;
}

/// Comparing floats would not show it, but a sort puts a negative NaN first. It is NVIDIA's instructions
/// that lose the sign.
#[test]
fn a_nan_has_the_sign_that_it_is_given() -> Outcome {
    let gpu: RocArray = gpu();
    macro_rules! check {
        ($($T:ty),*) => {$(
            let nans = gpu.up(&[<$T>::NAN.copysign(<$T>::ONE), <$T>::NAN.copysign(-<$T>::ONE)]);
            let signs = gpu.up(&[-<$T>::ONE, <$T>::ONE]);
            let found = gpu.map((&nans, &signs), |a, b| (-a, a.abs(), a.copysign(b), b.copysign(a)))?;
            let are_negative = <[_; 4]>::from(found)
                .map(|it| Vec::from_iter(gpu.down(&it).into_iter().map(<$T>::is_sign_negative)));
            let expected = [[true, false], [false, false], [true, false], [false, true]];
            assert_eq!(are_negative, expected, stringify!($T));
        )*};
    }
    check!(f16, bf16, f32, f64);
    Ok(())
}

#[test]
fn an_f64_beside_a_tie_is_rounded_to_a_half_type_once() -> Outcome {
    let gpu: RocArray = gpu();
    let ties = (0..0x7c00u16).step_by(7).flat_map(|bits| {
        let between = |decode: fn(u16) -> f64| decode(bits).midpoint(decode(bits + 1));
        [
            between(|it| f16::from_bits(it).into()),
            between(|it| bf16::from_bits(it).into()),
        ]
    });
    let values = Vec::from_iter(ties.flat_map(|tie| [tie.next_down(), tie, -tie.next_up()]));
    let (halves, brains) = gpu.map(&gpu.up(&values), |x| (x.cast::<f16>(), x.cast::<bf16>()))?;
    assert_same(
        &gpu.down(&halves),
        &Vec::from_iter(values.iter().copied().map(Sample::from_f64)),
        "f16",
    );
    assert_same(
        &gpu.down(&brains),
        &Vec::from_iter(values.iter().copied().map(Sample::from_f64)),
        "bf16",
    );
    Ok(())
}
