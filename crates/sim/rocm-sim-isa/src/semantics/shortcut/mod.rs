//! Quicker ways through the instructions that feed matrix products, on hosts with AVX2.
//!
//! A shortcut serves the usual case alone: all lanes are active, and every access is in bounds. In
//! any other it changes nothing, and the instruction's general step runs. So what an instruction means,
//! and how it faults, is still written in one place.

mod alu;
mod device;
mod lds;
mod offsets;
mod prefetch;
mod rows;
mod window;

pub(super) use self::prefetch::Strides;
use super::{Context, Flow, Step};
use crate::Arch;
use crate::decode::fields::Fields;
use crate::wave::Wave;

/// `general`, with a shortcut before it if the instruction has one.
pub(super) fn around(general: Step, arch: Arch, name: &str, fields: Fields, literal: u32) -> Step {
    let Some(avx2) = Avx2::detect() else {
        return general;
    };
    let general = General {
        step: general,
        avx2,
    };
    let chosen = match fields {
        Fields::Vector(fields) => alu::shortcut(general, name, &fields, literal),
        Fields::Lds(fields) => lds::shortcut(general, arch, name, fields),
        Fields::Buffer(fields) => device::buffer(general, arch, name, fields),
        Fields::Flat(fields) => device::global(general, name, fields),
        _ => Err(general),
    };
    chosen.unwrap_or_else(|general| general.step)
}

/// Proves that the processor has the instructions that shortcuts use.
#[derive(Debug, Clone, Copy)]
struct Avx2(());

impl Avx2 {
    fn detect() -> Option<Self> {
        let is_present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        is_present.then_some(Self(()))
    }
}

/// An instruction's general step.
struct General {
    step: Step,
    avx2: Avx2,
}

/// A step with a shortcut, or the general one back.
type Chosen = Result<Step, General>;

impl General {
    /// A step that first tries `shortcut` if all lanes are active. That must be `#[inline(always)]`, and
    /// return `None` if it did nothing.
    fn unless(
        self,
        shortcut: impl Fn(Avx2, &mut Wave, &mut Context<'_>) -> Option<()> + Send + Sync + 'static,
    ) -> Step {
        /// A closure has the features of the function in which it is written.
        #[target_feature(enable = "avx2,fma,f16c")]
        fn step(
            General { step, avx2 }: General,
            shortcut: impl Fn(Avx2, &mut Wave, &mut Context<'_>) -> Option<()> + Send + Sync + 'static,
        ) -> Step {
            Box::new(move |wave, context| {
                if is_full(wave) && shortcut(avx2, wave, context).is_some() {
                    return Ok(Flow::Next);
                }
                step(wave, context)
            })
        }
        // SAFETY: `self.avx2` proves that the processor has the features.
        unsafe { step(self, shortcut) }
    }
}

/// Calls `run`, which must be `#[inline(always)]`, for each half of a wave.
#[inline(always)]
fn by_half(is_wave64: bool, mut run: impl FnMut(usize)) {
    run(0);
    if is_wave64 {
        run(1);
    }
}

/// Whether all lanes are active.
#[inline(always)]
fn is_full(wave: &Wave) -> bool {
    wave.active(0) == !0 && (!wave.is_wave64 || wave.active(1) == !0)
}
