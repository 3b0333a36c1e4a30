//! A kernel so small that launching it is all the work.

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{Clock, Comparison, Unit};

/// The kernel `add`, in the language that HIP and CUDA share.
pub const SOURCE: &str = r#"
    extern "C" __global__ void add(const float* a, const float* b, float* sum, unsigned len) {
        if (threadIdx.x < len) sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
    }"#;

/// The length of each buffer, and the size of the one block.
pub const LEN: u32 = 32;

/// The `f32`s in a temporary buffer: 1 MiB.
pub const TEMPORARY_LEN: usize = 1 << 18;

/// The buffers `a` and `b`.
pub fn inputs() -> [Vec<f32>; 2] {
    let mut random = StdRng::seed_from_u64(1);
    [(); 2].map(|()| (0..LEN).map(|_| random.random()).collect())
}

/// A stream of its own, the kernel and its three buffers, behind one API.
pub trait Launcher: Send {
    /// Prepares the calling thread, if the API leaves that to its user.
    fn enter(&mut self) -> Result<()> {
        Ok(())
    }
    /// Queues the kernel.
    fn launch(&mut self) -> Result<()>;
    /// Allocates a temporary buffer, and frees it.
    fn allocate_and_free(&mut self) -> Result<()>;
    /// Allocates a temporary buffer, queues the kernel with it as `sum`, and frees it.
    fn launch_into_temporary(&mut self) -> Result<()>;
    /// Waits for the stream.
    fn synchronize(&mut self) -> Result<()>;
    /// Downloads `sum`.
    fn sum(&mut self) -> Result<Vec<f32>>;
}

/// A launcher and the name of its API.
pub type Named = (&'static str, Box<dyn Launcher>);

/// Fails unless the kernel has run, and was right.
pub fn verify(launcher: &mut dyn Launcher) -> Result<()> {
    let [a, b] = inputs();
    let expected = a.iter().zip(b).map(|(a, b)| a + b);
    ensure!(expected.eq(launcher.sum()?), "the sums are wrong");
    Ok(())
}

/// How many times an operation is timed.
#[derive(Debug, Clone, Copy)]
pub struct Repeats {
    /// What is counted.
    pub clock: Clock,
    /// Samples for each contender.
    pub rounds: usize,
    /// Operations in a sample.
    pub batch: u32,
}

impl Repeats {
    /// Times `step` on each of `launchers`.
    pub fn compare<'a>(
        self,
        launchers: &'a mut [Named],
        step: fn(&mut (dyn Launcher + 'static)) -> Result<()>,
    ) -> Comparison<'a> {
        let none = Comparison::new(Unit::Microseconds, self.rounds);
        launchers.iter_mut().fold(none, |all, (name, launcher)| {
            all.with(name, move || {
                self.clock
                    .time(&mut **launcher, self.batch, step, Launcher::synchronize)
            })
        })
    }
}
