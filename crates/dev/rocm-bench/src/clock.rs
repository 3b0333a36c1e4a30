use std::time::{Duration, Instant};

use anyhow::Result;

/// What a measurement counts.
#[derive(Debug, Clone, Copy)]
pub enum Clock {
    /// The time until the device has finished too.
    Elapsed,
    /// The CPU time of the calling thread, without its wait for the device.
    CallingThread,
    /// The same for all threads together.
    Process,
}

impl Clock {
    /// The seconds that one `step` takes, out of `count` in a row followed by `finish`.
    pub fn time<S: ?Sized>(
        self,
        subject: &mut S,
        count: u32,
        mut step: impl FnMut(&mut S) -> Result<()>,
        finish: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<f64> {
        let (cpu_start, start) = (self.cpu_time(), Instant::now());
        for _ in 0..count {
            step(subject)?;
        }
        let busy = self.cpu_time() - cpu_start;
        finish(subject)?;
        let total = match self {
            Self::Elapsed => start.elapsed(),
            Self::CallingThread | Self::Process => busy,
        };
        Ok(total.as_secs_f64() / f64::from(count))
    }

    fn cpu_time(self) -> Duration {
        let clock = match self {
            Self::Process => libc::CLOCK_PROCESS_CPUTIME_ID,
            Self::Elapsed | Self::CallingThread => libc::CLOCK_THREAD_CPUTIME_ID,
        };
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: the output outlives the call.
        let status = unsafe { libc::clock_gettime(clock, &mut time) };
        assert_eq!(status, 0, "every Linux has this clock");
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
