//! The two loops in which a product spends its time, for each kind of host.

use super::Product;
use super::line::{Line, SIDE, each};
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};
use crate::number::F16;
use crate::semantics::{Context, Flow, Outcome, Step};
use crate::wave::Wave;

/// A set of vector instructions. A value proves that this processor has them.
pub(super) trait Host: Copy {
    /// Converts the low and the high `f16` of each word.
    fn widen(self, words: &Line<u32>, halves: &mut [Line<f32>; 2]);

    /// Adds the product of the columns `a` and the rows `b` to `sums`.
    fn multiply(self, a: &[Line<f32>], b: &[Line<f32>], sums: &mut [Line<f32>; SIDE]);
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Kind {
    /// Those that this processor has, the fastest first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Self::Avx2),
            Some(Self::Portable),
        ]
        .into_iter()
        .flatten()
    }

    pub(super) fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// The step that runs the first of `products` in waves of 32 lanes, and the last in waves of 64.
    pub(super) fn step(self, products: Vec<Product>) -> Step {
        match self {
            Self::Portable => {
                Box::new(move |wave, context| run(Portable, &products, wave, context))
            }
            // SAFETY: `host` proves that the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(host) => unsafe { host.step(products) },
            // SAFETY: `host` proves that the processor has the features.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(host) => unsafe { host.step(products) },
        }
    }
}

#[inline(always)]
pub(super) fn run(
    host: impl Host,
    products: &[Product],
    wave: &mut Wave,
    context: &mut Context,
) -> Outcome {
    let index = usize::from(wave.is_wave64).min(products.len() - 1);
    products[index].run(host, wave, &mut context.matrix);
    Ok(Flow::Next)
}

#[derive(Debug, Clone, Copy)]
struct Portable;

impl Host for Portable {
    #[inline(always)]
    fn widen(self, words: &Line<u32>, halves: &mut [Line<f32>; 2]) {
        *halves = [0, 16].map(|shift| each(|lane| F16((words[lane] >> shift) as u16).to_f32()));
    }

    #[inline(always)]
    fn multiply(self, a: &[Line<f32>], b: &[Line<f32>], sums: &mut [Line<f32>; SIDE]) {
        super::multiply(a, b, sums);
    }
}
