//! Transforms on the host, to compare with.

use std::f64::consts::TAU;

use rocfft::Complex;
use rustfft::{FftDirection, FftPlanner};

/// Transforms each row-major array of `shape` in `data`, one axis after another, accurately enough to
/// judge a transform in `T`.
///
/// For a length with a large prime factor, `rustfft` errs by as much as is allowed for `f64`: by up to
/// 18 ε of the result's root mean square at 4,099. Those lengths are summed by the definition instead.
pub(crate) fn transform<T>(
    mut data: Vec<Complex<f64>>,
    shape: &[usize],
    direction: FftDirection,
) -> Vec<Complex<f64>> {
    let mut step = 1;
    for &length in shape.iter().rev() {
        let fft = FftPlanner::new().plan_fft(length, direction);
        let is_summed = size_of::<T>() == size_of::<f64>() && has_large_prime_factor(length);
        for block in data.chunks_mut(length * step) {
            for start in 0..step {
                let mut line = Vec::from_iter(block[start..].iter().step_by(step).copied());
                match is_summed {
                    true => line = by_definition(&line, direction),
                    false => fft.process(&mut line),
                }
                for (place, z) in block[start..].iter_mut().step_by(step).zip(line) {
                    *place = z;
                }
            }
        }
        step *= length;
    }
    data
}

fn has_large_prime_factor(mut length: usize) -> bool {
    for factor in 2..=17 {
        while length.is_multiple_of(factor) {
            length /= factor;
        }
    }
    length > 1
}

/// It takes quadratic time. Kahan's summation keeps the error from growing with the length.
fn by_definition(line: &[Complex<f64>], direction: FftDirection) -> Vec<Complex<f64>> {
    let n = line.len();
    let turn = match direction {
        FftDirection::Forward => -TAU,
        FftDirection::Inverse => TAU,
    };
    // Angles are taken from the nearer end, where they are rounded less.
    let steps = (0..n).map(|k| k as f64 - if 2 * k > n { n as f64 } else { 0.0 });
    let roots = Vec::from_iter(steps.map(|k| Complex::cis(turn * k / n as f64)));
    let element = |k: usize| {
        let (mut sum, mut excess) = (Complex::ZERO, Complex::ZERO);
        for (j, x) in line.iter().enumerate() {
            let term = x * roots[j * k % n] - excess;
            let next: Complex<f64> = sum + term;
            (sum, excess) = (next, (next - sum) - term);
        }
        sum
    };
    (0..n).map(element).collect()
}
