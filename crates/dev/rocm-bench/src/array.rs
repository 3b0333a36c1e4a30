//! What a call of `rocarray` costs the host.

use anyhow::{Result, ensure};
use rocarray::RocArray;

use crate::kernel::{Launcher, Repeats};
use crate::{Comparison, Target, Unit, ours};

/// Adds two vectors of 1,000 elements into a third, against `raw`'s launch of a kernel that does the like.
pub fn compare_small_call(
    repeats: Repeats,
    raw: &mut dyn Launcher,
    target: Target,
) -> Result<bool> {
    let Repeats {
        clock,
        rounds,
        batch,
    } = repeats;
    let gpu = RocArray::new(ours::new_stream()?);
    let (a, b, mut sum) = (
        gpu.full(1000, 1f32)?,
        gpu.full(1000, 2f32)?,
        gpu.full(1000, 0f32)?,
    );
    let add = |sum: &mut hip::HipSlice<f32>| Ok(gpu.update((sum, &a, &b), |_, a, b| a + b)?);
    add(&mut sum)?;
    ensure!(
        gpu.stream().clone_dtoh(&sum)? == [3.0; 1000],
        "the sums are wrong"
    );
    Comparison::new(Unit::Microseconds, rounds)
        .with("raw", || {
            clock.time(raw, batch, Launcher::launch, Launcher::synchronize)
        })
        .with("ours", || {
            clock.time(&mut sum, batch, add, |_| Ok(gpu.stream().synchronize()?))
        })
        .ratio("ours", "raw", target)
        .run()
}
