//! HSA's system clock.

/// HIP passes nanoseconds where HSA asks for ticks, so a tick has to be one.
pub(crate) const TICKS_PER_SECOND: u64 = 1_000_000_000;

/// The time on `CLOCK_MONOTONIC`, which HIP also reads itself and compares with ours.
pub(crate) fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * TICKS_PER_SECOND + time.tv_nsec as u64
}
