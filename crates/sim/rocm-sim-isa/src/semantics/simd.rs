//! Compiles loops over lanes for AVX2, and uses them where the processor has it.
//!
//! A closure written inside a `target_feature` function has those features, and so has whatever
//! is inlined into it. The choice is thus made once, when an instruction is compiled.

use super::operation::{Inputs, RowFunction};
use super::{Context, Flow, Outcome, Step};
use crate::FaultKind;
use crate::wave::{Row, Wave};

/// Boxes `run`, which must be `#[inline(always)]`.
pub(super) fn step(
    run: impl Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync + 'static,
) -> Step {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the features.
        return unsafe { avx2::step(run) };
    }
    Box::new(run)
}

/// Boxes `run`, which must be `#[inline(always)]`. There is no portable copy, as one for each
/// operation would double the build time; callers go lane by lane instead.
pub(super) fn rows(
    run: impl Fn(&Inputs<'_>, &mut [Row; 2]) -> u32 + Send + Sync + 'static,
) -> Option<RowFunction> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the processor has the features.
    return avx2::is_available().then(|| unsafe { avx2::rows(run) });
    #[cfg(not(target_arch = "x86_64"))]
    Some(Box::new(run))
}

/// A step that calls `run`, which must be `#[inline(always)]`, for each half of the wave.
///
/// There is no loop, as the compiler would hoist so much out of it that waves of 32 lanes take
/// twice as long.
pub(super) fn step_by_half(
    run: impl Fn(&mut Wave, &mut Context<'_>, usize) -> Result<(), Box<FaultKind>>
    + Send
    + Sync
    + 'static,
) -> Step {
    step(
        #[inline(always)]
        move |wave, context| {
            run(wave, context, 0)?;
            if wave.is_wave64 {
                outlined(
                    #[inline(always)]
                    || run(wave, context, 1),
                )?;
            }
            Ok(Flow::Next)
        },
    )
}

/// Calls `run`, which must be `#[inline(always)]`, as a function of its own. This keeps a rare
/// path from slowing the common one.
#[inline(always)]
pub(crate) fn outlined<R>(run: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn portable<R>(run: impl FnOnce() -> R) -> R {
        run()
    }

    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the features.
        return unsafe { avx2::outlined(run) };
    }
    portable(run)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::sync::LazyLock;

    use super::{Context, Inputs, Outcome, Row, RowFunction, Step, Wave};

    #[inline]
    pub(super) fn is_available() -> bool {
        static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        });
        *IS_AVAILABLE
    }

    #[target_feature(enable = "avx2,fma,bmi1")]
    pub(super) fn step(
        run: impl Fn(&mut Wave, &mut Context<'_>) -> Outcome + Send + Sync + 'static,
    ) -> Step {
        Box::new(move |wave, context| run(wave, context))
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub(super) fn outlined<R>(run: impl FnOnce() -> R) -> R {
        run()
    }

    #[target_feature(enable = "avx2,fma,bmi1")]
    pub(super) fn rows(
        run: impl Fn(&Inputs<'_>, &mut [Row; 2]) -> u32 + Send + Sync + 'static,
    ) -> RowFunction {
        Box::new(move |inputs, outputs| run(inputs, outputs))
    }
}
