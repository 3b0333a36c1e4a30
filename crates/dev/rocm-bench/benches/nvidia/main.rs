//! This workspace's crates through `hip-cuda`, against the raw CUDA driver and cudarc.

mod array;
mod peer;
mod raw;
mod transfers;

use std::process::ExitCode;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use rocm_bench::Target::{SpeedAtLeast, TimeAtMost};
use rocm_bench::kernel::{self, Launcher, Repeats};
use rocm_bench::matmul::{self, Problem};
use rocm_bench::{Clock, Comparison, Report, Target, Unit, memory, ours, raw_hip};

const THREADS: usize = 8;
const GRAPH_KERNELS: usize = 200;

fn repeats(rounds: usize, batch: u32) -> Repeats {
    Repeats {
        clock: Clock::Elapsed,
        rounds,
        batch,
    }
}

fn main() -> Result<ExitCode> {
    if memory::are_traces_wanted() {
        return memory::print_traces();
    }
    println!("{}", ours::describe_device()?);
    let mut report = Report::from_arguments();
    memory::compare(&mut report)?;
    let mut launchers = launchers()?;
    report.add("Launch, 3 buffers and a scalar", || {
        let (repeats, mut adapter) = (repeats(300, 2000), raw_hip::Kernel::new()?);
        repeats
            .compare(&mut launchers, Launcher::launch)
            .with("adapter alone", move || {
                let (launch, finish) = (Launcher::launch, Launcher::synchronize);
                (repeats.clock).time(&mut adapter, repeats.batch, launch, finish)
            })
            .ratio("ours", "raw", TimeAtMost(1.03))
            .ratio("adapter alone", "raw", Target::None)
            .run()
    })?;
    report.add("Allocate and free 1 MiB", || {
        let all = repeats(60, 2000).compare(&mut launchers, Launcher::allocate_and_free);
        all.ratio("ours", "raw", TimeAtMost(0.2)).run()
    })?;
    report.add("Allocate, launch, free", || {
        let all = repeats(60, 2000).compare(&mut launchers, Launcher::launch_into_temporary);
        all.ratio("ours", "cudarc", SpeedAtLeast(1.8)).run()
    })?;
    report.add("Upload 256 MiB of ordinary memory", transfers::upload)?;
    report.add("Download 256 MiB into a new Vec", transfers::download)?;
    report.add(
        "Upload a file of 256 MiB from the page cache",
        transfers::upload_file,
    )?;
    report.add("bf16 matmul 128³, repeated", || {
        multiply(
            128,
            Unit::Microseconds,
            // The host's speed drifts by more than the target allows, so the rounds are short.
            repeats(600, 200),
            ("raw", TimeAtMost(1.03)),
        )
    })?;
    report.add("bf16 matmul 8192³", || {
        multiply(
            8192,
            Unit::Flops(2 * 8192usize.pow(3)),
            repeats(60, 10),
            ("cudarc", SpeedAtLeast(0.98)),
        )
    })?;
    report.add("8 threads launching, a stream each", launch_from_threads)?;
    report.add("Replay of a graph of 200 kernels", replay)?;
    report.add("rocarray: a cached call on 1,000 elements", || {
        let raw = &mut raw::Kernel::new()?;
        rocm_bench::array::compare_small_call(repeats(300, 2000), raw, TimeAtMost(1.2))
    })?;
    array::add_to(&mut report)?;
    Ok(report.finish())
}

/// One for each API, shown to work.
fn launchers() -> Result<[kernel::Named; 3]> {
    let mut all: [kernel::Named; 3] = [
        ("raw", Box::new(raw::Kernel::new()?)),
        ("cudarc", Box::new(peer::Kernel::new()?)),
        ("ours", Box::new(ours::Kernel::new()?)),
    ];
    for (_, launcher) in &mut all {
        launcher.launch()?;
        kernel::verify(&mut **launcher)?;
    }
    Ok(all)
}

fn multiply(
    size: usize,
    unit: Unit,
    repeats: Repeats,
    (other, target): (&'static str, Target),
) -> Result<bool> {
    let problem = Problem::new(size);
    let mut multipliers: [matmul::Named; 5] = [
        ("adapter alone", Box::new(raw_hip::Matmul::new(&problem)?)),
        ("raw", Box::new(raw::Matmul::new(&problem)?)),
        ("cudarc", Box::new(peer::Matmul::new(&problem)?)),
        ("ours", Box::new(ours::Matmul::planned(&problem)?)),
        (
            "ours, no plan",
            Box::new(ours::Matmul::unplanned(&problem)?),
        ),
    ];
    let all = problem.compare(&mut multipliers, unit, repeats)?;
    all.ratio("ours", other, target)
        .ratio("adapter alone", "raw", Target::None)
        .run()
}

fn launch_from_threads() -> Result<bool> {
    let mut teams: [(_, Vec<_>); 3] = Default::default();
    for _ in 0..THREADS {
        for (team, (name, launcher)) in teams.iter_mut().zip(launchers()?) {
            team.0 = name;
            team.1.push(launcher);
        }
    }
    let mut all = Comparison::new(Unit::Microseconds, 60);
    for (name, team) in &mut teams {
        all = all.with(name, || launch_together(team));
    }
    all.ratio("ours", "raw", TimeAtMost(1.1)).run()
}

/// The time from the first thread's start to the last one's end, for each launch of them all.
fn launch_together(team: &mut [Box<dyn Launcher>]) -> Result<f64> {
    const BATCH: usize = 500;
    let (barrier, launches) = (Barrier::new(team.len()), team.len() * BATCH);
    let work = |launcher: &mut dyn Launcher| {
        let entered = launcher.enter();
        barrier.wait();
        entered?;
        let start = Instant::now();
        (0..BATCH).try_for_each(|_| launcher.launch())?;
        launcher.synchronize()?;
        anyhow::Ok([start, Instant::now()])
    };
    let spans = thread::scope(|scope| {
        let threads = Vec::from_iter(
            team.iter_mut()
                .map(|launcher| scope.spawn(|| work(&mut **launcher))),
        );
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a launch panicked"))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut moments = spans.concat();
    moments.sort();
    Ok((moments[moments.len() - 1] - moments[0]).as_secs_f64() / launches as f64)
}

fn replay() -> Result<bool> {
    fn time<L: Launcher>(launcher: &mut L, replay: impl Fn() -> Result<()>) -> Result<f64> {
        let seconds = Clock::Elapsed.time(launcher, 20, |_| replay(), L::synchronize)?;
        kernel::verify(launcher)?;
        Ok(seconds)
    }
    let (mut raw, mut peer, mut ours) = (
        raw::Kernel::new()?,
        peer::Kernel::untracked()?,
        ours::Kernel::new()?,
    );
    let raw_graph = raw.capture(GRAPH_KERNELS)?;
    let peer_graph = peer.capture(GRAPH_KERNELS)?;
    let our_graph = ours.capture(GRAPH_KERNELS)?;
    Comparison::new(Unit::Microseconds, 60)
        .with("raw", || time(&mut raw, &raw_graph))
        .with("cudarc", || time(&mut peer, || Ok(peer_graph.launch()?)))
        .with("ours", || time(&mut ours, || Ok(our_graph.launch()?)))
        .ratio("ours", "raw", TimeAtMost(1.05))
        .run()
}
