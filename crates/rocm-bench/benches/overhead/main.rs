//! What the calling thread pays for safety, against raw HIP and rocmrc.

mod peer;
mod raw;

use std::process::ExitCode;

use anyhow::Result;
use rocm_bench::Target::{self, TimeAtMost};
use rocm_bench::kernel::{self, LEN, Launcher, Repeats};
use rocm_bench::matmul::{self, Problem};
use rocm_bench::{Clock, Comparison, Report, Unit, ours};

const TARGET: Target = TimeAtMost(1.15);
/// A hundred times the buffers may cost this much, in cache misses.
const FLAT: Target = TimeAtMost(1.25);

fn repeats(rounds: usize, batch: u32) -> Repeats {
    Repeats {
        clock: Clock::CallingThread,
        rounds,
        batch,
    }
}

fn against_raw(all: Comparison<'_>) -> Result<bool> {
    all.ratio("ours", "raw", TARGET)
        .ratio("rocmrc", "raw", Target::None)
        .run()
}

fn main() -> Result<ExitCode> {
    println!("{}", ours::describe_device()?);
    println!("Times are the CPU time of the calling thread.");
    let mut report = Report::from_arguments();
    let mut launchers: [kernel::Named; 3] = [
        ("raw", Box::new(raw::Kernel::new()?)),
        ("rocmrc", Box::new(peer::Kernel::new()?)),
        ("ours", Box::new(ours::Kernel::new()?)),
    ];
    for (_, launcher) in &mut launchers {
        launcher.launch()?;
        kernel::verify(&mut **launcher)?;
    }
    report.add("Launch, 3 buffers and a scalar", || {
        against_raw(repeats(300, 200).compare(&mut launchers, Launcher::launch))
    })?;
    report.add("Allocate and free 1 MiB", || {
        against_raw(repeats(60, 200).compare(&mut launchers, Launcher::allocate_and_free))
    })?;
    report.add("Planned bf16 matmul 16³", multiply)?;
    report.add("Replace one of many live buffers", || {
        among_live_buffers(false)
    })?;
    report.add("Replace one of many live buffers, and launch on it", || {
        among_live_buffers(true)
    })?;
    Ok(report.finish())
}

fn multiply() -> Result<bool> {
    let problem = Problem::new(16);
    let mut multipliers: [matmul::Named; 4] = [
        ("raw", Box::new(raw::Matmul::new(&problem)?)),
        ("rocmrc", Box::new(peer::Matmul::new(&problem)?)),
        ("ours", Box::new(ours::Matmul::planned(&problem)?)),
        (
            "ours, no plan",
            Box::new(ours::Matmul::unplanned(&problem)?),
        ),
    ];
    let all = problem.compare(&mut multipliers, Unit::Microseconds, repeats(60, 50))?;
    against_raw(all.ratio("ours, no plan", "raw", Target::None))
}

fn among_live_buffers(launch: bool) -> Result<bool> {
    const REPLACED: usize = 200;
    let kernel = ours::Inputs::new()?;
    let stream = &kernel.stream;
    // SAFETY: the buffers are never read.
    let allocate = || unsafe { stream.alloc::<f32>(LEN as usize) };
    let time = |live: usize| {
        // Only the buffers that are alive now may count, and not the last batch's in the cache.
        stream.context().trim()?;
        let mut buffers = (0..live)
            .map(|_| allocate())
            .collect::<Result<Vec<_>, _>>()?;
        let mut turns = (0..live).step_by(live / REPLACED).cycle();
        let replace = |buffers: &mut Vec<_>| {
            let buffer = &mut buffers[turns.next().unwrap_or(0)];
            *buffer = allocate()?;
            if launch {
                kernel.add_into(buffer)
            } else {
                Ok(())
            }
        };
        Clock::CallingThread.time(&mut buffers, 10 * REPLACED as u32, replace, |_| {
            Ok(stream.synchronize()?)
        })
    };
    Comparison::new(Unit::Microseconds, 20)
        .with("1,000", || time(1_000))
        .with("100,000", || time(100_000))
        .ratio("100,000", "1,000", FLAT)
        .run()
}
