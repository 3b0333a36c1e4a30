//! The functions that are approximated, against the host's in `f64`.

use rocarray::{Expr, Float, RocArray, f16};

use crate::support::*;

/// The loosest bound that OpenCL and CUDA give for these functions is 16 units in the last place.
const UNITS: f64 = 16.0;

type Function<T> = (
    &'static str,
    fn(Expr<T>, Expr<T>) -> Expr<T>,
    fn(f64, f64) -> f64,
);

macro_rules! functions {
    ($($name:ident),*; $($binary:ident),*) => {
        vec![
            $((stringify!($name), |x, _| x.$name(), |x, _| x.$name()),)*
            $((stringify!($binary), |x, y| x.$binary(y), f64::$binary),)*
            ("rsqrt", |x, _| x.rsqrt(), |x, _| x.sqrt().recip()),
            ("powi", |x, _| x.powi(-3), |x, _| x.powi(-3)),
            ("asinh", |x, _| x.asinh(), |x, _| libm::asinh(x)),
            ("acosh", |x, _| x.acosh(), |x, _| libm::acosh(x)),
            ("atanh", |x, _| x.atanh(), |x, _| libm::atanh(x)),
            ("erf", |x, _| x.erf(), |x, _| libm::erf(x)),
            ("erfc", |x, _| x.erfc(), |x, _| libm::erfc(x)),
        ]
    };
}

fn all_functions<T: Float + Sample>(gpu: &RocArray) -> Outcome {
    let functions: Vec<Function<T>> = functions! {
        cbrt, exp, exp2, exp_m1, ln, log2, log10, ln_1p, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, recip;
        powf, atan2, hypot
    };
    let mut random = random(2);
    let mut draw = |len| {
        let ordinary = (0..len)
            .map(|_| random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-8..7)));
        Vec::from_iter(
            ordinary
                .chain([0.0, 1.0, -1.0, f64::INFINITY, f64::NAN])
                .map(T::from_f64),
        )
    };
    let (xs, ys) = (draw(500), draw(500));
    let (x, y) = (gpu.up(&xs), gpu.up(&ys));
    let (epsilon, least) = match size_of::<T>() {
        2 => (f16::EPSILON.to_f64() / UNITS, f16::MIN_POSITIVE.to_f64()),
        4 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };

    // One kernel has them all, and an argument chooses.
    for (chosen, (name, _, reference)) in functions.iter().enumerate() {
        let found = gpu.map((&x, &y), |x, y| {
            let chosen = Expr::from(chosen);
            let choose = |other, (function, index): (&Function<T>, usize)| {
                chosen
                    .eq(Expr::constant(index))
                    .select(function.1(x, y), other)
            };
            functions.iter().zip(0..).fold(x, choose)
        })?;
        for ((found, x), y) in gpu.down(&found).into_iter().zip(&xs).zip(&ys) {
            let (found, expected) = (
                found.to_f64(),
                T::from_f64(reference(x.to_f64(), y.to_f64())).to_f64(),
            );
            // A power of a half type is rounded at each of its three steps, and its cube may be subnormal.
            if *name == "powi" && size_of::<T>() == 2 && !(0.1..20.0).contains(&x.to_f64().abs()) {
                continue;
            }
            let steps = if *name == "powi" { 3.0 } else { 1.0 };
            let is_close =
                (found - expected).abs() <= steps * UNITS * epsilon * expected.abs().max(least);
            let agrees = found == expected
                || (found.is_nan() && expected.is_nan())
                || (is_close && expected.is_finite());
            assert!(agrees, "{name}({x:?}, {y:?}) is {found}, not {expected}");
        }
    }
    Ok(())
}

#[test]
fn each_function_is_accurate() -> Outcome {
    for_types!(all_functions: f32, f64, f16)
}
