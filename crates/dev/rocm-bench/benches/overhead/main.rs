//! What the calling thread pays for safety, against raw HIP and rocmrc.

mod copies;
mod peer;
mod solve;
mod spmv;

use std::process::ExitCode;

use anyhow::Result;
use rocm_bench::Target::{self, TimeAtMost};
use rocm_bench::kernel::{self, LEN, Launcher, Repeats};
use rocm_bench::matmul::{self, Multiplier, Problem};
use rocm_bench::{Clock, Comparison, Report, Unit, ours, raw_hip};

const TARGET: Target = TimeAtMost(1.15);
/// A hundred times the buffers may cost this much, in cache misses.
const FLAT: Target = TimeAtMost(1.25);

const LAUNCHES: Repeats = repeats(300, 1000);

const fn repeats(rounds: usize, batch: u32) -> Repeats {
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
        ("raw", Box::new(raw_hip::Kernel::new()?)),
        ("rocmrc", Box::new(peer::Kernel::new()?)),
        ("ours", Box::new(ours::Kernel::new()?)),
    ];
    for (_, launcher) in &mut launchers {
        launcher.launch()?;
        kernel::verify(&mut **launcher)?;
    }
    report.add("Launch, 3 buffers and a scalar", || {
        let mut bare = raw_hip::Kernel::new()?;
        let time = move || bare.time_with_set_device(LAUNCHES);
        let all = LAUNCHES.compare(&mut launchers, Launcher::launch);
        against_raw(all.with("hipSetDevice and raw", time).ratio(
            "hipSetDevice and raw",
            "raw",
            Target::None,
        ))
    })?;
    report.add("Allocate and free 1 MiB", || {
        against_raw(repeats(60, 200).compare(&mut launchers, Launcher::allocate_and_free))
    })?;
    report.add("rocarray: a cached call on 1,000 elements", || {
        let raw = &mut raw_hip::Kernel::new()?;
        rocm_bench::array::compare_small_call(LAUNCHES, raw, Target::None)
    })?;
    report.add("Planned bf16 matmul 16³", multiply)?;
    report.add("Planned SpMV, 16 rows", || spmv::compare(TARGET))?;
    report.add("Solve 16 systems of order 8", || solve::compare(TARGET))?;
    copies::add_to(&mut report)?;
    // From here on the allocator keeps, and HIP knows of, as many blocks as were ever alive.
    report.add("Replace one of 1,000 buffers and launch on it", || {
        let kernel = ours::Inputs::new()?;
        Comparison::new(Unit::Microseconds, 30)
            .with("ours", || replace_among(&kernel, 1_000, true))
            .run()
    })?;
    report.add("Replace one of many buffers", || compare_populations(false))?;
    report.add("Replace one of many buffers and launch on it", || {
        compare_populations(true)
    })?;
    Ok(report.finish())
}

fn multiply() -> Result<bool> {
    let problem = Problem::new(16);
    let mut multipliers: Vec<matmul::Named> = vec![
        ("raw", Box::new(raw_hip::Matmul::new(&problem)?)),
        ("ours", Box::new(ours::Matmul::planned(&problem)?)),
        (
            "ours, no plan",
            Box::new(ours::Matmul::unplanned(&problem)?),
        ),
    ];
    // rocmrc 0.5.1 passes cuBLAS's numbers for the transposes, which ROCm 7.2 refuses.
    let mut peer = peer::Matmul::new(&problem)?;
    match peer.multiply() {
        Ok(()) => multipliers.push(("rocmrc", Box::new(peer))),
        Err(error) => println!("  {:<28} fails: {error}", "rocmrc"),
    }
    let all = problem.compare(&mut multipliers, Unit::Microseconds, repeats(60, 100))?;
    all.ratio("ours", "raw", TARGET)
        .ratio("ours, no plan", "raw", Target::None)
        .run()
}

fn compare_populations(launch: bool) -> Result<bool> {
    let kernel = ours::Inputs::new()?;
    Comparison::new(Unit::Microseconds, 30)
        .with("1,000 alive", || replace_among(&kernel, 1_000, launch))
        .with("100,000 alive", || replace_among(&kernel, 100_000, launch))
        .ratio("100,000 alive", "1,000 alive", FLAT)
        .run()
}

/// The time to allocate one buffer and free another, while `alive` others exist.
fn replace_among(kernel: &ours::Inputs, alive: usize, launch: bool) -> Result<f64> {
    /// The same number take turns in each case, so the working set is the same.
    const REPLACED: usize = 200;
    // SAFETY: the buffers are never read.
    let allocate = || unsafe { kernel.stream.alloc::<f32>(LEN as usize) };
    let mut buffers = (0..alive)
        .map(|_| allocate())
        .collect::<Result<Vec<_>, _>>()?;
    let mut turns = (0..alive).step_by(alive / REPLACED).cycle();
    let mut replace = |buffers: &mut Vec<_>| {
        let buffer = &mut buffers[turns.next().unwrap_or(0)];
        *buffer = allocate()?;
        if launch {
            kernel.add_into(buffer)
        } else {
            Ok(())
        }
    };
    // Making the buffers has emptied the processor's caches.
    (0..2 * REPLACED).try_for_each(|_| replace(&mut buffers))?;
    Clock::CallingThread.time(&mut buffers, 1000, replace, |_| {
        Ok(kernel.stream.synchronize()?)
    })
}
